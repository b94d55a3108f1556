#include "sim/sampling/wave_sampler.h"

#include "sim/sampling/intervals.h"
#include "sim/sampling/warming.h"

/* In waves: what fills the GPU and settles its queues, and what passes through L2 just before an interval for
 * the data that it shares with its neighbours. */
enum { LEAD_WAVES = 2, LEAD_IN_WAVES = 1 };
/* One wave in SAMPLED_SHARE is measured. Each jump upsets the balance of the DRAM channels for about a wave,
 * so a few long intervals do better than many short ones. */
enum { SAMPLED_SHARE = 24, SHORTEST_INTERVAL_WAVES = 2, USUAL_INTERVAL_WAVES = 4 };
enum { FEWEST_GAPS = 3, MOST_GAPS = 16 };

/* Sets fill unevenly, so L2 takes somewhat more than its size before it evicts at a steady rate. */
#define L2_FILLS 1.25
/* Shares of L2 that skipped CTAs may fail to bring in, before their own kernel or the next would notice. */
#define UNNOTICED_WITHIN 0.1
#define UNNOTICED_AFTER 0.01

struct WsWaveSampler {
  const WsProgram *program;
  uint64_t wave, interval, gap; /* CTAs */
  double l2_lines;
  uint64_t warmed_lines;
  bool settled;
  uint64_t next_stop; /* the CTA at which an interval begins or ends */
  bool measuring;
  WsSampleInterval totals; /* at the last stop */
  unsigned gaps, measured;
  WsSampleInterval intervals[]; /* one more than gaps */
};

WsWaveSampler *ws_wave_sampler_new(const WsGpu *gpu, const WsProgram *program) {
  uint64_t cluster = program->cluster_size;
  uint64_t wave = MAX((uint64_t)program->occupancy.ctas * gpu->sm.count / cluster, 1) * cluster;
  uint64_t ctas = program->kernel->cta_count;
  uint64_t budget = ctas / wave / SAMPLED_SHARE;
  unsigned gaps = CLAMP(budget / USUAL_INTERVAL_WAVES, FEWEST_GAPS, MOST_GAPS);
  uint64_t interval = MAX(budget / gaps, SHORTEST_INTERVAL_WAVES) * wave;
  /* The last interval ends when the CTA after it is placed. */
  uint64_t simulated = (LEAD_WAVES + 1) * wave + gaps * interval + cluster;
  /* CTAs that wait for each other must all run. */
  if (program->kernel->awaited_count || ctas < simulated + gaps * 2 * wave)
    return NULL;
  WsWaveSampler *sampler = g_malloc0(sizeof *sampler + (gaps + 1) * sizeof(WsSampleInterval));
  sampler->program = program;
  sampler->wave = wave;
  sampler->interval = interval;
  sampler->gap = (ctas - simulated) / gaps / cluster * cluster;
  sampler->next_stop = LEAD_WAVES * wave;
  sampler->l2_lines = (double)gpu->l2.size / WS_LINE_BYTES;
  sampler->gaps = gaps;
  return sampler;
}

void ws_wave_sampler_free(WsWaveSampler *sampler) {
  g_free(sampler);
}

/* Less than a sector for a CTA is never a difference. */
static bool traffic_differs(double left, double right) {
  return ABS(left - right) > MAX(WS_INTERVAL_NOISE * (left + right), 1);
}

static bool has_filled_l2(const WsWaveSampler *sampler) {
  return (double)(sampler->totals.counters.l2_allocations + sampler->warmed_lines) >=
         L2_FILLS * sampler->l2_lines;
}

/* Judged by the wave that has just passed through L2, before `next_cta`. */
static bool has_settled(const WsWaveSampler *sampler, const WsSampleInterval *wave, uint64_t next_cta) {
  double to_come = (double)wave->counters.l2_allocations / (double)wave->ctas *
                   (double)(sampler->program->kernel->cta_count - next_cta);
  return has_filled_l2(sampler) || to_come < UNNOTICED_WITHIN * sampler->l2_lines;
}

/* Where DRAM traffic changes within the gap, its last wave is left to be simulated, so that the queues adapt
 * before the next interval is measured. */
static void cross_gap(WsWaveSampler *sampler, WsMachine *machine, uint64_t first, WsSampleInterval *after) {
  const WsKernel *kernel = sampler->program->kernel;
  after->skipped_ctas = sampler->gap;
  while (!sampler->settled && after->warmed_ctas < after->skipped_ctas) {
    WsSampleInterval wave = {.ctas = MIN(sampler->wave, after->skipped_ctas - after->warmed_ctas)};
    ws_warm_l2(machine, kernel, first + after->warmed_ctas, wave.ctas, &wave.counters);
    after->warmed_ctas += wave.ctas;
    after->warmed_sectors += wave.counters.dram_read_sectors + wave.counters.dram_write_sectors;
    sampler->warmed_lines += wave.counters.l2_allocations;
    sampler->settled = has_settled(sampler, &wave, first + after->warmed_ctas);
    if (traffic_differs(ws_interval_traffic(after - 1), ws_interval_traffic(&wave)))
      after->skipped_ctas = MAX(sampler->gap - sampler->wave, after->warmed_ctas);
  }
  after->finds_l2_full = has_filled_l2(sampler);
  uint64_t lead_in = MIN(LEAD_IN_WAVES * sampler->wave, after->skipped_ctas - after->warmed_ctas);
  ws_warm_l2(machine, kernel, first + after->skipped_ctas - lead_in, lead_in, &(WsCounters){0});
}

uint64_t ws_wave_sampler_skip(WsWaveSampler *sampler, WsMachine *machine, uint64_t next_cta, uint64_t time) {
  if (next_cta != sampler->next_stop || sampler->measured > sampler->gaps)
    return 0;
  WsSampleInterval before = sampler->totals;
  sampler->totals.cycles = time;
  ws_machine_read_counters(machine, sampler->program, &sampler->totals.counters);
  WsSampleInterval *interval = &sampler->intervals[sampler->measured];
  uint64_t skipped = 0;
  if (sampler->measuring) {
    interval->cycles = time - before.cycles;
    interval->counters = sampler->totals.counters;
    ws_counters_add_scaled(&interval->counters, &before.counters, -1);
    if (++sampler->measured > sampler->gaps)
      return 0;
    cross_gap(sampler, machine, next_cta, ++interval);
    skipped = interval->skipped_ctas;
    sampler->next_stop += sampler->gap;
  }
  sampler->measuring = next_cta + skipped == sampler->next_stop;
  if (sampler->measuring) {
    interval->ctas = sampler->measured ? sampler->interval : sampler->wave;
    sampler->next_stop += interval->ctas;
  }
  return skipped;
}

void ws_wave_sampler_extend(const WsWaveSampler *sampler, WsKernelResult *result) {
  ws_extend_intervals(sampler->intervals, sampler->measured, sampler->program->kernel, result);
}

uint64_t ws_wave_sampler_last_ctas(const WsWaveSampler *sampler) {
  const WsSampleInterval *last = &sampler->intervals[sampler->gaps];
  double lines_for_a_cta = (double)last->counters.l2_allocations / (double)last->ctas;
  uint64_t unseen = 0;
  for (unsigned i = 1; i <= sampler->gaps; i++)
    unseen += sampler->intervals[i].skipped_ctas - sampler->intervals[i].warmed_ctas;
  if (lines_for_a_cta * (double)unseen < UNNOTICED_AFTER * sampler->l2_lines)
    return 0;
  return (uint64_t)MIN(L2_FILLS * sampler->l2_lines / lines_for_a_cta,
                       (double)sampler->program->kernel->cta_count);
}
