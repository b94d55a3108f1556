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

/* Zeroed bytes; 0 if they do not fit. */
uint64_t ws_device_allocate(WsDeviceMemory *memory, uint64_t bytes, WsMemoryKind kind);
/* Lets kernels reach memory that the program owns. */
void ws_device_register(WsDeviceMemory *memory, uint64_t address, uint64_t bytes);
/* Undoes either; false if nothing starts at `address`. */
bool ws_device_release(WsDeviceMemory *memory, uint64_t address);
uint64_t ws_device_bytes_used(const WsDeviceMemory *memory);

/* The last allocation that starts at or below `address`, or NULL. Valid until the next change. */
const WsAllocation *ws_device_nearest(const WsDeviceMemory *memory, uint64_t address);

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
