#include "sim/gemm/strata.h"

#include <math.h>

/* Of rounding in a mean. */
#define SLACK 0.999

static int compare_misses(const void *a, const void *b) {
  const WsWaveReuse *first = a, *second = b;
  if (first->missed != second->missed)
    return first->missed < second->missed ? -1 : 1;
  return first->wave < second->wave ? -1 : 1;
}

/* For the sorted waves from `begin` to `end`, which may cut through waves: the first from their middle on
 * that reads enough to miss as much as they do on average. */
static WsWaveReuse stratum(const WsWaveReuse *sorted, unsigned wave_count, double begin, double end) {
  double missed = 0;
  for (unsigned i = (unsigned)begin; i < end; i++)
    missed += sorted[i].missed * (MIN(end, i + 1) - MAX(begin, i)) / (end - begin);
  unsigned chosen = (unsigned)((begin + end) / 2);
  while (chosen + 1 < wave_count && sorted[chosen].bytes < SLACK * missed)
    chosen++;
  return (WsWaveReuse){sorted[chosen].wave, sorted[chosen].bytes, missed};
}

/* Sets `ranked` to the `count` waves from `first` on, sorted. A run shorter than that starts again. */
static void rank_run(const WsWaveReuse *waves, unsigned wave_count, unsigned first, WsWaveReuse *ranked,
                     unsigned count) {
  for (unsigned i = 0; i < count; i++)
    ranked[i] = (WsWaveReuse){.wave = i, .missed = waves[(first + i) % wave_count].missed};
  qsort(ranked, count, sizeof *ranked, compare_misses);
}

/* Waves that miss much cost more in a row than apart, as the writes of one can drain during a light one. So
 * the strata take the order of the run of real waves that is most like them. */
static void order_as_a_run(const WsWaveReuse *waves, unsigned wave_count, WsWaveReuse *strata,
                           unsigned count) {
  WsWaveReuse ranked[WS_GEMM_MAX_STRATA], sorted[WS_GEMM_MAX_STRATA];
  memcpy(sorted, strata, count * sizeof *strata);
  double least = INFINITY;
  for (unsigned first = 0; first == 0 || first + count <= wave_count; first++) {
    rank_run(waves, wave_count, first, ranked, count);
    double distance = 0;
    for (unsigned i = 0; i < count; i++)
      distance += fabs(ranked[i].missed - sorted[i].missed);
    for (unsigned i = 0; distance < least && i < count; i++)
      strata[ranked[i].wave] = sorted[i];
    least = MIN(least, distance);
  }
}

void ws_gemm_strata(const WsWaveReuse *waves, unsigned wave_count, WsWaveReuse *strata, unsigned count) {
  g_autofree WsWaveReuse *sorted = g_memdup2(waves, wave_count * sizeof *waves);
  qsort(sorted, wave_count, sizeof *sorted, compare_misses);
  for (unsigned i = 0; i < count; i++)
    strata[i] =
        stratum(sorted, wave_count, (double)wave_count * i / count, (double)wave_count * (i + 1) / count);
  order_as_a_run(waves, wave_count, strata, count);
}
