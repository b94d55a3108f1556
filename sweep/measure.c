#include "sweep/measure.h"

#include "mem/message.h"
#include "report/format.h"

#define MEASURE_NAME(name) #name,
#define UNIT_COLUMN(name, scope, help) "util_" #name,

const char *const ws_cell_names[WS_CELL_COUNT] = {WS_MEASURES(MEASURE_NAME) WS_UNITS(UNIT_COLUMN)};

static char *real(double value, const char *format) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup(g_ascii_formatd(text, sizeof text, format, value));
}

static char *ratio(uint64_t part, uint64_t whole) {
  return whole ? real((double)part / (double)whole, "%.4g") : NULL;
}

static GStrv fill_gaps(GStrv cells) {
  for (unsigned i = 0; i < WS_CELL_COUNT; i++)
    cells[i] = cells[i] ? cells[i] : g_strdup("");
  return cells;
}

GStrv ws_error_cells(const char *message) {
  GStrv cells = g_new0(char *, WS_CELL_COUNT + 1);
  cells[WS_CELL_error] = g_strdup(message);
  return fill_gaps(cells);
}

static void add_bottlenecks(GStrv cells, const WsResult *result) {
  const WsCounters *counters = &result->total.counters;
  unsigned busiest = 0, stall = WS_STALL_selected + 1;
  double shares[WS_UNIT_COUNT];
  for (unsigned unit = 0; unit < WS_UNIT_COUNT; unit++) {
    shares[unit] = ws_unit_utilisation(&result->gpu, counters->busy_ticks, result->cycles, unit);
    cells[WS_CELL_FIRST_UNIT + unit] = real(shares[unit], "%.4g");
    busiest = shares[unit] > shares[busiest] ? unit : busiest;
  }
  for (unsigned other = stall; other < WS_STALL_COUNT; other++)
    stall = counters->warp_stalls[other] > counters->warp_stalls[stall] ? other : stall;
  cells[WS_CELL_busiest] = g_strdup(ws_unit_names[busiest]);
  cells[WS_CELL_top_stall] = g_strdup(ws_stall_names[stall]);
}

static GStrv result_cells(const WsResult *result) {
  const WsCounters *counters = &result->total.counters;
  GStrv cells = g_new0(char *, WS_CELL_COUNT + 1);
  cells[WS_CELL_cycles] = real((double)result->cycles, "%.0f");
  cells[WS_CELL_time_us] = real((double)result->cycles / result->gpu.sm.clock_mhz, "%.7g");
  cells[WS_CELL_clock_mhz] = real(result->gpu.sm.clock_mhz, "%.7g");
  cells[WS_CELL_warp_instructions] = real((double)counters->warp_instructions, "%.0f");
  cells[WS_CELL_ipc] = ratio(counters->warp_instructions, counters->sm_active_cycles);
  cells[WS_CELL_l1_hit_rate] = ratio(counters->l1_read_hits, counters->l1_read_sectors);
  cells[WS_CELL_l2_hit_rate] = ratio(counters->l2_read_sector_hits, counters->l2_read_sectors);
  cells[WS_CELL_dram_bytes] =
      real((double)(counters->dram_read_sectors + counters->dram_write_sectors) * WS_SECTOR_BYTES, "%.0f");
  cells[WS_CELL_sampled] = g_strdup(result->sampled ? "true" : "false");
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
  cells[WS_CELL_energy_j] = real(gemm->energy.total, "%.6g");
  cells[WS_CELL_power_w] = real(gemm->watts, "%.6g");
  cells[WS_CELL_design] = g_regex_replace(flag, gemm->flags, -1, 0, "\\1=", 0, NULL);
}

GStrv ws_measure_point(const WsPoint *point, GError **error) {
  g_autoptr(WsJobResult) done = ws_job_run(&point->job, error);
  if (!done)
    return NULL;
  GStrv cells = result_cells(done->result);
  if (done->ranking)
    add_gemm_cells(cells, ws_job_gemm(done));
  return fill_gaps(cells);
}
