#include "sim/explain/lifts.h"

#include <math.h>

/* Beside the longest kernel, those whose launches together take this share of the time are explained. */
#define SMALLEST_SHARE 0.05
/* A kernel alone may take this much more or less than it did in its run, before that is worth a word. */
#define TOLERANCE 0.1
/* Instructions and sectors of L2 traffic that take about a second to simulate. */
#define SMALL_KERNEL 3000000

typedef struct {
  const WsRunOptions *caller;
  WsRunOptions options;
  WsKernel *kernel;
  bool stopped; /* by the caller */
} Rerun;

static gboolean pass_on_progress(const WsProgress *progress, void *data, GError **error) {
  Rerun *rerun = data;
  rerun->stopped =
      rerun->caller->on_progress && !rerun->caller->on_progress(progress, rerun->caller->data, error);
  return !rerun->stopped;
}

static WsResult *run_alone(const Rerun *rerun, const WsGpu *gpu, GError **error) {
  g_autoptr(WsWorkload) workload =
      ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, rerun->kernel}, 1);
  return ws_simulate(gpu, workload, &rerun->options, error);
}

static double distance(const WsResult *alone, const WsKernelResult *kernel) {
  return fabs((double)alone->cycles / (double)MAX(kernel->cycles, 1) - 1);
}

/* Earlier kernels and copies may have left its data in L2. Then a second launch of itself may be more like it
 * than a first. */
static WsResult *run_baseline(Rerun *rerun, const WsGpu *gpu, const WsKernelResult *kernel, GError **error) {
  g_autoptr(WsResult) first = run_alone(rerun, gpu, error);
  if (!first || rerun->options.cache != WS_CACHE_KEEP || distance(first, kernel) <= TOLERANCE ||
      kernel->counters.dram_read_sectors >= first->total.counters.dram_read_sectors)
    return g_steal_pointer(&first);
  rerun->options.cache = WS_CACHE_WARM;
  g_autoptr(WsResult) second = run_alone(rerun, gpu, error);
  if (!second || distance(second, kernel) < distance(first, kernel))
    return g_steal_pointer(&second);
  rerun->options.cache = WS_CACHE_KEEP;
  return g_steal_pointer(&first);
}

static int compare_lifts(const void *a, const void *b) {
  const WsLift *first = a, *second = b;
  int order = (first->speedup < second->speedup) - (first->speedup > second->speedup);
  return order ? order : (int)first->limit - (int)second->limit;
}

static gboolean lift_each(WsResult *result, WsKernelResult *kernel, const WsRunOptions *options,
                          GError **error) {
  Rerun rerun = {options,
                 {.cache = options->cache,
                  .threads = options->threads,
                  .sample = options->sample,
                  .effort = options->effort,
                  .policies = options->policies,
                  .on_progress = pass_on_progress,
                  .data = &rerun},
                 kernel->detail->source};
  g_autoptr(GError) fault = NULL;
  g_autoptr(WsResult) baseline = run_baseline(&rerun, &result->gpu, kernel, &fault);
  g_autoptr(GArray) lifts = g_array_new(FALSE, FALSE, sizeof(WsLift));
  for (WsLimit limit = 0; baseline && !rerun.stopped && limit < WS_LIMIT_COUNT; limit++) {
    if (!ws_limit_may_matter(limit, &result->gpu, kernel))
      continue;
    /* Without its barriers or its stores a kernel may never end. */
    g_clear_error(&fault);
    WsGpu gpu = result->gpu;
    /* A trace that holds a sample has the waves of the GPU that it was made for. */
    bool changes_waves = limit == WS_LIMIT_OCCUPANCY || limit == WS_LIMIT_TAIL;
    double factor = changes_waves && rerun.kernel->recorded_ranges ? 0 : ws_limit_lift(limit, &gpu, kernel);
    g_autoptr(WsResult) lifted = factor > 0 ? run_alone(&rerun, &gpu, &fault) : NULL;
    WsLift lift = {limit};
    if (lifted && lifted->cycles) {
      double launch = (double)lifted->total.launch_cycles;
      lift.speedup = (double)baseline->cycles / (launch + factor * ((double)lifted->cycles - launch));
      lift.error = hypot(ws_sampling_error(&baseline->total), ws_sampling_error(&lifted->total));
    }
    g_debug("with %s: %.3fx", ws_limit_lifted(limit), lift.speedup);
    g_array_append_val(lifts, lift);
  }
  if (rerun.stopped) {
    g_propagate_error(error, g_steal_pointer(&fault));
    return FALSE;
  }
  if (!baseline) {
    ws_warn(result->warnings, "launch %u cannot be simulated alone, so its limits were not lifted",
            kernel->launch.id);
    return TRUE;
  }
  g_array_sort(lifts, compare_lifts);
  kernel->detail->lifts = g_steal_pointer(&lifts);
  kernel->detail->cycles_alone = distance(baseline, kernel) > TOLERANCE ? baseline->cycles : 0;
  return TRUE;
}

static bool deserves_lifts(const WsResult *result, const WsKernelResult *kernel) {
  double all = 0, namesakes = 0;
  bool longest = true, passed = false;
  for (guint i = 0; i < result->kernels->len; i++) {
    const WsKernelResult *other = result->kernels->pdata[i];
    bool namesake = g_str_equal(other->launch.name, kernel->launch.name);
    passed |= other == kernel;
    bool longer =
        other->detail && (other->cycles > kernel->cycles || (other->cycles == kernel->cycles && !passed));
    if (namesake && longer)
      return false;
    longest &= !longer;
    all += (double)other->cycles;
    namesakes += namesake ? (double)other->cycles : 0;
  }
  return longest || namesakes >= SMALLEST_SHARE * all;
}

gboolean ws_lift_limits(WsResult *result, const WsRunOptions *options, bool small_only, GError **error) {
  for (guint i = 0; i < result->kernels->len; i++) {
    WsKernelResult *kernel = result->kernels->pdata[i];
    const WsCounters *counters = &kernel->counters;
    if (small_only &&
        counters->warp_instructions + counters->l2_read_sectors + counters->l2_write_sectors > SMALL_KERNEL)
      continue;
    if (kernel->detail && counters->ctas && deserves_lifts(result, kernel) &&
        !lift_each(result, kernel, options, error))
      return FALSE;
  }
  return TRUE;
}
