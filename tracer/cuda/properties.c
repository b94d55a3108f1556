/* The one device, described from the GPU's config. */
#include "tracer/cuda/api.h"

#include "base/hash.h"

enum {
  NAME_BYTES = 256,
  UUID_BYTES = 16,
  ATTRIBUTES = 160,
  PROPERTIES_BYTES = 1008,
  PROPERTIES_BYTES_12 = 1032
};
#define PCI_BUS_ID "0000:01:00.0"

/* The fields of cudaDeviceProp from totalGlobalMem on, in order, as the cudaDeviceAttr that each holds.
 * WIDE marks a size_t, and OLD a field that CUDA 13 dropped. */
enum { WIDE = 1 << 8, OLD = 1 << 9, FIRST_FIELD = 288, TOTAL_MEMORY = 0 };
// clang-format off
static const uint16_t FIELDS[] = {
    TOTAL_MEMORY | WIDE, 8 | WIDE, 12, 10, 11 | WIDE, 1, 2, 3, 4, 5, 6, 7, 13 | OLD, 9 | WIDE, 75, 76, 14 | WIDE,
    51 | WIDE, 15 | OLD, 16, 17 | OLD, 18, 19, 20 | OLD,
    /* textures, then surfaces */
    21, 77, 69 | OLD, 22, 23, 73, 74, 70, 71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54,
    55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 30 | WIDE,
    31, 32, 33, 34, 50, 35, 40, 41, 36 | OLD, 37, 38, 108, 39, 78, 79, 80, 81 | WIDE, 82, 83, 84, 85, 86, 87 | OLD,
    88, 89, 90, 91, 95, 96 | OLD, 97 | WIDE, 100, 101, 106, 109, 111 | WIDE, 99, 112, 113, 114, 115, 116, 117, 118,
    119, 121, 125, 120};
// clang-format on

/* Features that are not listed are absent. */
static uint64_t attribute_of(const WsGpu *gpu, unsigned attribute) {
  enum { K = 1024 };
  // clang-format off
  const uint64_t values[ATTRIBUTES] = {
      [TOTAL_MEMORY] = gpu->dram.capacity,
      /* threads a CTA, then in x, y and z; CTAs in x, y and z */
      [1] = WS_CUDA_MAX_THREADS, WS_CUDA_MAX_THREADS, WS_CUDA_MAX_THREADS, WS_CUDA_MAX_BLOCK_Z,
      [5] = INT32_MAX, WS_CUDA_MAX_GRID_YZ, WS_CUDA_MAX_GRID_YZ,
      [8] = WS_DEFAULT_SHARED_LIMIT,
      [9] = 64 << 10, /* constant memory */
      [10] = WS_LANES,
      [11] = INT32_MAX, /* pitch */
      [12] = MIN(gpu->sm.registers, 65536),
      [13] = (uint64_t)(gpu->sm.clock_mhz * 1000),
      [14] = 512, [30] = 512, [51] = 32, /* the alignment of textures, surfaces and their rows */
      [15] = 1, [31] = 1, [40] = 2, /* copies overlap kernels, and kernels each other; copy engines */
      [16] = gpu->sm.count,
      [18] = gpu->host_link.shares_memory,
      [19] = 1, [41] = 1, [91] = 1, [99] = 1, /* mapped and registered host memory, at the host's addresses */
      /* the largest textures and surfaces */
      [21] = 128ULL * K, 128ULL * K, 64ULL * K, 16ULL * K, 16ULL * K, 16ULL * K, 32ULL * K, 32ULL * K, 2ULL * K,
      [42] = 32ULL * K, 2ULL * K, 1, 32ULL * K, 32ULL * K, 8ULL * K, 8ULL * K, 32ULL * K,
      [52] = 32ULL * K, 32ULL * K, 2046, 32ULL * K, 128ULL * K, 64ULL * K, 16ULL * K, 16ULL * K, 16ULL * K,
      [61] = 32ULL * K, 2ULL * K, 32ULL * K, 32ULL * K, 2ULL * K, 32ULL * K, 32ULL * K, 2046,
      [69] = 1 << 28, 128ULL * K, 65000, 2097120, 32ULL * K, 32ULL * K, [77] = 32ULL * K,
      [33] = 1, /* PCI bus */
      [36] = (uint64_t)(gpu->dram.clock_mhz * 500 * gpu->dram.transfers_per_clock),
      [37] = (uint64_t)gpu->dram.channels * gpu->dram.channel_bits,
      [38] = gpu->l2.size,
      [39] = (uint64_t)gpu->sm.max_warps * WS_LANES,
      [75] = gpu->gpu.arch / 10, gpu->gpu.arch % 10,
      [78] = 1, 1, 1, /* stream priorities; L1 holds global and local memory */
      [81] = ws_max_shared_bytes(gpu) + gpu->shared.reserved,
      [82] = gpu->sm.registers,
      [83] = 1, [89] = 1, /* managed memory, and concurrent access to it */
      [87] = (uint64_t)(gpu->sm.fp32_lanes / MAX(gpu->sm.fp64_lanes, 1)),
      [90] = 1, [95] = 1, /* preemption; cooperative launch */
      [97] = ws_max_shared_bytes(gpu),
      [102] = 1, [115] = 1, /* virtual memory; memory pools */
      [106] = gpu->sm.max_ctas,
      [108] = gpu->l2.size / 8 * 5, 128 << 20, /* the most that may persist in L2, and its window */
      [111] = gpu->shared.reserved,
      [120] = gpu->gpc.max_cluster > 1,
      [126] = 1, /* memory synchronisation domains */
      [127] = gpu->gpu.arch >= 90, /* tensor maps */
  };
  // clang-format on
  return values[attribute];
}

