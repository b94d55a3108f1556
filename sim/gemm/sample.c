#include "sim/gemm/sample.h"

#include "sim/gemm/estimate.h"
#include "sim/gemm/reuse.h"
#include "sim/gemm/scale_model.h"

#include <math.h>

/* What simulating costs on an ordinary host. Constants, so that a result does not depend on the host. */
#define SECONDS_PER_INSTRUCTION 140e-9
#define SECONDS_PER_LINE 260e-9
#define LINE_BYTES 128

#define MAX_STRATA 12
#define MOST_STEPS_TO_DRAIN 48
#define MOSTLY_WRITES 0.5
#define LONG_KERNEL_STEPS 2000
#define TOLERATED_OVERRUN 1.8
#define MAX_TERMS 6
/* Beyond this many cycles, cold instruction caches make no difference worth a launch to warm them. */
#define LONG_KERNEL_CYCLES 1e6

typedef struct {
  WsGemmScene scene;
  double weight;
} Term;

typedef struct {
  const WsGemmJob *job;
  WsScaleModel model;
  WsGemmReuse reuse;
  uint64_t full_waves;
  double last_share;           /* of a wave that the last fills, if it is not full; else 0 */
  double step_cost, tile_cost; /* host seconds, for one cluster */
  bool warm_code;
  Term terms[MAX_TERMS]; /* the result is their weighted sum; the first stands for the launch */
  unsigned term_count;
} Sampler;

static void find_costs(Sampler *sampler) {
  const WsGemmPlan *plan = sampler->job->plan;
  g_autoptr(WsKernel) kernel = ws_gemm_kernel(plan, NULL);
  double per_step = 0, per_tile = 0, ctas = plan->cluster_size;
  ws_gemm_instruction_counts(kernel, &per_step, &per_tile);
  double step_lines = 0;
  for (unsigned i = 0; i < plan->input_count; i++) {
    const WsGemmMatrix *matrix = &plan->inputs[i];
    double inside =
        MIN((double)matrix->rows / matrix->tile_rows, 1) * (ws_gemm_is_persistent(plan) ? 1 : 1.5);
    step_lines += inside * matrix->tile_bytes / MIN(ws_gemm_full_row_bytes(plan, i), LINE_BYTES);
  }
  /* Output goes in half lines, and as much again is spent on the lines that it pushes out. */
  double tile_lines = 4 * plan->cta.m * plan->cta.n * plan->output.bits / 8 / LINE_BYTES;
  sampler->step_cost = ctas * (per_step * SECONDS_PER_INSTRUCTION + step_lines * SECONDS_PER_LINE);
  sampler->tile_cost = ctas * (per_tile * SECONDS_PER_INSTRUCTION + tile_lines * SECONDS_PER_LINE);
}

static double cost_of(const Sampler *sampler, double waves, double steps) {
  return waves * sampler->model.slice.width * (sampler->tile_cost + steps * sampler->step_cost);
}

static void add_wave(WsGemmScene *scene, uint64_t wave, double read, double missed) {
  scene->read[scene->excerpt.wave_count] = read;
  scene->missed[scene->excerpt.wave_count] = missed;
  scene->excerpt.waves[scene->excerpt.wave_count++] = wave;
}

static const WsWaveReuse *reuse_of(const Sampler *sampler, uint64_t wave) {
  return &g_array_index(sampler->reuse.waves, WsWaveReuse, MIN(wave, sampler->reuse.waves->len - 1));
}

static void add_own_wave(const Sampler *sampler, WsGemmScene *scene, uint64_t wave) {
  /* Past the waves that were followed, the last of them stands in. */
  double share = wave >= sampler->reuse.waves->len && wave == sampler->full_waves ? sampler->last_share : 1;
  add_wave(scene, wave, share * reuse_of(sampler, wave)->bytes, share * reuse_of(sampler, wave)->missed);
}

static void add_last_wave(const Sampler *sampler, WsGemmScene *scene) {
  if (sampler->last_share > 0)
    add_own_wave(sampler, scene, sampler->full_waves);
}

static int compare_misses(gconstpointer a, gconstpointer b) {
  const WsWaveReuse *first = a, *second = b;
  if (first->missed != second->missed)
    return first->missed < second->missed ? -1 : 1;
  return first->wave < second->wave ? -1 : 1;
}

/* Sorts the full waves from `first` on by their misses, and cuts them into `count` strata. Each is stood for
 * by its first wave that reads enough to miss as much as the stratum does on average. */
