#include "sweep/table.h"

#include "base/csv.h"
#include "base/error.h"
#include "base/nearest.h"
#include "report/format.h"
#include "sim/explain/resources.h"

#define BAR_COLUMNS 30

typedef struct {
  unsigned index;
  double speedup; /* 0 if unknown */
} RankedPoint;

/* Sizes are written in bytes, so that the column is a number. */
static void add_value(GStrvBuilder *row, const WsKnob *knob, const char *value) {
  WsGpu scratch;
  bool is_size =
      knob->key && knob->key->type == WS_CONFIG_BYTES && ws_config_set(knob->key, &scratch, value, NULL);
  g_autofree char *bytes =
      is_size ? g_strdup_printf("%.0f", ws_config_get_number(knob->key, &scratch)) : NULL;
  g_strv_builder_add(row, bytes ? bytes : value);
}

/* Without an entry, the column names. */
static char **make_row(const WsSweepRun *run, const RankedPoint *entry) {
  const WsGrid *grid = run->grid;
  const WsSweep *sweep = grid->sweep;
  WsGridPlace place = ws_grid_place(grid, entry ? entry->index : 0);
  const WsSweepWorkload *workload = &g_array_index(sweep->workloads, WsSweepWorkload, place.workload);
  g_autoptr(GStrvBuilder) row = g_strv_builder_new();
  g_strv_builder_add(row, entry ? workload->name : "workload");
  g_strv_builder_add(row, entry ? sweep->gpus->pdata[place.gpu] : "gpu");
  for (unsigned i = 0; i < sweep->knobs->len; i++) {
    const WsKnob *knob = &g_array_index(sweep->knobs, WsKnob, i);
    if (knob->axis && entry)
      add_value(row, knob, ws_grid_value(grid, place, knob));
    else if (knob->axis)
      g_strv_builder_add(row, knob->name);
  }
  if (sweep->sensitivity) {
    char speedup[G_ASCII_DTOSTR_BUF_SIZE] = "";
    if (entry && entry->speedup > 0)
      g_ascii_formatd(speedup, sizeof speedup, "%.4f", entry->speedup);
    g_strv_builder_add(row, entry ? ws_resource_name(place.resource) : "doubled");
    g_strv_builder_add(row, entry ? speedup : "speedup");
  }
  for (unsigned i = 0; i < WS_CELL_COUNT; i++)
    g_strv_builder_add(row, entry ? run->rows[entry->index][i] : ws_cell_names[i]);
  for (unsigned i = 0; i < sweep->counters->len; i++)
    g_strv_builder_add(row, entry ? run->rows[entry->index][WS_CELL_COUNT + i] : sweep->counters->pdata[i]);
  return ws_pack_row(g_strv_builder_end(row));
}

static int compare_speedups(const void *a, const void *b) {
  const RankedPoint *first = a, *second = b;
  int order = (first->speedup < second->speedup) - (first->speedup > second->speedup);
  return order ? order : (int)first->index - (int)second->index;
}

static double time_of(const WsSweepRun *run, unsigned index) {
  return run->rows[index] ? g_ascii_strtod(run->rows[index][WS_CELL_time_us], NULL) : 0;
}

GPtrArray *ws_sweep_table_head(const WsSweepRun *run) {
  GPtrArray *table = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(table, make_row(run, NULL));
  return table;
}

GPtrArray *ws_sweep_table(const WsSweepRun *run) {
  GPtrArray *table = ws_sweep_table_head(run);
  unsigned group = run->grid->sweep->sensitivity ? ws_resource_count : 1;
  g_autofree RankedPoint *entries = g_new(RankedPoint, group);
  for (unsigned first = 0; first < run->grid->count; first += group) {
    for (unsigned i = 0; i < group; i++)
      entries[i] = (RankedPoint){
          first + i, time_of(run, first + i) > 0 ? time_of(run, first) / time_of(run, first + i) : 0};
    qsort(entries + 1, group - 1, sizeof *entries, compare_speedups);
    for (unsigned i = 0; i < group; i++)
      if (run->rows[entries[i].index])
        g_ptr_array_add(table, make_row(run, &entries[i]));
  }
  return table;
}

