#include "sim/sampling/state.h"

#include <math.h>

/* Fitted to validation/benchmarks/sampling_accuracy.py; it bears on the stated error alone. */
#define RELIANCE 0.8
#define ERROR_AT_PEAK 0.01
/* The error of a loop whose rounds left out have far more or fewer instructions than those measured. */
#define UNLIKE_ROUNDS 0.5
/* Writes that take this share of a sample after its last CTA has ended have piled up in front of some unit.
 */
#define BACKLOG_SHARE 0.2
#define ERROR_IN_PROPORTION 0.2
#define ALIKE 0.15

/* However badly it was measured, a generated loop is no quicker than its multiply-adds, and one that
 * nearly keeps up with them has little room to vary. */
static WsRoundCost round_cost(const WsSampler *sampler, uint64_t wave) {
  const WsSampledWork *work = &sampler->work;
  const WsGemmPlan *plan = work->plan;
  WsRoundCost cost = ws_pace_of_wave(sampler->pace, wave);
  if (plan) {
    double sharing =
        (double)MIN(work->wave, work->units - unit_at(sampler, wave * work->wave)) / sampler->gpu->sm.count;
    double fmas = MAX(sharing, 1) * plan->cta.m * plan->cta.n * plan->cta.k;
    double least = fmas / ws_gemm_rate(sampler->gpu, &plan->problem, plan->design.family);
    cost.cycles = MAX(cost.cycles, least);
    if (cost.counters)
      cost.error = MIN(cost.error, ERROR_AT_PEAK + 1 - least / cost.cycles);
  } else if (cost.counters) {
    /* Nor is a recorded one quicker than its busiest unit, as it may seem while some CTAs are between loops.
     */
    double units = (double)MIN(work->wave, kept_units(sampler) - MIN(wave * work->wave, kept_units(sampler)));
    for (WsUnit unit = 0; unit < WS_FIRST_QUEUE_UNIT; unit++)
      cost.cycles = MAX(cost.cycles, ws_unit_utilisation(sampler->gpu, cost.counters->busy_ticks, 1, unit) *
                                         units / cost.rounds);
  }
  return cost;
}

static WsCutCta cut_of(const WsSampler *sampler, uint64_t kept) {
  return sampler->cut.ctas ? sampler->cut.ctas[unit_at(sampler, kept)]
                           : (WsCutCta){.cut = sampler->work.rounds - sampler->rounds};
}

/* What was left out of a unit, in rounds like the measured ones. Those of a recorded loop may differ. */
static double rounds_cut_from(const WsSampler *sampler, uint64_t kept, WsRoundCost cost) {
  WsCutCta cta = cut_of(sampler, kept);
  if (!sampler->cut.ctas || !cost.counters || !cost.counters->warp_instructions)
    return (double)cta.cut;
  double rounds = (double)cta.cut_instructions * cost.rounds / (double)cost.counters->warp_instructions;
  return cost.mixed ? MAX(rounds, (double)cta.cut) : rounds;
}

/* Adds the counters of the rounds left out of some units that ran, and returns their mean time on one of a
 * wave's places. */
static double add_cut_rounds(const WsSampler *sampler, uint64_t from, uint64_t to, WsCounters *counters,
                             double *error) {
  uint64_t wave = sampler->work.wave;
  double cycles = 0;
  for (uint64_t first = from, end; first < to; first = end) {
    double rounds = 0, counted = 0;
    WsRoundCost cost = round_cost(sampler, first / wave);
    end = MIN((first / wave + 1) * wave, to);
    for (uint64_t kept = first; kept < end; kept++) {
      rounds += rounds_cut_from(sampler, kept, cost);
      counted += (double)cut_of(sampler, kept).cut;
    }
    cost.error = hypot(cost.error, UNLIKE_ROUNDS * fabs(rounds - counted) / MAX(rounds + counted, 1));
    if (cost.counters)
      ws_counters_add_scaled(counters, cost.counters, rounds / cost.rounds);
    cycles += rounds * cost.cycles / (double)wave;
    *error += rounds * cost.cycles / (double)wave * cost.error;
  }
  return cycles;
}

