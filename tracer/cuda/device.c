/* The one device, described from the GPU's config, and the few driver calls that programs make. */
#include "tracer/cuda/runtime.h"

#include "tracer/emulator/tensor_map.h"

enum {
  PROPERTIES_BYTES = 1008,
  NAME_BYTES = 256,
  LIMIT_STACK = 0,
  MAX_STACK_BYTES = 512 << 10,
  OTHER_LIMITS = 8 << 20, /* the driver's default for the heap of malloc() */
  MAX_PROPERTIES = 48,
};

/* A cudaDeviceAttr, and its field in cudaDeviceProp; 0 where it is not one or the other. */
typedef struct {
  uint16_t attribute, offset, bytes;
  uint64_t value;
} Property;

typedef struct {
  Property items[MAX_PROPERTIES];
} Properties;

uint32_t ws_max_shared_bytes(const WsGpu *gpu) {
  uint64_t largest = gpu->shared.carveouts.items[gpu->shared.carveouts.count - 1] * 1024ULL;
  return (uint32_t)(largest - MIN(gpu->shared.reserved, largest));
}

static Properties properties_of(const WsGpu *gpu) {
  return (Properties){{
      {0, 288, 8, gpu->dram.capacity},
      {8, 296, 8, WS_DEFAULT_SHARED_LIMIT}, /* shared memory a CTA, by default */
      {12, 304, 4, MIN(gpu->sm.registers, 65536)},
      {10, 308, 4, WS_LANES},
      {11, 312, 8, INT32_MAX},          /* pitch */
      {1, 320, 4, WS_CUDA_MAX_THREADS}, /* threads a CTA, then in x, y and z */
      {2, 324, 4, WS_CUDA_MAX_THREADS},
      {3, 328, 4, WS_CUDA_MAX_THREADS},
      {4, 332, 4, WS_CUDA_MAX_BLOCK_Z},
      {5, 336, 4, INT32_MAX}, /* CTAs in x, y and z */
      {6, 340, 4, WS_CUDA_MAX_GRID_YZ},
      {7, 344, 4, WS_CUDA_MAX_GRID_YZ},
      {9, 352, 8, 64 << 10}, /* constant memory */
      {75, 360, 4, gpu->gpu.arch / 10},
      {76, 364, 4, gpu->gpu.arch % 10},
      {14, 368, 8, 512}, /* texture alignment */
      {16, 384, 4, gpu->sm.count},
      {19, 392, 4, 1}, /* mapped host memory */
      {31, 560, 4, 1}, /* concurrent kernels */
      {40, 584, 4, 2}, /* copy engines */
      {41, 588, 4, 1}, /* unified addressing */
      {37, 592, 4, (uint64_t)gpu->dram.channels * gpu->dram.channel_bits},
      {38, 596, 4, gpu->l2.size},
      {39, 604, 4, (uint64_t)gpu->sm.max_warps * WS_LANES},
      {81, 624, 8, ws_max_shared_bytes(gpu) + gpu->shared.reserved},
      {82, 632, 4, gpu->sm.registers},
      {83, 636, 4, 1}, /* managed memory */
      {89, 656, 4, 1}, /* concurrent access to it */
      {95, 668, 4, 1}, /* cooperative launch */
      {97, 672, 8, ws_max_shared_bytes(gpu)},
      {106, 688, 4, gpu->sm.max_ctas},
      {111, 696, 8, gpu->shared.reserved},
      {115, 720, 4, 1}, /* cudaMallocAsync */
      {120, 748, 4, gpu->gpc.max_cluster > 1},
      {13, 0, 0, (uint64_t)(gpu->sm.clock_mhz * 1000)},
      {36, 0, 0, (uint64_t)(gpu->dram.clock_mhz * 500 * gpu->dram.transfers_per_clock)},
  }};
}

WS_API(int, cudaSetDevice, int device) {
  WS_ENTER;
  return device ? ws_runtime_fail(runtime, WS_CUDA_INVALID_DEVICE) : WS_CUDA_OK;
}

WS_API(int, cudaGetDeviceProperties, char *fields, int device) {
  WS_ENTER;
  Properties properties = properties_of(&runtime->device.gpu);
  memset(fields, 0, PROPERTIES_BYTES);
  g_snprintf(fields, NAME_BYTES, "warpsim %s", runtime->device.gpu.name);
  for (const Property *property = properties.items; property < properties.items + MAX_PROPERTIES; property++)
    memcpy(fields + property->offset, &property->value, property->bytes);
  return cudaSetDevice(device);
}

/* Features that are not listed are absent. */
WS_API(int, cudaDeviceGetAttribute, int *value, int attribute, int device) {
  WS_ENTER;
  Properties properties = properties_of(&runtime->device.gpu);
  *value = 0;
  for (const Property *property = properties.items; property < properties.items + MAX_PROPERTIES; property++)
    *value = property->attribute == attribute ? (int)property->value : *value;
  return cudaSetDevice(device);
}

