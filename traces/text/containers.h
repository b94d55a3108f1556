/* The three ways in which a kernel's lines are stored. Errors name the file and the place. */
#pragma once

#include "traces/text/parser.h"

/* `line` is the first after the header, and ends as the last. `blocks` counts those that have lines. */
gboolean ws_read_grouped(WsTextParser *parser, WsLineReader *reader, const char *path, WsLine *line,
                         uint64_t *blocks, GError **error);
gboolean ws_read_raw(WsTextParser *parser, WsLineReader *reader, const char *path, WsLine *line,
                     GError **error);
gboolean ws_read_tracez(WsTextParser *parser, const char *path, GError **error);

/* Puts "path:line: " before the message, and returns FALSE. */
static inline gboolean ws_fail_at(const char *path, uint64_t line, GError **error) {
  g_prefix_error(error, "%s:%" G_GUINT64_FORMAT ": ", path, line);
  return FALSE;
}
