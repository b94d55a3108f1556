#include "sweep/measure.h"

#include "hardware/area.h"
#include "report/format.h"

#define MEASURE_NAME(name) #name,
#define UNIT_COLUMN(name, scope, help) "util_" #name,

const char *const ws_cell_names[WS_CELL_COUNT] = {WS_MEASURES(MEASURE_NAME) WS_UNITS(UNIT_COLUMN) "area_mm2",
                                                  "sampling_error_pct"};

static char *real(double value, const char *format) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup(g_ascii_formatd(text, sizeof text, format, value));
}

static char *ratio(uint64_t part, uint64_t whole) {
  return whole ? real((double)part / (double)whole, "%.4g") : NULL;
}

static GStrv fill_gaps(GStrv cells) {
  for (unsigned i = 0; i <= WS_CELL_COUNT; i++)
    cells[i] = cells[i] ? cells[i] : g_strdup("");
  return cells;
}

GStrv ws_error_cells(const char *message) {
  GStrv cells = g_new0(char *, WS_CELL_COUNT + 2);
  cells[WS_CELL_error] = g_strdup(message);
  return fill_gaps(cells);
}

static void add_bottlenecks(GStrv cells, const WsResult *result) {
  const WsCounters *counters = &result->total.counters;
  unsigned stall = WS_STALL_selected + 1;
  for (unsigned unit = 0; unit < WS_UNIT_COUNT; unit++)
    cells[WS_CELL_FIRST_UNIT + unit] =
        real(ws_unit_utilisation(&result->gpu, counters->busy_ticks, result->cycles, unit), "%.4g");
  for (unsigned other = stall; other < WS_STALL_COUNT; other++)
    stall = counters->warp_stalls[other] > counters->warp_stalls[stall] ? other : stall;
  cells[WS_CELL_busiest] = g_strdup(ws_unit_names[ws_busiest_unit(&result->gpu, &result->total)]);
  cells[WS_CELL_top_stall] = g_strdup(ws_stall_names[stall]);
}

static void append_counter(GString *text, const char *name, double value, bool whole) {
  g_autofree char *number = real(value, whole ? "%.0f" : "%.6g");
  g_string_append_printf(text, " %s=%s", name, number);
}

/* " name=value" for each. */
static char *all_counters(const WsGpu *gpu, const WsKernelResult *kernel) {
  GString *text = g_string_new(NULL);
#define APPEND_COUNTER(name, help) append_counter(text, #name, (double)kernel->counters.name, true);
  WS_COUNTERS(APPEND_COUNTER)
  WsMetric metric;
  for (unsigned i = 0; ws_kernel_metric(gpu, kernel, i, &metric); i++)
    append_counter(text, metric.name, metric.value, metric.whole);
  g_auto(GStrv) names = ws_mechanism_counter_names(gpu);
  for (unsigned i = 0; names[i]; i++)
    append_counter(text, names[i], (double)kernel->counters.mechanisms[i], true);
  return g_string_free(text, FALSE);
}

static char *value_of(const char *counters, const char *name) {
  g_autofree char *label = g_strconcat(" ", name, "=", NULL);
  const char *found = strstr(counters, label);
  return found ? g_strndup(found + strlen(label), strcspn(found + strlen(label), " ")) : NULL;
}

GStrv ws_choose_counters(const WsSweep *sweep, GStrv cells) {
  g_autofree char *counters = cells[WS_CELL_COUNT];
  cells = g_renew(char *, cells, WS_CELL_COUNT + sweep->counters->len + 1);
  for (unsigned i = 0; i < sweep->counters->len; i++) {
    char *value = value_of(counters, sweep->counters->pdata[i]);
    cells[WS_CELL_COUNT + i] = value ? value : g_strdup("");
  }
  cells[WS_CELL_COUNT + sweep->counters->len] = NULL;
  return cells;
}

