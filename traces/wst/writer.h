/* Writes a .wst file (see format.h). Nothing appears at `path` until ws_wst_writer_finish() succeeds. */
#pragma once

#include "traces/workload.h"

typedef struct WsWstWriter WsWstWriter;

WsWstWriter *ws_wst_writer_new(const char *path, GError **error);
void ws_wst_writer_free(WsWstWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsWstWriter, ws_wst_writer_free)

/* Appends a command; the caller keeps its reference to the kernel. Of an instruction only
 * its text, pc, control bits and source position are stored: the rest is decoded again on loading. */
gboolean ws_wst_writer_add(WsWstWriter *writer, const WsCommand *command, GError **error);
/* `warnings` are about the whole workload, and may be NULL. The writer must still be freed. */
gboolean ws_wst_writer_finish(WsWstWriter *writer, const WsWarnings *warnings, GError **error);

/* Adds all of the workload, and finishes. */
gboolean ws_wst_writer_play(WsWstWriter *writer, WsWorkload *workload, GError **error);
/* Plays the whole workload into a new file. */
gboolean ws_wst_write(WsWorkload *workload, const char *path, GError **error);
/* Writes one kernel as a lone section, to hand it to another process. `offset` is its description's. */
gboolean ws_wst_write_section(const WsKernel *kernel, const char *path, uint64_t *offset, GError **error);