static void add_strata(const Sampler *sampler, WsGemmScene *scene, uint64_t first, uint32_t count) {
  g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(WsWaveReuse));
  g_array_append_vals(sorted, reuse_of(sampler, first),
                      (guint)(MIN(sampler->full_waves, sampler->reuse.waves->len) - first));
  g_array_sort(sorted, compare_misses);
  const WsWaveReuse *waves = &g_array_index(sorted, WsWaveReuse, 0);
  for (uint32_t stratum = 0; stratum < count; stratum++) {
    double begin = (double)sorted->len * stratum / count, end = (double)sorted->len * (stratum + 1) / count,
           missed = 0;
    for (unsigned i = (unsigned)begin; i < end; i++)
      missed += waves[i].missed * (MIN(end, i + 1) - MAX(begin, i)) / (end - begin);
    unsigned chosen = (unsigned)((begin + end) / 2);
    while (chosen + 1 < sorted->len && waves[chosen].bytes < 0.999 * missed)
      chosen++;
    add_wave(scene, waves[chosen].wave, waves[chosen].bytes, missed);
  }
}

static void add_term(Sampler *sampler, WsGemmScene scene, uint32_t steps, double weight) {
  scene.excerpt.steps = steps;
  scene.excerpt.slice = sampler->model.slice;
  scene.dirty_share = sampler->reuse.dirty_share;
  sampler->terms[sampler->term_count++] = (Term){scene, weight};
}

/* The first and last waves, and what `strata` waves between them add, extended over all that are between. */
static void add_wave_terms(Sampler *sampler, uint32_t steps, uint32_t strata) {
  WsGemmScene ends = {.warm_code = sampler->warm_code};
  add_own_wave(sampler, &ends, 0);
  WsGemmScene more = ends;
  add_strata(sampler, &more, 1, strata);
  add_last_wave(sampler, &ends);
  add_last_wave(sampler, &more);
  double scale = (double)(sampler->full_waves - 1) / strata;
  add_term(sampler, more, steps, scale);
  add_term(sampler, ends, steps, 1 - scale);
}

/* What the steps from `fewer` to `more` add to a scene, extended to the real count and over `copies` scenes.
 */
static void add_step_terms(Sampler *sampler, WsGemmScene scene, uint32_t fewer, uint32_t more, double copies,
                           double base) {
  double scale = copies * (sampler->job->plan->steps - fewer) / (more - fewer);
  add_term(sampler, scene, more, scale);
  add_term(sampler, scene, fewer, base - scale);
}

static WsGemmScene all_waves(const Sampler *sampler) {
  WsGemmScene scene = {.warm_code = sampler->warm_code};
  for (uint64_t wave = 0; wave < ws_gemm_waves(sampler->job->plan); wave++)
    add_own_wave(sampler, &scene, wave);
  return scene;
}

/* Enough to fill the pipeline, and to hide an epilogue and the writing of its output where a long main loop
 * would. */
static uint32_t fewest_steps(const Sampler *sampler) {
  const WsGemmPlan *plan = sampler->job->plan;
  const WsGpu *gpu = sampler->job->gpu;
  double output =
      (double)plan->wave_size * plan->cluster_size * plan->cta.m * plan->cta.n * plan->output.bits / 8;
  double drain_cycles = output / ws_gpu_dram_bytes_per_second(gpu) * gpu->sm.clock_mhz * 1e6;
  double to_drain = MIN(3 * drain_cycles / ws_gemm_tensor_cycles(gpu, plan), MOST_STEPS_TO_DRAIN);
  bool overlaps = plan->design.schedule == WS_SCHEDULE_PINGPONG || plan->design.family == WS_FAMILY_TCGEN05;
  return MAX(plan->design.stages + 3, MAX((uint32_t)to_drain, overlaps ? 10 : 6));
}

/* Past ten times the fewest, more steps no longer change the rate. */
static uint32_t affordable_steps(const Sampler *sampler, double seconds, double waves, uint32_t fewer) {
  double steps = (seconds / waves / sampler->model.slice.width - sampler->tile_cost) / sampler->step_cost;
  uint32_t more = (uint32_t)CLAMP(steps, 2 * fewer + 1, 10 * fewer);
  /* Rows of half a line miss on every other step. */
  return MIN(more - (more - fewer) % 2, sampler->job->plan->steps);
}

