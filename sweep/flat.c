#include "sweep/flat.h"

#include "report/format.h"
#include "sim/explain/changes.h"

#include <math.h>

/* Times that differ by less are the same but for the order of events. */
#define SAME_TIME 0.005

/* The points of one workload on one GPU, and one axis through them. */
typedef struct {
  WsSweepRun *run;
  unsigned first, count;
  unsigned stride, length;
} Axis;

static double number(char **row, unsigned cell) {
  return g_ascii_strtod(row[cell], NULL);
}

static unsigned level_of(const Axis *axis, unsigned point) {
  return (point - axis->first) / axis->stride % axis->length;
}

/* The first level from which on the time stays that of the last level, whatever the other axes are. */
static unsigned first_flat_level(const Axis *axis) {
  unsigned flat = 0;
  for (unsigned point = axis->first; point < axis->first + axis->count; point++) {
    unsigned level = level_of(axis, point);
    char **row = axis->run->rows[point],
         **last = axis->run->rows[point + (axis->length - 1 - level) * axis->stride];
    if (*row[WS_CELL_error] || *last[WS_CELL_error] ||
        fabs(number(row, WS_CELL_time_us) / number(last, WS_CELL_time_us) - 1) > SAME_TIME)
      flat = MAX(flat, level + 1);
  }
  return flat;
}

static void add_warning(char ***row, const char *warning) {
  GStrv cells = g_strdupv(*row);
  g_autofree char *before = cells[WS_CELL_warnings];
  cells[WS_CELL_warnings] = g_strconcat(before, *before ? " | " : "", warning, NULL);
  g_free((void *)*row);
  *row = ws_pack_row(cells);
}

static char *describe(const Axis *axis, const WsKnob *knob, unsigned flat) {
  char **last = axis->run->rows[axis->first + axis->count - 1];
  WsUnit busiest = 0;
  while (busiest + 1 < WS_UNIT_COUNT && !g_str_equal(ws_unit_names[busiest], last[WS_CELL_busiest]))
    busiest++;
  g_autofree char *limit = ws_describe_limit(busiest, number(last, WS_CELL_FIRST_UNIT + busiest));
  return g_strdup_printf(
      "%s has no effect on the time (under %g%%) from %s to %s; the busiest unit is the %s", knob->name,
      100 * SAME_TIME, knob->values[flat], knob->values[axis->length - 1], limit);
}

static void note_axis(const Axis *axis, const WsKnob *knob, WsWarnings *summary) {
  unsigned flat = first_flat_level(axis);
  /* Of names, which have no order, only all or none can be alike. */
  if (flat + 1 >= axis->length || (flat && knob->key->type == WS_CONFIG_TEXT))
    return;
  g_autofree char *warning = describe(axis, knob, flat);
  for (unsigned point = axis->first; point < axis->first + axis->count; point++)
    if (level_of(axis, point) >= flat)
      add_warning(&axis->run->rows[point], warning);
  const WsSweep *sweep = axis->run->grid->sweep;
  WsGridPlace place = ws_grid_place(axis->run->grid, axis->first);
  ws_warn(summary, "%s on %s: %s", g_array_index(sweep->workloads, WsSweepWorkload, place.workload).name,
          (const char *)sweep->gpus->pdata[place.gpu], warning);
}

void ws_note_flat_axes(WsSweepRun *run, WsWarnings *summary) {
  const WsSweep *sweep = run->grid->sweep;
  unsigned count = run->grid->count / sweep->workloads->len / sweep->gpus->len;
  for (unsigned i = 0; i < sweep->knobs->len && !sweep->sensitivity && !sweep->search; i++) {
    const WsKnob *knob = &g_array_index(sweep->knobs, WsKnob, i);
    Axis axis = {run, 0, count, 1, knob->count};
    for (unsigned later = knob->axis + 1; later <= sweep->axes; later++)
      axis.stride *= ws_sweep_axis_length(sweep, later);
    for (; knob->axis && knob->key && axis.first < run->grid->count; axis.first += count)
      note_axis(&axis, knob, summary);
  }
}
