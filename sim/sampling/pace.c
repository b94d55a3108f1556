#include "sim/sampling/pace.h"

#include "sim/result.h"

#include <math.h>

/* A measurement is of the first of these that lasted long enough: nearly all units are past their settling
 * rounds; they are so on average; some unit is in its loop. */
enum { ALL_SETTLED, MEAN_SETTLED, IN_LOOP, QUALITIES };
static const double least_errors[QUALITIES] = {0.02, 0.05, 0.15};
#define NEARLY_ALL 0.9
enum { FEWEST_SPANS = 3 };

/* Spans of a round or two of every unit. */
typedef struct {
  WsCounters counters;
  double rounds, unit_cycles;
  double spans, sum, squares, trend; /* of their cycles for a round; the last weighted by their number */
} PaceSum;

typedef struct {
  uint64_t time, rounds, in_loop, wave;
  int64_t number;
  unsigned quality;
  WsCounters counters;
} PaceMark;

struct WsPace {
  const WsLoopProgress *progress;
  uint64_t units, wave, waves;
  unsigned span;
  PaceMark last;
  PaceSum sums[][QUALITIES]; /* by wave */
};

WsPace *ws_pace_new(const WsLoopProgress *progress, uint64_t units, uint64_t wave, unsigned span) {
  uint64_t waves = (units + wave - 1) / wave;
  WsPace *pace = g_malloc0(sizeof *pace + waves * sizeof pace->sums[0]);
  *pace = (WsPace){progress, units, wave, waves, span, {.quality = QUALITIES}};
  return pace;
}

void ws_pace_free(WsPace *pace) {
  g_free(pace);
}

static void add_span(PaceSum *sum, const PaceMark *from, const PaceMark *to) {
  double rounds = (double)(to->rounds - from->rounds);
  double unit_cycles = (double)(to->time - from->time) * (double)(from->in_loop + to->in_loop) / 2;
  ws_counters_add_scaled(&sum->counters, &to->counters, 1);
  ws_counters_add_scaled(&sum->counters, &from->counters, -1);
  sum->rounds += rounds;
  sum->unit_cycles += unit_cycles;
  sum->sum += unit_cycles / rounds;
  sum->squares += pow(unit_cycles / rounds, 2);
  sum->trend += sum->spans++ * unit_cycles / rounds;
}

void ws_pace_watch(WsPace *pace, const WsMachine *machine, const WsProgram *program) {
  const WsLoopProgress *progress = pace->progress;
  uint64_t left = progress->left, rounds = progress->rounds, in_loop = progress->entered - left;
  uint64_t wave = MIN(left / pace->wave, pace->waves - 1);
  double expected = (double)MIN(pace->wave, pace->units - wave * pace->wave);
  /* Units that keep in step begin a round in a burst, so marks are set in the middle of those. */
  double before = left ? (double)(wave * pace->wave) * (double)progress->rounds_of_left / (double)left : 0;
  int64_t number = (int64_t)floor((((double)rounds - before) / expected + 0.5) / pace->span);
  if (!in_loop || rounds == pace->last.rounds || (number == pace->last.number && wave == pace->last.wave))
    return;
  bool full = (double)in_loop >= NEARLY_ALL * expected;
  unsigned quality = (double)(progress->settled - left) >= NEARLY_ALL * expected ? ALL_SETTLED
                     : full && rounds - progress->rounds_of_left > in_loop * progress->settling_rounds
                         ? MEAN_SETTLED
                         : IN_LOOP;
  PaceMark mark = {machine->now, rounds, in_loop, wave, number, quality};
  ws_machine_read_counters(machine, program, &mark.counters);
  for (quality = MAX(quality, pace->last.quality); wave == pace->last.wave && quality < QUALITIES; quality++)
    add_span(&pace->sums[wave][quality], &pace->last, &mark);
  pace->last = mark;
}

static WsRoundCost cost_of(const PaceSum *sum, double least_error) {
  double n = sum->spans, mean = sum->sum / n;
  double deviation = sqrt(MAX(sum->squares / n - mean * mean, 0));
  /* How far a straight line through the spans moves from their middle to their end. */
  double drift = n > 1 ? fabs(sum->trend / n - mean * (n - 1) / 2) * 6 * n / (n * n - 1) : mean;
  double error = hypot(least_error, hypot(2 * deviation / sqrt(n), drift / 2) / MAX(mean, 1));
  return (WsRoundCost){sum->unit_cycles / sum->rounds, error, &sum->counters, sum->rounds,
                       least_error >= least_errors[IN_LOOP]};
}

WsRoundCost ws_pace_of_wave(const WsPace *pace, uint64_t wave) {
  wave = MIN(wave, pace->waves - 1);
  for (unsigned quality = ALL_SETTLED; quality < IN_LOOP; quality++)
    if (pace->sums[wave][quality].spans >= FEWEST_SPANS)
      return cost_of(&pace->sums[wave][quality], least_errors[quality]);
  for (unsigned quality = ALL_SETTLED; quality < QUALITIES; quality++) {
    for (uint64_t back = 0; back < pace->waves; back++) {
      uint64_t other = (wave + pace->waves - back) % pace->waves;
      /* A last wave that is not full has more of each SM, and says nothing of the others. */
      if (other > wave && (other + 1) * pace->wave > pace->units)
        continue;
      const PaceSum *sum = &pace->sums[other][quality];
      if (sum->spans >= (quality == IN_LOOP ? 1 : FEWEST_SPANS))
        return cost_of(sum, least_errors[MAX(quality, MEAN_SETTLED)]);
    }
  }
  return (WsRoundCost){.error = 1};
}
