/* Simulates a point, and gives its results as the cells of a row. */
#pragma once

#include "sweep/point.h"

// clang-format off
#define WS_MEASURES(X) \
  X(cycles) X(time_us) X(clock_mhz) X(tflops) X(peak_tflops) X(energy_j) X(power_w) X(warp_instructions) X(ipc) \
  X(l1_hit_rate) X(l2_hit_rate) X(dram_bytes) X(busiest) X(top_stall) X(design) X(sampled) X(warnings) X(error)
// clang-format on

#define WS_MEASURE_ENUM(name) WS_CELL_##name,
/* Each unit's utilisation comes last. */
enum { WS_MEASURES(WS_MEASURE_ENUM) WS_CELL_FIRST_UNIT, WS_CELL_COUNT = WS_CELL_FIRST_UNIT + WS_UNIT_COUNT };

extern const char *const ws_cell_names[WS_CELL_COUNT];

/* A cell that does not apply is "". */
GStrv ws_measure_point(const WsPoint *point, GError **error);
GStrv ws_error_cells(const char *message);
