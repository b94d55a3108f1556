/* Finished kernels on disk as they end, one tab-separated row each, so that a run can be watched and resumed.
 */
#pragma once

#include "sim/result.h"

typedef struct WsJournal WsJournal;

/* `run` identifies the trace, GPU and options. With `earlier`, the rows of an existing file of the same run
 * are kept and added to it, as WsKernelResult; without, the file starts afresh. */
WsJournal *ws_journal_open(const char *path, uint64_t run, GPtrArray *earlier, GError **error);
void ws_journal_free(WsJournal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsJournal, ws_journal_free)

/* A row that cannot be written whole is taken back. */
gboolean ws_journal_add(WsJournal *journal, const WsKernelResult *kernel, GError **error);
