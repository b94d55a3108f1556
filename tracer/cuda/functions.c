/* A kernel's attributes and its occupancy. */
#include "tracer/cuda/launch.h"

/* CUfunction_attribute; cudaFuncAttributes has them from REGISTERS on in the same order. */
enum {
  MAX_THREADS,
  STATIC_SHARED,
  CONSTANT_BYTES,
  LOCAL_BYTES,
  REGISTERS,
  PTX_VERSION,
  BINARY_VERSION,
  CACHE_MODE,
  MAX_DYNAMIC_SHARED,
  CARVEOUT,
  NEEDS_CLUSTER,
  CLUSTER_X,
  CLUSTER_Y,
  CLUSTER_Z,
  LARGE_CLUSTERS,
  CLUSTER_POLICY,
};

/* cudaFuncAttributes */
typedef struct {
  size_t shared_bytes, constant_bytes, local_bytes;
  int32_t max_threads, from_registers[CLUSTER_Z - REGISTERS + 1], cluster_policy, large_clusters,
      reserved[16];
} FunctionAttributes;

#define KERNEL_OR_FAIL(kernel, function) \
  WsEntry *kernel = ws_cuda_kernel(cuda, function); \
  if (!(kernel)) \
  return cuda->is_driver ? WS_CUDA_INVALID_HANDLE : WS_CUDA_INVALID_FUNCTION

static int attribute_of(const WsContext *context, const WsEntry *kernel, unsigned attribute) {
  const uint32_t *cluster = kernel->cluster[0] ? kernel->cluster : kernel->info.cluster;
  const WsSection *constants = ws_cubin_section(ws_module_cubin(kernel->image->module), ".nv.constant3", "");
  switch (attribute) {
  case MAX_THREADS: return (int)ws_entry_max_threads(context, kernel);
  case STATIC_SHARED: return (int)kernel->static_shared;
  case CONSTANT_BYTES: return constants ? (int)constants->size : 0;
  case LOCAL_BYTES: return (int)kernel->info.stack_bytes;
  case REGISTERS: return (int)kernel->info.registers;
  case PTX_VERSION:
  case BINARY_VERSION: return (int)kernel->arch;
  case MAX_DYNAMIC_SHARED: return (int)ws_entry_dynamic_shared_limit(kernel);
  case CARVEOUT: return kernel->carveout_percent;
  case CLUSTER_X:
  case CLUSTER_Y:
  case CLUSTER_Z: return (int)cluster[attribute - CLUSTER_X];
  case LARGE_CLUSTERS: return kernel->large_clusters;
  case CLUSTER_POLICY: return kernel->cluster_policy;
  default: return 0;
  }
}

WS_DRIVER(cuFuncGetAttribute, (int *, value), (unsigned, attribute), (const void *, function)) {
  KERNEL_OR_FAIL(kernel, function);
  return attribute > CLUSTER_POLICY ? WS_CUDA_INVALID_VALUE
                                    : WS_GIVE(value, attribute_of(&cuda->context, kernel, attribute));
}
WS_ALSO(cuKernelGetAttribute, cuFuncGetAttribute)

WS_RUNTIME(cudaFuncGetAttributes, (FunctionAttributes *, attributes), (const void *, function)) {
  KERNEL_OR_FAIL(kernel, function);
  const WsContext *context = &cuda->context;
  FunctionAttributes found = {kernel->static_shared,
                              (size_t)attribute_of(context, kernel, CONSTANT_BYTES),
                              kernel->info.stack_bytes,
                              attribute_of(context, kernel, MAX_THREADS),
                              .cluster_policy = kernel->cluster_policy,
                              .large_clusters = kernel->large_clusters};
  for (unsigned i = REGISTERS; i <= CLUSTER_Z; i++)
    found.from_registers[i - REGISTERS] = attribute_of(context, kernel, i);
  return WS_GIVE(attributes, found);
}

WS_BOTH(cudaFuncSetAttribute, cuFuncSetAttribute, (const void *, function), (int, attribute), (int, value)) {
  KERNEL_OR_FAIL(kernel, function);
  if (value < (attribute == CARVEOUT ? -1 : 0) || (attribute == CARVEOUT && value > 100) ||
      (attribute == MAX_DYNAMIC_SHARED &&
       (uint32_t)value + kernel->static_shared > ws_max_shared_bytes(&cuda->context.device.gpu)))
    return WS_CUDA_INVALID_VALUE;
  switch (attribute) {
  case MAX_DYNAMIC_SHARED: kernel->max_dynamic_shared = value; break;
  case CARVEOUT: kernel->carveout_percent = value; break;
  case NEEDS_CLUSTER: break;
  case CLUSTER_X:
  case CLUSTER_Y:
  case CLUSTER_Z: kernel->cluster[attribute - CLUSTER_X] = (uint32_t)value; break;
  case LARGE_CLUSTERS: kernel->large_clusters = value; break;
  case CLUSTER_POLICY: kernel->cluster_policy = value; break;
  default: return WS_CUDA_INVALID_VALUE;
  }
  return WS_CUDA_OK;
}
WS_ALSO(cudaKernelSetAttributeForDevice, cudaFuncSetAttribute)

WS_DRIVER(cuKernelSetAttribute, (int, attribute), (int, value), (const void *, kernel)) {
  return cudaFuncSetAttribute_body(cuda, kernel, attribute, value);
}

WS_BOTH(cudaFuncSetCacheConfig, cuFuncSetCacheConfig, (const void *, function), (unsigned, preference)) {
  return preference > 3
             ? WS_CUDA_INVALID_VALUE
             : cudaFuncSetAttribute_body(cuda, function, CARVEOUT, ws_carveout_of_preference(preference));
}
WS_ALSO(cuKernelSetCacheConfig, cuFuncSetCacheConfig)
WS_IDLE(cudaFuncSetSharedMemConfig)
WS_IDLE(cuFuncSetSharedMemConfig)
WS_IDLE(cuFuncLoad)

