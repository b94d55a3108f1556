#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "tracer/device/buffers.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Reserved addresses start here, so that they repeat from run to run. */
#define RESERVATIONS 0x300000000000ULL

static void add(WsContext *context, WsBuffer buffer) {
  if (buffer.kind == WS_MEMORY_HOST)
    g_hash_table_add(context->new_host_buffers, ws_device_pointer(buffer.address));
  buffer.id = ++context->buffer_count;
  g_hash_table_insert(context->buffers, ws_device_pointer(buffer.address), g_memdup2(&buffer, sizeof buffer));
}

uint64_t ws_context_free_bytes(const WsContext *context) {
  uint64_t capacity = context->device.gpu.dram.capacity;
  return capacity - MIN(capacity, ws_device_bytes_used(context->device.memory) + context->physical_bytes);
}

/* At addresses that device memory never gets, since a trace does not say when host memory is freed. */
static uint64_t allocate_on_host(WsContext *context, uint64_t bytes) {
  uint64_t address = 0, span = ws_align(bytes, WS_MAPPING_GRANULE);
  if (span < bytes || ws_reserve_addresses(context, span, 0, &address) ||
      mprotect(ws_device_pointer(address), span, PROT_READ | PROT_WRITE))
    return 0;
  ws_device_register(context->device.memory, address, bytes, WS_MEMORY_HOST);
  return address;
}

WsStatus ws_buffer_allocate(WsContext *context, WsBuffer wanted, uint64_t *address) {
  if (!address)
    return WS_CUDA_INVALID_VALUE;
  wanted.address = 0;
  if (wanted.bytes && wanted.kind == WS_MEMORY_HOST)
    wanted.address = allocate_on_host(context, wanted.bytes);
  else if (wanted.bytes && wanted.bytes <= ws_context_free_bytes(context))
    wanted.address = ws_device_allocate(context->device.memory, wanted.bytes, wanted.kind);
  *address = wanted.address;
  if (!wanted.address)
    return wanted.bytes ? WS_CUDA_OUT_OF_MEMORY : WS_CUDA_OK;
  if (wanted.pool) {
    wanted.pool->used += wanted.bytes;
    wanted.pool->most_used = MAX(wanted.pool->most_used, wanted.pool->used);
  }
  add(context, wanted);
  return WS_CUDA_OK;
}

static bool overlaps(const WsContext *context, uint64_t address, uint64_t bytes) {
  const WsAllocation *last = ws_device_nearest(context->device.memory, address + bytes - 1);
  return last && last->address + last->bytes > address;
}

WsStatus ws_buffer_register(WsContext *context, uint64_t address, uint64_t bytes, uint32_t flags) {
  if (!address || !bytes)
    return WS_CUDA_INVALID_VALUE;
  if (overlaps(context, address, bytes))
    return WS_CUDA_ALREADY_REGISTERED;
  ws_device_register(context->device.memory, address, bytes, WS_MEMORY_HOST);
  add(context, (WsBuffer){address, bytes, 0, WS_MEMORY_HOST, flags, .registered = true});
  return WS_CUDA_OK;
}

