#include "sim/sampling/intervals.h"

/* Matching one total upsets the other a little. */
enum { CALIBRATION_ROUNDS = 3 };

typedef struct {
  const WsSampleInterval *intervals;
  unsigned count;
  double *weights; /* how many skipped CTAs each stands for */
} Sample;

/* Of one CTA of the interval. */
typedef double Measure(const WsSampleInterval *interval);

static double one(const WsSampleInterval *interval G_GNUC_UNUSED) {
  return 1;
}

static double work_of(const WsSampleInterval *interval) {
  return (double)interval->counters.warp_instructions / (double)interval->ctas;
}

double ws_interval_traffic(const WsSampleInterval *interval) {
  return (double)(interval->counters.dram_read_sectors + interval->counters.dram_write_sectors) /
         (double)interval->ctas;
}

/* Which lines happen to be evicted in an interval is chance, but a full L2 writes back as much as it dirties.
 */
static double lasting_traffic_of(const WsSampleInterval *interval) {
  const WsCounters *counters = &interval->counters;
  uint64_t writes = interval->finds_l2_full ? counters->l2_dirtied_sectors : counters->dram_write_sectors;
  return (double)(counters->dram_read_sectors + writes) / (double)interval->ctas;
}

static double weighted_sum(const Sample *sample, Measure *measure) {
  double sum = 0;
  for (unsigned i = 0; i < sample->count; i++)
    sum += sample->weights[i] * measure(&sample->intervals[i]);
  return sum;
}

/* Scales all weights alike, so that `measure` adds up to `total`. */
static void scale_to(Sample *sample, Measure *measure, double total) {
  double sum = weighted_sum(sample, measure);
  for (unsigned i = 0; sum > 0 && i < sample->count; i++)
    sample->weights[i] *= total / sum;
}

/* Shifts weight between the intervals, as far as they differ in `measure`, so that it adds up to `total`: a
 * regression estimator. */
static void shift_to(Sample *sample, Measure *measure, double total) {
  double ctas = weighted_sum(sample, one);
  double mean = weighted_sum(sample, measure) / ctas;
  double variance = MAX(WS_INTERVAL_NOISE * mean * WS_INTERVAL_NOISE * mean, 1);
  for (unsigned i = 0; i < sample->count; i++) {
    double deviation = measure(&sample->intervals[i]) - mean;
    variance += sample->weights[i] / ctas * deviation * deviation;
  }
  double tilt = (total / ctas - mean) / variance;
  for (unsigned i = 0; i < sample->count; i++)
    sample->weights[i] *= MAX(1 + tilt * (measure(&sample->intervals[i]) - mean), 0);
  scale_to(sample, one, ctas);
}

static double traffic_in_gap(const WsSampleInterval *after) {
  /* If L2 settled within the gap, the rest of it is like the interval after. */
  const WsSampleInterval *before = after->warmed_ctas ? after : after - 1;
  double rest = (double)(after->skipped_ctas - after->warmed_ctas);
  return (double)after->warmed_sectors + rest * (lasting_traffic_of(before) + lasting_traffic_of(after)) / 2;
}

/* Each interval stands for half of the gap on either side, and then for more or less, to match the DRAM
 * traffic and the instructions that were skipped. `instructions` is 0 if the source does not count them. */
static void weigh(Sample *sample, double instructions) {
  double traffic = 0;
  for (unsigned i = 1; i < sample->count; i++) {
    sample->weights[i - 1] += (double)sample->intervals[i].skipped_ctas / 2;
    sample->weights[i] += (double)sample->intervals[i].skipped_ctas / 2;
    traffic += traffic_in_gap(&sample->intervals[i]);
  }
  for (unsigned round = 0; round < CALIBRATION_ROUNDS; round++) {
    shift_to(sample, ws_interval_traffic, traffic);
    if (instructions > 0)
      shift_to(sample, work_of, instructions);
  }
  if (instructions > 0)
    scale_to(sample, work_of, instructions);
}

/* Restores the sums that hold in a full run, which rounding and the edges of intervals have upset. */
static void reconcile(WsCounters *counters, const WsKernel *kernel) {
  counters->ctas = kernel->cta_count;
  if (kernel->warp_instructions)
    counters->warp_instructions = counters->slot_stalls[WS_STALL_selected] =
        counters->warp_stalls[WS_STALL_selected] = kernel->warp_instructions;
  counters->active_slots = counters->warp_cycles = 0;
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++) {
    counters->active_slots += counters->slot_stalls[stall];
    counters->warp_cycles += counters->warp_stalls[stall];
  }
}

void ws_extend_intervals(const WsSampleInterval *intervals, unsigned count, const WsKernel *kernel,
                         WsKernelResult *result) {
  g_autofree double *weights = g_new0(double, count);
  uint64_t simulated = MIN(result->counters.warp_instructions, kernel->warp_instructions);
  weigh(&(Sample){intervals, count, weights}, (double)(kernel->warp_instructions - simulated));
  /* It is counted only when an SM falls idle, so an interval says nothing of it. */
  double sm_active_share = (double)result->counters.sm_active_cycles / (double)MAX(result->active_cycles, 1);
  for (unsigned i = 0; i < count; i++) {
    const WsSampleInterval *interval = &intervals[i];
    double times = weights[i] / (double)interval->ctas;
    uint64_t cycles = (uint64_t)(times * (double)interval->cycles);
    result->cycles += cycles;
    result->active_cycles += cycles;
    ws_counters_add_scaled(&result->counters, &interval->counters, times);
  }
  result->counters.sm_active_cycles = (uint64_t)(sm_active_share * (double)result->active_cycles);
  reconcile(&result->counters, kernel);
  result->sampled = true;
}
