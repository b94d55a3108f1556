#include "sim/sampling/intervals.h"

#include <math.h>

/* Intervals differ by this much, in traffic or in instructions, merely by where their edges fall. */
#define NOISE 0.05
/* The errors of the gaps' time: the least, and what is assumed where one interval shows no spread. */
#define LEAST_ERROR 0.015
#define ERROR_OF_ONE 0.03
/* Busy DRAM channels take some waves to find their rhythm, which few intervals may miss. */
#define ERROR_OF_BUSY_DRAM 0.2
/* Matching one total upsets the other a little. */
enum { CALIBRATION_ROUNDS = 3 };

typedef struct {
  const WsSampleInterval *intervals;
  unsigned count;
  double *weights; /* how many skipped units each stands for */
} Weighting;

/* Of one unit of the interval. */
typedef double Measure(const WsSampleInterval *interval);

static double one(const WsSampleInterval *interval G_GNUC_UNUSED) {
  return 1;
}

static double cycles_of(const WsSampleInterval *interval) {
  return (double)interval->cycles / (double)interval->units;
}

static double work_of(const WsSampleInterval *interval) {
  return (double)interval->counters.warp_instructions / (double)interval->units;
}

static double traffic_of(const WsSampleInterval *interval) {
  return (double)(interval->counters.dram_read_sectors + interval->counters.dram_write_sectors) /
         (double)interval->units;
}

/* Less than a sector for a unit is never a difference. */
bool ws_traffic_differs(const WsSampleInterval *a, const WsSampleInterval *b) {
  return fabs(traffic_of(a) - traffic_of(b)) > MAX(NOISE * (traffic_of(a) + traffic_of(b)), 1);
}

/* Which lines happen to be evicted in an interval is chance, but a full L2 writes back as much as it dirties.
 */
static double lasting_traffic_of(const WsSampleInterval *interval) {
  const WsCounters *counters = &interval->counters;
  uint64_t writes = interval->finds_l2_full ? counters->l2_dirtied_sectors : counters->dram_write_sectors;
  return (double)(counters->dram_read_sectors + writes) / (double)interval->units;
}

static double weighted_sum(const Weighting *sample, Measure *measure) {
  double sum = 0;
  for (unsigned i = 0; i < sample->count; i++)
    sum += sample->weights[i] * measure(&sample->intervals[i]);
  return sum;
}

/* Scales all weights alike, so that `measure` adds up to `total`. */
static void scale_to(Weighting *sample, Measure *measure, double total) {
  double sum = weighted_sum(sample, measure);
  for (unsigned i = 0; sum > 0 && i < sample->count; i++)
    sample->weights[i] *= total / sum;
}

/* Shifts weight between the intervals, as far as they differ in `measure`, so that it adds up to `total`: a
 * regression estimator. */
static void shift_to(Weighting *sample, Measure *measure, double total) {
  double units = weighted_sum(sample, one);
  double mean = weighted_sum(sample, measure) / units;
  double variance = MAX(NOISE * mean * NOISE * mean, 1);
  for (unsigned i = 0; i < sample->count; i++) {
    double deviation = measure(&sample->intervals[i]) - mean;
    variance += sample->weights[i] / units * deviation * deviation;
  }
  double tilt = (total / units - mean) / variance;
  for (unsigned i = 0; i < sample->count; i++)
    sample->weights[i] *= MAX(1 + tilt * (measure(&sample->intervals[i]) - mean), 0);
  scale_to(sample, one, units);
}

/* Each interval stands for half of the gap on either side, and then for more or less, to match the DRAM
 * traffic and the instructions that were skipped. Returns that traffic. */
static double weigh(Weighting *sample, double instructions) {
  double traffic = 0;
  for (unsigned i = 0; i < sample->count; i++) {
    unsigned next = MIN(i + 1, sample->count - 1);
    const WsSampleInterval *before = &sample->intervals[i], *after = &sample->intervals[next];
    sample->weights[i] += (double)before->gap / 2;
    sample->weights[next] += (double)before->gap / 2;
    /* If L2 settled within the gap, the rest of it is like the interval after. */
    double usual = (lasting_traffic_of(before->warmed ? after : before) + lasting_traffic_of(after)) / 2;
    traffic += (double)before->warmed_sectors + (double)(before->gap - before->warmed) * usual;
  }
  for (unsigned round = 0; round < CALIBRATION_ROUNDS; round++) {
    shift_to(sample, traffic_of, traffic);
    if (instructions > 0)
      shift_to(sample, work_of, instructions);
  }
  if (instructions > 0)
    scale_to(sample, work_of, instructions);
  return traffic;
}

double ws_interval_change(const WsSampleInterval *interval) {
  double before = cycles_of(interval) / MAX(work_of(interval), 1e-9),
         after = cycles_of(interval + 1) / MAX(work_of(interval + 1), 1e-9);
  return 2 * fabs(after - before) / MAX(after + before, 1e-9);
}

/* As a share of the gaps' time. A gap's pace may be anywhere between those of its neighbours, or somewhat
 * beyond. */
static double error_of_gaps(const WsSampleInterval *intervals, unsigned count) {
  double units = 0, squares = 0;
  for (unsigned i = 0; i < count; i++) {
    double change = i + 1 < count ? ws_interval_change(&intervals[i])
                    : i           ? ws_interval_change(&intervals[i - 1])
                                  : ERROR_OF_ONE;
    units += (double)intervals[i].gap;
    squares += pow((double)intervals[i].gap * change, 2);
  }
  return hypot(LEAST_ERROR, sqrt(squares) / units);
}

void ws_extend_intervals(const WsGpu *gpu, const WsSampleInterval *intervals, unsigned count,
                         double instructions, WsKernelResult *result) {
  g_autofree double *weights = g_new0(double, count);
  Weighting sample = {intervals, count, weights};
  double traffic = weigh(&sample, instructions), cycles = weighted_sum(&sample, cycles_of);
  for (unsigned i = 0; i < count; i++)
    ws_counters_add_scaled(&result->counters, &intervals[i].counters,
                           weights[i] / (double)intervals[i].units);
  /* Traffic that the intervals could not be weighted to match matters as far as DRAM is busy. */
  double sector_cycles = WS_SECTOR_BYTES / ws_gpu_dram_bytes_per_second(gpu) * gpu->sm.clock_mhz * 1e6;
  double matched = weighted_sum(&sample, traffic_of),
         load = MIN(MAX(traffic, matched) * sector_cycles / MAX(cycles, 1), 1);
  double unmatched = fabs(traffic - matched) * sector_cycles * load;
  result->cycles += (uint64_t)cycles;
  result->active_cycles += (uint64_t)cycles;
  result->error_cycles += (uint64_t)hypot(
      hypot(error_of_gaps(intervals, count), ERROR_OF_BUSY_DRAM * load * load / count) * cycles, unmatched);
}
