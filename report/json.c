#include "report/json.h"

#include "hardware/area.h"
#include "hardware/registry.h"
#include "report/breakdown.h"
#include "report/detail.h"
#include "report/explanation.h"
#include "report/format.h"

#define WRITE_COUNTER(name, help) ws_json_count(json, #name, counters->name);
#define WRITE_UNIT(name, scope, help) \
  ws_json_real(json, #name, ws_unit_utilisation(gpu, counters->busy_ticks, kernel->cycles, WS_UNIT_##name));
#define WRITE_SLOTS(name, help) ws_json_count(json, #name, counters->slot_stalls[WS_STALL_##name]);

static void write_breakdowns(WsJson *json, const WsGpu *gpu, const WsKernelResult *kernel) {
  const WsCounters *counters = &kernel->counters;
  ws_json_begin_object(json, "utilisation");
  WS_UNITS(WRITE_UNIT)
  ws_json_end_object(json);
  ws_json_begin_object(json, "issue_slots");
  WS_STALLS(WRITE_SLOTS)
  ws_json_end_object(json);
  ws_json_begin_object(json, "counters");
  WS_COUNTERS(WRITE_COUNTER)
  g_auto(GStrv) names = ws_mechanism_counter_names(gpu);
  for (unsigned i = 0; names[i]; i++)
    ws_json_count(json, names[i], counters->mechanisms[i]);
  ws_json_end_object(json);
}

#define WRITE_PART(parts, name) ws_json_real(json, #name, (parts).name)

static void write_energy(WsJson *json, const WsGpu *gpu, const WsKernelResult *kernel) {
  WsEnergy energy = ws_kernel_energy(gpu, kernel);
  ws_json_real(json, "energy_j", energy.total);
  ws_json_real(json, "power_w", ws_kernel_watts(gpu, kernel));
  ws_json_begin_object(json, "energy_parts_j");
  WRITE_PART(energy, tensor);
  WRITE_PART(energy, sm);
  WRITE_PART(energy, shared);
  WRITE_PART(energy, l2);
  WRITE_PART(energy, dram);
  WRITE_PART(energy, background);
  ws_json_end_object(json);
}

static void write_area(WsJson *json, const WsGpu *gpu) {
  WsArea area = ws_area(gpu);
  ws_json_real(json, "area_mm2", area.total);
  ws_json_bool(json, "area_is_estimate", true);
  ws_json_begin_object(json, "area_parts_mm2");
  WRITE_PART(area, lanes);
  WRITE_PART(area, tensor);
  WRITE_PART(area, sm_storage);
  WRITE_PART(area, sm_control);
  WRITE_PART(area, l2);
  WRITE_PART(area, dram_interface);
  WRITE_PART(area, uncore);
  ws_json_end_object(json);
}

static void write_kernel(WsJson *json, const WsGpu *gpu, const WsKernelResult *kernel) {
  ws_json_begin_object(json, NULL);
  ws_json_launch(json, &kernel->launch);
  ws_json_bool(json, "stand_in", kernel->launch.stands_for != NULL);
  ws_json_ranges(json, &kernel->launch);
  ws_json_count(json, "ctas_per_sm", kernel->occupancy.ctas);
  ws_json_string(json, "occupancy_limit", kernel->occupancy.limit);
  ws_json_bool(json, "sampled", kernel->sampled);
  if (kernel->sampled)
    ws_json_real(json, "sampling_error_pct", 100 * ws_sampling_error(kernel));
  ws_json_count(json, "start_cycle", kernel->start_cycle);
  ws_json_count(json, "cycles", kernel->cycles);
  ws_json_count(json, "launch_cycles", kernel->launch_cycles);
  ws_json_count(json, "active_cycles", kernel->active_cycles);
  ws_json_real(json, "time_us", ws_kernel_us(gpu, kernel));
  WsMetric metric;
  for (unsigned i = 0; ws_kernel_metric(gpu, kernel, i, &metric); i++) {
    if (g_str_equal(metric.name, "registers"))
      continue; /* the launch has it */
    if (metric.whole)
      ws_json_count(json, metric.name, (uint64_t)metric.value);
    else
      ws_json_real(json, metric.name, metric.value);
  }
  write_energy(json, gpu, kernel);
  ws_json_string(json, "busiest", ws_unit_names[ws_busiest_unit(gpu, kernel)]);
  ws_json_explanation(json, gpu, kernel);
  write_breakdowns(json, gpu, kernel);
  if (kernel->detail && kernel->detail->timeline)
    ws_report_detail_json(json, kernel->detail);
  ws_json_end_object(json);
}

void ws_report_json_members(WsJson *json, const WsResult *result) {
  ws_json_count(json, "schema", WS_JSON_SCHEMA);
  ws_json_string(json, "gpu", result->gpu.name);
  ws_json_real(json, "clock_mhz", ws_kernel_clock_mhz(&result->gpu, &result->total));
  ws_json_string(json, "cache", result->cache);
  ws_json_count(json, "cycles", result->cycles);
  ws_json_real(json, "time_us", ws_kernel_us(&result->gpu, &result->total));
  ws_json_count(json, "warp_instructions", result->total.counters.warp_instructions);
  ws_json_bool(json, "sampled", result->sampled);
  if (result->sampled)
    ws_json_real(json, "sampling_error_pct", 100 * ws_sampling_error(&result->total));
  write_energy(json, &result->gpu, &result->total);
  write_area(json, &result->gpu);
  ws_json_warnings(json, result->warnings);
  ws_json_breakdown(json, result);
  ws_json_begin_array(json, "kernels");
  for (guint i = 0; i < result->kernels->len; i++)
    write_kernel(json, &result->gpu, result->kernels->pdata[i]);
  ws_json_end_array(json);
  ws_json_begin_object(json, "config");
  ws_json_config(json, &result->gpu);
  ws_json_end_object(json);
  ws_json_real(json, "dram_peak_bytes_per_second", ws_gpu_dram_bytes_per_second(&result->gpu));
}

void ws_report_json(FILE *out, const WsResult *result) {
  WsJson json = {.out = out};
  ws_json_begin_object(&json, NULL);
  ws_report_json_members(&json, result);
  ws_json_end_object(&json);
}
