#include "tracer/device/images.h"

#include "hardware/occupancy.h"
#include "tracer/device/code.h"

WsImage *ws_image_new(GBytes *code) {
  return g_memdup2(&(WsImage){code, NULL, g_hash_table_new(g_str_hash, g_str_equal)}, sizeof(WsImage));
}

gboolean ws_image_load(WsContext *context, WsImage *image, GError **error) {
  if (image->module)
    return TRUE;
  WsDevice *device = &context->device;
  g_autoptr(GBytes) cubin = ws_code_for_gpu(image->code, &device->gpu, false, device->warnings, error);
  image->module = cubin ? ws_module_new(device, cubin, error) : NULL;
  if (image->module)
    g_ptr_array_add(context->images, image);
  return image->module != NULL;
}

WsModule *ws_image_module(WsContext *context, WsImage *image) {
  g_autoptr(GError) error = NULL;
  if (!ws_image_load(context, image, &error))
    ws_stop_program("cannot load the program's GPU code: %s", error->message);
  return image->module;
}

static void reset_entry(void *name, void *item, void *image) {
  WsEntry *entry = item;
  if (entry->info.parameters)
    ws_kernel_info_clear(&entry->info);
  g_free(entry->read_parameters);
  *entry = (WsEntry){image, name, .max_dynamic_shared = -1, .carveout_percent = -1};
}

void ws_image_unload(WsContext *context, WsImage *image) {
  if (image->has_managed)
    return;
  g_hash_table_foreach(image->entries, reset_entry, image);
  g_clear_pointer(&image->module, ws_module_free);
  g_ptr_array_remove_fast(context->images, image);
}

WsEntry *ws_image_entry(WsImage *image, const char *name) {
  WsEntry *entry = g_hash_table_lookup(image->entries, name);
  if (!entry) {
    entry = g_new0(WsEntry, 1);
    reset_entry(g_strdup(name), entry, image);
    g_hash_table_insert(image->entries, (void *)entry->name, entry);
  }
  return entry;
}

bool ws_entry_load(WsContext *context, WsEntry *kernel) {
  const WsCubin *cubin = ws_module_cubin(ws_image_module(context, kernel->image));
  if (!kernel->arch && ws_cubin_kernel(cubin, kernel->name, &kernel->info)) {
    kernel->arch = cubin->arch;
    kernel->static_shared = ws_static_shared_bytes(cubin->arch, &kernel->info);
  }
  return kernel->arch;
}

bool ws_entry_variable(WsContext *context, const WsEntry *variable, uint64_t *address, uint64_t *bytes) {
  const WsModule *module = variable ? ws_image_module(context, variable->image) : NULL;
  const WsSymbol *symbol = module ? ws_cubin_symbol(ws_module_cubin(module), variable->name) : NULL;
  if (!symbol || symbol->is_function)
    return false;
  if (address)
    *address = ws_module_address(module, symbol);
  if (bytes)
    *bytes = symbol->size;
  return true;
}

uint32_t ws_entry_dynamic_shared_limit(const WsEntry *kernel) {
  return kernel->max_dynamic_shared >= 0
             ? (uint32_t)kernel->max_dynamic_shared
             : WS_DEFAULT_SHARED_LIMIT - MIN(kernel->static_shared, WS_DEFAULT_SHARED_LIMIT);
}

uint32_t ws_entry_ctas_per_sm(const WsContext *context, const WsEntry *kernel, uint32_t threads,
                              size_t shared) {
  WsCtaNeeds needs = {threads, kernel->info.registers,
                      (uint32_t)MIN(shared, INT32_MAX) + kernel->static_shared,
                      ws_carveout_of(kernel->carveout_percent), kernel->info.barriers};
  WsOccupancy occupancy;
  return threads && threads <= WS_CUDA_MAX_THREADS &&
                 ws_occupancy(&context->device.gpu, &needs, &occupancy, NULL)
             ? occupancy.ctas
             : 0;
}

uint32_t ws_entry_max_threads(const WsContext *context, const WsEntry *kernel) {
  uint32_t threads = kernel->info.max_threads ? kernel->info.max_threads : WS_CUDA_MAX_THREADS;
  while (threads > WS_LANES && !ws_entry_ctas_per_sm(context, kernel, threads, 0))
    threads -= WS_LANES;
  return threads;
}
