#include "sweep/spec.h"

#include "base/error.h"
#include "generators/gemm/request.h"
#include "sim/explain/resources.h"
#include "sweep/values.h"

#define MAX_KNOBS 256

static void clear_workload(void *data) {
  WsSweepWorkload *workload = data;
  g_free(workload->name);
  g_free(workload->trace);
  g_free(workload->cubin);
  g_free(workload->kernel);
  g_free(workload->launches);
  g_strfreev(workload->gemm);
}

static void clear_knob(void *data) {
  WsKnob *knob = data;
  g_free(knob->name);
  g_strfreev(knob->values);
}

WsSweep *ws_sweep_new(void) {
  WsSweep *sweep = g_new0(WsSweep, 1);
  sweep->workloads = g_array_new(FALSE, FALSE, sizeof(WsSweepWorkload));
  sweep->gpus = g_ptr_array_new_with_free_func(g_free);
  sweep->knobs = g_array_new(FALSE, FALSE, sizeof(WsKnob));
  sweep->plugins = g_ptr_array_new_with_free_func(g_free);
  sweep->registries = g_ptr_array_new_with_free_func((GDestroyNotify)ws_registry_free);
  sweep->counters = g_ptr_array_new_with_free_func(g_free);
  g_array_set_clear_func(sweep->workloads, clear_workload);
  g_array_set_clear_func(sweep->knobs, clear_knob);
  return sweep;
}

void ws_sweep_free(WsSweep *sweep) {
  g_array_unref(sweep->workloads);
  g_ptr_array_unref(sweep->gpus);
  g_array_unref(sweep->knobs);
  g_ptr_array_unref(sweep->plugins);
  g_ptr_array_unref(sweep->registries);
  g_ptr_array_unref(sweep->counters);
  g_free(sweep);
}

static WsSweepWorkload *add_workload(WsSweep *sweep, WsSweepWorkload workload) {
  g_array_append_val(sweep->workloads, workload);
  return &g_array_index(sweep->workloads, WsSweepWorkload, sweep->workloads->len - 1);
}

WsSweepWorkload *ws_sweep_add_trace(WsSweep *sweep, const char *path) {
  return add_workload(sweep, (WsSweepWorkload){.name = g_strdup(path), .trace = g_strdup(path)});
}

static void add_option(GStrvBuilder *options, GString *name, const char *option, const char *value) {
  option += strspn(option, "-");
  g_strv_builder_add(options, option);
  g_strv_builder_add(options, value);
  g_string_append_printf(name, " %s=%s", option, value);
}

/* Takes one option from `*words`, and moves on to its last word. */
static gboolean take_option(char ***words, GStrvBuilder *options, GString *name, GError **error) {
  g_auto(GStrv) sides = g_strsplit(**words, "x", 4);
  if (g_ascii_isdigit(***words) && g_strv_length(sides) == 3) {
    for (unsigned i = 0; i < 3; i++)
      add_option(options, name, (const char *[]){"m", "n", "k"}[i], sides[i]);
    return TRUE;
  }
  g_auto(GStrv) parts = g_strsplit(**words, "=", 2);
  WsGemmOptionKind kind = parts[0] ? ws_gemm_option_kind(parts[0]) : WS_OPTION_UNKNOWN;
  if (kind == WS_OPTION_UNKNOWN)
    return ws_fail(error, WS_ERROR_INPUT, "a GEMM has no option '%.60s'; see `warpsim gemm --help`", **words);
  if (!parts[1] && kind == WS_OPTION_VALUE && !(*words)[1])
    return ws_fail(error, WS_ERROR_INPUT, "the GEMM's %s needs a value", parts[0]);
  add_option(options, name, parts[0], parts[1] ? parts[1] : kind == WS_OPTION_VALUE ? *++*words : "true");
  return TRUE;
}