/* When the units that ran would end if each took the place that is free first, with or without the rounds
 * left out. */
static double replay(const WsSampler *sampler, bool whole) {
  uint64_t wave = sampler->work.wave, units = kept_units(sampler);
  g_autofree double *free_at = g_new0(double, wave);
  double end = 0;
  WsRoundCost cost = {0};
  for (uint64_t kept = 0; kept < units; kept++) {
    uint64_t place = kept % wave;
    cost = whole && place == 0 ? round_cost(sampler, kept / wave) : cost;
    for (uint64_t other = 0; kept >= wave && sampler->cut.ctas && other < wave; other++)
      place = free_at[other] < free_at[place] ? other : place;
    WsCutCta cta = cut_of(sampler, kept);
    free_at[place] += (double)(cta.closed - cta.opened) + rounds_cut_from(sampler, kept, cost) * cost.cycles;
    end = MAX(end, free_at[place]);
  }
  return end;
}

/* Returns the error as a share of the time that it adds. */
static double extend_loops(WsSampler *sampler, WsKernelResult *result) {
  double error = 0, mean = add_cut_rounds(sampler, 0, kept_units(sampler), &result->counters, &error);
  double cycles = replay(sampler, true) - replay(sampler, false);
  result->cycles += (uint64_t)MAX(cycles, 0);
  result->active_cycles += (uint64_t)MAX(cycles, 0);
  for (guint i = 0, measured = 0; i < sampler->ranges->len; i++) {
    const KeptRange *range = range_at(sampler, i);
    if (range->to > range->from && measured < sampler->intervals->len) {
      WsSampleInterval *interval = &g_array_index(sampler->intervals, WsSampleInterval, measured++);
      interval->cycles +=
          (uint64_t)add_cut_rounds(sampler, range->from, range->to, &interval->counters, &(double){0});
    }
  }
  return mean > 0 ? error / mean * cycles / (double)result->cycles : 0;
}

/* Whether CTAs find each other's data in L2 changes from wave to wave, and as they drift apart in a long
 * loop. This is the share by which time may be off where that was not followed: it grows with the hits, and
 * with how busy DRAM already is. */
static double reliance_on_l2(const WsGpu *gpu, const WsKernelResult *result) {
  const WsCounters *counters = &result->counters;
  double load = MIN(ws_unit_utilisation(gpu, counters->busy_ticks, result->cycles, WS_UNIT_dram), 1);
  double hits = 1 - MIN((double)counters->dram_read_sectors / (double)MAX(counters->l2_read_sectors, 1), 1);
  return RELIANCE * pow(load, 3) * hits;
}

/* 0 if it is not known. */
static uint64_t all_instructions(const WsKernel *kernel) {
  return kernel->recorded_ranges ? kernel->launch_instructions : kernel->warp_instructions;
}

/* Whether every interval has about the `mean` instructions for a unit, but for where its edges fall. */
static bool are_alike(const WsSampler *sampler, double mean) {
  for (guint i = 0; i < sampler->intervals->len; i++) {
    const WsSampleInterval *interval = &g_array_index(sampler->intervals, WsSampleInterval, i);
    if (fabs((double)interval->counters.warp_instructions / (double)interval->units - mean) > ALIKE * mean)
      return false;
  }
  return true;
}

/* Where the intervals cannot be trusted, the rest takes at least as long for a unit as the whole sample did.
 */
static void extend_in_proportion(WsKernelResult *result, uint64_t ran, double scale) {
  uint64_t cycles = ran + (uint64_t)((double)(ran - MIN(result->launch_cycles, ran)) * scale);
  if (cycles <= result->cycles)
    return;
  result->active_cycles += cycles - result->cycles;
  result->cycles = cycles;
  result->error_cycles = MAX(result->error_cycles, (uint64_t)(ERROR_IN_PROPORTION * (double)cycles));
}

