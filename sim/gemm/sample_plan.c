#include "sim/gemm/sample_plan.h"

#include "generators/gemm/estimate.h"
#include "mem/message.h"
#include "sim/gemm/strata.h"

#include <math.h>

/* What simulating costs on an ordinary host. Constants, so that a result does not depend on the host. */
#define SECONDS_PER_INSTRUCTION 140e-9
#define SECONDS_PER_LINE 260e-9
/* A line costs more through L1 than by TMA. Output goes in half lines, and pushes out as many. */
#define LINE_COST_THROUGH_L1 1.5
#define LINE_COST_OF_OUTPUT 4
/* Whole main loops are worth this much more than shortened ones, and a smaller scale model this overrun. */
#define WHOLE_LOOP_PREMIUM 1.25
#define TOLERATED_OVERRUN 1.8

/* The steps of the shorter sample: beyond those that fill the pipeline, without and with an overlapped
 * epilogue, and in units of the time that a wave's output takes to reach DRAM. */
enum {
  SETTLING_STEPS = 3,
  FEWEST_STEPS = 6,
  FEWEST_OVERLAPPED_STEPS = 10,
  DRAIN_TIMES = 3,
  MOST_STEPS_TO_DRAIN = 48
};
/* The steps of the longer sample, as multiples of those: the least, what is worth more strata, and the most,
 * past which the rate no longer changes. */
enum { LEAST_STEP_RATIO = 2, AMPLE_STEP_RATIO = 6, MOST_STEP_RATIO = 10 };

/* CTAs whose short loops all wait for their output to be written take a few waves to fall out of step. */
#define MOSTLY_WRITES 0.5
enum { SHORT_LOOP_RATIO = 4, WAVES_TO_FALL_OUT_OF_STEP = 4 };

#define LONG_KERNEL_STEPS 2000
/* Beyond this many cycles, cold instruction caches make no difference worth a launch to warm them. */
#define LONG_KERNEL_CYCLES 1e6

typedef struct {
  const WsGemmJob *job;
  WsGemmSamplePlan *chosen;
  const WsGemmReuse *reuse;
  uint64_t full_waves;
  double last_share;           /* of a wave that the last fills, if it is not full; else 0 */
  double step_cost, tile_cost; /* host seconds, for one cluster */
  bool warm_code;
} Sampler;

static void find_costs(Sampler *sampler) {
  const WsGemmPlan *plan = sampler->job->plan;
  g_autoptr(WsKernel) kernel = ws_gemm_kernel(plan, NULL);
  double per_step = 0, per_tile = 0, ctas = plan->cluster_size;
  ws_gemm_instruction_counts(kernel, &per_step, &per_tile);
  double step_lines = 0;
  for (unsigned i = 0; i < plan->input_count; i++) {
    const WsGemmMatrix *matrix = &plan->inputs[i];
    double inside = MIN((double)matrix->rows / matrix->tile_rows, 1) *
                    (ws_gemm_is_persistent(plan) ? 1 : LINE_COST_THROUGH_L1);
    step_lines += inside * matrix->tile_bytes / MIN(ws_gemm_full_row_bytes(plan, i), WS_LINE_BYTES);
  }
  double tile_lines = LINE_COST_OF_OUTPUT * plan->cta.m * plan->cta.n * plan->output.bits / 8 / WS_LINE_BYTES;
  sampler->step_cost = ctas * (per_step * SECONDS_PER_INSTRUCTION + step_lines * SECONDS_PER_LINE);
  sampler->tile_cost = ctas * (per_tile * SECONDS_PER_INSTRUCTION + tile_lines * SECONDS_PER_LINE);
}

static double cost_of(const Sampler *sampler, double waves, double steps) {
  return waves * sampler->chosen->model.slice.width * (sampler->tile_cost + steps * sampler->step_cost);
}

static void add_wave(WsGemmSampleRun *sample_run, uint64_t wave, double missed) {
  sample_run->missed[sample_run->sample.wave_count] = missed;
  sample_run->sample.waves[sample_run->sample.wave_count++] = wave;
}

static const WsWaveReuse *reuse_of(const Sampler *sampler, uint64_t wave) {
  return &g_array_index(sampler->reuse->waves, WsWaveReuse, MIN(wave, sampler->reuse->waves->len - 1));
}

static void add_own_wave(const Sampler *sampler, WsGemmSampleRun *sample_run, uint64_t wave) {
  /* Past the waves that were followed, the last of them stands in. */
  double share = wave >= sampler->reuse->waves->len && wave == sampler->full_waves ? sampler->last_share : 1;
  add_wave(sample_run, wave, share * reuse_of(sampler, wave)->missed);
}

static void add_last_wave(const Sampler *sampler, WsGemmSampleRun *sample_run) {
  if (sampler->last_share > 0)
    add_own_wave(sampler, sample_run, sampler->full_waves);
}

