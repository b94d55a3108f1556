/* Where an address lives. Slices come in pairs, one in each L2 partition ("side"); a line has its home in
 * one and may have a copy in the other. Pairs that share DRAM channels form a group, and groups exchange
 * nothing with each other, so each can be simulated on its own. Any count of slices and channels maps evenly.
 */
#pragma once

#include "base/mix.h"
#include "hardware/registry.h"
#include "mem/l2/maps/address_map.h"
#include "mem/message.h"

typedef struct {
  unsigned block_shift; /* log2 of l2.interleave */
  uint32_t slices, side_shift;
  uint32_t groups;
  uint32_t pairs_per_group, channels_per_side; /* both within a group */
  WsAddressMapOps ops;
  WsInstance instance;
} WsAddressMap;

typedef struct {
  uint32_t group, pair, side;
  uint64_t block; /* among its slice's blocks */
} WsPlace;

/* Of a GPU that has passed ws_gpu_check(). `choices` must outlive the map. */
void ws_address_map_init(WsAddressMap *map, const WsGpu *gpu, const WsChoices *choices);

static inline WsPlace ws_place_of(const WsAddressMap *map, uint64_t address) {
  WsSliceBlock mapped = map->ops.map(&map->instance, address >> map->block_shift, map->slices);
  uint32_t slice = MIN(mapped.slice, map->slices - 1);
  uint32_t pair = slice >> map->side_shift;
  return (WsPlace){pair % map->groups, pair / map->groups, slice - (pair << map->side_shift), mapped.index};
}
