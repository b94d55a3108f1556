#include "sim/sampling/sampler.h"

#include "sim/sampling/state.h"
#include "sim/sampling/unrecorded.h"
#include "sim/sampling/warming.h"

#include <math.h>

/* Sets fill unevenly, so L2 takes somewhat more than its size before it evicts at a steady rate. */
#define L2_FILLS 1.25
/* The share of L2 that skipped CTAs may fail to bring in before their own kernel would notice. */
#define UNNOTICED 0.1
/* A sample whose intervals disagree may grow to so many times its effort. */
enum { MOST_EFFORTS = 8, ADDED_WAVES = 2 };

static void set_ranges(WsSampler *sampler, const WsSamplePlan *plan) {
  const WsKernel *kernel = sampler->work.kernel;
  const WsCtaRange *ranges = kernel->recorded_ranges ? kernel->recorded : plan->ranges;
  unsigned count = kernel->recorded_ranges ? kernel->recorded_ranges : plan->range_count;
  uint64_t end = kernel->recorded_ranges ? ranges[count - 1].first + ranges[count - 1].count
                                         : sampler->work.units,
           held = 0;
  for (unsigned i = 0; i < count; held += ranges[i++].count) {
    KeptRange range = {kernel->recorded_ranges ? held : ranges[i].first, ranges[i].count,
                       (i + 1 < count ? ranges[i + 1].first : end) - ranges[i].first - ranges[i].count};
    g_array_append_val(sampler->ranges, range);
  }
}

static WsKernel *shorten_generated(WsSampler *sampler) {
  const WsSampledWork *work = &sampler->work;
  WsGemmSample sample = {sampler->rounds ? sampler->rounds : work->rounds, .progress = &sampler->progress};
  bool all_waves = kept_units(sampler) == work->units;
  for (uint64_t kept = 0; work->persistent && !all_waves && kept < kept_units(sampler); kept += work->wave)
    sample.waves[sample.wave_count++] = (uint32_t)(unit_at(sampler, kept) / work->wave);
  WsKernel *kernel = ws_gemm_kernel(work->plan, &sample);
  const char *name = kernel->launch.name;
  kernel->launch = work->kernel->launch;
  kernel->launch.name = name;
  kernel->launch.range = g_strdup(kernel->launch.range);
  return kernel;
}

WsSampler *ws_sampler_new(const WsMachine *machine, WsKernel *kernel, double effort, bool warm_up) {
  WsSampledWork work;
  WsSamplePlan plan;
  if ((effort <= 0 && !kernel->recorded_ranges) || !ws_work_describe(machine->gpu, kernel, effort, &work) ||
      !ws_plan_sample(&work, effort > 0 ? effort : INFINITY, &plan))
    return NULL;
  if (warm_up && !kernel->recorded_ranges)
    plan = (WsSamplePlan){
        {{0, MIN(work.wave, work.units)}}, 1, work.rounds > work.fewest_rounds ? work.settling_rounds : 0};
  WsSampler *sampler = g_new(WsSampler, 1);
  *sampler = (WsSampler){work,
                         machine->gpu,
                         .effort = effort,
                         .spare_seconds = (MOST_EFFORTS - 1) * effort,
                         .ranges = g_array_new(FALSE, TRUE, sizeof(KeptRange)),
                         .intervals = g_array_new(FALSE, TRUE, sizeof(WsSampleInterval)),
                         .complete = !warm_up,
                         .warm_up = warm_up,
                         .rounds = plan.rounds,
                         .progress.settling_rounds = work.settling_rounds};
  ws_kernel_ref(kernel);
  set_ranges(sampler, &plan);
  g_debug("%s: %.1f of %.1f waves in %u ranges, %u of %u rounds, %u to settle", kernel->launch.name,
          (double)kept_units(sampler) / (double)work.wave, (double)work.units / (double)work.wave,
          plan.range_count, plan.rounds, work.rounds, work.settling_rounds);
  if (plan.rounds)
    sampler->pace = ws_pace_new(&sampler->progress, kept_units(sampler), work.wave, work.span);
  if (plan.rounds && !work.plan)
    sampler->cut = (WsLoopCut){(double)plan.rounds / work.rounds, work.fewest_rounds, &sampler->progress,
                               &machine->now, g_new0(WsCutCta, work.units)};
  sampler->shortened = work.plan     ? shorten_generated(sampler)
                       : plan.rounds ? ws_shorten_loops(kernel, &sampler->cut)
                                     : ws_kernel_ref(kernel);
  return sampler;
}

