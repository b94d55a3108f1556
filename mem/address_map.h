/* Where an address lives. Slices come in pairs, one in each L2 partition ("side"); a line has its home in
 * one and may have a copy in the other. Pairs that share DRAM channels form a group, and groups exchange
 * nothing with each other, so each can be simulated on its own. Any count of slices and channels maps evenly.
 */
#pragma once

#include "base/mix.h"
#include "hardware/gpu.h"
#include "mem/message.h"

typedef struct {
  unsigned block_shift; /* log2 of l2.interleave */
  uint32_t slices, side_shift;
  uint32_t groups;
  uint32_t pairs_per_group, channels_per_side; /* both within a group */
  bool hashed;
} WsAddressMap;

typedef struct {
  uint32_t group, pair, side;
  uint64_t block; /* among its slice's blocks */
} WsPlace;

/* Of a GPU that has passed ws_gpu_check(). */
void ws_address_map_init(WsAddressMap *map, const WsGpu *gpu);

#define WS_SHUFFLED_BLOCKS 4096U

/* Reorders each run of blocks. Dealt in order, a stream would visit the slices in strict rotation and never
 * queue; on hardware it is even only over a long stretch. */
static inline uint64_t ws_shuffle_block(uint64_t block) {
  uint32_t low = (uint32_t)block * 2531 % WS_SHUFFLED_BLOCKS;
  low = (low ^ low >> 6) * 1381 % WS_SHUFFLED_BLOCKS;
  return block - block % WS_SHUFFLED_BLOCKS + (low ^ low >> 5);
}

static inline WsPlace ws_place_of(const WsAddressMap *map, uint64_t address) {
  WsPlace place;
  uint64_t block = address >> map->block_shift;
  uint32_t slice = ws_deal(map->hashed ? ws_shuffle_block(block) : block, map->slices, &place.block);
  if (G_UNLIKELY(!map->hashed))
    slice = (uint32_t)(block % map->slices);
  uint32_t pair = slice >> map->side_shift;
  place.side = slice - (pair << map->side_shift);
  place.group = pair % map->groups;
  place.pair = pair / map->groups;
  return place;
}
