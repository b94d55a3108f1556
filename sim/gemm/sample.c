#include "sim/gemm/sample.h"

#include "mem/message.h"
#include "sim/gemm/sample_plan.h"

typedef struct {
  WsCounters counters;
  double cycles, active_cycles, loop_stalls[WS_STALL_COUNT];
} Sum;

static void add_part(Sum *sum, const WsGemmMeasurement *part, double weight) {
  ws_counters_add_scaled(&sum->counters, &part->kernel->counters, weight);
  sum->cycles += weight * (double)part->kernel->cycles;
  sum->active_cycles += weight * (double)part->kernel->active_cycles;
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    sum->loop_stalls[stall] += weight * part->loop_stalls[stall];
}

static Sum add_up(const WsGemmSamplePlan *samples, const WsGemmMeasurement *parts) {
  Sum sum = {0};
  /* Counters stop at zero, so those that are taken away come last. */
  for (unsigned i = 0; i < samples->count; i++)
    if (samples->terms[i].weight >= 0)
      add_part(&sum, &parts[i], samples->terms[i].weight);
  for (unsigned i = 0; i < samples->count; i++)
    if (samples->terms[i].weight < 0)
      add_part(&sum, &parts[i], samples->terms[i].weight);
  return sum;
}

/* Takes the first sample's result, with the detail of the longest for the pictures. */
static WsKernelResult *take_result(WsGemmMeasurement *parts, unsigned count) {
  WsKernelResult *longest = parts[0].kernel;
  for (unsigned i = 1; i < count; i++)
    longest = parts[i].kernel->cycles > longest->cycles ? parts[i].kernel : longest;
  WsKernelDetail *detail = longest->detail;
  longest->detail = parts[0].kernel->detail;
  parts[0].kernel->detail = detail;
  return g_steal_pointer(&parts[0].kernel);
}

/* The sum is of a slice of each wave: its time is the whole's, and its counts are in proportion to the work.
 */
static void extend_to_whole(const WsGemmPlan *plan, const Sum *sum, WsGemmMeasurement *measurement) {
  WsKernelResult *kernel = measurement->kernel;
  uint64_t fmas = plan->items * plan->cluster_size * plan->steps * plan->cta.m * plan->cta.n * plan->cta.k;
  double factor = (double)fmas / (double)sum->counters.tensor_fmas;
  kernel->counters = (WsCounters){0};
  ws_counters_add_scaled(&kernel->counters, &sum->counters, factor);
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    measurement->loop_stalls[stall] = sum->loop_stalls[stall] * factor;
  g_autoptr(WsKernel) whole = ws_gemm_kernel(plan, NULL);
  kernel->launch.grid = whole->launch.grid;
  kernel->counters.ctas = whole->cta_count;
  kernel->cycles = (uint64_t)MAX(sum->cycles + 0.5, (double)kernel->cycles);
  kernel->active_cycles = (uint64_t)MAX(sum->active_cycles + 0.5, (double)kernel->active_cycles);
  kernel->sampled = true;
}

static gboolean run_term(const WsGemmJob *job, const WsGemmTerm *term, WsGemmMeasurement *part,
                         GError **error) {
  if (!ws_gemm_run_sample(job, &term->sample_run, part, error))
    return FALSE;
  const WsKernelResult *kernel = part->kernel;
  g_debug("sample of %u waves and %u steps: %" G_GUINT64_FORMAT
          " cycles, %.2f MB from DRAM and %.2f to it, weight %.2f",
          term->sample_run.sample.wave_count, term->sample_run.sample.steps, (guint64)kernel->cycles,
          WS_SECTOR_BYTES * 1e-6 * (double)kernel->counters.dram_read_sectors,
          WS_SECTOR_BYTES * 1e-6 * (double)kernel->counters.dram_write_sectors, term->weight);
  return TRUE;
}

static gboolean run_samples(const WsGemmJob *job, const WsGemmSamplePlan *samples,
                            WsGemmMeasurement *measurement, GError **error) {
  WsGemmMeasurement parts[WS_GEMM_MAX_TERMS] = {0};
  WsGemmJob small = *job;
  small.gpu = &samples->model.gpu;
  g_assert(samples->count > 0);
  gboolean done = TRUE;
  for (unsigned i = 0; done && i < samples->count; i++)
    done = run_term(&small, &samples->terms[i], &parts[i], error);
  if (done) {
    Sum sum = add_up(samples, parts);
    ws_scale_model_restore(&samples->model, job->gpu, sum.counters.busy_ticks);
    measurement->kernel = take_result(parts, samples->count);
    extend_to_whole(job->plan, &sum, measurement);
  }
  for (unsigned i = 0; i < samples->count; i++)
    ws_gemm_measurement_clear(&parts[i]);
  return done;
}

gboolean ws_gemm_measure(const WsGemmJob *job, double effort, WsGemmMeasurement *measurement,
                         WsKernelResult **reduction, GError **error) {
  if (!job->options->sample || ws_gemm_fits_budget(job, effort))
    return ws_gemm_run_whole(job, measurement, reduction, error);
  g_auto(WsGemmReuse) reuse = {0};
  if (!ws_gemm_reuse(job, &reuse, error))
    return FALSE;
  WsGemmSamplePlan samples;
  ws_gemm_plan_samples(job, &reuse, effort, &samples);
  if (!run_samples(job, &samples, measurement, error))
    return FALSE;
  return job->plan->design.split_k == 1 || (*reduction = ws_gemm_run_reduction(job, error)) != NULL;
}