/* Restores the sums that hold in a full run, which rounding and the edges of intervals have upset. */
static void reconcile(const WsSampledWork *work, uint64_t ctas, WsCounters *counters) {
  const WsKernel *kernel = work->kernel;
  counters->ctas = ctas;
  if (all_instructions(kernel))
    counters->warp_instructions = counters->slot_stalls[WS_STALL_selected] =
        counters->warp_stalls[WS_STALL_selected] = all_instructions(kernel);
  counters->active_slots = counters->warp_cycles = 0;
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++) {
    counters->active_slots += counters->slot_stalls[stall];
    counters->warp_cycles += counters->warp_stalls[stall];
  }
}

void ws_sampler_extend(WsSampler *sampler, WsKernelResult *result) {
  const WsSampledWork *work = &sampler->work;
  const WsKernel *kernel = work->kernel;
  if (sampler->warm_up)
    return;
  /* It is counted only when an SM falls idle, so an interval says nothing of it. */
  double sm_active_share = (double)result->counters.sm_active_cycles / (double)MAX(result->active_cycles, 1);
  uint64_t ran = result->cycles, unwarmed = 0;
  uint64_t backlog = ran - MIN(result->launch_cycles + result->active_cycles, ran);
  double loop_error = sampler->rounds ? extend_loops(sampler, result) : 0;
  uint64_t skipped = 0;
  WsSampleInterval *intervals = (void *)sampler->intervals->data;
  for (guint i = 0; i < sampler->intervals->len; i++) {
    skipped += intervals[i].gap;
    intervals[i].warmed += range_at(sampler, i)->warming.warmed;
    intervals[i].warmed_sectors += range_at(sampler, i)->warming.warmed_sectors;
    unwarmed += work->plan ? intervals[i].gap - intervals[i].warmed : 0;
  }
  double simulated = (double)result->counters.warp_instructions, units = (double)kept_units(sampler);
  if (work->plan)
    units += (double)(work->plan->items - work->plan->whole_items) * work->plan->cluster_size;
  double instructions = work->plan ? 0 : MAX((double)all_instructions(kernel) - simulated, 0);
  /* Where generated CTAs share an SM, an interval may hold much more than its own CTAs' work. */
  if (work->plan ? !work->persistent : !all_instructions(kernel) && are_alike(sampler, simulated / units))
    instructions = simulated / units * (double)skipped;
  double looped = (double)(result->cycles - ran) / (double)result->cycles;
  uint64_t before_gaps = result->cycles;
  if (skipped)
    ws_extend_intervals(sampler->gpu, intervals, sampler->intervals->len, instructions, result);
  /* While writes pile up, CTAs come and go faster than they could for long. So they do while a GPU fills that
   * holds more of them than the one that the sample was recorded for. */
  bool piled_up = !work->plan && !sampler->rounds && (double)backlog > BACKLOG_SHARE * (double)ran;
  if (piled_up || (kernel->recorded_ranges && kernel->recorded[0].count < 2 * work->wave))
    extend_in_proportion(result, before_gaps, (double)skipped / units);
  double unseen =
      hypot(looped * (double)result->cycles,
            skipped ? (double)(result->cycles - before_gaps) * (double)unwarmed / (double)skipped : 0);
  result->error_cycles =
      (uint64_t)hypot(hypot((double)result->error_cycles, loop_error * (double)result->cycles),
                      reliance_on_l2(sampler->gpu, result) * unseen);
  result->counters.sm_active_cycles = (uint64_t)(sm_active_share * (double)result->active_cycles);
  reconcile(work, kernel->cta_count + (kernel->recorded_ranges ? skipped : 0), &result->counters);
  result->sampled = true;
  g_debug("%" G_GUINT64_FORMAT " cycles, give or take %.1f%%: %.1f%% for the pace of loops and %.1f%% for L2",
          (guint64)result->cycles, 100 * ws_sampling_error(result), 100 * loop_error,
          100 * reliance_on_l2(sampler->gpu, result) * unseen / (double)result->cycles);
}
