/* Launches. */
#include "tracer/cuda/launch.h"

/* The keys of `extra`. */
enum { EXTRA_BUFFER = 1, EXTRA_BYTES = 2 };

void ws_kernel_work_set(WsKernelWork *kernel, uint32_t attribute, const WsAttributeValue *value) {
  int32_t first = value->words[0];
  switch (attribute) {
  case WS_LAUNCH_COOPERATIVE: kernel->cooperative = first; break;
  case WS_LAUNCH_CLUSTER: memcpy(&kernel->cluster, value->words, sizeof(WsDim3)); break;
  case WS_LAUNCH_CARVEOUT: kernel->carveout_percent = first; break;
  case WS_LAUNCH_PROGRAMMATIC_STREAM: kernel->programmatic = first; break;
  case WS_LAUNCH_PRIORITY:
    kernel->priority = CLAMP(first, WS_MOST_URGENT_PRIORITY, 0);
    kernel->has_priority = true;
    break;
  case WS_LAUNCH_ACCESS_POLICY: kernel->approximations |= 1U << WS_PERSISTING_LINES; break;
  case WS_LAUNCH_PROGRAMMATIC_EVENT:
  case WS_LAUNCH_COMPLETION_EVENT: kernel->approximations |= 1U << WS_EARLY_LAUNCH; break;
  case WS_LAUNCH_PREFERRED_CLUSTER:
    kernel->approximations |= (uint32_t)(first != 0) << WS_PREFERRED_CLUSTER;
    break;
  default: break;
  }
}

static GBytes *pack(const WsKernelInfo *info, void **arguments, void **extra) {
  uint8_t *bytes = g_malloc0(info->parameter_bytes + 1);
  for (unsigned i = 0; arguments && i < info->parameters->len; i++) {
    WsParameter parameter = g_array_index(info->parameters, WsParameter, i);
    if (parameter.size && parameter.offset + parameter.size <= info->parameter_bytes)
      memcpy(bytes + parameter.offset, arguments[i], parameter.size);
  }
  const void *buffer = NULL;
  size_t size = 0;
  for (; extra && *extra; extra += 2) {
    buffer = (uintptr_t)extra[0] == EXTRA_BUFFER ? extra[1] : buffer;
    size = (uintptr_t)extra[0] == EXTRA_BYTES ? *(const size_t *)extra[1] : size;
  }
  if (buffer)
    memcpy(bytes, buffer, MIN(size, info->parameter_bytes));
  return g_bytes_new_take(bytes, info->parameter_bytes);
}

WsStatus ws_kernel_work(WsCuda *cuda, const WsLaunchConfig *config, const void *function, void **arguments,
                        void **extra, WsWork *work) {
  WsEntry *entry = ws_cuda_kernel(cuda, function);
  if (!entry)
    return cuda->is_driver ? WS_CUDA_INVALID_HANDLE : WS_CUDA_INVALID_FUNCTION;
  *work = (WsWork){
      WS_WORK_KERNEL, pack(&entry->info, arguments, extra),
      .kernel = {entry, function, config->grid, config->block,
                 .shared_bytes = cuda->is_driver ? (uint32_t)config->shared_bytes : config->shared_bytes,
                 .carveout_percent = entry->carveout_percent < 0
                                         ? ws_carveout_of_preference((unsigned)cuda->cache_preference)
                                         : -1}};
  for (uint32_t i = 0; i < config->attribute_count; i++)
    ws_kernel_work_set(&work->kernel, config->attributes[i].id, &config->attributes[i].value);
  return WS_CUDA_OK;
}