WsSweepWorkload *ws_sweep_add_gemm(WsSweep *sweep, const char *flags, GError **error) {
  g_autofree char *trimmed = g_strstrip(g_strdup(flags));
  g_auto(GStrv) words = g_regex_split_simple("\\s+", trimmed, G_REGEX_RAW, 0);
  g_autoptr(GStrvBuilder) options = g_strv_builder_new();
  g_autoptr(GString) name = g_string_new("gemm");
  for (char **word = words; *word; word++)
    if (!take_option(&word, options, name, error))
      return NULL;
  return add_workload(sweep,
                      (WsSweepWorkload){.name = g_strdup(name->str), .gemm = g_strv_builder_end(options)});
}

gboolean ws_sweep_add_plugin(WsSweep *sweep, const char *path, GError **error) {
  g_ptr_array_add(sweep->plugins, g_strdup(path));
  g_ptr_array_add(sweep->plugins, NULL);
  WsRegistry *registry = ws_registry_new((char **)sweep->plugins->pdata, error);
  g_ptr_array_remove_index(sweep->plugins, sweep->plugins->len - 1);
  if (registry)
    g_ptr_array_add(sweep->registries, registry);
  return registry != NULL;
}

const WsRegistry *ws_sweep_registry(const WsSweep *sweep) {
  return sweep->registries->len ? sweep->registries->pdata[sweep->registries->len - 1]
                                : ws_built_in_registry();
}

gboolean *ws_sweep_switch(WsSweep *sweep, const char *name) {
  const struct {
    const char *name;
    gboolean *value;
  } switches[] = {{"tune", &sweep->tune},           {"exact", &sweep->exact},
                  {"sample", &sweep->sample},       {"thorough", &sweep->thorough},
                  {"sustained", &sweep->sustained}, {"sensitivity", &sweep->sensitivity}};
  for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
    if (g_str_equal(name, switches[i].name))
      return switches[i].value;
  return NULL;
}

gboolean ws_sweep_set_cache_mode(WsSweep *sweep, const char *name, GError **error) {
  sweep->has_cache_mode = TRUE;
  return ws_cache_mode_parse(name, &sweep->cache_mode, error);
}

static gboolean identify_knob(const WsSweep *sweep, WsKnob *knob, GError **error) {
  knob->kind = WS_KNOB_CONFIG;
  if (g_str_equal(knob->name, "power_mode"))
    knob->kind = WS_KNOB_POWER_MODE;
  else if (g_str_equal(knob->name, "clock"))
    knob->kind = WS_KNOB_CLOCK;
  else if (ws_gemm_option_kind(knob->name) != WS_OPTION_UNKNOWN)
    knob->kind = WS_KNOB_GEMM;
  if (knob->kind == WS_KNOB_GEMM || knob->kind == WS_KNOB_POWER_MODE)
    return TRUE;
  knob->key = ws_config_find(&ws_sweep_registry(sweep)->schema,
                             knob->kind == WS_KNOB_CLOCK ? "sm.clock_mhz" : knob->name, error);
  return knob->key != NULL;
}

static gboolean check_knob(const WsSweep *sweep, const WsKnob *knob, GError **error) {
  if (sweep->knobs->len == MAX_KNOBS)
    return ws_fail(error, WS_ERROR_INPUT, "a sweep sets and varies at most %d keys", MAX_KNOBS);
  for (unsigned i = 0; knob->axis && i < sweep->knobs->len; i++) {
    const WsKnob *other = &g_array_index(sweep->knobs, WsKnob, i);
    if (other->axis && g_str_equal(other->name, knob->name))
      return ws_fail(error, WS_ERROR_INPUT, "%s is varied twice; list its values in one place", knob->name);
    if (other->axis == knob->axis && other->count != knob->count)
      return ws_fail(error, WS_ERROR_INPUT,
                     "%s has %u values and %s has %u; keys that move together need as many", other->name,
                     other->count, knob->name, knob->count);
  }
  return TRUE;
}

