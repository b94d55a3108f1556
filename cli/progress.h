/* A progress bar on stderr, drawn only on a terminal and only once a run has taken a moment. */
#pragma once

#include "sim/simulate.h"

/* Start from zero. */
typedef struct {
  gint64 started, next_draw;
  bool visible;
} WsProgressBar;

void ws_progress_bar_update(WsProgressBar *bar, const WsProgress *progress);
/* For a sweep, with the time left. */
void ws_progress_bar_count(WsProgressBar *bar, unsigned done, unsigned total);
/* While a program is traced, whose length is not known. */
void ws_progress_bar_trace(WsProgressBar *bar, uint64_t launches, uint64_t warp_instructions);
/* Wipes the bar off its line. */
void ws_progress_bar_clear(WsProgressBar *bar);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsProgressBar, ws_progress_bar_clear)

unsigned ws_terminal_columns(int descriptor);
