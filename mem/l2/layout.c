#include "mem/l2/layout.h"

#include "base/error.h"
#include "mem/dram/placement/placement.h"
#include "mem/noc/topologies/topology.h"

/* More groups would only mean more mailboxes to look into. */
enum { MAX_GROUPS = 24 };

static bool arrives(const WsAddressMap *map, unsigned from, unsigned to) {
  for (unsigned hops = 0; from != to && from < map->sides && hops < map->sides; hops++)
    from = map->next_side[from][to];
  return from == to;
}

static gboolean find_routes(WsAddressMap *map, WsArena *arena, const WsChoice *choice, GError **error) {
  WsBinding topology;
  WsCounters unreported;
  ws_bind(&topology, arena, choice);
  const WsTopologyOps *ops = topology.ops;
  for (unsigned from = 0; from < map->sides; from++) {
    uint32_t neighbours = 0;
    for (unsigned to = 0; to < map->sides; to++) {
      unsigned next =
          to == from ? to : ops->next(ws_instance_for(&topology, &unreported), from, to, map->sides);
      map->next_side[from][to] = MIN(next, map->sides);
      neighbours |= (uint32_t)(to != from) << map->next_side[from][to];
    }
    map->links += __builtin_popcount(neighbours);
  }
  for (unsigned from = 0; from < map->sides; from++)
    for (unsigned to = 0; to < map->sides; to++)
      if (!arrives(map, from, to))
        return ws_fail(error, WS_ERROR_INPUT, "noc.topology \"%s\" has no way from partition %u to %u of %u",
                       choice->mechanism->name, from, to, map->sides);
  return TRUE;
}

gboolean ws_address_map_init(WsAddressMap *map, WsArena *arena, const WsGpu *gpu, const WsChoices *choices,
                             GError **error) {
  const WsChoice *hash = &choices->roles[WS_ROLE_L2_HASH];
  uint32_t columns = gpu->l2.slices / gpu->l2.partitions;
  uint32_t channels = gpu->dram.channels / gpu->l2.partitions;
  uint32_t groups = MAX_GROUPS;
  while (columns % groups || channels % groups)
    groups--;
  *map = (WsAddressMap){.block_shift = (unsigned)__builtin_ctzll(gpu->l2.interleave),
                        .slices = gpu->l2.slices,
                        .sides = gpu->l2.partitions,
                        .groups = groups,
                        .columns_per_group = columns / groups,
                        .channels_per_side = channels / groups,
                        .ops = *(const WsAddressMapOps *)hash->mechanism->ops,
                        .instance = {.keys = hash->keys, .context = hash->mechanism->context},
                        .page_shift = (unsigned)__builtin_ctzll(gpu->dram.page_size),
                        .host_ranges = g_array_new(FALSE, FALSE, sizeof(WsAddressRange))};
  ws_bind(&map->placement, arena, &choices->roles[WS_ROLE_PLACEMENT]);
  if (map->sides > 1 && ((const WsPlacementOps *)map->placement.ops)->place)
    map->pages = g_hash_table_new(NULL, NULL);
  return find_routes(map, arena, &choices->roles[WS_ROLE_TOPOLOGY], error);
}

void ws_address_map_clear(WsAddressMap *map) {
  g_clear_pointer(&map->pages, g_hash_table_unref);
  g_clear_pointer(&map->host_ranges, g_array_unref);
}

uint32_t ws_side_of_page(const WsAddressMap *map, uint64_t address) {
  return GPOINTER_TO_UINT(g_hash_table_lookup(map->pages, GSIZE_TO_POINTER(address >> map->page_shift))) - 1;
}

void ws_touch_page(WsAddressMap *map, uint64_t address, unsigned side, WsCounters *counters) {
  if (ws_side_of_page(map, address) != WS_NONE)
    return;
  const WsPlacementOps *ops = map->placement.ops;
  uint64_t page = address >> map->page_shift;
  side = ops->place(ws_instance_for(&map->placement, counters), page, side, map->sides);
  g_hash_table_insert(map->pages, GSIZE_TO_POINTER(page), GUINT_TO_POINTER(side % map->sides + 1));
}

/* The first range that ends after `address`. */
static unsigned range_after(const GArray *ranges, uint64_t address) {
  unsigned low = 0;
  for (unsigned high = ranges->len; low < high;) {
    unsigned middle = low + (high - low) / 2;
    if (g_array_index(ranges, WsAddressRange, middle).end <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void ws_map_host_memory(WsAddressMap *map, uint64_t address, uint64_t bytes) {
  GArray *ranges = map->host_ranges;
  WsAddressRange range = {address - address % WS_LINE_BYTES, address + MIN(bytes, UINT64_MAX - address)};
  unsigned first = range_after(ranges, range.start), last = first;
  for (; last < ranges->len && g_array_index(ranges, WsAddressRange, last).start < range.end; last++) {
    range.start = MIN(range.start, g_array_index(ranges, WsAddressRange, last).start);
    range.end = MAX(range.end, g_array_index(ranges, WsAddressRange, last).end);
  }
  g_array_remove_range(ranges, first, last - first);
  g_array_insert_val(ranges, first, range);
}

bool ws_is_host_memory(const WsAddressMap *map, uint64_t address) {
  unsigned index = range_after(map->host_ranges, address);
  return index < map->host_ranges->len &&
         g_array_index(map->host_ranges, WsAddressRange, index).start <= address;
}
