/* Device memory. A device address is also the host's address of the same bytes, so managed and mapped memory
 * need nothing more. Addresses repeat from run to run; pages take room only once they are touched. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { WS_MEMORY_HOST = 1, WS_MEMORY_DEVICE, WS_MEMORY_MANAGED } WsMemoryKind;

typedef struct {
  uint64_t address, bytes;
  WsMemoryKind kind;
} WsAllocation;

typedef struct WsDeviceMemory WsDeviceMemory;

WsDeviceMemory *ws_device_memory_new(uint64_t capacity, GError **error);
void ws_device_memory_free(WsDeviceMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsDeviceMemory, ws_device_memory_free)

/* Zeroed bytes; 0 if they do not fit. Host memory does not count against the capacity. */
uint64_t ws_device_allocate(WsDeviceMemory *memory, uint64_t bytes, WsMemoryKind kind);
/* Lets kernels reach memory that the caller owns. */
void ws_device_register(WsDeviceMemory *memory, uint64_t address, uint64_t bytes, WsMemoryKind kind);
/* Undoes either; false if nothing starts at `address`. */
bool ws_device_release(WsDeviceMemory *memory, uint64_t address);
uint64_t ws_device_bytes_used(const WsDeviceMemory *memory);
/* The table of texture descriptors, which lives as long as the memory: see texture.h. */
GPtrArray *ws_device_textures(const WsDeviceMemory *memory);

/* The last allocation that starts at or below `address`, or NULL. Valid until the next change. */
const WsAllocation *ws_device_nearest(const WsDeviceMemory *memory, uint64_t address);

/* Whether the range lies in one allocation, or in several with no gap between them. */
bool ws_device_holds(const WsDeviceMemory *memory, uint64_t address, uint64_t bytes);
/* Whether the range ends in the padding next to an allocation, which a GPU reaches without a fault. It may
 * be written only just after a large allocation, since on a GPU small ones lie next to each other. */
bool ws_device_in_padding(const WsDeviceMemory *memory, uint64_t address, uint64_t bytes, bool writes);

/* Starts to remember which bytes of later device allocations were given a value. Before that, and in all
 * other memory, every byte counts as written. Threads may mark and ask at once. */
void ws_device_track_writes(WsDeviceMemory *memory);
void ws_device_mark_written(WsDeviceMemory *memory, uint64_t address, uint64_t bytes);
void ws_device_mark_unwritten(WsDeviceMemory *memory, uint64_t address, uint64_t bytes);
bool ws_device_is_written(const WsDeviceMemory *memory, uint64_t address, uint64_t bytes);

static inline bool ws_allocation_holds(const WsAllocation *allocation, uint64_t address, uint64_t bytes) {
  return allocation && address - allocation->address < allocation->bytes &&
         bytes <= allocation->bytes - (address - allocation->address);
}

static inline uint8_t *ws_device_pointer(uint64_t address) {
  return (uint8_t *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline uint64_t ws_align(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}
