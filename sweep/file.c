/* Reads a sweep file. */
#include "base/config_tree.h"
#include "base/error.h"
#include "base/text_file.h"
#include "sweep/measure.h"

#define FORMAT_VERSION 1

typedef struct {
  WsSweep *sweep;
  const char *folder;
  unsigned line; /* of the setting in hand */
} SweepReader;

typedef gboolean ItemReader(SweepReader *reader, const config_setting_t *item, GError **error);

static char *resolve(const SweepReader *reader, const char *path) {
  return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(reader->folder, path, NULL);
}

static char *member_text(const config_setting_t *group, const char *name) {
  const config_setting_t *member = config_setting_get_member(group, name);
  return member ? ws_setting_text(member) : NULL;
}

static gboolean check_members(const config_setting_t *group, const char *const *known, GError **error) {
  for (int i = 0; i < config_setting_length(group); i++) {
    const char *name = config_setting_name(config_setting_get_elem(group, i));
    if (!g_strv_contains(known, name)) {
      g_autofree char *names = g_strjoinv(", ", (char **)known);
      return ws_fail(error, WS_ERROR_INPUT, "unknown setting '%.60s'; this group takes %s", name, names);
    }
  }
  return TRUE;
}

/* One item may stand in place of a list. */
static gboolean read_items(SweepReader *reader, const config_setting_t *list, ItemReader *read,
                           GError **error) {
  if (!config_setting_is_list(list) && !config_setting_is_array(list))
    return read(reader, list, error);
  for (int i = 0; i < config_setting_length(list); i++) {
    const config_setting_t *item = config_setting_get_elem(list, i);
    reader->line = config_setting_source_line(item);
    if (!read(reader, item, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean read_gpu(SweepReader *reader, const config_setting_t *item, GError **error G_GNUC_UNUSED) {
  g_autofree char *name = ws_setting_text(item);
  bool is_path = strchr(name, '/') || g_str_has_suffix(name, ".cfg");
  g_ptr_array_add(reader->sweep->gpus, is_path ? resolve(reader, name) : g_strdup(name));
  return TRUE;
}

static gboolean read_plugin(SweepReader *reader, const config_setting_t *item, GError **error) {
  g_autofree char *name = ws_setting_text(item), *path = resolve(reader, name);
  return ws_sweep_add_plugin(reader->sweep, path, error);
}

static gboolean read_counter(SweepReader *reader, const config_setting_t *item, GError **error) {
  g_autofree char *name = ws_setting_text(item);
  return ws_sweep_add_counter(reader->sweep, name) ||
         ws_fail(error, WS_ERROR_INPUT, "there is no counter '%.60s'; `warpsim run --json` shows their names",
                 name);
}

static gboolean read_workload(SweepReader *reader, const config_setting_t *item, GError **error) {
  bool group = config_setting_is_group(item);
  g_autofree char *trace = group ? member_text(item, "trace") : ws_setting_text(item);
  g_autofree char *gemm = member_text(item, "gemm"), *name = member_text(item, "name"),
                  *cubin = member_text(item, "cubin");
  if (!trace == !gemm)
    return ws_fail(error, WS_ERROR_INPUT, "a workload has either trace = \"PATH\"; or gemm = \"FLAGS\";");
  if (group && !check_members(item,
                              gemm ? (const char *[]){"name", "gemm", NULL}
                                   : (const char *[]){"name", "trace", "cubin", "kernel", "launches", NULL},
                              error))
    return FALSE;
  g_autofree char *path = trace ? resolve(reader, trace) : NULL;
  WsSweepWorkload *workload =
      trace ? ws_sweep_add_trace(reader->sweep, path) : ws_sweep_add_gemm(reader->sweep, gemm, error);
  if (!workload)
    return FALSE;
  if (name || trace) {
    g_free(workload->name);
    workload->name = g_strdup(name ? name : trace);
  }
  workload->cubin = cubin ? resolve(reader, cubin) : NULL;
  workload->kernel = member_text(item, "kernel");
  workload->launches = member_text(item, "launches");
  return TRUE;
}

static gboolean read_knob(SweepReader *reader, WsSweepVerb verb, const config_setting_t *item,
                          GError **error) {
  if (!config_setting_is_group(item)) {
    g_autofree char *assignment = ws_setting_text(item);
    return ws_sweep_add_knobs(reader->sweep, verb, assignment, error);
  }
  if (!check_members(item, (const char *[]){"key", "values", NULL}, error))
    return FALSE;
  g_autofree char *key = member_text(item, "key"), *values = member_text(item, "values");
  if (!key || !values)
    return ws_fail(error, WS_ERROR_INPUT, "expected { key = \"stages\"; values = [2, 3]; }");
  g_autofree char *assignment = g_strconcat(key, "=", values, NULL);
  return ws_sweep_add_knobs(reader->sweep, verb, assignment, error);
}

static gboolean read_set(SweepReader *reader, const config_setting_t *item, GError **error) {
  return read_knob(reader, WS_SWEEP_SET, item, error);
}

static gboolean read_axis_member(SweepReader *reader, const config_setting_t *item, GError **error) {
  return read_knob(reader, config_setting_index(item) ? WS_SWEEP_WITH : WS_SWEEP_VARY, item, error);
}

static gboolean read_axis(SweepReader *reader, const config_setting_t *item, GError **error) {
  return config_setting_is_list(item) || config_setting_is_array(item)
             ? read_items(reader, item, read_axis_member, error)
             : read_knob(reader, WS_SWEEP_VARY, item, error);
}

static gboolean read_setting(SweepReader *reader, const config_setting_t *setting, GError **error) {
  static const struct {
    const char *name;
    ItemReader *read;
  } lists[] = {{"gpus", read_gpu},  {"workloads", read_workload}, {"set", read_set},
               {"vary", read_axis}, {"plugins", read_plugin},     {"counters", read_counter}};
  WsSweep *sweep = reader->sweep;
  g_autofree char *name = g_ascii_strdown(config_setting_name(setting), -1);
  reader->line = config_setting_source_line(setting);
  for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
    if (g_str_equal(name, lists[i].name))
      return read_items(reader, setting, lists[i].read, error);
  gboolean *on = ws_sweep_switch(sweep, name);
  if (on) {
    *on |= config_setting_get_bool(setting);
    return config_setting_type(setting) == CONFIG_TYPE_BOOL ||
           ws_fail(error, WS_ERROR_INPUT, "%s takes true or false", name);
  }
  g_autofree char *text = ws_setting_text(setting);
  if (g_str_equal(name, "cache"))
    return ws_sweep_set_cache_mode(sweep, text, error);
  if (g_str_equal(name, "version"))
    return g_str_equal(text, G_STRINGIFY(FORMAT_VERSION)) ||
           ws_fail(error, WS_ERROR_INPUT, "this warpsim reads version %d of sweep files, not %.20s",
                   FORMAT_VERSION, text);
  return ws_fail(error, WS_ERROR_INPUT,
                 "unknown setting '%.60s'; a sweep has gpus, workloads, set, vary, plugins, counters, cache, "
                 "tune, exact, sample, thorough, sustained and sensitivity",
                 name);
}

gboolean ws_sweep_read(WsSweep *sweep, const char *path, GError **error) {
  g_autofree char *text = ws_read_text_file(path, error), *folder = g_path_get_dirname(path);
  if (text && strlen(text) > WS_CONFIG_MAX_FILE_BYTES)
    return ws_fail(error, WS_ERROR_INPUT, "%s: a sweep file is at most 1 MiB long", path);
  g_auto(config_t) tree;
  config_init(&tree);
  if (!text || !ws_config_parse(&tree, text, path, "vary = ( \"l2.size=32MiB,64MiB\" );", error))
    return FALSE;
  SweepReader reader = {sweep, folder};
  const config_setting_t *root = config_root_setting(&tree);
  /* Plug-ins come first wherever they stand, as the rest may name their keys. */
  for (int count = config_setting_length(root), i = 0; i < 2 * count; i++) {
    const config_setting_t *setting = config_setting_get_elem(root, i % count);
    bool is_plugins = g_ascii_strcasecmp(config_setting_name(setting), "plugins") == 0;
    g_autoptr(GError) fault = NULL;
    if (is_plugins == (i < count) && !read_setting(&reader, setting, &fault))
      return ws_fail(error, WS_ERROR_INPUT, "%s:%u: %s", path, reader.line, fault->message);
  }
  return TRUE;
}
