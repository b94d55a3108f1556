/* The version, errors and GPUs. */
#include "library/private.h"

#include <math.h>

const char *warpsim_version(void) {
  return WS_VERSION;
}

const char *warpsim_error_message(const WarpsimError *error) {
  return ((const GError *)error)->message;
}

void warpsim_error_free(WarpsimError *error) {
  if (error)
    g_error_free((GError *)error);
}

bool ws_library_report(GError *fault, WarpsimError **error) {
  if (!fault)
    return true;
  if (error)
    *error = (WarpsimError *)fault;
  else
    g_error_free(fault);
  return false;
}

static void clear_plugins(void *plugins) {
  ws_registry_free(*(WsRegistry **)plugins);
}

void ws_library_release_plugins(WsRegistry **plugins) {
  if (plugins)
    g_atomic_rc_box_release_full((void *)plugins, clear_plugins);
}

WarpsimGpu *warpsim_gpu_load_with_plugins(const char *name, const char *const *plugins,
                                          WarpsimError **error) {
  WarpsimGpu *gpu = g_new0(WarpsimGpu, 1);
  GError *fault = NULL;
  WsRegistry *registry = plugins && *plugins ? ws_registry_new((char *const *)plugins, &fault) : NULL;
  gpu->plugins =
      registry ? (WsRegistry **)g_atomic_rc_box_dup(sizeof(WsRegistry *), (void *)&registry) : NULL;
  if (!fault && ws_gpu_load_with(&gpu->gpu, registry, name, NULL, &fault))
    return gpu;
  warpsim_gpu_free(gpu);
  ws_library_report(fault, error);
  return NULL;
}

WarpsimGpu *warpsim_gpu_load(const char *name, WarpsimError **error) {
  return warpsim_gpu_load_with_plugins(name, NULL, error);
}

void warpsim_gpu_free(WarpsimGpu *gpu) {
  if (gpu)
    ws_library_release_plugins(gpu->plugins);
  g_free(gpu);
}

static const WsConfigKey *find_key(const WarpsimGpu *gpu, const char *name, WarpsimError **error) {
  GError *fault = NULL;
  const WsConfigKey *key = ws_config_find(ws_gpu_keys(&gpu->gpu), name, &fault);
  ws_library_report(fault, error);
  return key;
}

bool warpsim_gpu_set(WarpsimGpu *gpu, const char *key, const char *value, WarpsimError **error) {
  const WsConfigKey *found = find_key(gpu, key, error);
  GError *fault = NULL;
  return found && (ws_config_set(found, &gpu->gpu, value, &fault) || ws_library_report(fault, error));
}

bool warpsim_gpu_get(const WarpsimGpu *gpu, const char *key, double *value, WarpsimError **error) {
  const WsConfigKey *found = find_key(gpu, key, error);
  if (!found)
    return false;
  double number = ws_config_get_number(found, &gpu->gpu);
  if (isnan(number))
    return ws_library_fail(error, "%s is not a number; use warpsim_gpu_get_text()", found->name);
  *value = number;
  return true;
}

/* GLib allocates with the system's malloc(). */
char *warpsim_gpu_get_text(const WarpsimGpu *gpu, const char *key, WarpsimError **error) {
  const WsConfigKey *found = find_key(gpu, key, error);
  return found ? ws_config_get(found, &gpu->gpu) : NULL;
}

const char *warpsim_gpu_key(size_t index) {
  return index < ws_gpu_keys(NULL)->count ? ws_gpu_keys(NULL)->keys[index].name : NULL;
}
