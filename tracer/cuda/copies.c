/* Allocations, copies and fills. */
#include "tracer/cuda/runtime.h"

enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, DEVICE_TO_DEVICE = 3, PITCH_ALIGNMENT = 512 };

static int allocate(uint64_t *pointer, size_t bytes, WsMemoryKind kind) {
  WS_ENTER;
  *pointer = bytes ? ws_device_allocate(runtime->device.memory, bytes, kind) : 0;
  return *pointer || !bytes ? WS_CUDA_OK : ws_runtime_fail(runtime, WS_CUDA_OUT_OF_MEMORY);
}

static int release(uint64_t address) {
  WS_ENTER;
  if (runtime->capture)
    ws_runtime_unsupported("freeing memory during a stream capture");
  return !address || ws_device_release(runtime->device.memory, address)
             ? WS_CUDA_OK
             : ws_runtime_fail(runtime, WS_CUDA_INVALID_VALUE);
}

#define ALLOCATOR(name, kind) \
  WS_API(int, name, uint64_t *pointer, size_t bytes) { \
    return allocate(pointer, bytes, kind); \
  }
#define RELEASER(name) \
  WS_API(int, name, uint64_t address) { \
    return release(address); \
  }

ALLOCATOR(cudaMalloc, WS_MEMORY_DEVICE)
ALLOCATOR(cudaMallocAsync, WS_MEMORY_DEVICE)
ALLOCATOR(cudaMallocFromPoolAsync, WS_MEMORY_DEVICE)
ALLOCATOR(cudaMallocManaged, WS_MEMORY_MANAGED)
ALLOCATOR(cudaMallocHost, WS_MEMORY_HOST)
ALLOCATOR(cudaHostAlloc, WS_MEMORY_HOST)
RELEASER(cudaFree)
RELEASER(cudaFreeAsync)
RELEASER(cudaFreeHost)
RELEASER(cudaHostUnregister)

WS_API(int, cudaMallocPitch, uint64_t *pointer, size_t *pitch, size_t width, size_t height) {
  *pitch = ws_align(width, PITCH_ALIGNMENT);
  size_t bytes = 0;
  return allocate(pointer, g_size_checked_mul(&bytes, *pitch, height) ? bytes : SIZE_MAX, WS_MEMORY_DEVICE);
}

WS_API(int, cudaHostRegister, uint64_t address, size_t bytes) {
  WS_ENTER;
  ws_device_register(runtime->device.memory, address, bytes, WS_MEMORY_HOST);
  return WS_CUDA_OK;
}

WS_API(int, cudaHostGetDevicePointer, void **device, void *host) {
  *device = host;
  return WS_CUDA_OK;
}

WS_API(int, cudaMemGetInfo, size_t *available, size_t *total) {
  WS_ENTER;
  *total = runtime->device.gpu.dram.capacity;
  *available = *total - ws_device_bytes_used(runtime->device.memory);
  return WS_CUDA_OK;
}

static const WsAllocation *holder(const WsRuntime *runtime, uint64_t address) {
  const WsAllocation *nearest = ws_device_nearest(runtime->device.memory, address);
  return ws_allocation_holds(nearest, address, 1) ? nearest : NULL;
}

/* The start of cudaPointerAttributes. */
typedef struct {
  int32_t kind, device;
  uint64_t on_device, on_host;
} PointerAttributes;

WS_API(int, cudaPointerGetAttributes, PointerAttributes *attributes, uint64_t address) {
  WS_ENTER;
  const WsAllocation *allocation = holder(runtime, address);
  int32_t kind = allocation ? (int32_t)allocation->kind : 0;
  *attributes = (PointerAttributes){kind, 0, kind ? address : 0, kind == WS_MEMORY_DEVICE ? 0 : address};
  return WS_CUDA_OK;
}

/* What is on the device must lie within one allocation. Returns whether it is there. */
static bool check(const WsRuntime *runtime, uint64_t address, uint64_t bytes, bool must_be_device) {
  const WsAllocation *allocation = holder(runtime, address);
  if (allocation ? !ws_allocation_holds(allocation, address, bytes) : must_be_device)
    ws_runtime_stop("out-of-bounds copy or memset after %u launches: no allocation holds %" G_GUINT64_FORMAT
                    " bytes at 0x%" G_GINT64_MODIFIER "x. Check its size and direction",
                    runtime->launches, bytes, address);
  return allocation && allocation->kind != WS_MEMORY_HOST;
}