#define ANSWER(name, answer) \
  WS_API(int, name, int *value) { \
    *value = (answer); \
    return WS_CUDA_OK; \
  }

ANSWER(cudaGetDevice, 0)
ANSWER(cudaChooseDevice, 0)
ANSWER(cudaGetDeviceFlags, 0)
ANSWER(cudaDeviceGetCacheConfig, 0)
ANSWER(cudaDeviceCanAccessPeer, 0)
ANSWER(cudaGetDeviceCount, 1)
ANSWER(cudaDriverGetVersion, WS_CUDA_VERSION)
ANSWER(cudaRuntimeGetVersion, WS_CUDA_VERSION)
ANSWER(cuDriverGetVersion, WS_CUDA_VERSION)

WS_API(int, cudaDeviceGetStreamPriorityRange, int *least, int *greatest) {
  if (least)
    *least = 0;
  if (greatest)
    *greatest = 0;
  return WS_CUDA_OK;
}

WS_API(int, cudaStreamGetPriority, void *stream G_GNUC_UNUSED, int *priority) {
  return cudaDeviceGetStreamPriorityRange(priority, NULL);
}

WS_API(int, cudaDeviceSetLimit, int limit, size_t value) {
  WS_ENTER;
  if (limit == LIMIT_STACK)
    runtime->device.stack_bytes = (uint32_t)CLAMP(value, WS_DEFAULT_STACK_BYTES, MAX_STACK_BYTES);
  return WS_CUDA_OK;
}

WS_API(int, cudaDeviceGetLimit, size_t *value, int limit) {
  WS_ENTER;
  *value = limit == LIMIT_STACK ? runtime->device.stack_bytes : OTHER_LIMITS;
  return WS_CUDA_OK;
}

WS_API_IDLE(cudaSetDeviceFlags)
WS_API_IDLE(cudaInitDevice)
WS_API_IDLE(cudaDeviceSetCacheConfig)
WS_API_IDLE(cudaDeviceSetSharedMemConfig)
WS_API_IDLE(cudaFuncSetSharedMemConfig)
WS_API_IDLE(cudaCtxResetPersistingL2Cache)
WS_API_IDLE(cuInit)

WS_API(int, cudaGetDriverEntryPointByVersion, const char *name, void **function,
       unsigned version G_GNUC_UNUSED, uint64_t flags G_GNUC_UNUSED, int *status) {
  *function = ws_runtime_entry_point(name);
  if (!*function)
    ws_runtime_unsupported(name);
  if (status)
    *status = 0;
  return WS_CUDA_OK;
}

WS_API(int, cudaGetDriverEntryPoint, const char *name, void **function, uint64_t flags, int *status) {
  return cudaGetDriverEntryPointByVersion(name, function, 0, flags, status);
}

/* NVIDIA's own runtime asks for this first, so it is running: we could not redirect it. */
WS_API(int, cuGetProcAddress_v2, void) {
  ws_runtime_stop("the program has NVIDIA's static CUDA runtime inside and is stripped, or it uses a library "
                  "such as cuBLAS that has. Link it with nvcc -cudart shared, or do not strip it; for such "
                  "libraries see the NVBit route in docs/tracing.md");
}

WS_API(int, cuGetExportTable, void) {
  return cuGetProcAddress_v2();
}

WS_API(int, cuTensorMapEncodeTiled, uint8_t *bytes, uint32_t type, uint32_t rank, uint64_t address,
       const uint64_t *sizes, const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
       uint32_t interleave, uint32_t swizzle, uint32_t promotion G_GNUC_UNUSED, uint32_t fill) {
  /* The driver numbers three types differently from PTX. */
  static const uint8_t types[WS_ELEMENT_TYPES] = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12, 13, 14, 15};
  if (swizzle > 3)
    ws_runtime_unsupported("cuTensorMapEncodeTiled with a swizzle atom of 32 or 64 bytes");
  if (type >= WS_ELEMENT_TYPES || !rank || rank > WS_TENSOR_MAX_RANK || address % 16 || interleave > 2)
    return WS_CUDA_INVALID_VALUE;
  WsTensorMap map = {address, rank, types[type], interleave, swizzle, fill != 0};
  for (unsigned i = 0; i < rank; i++) {
    map.sizes[i] = sizes[i];
    map.strides[i] = i ? strides[i - 1] : 0;
    map.box[i] = box[i];
    map.steps[i] = steps[i];
    if ((sizes[i] - 1) >> 32 || map.strides[i] % 16 || map.strides[i] >> 40 || box[i] - 1 > 255 ||
        steps[i] - 1 > 7)
      return WS_CUDA_INVALID_VALUE;
  }
  ws_tensor_map_encode(&map, bytes);
  return WS_CUDA_OK;
}