void ws_sampler_free(WsSampler *sampler) {
  if (!sampler)
    return;
  ws_kernel_unref(sampler->shortened);
  ws_kernel_unref(sampler->work.kernel);
  g_array_unref(sampler->ranges);
  g_array_unref(sampler->intervals);
  ws_pace_free(sampler->pace);
  g_free(sampler->cut.ctas);
  g_free(sampler);
}

WsKernel *ws_sampler_kernel(const WsSampler *sampler) {
  return sampler->shortened;
}

double ws_efforts_for_whole(const WsGpu *gpu, WsKernel *kernel, double effort) {
  WsSampledWork work;
  return ws_work_describe(gpu, kernel, effort, &work) ? ws_work_seconds(&work) / effort : 0;
}

static bool has_filled_l2(const WsSampler *sampler, const WsMachine *machine, const WsProgram *program) {
  WsCounters counters;
  ws_machine_read_counters(machine, program, &counters);
  return (double)(counters.l2_allocations + sampler->warmed_lines) >=
         L2_FILLS * (double)sampler->gpu->l2.size / WS_LINE_BYTES;
}

/* While a recorded kernel is still changing what kind of data L2 holds, its gaps pass through it. After that,
 * the wave before an interval is enough, for the data that the two share. Where DRAM traffic changes within
 * the gap, its last wave is left to be simulated, so that the queues adapt. */
static void warm_recorded_gap(WsSampler *sampler, WsMachine *machine, const WsProgram *program,
                              uint64_t first, WsSampleInterval *interval) {
  const WsSampledWork *work = &sampler->work;
  uint64_t whole_gap = interval->gap;
  bool adapts = false;
  while (!sampler->settled && interval->warmed < interval->gap) {
    WsCounters wave = {0};
    uint64_t count = MIN(work->wave, interval->gap - interval->warmed);
    ws_warm_l2(machine, work->kernel, first + interval->warmed, count, &wave);
    interval->warmed += count;
    interval->warmed_sectors += wave.dram_read_sectors + wave.dram_write_sectors;
    sampler->warmed_lines += wave.l2_allocations;
    adapts |= ws_traffic_differs(interval, &(WsSampleInterval){count, 0, wave});
    if (adapts && !sampler->rounds && interval->gap == whole_gap &&
        interval->warmed + work->wave <= whole_gap)
      interval->gap -= work->wave;
    double to_come =
        (double)wave.l2_allocations / (double)count * (double)(work->units - first - interval->warmed);
    sampler->settled = has_filled_l2(sampler, machine, program) ||
                       to_come < UNNOTICED * (double)sampler->gpu->l2.size / WS_LINE_BYTES;
  }
  uint64_t lead_in = MIN(work->wave, interval->gap - interval->warmed);
  ws_warm_l2(machine, work->kernel, first + interval->gap - lead_in, lead_in, &(WsCounters){0});
  sampler->complete &= interval->warmed + lead_in == interval->gap;
}

/* Of CTAs that the trace lacks, the accesses that move evenly pass through L2. Where that leaves out writes,
 * others stand for them, so that L2 writes back afterwards as it would. */
static void warm_unrecorded_gap(WsSampler *sampler, WsMachine *machine, const WsProgram *program,
                                uint64_t first, WsSampleInterval *interval) {
  WsCounters before, warmed = {0};
  ws_machine_read_counters(machine, program, &before);
  g_autoptr(GArray) lines = ws_moving_lines(sampler->work.kernel, first, interval->gap);
  ws_warm_l2_by_lines(machine, lines, interval->gap, &warmed);
  const WsCounters *measured = &interval->counters;
  double units = (double)interval->units, dirtied = (double)measured->l2_dirtied_sectors / units;
  double room = L2_FILLS * sampler->gpu->l2.dirty_share * (double)sampler->gpu->l2.size / WS_SECTOR_BYTES -
                (double)before.l2_dirtied_sectors - sampler->warmed_dirty_sectors;
  if (room > 0 && dirtied > 0) {
    double wanted = MIN(room, dirtied * (double)interval->gap);
    ws_warm_l2_by_writes(machine, (uint64_t)MAX(wanted - (double)warmed.l2_dirtied_sectors, 0), &warmed);
    interval->warmed = MIN((uint64_t)(wanted / dirtied / L2_FILLS) + 1, interval->gap);
    interval->warmed_sectors =
        (uint64_t)((double)(measured->dram_read_sectors + measured->dram_write_sectors) / units *
                   (double)interval->warmed);
  }
  sampler->warmed_lines += warmed.l2_allocations;
  sampler->warmed_dirty_sectors += (double)warmed.l2_dirtied_sectors;
}

