/* The content of a file as a stream of bytes: gzip, xz and zstd are undone, and UTF-16 becomes UTF-8. All are
 * told by their first bytes, not by the file's name. A byte order mark is dropped. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct WsByteSource WsByteSource;

WsByteSource *ws_byte_source_open(const char *path, GError **error);
void ws_byte_source_free(WsByteSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsByteSource, ws_byte_source_free)

/* Returns how many bytes it stored, 0 at the end, or -1 with `error` set. `size` is at least 16. */
gssize ws_byte_source_read(WsByteSource *source, char *buffer, size_t size, GError **error);
