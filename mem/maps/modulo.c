/* Blocks go round the slices, so a stride that shares a factor with their number uses only some. */
#include "mem/maps/address_map.h"

static WsMappedBlock map(const WsInstance *self, uint64_t block, uint32_t parts) {
  (void)self;
  return (WsMappedBlock){(uint32_t)(block % parts), block / parts};
}

WS_MECHANISM(modulo, .kind = WS_KIND_ADDRESS_MAP, .name = "modulo",
             .help = "Blocks go round the slices or banks in order", .ops = &(const WsAddressMapOps){map});
