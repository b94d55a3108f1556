/* Where an address lives. It maps to a column of slices, one in each partition ("side"): the line has its
 * home in one of them, and may have copies in the others. Columns that share DRAM channels form a group, and
 * groups exchange nothing, so each can be simulated on its own. Any count of slices and channels maps evenly.
 */
#pragma once

#include "base/mix.h"
#include "hardware/registry.h"
#include "mem/maps/address_map.h"
#include "mem/message.h"

#define WS_MAX_PARTITIONS 16

typedef struct {
  uint64_t start, end;
} WsAddressRange;

/* It changes only between windows. */
typedef struct {
  unsigned block_shift; /* log2 of l2.interleave */
  uint32_t slices, sides;
  uint32_t groups;
  uint32_t columns_per_group, channels_per_side; /* both within a group */
  WsAddressMapOps ops;
  WsInstance instance;

  uint8_t next_side[WS_MAX_PARTITIONS][WS_MAX_PARTITIONS]; /* by where a message is and where it goes */
  unsigned links;                                          /* one-way, in a column */

  GHashTable *pages; /* each placed page's side plus one; NULL if pages are interleaved */
  unsigned page_shift;
  WsBinding placement;

  GArray *host_ranges; /* WsAddressRange, ascending and apart */
} WsAddressMap;

typedef struct {
  uint32_t group, column;
  uint32_t side;  /* unless its page is placed */
  uint64_t block; /* among its slice's blocks */
} WsPlace;

/* Of a GPU that has passed ws_gpu_check(). `choices` must outlive the map. Clear it even if this fails. */
gboolean ws_address_map_init(WsAddressMap *map, WsArena *arena, const WsGpu *gpu, const WsChoices *choices,
                             GError **error);
void ws_address_map_clear(WsAddressMap *map);

static inline WsPlace ws_place_of(const WsAddressMap *map, uint64_t address) {
  WsMappedBlock mapped = map->ops.map(&map->instance, address >> map->block_shift, map->slices);
  uint32_t slice = MIN(mapped.part, map->slices - 1);
  uint32_t column = slice / map->sides;
  return (WsPlace){column % map->groups, column / map->groups, slice % map->sides, mapped.index};
}

static inline unsigned ws_side_of_gpc(const WsAddressMap *map, unsigned gpc) {
  return gpc % map->sides;
}

/* These two need `pages`. The first returns WS_NONE for a page that no SM has touched. */
uint32_t ws_side_of_page(const WsAddressMap *map, uint64_t address);
void ws_touch_page(WsAddressMap *map, uint64_t address, unsigned side, WsCounters *counters);

/* From now on, kernels reach this range over the link to the host. */
void ws_map_host_memory(WsAddressMap *map, uint64_t address, uint64_t bytes);
bool ws_is_host_memory(const WsAddressMap *map, uint64_t address);
