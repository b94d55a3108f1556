/* Sweeps in the C API. */
#include "library/private.h"
#include "report/page.h"
#include "sweep/cache.h"
#include "sweep/flat.h"
#include "sweep/table.h"

enum { MAX_JOBS = 4096 };

/* A WsSweep can be finished only once, so each run builds one from what was added. */
struct WarpsimSweep {
  GPtrArray *additions; /* options and their values in turns */
  WsApiWatcher watcher;
};

struct WarpsimTable {
  GPtrArray *rows; /* the column names first */
  size_t columns;
};

typedef struct {
  WsSweep *sweep;
  uint32_t jobs;
  const char *cache_dir;
  bool no_cache;
} SweepRequest;

static gboolean set_switch(gboolean *field, const char *name, const char *value, GError **error) {
  bool on = false;
  gboolean valid = ws_config_set(&(WsConfigKey){name, WS_CONFIG_FLAG, 0, 0, 1, ""}, &on, value, error);
  *field = on;
  return valid;
}

static gboolean apply(SweepRequest *request, const char *option, const char *value, GError **error) {
  static const WsConfigKey keys[] = {
      {"jobs", WS_CONFIG_COUNT, offsetof(SweepRequest, jobs), 1, MAX_JOBS, ""},
      {"no-cache", WS_CONFIG_FLAG, offsetof(SweepRequest, no_cache), 0, 1, ""}};
  static const char *const verbs[] = {
      [WS_SWEEP_SET] = "set", [WS_SWEEP_VARY] = "vary", [WS_SWEEP_WITH] = "with"};
  WsSweep *sweep = request->sweep;
  gboolean *on = ws_sweep_switch(sweep, option);
  if (on)
    return set_switch(on, option, value, error);
  for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
    if (g_str_equal(option, keys[i].name))
      return ws_config_set(&keys[i], request, value, error);
  for (size_t verb = 0; verb < G_N_ELEMENTS(verbs); verb++)
    if (g_str_equal(option, verbs[verb]))
      return ws_sweep_add_knobs(sweep, (WsSweepVerb)verb, value, error);
  if (g_str_equal(option, "gpu"))
    g_ptr_array_add(sweep->gpus, g_strdup(value));
  else if (g_str_equal(option, "trace"))
    ws_sweep_add_trace(sweep, value);
  else if (g_str_equal(option, "cache-dir"))
    request->cache_dir = value;
  else if (g_str_equal(option, "gemm"))
    return ws_sweep_add_gemm(sweep, value, error) != NULL;
  else if (g_str_equal(option, "file"))
    return ws_sweep_read(sweep, value, error);
  else if (g_str_equal(option, "plugin"))
    return ws_sweep_add_plugin(sweep, value, error);
  else if (g_str_equal(option, "cache"))
    return ws_sweep_set_cache_mode(sweep, value, error);
  else if (g_str_equal(option, "counter"))
    return ws_sweep_add_counter(sweep, value) ||
           ws_fail(error, WS_ERROR_INPUT, "there is no counter '%.60s'; a run's result lists them", value);
  else
    return ws_fail(error, WS_ERROR_INPUT, "a sweep has no option '%.40s'; warpsim.h lists them", option);
  return TRUE;
}

WarpsimSweep *warpsim_sweep_new(void) {
  return g_memdup2(&(WarpsimSweep){g_ptr_array_new_with_free_func(g_free)}, sizeof(WarpsimSweep));
}

void warpsim_sweep_free(WarpsimSweep *sweep) {
  if (sweep)
    g_ptr_array_unref(sweep->additions);
  g_free(sweep);
}

void warpsim_sweep_add(WarpsimSweep *sweep, const char *option, const char *value) {
  g_ptr_array_add(sweep->additions, g_strdup(option));
  g_ptr_array_add(sweep->additions, g_strdup(value));
}

void warpsim_sweep_watch(WarpsimSweep *sweep, WarpsimProgress *progress, void *data) {
  sweep->watcher = (WsApiWatcher){progress, data};
}

static gboolean on_tick(unsigned done, unsigned total, void *watcher, GError **error) {
  return ws_library_go_on(watcher, done, total, error);
}

static GPtrArray *run_sweep(const WarpsimSweep *described, GError **error) {
  g_autoptr(WsSweep) sweep = ws_sweep_new();
  g_autofree char *usual = ws_cache_default_folder();
  SweepRequest request = {sweep, .cache_dir = usual};
  char **additions = (char **)described->additions->pdata;
  for (unsigned i = 0; i < described->additions->len; i += 2)
    if (!apply(&request, additions[i], additions[i + 1], error))
      return NULL;
  g_autofree char *cache = request.no_cache ? NULL : g_canonicalize_filename(request.cache_dir, NULL);
  g_autoptr(WsGrid) grid = ws_sweep_finish(sweep, error) ? ws_grid_new(sweep, cache, error) : NULL;
  g_autoptr(WsSweepRun) run = grid ? ws_sweep_run_new(grid, 0, grid->count) : NULL;
  if (!run ||
      !ws_sweep_run_simulate(run, request.jobs, (WsSweepWatcher){on_tick, (void *)&described->watcher},
                             error) ||
      !ws_sweep_run_check(run, error))
    return NULL;
  g_autoptr(WsWarnings) flat = ws_warnings_new();
  ws_note_flat_axes(run, flat);
  return ws_sweep_table(run);
}

WarpsimTable *warpsim_sweep_run(const WarpsimSweep *sweep, WarpsimError **error) {
  GError *fault = NULL;
  GPtrArray *rows = run_sweep(sweep, &fault);
  ws_library_report(fault, error);
  return rows ? g_memdup2(&(WarpsimTable){rows, g_strv_length(rows->pdata[0])}, sizeof(WarpsimTable)) : NULL;
}

void warpsim_table_free(WarpsimTable *table) {
  if (table)
    g_ptr_array_unref(table->rows);
  g_free(table);
}

const char *warpsim_table_cell(const WarpsimTable *table, size_t row, size_t column) {
  return row < table->rows->len && column < table->columns ? ((char **)table->rows->pdata[row])[column]
                                                           : NULL;
}

bool warpsim_table_write_json(const WarpsimTable *table, FILE *out, WarpsimError **error) {
  ws_write_table_json_lines(out, table->rows);
  return ws_library_flush(out, error);
}

bool warpsim_table_write_html(const WarpsimTable *table, FILE *out, WarpsimError **error) {
  ws_page_of_table(out, table->rows);
  return ws_library_flush(out, error);
}
