/* Reads a large text file line by line, fast and in bounded memory. See byte_source.h for what it undoes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WS_MAX_LINE_BYTES (16U << 20)

typedef struct WsLineReader WsLineReader;

typedef struct {
  const char *text; /* terminated, without line end or outer blanks; valid until the next line is read */
  size_t length;
  uint64_t number; /* from 1 */
} WsLine;

/* With `read_ahead`, a second thread decompresses a file that proves to be long. */
WsLineReader *ws_line_reader_open(const char *path, bool read_ahead, GError **error);
void ws_line_reader_free(WsLineReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsLineReader, ws_line_reader_free)

/* Skips blank lines. At the end `text` is NULL and `number` is the last line's. */
gboolean ws_line_reader_next(WsLineReader *reader, WsLine *line, GError **error);
