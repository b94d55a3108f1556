/* A file that appears whole or not at all: it has no name until it is committed, so a full disk, Ctrl-C or a
 * crash leaves whatever was there before. A device or pipe, or "-" for stdout, is written directly. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct WsOutputFile WsOutputFile;

WsOutputFile *ws_output_file_new(const char *path, GError **error);
/* Discards the file unless it was committed. */
void ws_output_file_free(WsOutputFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsOutputFile, ws_output_file_free)

/* Writes to the stream need no checks of their own: the commit reports any that failed. */
FILE *ws_output_file_stream(WsOutputFile *file);
gboolean ws_output_file_write(WsOutputFile *file, const void *data, size_t size, GError **error);

/* Reports a failed write before the commit, for outputs that should appear together or not at all. */
gboolean ws_output_file_flush(WsOutputFile *file, GError **error);
gboolean ws_output_file_commit(WsOutputFile *file, GError **error);

/* All of the above in one call. */
gboolean ws_write_file(const char *path, const void *data, size_t size, GError **error);

/* Refuses an output that is also another output or one of the `inputs` (paths), under any name. Outputs may
 * be NULL. */
gboolean ws_check_outputs(const char *const *outputs, size_t count, const GPtrArray *inputs, GError **error);