WS_DRIVER(cuLaunchKernelEx, (const WsLaunchConfig *, config), (const void *, function), (void **, arguments),
          (void **, extra)) {
  WsWork work;
  WsStatus status = ws_kernel_work(cuda, config, function, arguments, extra, &work);
  if (status)
    return status;
  g_autoptr(GBytes) parameters G_GNUC_UNUSED = work.data;
  if (!arguments && !extra && work.kernel.entry->info.parameters->len)
    return WS_CUDA_INVALID_VALUE;
  status = ws_cuda_submit(cuda, config->stream, &work);
  for (uint32_t i = 0; !status && i < config->attribute_count; i++) {
    const WsLaunchAttribute *attribute = &config->attributes[i];
    if (attribute->id == WS_LAUNCH_PROGRAMMATIC_EVENT || attribute->id == WS_LAUNCH_COMPLETION_EVENT)
      status = ws_stream_record_event(&cuda->context, ws_cuda_stream(cuda, config->stream),
                                      attribute->value.event);
  }
  return status;
}

WS_RUNTIME(cudaLaunchKernelExC, (const WsLaunchConfig *, config), (const void *, function),
           (void **, arguments)) {
  return cuLaunchKernelEx_body(cuda, config, function, arguments, NULL);
}

WS_RUNTIME(cudaLaunchKernel, (const void *, function), (WsDim3, grid), (WsDim3, block), (void **, arguments),
           (size_t, shared), (void *, stream)) {
  return cuLaunchKernelEx_body(cuda, &(WsLaunchConfig){grid, block, shared, stream}, function, arguments,
                               NULL);
}

WS_RUNTIME(cudaLaunchCooperativeKernel, (const void *, function), (WsDim3, grid), (WsDim3, block),
           (void **, arguments), (size_t, shared), (void *, stream)) {
  WsLaunchAttribute cooperative = {WS_LAUNCH_COOPERATIVE, {{1}}};
  return cuLaunchKernelEx_body(cuda, &(WsLaunchConfig){grid, block, shared, stream, &cooperative, 1},
                               function, arguments, NULL);
}

WS_DRIVER(cuLaunchKernel, (const void *, function), (unsigned, grid_x), (unsigned, grid_y),
          (unsigned, grid_z), (unsigned, x), (unsigned, y), (unsigned, z), (unsigned, shared),
          (void *, stream), (void **, arguments), (void **, extra)) {
  return cuLaunchKernelEx_body(cuda, &(WsLaunchConfig){{grid_x, grid_y, grid_z}, {x, y, z}, shared, stream},
                               function, arguments, extra);
}

WS_DRIVER(cuLaunchCooperativeKernel, (const void *, function), (unsigned, grid_x), (unsigned, grid_y),
          (unsigned, grid_z), (unsigned, x), (unsigned, y), (unsigned, z), (unsigned, shared),
          (void *, stream), (void **, arguments)) {
  return cudaLaunchCooperativeKernel_body(cuda, function, (WsDim3){grid_x, grid_y, grid_z}, (WsDim3){x, y, z},
                                          arguments, shared, stream);
}

enum { CONFIG_WORDS = sizeof(WsLaunchConfig) / sizeof(uint64_t) };

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are NVIDIA's

WS_ALSO(__cudaLaunchKernel, cudaLaunchKernel)

WS_RUNTIME(__cudaPushCallConfiguration, (WsDim3, grid), (WsDim3, block), (size_t, shared), (void *, stream)) {
  g_array_append_vals(cuda->thread->configurations, &(WsLaunchConfig){grid, block, shared, stream},
                      CONFIG_WORDS);
  return WS_CUDA_OK;
}

WS_RUNTIME(__cudaPopCallConfiguration, (WsDim3 *, grid), (WsDim3 *, block), (size_t *, shared),
           (void **, stream)) {
  GArray *stack = cuda->thread->configurations;
  if (!stack->len)
    return WS_CUDA_INVALID_VALUE;
  WsLaunchConfig top;
  memcpy(&top, &g_array_index(stack, uint64_t, stack->len - CONFIG_WORDS), sizeof top);
  g_array_set_size(stack, stack->len - CONFIG_WORDS);
  *grid = top.grid;
  *block = top.block;
  *shared = top.shared_bytes;
  *stream = top.stream;
  return WS_CUDA_OK;
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
