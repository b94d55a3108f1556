/* Traces store blocks with x varying fastest and may leave some out; kernels number them cluster by cluster.
 */
#include "base/error.h"
#include "base/sort.h"
#include "traces/check.h"
#include "traces/text/list.h"
#include "traces/text/parser.h"

typedef struct {
  const WsLaunch *launch;
  GArray *places; /* uint64_t: the dispatch positions in a full grid of the blocks that are present */
} Order;

gboolean ws_text_block_number(const WsTextParser *parser, WsDim3 block, uint64_t *number, GError **error) {
  WsDim3 grid = parser->header->launch.grid;
  *number = ((uint64_t)block.z * grid.y + block.y) * grid.x + block.x;
  return (block.x < grid.x && block.y < grid.y && block.z < grid.z) ||
         ws_fail(error, WS_ERROR_INPUT, "block (%u,%u,%u) lies outside the header's grid of (%u,%u,%u)",
                 block.x, block.y, block.z, grid.x, grid.y, grid.z);
}

void ws_text_note_cluster_place(WsTextParser *parser, WsDim3 place) {
  parser->cluster.x = MAX(parser->cluster.x, MIN(place.x, WS_MAX_CLUSTER_CTAS) + 1);
  parser->cluster.y = MAX(parser->cluster.y, MIN(place.y, WS_MAX_CLUSTER_CTAS) + 1);
  parser->cluster.z = MAX(parser->cluster.z, MIN(place.z, WS_MAX_CLUSTER_CTAS) + 1);
}

static uint64_t to_place(uint64_t number, void *data) {
  Order *order = data;
  WsDim3 grid = order->launch->grid, cluster = order->launch->cluster;
  uint64_t x = number % grid.x, y = number / grid.x % grid.y, z = number / grid.x / grid.y;
  uint64_t which =
      (z / cluster.z * (grid.y / cluster.y) + y / cluster.y) * (grid.x / cluster.x) + x / cluster.x;
  uint64_t rank = (z % cluster.z * cluster.y + y % cluster.y) * cluster.x + x % cluster.x;
  uint64_t place = which * ws_dim3_volume(cluster) + rank;
  g_array_append_val(order->places, place);
  return place;
}

static uint64_t close_gaps(uint64_t place, void *data) {
  const GArray *places = ((const Order *)data)->places;
  const uint64_t *first = (const void *)places->data;
  return (uint64_t)((const uint64_t *)bsearch(&place, first, places->len, sizeof place, ws_compare_uint64) -
                    first);
}

gboolean ws_text_order_blocks(WsTextParser *parser, uint64_t *blocks, GError **error) {
  WsLaunch *launch = ws_recorder_launch(parser->recorder);
  WsDim3 cluster = launch->cluster = parser->cluster;
  if (!ws_launch_check(launch, error))
    return FALSE;
  uint64_t size = ws_dim3_volume(cluster);
  if (launch->grid.x % cluster.x || launch->grid.y % cluster.y || launch->grid.z % cluster.z)
    return ws_fail(error, WS_ERROR_INPUT, "clusters of (%u,%u,%u) do not divide the grid", cluster.x,
                   cluster.y, cluster.z);
  if ((uint64_t)parser->ranks >> size)
    return ws_fail(
        error, WS_ERROR_INPUT,
        "instructions reach cluster rank %u, but the blocks' cluster coordinates make clusters of %u",
        g_bit_storage(parser->ranks) - 1, (unsigned)size);
  g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(uint64_t));
  Order order = {launch, places};
  ws_recorder_renumber(parser->recorder, to_place, &order);
  ws_sort_unique(places);
  *blocks = places->len;
  bool whole = places->len % size == 0;
  for (guint i = 0; i < places->len; i++)
    whole &= g_array_index(places, uint64_t, i) % size == i % size;
  if (!whole)
    return ws_fail(error, WS_ERROR_INPUT, "some blocks of a cluster are missing: " WS_CUT_SHORT);
  ws_recorder_renumber(parser->recorder, close_gaps, &order);
  return TRUE;
}
