#include "sim/sampling/unrecorded.h"

#include "sim/sampling/warming.h"
#include "traces/walk.h"

/* Rows with room between them make the mean step across a gap longer than that between neighbours. */
#define MOST_SPREAD 4.0
enum { NEIGHBOURS = 3 };

typedef struct {
  GArray *lines;
  const WsInstruction *instruction;
} Collector;

static void add_line(uint64_t line, unsigned sectors, void *data) {
  Collector *collector = data;
  g_array_append_val(collector->lines, ((WsMovingLine){collector->instruction, line, 0, sectors}));
}

static void add_record(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                       void *data) {
  ((Collector *)data)->instruction = &kernel->instructions[record->index];
  ws_record_lines(kernel, record, add_line, data);
}

/* A damaged trace is reported when it is simulated. */
static GArray *lines_of(const WsKernel *kernel, uint64_t cta) {
  Collector collector = {g_array_new(FALSE, FALSE, sizeof(WsMovingLine))};
  ws_walk_cta(kernel, cta, add_record, &collector, NULL);
  return collector.lines;
}

/* To the same access of another CTA; 0 if that has none. */
static double distance(const GArray *from, const GArray *to, guint index) {
  if (index >= MIN(from->len, to->len))
    return 0;
  const WsMovingLine *a = &g_array_index(from, WsMovingLine, index),
                     *b = &g_array_index(to, WsMovingLine, index);
  return a->instruction == b->instruction ? (double)(int64_t)(b->line - a->line) : 0;
}

static bool agrees(double mean_step, double step) {
  return step != 0 && mean_step / step > 0.9 && mean_step / step < MOST_SPREAD;
}

GArray *ws_moving_lines(const WsKernel *kernel, uint64_t after, uint64_t gap) {
  GArray *moving = g_array_new(FALSE, FALSE, sizeof(WsMovingLine));
  if (after < NEIGHBOURS || after >= kernel->cta_count)
    return moving;
  /* Two pairs of neighbours, as one may span the end of a row. */
  g_autoptr(GArray) third = lines_of(kernel, after - 3), second = lines_of(kernel, after - 2),
                    last = lines_of(kernel, after - 1), next = lines_of(kernel, after);
  for (guint i = 0; i < last->len; i++) {
    WsMovingLine line = g_array_index(last, WsMovingLine, i);
    line.step = distance(last, next, i) / (double)(gap + 1);
    if (agrees(line.step, distance(second, last, i)) || agrees(line.step, distance(third, second, i)))
      g_array_append_val(moving, line);
  }
  return moving;
}