static void shorten_both(Sampler *sampler, double effort, uint32_t strata) {
  uint32_t fewer = fewest_steps(sampler);
  double ends = 1 + sampler->last_share;
  /* Waves differ in their misses; with time to spare, more of them stand for the rest. */
  while (2 * strata <= MIN(MAX_STRATA, sampler->full_waves - 1) &&
         cost_of(sampler, 2 * ends + 4 * strata, fewer) + cost_of(sampler, 2 * strata + 1, 6 * fewer) <
             effort)
    strata *= 2;
  add_wave_terms(sampler, fewer, strata);
  WsGemmScene steady = {0}, last = {0};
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
  /* CTAs that all wait for their output to be written take a few waves to fall out of step. */
  if (sampler->reuse.dirty_share > MOSTLY_WRITES && plan->steps <= 4 * fewest_steps(sampler))
    return 4;
  /* Teams or co-resident CTAs settle into a rhythm of two tiles. */
  return plan->design.schedule == WS_SCHEDULE_PINGPONG || plan->ctas_per_sm > 1 ? 2 : 1;
}

/* Waves are left out before steps are, since a whole main loop needs no extending. */
static void choose_terms(Sampler *sampler, double effort) {
  const WsGemmPlan *plan = sampler->job->plan;
  uint32_t steps = plan->steps, fewer = fewest_steps(sampler), least = fewest_strata(sampler);
  double waves = (double)sampler->full_waves + sampler->last_share, ends = 1 + sampler->last_share;
  double affordable = effort / cost_of(sampler, 1, steps), needed = MIN(waves, 2 * ends + least);
  bool listable = ws_gemm_waves(plan) <= MIN(WS_GEMM_MAX_EXCERPT_WAVES, sampler->reuse.waves->len);
  bool few_waves = listable && waves <= needed;
  double shortened = cost_of(sampler, needed, fewer) + cost_of(sampler, few_waves ? waves : ends, 2 * fewer) +
                     (few_waves ? 0 : cost_of(sampler, ends, fewer));
  bool whole_loops =
      needed <= affordable || steps <= 2 * fewer || cost_of(sampler, needed, steps) <= 1.25 * shortened;
  if (listable && (waves <= affordable || (few_waves && whole_loops))) {
    add_term(sampler, all_waves(sampler), steps, 1);
  } else if (few_waves) {
    uint32_t more = affordable_steps(sampler, effort - cost_of(sampler, waves, fewer), waves, fewer);
    add_step_terms(sampler, all_waves(sampler), fewer, more, 1, 1);
  } else if (whole_loops) {
    double strata = MIN(MIN(affordable - 2 * ends, MAX_STRATA), (double)sampler->full_waves - 1);
    add_wave_terms(sampler, steps, MAX((uint32_t)MAX(strata, 0) / least, 1) * least);
  } else {
    shorten_both(sampler, effort, least);
  }
}

static double cost_of_terms(const Sampler *sampler) {
  double seconds = 0;
  for (const Term *term = sampler->terms; term < sampler->terms + sampler->term_count; term++)
    seconds += cost_of(sampler, term->scene.excerpt.wave_count, term->scene.excerpt.steps);
  return seconds;
}

static void fit_to_budget(Sampler *sampler, double one_launch, double effort) {
  const WsGemmJob *job = sampler->job;
  if (one_launch > effort || ws_gemm_waves(job->plan) > WS_GEMM_MAX_EXCERPT_WAVES)
    sampler->model = ws_scale_model(job->gpu, job->plan, false);
  /* A long kernel is nearly all steady state, which takes less to measure. */
  if (ws_gemm_waves(job->plan) * job->plan->steps > LONG_KERNEL_STEPS)
    effort /= 2;
  choose_terms(sampler, effort);
  if (cost_of_terms(sampler) <= TOLERATED_OVERRUN * effort)
    return;
  sampler->model = ws_scale_model(job->gpu, job->plan, true);
  sampler->term_count = 0;
  choose_terms(sampler, effort);
}

