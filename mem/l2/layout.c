#include "mem/l2/layout.h"

/* More groups would only mean more mailboxes to look into. */
enum { MAX_GROUPS = 24 };

void ws_address_map_init(WsAddressMap *map, const WsGpu *gpu, const WsChoices *choices) {
  const WsChoice *hash = &choices->roles[WS_ROLE_L2_HASH];
  uint32_t pairs = gpu->l2.slices / gpu->l2.partitions;
  uint32_t channels = gpu->dram.channels / gpu->l2.partitions;
  uint32_t groups = MAX_GROUPS;
  while (pairs % groups || channels % groups)
    groups--;
  *map = (WsAddressMap){.block_shift = (unsigned)__builtin_ctzll(gpu->l2.interleave),
                        .slices = gpu->l2.slices,
                        .side_shift = gpu->l2.partitions - 1,
                        .groups = groups,
                        .pairs_per_group = pairs / groups,
                        .channels_per_side = channels / groups,
                        .ops = *(const WsAddressMapOps *)hash->mechanism->ops,
                        .instance = {.keys = hash->keys, .context = hash->mechanism->context}};
}
