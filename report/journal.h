/* Finished kernels on disk as they end, one tab-separated row each, so that a run can be watched and resumed.
 */
#pragma once

#include "sim/result.h"

typedef struct WsJournal WsJournal;

#define WS_JOURNAL_VERSION 2
#define WS_JOURNAL_MIXED 0

typedef struct {
  unsigned version;
  uint64_t run;   /* of what the user chose: the trace, the GPU and the options */
  uint64_t model; /* of the program and every config value; WS_JOURNAL_MIXED if the rows differ in it, as may
                     those of version 1 */
} WsJournalTitle;

/* Adds the file's whole rows to `kernels`, as WsKernelResult. An empty file leaves `title` as it is. */
gboolean ws_journal_read(const char *path, WsJournalTitle *title, GPtrArray *kernels, GError **error);
/* Replaces the file with one that holds `earlier`, which may be NULL. */
WsJournal *ws_journal_open(const char *path, WsJournalTitle title, const GPtrArray *earlier, GError **error);
void ws_journal_free(WsJournal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsJournal, ws_journal_free)

/* A row that cannot be written whole is taken back. */
gboolean ws_journal_add(WsJournal *journal, const WsKernelResult *kernel, GError **error);
