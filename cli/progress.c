#include "cli/progress.h"

#include "report/format.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define REDRAW_MICROSECONDS 200000
#define DEFAULT_COLUMNS 110
#define BAR_COLUMNS 20
#define WIPE_LINE "\r\033[K"

static bool is_due(WsProgressBar *bar) {
  gint64 now = g_get_monotonic_time();
  if (!bar->started) {
    bar->started = now;
    bool terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    bar->next_draw = terminal ? now + REDRAW_MICROSECONDS : G_MAXINT64;
  }
  if (now < bar->next_draw)
    return false;
  bar->next_draw = now + REDRAW_MICROSECONDS;
  return bar->visible = true;
}

static double elapsed_seconds(const WsProgressBar *bar) {
  return (double)(g_get_monotonic_time() - bar->started) / G_USEC_PER_SEC;
}

/* A line that wrapped could not be wiped, so it is cut to the terminal's width. */
static void draw(double done, const char *text) {
  done = CLAMP(done, 0, 1);
  g_autofree char *filled = g_strnfill((gsize)(done * BAR_COLUMNS), '#');
  g_autofree char *line = g_strdup_printf("[%-*s] %3.0f%%  %s", BAR_COLUMNS, filled, 100 * done, text);
  fprintf(stderr, WIPE_LINE "%.*s", (int)ws_terminal_columns(STDERR_FILENO) - 1, line);
}

unsigned ws_terminal_columns(int descriptor) {
  struct winsize size;
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
}

void ws_progress_bar_update(WsProgressBar *bar, const WsProgress *progress) {
  if (!is_due(bar))
    return;
  double done = progress->kernel_count ? ((double)progress->kernels_done + progress->kernel_fraction) /
                                             (double)progress->kernel_count
                                       : progress->kernel_fraction;
  g_autofree char *text =
      g_strdup_printf("kernel %s  cycle %s  %.0f s", ws_format_count(progress->kernels_done + 1).text,
                      ws_format_count(progress->cycles).text, elapsed_seconds(bar));
  draw(done, text);
}

void ws_progress_bar_count(WsProgressBar *bar, unsigned done, unsigned total) {
  if (!is_due(bar) || !total)
    return;
  g_autoptr(GString) text = g_string_new(NULL);
  g_string_printf(text, "%u of %u points", done, total);
  if (done) {
    unsigned left = (unsigned)(elapsed_seconds(bar) / done * (total - done) + 0.5);
    g_string_append_printf(text, "  %u:%02u:%02u left", left / 3600, left / 60 % 60, left % 60);
  }
  draw((double)done / total, text->str);
}

void ws_progress_bar_trace(WsProgressBar *bar, uint64_t launches, uint64_t warp_instructions) {
  if (!is_due(bar))
    return;
  g_autofree char *line =
      g_strdup_printf("tracing launch %s  %s warp instructions  %.0f s", ws_format_count(launches).text,
                      ws_format_count(warp_instructions).text, elapsed_seconds(bar));
  fprintf(stderr, WIPE_LINE "%.*s", (int)ws_terminal_columns(STDERR_FILENO) - 1, line);
}

void ws_progress_bar_clear(WsProgressBar *bar) {
  if (bar->visible)
    fputs(WIPE_LINE, stderr);
  bar->visible = false;
}
