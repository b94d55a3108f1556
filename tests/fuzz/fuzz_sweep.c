#include "sweep/point.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/libconfig_leaks.h"

/* A sweep file is either refused with a message, or each of its keys has a value at the last point. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = fuzz_file(data, size);
  g_autoptr(WsSweep) sweep = ws_sweep_new();
  g_autoptr(GError) error = NULL;
  gboolean valid = ws_sweep_read(sweep, path, &error) && ws_sweep_finish(sweep, &error);
  unlink(path);
  g_assert_true(valid == !error);
  WsGrid grid = {.sweep = sweep, .count = valid ? (unsigned)ws_sweep_size(sweep) : 0};
  for (unsigned i = 0; valid && i < sweep->knobs->len; i++) {
    const WsKnob *knob = &g_array_index(sweep->knobs, WsKnob, i);
    g_assert_true(ws_grid_value(&grid, ws_grid_place(&grid, grid.count - 1), knob) ==
                  knob->values[knob->count - 1]);
  }
  return 0;
}
