#include "sim/gemm/gemm.h"

#include "generators/gemm/choose.h"
#include "generators/gemm/estimate.h"
#include "sim/explain/gemm.h"
#include "sim/gemm/launches.h"
#include "sim/sampling/sampler.h"
#include "sim/sustained.h"

#include <math.h>

#define MAX_CLOCK_ROUNDS 2
/* A change of clock that would move the cycle count by less than this needs no new simulation.
 * For a sample it is WS_WANTED_ERROR, and adds to the stated error. */
#define CYCLE_TOLERANCE 0.01
/* A sample whose error is too large is taken again with more effort, and one far too large with much more.
 * That is not worth it where the whole would take longer than OUT_OF_REACH_SECONDS. */
#define MORE_EFFORT 4
#define MUCH_MORE_EFFORT 16
#define FAR_TOO_LARGE_ERROR 0.06
#define OUT_OF_REACH_SECONDS 100
#define NOTICEABLE_DRAM_TIME 0.7

static WsResult *run_at_clock(WsGpu gpu, const WsGemmRun *run, double clock_mhz, double effort,
                              double *loop_stalls, GError **error) {
  gpu.sm.clock_mhz = clock_mhz;
  gpu.clock_pinned = true;
  WsResult *result = ws_gemm_run(&gpu, run, effort, loop_stalls, error);
  double stated = result ? ws_sampling_error(&result->total) : 0;
  if (stated <= WS_WANTED_ERROR)
    return result;
  g_autoptr(WsKernel) kernel = ws_gemm_kernel(run->plan, NULL);
  double whole = ws_efforts_for_whole(&gpu, kernel, 1);
  if (whole > OUT_OF_REACH_SECONDS)
    return result;
  ws_result_free(result);
  effort *= stated > FAR_TOO_LARGE_ERROR ? MUCH_MORE_EFFORT : MORE_EFFORT;
  /* Half of the effort goes to the launch itself. A sample of over a quarter of that would save little. */
  return ws_gemm_run(&gpu, run, 2 * effort >= whole ? MAX(effort, 2.1 * whole) : effort, loop_stalls, error);
}

/* Starts from the clock that the rule of thumb suggests, and corrects it by what the simulation counts. A
 * last small correction keeps the simulated cycles. */
static WsResult *run_within_limit(const WsGpu *gpu, const WsGemmRun *run, double limit, double effort,
                                  double *loop_stalls, GError **error) {
  WsGemmEstimate estimate =
      ws_gemm_estimate(gpu, run->plan, run->options->cache == WS_CACHE_WARM && run->operand_sets == 1);
  WsActivity guess = {&estimate.counters, gpu->sm.clock_mhz, estimate.cycles, 0, estimate.memory_share};
  double clock = ws_sustained_clock(gpu, &guess, limit);
  for (unsigned round = 1;; round++) {
    WsResult *result = run_at_clock(*gpu, run, clock, round == 1 ? effort : effort / 2, loop_stalls, error);
    if (!result)
      return NULL;
    WsActivity activity = ws_activity_of(&result->gpu, &result->total);
    clock = ws_sustained_clock(gpu, &activity, limit);
    double drift = fabs(ws_cycles_at(&activity, clock) / activity.cycles - 1);
    double tolerance = result->total.error_cycles ? WS_WANTED_ERROR : CYCLE_TOLERANCE;
    if (round == MAX_CLOCK_ROUNDS && drift >= tolerance)
      ws_warn(
          result->warnings,
          "the cycles were simulated at %.0f MHz, and would differ by about %.0f%% at the sustained clock; "
          "--clock %.0f simulates that",
          activity.clock_mhz, 100 * drift, clock);
    if (round == MAX_CLOCK_ROUNDS || drift < tolerance) {
      WsKernelResult *total = &result->total;
      if (total->error_cycles)
        total->error_cycles = (uint64_t)hypot((double)total->error_cycles, drift * (double)total->cycles);
      result->gpu.sm.clock_mhz = clock;
      return result;
    }
    g_debug("simulated at %.0f MHz, but the power limit allows %.0f", activity.clock_mhz, clock);
    ws_result_free(result);
  }
}

static void add_caveats(const WsGemmResult *gemm, double limit) {
  WsResult *result = gemm->result;
  ws_gemm_plan_warnings(&result->gpu, &gemm->plan, result->warnings);
  if (gemm->limit_watts > 0 && !result->gpu.power.calibrated)
    ws_warn(result->warnings,
            "the power model of %s is an estimate, and so is the sustained clock; --clock pins it",
            result->gpu.name);
  if (limit > 0 && gemm->watts > WS_POWER_TOLERANCE * limit &&
      result->gpu.sm.clock_mhz <= result->gpu.power.curve_mhz.items[0])
    ws_warn(result->warnings, "even the lowest clock (power.curve_mhz) draws more than the limit of %.0f W",
            limit);
}

