/* From a memory instruction's operand to checked host pointers, and to the trace's [access]. */
#pragma once

#include "tracer/emulator/lanes.h"

#define WS_CACHE_HINTS \
  "E EF EN EL LU EU NA CONSTANT STRONG MMIO WEAK PRIVATE CTA SM GPU SYS LTC64B LTC128B LTC256B ENL2 EFL2 " \
  "ELL2 "

typedef struct {
  uint32_t lanes;
  unsigned bytes;        /* a lane */
  WsSpace space;         /* as recorded: never generic */
  WsWideLanes addresses; /* as recorded */
  uint8_t *pointers[WS_LANES];
} WsEmuAccess;

/* Each lane's address as `space` counts it. */
void ws_addresses(WsEmuWarp *warp, const WsEmuOperand *operand, WsSpace space, WsWideLanes addresses);
/* Given `lanes`, `bytes` and `addresses` in `space`, sets the rest; false after a fault. */
bool ws_locate(WsEmuWarp *warp, WsSpace space, WsEmuAccess *access);
/* Both, for the executing lanes. */
bool ws_emu_access(WsEmuWarp *warp, const WsEmuOperand *operand, WsSpace space, unsigned bytes,
                   WsEmuAccess *access);
/* Appends the [access] to the record. Lanes outside `access->lanes` repeat a lane within. */
void ws_add_access(WsEmuWarp *warp, WsEmuAccess *access);

/* Checked ranges; NULL after a fault. A cluster address has its CTA's rank on top. */
uint8_t *ws_global_range(WsEmuWarp *warp, uint64_t address, uint64_t bytes);
uint8_t *ws_cluster_range(WsEmuWarp *warp, uint32_t address, uint32_t bytes);

static inline uint32_t ws_in_rank(uint32_t address, uint32_t rank) {
  return rank << WS_RANK_SHIFT | (address & WS_SHARED_OFFSET_MASK);
}

/* The bytes a lane that the modifiers of a load, store or atomic ask for. */
static inline unsigned ws_operation_bytes(const WsEmuOp *op) {
  return WS_HAS(op, 256)   ? 32
         : WS_HAS(op, 128) ? 16
         : WS_HAS(op, 64)  ? 8
                           : ws_format_bits(op->formats[0]) / 8;
}

/* Moves a lane's `bytes` between memory and consecutive registers. */
static inline void ws_store_lane(const WsEmuWarp *warp, unsigned first, unsigned lane, void *to,
                                 unsigned bytes) {
  if (bytes < 4)
    memcpy(to, &warp->registers[first][lane], bytes);
  for (size_t word = 0; word < bytes / 4; word++)
    memcpy((uint8_t *)to + 4 * word, &warp->registers[first + word][lane], 4);
}

static inline void ws_load_lane(WsEmuWarp *warp, unsigned first, unsigned lane, const void *from,
                                unsigned bytes) {
  for (size_t word = 0; word < bytes / 4 && first + word < WS_SASS_ZERO; word++)
    memcpy(&warp->registers[first + word][lane], (const uint8_t *)from + 4 * word, 4);
}

/* atomics.c: applies the .ADD, .MIN and so on of `op` to `bytes` of memory, as elements of `format`. */
void ws_reduce(const WsEmuOp *op, WsFormat format, uint8_t *memory, const uint8_t *operand, size_t bytes);

/* mbarrier.c: adds arrivals and expected bytes (negative: landed) to the mbarrier at a cluster address. */
void ws_emu_mbarrier_update(WsEmuWarp *warp, uint32_t address, uint32_t arrivals, int32_t bytes);
