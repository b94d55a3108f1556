/* Contexts, limits and the profiler's switch. Every context of the driver API is the primary one. */
#include "tracer/cuda/api.h"

enum { LIMIT_STACK, MAX_STACK_BYTES = 512 << 10, CONTEXT_API_VERSION = 3020, LAZY_LOADING = 2 };

WS_IDLE(cuInit)
WS_IDLE(cudaSetValidDevices)
WS_IDLE(cudaDeviceSetSharedMemConfig)
WS_IDLE(cuCtxSetSharedMemConfig)
WS_IDLE(cudaCtxResetPersistingL2Cache)
WS_IDLE(cuCtxResetPersistingL2Cache)
WS_IDLE(cuDevicePrimaryCtxRelease)
WS_IDLE(cuDevicePrimaryCtxRelease_v2)

static void *current(const WsCuda *cuda) {
  const GPtrArray *stack = cuda->thread->contexts;
  return stack->len ? stack->pdata[stack->len - 1] : NULL;
}

WS_DRIVER(cuCtxPushCurrent_v2, (void *, context)) {
  if (context != &cuda->context)
    return WS_CUDA_INVALID_CONTEXT;
  g_ptr_array_add(cuda->thread->contexts, context);
  cuda->is_active = true;
  return WS_CUDA_OK;
}
WS_ALSO(cuCtxPushCurrent, cuCtxPushCurrent_v2)

WS_DRIVER(cuCtxPopCurrent_v2, (void **, context)) {
  if (!current(cuda))
    return WS_CUDA_INVALID_CONTEXT;
  WS_PUT(context, current(cuda));
  g_ptr_array_remove_index(cuda->thread->contexts, cuda->thread->contexts->len - 1);
  return WS_CUDA_OK;
}
WS_ALSO(cuCtxPopCurrent, cuCtxPopCurrent_v2)

WS_DRIVER(cuCtxSetCurrent, (void *, context)) {
  cuCtxPopCurrent_v2_body(cuda, NULL);
  return context ? cuCtxPushCurrent_v2_body(cuda, context) : WS_CUDA_OK;
}

/* The runtime makes the primary context current in whichever thread uses it. */
static bool is_active(const WsCuda *cuda) {
  return cuda->is_active || cuda->context.buffer_count || cuda->context.images->len;
}

WS_DRIVER(cuCtxGetCurrent, (void **, context)) {
  return WS_GIVE(context, is_active(cuda) ? &cuda->context : NULL);
}

WS_DRIVER(cuDevicePrimaryCtxRetain, (void **, context), (int, device)) {
  cuda->is_active = true;
  return device ? WS_CUDA_INVALID_DEVICE : WS_GIVE(context, &cuda->context);
}

WS_DRIVER(cuDevicePrimaryCtxGetState, (int, device), (int *, flags), (int *, active)) {
  WS_PUT(flags, cuda->flags);
  return device ? WS_CUDA_INVALID_DEVICE : WS_GIVE(active, is_active(cuda));
}

WS_DRIVER(cuCtxCreate_v2, (void **, context), (int, flags), (int, device)) {
  int status = cuDevicePrimaryCtxRetain_body(cuda, context, device);
  cuda->flags = flags;
  return status ? status : cuCtxPushCurrent_v2_body(cuda, *context);
}

WS_DRIVER(cuCtxCreate_v3, (void **, context), (void *, affinity), (int, count), (int, flags), (int, device)) {
  return cuCtxCreate_v2_body(cuda, context, flags, device);
}

WS_DRIVER(cuCtxCreate_v4, (void **, context), (void *, parameters), (int, flags), (int, device)) {
  return cuCtxCreate_v2_body(cuda, context, flags, device);
}

/* Its memory stays, as other handles may mean the same context. */
WS_DRIVER(cuCtxDestroy_v2, (void *, context)) {
  ws_context_synchronise(&cuda->context);
  cuCtxPopCurrent_v2_body(cuda, NULL);
  return context == &cuda->context ? WS_CUDA_OK : WS_CUDA_INVALID_CONTEXT;
}
WS_ALSO(cuCtxDestroy, cuCtxDestroy_v2)

WS_DRIVER(cuCtxGetApiVersion, (void *, context), (int *, version)) {
  return WS_GIVE(version, CONTEXT_API_VERSION);
}