static void warm_gap(WsSampler *sampler, WsMachine *machine, const WsProgram *program, const KeptRange *range,
                     WsSampleInterval *interval) {
  const WsSampledWork *work = &sampler->work;
  uint64_t first = range->first + range->count;
  if (work->plan) {
    WsCounters counters = {0};
    uint32_t steps_after = sampler->rounds ? work->rounds - sampler->rounds : 0;
    double seconds = sampler->effort * (double)range->gap / (double)(work->units - kept_units(sampler));
    bool whole = ws_warm_l2_by_tiles(machine, work->plan, first, range->gap, steps_after, seconds, &counters);
    interval->warmed = whole ? range->gap : 0;
    interval->warmed_sectors = whole ? counters.dram_read_sectors + counters.dram_write_sectors : 0;
    sampler->warmed_lines += counters.l2_allocations;
    sampler->complete &= whole;
  } else if (work->kernel->recorded_ranges) {
    warm_unrecorded_gap(sampler, machine, program, first, interval);
  } else {
    warm_recorded_gap(sampler, machine, program, first, interval);
  }
}

/* Before a wave starts, the rounds that it leaves out pass through L2. */
static void warm_cut_rounds(WsSampler *sampler, WsMachine *machine, const WsProgram *program, uint64_t kept) {
  const WsSampledWork *work = &sampler->work;
  uint64_t first = unit_at(sampler, kept), count = MIN(work->wave, work->units - first);
  WsCounters counters = {0};
  if (work->plan)
    ws_warm_l2_by_steps(machine, work->plan, first, count, work->rounds - sampler->rounds, &counters);
  for (uint64_t cta = first; !work->plan && !sampler->settled && cta < first + count; cta++) {
    WsCounters own = {0};
    ws_warm_l2_by_cut(machine, work->kernel, &sampler->cut, cta, &own);
    sampler->warmed_lines += own.l2_allocations;
    double to_come = (double)own.l2_allocations * (double)(work->units - cta);
    sampler->settled = has_filled_l2(sampler, machine, program) ||
                       to_come < UNNOTICED * (double)sampler->gpu->l2.size / WS_LINE_BYTES;
  }
  sampler->warmed_lines += counters.l2_allocations;
  sampler->complete &= work->plan || !sampler->settled;
}

/* Where the last two intervals disagree, another goes into the middle of the gap that is about to be crossed,
 * or the gap is closed. */
static void grow_sample(WsSampler *sampler) {
  const WsSampledWork *work = &sampler->work;
  KeptRange *range = range_at(sampler, sampler->range);
  const WsSampleInterval *intervals = (void *)sampler->intervals->data;
  uint64_t added = ADDED_WAVES * work->wave;
  double seconds = ws_work_seconds(work) / (double)work->units * (double)MIN(range->gap, added);
  if (work->persistent || sampler->rounds || work->kernel->recorded_ranges || sampler->intervals->len < 2 ||
      !range->gap || seconds > sampler->spare_seconds ||
      ws_interval_change(&intervals[sampler->intervals->len - 2]) <= 2 * WS_WANTED_ERROR)
    return;
  sampler->spare_seconds -= seconds;
  added = MIN(added, range->gap);
  uint64_t gap = (range->gap - added) / work->wave / 2 * work->wave;
  KeptRange middle = {range->first + range->count + gap, added, range->gap - gap - added};
  range->gap = gap;
  g_array_insert_val(sampler->ranges, sampler->range + 1, middle);
}

/* A range is measured from the start of one wave to that of another. The kernel's first wave is not like the
 * rest, and the queues need a wave to adapt after a gap. */
static void choose_measured(WsSampler *sampler) {
  KeptRange *range = range_at(sampler, sampler->range);
  uint64_t wave = sampler->work.wave, waves = (range->count + wave - 1) / wave;
  bool last = sampler->range + 1 == sampler->ranges->len && !(range->gap && sampler->work.persistent);
  uint64_t skipped = sampler->range == 0 ? MIN((waves + 1) / 2, waves - 1) : waves - last > 2;
  range->from = sampler->before + skipped * wave;
  range->to = sampler->before + (last ? (waves - 1) * wave : range->count);
}

static void end_interval(WsSampler *sampler, const WsSampleInterval *now, bool l2_full) {
  const KeptRange *range = range_at(sampler, sampler->range);
  WsSampleInterval interval = {range->to - range->from, now->cycles - sampler->totals.cycles, now->counters,
                               l2_full};
  ws_counters_add_scaled(&interval.counters, &sampler->totals.counters, -1);
  g_array_append_val(sampler->intervals, interval);
}

