/* A grid that is as nearly square as the number of partitions allows, routed along the row first. */
#include "mem/noc/topologies/topology.h"

static unsigned next(const WsInstance *self, unsigned from, unsigned to, unsigned partitions) {
  (void)self;
  unsigned width = 1;
  while (width * width < partitions || partitions % width)
    width++;
  if (from % width != to % width)
    return from % width < to % width ? from + 1 : from - 1;
  return from < to ? from + width : from - width;
}

WS_MECHANISM(mesh, .kind = WS_KIND_TOPOLOGY, .name = "mesh", .help = "A two-dimensional grid of partitions",
             .ops = &(const WsTopologyOps){next});
