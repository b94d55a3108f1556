#include "tracer/emulator/memory.h"

#include "base/error.h"
#include "tracer/emulator/byte_set.h"

#include <string.h>
#include <sys/mman.h>

#define ARENA_HINT 0x200000000000ULL
#define GRANULE 512ULL          /* the driver's alignment, and the gap that catches an overrun */
#define LARGE_PAGE (2ULL << 20) /* the driver's alignment from half this size on */
#define HOST_PAGE 65536ULL      /* a multiple of every host's page size */

struct WsDeviceMemory {
  uint64_t start, end, capacity, used;
  uint64_t top;        /* above it, nothing is allocated */
  GArray *allocations; /* WsAllocation, by address */
  GPtrArray *textures;
  WsByteSet *unwritten; /* by offset from `start`; NULL unless writes are tracked */
};

static void *map_zeros(uint64_t address, uint64_t bytes, int protection, int flags) {
  return mmap(ws_device_pointer(address), bytes, protection,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

WsDeviceMemory *ws_device_memory_new(uint64_t capacity, GError **error) {
  uint64_t span = ws_align(2 * capacity, LARGE_PAGE) + 64 * LARGE_PAGE;
  void *arena = map_zeros(ARENA_HINT, span, PROT_NONE, 0);
  if (arena == MAP_FAILED) {
    g_set_error(error, WS_ERROR, WS_ERROR_IO,
                "cannot reserve %" G_GUINT64_FORMAT " MiB of address space for device memory; raise "
                "`ulimit -v` or lower dram.capacity with --set",
                span >> 20);
    return NULL;
  }
  WsDeviceMemory *memory = g_new(WsDeviceMemory, 1);
  uint64_t start = (uintptr_t)arena;
  *memory = (WsDeviceMemory){start,
                             start + span,
                             capacity,
                             0,
                             start,
                             g_array_new(FALSE, FALSE, sizeof(WsAllocation)),
                             g_ptr_array_new_with_free_func(g_free)};
  return memory;
}

void ws_device_memory_free(WsDeviceMemory *memory) {
  if (!memory)
    return;
  munmap(ws_device_pointer(memory->start), memory->end - memory->start);
  g_array_unref(memory->allocations);
  g_ptr_array_unref(memory->textures);
  ws_byte_set_free(memory->unwritten);
  g_free(memory);
}

static const WsAllocation *allocation_at(const WsDeviceMemory *memory, unsigned index) {
  return &g_array_index(memory->allocations, WsAllocation, index);
}

static unsigned count_up_to(const WsDeviceMemory *memory, uint64_t address) {
  unsigned low = 0, high = memory->allocations->len;
  while (low < high) {
    unsigned middle = (low + high) / 2;
    if (allocation_at(memory, middle)->address <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const WsAllocation *ws_device_nearest(const WsDeviceMemory *memory, uint64_t address) {
  unsigned count = count_up_to(memory, address);
  return count ? allocation_at(memory, count - 1) : NULL;
}

static void insert(WsDeviceMemory *memory, WsAllocation allocation) {
  g_array_insert_val(memory->allocations, count_up_to(memory, allocation.address), allocation);
}

static uint64_t alignment_of(uint64_t bytes) {
  return bytes >= LARGE_PAGE / 2 ? LARGE_PAGE : GRANULE;
}

static bool in_arena(const WsDeviceMemory *memory, uint64_t address) {
  return address >= memory->start && address < memory->end;
}

/* The allocation with its padding: a granule before it, and after it the rest of what the driver would map.
 */
static WsAllocation padded(const WsDeviceMemory *memory, WsAllocation allocation) {
  uint64_t start = MAX(allocation.address - GRANULE, memory->start);
  uint64_t end = allocation.address + ws_align(allocation.bytes, alignment_of(allocation.bytes)) + GRANULE;
  return (WsAllocation){start, MIN(end, memory->end) - start, allocation.kind};
}

bool ws_device_in_padding(const WsDeviceMemory *memory, uint64_t address, uint64_t bytes, bool writes) {
  unsigned next = count_up_to(memory, address);
  for (unsigned i = MAX(next, 1) - 1; i <= next && i < memory->allocations->len; i++) {
    WsAllocation whole = padded(memory, *allocation_at(memory, i));
    if (writes) {
      whole = *allocation_at(memory, i);
      whole.bytes = alignment_of(whole.bytes) == LARGE_PAGE ? ws_align(whole.bytes, LARGE_PAGE) : whole.bytes;
    }
    if (in_arena(memory, allocation_at(memory, i)->address) && ws_allocation_holds(&whole, address, bytes))
      return true;
  }
  return false;
}

bool ws_device_holds(const WsDeviceMemory *memory, uint64_t address, uint64_t bytes) {
  for (const WsAllocation *part;
       ws_allocation_holds(part = ws_device_nearest(memory, address), address, 1);) {
    if (ws_allocation_holds(part, address, bytes))
      return true;
    bytes -= part->address + part->bytes - address;
    address = part->address + part->bytes;
  }
  return false;
}

void ws_device_track_writes(WsDeviceMemory *memory) {
  if (!memory->unwritten)
    memory->unwritten = ws_byte_set_new(memory->end - memory->start);
}

static void mark(WsDeviceMemory *memory, uint64_t address, uint64_t bytes, bool written) {
  if (memory->unwritten && in_arena(memory, address))
    ws_byte_set_assign(memory->unwritten, address - memory->start, MIN(bytes, memory->end - address),
                       !written);
}

void ws_device_mark_written(WsDeviceMemory *memory, uint64_t address, uint64_t bytes) {
  mark(memory, address, bytes, true);
}

void ws_device_mark_unwritten(WsDeviceMemory *memory, uint64_t address, uint64_t bytes) {
  const WsAllocation *allocation = ws_device_nearest(memory, address);
  /* The host writes other kinds of memory without our knowing. */
  if (allocation && allocation->kind == WS_MEMORY_DEVICE)
    mark(memory, address, bytes, false);
}

bool ws_device_is_written(const WsDeviceMemory *memory, uint64_t address, uint64_t bytes) {
  return !memory->unwritten || !in_arena(memory, address) ||
         !ws_byte_set_has_any(memory->unwritten, address - memory->start, MIN(bytes, memory->end - address));
}

/* At the top while there is room, else in the first gap that is large enough. */
static uint64_t find_room(const WsDeviceMemory *memory, uint64_t bytes) {
  uint64_t alignment = alignment_of(bytes);
  uint64_t address = ws_align(memory->top + GRANULE, alignment);
  if (address + bytes <= memory->end)
    return address;
  address = ws_align(memory->start, alignment);
  for (unsigned i = count_up_to(memory, memory->start - 1); i < memory->allocations->len; i++) {
    const WsAllocation *next = allocation_at(memory, i);
    if (address + bytes + GRANULE <= next->address)
      break;
    address = ws_align(next->address + next->bytes + GRANULE, alignment);
  }
  return address + bytes <= memory->end ? address : 0;
}

uint64_t ws_device_allocate(WsDeviceMemory *memory, uint64_t bytes, WsMemoryKind kind) {
  uint64_t room = kind == WS_MEMORY_HOST ? memory->end - memory->start : memory->capacity - memory->used;
  WsAllocation allocation = {bytes <= room ? find_room(memory, bytes) : 0, bytes, kind};
  if (!allocation.address)
    return 0;
  WsAllocation whole = padded(memory, allocation);
  uint64_t page = MAX(whole.address & ~(HOST_PAGE - 1), memory->start);
  if (mprotect(ws_device_pointer(page), whole.address + whole.bytes - page, PROT_READ | PROT_WRITE))
    return 0;
  insert(memory, allocation);
  ws_device_mark_unwritten(memory, allocation.address, bytes);
  memory->used += kind == WS_MEMORY_HOST ? 0 : bytes;
  memory->top = MAX(memory->top, allocation.address + bytes);
  return allocation.address;
}

void ws_device_register(WsDeviceMemory *memory, uint64_t address, uint64_t bytes, WsMemoryKind kind) {
  insert(memory, (WsAllocation){address, bytes, kind});
}

/* Whole pages go back to the system. */
static void zero(uint64_t start, uint64_t end) {
  uint64_t first = ws_align(start, HOST_PAGE), last = end & ~(HOST_PAGE - 1);
  if (first >= last || map_zeros(first, last - first, PROT_READ | PROT_WRITE, MAP_FIXED) == MAP_FAILED)
    first = last = end;
  memset(ws_device_pointer(start), 0, first - start);
  memset(ws_device_pointer(last), 0, end - last);
}

bool ws_device_release(WsDeviceMemory *memory, uint64_t address) {
  unsigned count = count_up_to(memory, address);
  if (!count || allocation_at(memory, count - 1)->address != address)
    return false;
  uint64_t bytes = allocation_at(memory, count - 1)->bytes;
  bool counted = allocation_at(memory, count - 1)->kind != WS_MEMORY_HOST;
  g_array_remove_index(memory->allocations, count - 1);
  if (!in_arena(memory, address))
    return true;
  zero(address, MIN(address + bytes + GRANULE, memory->end));
  ws_device_mark_written(memory, address, bytes);
  memory->used -= counted ? bytes : 0;
  /* A loop that allocates and frees gets the same addresses again, as it does from the driver. */
  const WsAllocation *last = ws_device_nearest(memory, memory->end - 1);
  memory->top = last && last->address >= memory->start ? last->address + last->bytes : memory->start;
  return true;
}

GPtrArray *ws_device_textures(const WsDeviceMemory *memory) {
  return memory->textures;
}

uint64_t ws_device_bytes_used(const WsDeviceMemory *memory) {
  return memory->used;
}
