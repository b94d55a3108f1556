#include "sim/gemm/strata.h"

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

void ws_gemm_strata(const WsWaveReuse *waves, unsigned wave_count, WsWaveReuse *strata, unsigned count) {
  g_autofree WsWaveReuse *sorted = g_memdup2(waves, wave_count * sizeof *waves);
  qsort(sorted, wave_count, sizeof *sorted, compare_misses);
  for (unsigned i = 0; i < count; i++)
    strata[i] =
        stratum(sorted, wave_count, (double)wave_count * i / count, (double)wave_count * (i + 1) / count);
}