WS_DRIVER(cuCtxGetId, (void *, context), (uint64_t *, id)) {
  return WS_GIVE(id, 1);
}

WS_DRIVER(cuModuleGetLoadingMode, (int *, mode)) {
  return WS_GIVE(mode, LAZY_LOADING);
}

WS_RUNTIME(cudaSetDevice, (int, device)) {
  cuda->is_active |= !device;
  return device ? WS_CUDA_INVALID_DEVICE : WS_CUDA_OK;
}
WS_ALSO(cudaInitDevice, cudaSetDevice)

WS_BOTH(cudaSetDeviceFlags, cuCtxSetFlags, (int, flags)) {
  cuda->flags = flags;
  return WS_CUDA_OK;
}

WS_DRIVER(cuDevicePrimaryCtxSetFlags_v2, (int, device), (int, flags)) {
  return device ? WS_CUDA_INVALID_DEVICE : cudaSetDeviceFlags_body(cuda, flags);
}
WS_ALSO(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2)

WS_BOTH(cudaGetDeviceFlags, cuCtxGetFlags, (int *, flags)) {
  return WS_GIVE(flags, cuda->flags);
}

WS_BOTH(cudaDeviceSetCacheConfig, cuCtxSetCacheConfig, (int, preference)) {
  cuda->cache_preference = preference;
  return WS_CUDA_OK;
}
WS_ALSO(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig)

WS_BOTH(cudaDeviceGetCacheConfig, cuCtxGetCacheConfig, (int *, preference)) {
  return WS_GIVE(preference, cuda->cache_preference);
}
WS_ALSO(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig)

WS_BOTH(cudaDeviceSetLimit, cuCtxSetLimit, (unsigned, limit), (size_t, value)) {
  if (limit >= G_N_ELEMENTS(cuda->limits))
    return WS_CUDA_UNSUPPORTED_LIMIT;
  if (limit == LIMIT_STACK)
    cuda->context.device.stack_bytes = (uint32_t)CLAMP(value, WS_DEFAULT_STACK_BYTES, MAX_STACK_BYTES);
  cuda->limits[limit] = value;
  return WS_CUDA_OK;
}
WS_ALSO(cudaThreadSetLimit, cudaDeviceSetLimit)

WS_BOTH(cudaDeviceGetLimit, cuCtxGetLimit, (size_t *, value), (unsigned, limit)) {
  /* The stack, printf's buffer, malloc's heap, two of dynamic parallelism, and L2's fetch size. */
  static const uint64_t defaults[G_N_ELEMENTS(cuda->limits)] = {1024, 1 << 20, 8 << 20, 2, 2048, 64};
  if (limit >= G_N_ELEMENTS(defaults))
    return WS_CUDA_UNSUPPORTED_LIMIT;
  return WS_GIVE(value, cuda->limits[limit] ? cuda->limits[limit] : defaults[limit]);
}
WS_ALSO(cudaThreadGetLimit, cudaDeviceGetLimit)

WS_BOTH(cudaDeviceSynchronize, cuCtxSynchronize, WS_NOTHING) {
  ws_context_synchronise(&cuda->context);
  return WS_CUDA_OK;
}
WS_ALSO(cudaThreadSynchronize, cudaDeviceSynchronize)
WS_ALSO(cuCtxSynchronize_v2, cuCtxSynchronize)

WS_BOTH(cudaDeviceReset, cuDevicePrimaryCtxReset_v2, WS_NOTHING) {
  ws_context_reset(&cuda->context);
  memset(cuda->limits, 0, sizeof cuda->limits);
  cuda->flags = cuda->cache_preference = cuda->thread->last_error = 0;
  cuda->pool = &cuda->default_pool;
  return WS_CUDA_OK;
}
WS_ALSO(cudaThreadExit, cudaDeviceReset)
WS_ALSO(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2)

WS_BOTH(cudaProfilerStart, cuProfilerStart, WS_NOTHING) {
  cuda->context.profiling = true;
  return WS_CUDA_OK;
}

WS_BOTH(cudaProfilerStop, cuProfilerStop, WS_NOTHING) {
  cuda->context.profiling = !cuda->context.options->waits_for_profiler;
  return WS_CUDA_OK;
}