/* `count` waves that stand for the full ones from `first` on. */
static void add_strata(const Sampler *sampler, WsGemmSampleRun *sample_run, uint64_t first, uint32_t count) {
  WsWaveReuse strata[WS_GEMM_MAX_STRATA];
  uint64_t followed = MIN(sampler->full_waves, sampler->reuse->waves->len);
  ws_gemm_strata(reuse_of(sampler, first), (unsigned)(followed - first), strata, count);
  for (uint32_t i = 0; i < count; i++)
    add_wave(sample_run, strata[i].wave, strata[i].missed);
}

static void add_term(Sampler *sampler, WsGemmSampleRun sample_run, uint32_t steps, double weight) {
  sample_run.sample.steps = steps;
  sample_run.sample.slice = sampler->chosen->model.slice;
  sample_run.reuse = sampler->reuse;
  sampler->chosen->terms[sampler->chosen->count++] = (WsGemmTerm){sample_run, weight};
}

/* The first and last waves, and what `strata` waves between them add, extended over all that are between. */
static void add_wave_terms(Sampler *sampler, uint32_t steps, uint32_t strata) {
  WsGemmSampleRun ends = {.warm_code = sampler->warm_code};
  add_own_wave(sampler, &ends, 0);
  WsGemmSampleRun more = ends;
  add_strata(sampler, &more, 1, strata);
  add_last_wave(sampler, &ends);
  add_last_wave(sampler, &more);
  double scale = (double)(sampler->full_waves - 1) / strata;
  add_term(sampler, more, steps, scale);
  add_term(sampler, ends, steps, 1 - scale);
}

/* What the steps from `fewer` to `more` add to a sample, extended to the real count and over `copies`
 * samples.
 */
static void add_step_terms(Sampler *sampler, WsGemmSampleRun sample_run, uint32_t fewer, uint32_t more,
                           double copies, double base) {
  double scale = copies * (sampler->job->plan->steps - fewer) / (more - fewer);
  add_term(sampler, sample_run, more, scale);
  add_term(sampler, sample_run, fewer, base - scale);
}

static WsGemmSampleRun all_waves(const Sampler *sampler) {
  WsGemmSampleRun sample_run = {.warm_code = sampler->warm_code};
  for (uint64_t wave = 0; wave < ws_gemm_waves(sampler->job->plan); wave++)
    add_own_wave(sampler, &sample_run, wave);
  return sample_run;
}

/* Enough to fill the pipeline, and to hide an epilogue and the writing of its output where a long main loop
 * would. */
static uint32_t fewest_steps(const Sampler *sampler) {
  const WsGemmPlan *plan = sampler->job->plan;
  const WsGpu *gpu = sampler->job->gpu;
  double output =
      (double)plan->wave_size * plan->cluster_size * plan->cta.m * plan->cta.n * plan->output.bits / 8;
  double drain_cycles = output / ws_gpu_dram_bytes_per_second(gpu) * gpu->sm.clock_mhz * 1e6;
  double to_drain = MIN(DRAIN_TIMES * drain_cycles / ws_gemm_tensor_cycles(gpu, plan), MOST_STEPS_TO_DRAIN);
  bool overlaps = plan->design.schedule == WS_SCHEDULE_PINGPONG || plan->design.family == WS_FAMILY_TCGEN05;
  return MAX(plan->design.stages + SETTLING_STEPS,
             MAX((uint32_t)to_drain, overlaps ? FEWEST_OVERLAPPED_STEPS : FEWEST_STEPS));
}

static uint32_t affordable_steps(const Sampler *sampler, double seconds, double waves, uint32_t fewer) {
  double steps =
      (seconds / waves / sampler->chosen->model.slice.width - sampler->tile_cost) / sampler->step_cost;
  uint32_t more = (uint32_t)CLAMP(steps, LEAST_STEP_RATIO * fewer + 1, MOST_STEP_RATIO * fewer);
  /* Rows of half a line miss on every other step. */
  return MIN(more - (more - fewer) % 2, sampler->job->plan->steps);
}

static void shorten_both(Sampler *sampler, double effort, uint32_t strata) {
  uint32_t fewer = fewest_steps(sampler);
  double ends = 1 + sampler->last_share;
  /* Waves differ in their misses; with time to spare, more of them stand for the rest. */
  while (2 * strata <= MIN(WS_GEMM_MAX_STRATA, sampler->full_waves - 1) &&
         cost_of(sampler, 2 * ends + 4 * strata, fewer) +
                 cost_of(sampler, 2 * strata + 1, AMPLE_STEP_RATIO * fewer) <
             effort)
    strata *= 2;
  add_wave_terms(sampler, fewer, strata);
  WsGemmSampleRun steady = {0}, last = {0};
  uint32_t long_strata = MAX(strata / 2, 1);
  add_strata(sampler, &steady, 0, long_strata);
  add_last_wave(sampler, &last);
  double left = effort - cost_of(sampler, 2 * ends + strata + long_strata + sampler->last_share, fewer);
  double for_last =
      sampler->last_share > 0 ? left / (1 + sqrt((double)sampler->full_waves / sampler->last_share)) : 0;
  add_step_terms(sampler, steady, fewer, affordable_steps(sampler, left - for_last, long_strata, fewer),
                 (double)sampler->full_waves / long_strata, 0);
  if (sampler->last_share > 0)
    add_step_terms(sampler, last, fewer, affordable_steps(sampler, for_last, sampler->last_share, fewer), 1,
                   0);
}

