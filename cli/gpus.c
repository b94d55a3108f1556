/* warpsim gpus: lists, shows and compares GPU configs. */
#include "report/gpus.h"
#include "cli/commands.h"
#include "hardware/catalog.h"
#include "hardware/registry.h"

typedef struct {
  const WsRegistry *registry;
  char **settings;
} Changes;

static gboolean load(WsGpu *gpu, const char *name, const Changes *changes, GArray **origins, GError **error) {
  return ws_gpu_load_with(gpu, changes->registry, name, origins, error) &&
         ws_gpu_set_each(gpu, changes->settings, error) && ws_gpu_check(gpu, error);
}

static GArray *load_all(char **names, const Changes *changes, GError **error) {
  g_autoptr(GArray) gpus = g_array_new(FALSE, FALSE, sizeof(WsGpu));
  g_array_set_size(gpus, g_strv_length(names));
  for (unsigned i = 0; i < gpus->len; i++)
    if (!load(&g_array_index(gpus, WsGpu, i), names[i], changes, NULL, error))
      return NULL;
  return g_steal_pointer(&gpus);
}

typedef void Printer(FILE *out, const WsGpu *gpus, unsigned count);

static gboolean print_all(Printer *print, char **names, const Changes *changes, GError **error) {
  g_autoptr(GArray) gpus = load_all(names, changes, error);
  if (gpus)
    print(stdout, &g_array_index(gpus, WsGpu, 0), gpus->len);
  return gpus != NULL;
}

static gboolean list(const Changes *changes, gboolean json, GError **error) {
  g_autofree char *folder = ws_catalog_folder(error);
  g_auto(GStrv) names = folder ? ws_catalog_names(folder) : NULL;
  return names && print_all(json ? ws_print_gpus_json : ws_print_gpu_list, names, changes, error);
}

static gboolean show(const char *name, const Changes *changes, gboolean json, GError **error) {
  WsGpu gpu, unchanged;
  g_autoptr(GArray) origins = NULL;
  if (!load(&gpu, name, changes, &origins, error) ||
      !ws_gpu_load_with(&unchanged, changes->registry, name, NULL, error))
    return FALSE;
  if (json)
    ws_print_gpus_json(stdout, &gpu, 1);
  else
    ws_print_gpu(stdout, &gpu, &unchanged, &g_array_index(origins, WsKeyOrigin, 0));
  return TRUE;
}

gboolean ws_gpus_main(int argc, char **argv, GError **error) {
  g_auto(GStrv) settings = NULL;
  g_auto(GStrv) plugins = NULL;
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
      {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings, "Change a config key (repeatable)", "KEY=VALUE"},
      {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &plugins,
       "Load mechanisms from a shared object (repeatable)", "FILE"},
      {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print every key of each GPU as JSON", NULL},
      {NULL}};
  g_autoptr(GOptionContext) context = g_option_context_new("[list | show GPU | compare GPU GPU... | keys]");
  g_option_context_set_summary(context, "list     the GPUs that ship with warpsim\n"
                                        "show     every value of one and its source, as a config file\n"
                                        "compare  the values in which several differ\n"
                                        "keys     the reference of all config keys, as Markdown");
  g_option_context_add_main_entries(context, entries, NULL);
  if (!ws_parse_flags(context, &argc, &argv, error))
    return FALSE;
  g_autoptr(WsRegistry) registry = ws_registry_new(plugins, error);
  if (!registry)
    return FALSE;

  const Changes *changes = &(Changes){registry, settings};
  const char *action = argc > 1 ? argv[1] : "list";
  if (g_str_equal(action, "list") && argc <= 2)
    return list(changes, json, error);
  if (g_str_equal(action, "show") && argc == 3)
    return show(argv[2], changes, json, error);
  if (g_str_equal(action, "compare") && argc >= 4)
    return print_all(json ? ws_print_gpus_json : ws_print_gpu_comparison, argv + 2, changes, error);
  if (g_str_equal(action, "keys") && argc == 2) {
    ws_print_key_reference(stdout, &(WsGpu){.registry = registry});
    return TRUE;
  }
  return ws_fail(error, WS_ERROR_USAGE, "say list, show GPU, compare GPU GPU... or keys");
}
