/* Simulates a point, and gives its results as the cells of a row. */
#pragma once

#include "sweep/point.h"

// clang-format off
#define WS_MEASURES(X) \
  X(cycles) X(time_us) X(clock_mhz) X(tflops) X(peak_tflops) X(energy_j) X(power_w) X(warp_instructions) X(ipc) \
  X(l1_hit_rate) X(l2_hit_rate) X(dram_bytes) X(busiest) X(top_stall) X(design) X(sampled) X(warnings) X(error)
// clang-format on

#define WS_MEASURE_ENUM(name) WS_CELL_##name,
/* Each unit's utilisation follows. New columns go at the end, so that the old ones keep their places. */
enum {
  WS_MEASURES(WS_MEASURE_ENUM) WS_CELL_FIRST_UNIT,
  WS_CELL_LAST_UNIT = WS_CELL_FIRST_UNIT + WS_UNIT_COUNT - 1,
  WS_CELL_area_mm2,
  WS_CELL_sampling_error_pct,
  WS_CELL_COUNT
};

extern const char *const ws_cell_names[WS_CELL_COUNT];

/* Gives a counter, a figure of ws_kernel_metric() or a mechanism's counter a column after those. FALSE if it
 * is none of them. */
gboolean ws_sweep_add_counter(WsSweep *sweep, const char *name);

/* A cell that does not apply is "". One more cell than WS_CELL_COUNT holds all counters, so that the cache
 * serves any choice of them. */
GStrv ws_measure_point(const WsPoint *point, GError **error);
GStrv ws_error_cells(const char *message);
/* Takes over `cells`, and puts the sweep's counters in place of the last. */
GStrv ws_choose_counters(const WsSweep *sweep, GStrv cells);