/* The fewest waves whose added time can stand for the rest. */
static uint32_t fewest_strata(const Sampler *sampler) {
  const WsGemmPlan *plan = sampler->job->plan;
  if (sampler->reuse->dirty_share > MOSTLY_WRITES && plan->steps <= SHORT_LOOP_RATIO * fewest_steps(sampler))
    return WAVES_TO_FALL_OUT_OF_STEP;
  /* Ping-pong consumers or co-resident CTAs settle into a rhythm of two tiles. */
  return plan->design.schedule == WS_SCHEDULE_PINGPONG || plan->ctas_per_sm > 1 ? 2 : 1;
}

/* Waves are left out before steps are, since a whole main loop needs no extending. */
static void choose_terms(Sampler *sampler, double effort) {
  const WsGemmPlan *plan = sampler->job->plan;
  uint32_t steps = plan->steps, fewer = fewest_steps(sampler), least = fewest_strata(sampler);
  double waves = (double)sampler->full_waves + sampler->last_share, ends = 1 + sampler->last_share;
  double affordable = effort / cost_of(sampler, 1, steps), needed = MIN(waves, 2 * ends + least);
  bool listable = ws_gemm_waves(plan) <= MIN(WS_GEMM_MAX_SAMPLE_WAVES, sampler->reuse->waves->len);
  bool few_waves = listable && waves <= needed;
  double shortened = cost_of(sampler, needed, fewer) +
                     cost_of(sampler, few_waves ? waves : ends, LEAST_STEP_RATIO * fewer) +
                     (few_waves ? 0 : cost_of(sampler, ends, fewer));
  bool whole_loops = needed <= affordable || steps <= LEAST_STEP_RATIO * fewer ||
                     cost_of(sampler, needed, steps) <= WHOLE_LOOP_PREMIUM * shortened;
  if (listable && (waves <= affordable || (few_waves && whole_loops))) {
    add_term(sampler, all_waves(sampler), steps, 1);
  } else if (few_waves) {
    uint32_t more = affordable_steps(sampler, effort - cost_of(sampler, waves, fewer), waves, fewer);
    add_step_terms(sampler, all_waves(sampler), fewer, more, 1, 1);
  } else if (whole_loops) {
    double strata = MIN(MIN(affordable - 2 * ends, WS_GEMM_MAX_STRATA), (double)sampler->full_waves - 1);
    add_wave_terms(sampler, steps, MAX((uint32_t)MAX(strata, 0) / least, 1) * least);
  } else {
    shorten_both(sampler, effort, least);
  }
}

static double cost_of_terms(const Sampler *sampler) {
  double seconds = 0;
  for (const WsGemmTerm *term = sampler->chosen->terms;
       term < sampler->chosen->terms + sampler->chosen->count; term++)
    seconds += cost_of(sampler, term->sample_run.sample.wave_count, term->sample_run.sample.steps);
  return seconds;
}

static Sampler new_sampler(const WsGemmJob *job) {
  const WsGemmPlan *plan = job->plan;
  Sampler sampler = {.job = job,
                     .full_waves = plan->items / plan->wave_size,
                     .last_share = (double)(plan->items % plan->wave_size) / plan->wave_size,
                     .warm_code = job->options->cache == WS_CACHE_WARM &&
                                  ws_gemm_estimate(job->gpu, plan, true).cycles < LONG_KERNEL_CYCLES};
  find_costs(&sampler);
  return sampler;
}

static double cost_of_launch(const Sampler *sampler) {
  const WsGemmPlan *plan = sampler->job->plan;
  return (double)plan->items * (sampler->tile_cost + plan->steps * sampler->step_cost);
}

bool ws_gemm_fits_budget(const WsGemmJob *job, double effort) {
  Sampler sampler = new_sampler(job);
  double launches = job->options->cache == WS_CACHE_WARM ? job->operand_sets + 1 : 1;
  return launches * cost_of_launch(&sampler) <= effort;
}

void ws_gemm_plan_samples(const WsGemmJob *job, const WsGemmReuse *reuse, double effort,
                          WsGemmSamplePlan *samples) {
  Sampler sampler = new_sampler(job);
  sampler.chosen = samples;
  sampler.reuse = reuse;
  bool large = cost_of_launch(&sampler) > effort || ws_gemm_waves(job->plan) > WS_GEMM_MAX_SAMPLE_WAVES;
  *samples = (WsGemmSamplePlan){large ? ws_scale_model(job->gpu, job->plan, false)
                                      : ws_full_size_model(job->gpu, job->plan)};
  /* A long kernel is nearly all steady state, which takes less to measure. */
  if (ws_gemm_waves(job->plan) * job->plan->steps > LONG_KERNEL_STEPS)
    effort /= 2;
  choose_terms(&sampler, effort);
  if (cost_of_terms(&sampler) > TOLERATED_OVERRUN * effort) {
    *samples = (WsGemmSamplePlan){ws_scale_model(job->gpu, job->plan, true)};
    choose_terms(&sampler, effort);
  }
}
