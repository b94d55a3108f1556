#include "library/job.h"

#include "base/error.h"
#include "generators/copies.h"
#include "generators/stand_ins.h"
#include "sim/explain/changes.h"
#include "sim/explain/lifts.h"
#include "sim/sustained.h"
#include "traces/text/list.h"
#include "traces/written/open.h"
#include "traces/wst/reader.h"

#define MAX_THREADS 1024
/* A new clock that would move the cycles by less than this share needs no second trial. */
#define SETTLED_CYCLES 0.02

WsJob ws_job_new(const char *trace) {
  return (WsJob){.trace = trace,
                 .gemm.effort = WS_GEMM_DEFAULT_EFFORT,
                 .options = {.cache = trace ? WS_CACHE_KEEP : WS_CACHE_WARM, .sample = !trace}};
}

gboolean ws_job_set(WsJob *job, const char *option, const char *value, GError **error) {
  static const WsConfigKey keys[] = {
      {"threads", WS_CONFIG_COUNT, offsetof(WsJob, options.threads), 1, MAX_THREADS, ""},
      {"sample", WS_CONFIG_FLAG, offsetof(WsJob, options.sample), 0, 1, ""},
      {"detail", WS_CONFIG_FLAG, offsetof(WsJob, options.detail), 0, 1, ""},
      {"explain", WS_CONFIG_FLAG, offsetof(WsJob, explain), 0, 1, ""},
      {"sustained", WS_CONFIG_FLAG, offsetof(WsJob, sustained), 0, 1, ""},
      {"tune", WS_CONFIG_FLAG, offsetof(WsJob, tune), 0, 1, ""},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
    if (g_str_equal(option, keys[i].name))
      return ws_config_set(&keys[i], job, value, error);
  if (g_str_equal(option, "cache"))
    return ws_cache_mode_parse(value, &job->options.cache, error);
  return ws_fail(
      error, WS_ERROR_INPUT,
      "a simulator has no option '%.40s', only threads, cache, sample, detail, explain, sustained and tune",
      option);
}

WsWorkload *ws_job_open_trace(const WsJob *job, GError **error) {
  WsOpenOptions selection = job->selection;
  selection.threads = job->options.threads;
  selection.repeats = job->options.sample;
  return ws_workload_open(job->trace, &selection, error);
}

gboolean ws_job_list_files(const WsJob *job, GPtrArray *paths, GError **error) {
  if (!job->trace)
    return TRUE;
  g_autofree char *written = ws_written_file(job->trace);
  const char *path = written ? written : job->trace;
  bool folder = g_file_test(path, G_FILE_TEST_IS_DIR);
  if (!folder)
    g_ptr_array_add(paths, g_strdup(path));
  if (job->selection.cubin)
    g_ptr_array_add(paths, g_strdup(job->selection.cubin));
  /* A pipe can be read only once. */
  if (written || ws_is_wst(path) || (!folder && !g_file_test(path, G_FILE_TEST_IS_REGULAR)))
    return TRUE;
  g_auto(GStrv) files = ws_text_files(path, &(WsOpenOptions){.numbers = job->selection.numbers}, error);
  for (char **file = files; file && *file; file++)
    /* A kernel that is not selected need not be there. */
    if (g_file_test(*file, G_FILE_TEST_EXISTS))
      g_ptr_array_add(paths, g_strdup(*file));
  return files != NULL;
}

static WsResult *run_trace(const WsJob *job, GError **error) {
  g_autoptr(WsWorkload) opened = job->workload ? NULL : ws_job_open_trace(job, error);
  WsWorkload *workload = job->workload ? job->workload : opened;
  if (!workload)
    return NULL;
  g_autoptr(WsWorkload) copies =
      job->options.cache == WS_CACHE_KEEP ? ws_workload_with_timed_copies(workload, &job->gpu) : NULL;
  g_autoptr(WsWorkload) kernels = ws_workload_with_stand_ins(copies ? copies : workload, &job->gpu);
  return ws_simulate(&job->gpu, kernels, &job->options, error);
}

gboolean ws_job_sustain(WsJob *job, GError **error) {
  enum { ROUNDS = 2 };
  job->sustained = true;
  if (!job->trace || !job->gpu.power.limit_w)
    return TRUE;
  if (g_file_test(job->trace, G_FILE_TEST_EXISTS) &&
      !g_file_test(job->trace, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
    return ws_fail(error, WS_ERROR_USAGE, "--sustained reads the trace more than once, so %s must be a file",
                   job->trace);
  WsJob trial = *job;
  trial.gpu.clock_pinned = true;
  trial.options = (WsRunOptions){.cache = job->options.cache,
                                 .threads = job->options.threads,
                                 .sample = true,
                                 .policies = job->options.policies,
                                 .on_progress = job->options.on_progress,
                                 .data = job->options.data,
                                 .discard_kernels = true};
  for (unsigned round = 0; round < ROUNDS; round++) {
    g_autoptr(WsResult) result = ws_gpu_check(&trial.gpu, error) ? run_trace(&trial, error) : NULL;
    if (!result)
      return FALSE;
    WsActivity activity = ws_activity_of(&result->gpu, &result->total);
    trial.gpu.sm.clock_mhz = ws_sustained_clock(&job->gpu, &activity, job->gpu.power.limit_w);
    if (ABS(ws_cycles_at(&activity, trial.gpu.sm.clock_mhz) / MAX(activity.cycles, 1) - 1) < SETTLED_CYCLES)
      break;
  }
  job->gpu.sm.clock_mhz = trial.gpu.sm.clock_mhz;
  return TRUE;
}

static void note_power(const WsJob *job, WsResult *result) {
  const WsGpu *gpu = &result->gpu;
  double watts = ws_kernel_watts(gpu, &result->total), limit = gpu->power.limit_w;
  if (job->sustained && !limit)
    ws_warn(result->warnings, "%s has no power limit (power.limit_w), so --sustained changes nothing",
            gpu->name);
  else if (job->sustained && !gpu->power.calibrated)
    ws_warn(result->warnings, "the power model of %s is an estimate, and so is the sustained clock",
            gpu->name);
  if (limit && watts > WS_POWER_TOLERANCE * limit)
    ws_warn(result->warnings, "this draws %.0f W, and the limit is %.0f W%s", watts, limit,
            job->sustained ? "; the clock that was found is too high for it"
                           : ": in a loop the clock would fall; --sustained finds how far");
}

WsJobResult *ws_job_run(const WsJob *job, GError **error) {
  WsJob prepared = *job;
  prepared.options.waits = prepared.options.detail |= job->explain || job->explain_small;
  job = &prepared;
  WsJobResult done = {0};
  if (!ws_gpu_check(&job->gpu, error))
    return NULL;
  if (job->trace)
    done.result = run_trace(job, error);
  else if ((done.ranking = ws_gemm_tune(&job->gpu, &job->gemm, &job->options,
                                        job->tune ? WS_GEMM_TUNED_CANDIDATES : 1, error)))
    done.result = ws_job_gemm(&done)->result;
  if (!done.result)
    return NULL;
  done.result->cache = ws_cache_mode_names[job->options.cache];
  ws_warnings_merge(done.result->warnings, job->warnings);
  if (job->trace)
    note_power(job, done.result);
  ws_explain_changes(done.result);
  g_autoptr(WsJobResult) result = g_memdup2(&done, sizeof done);
  WsRunOptions again = job->options;
  again.sample = !job->exact;
  bool explain = job->explain || job->explain_small;
  return !explain || ws_lift_limits(done.result, &again, !job->explain, error) ? g_steal_pointer(&result)
                                                                               : NULL;
}

void ws_job_result_free(WsJobResult *result) {
  if (!result)
    return;
  if (result->ranking)
    g_ptr_array_unref(result->ranking);
  else
    ws_result_free(result->result);
  g_free(result);
}