WS_DRIVER(cuFuncIsLoaded, (int *, state)) {
  return WS_GIVE(state, 1);
}

WS_BOTH(cudaFuncGetName, cuFuncGetName, (const char **, name), (const void *, function)) {
  KERNEL_OR_FAIL(kernel, function);
  return WS_GIVE(name, kernel->name);
}
WS_ALSO(cuKernelGetName, cuFuncGetName)

WS_DRIVER(cuFuncGetModule, (WsImage **, module), (const void *, function)) {
  KERNEL_OR_FAIL(kernel, function);
  return WS_GIVE(module, kernel->image);
}
WS_ALSO(cuKernelGetLibrary, cuFuncGetModule)

WS_BOTH(cudaFuncGetParamInfo, cuFuncGetParamInfo, (const void *, function), (size_t, index),
        (size_t *, offset), (size_t *, size)) {
  KERNEL_OR_FAIL(kernel, function);
  if (index >= kernel->info.parameters->len)
    return WS_CUDA_INVALID_VALUE;
  WS_PUT(size, g_array_index(kernel->info.parameters, WsParameter, index).size);
  return WS_GIVE(offset, g_array_index(kernel->info.parameters, WsParameter, index).offset);
}
WS_ALSO(cuKernelGetParamInfo, cuFuncGetParamInfo)

WS_BOTH(cudaOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor,
        (uint32_t *, ctas), (const void *, function), (uint32_t, threads), (size_t, shared)) {
  KERNEL_OR_FAIL(kernel, function);
  return WS_GIVE(ctas, ws_entry_ctas_per_sm(&cuda->context, kernel, threads, shared));
}
WS_ALSO(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, cudaOccupancyMaxActiveBlocksPerMultiprocessor)
WS_ALSO(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, cuOccupancyMaxActiveBlocksPerMultiprocessor)

WS_BOTH(cudaOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock,
        (size_t *, shared), (const void *, function), (uint32_t, ctas), (uint32_t, threads)) {
  KERNEL_OR_FAIL(kernel, function);
  size_t low = 0;
  for (size_t high = ws_entry_dynamic_shared_limit(kernel) + 1ULL; high - low > 1;) {
    size_t middle = (low + high) / 2;
    *(ws_entry_ctas_per_sm(&cuda->context, kernel, threads, middle) >= ctas ? &low : &high) = middle;
  }
  return WS_GIVE(shared, low);
}

typedef size_t (*SharedOfBlock)(int threads);

WS_DRIVER(cuOccupancyMaxPotentialBlockSize, (uint32_t *, grid), (uint32_t *, block), (const void *, function),
          (SharedOfBlock, shared_of), (size_t, shared), (uint32_t, limit)) {
  KERNEL_OR_FAIL(kernel, function);
  uint32_t most = ws_entry_max_threads(&cuda->context, kernel), best_ctas = 0, best = 0;
  for (uint32_t threads = limit ? MIN(limit, most) : most; threads;
       threads = (threads - 1) / WS_LANES * WS_LANES) {
    uint32_t ctas =
        ws_entry_ctas_per_sm(&cuda->context, kernel, threads, shared_of ? shared_of((int)threads) : shared);
    if (ctas * threads > best_ctas * best) {
      best_ctas = ctas;
      best = threads;
    }
  }
  WS_PUT(grid, best_ctas * cuda->context.device.gpu.sm.count);
  return WS_GIVE(block, best);
}
WS_ALSO(cuOccupancyMaxPotentialBlockSizeWithFlags, cuOccupancyMaxPotentialBlockSize)

/* `size` is 0 for the cluster that the launch or the kernel states. */
static uint32_t resident_clusters(WsCuda *cuda, const WsLaunchConfig *config, const void *function,
                                  uint32_t size) {
  WsWork work;
  ws_kernel_work(cuda, config, function, NULL, NULL, &work);
  g_bytes_unref(work.data);
  WsEmulation emulation = ws_kernel_emulation(&cuda->context, &work.kernel);
  WsLaunch *launch = &emulation.launch, checked;
  const WsEntry *kernel = work.kernel.entry;
  const uint32_t *stated = kernel->info.cluster;
  if (size || !launch->cluster.x)
    launch->cluster =
        size ? (WsDim3){size, 1, 1} : (WsDim3){MAX(stated[0], 1), MAX(stated[1], 1), MAX(stated[2], 1)};
  launch->grid = launch->cluster;
  uint32_t clusters = 0;
  bool allowed = kernel->large_clusters || ws_dim3_volume(launch->cluster) <= WS_LARGEST_PORTABLE_CLUSTER;
  return allowed && ws_emulation_check(&emulation, &checked, &clusters, NULL) ? clusters : 0;
}

WS_BOTH(cudaOccupancyMaxActiveClusters, cuOccupancyMaxActiveClusters, (uint32_t *, clusters),
        (const void *, function), (const WsLaunchConfig *, config)) {
  KERNEL_OR_FAIL(kernel, function);
  return WS_GIVE(clusters, resident_clusters(cuda, config, function, 0));
}

WS_BOTH(cudaOccupancyMaxPotentialClusterSize, cuOccupancyMaxPotentialClusterSize, (uint32_t *, size),
        (const void *, function), (const WsLaunchConfig *, config)) {
  KERNEL_OR_FAIL(kernel, function);
  uint32_t largest = WS_CUDA_MAX_CLUSTER;
  while (largest && !resident_clusters(cuda, config, function, largest))
    largest--;
  return WS_GIVE(size, largest);
}
