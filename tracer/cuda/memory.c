/* Allocations, memory pools, virtual memory, and questions about pointers. */
#include "tracer/cuda/copies.h"

enum { PITCH_ALIGNMENT = 512, READ_WRITE = 3, LOCATION_DEVICE = 1 };

static int allocate(WsCuda *cuda, uint64_t *address, size_t bytes, WsMemoryKind kind, unsigned flags) {
  return ws_buffer_allocate(&cuda->context, (WsBuffer){.bytes = bytes, .kind = kind, .flags = flags},
                            address);
}

WS_BOTH(cudaMalloc, cuMemAlloc_v2, (uint64_t *, address), (size_t, bytes)) {
  return allocate(cuda, address, bytes, WS_MEMORY_DEVICE, 0);
}

WS_BOTH(cudaMallocManaged, cuMemAllocManaged, (uint64_t *, address), (size_t, bytes)) {
  return allocate(cuda, address, bytes, WS_MEMORY_MANAGED, 0);
}

WS_BOTH(cudaHostAlloc, cuMemHostAlloc, (uint64_t *, address), (size_t, bytes), (unsigned, flags)) {
  return allocate(cuda, address, bytes, WS_MEMORY_HOST, flags);
}

WS_BOTH(cudaMallocHost, cuMemAllocHost_v2, (uint64_t *, address), (size_t, bytes)) {
  return allocate(cuda, address, bytes, WS_MEMORY_HOST, 0);
}

WS_BOTH(cudaMallocPitch, cuMemAllocPitch_v2, (uint64_t *, address), (size_t *, pitch), (size_t, width),
        (size_t, height)) {
  *pitch = ws_align(width, PITCH_ALIGNMENT);
  size_t bytes = 0;
  return allocate(cuda, address, g_size_checked_mul(&bytes, *pitch, height) ? bytes : SIZE_MAX,
                  WS_MEMORY_DEVICE, 0);
}

WS_RUNTIME(cudaMalloc3D, (WsPitchedPointer *, volume), (WsExtent, extent)) {
  *volume = (WsPitchedPointer){.width = extent.x, .rows = extent.y};
  return cudaMallocPitch_body(cuda, &volume->address, &volume->pitch, extent.x, extent.y * extent.z);
}

/* Freeing waits for the device. Programs free NULL to make the context. */
WS_BOTH(cudaFree, cuMemFree_v2, (uint64_t, address)) {
  cuda->is_active = true;
  if (address)
    ws_context_synchronise(&cuda->context);
  return ws_buffer_free(&cuda->context, address);
}
WS_ALSO(cudaFreeHost, cudaFree)
WS_ALSO(cuMemFreeHost, cuMemFree_v2)

WS_BOTH(cudaHostRegister, cuMemHostRegister_v2, (uint64_t, address), (size_t, bytes), (unsigned, flags)) {
  return ws_buffer_register(&cuda->context, address, bytes, flags);
}

WS_BOTH(cudaHostUnregister, cuMemHostUnregister, (uint64_t, address)) {
  const WsBuffer *buffer = ws_buffer_at(&cuda->context, address);
  return buffer && buffer->registered ? ws_buffer_free(&cuda->context, address) : WS_CUDA_NOT_REGISTERED;
}

WS_BOTH(cudaHostGetDevicePointer, cuMemHostGetDevicePointer_v2, (uint64_t *, device), (uint64_t, host)) {
  return ws_buffer_at(&cuda->context, host) ? WS_GIVE(device, host) : WS_CUDA_INVALID_VALUE;
}

WS_BOTH(cudaHostGetFlags, cuMemHostGetFlags, (unsigned *, flags), (uint64_t, host)) {
  const WsBuffer *buffer = ws_buffer_at(&cuda->context, host);
  return buffer ? WS_GIVE(flags, buffer->flags) : WS_CUDA_INVALID_VALUE;
}

WS_BOTH(cudaMemGetInfo, cuMemGetInfo_v2, (size_t *, available), (size_t *, total)) {
  WS_PUT(available, ws_context_free_bytes(&cuda->context));
  WS_PUT(total, cuda->context.device.gpu.dram.capacity);
  return WS_CUDA_OK;
}

