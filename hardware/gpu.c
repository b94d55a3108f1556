#include "hardware/gpu.h"

#include "base/error.h"
#include "hardware/catalog.h"
#include "hardware/registry.h"

#include <stddef.h>
#include <string.h>

const WsConfigSchema *ws_gpu_keys(const WsGpu *gpu) {
  return &(gpu ? gpu->registry : ws_built_in_registry())->schema;
}

static void clear_origin(void *data) {
  WsKeyOrigin *origin = data;
  g_free(origin->path);
  g_free(origin->comment);
}

typedef struct {
  const WsConfigSchema *schema;
  GArray *origins;
} Loading;

static void note_origin(const WsConfigKey *key, const char *path, unsigned line, const char *comment,
                        void *data) {
  const Loading *loading = data;
  WsKeyOrigin *origin = &g_array_index(loading->origins, WsKeyOrigin, key - loading->schema->keys);
  clear_origin(origin);
  *origin = (WsKeyOrigin){g_strdup(path), line, g_strdup(comment)};
}

/* A broken rule's message names its keys: point at the one that `path` itself sets, if there is one. */
static void locate_broken_rule(const Loading *loading, const char *path, GError **error) {
  for (size_t i = 0; error && i < loading->schema->count; i++) {
    const WsKeyOrigin *origin = &g_array_index(loading->origins, WsKeyOrigin, i);
    if (g_strcmp0(origin->path, path) == 0 && strstr((*error)->message, loading->schema->keys[i].name)) {
      g_prefix_error(error, "%s:%u: ", path, origin->line);
      return;
    }
  }
  g_prefix_error(error, "%s: ", path);
}

static void name_after_file(WsGpu *gpu, const char *path) {
  g_autofree char *name = g_filename_display_basename(path);
  if (g_str_has_suffix(name, ".cfg"))
    *strrchr(name, '.') = '\0';
  g_utf8_strncpy(gpu->name, name, sizeof gpu->name / 4 - 1);
}

static void set_mechanism_defaults(WsGpu *gpu, Loading *loading) {
  for (size_t i = 0; i < loading->schema->count; i++) {
    const WsConfigKey *key = &loading->schema->keys[i];
    const WsMechanismKey *declared = ws_registry_declaration(gpu->registry, key);
    if (!declared)
      continue;
    WsMechanismValue *value = (WsMechanismValue *)((char *)gpu + key->offset);
    if (declared->fractional)
      value->real = declared->value;
    else
      value->count = (WsConfigCOUNT)declared->value;
    note_origin(key, "mechanism", 0, declared->source ? declared->source : "assumed: its default", loading);
  }
}

gboolean ws_gpu_load_with(WsGpu *gpu, const WsRegistry *registry, const char *name, GArray **origins,
                          GError **error) {
  g_autofree char *folder = ws_catalog_folder(error);
  g_autofree char *path = folder ? ws_catalog_resolve(folder, name, error) : NULL;
  if (!path)
    return FALSE;
  g_autoptr(GArray) found = g_array_new(FALSE, TRUE, sizeof(WsKeyOrigin));
  g_array_set_clear_func(found, clear_origin);

  memset(gpu, 0, sizeof *gpu);
  gpu->registry = registry ? registry : ws_built_in_registry();
  const WsConfigSchema *schema = ws_gpu_keys(gpu);
  Loading loading = {schema, g_array_set_size(found, schema->count)};
  set_mechanism_defaults(gpu, &loading);
  name_after_file(gpu, path);
  g_autofree char *defaults = g_build_filename(folder, "defaults.cfg", NULL);
  WsConfigReader reader = {schema, folder, note_origin, &loading};
  if (!ws_config_read(&reader, defaults, gpu, error))
    return FALSE;
  for (size_t i = 0; i < schema->count; i++)
    if (!g_array_index(found, WsKeyOrigin, i).path)
      return ws_fail(error, WS_ERROR_INPUT, "%s: %s is missing; use the configs of this version of warpsim",
                     defaults, schema->keys[i].name);
  if (!ws_config_read(&reader, path, gpu, error))
    return FALSE;
  if (!ws_gpu_check(gpu, error)) {
    locate_broken_rule(&loading, path, error);
    return FALSE;
  }
  if (origins)
    *origins = g_steal_pointer(&found);
  return TRUE;
}

gboolean ws_gpu_load(WsGpu *gpu, const char *name, GError **error) {
  return ws_gpu_load_with(gpu, NULL, name, NULL, error);
}

gboolean ws_gpu_set(WsGpu *gpu, const char *assignment, GError **error) {
  const char *equals = strchr(assignment, '=');
  if (!equals)
    return ws_fail(error, WS_ERROR_USAGE, "'%.80s' is not KEY=VALUE, as in l2.size=32MiB", assignment);
  g_autofree char *name = g_strstrip(g_strndup(assignment, equals - assignment));
  const WsConfigKey *key = ws_config_find(ws_gpu_keys(gpu), name, error);
  return key && ws_config_set(key, gpu, equals + 1, error);
}

gboolean ws_gpu_set_each(WsGpu *gpu, char *const *assignments, GError **error) {
  for (; assignments && *assignments; assignments++)
    if (!ws_gpu_set(gpu, *assignments, error))
      return FALSE;
  return TRUE;
}

GArray *ws_gpu_gpc_sizes(const WsGpu *gpu) {
  const WsConfigLIST *pattern = &gpu->gpc.sizes;
  GArray *sizes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  uint32_t total = 0;
  while (total < gpu->sm.count) {
    uint32_t size = pattern->items[sizes->len % pattern->count];
    g_array_append_val(sizes, size);
    total += size;
  }
  /* SMs come in pairs, so the largest GPC gives up two at a time. */
  uint32_t *size = &g_array_index(sizes, uint32_t, 0);
  while (total > gpu->sm.count) {
    unsigned largest = 0;
    for (unsigned i = 1; i < sizes->len; i++)
      if (size[i] >= size[largest])
        largest = i;
    uint32_t step = total - gpu->sm.count >= 2 && size[largest] > 2 ? 2 : 1;
    size[largest] -= step;
    total -= step;
  }
  return sizes;
}

double ws_gpu_dram_bytes_per_second(const WsGpu *gpu) {
  return gpu->dram.clock_mhz * 1e6 * gpu->dram.transfers_per_clock * gpu->dram.channels *
         gpu->dram.channel_bits / 8;
}

double ws_gpu_mma_rate(const WsGpu *gpu, WsType type, bool half_accumulator) {
  if (!gpu->mma.enabled)
    return 0;
  switch (type) {
  case WS_TYPE_F16: return half_accumulator ? gpu->mma.f16_half_rate : gpu->mma.f16_rate;
  case WS_TYPE_BF16: return gpu->mma.f16_rate;
  case WS_TYPE_TF32: return gpu->mma.tf32_rate;
  case WS_TYPE_F64: return gpu->mma.f64_rate;
  case WS_TYPE_S8: return gpu->mma.s8_rate;
  case WS_TYPE_S4: return gpu->mma.s4_rate;
  case WS_TYPE_B1: return gpu->mma.b1_rate;
  case WS_TYPE_FP8: return half_accumulator ? gpu->mma.fp8_half_rate : gpu->mma.fp8_rate;
  case WS_TYPE_MXFP8: return gpu->mma.mxfp8_rate;
  case WS_TYPE_FP4: return gpu->mma.fp4_rate;
  default: return 0;
  }
}