typedef struct {
  uint64_t to, to_pitch, from, from_pitch, width, height;
  int kind;
  int fill; /* 0 to 255 in place of a source; else -1 */
  bool waits;
} Move;

static void run_move(WsRuntime *runtime, const void *data) {
  const Move *job = data;
  uint64_t span = (job->height - 1) * job->to_pitch + job->width;
  bool to_device =
      check(runtime, job->to, span, job->kind == HOST_TO_DEVICE || job->kind == DEVICE_TO_DEVICE);
  if (job->fill < 0)
    check(runtime, job->from, (job->height - 1) * job->from_pitch + job->width,
          job->kind == DEVICE_TO_HOST || job->kind == DEVICE_TO_DEVICE);
  for (size_t row = 0; row < job->height; row++) {
    uint8_t *to = ws_device_pointer(job->to + row * job->to_pitch);
    if (job->fill < 0)
      memmove(to, ws_device_pointer(job->from + row * job->from_pitch), job->width);
    else
      memset(to, job->fill, job->width);
  }
  if (job->waits)
    ws_runtime_record(runtime, (WsCommand){WS_COMMAND_SYNC});
  if (to_device)
    ws_runtime_record(runtime, (WsCommand){WS_COMMAND_COPY, NULL, job->to, span});
}

static int move(Move job) {
  WS_ENTER;
  if (job.height > 1 && job.width > (job.fill < 0 ? MIN(job.to_pitch, job.from_pitch) : job.to_pitch))
    ws_runtime_stop("a copy or memset after %u launches has rows of %" G_GUINT64_FORMAT
                    " bytes, which is more than their pitch",
                    runtime->launches, job.width);
  return job.width && job.height ? ws_runtime_submit(runtime, run_move, &job, sizeof job) : WS_CUDA_OK;
}

static const WsSymbol *find_variable(const void *shadow, uint64_t *address) {
  WS_ENTER;
  const WsRegistered *variable = ws_runtime_find(runtime, shadow);
  const WsModule *module = variable ? ws_runtime_module(runtime, variable->fatbin) : NULL;
  const WsSymbol *symbol = module ? ws_cubin_symbol(ws_module_cubin(module), variable->name) : NULL;
  if (symbol)
    *address = ws_module_address(module, symbol);
  else
    ws_runtime_fail(runtime, WS_CUDA_INVALID_SYMBOL);
  return symbol;
}

WS_API(int, cudaGetSymbolAddress, uint64_t *address, const void *shadow) {
  return find_variable(shadow, address) ? WS_CUDA_OK : WS_CUDA_INVALID_SYMBOL;
}

WS_API(int, cudaGetSymbolSize, size_t *size, const void *shadow) {
  const WsSymbol *symbol = find_variable(shadow, &(uint64_t){0});
  *size = symbol ? symbol->size : 0;
  return symbol ? WS_CUDA_OK : WS_CUDA_INVALID_SYMBOL;
}

static int move_variable(const void *shadow, uint64_t other, size_t bytes, size_t offset, int kind,
                         bool waits) {
  uint64_t address = 0;
  const WsSymbol *symbol = find_variable(shadow, &address);
  if (!symbol)
    return WS_CUDA_INVALID_SYMBOL;
  /* A module's variables share one allocation, so move() would not notice. */
  if (offset > symbol->size || bytes > symbol->size - offset)
    ws_runtime_stop("out-of-bounds copy: %zu bytes at offset %zu of the variable %.300s, which has %zu",
                    bytes, offset, symbol->name, (size_t)symbol->size);
  return kind == HOST_TO_DEVICE ? move((Move){address + offset, 0, other, 0, bytes, 1, kind, -1, waits})
                                : move((Move){other, 0, address + offset, 0, bytes, 1, kind, -1, waits});
}