static int check_device(int device) {
  return device ? WS_CUDA_INVALID_DEVICE : WS_CUDA_OK;
}

WS_BOTH(cudaDeviceGetAttribute, cuDeviceGetAttribute, (int *, value), (int, attribute), (int, device)) {
  if (device || attribute < 1 || attribute >= ATTRIBUTES)
    return device ? WS_CUDA_INVALID_DEVICE : WS_CUDA_INVALID_VALUE;
  return WS_GIVE(value, (int)attribute_of(&cuda->context.device.gpu, (unsigned)attribute));
}

WS_DRIVER(cuDeviceGetName, (char *, name), (int, length), (int, device)) {
  g_snprintf(name, (gulong)MAX(length, 0), "warpsim %s", cuda->context.device.gpu.name);
  return check_device(device);
}

WS_DRIVER(cuDeviceGetUuid, (char *, uuid), (int, device)) {
  const char *name = cuda->context.device.gpu.name;
  memcpy(uuid, (uint64_t[]){ws_hash_bytes(0, name, strlen(name)), ws_hash_bytes(1, name, strlen(name))},
         UUID_BYTES);
  return check_device(device);
}
WS_ALSO(cuDeviceGetUuid_v2, cuDeviceGetUuid)

static int describe(WsCuda *cuda, char *fields, int device, bool is_12) {
  if (!fields || device)
    return device ? WS_CUDA_INVALID_DEVICE : WS_CUDA_INVALID_VALUE;
  memset(fields, 0, is_12 ? PROPERTIES_BYTES_12 : PROPERTIES_BYTES);
  cuDeviceGetName_body(cuda, fields, NAME_BYTES, 0);
  cuDeviceGetUuid_body(cuda, fields + NAME_BYTES, 0);
  for (size_t i = 0, at = FIRST_FIELD; i < G_N_ELEMENTS(FIELDS); i++) {
    if (FIELDS[i] & OLD && !is_12)
      continue;
    size_t bytes = FIELDS[i] & WIDE ? sizeof(size_t) : sizeof(int);
    at = ws_align(at, bytes);
    memcpy(fields + at, &(uint64_t){attribute_of(&cuda->context.device.gpu, FIELDS[i] % WIDE)}, bytes);
    at += bytes;
  }
  return WS_CUDA_OK;
}

WS_RUNTIME(cudaGetDeviceProperties, (char *, fields), (int, device)) {
  return describe(cuda, fields, device, false);
}

/* CUDA 12's name for it. */
WS_RUNTIME(cudaGetDeviceProperties_v2, (char *, fields), (int, device)) {
  return describe(cuda, fields, device, true);
}

WS_DRIVER(cuDeviceTotalMem_v2, (size_t *, bytes), (int, device)) {
  return device ? WS_CUDA_INVALID_DEVICE : WS_GIVE(bytes, cuda->context.device.gpu.dram.capacity);
}

WS_DRIVER(cuDeviceComputeCapability, (int *, major), (int *, minor), (int, device)) {
  WS_PUT(major, (int)cuda->context.device.gpu.gpu.arch / 10);
  WS_PUT(minor, (int)cuda->context.device.gpu.gpu.arch % 10);
  return check_device(device);
}

WS_BOTH(cudaDeviceGetPCIBusId, cuDeviceGetPCIBusId, (char *, text), (int, length), (int, device)) {
  g_strlcpy(text, PCI_BUS_ID, (gsize)MAX(length, 0));
  return check_device(device);
}

WS_BOTH(cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId, (int *, device), (const char *, text)) {
  return text && g_str_equal(text, PCI_BUS_ID) ? WS_GIVE(device, 0) : WS_CUDA_INVALID_DEVICE;
}

WS_BOTH(cudaDeviceGetTexture1DLinearMaxWidth, cuDeviceGetTexture1DLinearMaxWidth, (size_t *, width)) {
  return WS_GIVE(width, attribute_of(&cuda->context.device.gpu, 69));
}

#define ANSWER(name, driver_name, answer) \
  WS_BOTH(name, driver_name, (int *, value)) { \
    return WS_GIVE(value, answer); \
  }

ANSWER(cudaGetDeviceCount, cuDeviceGetCount, 1)
ANSWER(cudaDriverGetVersion, cuDriverGetVersion, WS_CUDA_VERSION)
ANSWER(cudaGetDevice, cuCtxGetDevice, 0)
ANSWER(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer, 0)
ANSWER(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig, 1) /* banks of four bytes */
WS_ALSO(cudaRuntimeGetVersion, cudaDriverGetVersion)
WS_ALSO(cudaChooseDevice, cudaGetDevice)
WS_ALSO(cuCtxGetDevice_v2, cuCtxGetDevice)

WS_DRIVER(cuDeviceGet, (int *, device), (int, ordinal)) {
  return ordinal ? WS_CUDA_INVALID_DEVICE : WS_GIVE(device, 0);
}

/* There is no second device. */
WS_RUNTIME(cudaDeviceEnablePeerAccess, WS_NOTHING) {
  return WS_CUDA_INVALID_DEVICE;
}
WS_ALSO(cudaDeviceDisablePeerAccess, cudaDeviceEnablePeerAccess)
WS_ALSO(cudaDeviceGetP2PAttribute, cudaDeviceEnablePeerAccess)