/* The unit `kept` among those that run is about to start. Returns the gap before it. */
static uint64_t reach_unit(WsSampler *sampler, WsMachine *machine, const WsProgram *program, uint64_t kept,
                           uint64_t time) {
  if (kept == 0)
    choose_measured(sampler);
  KeptRange *range = range_at(sampler, sampler->range);
  bool ends = kept == sampler->before + range->count;
  if (!ends && kept != range->from && kept != range->to)
    return 0;
  WsSampleInterval now = {.cycles = time};
  ws_machine_read_counters(machine, program, &now.counters);
  if (kept == range->to && range->to > range->from)
    end_interval(sampler, &now, sampler->totals.finds_l2_full);
  uint64_t gap = 0;
  if (ends && sampler->warm_up)
    gap = range->gap;
  else if (ends && sampler->intervals->len) {
    grow_sample(sampler);
    range = range_at(sampler, sampler->range);
    WsSampleInterval *interval =
        &g_array_index(sampler->intervals, WsSampleInterval, sampler->intervals->len - 1);
    gap = range->gap;
    /* What follows the one cluster that stands for the last wave takes no time of its own. */
    bool behind_last = sampler->range + 1 == sampler->ranges->len && !sampler->work.persistent;
    interval->gap += behind_last ? 0 : gap;
    if (gap && !sampler->work.persistent && !behind_last)
      warm_gap(sampler, machine, program, range, interval);
    if (!behind_last && interval->gap < gap) {
      range[1].first -= gap - interval->gap;
      range[1].count += gap - interval->gap;
      range->gap = gap = interval->gap;
    }
  }
  if (ends && sampler->range + 1 < sampler->ranges->len) {
    sampler->before = kept;
    sampler->range++;
    choose_measured(sampler);
  }
  if (kept == range_at(sampler, sampler->range)->from) {
    now.finds_l2_full = has_filled_l2(sampler, machine, program);
    sampler->totals = now;
  }
  return gap;
}

uint64_t ws_sampler_skip(WsSampler *sampler, WsMachine *machine, const WsProgram *program, uint64_t next_cta,
                         uint64_t time) {
  const WsSampledWork *work = &sampler->work;
  const KeptRange *range = range_at(sampler, sampler->range);
  uint64_t kept = sampler->before + next_cta - range->first, gap = 0;
  if (kept < sampler->next_unit || (work->persistent && kept > 0))
    return 0;
  sampler->next_unit = kept + 1;
  gap = reach_unit(sampler, machine, program, kept, time);
  if (sampler->rounds && !sampler->warm_up && kept == sampler->next_warmed &&
      kept + ws_dim3_volume(work->kernel->launch.cluster) < kept_units(sampler)) {
    warm_cut_rounds(sampler, machine, program, kept);
    sampler->next_warmed += work->wave;
  }
  if (work->persistent)
    sampler->next_unit = sampler->next_warmed = work->wave;
  return work->kernel->recorded_ranges ? 0 : gap;
}

/* A persistent kernel's waves are told by its loops. The next is prepared when half of a wave has loaded all
 * its steps, and begins when the slowest CTA has. */
static void follow_tiles(WsSampler *sampler, WsMachine *machine, const WsProgram *program) {
  uint64_t wave = sampler->work.wave, left = sampler->progress.left, units = kept_units(sampler);
  for (; left + wave / 2 >= sampler->next_warmed && sampler->next_warmed < units;
       sampler->next_warmed += wave) {
    uint64_t end = 0;
    for (guint i = 0; i + 1 < sampler->ranges->len; i++) {
      end += range_at(sampler, i)->count;
      if (end == sampler->next_warmed)
        warm_gap(sampler, machine, program, range_at(sampler, i), &range_at(sampler, i)->warming);
    }
    if (sampler->rounds)
      warm_cut_rounds(sampler, machine, program, sampler->next_warmed);
  }
  for (; left >= sampler->next_unit && sampler->next_unit <= units; sampler->next_unit += wave)
    reach_unit(sampler, machine, program, sampler->next_unit, machine->now);
}

void ws_sampler_watch(WsSampler *sampler, WsMachine *machine, const WsProgram *program) {
  if (sampler->warm_up || !sampler->next_unit)
    return;
  if (sampler->pace)
    ws_pace_watch(sampler->pace, machine, program);
  if (sampler->work.persistent)
    follow_tiles(sampler, machine, program);
}

WsKernel *ws_sampler_unwarmed(const WsSampler *sampler) {
  bool ends_in_gap = range_at(sampler, sampler->ranges->len - 1)->gap;
  return sampler->complete && !ends_in_gap ? NULL : sampler->work.kernel;
}
