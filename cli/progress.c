#include "cli/progress.h"

#include "report/format.h"

#include <unistd.h>

#define REDRAW_MICROSECONDS 200000
#define BAR_COLUMNS 20
#define WIPE_LINE "\r\033[K"

void ws_progress_bar_update(WsProgressBar *bar, const WsProgress *progress) {
  gint64 now = g_get_monotonic_time();
  if (!bar->started) {
    bar->started = now;
    bool terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    bar->next_draw = terminal ? now + REDRAW_MICROSECONDS : G_MAXINT64;
  }
  if (now < bar->next_draw)
    return;
  bar->next_draw = now + REDRAW_MICROSECONDS;
  bar->visible = true;
  double done = progress->kernel_count ? ((double)progress->kernels_done + progress->kernel_fraction) /
                                             (double)progress->kernel_count
                                       : progress->kernel_fraction;
  done = CLAMP(done, 0, 1);
  g_autofree char *filled = g_strnfill((gsize)(done * BAR_COLUMNS), '#');
  fprintf(stderr, WIPE_LINE "[%-*s] %3.0f%%  kernel %s  cycle %s  %.0f s", BAR_COLUMNS, filled, 100 * done,
          ws_format_count(progress->kernels_done + 1).text, ws_format_count(progress->cycles).text,
          (double)(now - bar->started) / G_USEC_PER_SEC);
}

void ws_progress_bar_clear(WsProgressBar *bar) {
  if (bar->visible)
    fputs(WIPE_LINE, stderr);
  bar->visible = false;
}
