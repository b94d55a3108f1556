#include "mem/address_map.h"

#include "base/error.h"

/* More groups would only mean more mailboxes to look into. */
enum { MAX_GROUPS = 24 };

gboolean ws_address_map_init(WsAddressMap *map, const WsGpu *gpu, GError **error) {
  bool hashed = g_ascii_strcasecmp(gpu->l2.hash, "mix") == 0;
  if (!hashed && g_ascii_strcasecmp(gpu->l2.hash, "modulo") != 0)
    return ws_fail(error, WS_ERROR_INPUT, "l2.hash is \"%s\"; choose mix or modulo", gpu->l2.hash);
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
                        .hashed = hashed};
  return TRUE;
}
