/* The "-key = value" lines that open a kernel's text trace. */
#pragma once

#include "base/line_reader.h"
#include "traces/kernel.h"

/* Lines in a row that are no instruction, so that a file of nothing else is refused soon. */
#define WS_MAX_IDLE_LINES (1U << 20)

/* Counts one more of them. */
gboolean ws_text_count_idle_line(uint32_t *count, GError **error);

typedef struct {
  WsLaunch launch;                      /* owns `name` and `origin` */
  uint64_t shared_window, local_window; /* where those spaces start among generic addresses; 0 if not given */
  uint32_t version;                     /* the tracer's, rounded down */
} WsTextHeader;

void ws_text_header_clear(WsTextHeader *header);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsTextHeader, ws_text_header_clear)

/* Leaves in `line` the first that is neither a key nor a comment. */
gboolean ws_text_header_read(WsLineReader *reader, const char *path, WsTextHeader *header, WsTextLine *line,
                             GError **error);

/* "(1,2,3)" or "1,2,3". */
bool ws_parse_dim3(const char *text, WsDim3 *dim);
/* If `text` is "KEY = VALUE", in any letter case, returns the value; else NULL. */
const char *ws_text_value_of(const char *text, const char *key);
