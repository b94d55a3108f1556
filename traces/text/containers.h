/* The three ways in which a kernel's lines are stored. Errors name the file and the place. */
#pragma once

#include "traces/text/parser.h"

/* `line` is the first after the header, and ends as the last. `blocks` counts those that have lines. */
gboolean ws_read_grouped(WsTextParser *parser, WsLineReader *reader, const char *path, unsigned threads,
                         WsTextLine *line, uint64_t *blocks, GError **error);
gboolean ws_read_raw(WsTextParser *parser, WsLineReader *reader, const char *path, WsTextLine *line,
                     GError **error);
gboolean ws_read_tracez(WsTextParser *parser, const char *path, GError **error);

/* ws_fail_at() for a line that could not be read, pointing out what the user cannot see in it. */
static inline gboolean ws_fail_in_line(const char *path, const WsTextLine *line, GError **error) {
  size_t column = 0;
  while (g_ascii_isprint(line->text[column]) || line->text[column] == '\t')
    column++;
  if (column < line->length)
    g_prefix_error(
        error, "column %zu has a byte that no tracer writes (0x%02x: a special space or a colour code?); ",
        column + 1, (unsigned char)line->text[column]);
  return ws_fail_at(path, line->number, error);
}