WS_DRIVER(cuMemGetAddressRange_v2, (uint64_t *, start), (size_t *, bytes), (uint64_t, address)) {
  const WsAllocation *allocation = ws_allocation_at(&cuda->context, address);
  if (!allocation)
    return WS_CUDA_NOT_FOUND;
  WS_PUT(start, allocation->address);
  WS_PUT(bytes, allocation->bytes);
  return WS_CUDA_OK;
}

/* The start of cudaPointerAttributes. */
typedef struct {
  int32_t kind, device;
  uint64_t on_device, on_host;
} PointerAttributes;

WS_RUNTIME(cudaPointerGetAttributes, (PointerAttributes *, attributes), (uint64_t, address)) {
  enum { NO_DEVICE = -2 };
  const WsAllocation *allocation = ws_allocation_at(&cuda->context, address);
  int32_t kind = allocation ? (int32_t)allocation->kind : 0;
  PointerAttributes found = {kind, kind ? 0 : NO_DEVICE, kind ? address : 0,
                             kind == WS_MEMORY_DEVICE ? 0 : address};
  return WS_GIVE(attributes, found);
}

/* Returns whether the address is CUDA's. If not, the value is 0. */
static bool pointer_attribute(WsCuda *cuda, unsigned attribute, uint64_t address, void *value) {
  const WsAllocation *found = ws_allocation_at(&cuda->context, address),
                     whole = found ? *found : (WsAllocation){0};
  const WsBuffer *buffer = ws_buffer_at(&cuda->context, address);
  /* By CUpointer_attribute. */
  const struct {
    size_t bytes;
    uint64_t value;
  } answers[] = {
      [1] = {8, (uintptr_t)&cuda->context},
      [2] = {4, whole.kind == WS_MEMORY_HOST ? WS_MEMORY_HOST : WS_MEMORY_DEVICE},
      [3] = {8, address},
      [4] = {8, whole.kind == WS_MEMORY_DEVICE ? 0 : address},
      [6] = {1, 0}, /* synchronous copies */
      [7] = {8, buffer ? buffer->id : 0},
      [8] = {1, whole.kind == WS_MEMORY_MANAGED},
      [9] = {4, 0},  /* the device */
      [10] = {1, 0}, /* it can be shared with other processes */
      [11] = {8, whole.address},
      [12] = {8, whole.bytes},
      [13] = {1, 1}, /* it is mapped */
      [14] = {8, 0}, /* the kinds of handle that it can have */
      [15] = {1, 0}, /* other devices can reach it */
      [16] = {4, READ_WRITE},
      [17] = {8, buffer ? (uintptr_t)buffer->pool : 0},
      [18] = {8, whole.bytes},
      [19] = {8, whole.address},
      [20] = {8, buffer ? buffer->id : 0},
  };
  if (attribute >= G_N_ELEMENTS(answers) || !answers[attribute].bytes)
    return false;
  /* Programs take a flag as a bool or as an int that they have cleared, so its first byte serves both. */
  memcpy(value, &(uint64_t){found ? answers[attribute].value : 0}, answers[attribute].bytes);
  return found;
}