static WsGemmResult *simulate_plan(const WsGpu *gpu, const WsGemmRequest *request, const WsGemmPlan *plan,
                                   const WsRunOptions *options, GError **error) {
  WsGemmRun run = {plan, options, MAX(request->operand_sets, 1),
                   request->dirty_l2 && options->cache != WS_CACHE_WARM};
  double limit = gpu->clock_pinned
                     ? 0
                     : gpu->power.limit_w * (options->cache == WS_CACHE_WARM ? 1 : gpu->power.burst_factor);
  double loop_stalls[WS_STALL_COUNT] = {0};
  WsResult *result = run_within_limit(
      gpu, &run, limit, request->effort > 0 ? request->effort : WS_GEMM_DEFAULT_EFFORT, loop_stalls, error);
  if (!result)
    return NULL;
  double clock = result->gpu.sm.clock_mhz, time_us = (double)result->cycles / clock;
  WsGemmResult *gemm = g_new(WsGemmResult, 1);
  *gemm = (WsGemmResult){.result = result,
                         .plan = *plan,
                         .flags = ws_gemm_design_flags(plan),
                         .time_us = time_us,
                         .tflops = 2e-6 * ws_gemm_fmas(&plan->problem) / time_us,
                         .energy = ws_energy(gpu, &result->total.counters, clock, time_us / 1e6),
                         .limit_watts = clock < gpu->sm.clock_mhz ? limit : 0};
  gemm->watts = gemm->energy.total / time_us * 1e6;
  add_caveats(gemm, limit);
  ws_gemm_explain(gemm, request, loop_stalls);
  return gemm;
}

/* In a model, other layers push a GEMM's weights out of L2 between its launches. */
static void compare_with_cold(const WsGpu *gpu, const WsGemmRequest *request, WsRunOptions options,
                              WsGemmResult *gemm) {
  double bytes = ws_gemm_footprint_bytes(&gemm->plan),
         read = (double)gemm->result->total.counters.dram_read_sectors * WS_SECTOR_BYTES;
  if (options.cache != WS_CACHE_WARM || read > bytes / 2 ||
      1e6 * bytes / ws_gpu_dram_bytes_per_second(gpu) < NOTICEABLE_DRAM_TIME * gemm->time_us)
    return;
  options = (WsRunOptions){.cache = WS_CACHE_KEEP,
                           .threads = options.threads,
                           .sample = options.sample,
                           .policies = options.policies};
  g_autoptr(WsGemmResult) cold = simulate_plan(gpu, request, &gemm->plan, &options, NULL);
  if (!cold)
    return;
  gemm->cold_time_us = cold->time_us;
  ws_warn(
      gemm->result->warnings,
      "the operands stay in L2 from one launch to the next; read from DRAM, as a model's weights would be, "
      "this takes %.1f us (--cache keep)",
      cold->time_us);
}

static int compare_times(gconstpointer a, gconstpointer b) {
  double first = (*(WsGemmResult *const *)a)->time_us, second = (*(WsGemmResult *const *)b)->time_us;
  return (first > second) - (first < second);
}

GPtrArray *ws_gemm_tune(const WsGpu *gpu, const WsGemmRequest *request, const WsRunOptions *options,
                        unsigned count, GError **error) {
  g_autoptr(GArray) plans = ws_gemm_candidates(gpu, request, count, error);
  if (!plans)
    return NULL;
  g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)ws_gemm_result_free);
  for (unsigned i = 0; i < plans->len; i++) {
    WsGemmResult *result = simulate_plan(gpu, request, &g_array_index(plans, WsGemmPlan, i), options, error);
    if (!result)
      return NULL;
    g_ptr_array_add(results, result);
  }
  g_ptr_array_sort(results, compare_times);
  WsGemmResult *best = results->pdata[0];
  compare_with_cold(gpu, request, *options, best);
  g_autofree char *better = ws_gemm_better_than_defaults(gpu, request, &best->plan);
  if (better)
    ws_warn(best->result->warnings,
            "a named tile takes CUTLASS's defaults for what is not named; left to choose, it would run as %s",
            better);
  return g_steal_pointer(&results);
}

WsGemmResult *ws_gemm_simulate(const WsGpu *gpu, const WsGemmRequest *request, const WsRunOptions *options,
                               GError **error) {
  g_autoptr(GPtrArray) results = ws_gemm_tune(gpu, request, options, 1, error);
  return results ? g_ptr_array_steal_index(results, 0) : NULL;
}

void ws_gemm_result_free(WsGemmResult *result) {
  if (!result)
    return;
  ws_result_free(result->result);
  g_array_unref(result->steps);
  g_free(result->flags);
  g_free(result->advice);
  g_free(result);
}
