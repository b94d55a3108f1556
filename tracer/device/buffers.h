/* The memory that a program allocates, registers or maps. */
#pragma once

#include "tracer/device/context.h"

#define WS_MAPPING_GRANULE (2ULL << 20)

/* A memory pool only counts: what is freed goes back to the device at once. */
typedef struct {
  uint64_t used, most_used;
  uint64_t settings[5]; /* by cudaMemPoolAttr */
} WsMemoryPool;

/* What cuMemCreate makes. */
typedef struct {
  int descriptor; /* of its pages, which can be mapped at several addresses */
  uint64_t bytes;
  unsigned references;
} WsPhysicalMemory;

typedef struct {
  uint64_t address, bytes, id;
  WsMemoryKind kind;
  uint32_t flags;             /* as the program gave them */
  bool registered;            /* the program owns it */
  bool in_graph;              /* a graph may allocate it again, so it keeps its address for good */
  WsMemoryPool *pool;         /* may be NULL */
  WsPhysicalMemory *physical; /* if it is a mapping */
} WsBuffer;

/* `wanted` gives the size, kind, flags and pool. No bytes give address 0. */
WsStatus ws_buffer_allocate(WsContext *context, WsBuffer wanted, uint64_t *address);
WsStatus ws_buffer_register(WsContext *context, uint64_t address, uint64_t bytes, uint32_t flags);
/* Undoes either, or one mapping. */
WsStatus ws_buffer_free(WsContext *context, uint64_t address);
/* Tells the trace of host memory that it does not know yet. */
void ws_context_send_host_buffers(WsContext *context);
void ws_context_free_buffers(WsContext *context);
uint64_t ws_context_free_bytes(const WsContext *context);

/* The allocation that holds `address`, a module's variables included; NULL if there is none. */
const WsAllocation *ws_allocation_at(const WsContext *context, uint64_t address);
/* The same, if the program made it. */
WsBuffer *ws_buffer_at(const WsContext *context, uint64_t address);
/* Whether all the bytes lie in one allocation, or in mappings that adjoin. */
bool ws_context_holds(const WsContext *context, uint64_t address, uint64_t bytes);

WsStatus ws_reserve_addresses(WsContext *context, uint64_t bytes, uint64_t alignment, uint64_t *address);
WsStatus ws_free_addresses(uint64_t address, uint64_t bytes);
WsStatus ws_physical_memory_new(WsContext *context, uint64_t bytes, WsPhysicalMemory **physical);
void ws_physical_memory_unref(WsContext *context, WsPhysicalMemory *physical);
WsStatus ws_buffer_map(WsContext *context, uint64_t address, uint64_t bytes, WsPhysicalMemory *physical,
                       uint64_t offset);
