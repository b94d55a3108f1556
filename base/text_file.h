/* A user's file as clean text, however it was saved. For large files see line_reader.h. */
#pragma once

#include <glib.h>

#define WS_MAX_TEXT_FILE_BYTES (64U << 20)

/* Returns UTF-8 with "\n" line ends, no byte order mark and no NUL. Takes CRLF, CR, and what byte_source.h
 * does. What comes with text pasted from a web page or a terminal goes: no-break spaces become spaces, and
 * colour codes are dropped. Lines keep their numbers. */
char *ws_read_text_file(const char *path, GError **error);

/* The same with a lower limit, of whole MiB after decompression. */
char *ws_read_text_file_up_to(const char *path, size_t max_bytes, GError **error);
