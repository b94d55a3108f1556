/* First-touch placement (Arunkumar et al., ISCA 2017). */
#include "mem/dram/placement/placement.h"

static unsigned place(WsInstance *self, uint64_t page, unsigned toucher, unsigned partitions) {
  (void)self;
  (void)page;
  (void)partitions;
  return toucher;
}

WS_MECHANISM(first_touch, .kind = WS_KIND_PLACEMENT, .name = "first-touch",
             .help = "A page goes to the partition that touches it first",
             .ops = &(const WsPlacementOps){place});
