/* From a memory instruction's operand to checked host pointers, and to the trace's [access]. */
#pragma once

#include "tracer/emulator/check/check.h"

#define WS_CACHE_HINTS \
  "E EF EN EL LU EU NA CONSTANT STRONG MMIO WEAK PRIVATE CTA SM GPU SYS LTC64B LTC128B LTC256B ENL2 EFL2 " \
  "ELL2 "

struct WsEmuAccess {
  WsWideLanes addresses;       /* as recorded */
  uint8_t *pointers[WS_LANES]; /* those of other lanes than `lanes` can be read too */
  uint32_t lanes;
  unsigned bytes; /* a lane */
  WsSpace space;  /* as recorded: never generic */
} __attribute__((aligned(64)));

/* Each lane's address as `space` counts it. */
WS_INLINE void ws_addresses(const WsEmuWarp *warp, const WsEmuOperand *operand, WsSpace space,
                            uint64_t *restrict addresses) {
  const uint32_t *low = warp->registers[operand->number], *high = warp->registers[operand->number + 1];
  if (space != WS_SPACE_GLOBAL && space != WS_SPACE_GENERIC) {
    uint32_t base = (uint32_t)operand->value + warp->uniforms[operand->uniform], shift = operand->shift;
    WS_EACH_LANE(lane)
      addresses[lane] = (uint32_t)(low[lane] << shift) + base;
    return;
  }
  uint64_t base = operand->value + ws_uniform_pair(warp, operand->uniform);
  uint32_t keep = operand->narrow ? 0 : UINT32_MAX;
  WS_EACH_LANE(lane)
    addresses[lane] = ((uint64_t)(high[lane] & keep) << 32 | low[lane]) + base;
}

/* Checked ranges; NULL after a fault. A cluster address has its CTA's rank on top. */
uint8_t *ws_find_global_range(WsEmuWarp *warp, uint64_t address, uint64_t bytes, WsUse use);
uint8_t *ws_cluster_range(WsEmuWarp *warp, uint32_t address, uint32_t bytes);

/* The allocation that the running operation accessed last. */
static inline WsAllocation *ws_recent_allocation(const WsEmuWarp *warp) {
  return &warp->run->recent[warp->next % G_N_ELEMENTS(warp->run->recent)];
}

static inline uint8_t *ws_global_range(WsEmuWarp *warp, uint64_t address, uint64_t bytes, WsUse use) {
  return ws_allocation_holds(ws_recent_allocation(warp), address, bytes)
             ? ws_device_pointer(address)
             : ws_find_global_range(warp, address, bytes, use);
}

/* ws_locate(), lane by lane. */
bool ws_locate_lanes(WsEmuWarp *warp, WsSpace space, WsUse use, WsEmuAccess *access);

/* The usual cases: every lane in this CTA's shared memory, in the part of its stack that has been used, or in
 * the allocation that the operation accessed last. */
WS_INLINE bool ws_locate_quickly(WsEmuWarp *warp, WsSpace space, WsEmuAccess *access) {
  const WsEmuRun *run = warp->run;
  uint64_t start = 0, size = run->shared_limit, keep = UINT64_MAX, bad = 0;
  uintptr_t base = (uintptr_t)warp->cta->shared;
  if (space == WS_SPACE_SHARED) {
    keep = WS_SHARED_OFFSET_MASK;
  } else if (space == WS_SPACE_LOCAL) {
    start = warp->lowest_local;
    size = run->stack_bytes - start;
    base = (uintptr_t)warp->local + start;
  } else if (space == WS_SPACE_CLUSTER) {
    return false;
  } else {
    base = start = ws_recent_allocation(warp)->address;
    size = ws_recent_allocation(warp)->bytes;
  }
  uint64_t last = size - access->bytes, misaligned = access->bytes - 1;
  uint32_t lanes = access->lanes, stride = space == WS_SPACE_LOCAL ? run->stack_bytes : 0;
  WS_EACH_LANE(lane) {
    uint64_t address = access->addresses[lane] &= keep,
             used = (uint64_t)(int64_t) - (int32_t)ws_in(lanes, lane);
    uint64_t offset = (address - start) & used;
    bad |= ((last - offset) | offset) >> 63 | (address & misaligned & used);
    access->pointers[lane] = ws_device_pointer(base + offset + (uint32_t)(lane * stride));
  }
  access->space = space == WS_SPACE_GENERIC ? WS_SPACE_GLOBAL : space;
  return !bad;
}

/* Given `lanes`, `bytes` and `addresses` in `space`, sets the rest; false after a fault. */
WS_INLINE bool ws_locate(WsEmuWarp *warp, WsSpace space, WsUse use, WsEmuAccess *access) {
  return ws_locate_quickly(warp, space, access) || ws_locate_lanes(warp, space, use, access);
}

/* Both, for the executing lanes. */
WS_INLINE bool ws_emu_access(WsEmuWarp *warp, const WsEmuOperand *operand, WsSpace space, unsigned bytes,
                             WsUse use, WsEmuAccess *access) {
  access->lanes = warp->mask;
  access->bytes = bytes;
  ws_addresses(warp, operand, space, access->addresses);
  return ws_locate(warp, space, use, access);
}

/* ws_add_access() for lanes that lie otherwise than the last time. Updates `shape`. */
void ws_add_new_access(WsEmuWarp *warp, WsEmuAccess *access, WsAccessShape *shape);

/* Appends the [access] to the record. Lanes outside `access->lanes` repeat a lane within. */
WS_INLINE void ws_add_access(WsEmuWarp *warp, WsEmuAccess *access) {
  if (!warp->recorder)
    return;
  WsEmuRun *run = warp->run;
  WsAccessShape *shape =
      &run->shapes[(warp->next + (access->space == WS_SPACE_SHARED) * WS_ACCESS_SHAPES / 2) %
                   WS_ACCESS_SHAPES];
  uint32_t mask = warp->mask;
  uint64_t first = access->addresses[__builtin_ctz(access->lanes)], differs = 0;
  uint32_t lanes = access->lanes;
  WS_EACH_LANE(lane)
    differs |= ((access->addresses[lane] - first) & (uint64_t)(int64_t) - (int32_t)ws_in(lanes, lane)) ^
               shape->offsets[lane];
  if (differs || shape->mask != mask || shape->lanes != lanes || shape->recorder != run->recorder)
    ws_add_new_access(warp, access, shape);
  else
    ws_add_payload(warp,
                   &(WsAccess){shape->form | (uint32_t)access->space << 8, shape->parameter,
                               ws_address_of(first + shape->to_base)},
                   sizeof(WsAccess));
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
