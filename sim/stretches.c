#include "sim/stretches.h"

/* Matching one total upsets the other a little. */
enum { CALIBRATION_ROUNDS = 3 };

typedef struct {
  const WsStretch *stretches;
  unsigned count;
  double *weights; /* how many skipped CTAs each stands for */
} Sample;

/* Of one CTA of the stretch. */
typedef double Measure(const WsStretch *stretch);

static double one(const WsStretch *stretch G_GNUC_UNUSED) {
  return 1;
}

static double work_of(const WsStretch *stretch) {
  return (double)stretch->counters.warp_instructions / (double)stretch->ctas;
}

double ws_stretch_traffic(const WsStretch *stretch) {
  return (double)(stretch->counters.dram_read_sectors + stretch->counters.dram_write_sectors) /
         (double)stretch->ctas;
}

/* Which lines happen to be evicted in a stretch is chance, but a full L2 writes back as much as it dirties.
 */
static double lasting_traffic_of(const WsStretch *stretch) {
  const WsCounters *counters = &stretch->counters;
  uint64_t writes = stretch->finds_l2_full ? counters->l2_dirtied_sectors : counters->dram_write_sectors;
  return (double)(counters->dram_read_sectors + writes) / (double)stretch->ctas;
}

static double weighted_sum(const Sample *sample, Measure *measure) {
  double sum = 0;
  for (unsigned i = 0; i < sample->count; i++)
    sum += sample->weights[i] * measure(&sample->stretches[i]);
  return sum;
}

/* Scales all weights alike, so that `measure` adds up to `total`. */
static void scale_to(Sample *sample, Measure *measure, double total) {
  double sum = weighted_sum(sample, measure);
  for (unsigned i = 0; sum > 0 && i < sample->count; i++)
    sample->weights[i] *= total / sum;
}

/* Shifts weight between the stretches, as far as they differ in `measure`, so that it adds up to `total`: a
 * regression estimator. */
static void shift_to(Sample *sample, Measure *measure, double total) {
  double ctas = weighted_sum(sample, one);
  double mean = weighted_sum(sample, measure) / ctas;
  double variance = MAX(WS_STRETCH_NOISE * mean * WS_STRETCH_NOISE * mean, 1);
  for (unsigned i = 0; i < sample->count; i++) {
    double deviation = measure(&sample->stretches[i]) - mean;
    variance += sample->weights[i] / ctas * deviation * deviation;
  }
  double tilt = (total / ctas - mean) / variance;
  for (unsigned i = 0; i < sample->count; i++)
    sample->weights[i] *= MAX(1 + tilt * (measure(&sample->stretches[i]) - mean), 0);
  scale_to(sample, one, ctas);
}

static double traffic_in_gap(const WsStretch *after) {
  /* If L2 settled within the gap, the rest of it is like the stretch after. */
  const WsStretch *before = after->warmed_ctas ? after : after - 1;
  double rest = (double)(after->skipped_ctas - after->warmed_ctas);
  return (double)after->warmed_sectors + rest * (lasting_traffic_of(before) + lasting_traffic_of(after)) / 2;
}

/* Each stretch stands for half of the gap on either side, and then for more or less, to match the DRAM
 * traffic and the instructions that were skipped. `instructions` is 0 if the source does not count them. */
static void weigh(Sample *sample, double instructions) {
  double traffic = 0;
  for (unsigned i = 1; i < sample->count; i++) {
    sample->weights[i - 1] += (double)sample->stretches[i].skipped_ctas / 2;
    sample->weights[i] += (double)sample->stretches[i].skipped_ctas / 2;
    traffic += traffic_in_gap(&sample->stretches[i]);
  }
  for (unsigned round = 0; round < CALIBRATION_ROUNDS; round++) {
    shift_to(sample, ws_stretch_traffic, traffic);
    if (instructions > 0)
      shift_to(sample, work_of, instructions);
  }
  if (instructions > 0)
    scale_to(sample, work_of, instructions);
}

/* Restores the sums that hold in a full run, which rounding and the edges of stretches have upset. */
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

void ws_extend_stretches(const WsStretch *stretches, unsigned count, const WsKernel *kernel,
                         WsKernelResult *result) {
  g_autofree double *weights = g_new0(double, count);
  uint64_t simulated = MIN(result->counters.warp_instructions, kernel->warp_instructions);
  weigh(&(Sample){stretches, count, weights}, (double)(kernel->warp_instructions - simulated));
  /* It is counted only when an SM falls idle, so a stretch says nothing of it. */
  double sm_active_share = (double)result->counters.sm_active_cycles / (double)MAX(result->active_cycles, 1);
  for (unsigned i = 0; i < count; i++) {
    const WsStretch *stretch = &stretches[i];
    double times = weights[i] / (double)stretch->ctas;
    uint64_t cycles = (uint64_t)(times * (double)stretch->cycles);
    result->cycles += cycles;
    result->active_cycles += cycles;
    ws_counters_add_scaled(&result->counters, &stretch->counters, times);
  }
  result->counters.sm_active_cycles = (uint64_t)(sm_active_share * (double)result->active_cycles);
  reconcile(&result->counters, kernel);
  result->sampled = true;
}
