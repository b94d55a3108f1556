#include "sim/result.h"

void ws_kernel_result_drop_detail(WsKernelResult *kernel) {
  WsKernelDetail *detail = g_steal_pointer(&kernel->detail);
  if (detail) {
    ws_kernel_unref(detail->kernel);
    ws_kernel_unref(detail->source);
    ws_waits_free(detail->waits);
    g_clear_pointer(&detail->lifts, g_array_unref);
    g_free(detail->instructions);
    g_clear_pointer(&detail->activity, g_array_unref);
    g_clear_pointer(&detail->timeline, g_array_unref);
    g_free(detail);
  }
}

void ws_keep_longest_details(GPtrArray *detailed, WsKernelResult *kernel) {
  const guint most = 4;
  if (!kernel->detail)
    return;
  guint place = 0;
  while (place < detailed->len && ((WsKernelResult *)detailed->pdata[place])->cycles >= kernel->cycles)
    place++;
  g_ptr_array_insert(detailed, (gint)place, kernel);
  if (detailed->len <= most)
    return;
  WsKernelResult **kernels = (WsKernelResult **)detailed->pdata;
  guint dropped = most;
  for (guint i = 1; i <= most; i++)
    for (guint longer = 0; longer < i; longer++)
      dropped = g_str_equal(kernels[i]->launch.name, kernels[longer]->launch.name) ? i : dropped;
  ws_kernel_result_drop_detail(g_ptr_array_remove_index(detailed, dropped));
}

void ws_kernel_result_free(WsKernelResult *kernel) {
  if (!kernel)
    return;
  ws_kernel_result_drop_detail(kernel);
  g_free((char *)kernel->launch.name);
  g_free((char *)kernel->launch.range);
  g_free(kernel);
}

WsResult *ws_result_new(const WsGpu *gpu) {
  WsResult *result = g_new0(WsResult, 1);
  result->gpu = *gpu;
  result->total.launch.name = "all kernels";
  result->kernels = g_ptr_array_new_with_free_func((GDestroyNotify)ws_kernel_result_free);
  result->warnings = ws_warnings_new();
  return result;
}

void ws_result_free(WsResult *result) {
  if (!result)
    return;
  g_ptr_array_unref(result->kernels);
  ws_warnings_free(result->warnings);
  g_free(result);
}

void ws_counters_add_scaled(WsCounters *into, const WsCounters *from, double weight) {
  uint64_t *sums = (uint64_t *)into;
  const uint64_t *parts = (const uint64_t *)from;
  for (size_t i = 0; i < sizeof *into / sizeof(uint64_t); i++) {
    uint64_t part = ABS(weight) == 1 ? parts[i] : ws_count_of((double)parts[i] * ABS(weight) + 0.5);
    sums[i] = weight < 0 ? sums[i] - MIN(part, sums[i]) : sums[i] + part;
  }
}

typedef enum { SUB_CORE, SM, GPC, SLICE, CHANNEL, GPU } Scope;

#define UNIT_SCOPE(name, scope, help) scope,
static const Scope scopes[] = {WS_UNITS(UNIT_SCOPE)};

bool ws_unit_is_in_sm(WsUnit unit) {
  return scopes[unit] <= SM;
}

static uint64_t instances_of(const WsGpu *gpu, WsUnit unit) {
  switch (scopes[unit]) {
  case SUB_CORE: return (uint64_t)gpu->sm.count * gpu->sm.schedulers;
  case SM: return gpu->sm.count;
  case SLICE: return gpu->l2.slices;
  case CHANNEL: return gpu->dram.channels;
  case GPU: return 1;
  case GPC: break;
  }
  g_autoptr(GArray) sizes = ws_gpu_gpc_sizes(gpu);
  return sizes->len;
}

double ws_unit_utilisation(const WsGpu *gpu, const uint64_t busy_ticks[WS_UNIT_COUNT], uint64_t cycles,
                           WsUnit unit) {
  double capacity = (double)instances_of(gpu, unit) * (double)cycles * WS_TICKS_PER_CYCLE;
  return cycles ? (double)ws_unit_ticks(busy_ticks, unit) / capacity : 0;
}

#define UNIT_HELP(name, scope, help) help,
const char *const ws_unit_help[] = {WS_UNITS(UNIT_HELP)};
#define STALL_HELP(name, help) help,
const char *const ws_stall_help[] = {WS_STALLS(STALL_HELP)};

double ws_unit_load(const WsGpu *gpu, const WsKernelResult *kernel, WsUnit unit) {
  return ws_unit_utilisation(gpu, kernel->counters.busy_ticks,
                             MAX(kernel->cycles - MIN(kernel->launch_cycles, kernel->cycles), 1), unit);
}

