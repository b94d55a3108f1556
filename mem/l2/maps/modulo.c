/* Blocks go round the slices, so a stride that shares a factor with their number uses only some. */
#include "mem/l2/maps/address_map.h"

static WsSliceBlock map(const WsInstance *self, uint64_t block, uint32_t slices) {
  (void)self;
  return (WsSliceBlock){(uint32_t)(block % slices), block / slices};
}

WS_MECHANISM(modulo, .kind = WS_KIND_ADDRESS_MAP, .name = "modulo",
             .help = "Blocks go round the slices in order", .ops = &(const WsAddressMapOps){map});
