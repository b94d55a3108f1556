/* A ring, taken the shorter way round. Half-way, odd and even partitions go opposite ways to share the load.
 */
#include "mem/noc/topologies/topology.h"

static unsigned next(const WsInstance *self, unsigned from, unsigned to, unsigned partitions) {
  (void)self;
  unsigned ahead = (to + partitions - from) % partitions;
  bool forwards = 2 * ahead == partitions ? from % 2 == 0 : 2 * ahead < partitions;
  return (from + (forwards ? 1 : partitions - 1)) % partitions;
}

WS_MECHANISM(ring, .kind = WS_KIND_TOPOLOGY, .name = "ring",
             .help = "Each partition is linked to two neighbours", .ops = &(const WsTopologyOps){next});
