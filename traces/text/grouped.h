/* Lines sorted by block and warp, as in a .traceg. Errors name the file and the line. */
#pragma once

#include "traces/check.h"
#include "traces/text/parser.h"

/* Starts as zeros but for the first two. */
typedef struct {
  WsTextParser *parser;
  const char *path;
  bool in_block, has_lines;
  uint64_t block, lines_left;
  uint64_t blocks; /* that have ended and had lines */
  uint32_t warp_number, idle_lines;
  bool seen[WS_MAX_BLOCK_THREADS / WS_LANES]; /* by warp, in the present block */
  WsTextWarp warp;
} WsGrouped;

gboolean ws_grouped_read_line(WsGrouped *grouped, const WsTextLine *line, GError **error);

/* Takes all of `lines`, or those up to one that has a fault. */
gboolean ws_grouped_read_lines(WsGrouped *grouped, WsLines *lines, GError **error);

/* Fails if the file may not end here. */
gboolean ws_grouped_end(const WsGrouped *grouped, uint64_t last_line, GError **error);
