#define _GNU_SOURCE
#include "hardware/catalog.h"

#include "base/error.h"
#include "base/nearest.h"
#include "base/sort.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#define SUFFIX ".cfg"
#define DEFAULTS "defaults" SUFFIX
#define LEVELS_ABOVE_EXECUTABLE 3

const WsGpuAlias ws_gpu_aliases[] = {
    {"sm_70", "v100"},     {"sm_80", "a100"},  {"sm_86", "rtx3070"}, {"sm_87", "orin-agx"},
    {"sm_89", "rtx4090"},  {"sm_90", "h100"},  {"sm_100", "b200"},   {"sm_110", "thor"},
    {"sm_120", "rtx5090"}, {"sm_121", "gb10"}, {NULL, NULL},
};

char *ws_executable_path(void) {
#ifdef __APPLE__
  char path[4096];
  uint32_t size = sizeof path;
  return _NSGetExecutablePath(path, &size) == 0 ? realpath(path, NULL) : NULL;
#else
  return g_file_read_link("/proc/self/exe", NULL);
#endif
}

static gboolean holds_configs(const char *folder) {
  g_autofree char *path = g_build_filename(folder, DEFAULTS, NULL);
  return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

char *ws_shared_library_path(void) {
  Dl_info loaded;
  bool shared =
      dladdr(ws_gpu_aliases, &loaded) && loaded.dli_fname && strstr(loaded.dli_fname, "/libwarpsim.");
  return shared ? realpath(loaded.dli_fname, NULL) : NULL;
}

static char *folder_near_executable(void) {
  static const char *const places[] = {"share/warpsim/configs", "configs"};
  g_autofree char *path = ws_shared_library_path();
  path = path ? path : ws_executable_path();
  for (int level = 0; path && level < LEVELS_ABOVE_EXECUTABLE; level++) {
    char *parent = g_path_get_dirname(path);
    g_free(path);
    path = parent;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
      g_autofree char *folder = g_build_filename(path, places[i], NULL);
      if (holds_configs(folder))
        return g_steal_pointer(&folder);
    }
  }
  return NULL;
}

char *ws_catalog_folder(GError **error) {
  const char *chosen = g_getenv("WARPSIM_CONFIGS");
  g_autofree char *folder =
      chosen && *chosen ? g_canonicalize_filename(chosen, NULL) : folder_near_executable();
  if (!folder)
    folder = g_strdup(holds_configs(WS_SOURCE_CONFIGS) ? WS_SOURCE_CONFIGS : WS_INSTALLED_CONFIGS);
  if (holds_configs(folder))
    return g_steal_pointer(&folder);
  g_set_error(error, WS_ERROR, WS_ERROR_IO,
              "there is no " DEFAULTS " in %s; set WARPSIM_CONFIGS to the folder of GPU configs", folder);
  return NULL;
}

GStrv ws_catalog_names(const char *folder) {
  GPtrArray *names = g_ptr_array_new();
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *file; listing && (file = g_dir_read_name(listing));)
    if (g_str_has_suffix(file, SUFFIX) && strcmp(file, DEFAULTS) != 0)
      g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(SUFFIX)));
  g_ptr_array_sort(names, ws_compare_strings);
  g_ptr_array_add(names, NULL);
  return (GStrv)g_ptr_array_free(names, FALSE);
}

/* "RTX 5090" is rtx5090, and "sm90a" is sm_90. */
static char *plain_name(const char *name) {
  GString *plain = g_string_new(NULL);
  for (; *name; name++)
    if (!strchr("-_ ", *name))
      g_string_append_c(plain, g_ascii_tolower(*name));
  if (g_str_has_prefix(plain->str, "sm") && g_str_has_suffix(plain->str, "a"))
    g_string_truncate(plain, plain->len - 1);
  return g_string_free(plain, FALSE);
}

static gboolean same_name(const char *a, const char *b) {
  g_autofree char *plain_a = plain_name(a), *plain_b = plain_name(b);
  return strcmp(plain_a, plain_b) == 0;
}

char *ws_catalog_resolve(const char *folder, const char *name, GError **error) {
  for (const WsGpuAlias *alias = ws_gpu_aliases; alias->alias; alias++)
    if (same_name(name, alias->alias))
      name = alias->gpu;
  g_auto(GStrv) names = ws_catalog_names(folder);
  WsNearest nearest = {.wanted = name};
  for (char **shipped = names; *shipped; shipped++) {
    if (same_name(name, *shipped))
      return g_strconcat(folder, G_DIR_SEPARATOR_S, *shipped, SUFFIX, NULL);
    ws_nearest_offer(&nearest, *shipped);
  }
  if (!nearest.best || strchr(name, G_DIR_SEPARATOR) || g_str_has_suffix(name, SUFFIX) ||
      g_file_test(name, G_FILE_TEST_IS_REGULAR))
    return g_strdup(name);
  g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
              "unknown GPU '%.80s'; the nearest is '%s', and `warpsim gpus` lists them all", name,
              nearest.best);
  return NULL;
}