static void *map_nothing(uint64_t address, uint64_t bytes, int flags) {
  return mmap(ws_device_pointer(address), bytes, PROT_NONE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

static gboolean release(void *address G_GNUC_UNUSED, void *item, void *data) {
  WsContext *context = data;
  const WsBuffer *buffer = item;
  ws_device_release(context->device.memory, buffer->address);
  g_hash_table_remove(context->new_host_buffers, ws_device_pointer(buffer->address));
  if (buffer->pool)
    buffer->pool->used -= buffer->bytes;
  if (buffer->kind == WS_MEMORY_HOST && !buffer->registered)
    map_nothing(buffer->address, ws_align(buffer->bytes, WS_MAPPING_GRANULE), MAP_FIXED);
  if (buffer->physical) {
    map_nothing(buffer->address, buffer->bytes, MAP_FIXED);
    ws_physical_memory_unref(context, buffer->physical);
  }
  return TRUE;
}

WsStatus ws_buffer_free(WsContext *context, uint64_t address) {
  WsBuffer *buffer = g_hash_table_lookup(context->buffers, ws_device_pointer(address));
  if (buffer && !buffer->in_graph) {
    release(NULL, buffer, context);
    g_hash_table_remove(context->buffers, ws_device_pointer(address));
  }
  return buffer || !address ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

static gboolean send_host_buffer(void *address, void *item G_GNUC_UNUSED, void *data) {
  WsContext *context = data;
  const WsBuffer *buffer = g_hash_table_lookup(context->buffers, address);
  ws_channel_send(&context->channel,
                  &(WsCommand){WS_COMMAND_HOST_MEMORY, NULL, buffer->address, buffer->bytes});
  return TRUE;
}

void ws_context_send_host_buffers(WsContext *context) {
  g_hash_table_foreach_remove(context->new_host_buffers, send_host_buffer, context);
}

void ws_context_free_buffers(WsContext *context) {
  g_hash_table_foreach_remove(context->buffers, release, context);
}

const WsAllocation *ws_allocation_at(const WsContext *context, uint64_t address) {
  const WsAllocation *nearest = ws_device_nearest(context->device.memory, address);
  return ws_allocation_holds(nearest, address, 1) ? nearest : NULL;
}

WsBuffer *ws_buffer_at(const WsContext *context, uint64_t address) {
  const WsAllocation *allocation = ws_allocation_at(context, address);
  return allocation ? g_hash_table_lookup(context->buffers, ws_device_pointer(allocation->address)) : NULL;
}

bool ws_context_holds(const WsContext *context, uint64_t address, uint64_t bytes) {
  for (const WsAllocation *allocation; (allocation = ws_allocation_at(context, address));) {
    uint64_t held = allocation->address + allocation->bytes - address;
    if (bytes <= held)
      return true;
    address += held;
    bytes -= held;
  }
  return !bytes;
}

WsStatus ws_reserve_addresses(WsContext *context, uint64_t bytes, uint64_t alignment, uint64_t *address) {
  alignment = MAX(alignment, WS_MAPPING_GRANULE);
  if (!bytes || bytes % (uint64_t)getpagesize() || alignment & (alignment - 1) || bytes + alignment < bytes)
    return WS_CUDA_INVALID_VALUE;
  void *start = map_nothing(RESERVATIONS + context->next_reservation, bytes + alignment, 0);
  if (start == MAP_FAILED)
    return WS_CUDA_OUT_OF_MEMORY;
  context->next_reservation += ws_align(bytes + alignment, WS_MAPPING_GRANULE);
  *address = ws_align((uintptr_t)start, alignment);
  return WS_CUDA_OK;
}

WsStatus ws_free_addresses(uint64_t address, uint64_t bytes) {
  return munmap(ws_device_pointer(address), bytes) ? WS_CUDA_INVALID_VALUE : WS_CUDA_OK;
}

WsStatus ws_physical_memory_new(WsContext *context, uint64_t bytes, WsPhysicalMemory **physical) {
  if (!bytes || bytes % WS_MAPPING_GRANULE)
    return WS_CUDA_INVALID_VALUE;
  if (bytes > ws_context_free_bytes(context))
    return WS_CUDA_OUT_OF_MEMORY;
  /* PyTorch's expandable segments make one of these for every 20 MiB. */
  struct rlimit files;
  if (!getrlimit(RLIMIT_NOFILE, &files))
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
  int descriptor = memfd_create("warpsim", MFD_CLOEXEC);
  if (descriptor < 0 || ftruncate(descriptor, (off_t)bytes))
    ws_stop_program("cannot make the pages for cuMemCreate; raise `ulimit -n` and `ulimit -f`");
  context->physical_bytes += bytes;
  *physical = g_memdup2(&(WsPhysicalMemory){descriptor, bytes, 1}, sizeof **physical);
  return WS_CUDA_OK;
}

void ws_physical_memory_unref(WsContext *context, WsPhysicalMemory *physical) {
  if (--physical->references)
    return;
  context->physical_bytes -= physical->bytes;
  close(physical->descriptor);
  g_free(physical);
}

WsStatus ws_buffer_map(WsContext *context, uint64_t address, uint64_t bytes, WsPhysicalMemory *physical,
                       uint64_t offset) {
  if (!physical || !address || !bytes || (address | bytes | offset) % WS_MAPPING_GRANULE ||
      offset > physical->bytes || bytes > physical->bytes - offset || overlaps(context, address, bytes) ||
      mmap(ws_device_pointer(address), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
           physical->descriptor, (off_t)offset) == MAP_FAILED)
    return WS_CUDA_INVALID_VALUE;
  physical->references++;
  ws_device_register(context->device.memory, address, bytes, WS_MEMORY_DEVICE);
  add(context, (WsBuffer){address, bytes, 0, WS_MEMORY_DEVICE, .physical = physical});
  return WS_CUDA_OK;
}
