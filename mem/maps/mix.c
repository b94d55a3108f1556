/* A hash that is even for any number of slices, and that no stride defeats. The real one is not published. */
#include "base/mix.h"
#include "mem/maps/address_map.h"

enum { SHUFFLED_BLOCKS = 4096 };

/* Reorders each run of blocks. Taken in order, a stream would visit the slices in strict rotation and never
 * queue; on hardware it is even only over a long range. */
static uint64_t shuffle(uint64_t block) {
  uint32_t low = (uint32_t)block * 2531 % SHUFFLED_BLOCKS;
  low = (low ^ low >> 6) * 1381 % SHUFFLED_BLOCKS;
  return block - block % SHUFFLED_BLOCKS + (low ^ low >> 5);
}

static WsMappedBlock map(const WsInstance *self, uint64_t block, uint32_t parts) {
  (void)self;
  WsMappedBlock place;
  place.part = ws_deal(shuffle(block), parts, &place.index);
  return place;
}

WS_MECHANISM(mix, .kind = WS_KIND_ADDRESS_MAP, .name = "mix", .help = "A hash that spreads any stride evenly",
             .ops = &(const WsAddressMapOps){map});