WsUnit ws_busiest_unit(const WsGpu *gpu, const WsKernelResult *kernel) {
  const uint64_t *ticks = kernel->counters.busy_ticks;
  WsUnit busiest = 0;
  double most = 0;
  /* Queues fill up behind a saturated unit, and are then not the cause. */
  for (WsUnit unit = 0; unit < WS_UNIT_COUNT && (unit != WS_FIRST_QUEUE_UNIT || most < WS_SATURATED);
       unit++) {
    double share = ws_unit_load(gpu, kernel, unit);
    busiest = share > most ? unit : busiest;
    most = MAX(most, share);
  }
  return busiest == WS_UNIT_tensor && ticks[WS_UNIT_mma_issue] > ticks[busiest] ? WS_UNIT_mma_issue : busiest;
}

double ws_load_latency_percentile(const WsCounters *counters, double percent) {
  double rest = 0;
  for (unsigned bin = 0; bin < WS_LATENCY_BINS; bin++)
    rest += (double)counters->load_latencies[bin] * percent / 100;
  for (unsigned bin = 0; bin < WS_LATENCY_BINS && rest > 0; bin++) {
    double loads = (double)counters->load_latencies[bin], start = (double)ws_latency_bin_start(bin);
    if (rest <= loads)
      return start + rest / loads * ((double)ws_latency_bin_start(bin + 1) - start);
    rest -= loads;
  }
  return 0;
}

WsEnergy ws_kernel_energy(const WsGpu *gpu, const WsKernelResult *kernel) {
  return kernel->slowed_us
             ? kernel->slowed_energy
             : ws_energy(gpu, &kernel->counters, gpu->sm.clock_mhz, ws_kernel_us(gpu, kernel) / 1e6);
}

double ws_kernel_watts(const WsGpu *gpu, const WsKernelResult *kernel) {
  return ws_kernel_energy(gpu, kernel).total * ws_kernel_clock_mhz(gpu, kernel) * 1e6 /
         (double)MAX(kernel->cycles, 1);
}

static WsMetric count(const char *name, uint64_t value) {
  return (WsMetric){name, (double)value, true};
}

static WsMetric ratio(const char *name, double part, uint64_t whole) {
  return (WsMetric){name, whole ? part / (double)whole : 0, false};
}

gboolean ws_kernel_metric(const WsGpu *gpu, const WsKernelResult *kernel, unsigned index, WsMetric *metric) {
#define STALL_NAME(name, help) "stall_" #name,
  static const char *const stall_names[] = {WS_STALLS(STALL_NAME)};
  const WsCounters *counters = &kernel->counters;
  double tensor_cycles =
      (double)ws_unit_ticks(counters->busy_ticks, WS_UNIT_tensor) / WS_TICKS_PER_CYCLE / gpu->sm.schedulers;
  const WsMetric metrics[] = {
      count("warp_instructions", counters->warp_instructions),
      count("l1_sectors", counters->l1_read_sectors + counters->l1_write_sectors),
      count("l1_sector_hits", counters->l1_read_hits + counters->l1_write_hits),
      count("l2_read_sectors", counters->l2_read_sectors),
      count("l2_read_sector_hits", counters->l2_read_sector_hits),
      count("l2_write_sectors", counters->l2_write_sectors),
      count("l2_fabric_sectors", counters->l2_fabric_sectors),
      count("dram_read_bytes", counters->dram_read_sectors * 32),
      count("dram_write_bytes", counters->dram_write_sectors * 32),
      count("shared_wavefronts", counters->shared_wavefronts + counters->tensor_operand_wavefronts),
      ratio("tensor_active_pct", 100 * tensor_cycles / gpu->sm.count, kernel->cycles),
      ratio("occupancy_pct", 100.0 * (double)counters->warp_cycles / gpu->sm.max_warps,
            counters->sm_active_cycles),
      ratio("load_latency_p50", ws_load_latency_percentile(counters, 50), 1),
      ratio("load_latency_p90", ws_load_latency_percentile(counters, 90), 1),
      ratio("load_latency_p99", ws_load_latency_percentile(counters, 99), 1),
      ratio("l1_misses_in_flight", (double)counters->l1_miss_cycles / gpu->sm.count, kernel->cycles),
      ratio("l2_misses_in_flight", (double)counters->l2_miss_cycles / gpu->l2.slices, kernel->cycles),
      ratio("dram_reads_queued", (double)counters->dram_read_queue_cycles / gpu->dram.channels,
            kernel->cycles),
      count("registers", kernel->launch.registers),
      count("shared_carveout_bytes", kernel->occupancy.carveout_bytes),
  };
  if (index < G_N_ELEMENTS(metrics)) {
    *metric = metrics[index];
    return TRUE;
  }
  unsigned stall = index - (unsigned)G_N_ELEMENTS(metrics) + WS_STALL_selected + 1;
  if (stall >= WS_STALL_COUNT)
    return FALSE;
  *metric = ratio(stall_names[stall], (double)counters->warp_stalls[stall], counters->warp_instructions);
  return TRUE;
}
