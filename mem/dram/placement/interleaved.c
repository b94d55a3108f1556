/* As real GPUs have it: software sees one uniform memory. */
#include "mem/dram/placement/placement.h"

WS_MECHANISM(interleaved, .kind = WS_KIND_PLACEMENT, .name = "interleaved",
             .help = "Every page is spread over all partitions", .ops = &(const WsPlacementOps){NULL});