gboolean ws_sweep_add_knobs(WsSweep *sweep, WsSweepVerb verb, const char *assignment, GError **error) {
  g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);
  if (!sides[0] || !sides[1] || !*sides[0])
    return ws_fail(error, WS_ERROR_INPUT, "expected KEY=VALUES, as in l2.size=32MiB,64MiB, not '%.60s'",
                   assignment);
  if (verb == WS_SWEEP_WITH && !sweep->axes)
    return ws_fail(error, WS_ERROR_USAGE, "--with goes after the --vary that it moves with");
  g_auto(GStrv) values = verb == WS_SWEEP_SET ? g_strdupv((char *[]){g_strstrip(sides[1]), NULL})
                                              : ws_expand_values(sides[1], error);
  if (!values)
    return FALSE;
  sweep->axes += verb == WS_SWEEP_VARY;
  g_auto(GStrv) names = g_strsplit(sides[0], "+", -1);
  for (char **name = names; *name; name++) {
    WsKnob knob = {.name = g_strdelimit(g_ascii_strdown(g_strstrip(*name), -1), "-", '_'),
                   .values = g_strdupv(values),
                   .count = g_strv_length(values),
                   .axis = verb == WS_SWEEP_SET ? 0 : sweep->axes};
    if (!identify_knob(sweep, &knob, error) || !check_knob(sweep, &knob, error)) {
      clear_knob(&knob);
      return FALSE;
    }
    g_array_append_val(sweep->knobs, knob);
  }
  return TRUE;
}

unsigned ws_sweep_axis_length(const WsSweep *sweep, unsigned axis) {
  for (unsigned i = 0; i < sweep->knobs->len; i++)
    if (g_array_index(sweep->knobs, WsKnob, i).axis == axis)
      return g_array_index(sweep->knobs, WsKnob, i).count;
  return 1;
}

double ws_sweep_size(const WsSweep *sweep) {
  double points =
      (double)sweep->workloads->len * sweep->gpus->len * (sweep->sensitivity ? ws_resource_count : 1);
  for (unsigned axis = 1; axis <= sweep->axes; axis++)
    points *= ws_sweep_axis_length(sweep, axis);
  return points;
}

static gboolean check_search(const WsSweep *sweep, GError **error) {
  if (!(sweep->max_area >= 0 && sweep->max_power >= 0) ||
      (!sweep->search && (sweep->max_area || sweep->max_power)))
    return ws_fail(error, WS_ERROR_USAGE,
                   "--max-area and --max-power take positive numbers, and go with --search N");
  if (sweep->search && (sweep->search < (int)sweep->workloads->len || sweep->search > WS_SWEEP_MAX_POINTS))
    return ws_fail(error, WS_ERROR_USAGE, "--search takes %u (a point for each workload) to %d",
                   sweep->workloads->len, WS_SWEEP_MAX_POINTS);
  return !sweep->search || !sweep->sensitivity ||
         ws_fail(error, WS_ERROR_USAGE, "choose one of --search and --sensitivity");
}

gboolean ws_sweep_finish(WsSweep *sweep, GError **error) {
  const char *gemm_knob = NULL;
  for (unsigned i = 0; i < sweep->knobs->len; i++)
    if (g_array_index(sweep->knobs, WsKnob, i).kind == WS_KNOB_GEMM)
      gemm_knob = g_array_index(sweep->knobs, WsKnob, i).name;
  if (gemm_knob && !sweep->workloads->len)
    ws_sweep_add_gemm(sweep, "", NULL);
  bool has_gemm = false;
  for (unsigned i = 0; i < sweep->workloads->len; i++)
    has_gemm |= !g_array_index(sweep->workloads, WsSweepWorkload, i).trace;
  if (!sweep->workloads->len)
    return ws_fail(error, WS_ERROR_USAGE, "name a trace, or a GEMM as in --gemm 4096x4096x4096");
  if (gemm_knob && !has_gemm)
    return ws_fail(error, WS_ERROR_USAGE, "%s is an option of GEMMs, but the sweep has only traces",
                   gemm_knob);
  if (!sweep->gpus->len)
    return ws_fail(error, WS_ERROR_USAGE, "name the GPUs, as in --gpu h100,b200; `warpsim gpus` lists them");
  int most = sweep->search ? WS_SEARCH_MAX_GRID : WS_SWEEP_MAX_POINTS;
  if (ws_sweep_size(sweep) > most)
    return ws_fail(error, WS_ERROR_INPUT, "the sweep has %.6g points, and the limit is %d; split it up%s",
                   ws_sweep_size(sweep), most, sweep->search ? "" : ", or use --search N");
  return check_search(sweep, error);
}
