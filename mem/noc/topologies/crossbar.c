/* Every partition has a link to every other. */
#include "mem/noc/topologies/topology.h"

static unsigned next(const WsInstance *self, unsigned from, unsigned to, unsigned partitions) {
  (void)self;
  (void)from;
  (void)partitions;
  return to;
}

WS_MECHANISM(crossbar, .kind = WS_KIND_TOPOLOGY, .name = "crossbar",
             .help = "A link between every two partitions", .ops = &(const WsTopologyOps){next});