gboolean ws_table_select(GPtrArray *table, const char *names, GError **error) {
  g_auto(GStrv) wanted = g_strsplit(names, ",", -1);
  unsigned count = g_strv_length(wanted);
  if (!count)
    return ws_fail(error, WS_ERROR_USAGE, "--columns takes names, such as workload,cycles");
  g_autofree unsigned *columns = g_new0(unsigned, count);
  char **head = table->pdata[0];
  for (unsigned i = 0; i < count; i++) {
    WsNearest nearest = {.wanted = g_strstrip(wanted[i])};
    for (; head[columns[i]] && !g_str_equal(head[columns[i]], wanted[i]); columns[i]++)
      ws_nearest_offer(&nearest, head[columns[i]]);
    if (!head[columns[i]])
      return ws_fail(error, WS_ERROR_USAGE, "there is no column '%.60s'; the nearest is '%s'", wanted[i],
                     nearest.best);
  }
  for (unsigned row = 0; row < table->len; row++) {
    g_autofree char **all = table->pdata[row];
    GStrv kept = g_new0(char *, count + 1);
    for (unsigned i = 0; i < count; i++)
      kept[i] = g_strdup(all[columns[i]]);
    table->pdata[row] = (void *)ws_pack_row(kept);
  }
  return TRUE;
}

void ws_write_table_aligned(FILE *out, const GPtrArray *table) {
  unsigned count = g_strv_length(table->pdata[0]);
  g_autofree int *widths = g_new0(int, count);
  for (unsigned row = 0; row < table->len; row++)
    for (unsigned i = 0; i < count; i++)
      widths[i] = MAX(widths[i], (int)strlen(((char **)table->pdata[row])[i]));
  for (unsigned row = 0; row < table->len; row++) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++)
      g_string_append_printf(line, "%-*s", widths[i] + 2, ((char **)table->pdata[row])[i]);
    ws_print_line(out, g_strchomp(line->str));
  }
}

void ws_write_table_csv(FILE *out, const GPtrArray *table) {
  for (unsigned i = 0; i < table->len; i++)
    ws_csv_write(out, table->pdata[i]);
}

void ws_write_table_json_lines(FILE *out, const GPtrArray *table) {
  for (unsigned i = 1; i < table->len; i++) {
    WsJson json = {.out = out, .one_line = true};
    ws_json_row(&json, table->pdata[0], table->pdata[i]);
  }
}

/* The row in which nothing is doubled. Its columns are the workload, the GPU and `knobs` more. */
static void print_baseline(FILE *out, char **names, char **row, unsigned knobs, char **cells) {
  fprintf(out, "%s on %s", ws_format_name(row[0]).text, ws_format_name(row[1]).text);
  for (unsigned i = 2; i < 2 + knobs; i++)
    fprintf(out, ", %s=%s", names[i], ws_format_name(row[i]).text);
  fputs(": ", out);
  if (*cells[WS_CELL_error])
    ws_print_line(out, cells[WS_CELL_error]);
  else
    fprintf(out, "%s us. The speed-up if one resource is doubled:\n", cells[WS_CELL_time_us]);
  if (*cells[WS_CELL_warnings]) {
    fputs("  warning: ", out);
    ws_print_line(out, cells[WS_CELL_warnings]);
  }
}

static void print_speedup(FILE *out, const char *resource, const char *speedup, const char *fault) {
  fprintf(out, "  %-29s ", resource);
  if (!*speedup) {
    fputs("     -  ", out);
    ws_print_line(out, fault);
    return;
  }
  double factor = g_ascii_strtod(speedup, NULL);
  g_autofree char *bar = g_strnfill((gsize)(CLAMP(factor - 1, 0, 1) * BAR_COLUMNS + 0.5), '#');
  fprintf(out, "%5.2fx%s%s\n", factor, *bar ? "  " : "", bar);
}

void ws_write_table_ranking(FILE *out, const GPtrArray *table) {
  char **names = table->pdata[0];
  unsigned results = 0;
  while (!g_str_equal(names[results], ws_cell_names[0]))
    results++;
  unsigned speedup = results - 1, doubled = results - 2;
  for (unsigned i = 1; i < table->len; i++) {
    char **row = table->pdata[i], **cells = row + results;
    if (g_str_equal(row[doubled], ws_resource_name(0))) {
      fputs(i > 1 ? "\n" : "", out);
      print_baseline(out, names, row, doubled - 2, cells);
    } else {
      print_speedup(out, row[doubled], row[speedup], cells[WS_CELL_error]);
    }
  }
}