gboolean ws_sweep_add_counter(WsSweep *sweep, const char *name) {
  const WsRegistry *registry = ws_sweep_registry(sweep);
  WsGpu blank = {.registry = registry, .sm.count = 1, .sm.schedulers = 1};
  g_autofree char *known = all_counters(&blank, &(WsKernelResult){0}), *value = value_of(known, name);
  if (!value && !ws_registry_has_counter(registry, name))
    return FALSE;
  bool has_column = g_ptr_array_find_with_equal_func(sweep->counters, name, g_str_equal, NULL);
  for (unsigned i = 0; i < WS_CELL_COUNT; i++)
    has_column |= g_str_equal(ws_cell_names[i], name);
  if (!has_column)
    g_ptr_array_add(sweep->counters, g_strdup(name));
  return TRUE;
}

static GStrv result_cells(const WsResult *result) {
  const WsCounters *counters = &result->total.counters;
  GStrv cells = g_new0(char *, WS_CELL_COUNT + 2);
  cells[WS_CELL_cycles] = real((double)result->cycles, "%.0f");
  cells[WS_CELL_time_us] = real(ws_kernel_us(&result->gpu, &result->total), "%.7g");
  cells[WS_CELL_clock_mhz] = real(ws_kernel_clock_mhz(&result->gpu, &result->total), "%.7g");
  cells[WS_CELL_warp_instructions] = real((double)counters->warp_instructions, "%.0f");
  cells[WS_CELL_ipc] = ratio(counters->warp_instructions, counters->sm_active_cycles);
  cells[WS_CELL_l1_hit_rate] = ratio(counters->l1_read_hits, counters->l1_read_sectors);
  cells[WS_CELL_l2_hit_rate] = ratio(counters->l2_read_sector_hits, counters->l2_read_sectors);
  cells[WS_CELL_dram_bytes] =
      real((double)(counters->dram_read_sectors + counters->dram_write_sectors) * WS_SECTOR_BYTES, "%.0f");
  cells[WS_CELL_sampled] = g_strdup(result->sampled ? "true" : "false");
  cells[WS_CELL_sampling_error_pct] =
      result->sampled ? real(100 * ws_sampling_error(&result->total), "%.3g") : NULL;
  cells[WS_CELL_energy_j] = real(ws_kernel_energy(&result->gpu, &result->total).total, "%.6g");
  cells[WS_CELL_power_w] = real(ws_kernel_watts(&result->gpu, &result->total), "%.6g");
  cells[WS_CELL_area_mm2] = real(ws_area(&result->gpu).total, "%.1f");
  cells[WS_CELL_COUNT] = all_counters(&result->gpu, &result->total);
  GString *warnings = g_string_new(NULL);
  for (unsigned i = 0; i < ws_warnings_count(result->warnings); i++)
    g_string_append_printf(warnings, "%s%s", i ? " | " : "", ws_warnings_get(result->warnings, i));
  cells[WS_CELL_warnings] = g_string_free(warnings, FALSE);
  add_bottlenecks(cells, result);
  return cells;
}

static void add_gemm_cells(GStrv cells, const WsGemmResult *gemm) {
  g_autoptr(GRegex) flag = g_regex_new("--(\\S+) ", 0, 0, NULL);
  cells[WS_CELL_tflops] = real(gemm->tflops, "%.6g");
  cells[WS_CELL_peak_tflops] = real(gemm->peak_tflops, "%.6g");
  cells[WS_CELL_design] = g_regex_replace(flag, gemm->flags, -1, 0, "\\1=", 0, NULL);
}

GStrv ws_measure_point(const WsPoint *point, GError **error) {
  WsJob job = point->job;
  g_autoptr(WsJobResult) done =
      !job.sustained || ws_job_sustain(&job, error) ? ws_job_run(&job, error) : NULL;
  if (!done)
    return NULL;
  GStrv cells = result_cells(done->result);
  if (done->ranking)
    add_gemm_cells(cells, ws_job_gemm(done));
  return fill_gaps(cells);
}