static void add_up(const Sampler *sampler, WsGemmMeasurement *parts, WsGemmMeasurement *sum) {
  WsCounters counters = {0};
  double cycles = 0, active_cycles = 0;
  /* Counters stop at zero, so those that are taken away come last. */
  for (unsigned turn = 0; turn < 2 * sampler->term_count; turn++) {
    const WsGemmMeasurement *part = &parts[turn % sampler->term_count];
    double weight = sampler->terms[turn % sampler->term_count].weight;
    if ((weight < 0) != (turn >= sampler->term_count))
      continue;
    ws_counters_add_scaled(&counters, &part->kernel->counters, weight);
    cycles += weight * (double)part->kernel->cycles;
    active_cycles += weight * (double)part->kernel->active_cycles;
    for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
      sum->loop_stalls[stall] += weight * part->loop_stalls[stall];
  }
  /* Pictures show the longest excerpt. */
  WsKernelResult *longest = parts[0].kernel;
  for (unsigned i = 1; i < sampler->term_count; i++)
    longest = parts[i].kernel->cycles > longest->cycles ? parts[i].kernel : longest;
  WsKernelDetail *detail = longest->detail;
  WsKernelResult *kernel = sum->kernel = g_steal_pointer(&parts[0].kernel);
  longest->detail = kernel->detail;
  kernel->detail = detail;
  g_autoptr(WsKernel) whole = ws_gemm_kernel(sampler->job->plan, NULL);
  kernel->launch.grid = whole->launch.grid;
  /* From the slices to whole waves, in proportion to the work. */
  const WsGemmPlan *plan = sampler->job->plan;
  uint64_t fmas = plan->items * plan->cluster_size * plan->steps * plan->cta.m * plan->cta.n * plan->cta.k;
  kernel->counters = (WsCounters){0};
  ws_counters_add_scaled(&kernel->counters, &counters, (double)fmas / (double)counters.tensor_fmas);
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    sum->loop_stalls[stall] *= (double)fmas / (double)counters.tensor_fmas;
  kernel->counters.ctas = whole->cta_count;
  kernel->cycles = (uint64_t)MAX(cycles + 0.5, (double)kernel->cycles);
  kernel->active_cycles = (uint64_t)MAX(active_cycles + 0.5, (double)kernel->active_cycles);
  kernel->sampled = true;
}

static gboolean run_terms(const Sampler *sampler, WsGemmMeasurement *measurement, GError **error) {
  WsGemmMeasurement parts[MAX_TERMS] = {0};
  WsGemmJob job = *sampler->job;
  job.gpu = &sampler->model.gpu;
  gboolean done = TRUE;
  for (unsigned i = 0; done && i < sampler->term_count; i++)
    done = ws_gemm_run_scene(&job, &sampler->terms[i].scene, &parts[i], error);
  for (unsigned i = 0; done && i < sampler->term_count; i++)
    g_debug("excerpt of %u waves and %u steps: %" G_GUINT64_FORMAT
            " cycles, %.2f MB from DRAM and %.2f to it, weight %.2f",
            sampler->terms[i].scene.excerpt.wave_count, sampler->terms[i].scene.excerpt.steps,
            (guint64)parts[i].kernel->cycles, 32e-6 * (double)parts[i].kernel->counters.dram_read_sectors,
            32e-6 * (double)parts[i].kernel->counters.dram_write_sectors, sampler->terms[i].weight);
  if (done)
    add_up(sampler, parts, measurement);
  for (unsigned i = 0; i < sampler->term_count; i++)
    ws_gemm_measurement_clear(&parts[i]);
  return done;
}

gboolean ws_gemm_measure(const WsGemmJob *job, double effort, WsGemmMeasurement *measurement,
                         WsKernelResult **reduction, GError **error) {
  const WsGemmPlan *plan = job->plan;
  bool loops = job->options->cache == WS_CACHE_WARM;
  Sampler sampler = {.job = job,
                     .model = ws_full_size_model(job->gpu, plan),
                     .full_waves = plan->items / plan->wave_size,
                     .last_share = (double)(plan->items % plan->wave_size) / plan->wave_size,
                     .warm_code =
                         loops && ws_gemm_estimate(job->gpu, plan, true).cycles < LONG_KERNEL_CYCLES};
  find_costs(&sampler);
  double launches = loops ? job->operand_sets + 1 : 1;
  double one_launch = cost_of(&sampler, (double)plan->items / plan->wave_size, plan->steps);
  if (!job->options->sample || launches * one_launch <= effort)
    return ws_gemm_run_whole(job, measurement, reduction, error);

  if (!ws_gemm_reuse(job, &sampler.reuse, error))
    return FALSE;
  fit_to_budget(&sampler, one_launch, effort);
  ws_gemm_reuse_clear(&sampler.reuse);
  if (!run_terms(&sampler, measurement, error))
    return FALSE;
  return plan->design.split_k == 1 || (*reduction = ws_gemm_run_reduction(job, error)) != NULL;
}