#define COPIES(suffix, waits) \
  WS_API(int, cudaMemcpy##suffix, uint64_t to, uint64_t from, size_t bytes, int kind) { \
    return move((Move){to, 0, from, 0, bytes, 1, kind, -1, waits}); \
  } \
  WS_API(int, cudaMemcpy2D##suffix, uint64_t to, size_t to_pitch, uint64_t from, size_t from_pitch, \
         size_t width, size_t height, int kind) { \
    return move((Move){to, to_pitch, from, from_pitch, width, height, kind, -1, waits}); \
  } \
  WS_API(int, cudaMemset##suffix, uint64_t to, int value, size_t bytes) { \
    return move((Move){to, 0, 0, 0, bytes, 1, HOST_TO_DEVICE, value & 255, false}); \
  } \
  WS_API(int, cudaMemset2D##suffix, uint64_t to, size_t pitch, int value, size_t width, size_t height) { \
    return move((Move){to, pitch, 0, 0, width, height, HOST_TO_DEVICE, value & 255, false}); \
  } \
  WS_API(int, cudaMemcpyToSymbol##suffix, const void *shadow, uint64_t from, size_t bytes, size_t offset) { \
    return move_variable(shadow, from, bytes, offset, HOST_TO_DEVICE, waits); \
  } \
  WS_API(int, cudaMemcpyFromSymbol##suffix, uint64_t to, const void *shadow, size_t bytes, size_t offset) { \
    return move_variable(shadow, to, bytes, offset, DEVICE_TO_HOST, waits); \
  }

COPIES(, true)
COPIES(Async, false)

/* cudaPitchedPtr, cudaExtent or cudaPos (x in bytes), and cudaMemcpy3DParms. */
typedef struct {
  uint64_t address, pitch, width, rows;
} Volume;

typedef struct {
  uint64_t x, y, z;
} Extent;

typedef struct {
  const void *array;
  Extent corner;
  Volume volume;
} VolumeSide;

typedef struct {
  VolumeSide from, to;
  Extent extent;
  int kind;
} VolumeCopy;

WS_API(int, cudaMalloc3D, Volume *volume, Extent extent) {
  *volume = (Volume){.width = extent.x, .rows = extent.y};
  return cudaMallocPitch(&volume->address, &volume->pitch, extent.x, extent.y * extent.z);
}

static uint64_t slice_address(const VolumeSide *side, uint64_t slice) {
  uint64_t row = (side->corner.z + slice) * side->volume.rows + side->corner.y;
  return side->volume.address + row * side->volume.pitch + side->corner.x;
}

static int move_volume(const VolumeCopy *copy, int fill, bool waits) {
  if (copy->from.array || copy->to.array)
    ws_runtime_unsupported("a copy of a CUDA array");
  int code = WS_CUDA_OK;
  for (uint64_t z = 0; z < copy->extent.z && code == WS_CUDA_OK; z++)
    code = move((Move){slice_address(&copy->to, z), copy->to.volume.pitch, slice_address(&copy->from, z),
                       copy->from.volume.pitch, copy->extent.x, copy->extent.y, copy->kind, fill, waits});
  return code;
}

#define VOLUME_COPIES(suffix, waits) \
  WS_API(int, cudaMemcpy3D##suffix, const VolumeCopy *copy) { \
    return move_volume(copy, -1, waits); \
  } \
  WS_API(int, cudaMemset3D##suffix, Volume volume, int value, Extent extent) { \
    VolumeCopy fill = {.to.volume = volume, .extent = extent, .kind = HOST_TO_DEVICE}; \
    return move_volume(&fill, value & 255, false); \
  }

VOLUME_COPIES(, true)
VOLUME_COPIES(Async, false)

/* All pools are one, which keeps nothing back. */
#define POOL(name) \
  WS_API(int, name, uint64_t *pool) { \
    *pool = 1; \
    return WS_CUDA_OK; \
  }

POOL(cudaDeviceGetDefaultMemPool)
POOL(cudaDeviceGetMemPool)
POOL(cudaMemPoolCreate)
WS_API_IDLE(cudaDeviceSetMemPool)
WS_API_IDLE(cudaMemPoolSetAttribute)
WS_API_IDLE(cudaMemPoolTrimTo)
WS_API_IDLE(cudaMemPoolDestroy)
WS_API_IDLE(cudaMemPrefetchAsync)
WS_API_IDLE(cudaMemAdvise)
WS_API_IDLE(cudaStreamAttachMemAsync)
