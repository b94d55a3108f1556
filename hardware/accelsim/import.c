#include "hardware/accelsim/import.h"

#include "base/error.h"
#include "hardware/accelsim/mapping.h"
#include "hardware/catalog.h"

/* Options for PTX simulation, the CUDA runtime and logs. */
#define IRRELEVANT \
  "^(gpgpu_ptx_|ptx_|enable_ptx_|visualizer_|trace_(enabled|components|sampling_)|checkpoint|resume_|" \
  "gpgpu_(stack_size|heap_size|runtime_|memlatency_stat|deadlock_detect|occupancy_sm_number))"

static const char *nearest_gpu(unsigned arch) {
  const char *nearest = ws_gpu_aliases[0].gpu;
  for (const WsGpuAlias *alias = ws_gpu_aliases; alias->alias; alias++)
    /* sm_87 is a Jetson, whose memory and power are unlike those of the cards that follow it. */
    if (g_ascii_strtoull(alias->alias + strlen("sm_"), NULL, 10) <= (arch == 89 ? 86 : arch))
      nearest = alias->gpu;
  return nearest;
}

static void list_the_rest(const WsAccelsimOptions *options, WsAccelsimImport *import) {
  g_autoptr(GRegex) irrelevant = g_regex_new(IRRELEVANT, G_REGEX_RAW, 0, NULL);
  for (unsigned i = 0; i < options->all->len; i++) {
    const WsAccelsimOption *option = options->all->pdata[i];
    if (option->used)
      continue;
    g_autofree char *text = g_strdup_printf("-%s %s", option->name, option->value);
    g_ptr_array_add(g_regex_match(irrelevant, option->name, 0, NULL) ? import->ignored : import->unmapped,
                    g_strescape(text, "\""));
  }
}

static bool maps_anything(const WsAccelsimOptions *options) {
  for (unsigned i = 0; i < options->all->len; i++)
    if (((const WsAccelsimOption *)options->all->pdata[i])->used)
      return true;
  return false;
}

static gboolean fill(WsAccelsimOptions *options, WsAccelsimImport *import, GError **error) {
  if (!ws_accelsim_map(options, import, error))
    return FALSE;
  if (!maps_anything(options))
    return ws_fail(error, WS_ERROR_INPUT, "no option describes a GPU; give gpgpusim.config and trace.config");
  g_strlcpy(import->gpu.name, "imported", sizeof import->gpu.name);
  static const char *const labels[][2] = {{"gpu.description", "Imported from Accel-Sim"},
                                          {"gpu.validation", "unvalidated"}};
  for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
    const WsConfigKey *key = ws_config_find(ws_gpu_keys(NULL), labels[i][0], NULL);
    ws_config_set(key, &import->gpu, labels[i][1], NULL);
    import->sources[key - ws_gpu_keys(NULL)->keys] = g_strdup("the import");
  }
  list_the_rest(options, import);
  if (ws_gpu_check(&import->gpu, error))
    return TRUE;
  g_prefix_error(error, "the options do not make a GPU on top of %s: ", import->base);
  return FALSE;
}

WsAccelsimImport *ws_accelsim_import_onto(WsAccelsimOptions *options, const char *base, const WsGpu *gpu,
                                          GError **error) {
  g_autoptr(WsAccelsimImport) import = g_new0(WsAccelsimImport, 1);
  import->gpu = *gpu;
  import->stated_arch = ws_accelsim_arch(options);
  import->base = g_strdup(base);
  import->sources = g_new0(char *, ws_gpu_keys(NULL)->count);
  import->unmapped = g_ptr_array_new_with_free_func(g_free);
  import->ignored = g_ptr_array_new_with_free_func(g_free);
  return fill(options, import, error) ? g_steal_pointer(&import) : NULL;
}

WsAccelsimImport *ws_accelsim_import(WsAccelsimOptions *options, const char *base, GError **error) {
  WsGpu gpu;
  base = base ? base : nearest_gpu(ws_accelsim_arch(options));
  return ws_gpu_load(&gpu, base, error) ? ws_accelsim_import_onto(options, base, &gpu, error) : NULL;
}

void ws_accelsim_import_free(WsAccelsimImport *import) {
  for (size_t i = 0; i < ws_gpu_keys(NULL)->count; i++)
    g_free(import->sources[i]);
  g_free((void *)import->sources);
  g_free(import->base);
  g_ptr_array_unref(import->unmapped);
  g_ptr_array_unref(import->ignored);
  g_free(import);
}

static void write_comments(FILE *out, const char *title, const GPtrArray *lines) {
  if (lines->len)
    fprintf(out, "\n# %s:\n", title);
  for (unsigned i = 0; i < lines->len; i++)
    fprintf(out, "#   %s\n", (const char *)lines->pdata[i]);
}

void ws_accelsim_import_write(FILE *out, const WsAccelsimImport *import) {
  g_autofree char *base = g_strescape(import->base, NULL);
  fprintf(out,
          "# Written by `warpsim import`. Every value that is not below is the inherited GPU's.\ninherit = "
          "\"%s\";\n",
          base);
  const char *group = NULL;
  for (size_t i = 0; i < ws_gpu_keys(NULL)->count; i++) {
    const WsConfigKey *key = &ws_gpu_keys(NULL)->keys[i];
    if (!import->sources[i])
      continue;
    size_t length = strcspn(key->name, ".");
    if (!group || strncmp(group, key->name, length + 1) != 0)
      fprintf(out, "%s\n%.*s = {\n", group ? "};\n" : "", (int)length, key->name);
    group = key->name;
    g_autofree char *value = ws_config_get(key, &import->gpu);
    const char *quote = key->type == WS_CONFIG_TEXT || key->type == WS_CONFIG_BYTES ? "\"" : "";
    bool list = key->type == WS_CONFIG_LIST;
    fprintf(out, "  %s = %s%s%s; # assumed: from %s\n", key->name + length + 1, list ? "[" : quote, value,
            list ? "]" : quote, import->sources[i]);
  }
  fputs("};\n", out);
  write_comments(out, "Not mapped", import->unmapped);
  write_comments(out, "Ignored, as they have no bearing on a trace's timing", import->ignored);
}