WS_DRIVER(cuPointerGetAttribute, (void *, value), (unsigned, attribute), (uint64_t, address)) {
  return pointer_attribute(cuda, attribute, address, value) ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

WS_DRIVER(cuPointerGetAttributes, (unsigned, count), (const unsigned *, attributes), (void **, values),
          (uint64_t, address)) {
  for (unsigned i = 0; i < count; i++)
    pointer_attribute(cuda, attributes[i], address, values[i]);
  return WS_CUDA_OK;
}

/* Managed memory does not migrate, so hints about it have nothing to do. */
WS_IDLE(cuPointerSetAttribute)
WS_IDLE(cudaMemPrefetchAsync)
WS_IDLE(cudaMemPrefetchAsync_v2)
WS_IDLE(cudaMemPrefetchBatchAsync)
WS_IDLE(cuMemPrefetchAsync)
WS_IDLE(cuMemPrefetchAsync_v2)
WS_IDLE(cuMemPrefetchBatchAsync)
WS_IDLE(cudaMemAdvise)
WS_IDLE(cudaMemAdvise_v2)
WS_IDLE(cuMemAdvise)
WS_IDLE(cuMemAdvise_v2)
WS_IDLE(cudaStreamAttachMemAsync)
WS_IDLE(cuStreamAttachMemAsync)

WS_BOTH(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync, (uint64_t *, address), (size_t, bytes),
        (WsMemoryPool *, pool), (void *, handle)) {
  const WsCudaStream *stream = ws_cuda_stream(cuda, handle);
  if (!stream)
    return WS_CUDA_INVALID_HANDLE;
  WsBuffer wanted = {.bytes = bytes, .kind = WS_MEMORY_DEVICE, .in_graph = stream->capture, .pool = pool};
  WsStatus status = ws_buffer_allocate(&cuda->context, wanted, address);
  return status ? status
                : ws_cuda_submit(cuda, handle, &(WsWork){WS_WORK_ALLOCATE, .memory = {*address, bytes}});
}

WS_BOTH(cudaMallocAsync, cuMemAllocAsync, (uint64_t *, address), (size_t, bytes), (void *, stream)) {
  return cudaMallocFromPoolAsync_body(cuda, address, bytes, cuda->pool, stream);
}

WS_BOTH(cudaFreeAsync, cuMemFreeAsync, (uint64_t, address), (void *, handle)) {
  WsStatus status = ws_cuda_submit(cuda, handle, &(WsWork){WS_WORK_FREE, .memory = {address}});
  return status || ws_cuda_stream(cuda, handle)->capture ? status : ws_buffer_free(&cuda->context, address);
}

WS_BOTH(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, (WsMemoryPool **, pool)) {
  return WS_GIVE(pool, &cuda->default_pool);
}
WS_ALSO(cudaMemGetDefaultMemPool, cudaDeviceGetDefaultMemPool)
WS_ALSO(cuMemGetDefaultMemPool, cuDeviceGetDefaultMemPool)

WS_BOTH(cudaDeviceGetMemPool, cuDeviceGetMemPool, (WsMemoryPool **, pool)) {
  return WS_GIVE(pool, cuda->pool);
}
WS_ALSO(cudaMemGetMemPool, cudaDeviceGetMemPool)
WS_ALSO(cuMemGetMemPool, cuDeviceGetMemPool)

WS_BOTH(cudaDeviceSetMemPool, cuDeviceSetMemPool, (int, device), (WsMemoryPool *, pool)) {
  return device ? WS_CUDA_INVALID_DEVICE : pool ? WS_GIVE(&cuda->pool, pool) : WS_CUDA_INVALID_VALUE;
}

WS_BOTH(cudaMemPoolCreate, cuMemPoolCreate, (WsMemoryPool **, pool)) {
  return WS_GIVE(pool, g_new0(WsMemoryPool, 1));
}

/* Its allocations outlive it, and go on counting in it. */
WS_BOTH(cudaMemPoolDestroy, cuMemPoolDestroy, (WsMemoryPool *, pool)) {
  if (cuda->pool == pool)
    cuda->pool = &cuda->default_pool;
  return pool && pool != &cuda->default_pool ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

/* cudaMemPoolAttr: three switches, then sizes. */
enum { RELEASE_THRESHOLD = 4, RESERVED, MOST_RESERVED, USED, MOST_USED };

WS_BOTH(cudaMemPoolSetAttribute, cuMemPoolSetAttribute, (WsMemoryPool *, pool), (unsigned, attribute),
        (const void *, value)) {
  if (!pool || !attribute || attribute > MOST_USED || attribute == RESERVED || attribute == USED)
    return WS_CUDA_INVALID_VALUE;
  if (attribute > RELEASE_THRESHOLD)
    pool->most_used = pool->used;
  else
    memcpy(&pool->settings[attribute], value, attribute < RELEASE_THRESHOLD ? sizeof(int) : sizeof(uint64_t));
  return WS_CUDA_OK;
}

WS_BOTH(cudaMemPoolGetAttribute, cuMemPoolGetAttribute, (const WsMemoryPool *, pool), (unsigned, attribute),
        (void *, value)) {
  if (!pool || !attribute || attribute > MOST_USED)
    return WS_CUDA_INVALID_VALUE;
  const uint64_t *answer = attribute <= RELEASE_THRESHOLD               ? &pool->settings[attribute]
                           : attribute == RESERVED || attribute == USED ? &pool->used
                                                                        : &pool->most_used;
  memcpy(value, answer, attribute < RELEASE_THRESHOLD ? sizeof(int) : sizeof(uint64_t));
  return WS_CUDA_OK;
}

WS_BOTH(cudaMemPoolGetAccess, cuMemPoolGetAccess, (int *, access)) {
  return WS_GIVE(access, READ_WRITE);
}

WS_IDLE(cudaMemPoolSetAccess)
WS_IDLE(cuMemPoolSetAccess)
WS_IDLE(cudaMemPoolTrimTo)
WS_IDLE(cuMemPoolTrimTo)
WS_IDLE(cudaDeviceGraphMemTrim)
WS_IDLE(cuDeviceGraphMemTrim)

WS_DRIVER(cuMemGetAllocationGranularity, (size_t *, bytes)) {
  return WS_GIVE(bytes, WS_MAPPING_GRANULE);
}

WS_DRIVER(cuMemAddressReserve, (uint64_t *, address), (size_t, bytes), (size_t, alignment)) {
  return ws_reserve_addresses(&cuda->context, bytes, alignment, address);
}

WS_DRIVER(cuMemAddressFree, (uint64_t, address), (size_t, bytes)) {
  return ws_free_addresses(address, bytes);
}

WS_DRIVER(cuMemCreate, (WsPhysicalMemory **, handle), (size_t, bytes)) {
  return ws_physical_memory_new(&cuda->context, bytes, handle);
}

WS_DRIVER(cuMemRelease, (WsPhysicalMemory *, handle)) {
  if (handle)
    ws_physical_memory_unref(&cuda->context, handle);
  return handle ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

WS_DRIVER(cuMemMap, (uint64_t, address), (size_t, bytes), (size_t, offset), (WsPhysicalMemory *, handle)) {
  return ws_buffer_map(&cuda->context, address, bytes, handle, offset);
}

WS_DRIVER(cuMemUnmap, (uint64_t, address), (size_t, bytes)) {
  for (uint64_t end = address + bytes; address < end;) {
    const WsBuffer *buffer = ws_buffer_at(&cuda->context, address);
    if (!buffer || !buffer->physical || buffer->address != address || buffer->bytes > end - address)
      return WS_CUDA_INVALID_VALUE;
    address += buffer->bytes;
    ws_buffer_free(&cuda->context, buffer->address);
  }
  return WS_CUDA_OK;
}

/* A mapping can be read and written as soon as it is made. */
WS_DRIVER(cuMemSetAccess, (uint64_t, address), (size_t, bytes)) {
  return ws_context_holds(&cuda->context, address, bytes) ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

WS_DRIVER(cuMemGetAccess, (uint64_t *, access), (const void *, location), (uint64_t, address)) {
  return WS_GIVE(access, ws_buffer_at(&cuda->context, address) ? READ_WRITE : 0);
}

WS_DRIVER(cuMemRetainAllocationHandle, (WsPhysicalMemory **, handle), (uint64_t, address)) {
  const WsBuffer *buffer = ws_buffer_at(&cuda->context, address);
  if (!buffer || !buffer->physical)
    return WS_CUDA_INVALID_VALUE;
  buffer->physical->references++;
  return WS_GIVE(handle, buffer->physical);
}

/* Of CUmemAllocationProp: pinned, with no handle to share, on device 0. */
WS_DRIVER(cuMemGetAllocationPropertiesFromHandle, (void *, properties)) {
  memcpy(properties, (int32_t[8]){1, 0, LOCATION_DEVICE}, sizeof(int32_t[8]));
  return WS_CUDA_OK;
}
