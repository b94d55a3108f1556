/* The content of a file as a stream of bytes: gzip, xz, zstd and bzip2 are undone, whatever the file's name.
 * A byte order mark is dropped, and if it says UTF-16, the text becomes UTF-8. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct WsByteSource WsByteSource;

WsByteSource *ws_byte_source_open(const char *path, GError **error);
void ws_byte_source_free(WsByteSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsByteSource, ws_byte_source_free)

/* Returns how many bytes it stored, 0 at the end, or -1 with `error` set. */
gssize ws_byte_source_read(WsByteSource *source, char *buffer, size_t size, GError **error);
