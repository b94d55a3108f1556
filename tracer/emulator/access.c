#include "tracer/emulator/access.h"

uint8_t *ws_find_global_range(WsEmuWarp *warp, uint64_t address, uint64_t bytes, WsUse use) {
  WsEmuRun *run = warp->run;
  const WsAllocation *nearest = ws_device_nearest(run->device->memory, address);
  if (ws_device_holds(run->device->memory, address, bytes)) {
    *ws_recent_allocation(warp) = *nearest;
    return ws_device_pointer(address);
  }
  if (ws_device_in_padding(run->device->memory, address, bytes, use != WS_READ)) {
    if (run->checks)
      ws_hazard(warp, WS_NO_TARGET,
                "out-of-bounds access, in the padding next to an allocation. Fix the kernel's indexing");
    else
      ws_notice(warp, WS_READ_PADDING,
                "reaches outside an allocation, in its padding, which a GPU tolerates");
    return ws_device_pointer(address);
  }
  g_autofree char *where =
      nearest && address - nearest->address - nearest->bytes + bytes < (1U << 30)
          ? g_strdup_printf("at offset %" G_GUINT64_FORMAT " of an allocation of %" G_GUINT64_FORMAT " bytes",
                            address - nearest->address, nearest->bytes)
          : g_strdup("in no allocation (a null, freed or host pointer?)");
  ws_fault(warp, WS_ERROR_INPUT,
           "out-of-bounds access of %" G_GUINT64_FORMAT " bytes at 0x%" G_GINT64_MODIFIER
           "x, %s. Fix the kernel's indexing; nvcc -lineinfo shows the source line here",
           bytes, address, where);
  return NULL;
}

uint8_t *ws_cluster_range(WsEmuWarp *warp, uint32_t address, uint32_t bytes) {
  const WsEmuRun *run = warp->run;
  uint32_t rank = address >> WS_RANK_SHIFT, offset = address & WS_SHARED_OFFSET_MASK;
  if (rank < run->cluster_size && (uint64_t)offset + bytes <= run->shared_limit)
    return warp->cta->cluster->ctas[rank].shared + offset;
  ws_fault(warp, WS_ERROR_INPUT,
           "out-of-bounds access of %u bytes at 0x%x in shared memory, which ends at 0x%x. Fix the kernel's "
           "indexing, or launch it with more dynamic shared memory",
           bytes, address, run->shared_limit);
  return NULL;
}

static uint8_t *local_range(WsEmuWarp *warp, unsigned lane, uint32_t offset, unsigned bytes) {
  uint32_t size = warp->run->stack_bytes;
  if ((uint64_t)offset + bytes > size) {
    ws_fault(warp, WS_ERROR_INPUT,
             "out-of-bounds access at offset %d of a stack of %u bytes. Fix the indexing of a local array "
             "or, for deep recursion, raise cudaLimitStackSize",
             (int32_t)offset, size);
    return NULL;
  }
  if (!warp->local)
    warp->local = g_malloc0_n(WS_LANES, size);
  warp->lowest_local = MIN(warp->lowest_local, offset);
  return warp->local + (size_t)lane * size + offset;
}

/* One lane. Turns its address into the recorded one, and `space` into the one it is in. */
static uint8_t *locate_lane(WsEmuWarp *warp, unsigned lane, WsSpace *space, uint64_t *address, unsigned bytes,
                            WsUse use) {
  if (*space == WS_SPACE_GENERIC) {
    uint64_t window = *address >> 32 << 32;
    *space = window == WS_SHARED_WINDOW  ? WS_SPACE_CLUSTER
             : window == WS_LOCAL_WINDOW ? WS_SPACE_LOCAL
                                         : WS_SPACE_GLOBAL;
  }
  if (*space == WS_SPACE_GLOBAL)
    return ws_global_range(warp, *address, bytes, use);
  *address = (uint32_t)*address;
  if (*space == WS_SPACE_LOCAL)
    return local_range(warp, lane, (uint32_t)*address, bytes);
  if (*space == WS_SPACE_SHARED)
    *address = ws_in_rank((uint32_t)*address, warp->cta->rank);
  if (*address >> WS_RANK_SHIFT == warp->cta->rank)
    *space = WS_SPACE_SHARED;
  return ws_cluster_range(warp, (uint32_t)*address, bytes);
}

bool ws_locate_lanes(WsEmuWarp *warp, WsSpace space, WsUse use, WsEmuAccess *access) {
  if (space == WS_SPACE_GLOBAL &&
      (!ws_global_range(warp, access->addresses[__builtin_ctz(access->lanes)], access->bytes, use) ||
       ws_locate_quickly(warp, space, access)))
    return !warp->run->error;
  uint32_t lanes_in[WS_SPACE_GENERIC] = {0};
  WS_EACH_BIT(lane, access->lanes) {
    WsSpace found = space;
    access->pointers[lane] = locate_lane(warp, lane, &found, &access->addresses[lane], access->bytes, use);
    if (access->addresses[lane] & (access->bytes - 1))
      ws_fault(warp, WS_ERROR_INPUT,
               "misaligned access of %u bytes at 0x%" G_GINT64_MODIFIER "x. Align the pointer to that size",
               access->bytes, access->addresses[lane]);
    if (warp->run->error)
      return false;
    lanes_in[found] |= 1U << lane;
  }
  WS_EACH_BIT(lane, ~access->lanes)
    access->pointers[lane] = access->pointers[__builtin_ctz(access->lanes)];
  /* A record has one space. Where lanes differ, the slowest stands for them. */
  lanes_in[WS_SPACE_CLUSTER] |= lanes_in[WS_SPACE_CLUSTER] ? lanes_in[WS_SPACE_SHARED] : 0;
  access->space = lanes_in[WS_SPACE_GLOBAL]    ? WS_SPACE_GLOBAL
                  : lanes_in[WS_SPACE_LOCAL]   ? WS_SPACE_LOCAL
                  : lanes_in[WS_SPACE_CLUSTER] ? WS_SPACE_CLUSTER
                                               : WS_SPACE_SHARED;
  if (lanes_in[access->space] != access->lanes)
    ws_approximate(warp->run, WS_MIXED_SPACES);
  uint64_t typical = access->addresses[__builtin_ctz(lanes_in[access->space])];
  WS_EACH_BIT(lane, access->lanes) {
    access->addresses[lane] = ws_in(lanes_in[access->space], lane) ? access->addresses[lane] : typical;
    access->addresses[lane] &= access->space == WS_SPACE_SHARED ? WS_SHARED_OFFSET_MASK : UINT64_MAX;
  }
  return true;
}

void ws_add_new_access(WsEmuWarp *warp, WsEmuAccess *access, WsAccessShape *shape) {
  uint64_t first = access->addresses[__builtin_ctz(access->lanes)];
  WS_EACH_BIT(lane, ~access->lanes)
    access->addresses[lane] = first;
  WsEmuRun *run = warp->run;
  uint32_t *words = ws_payload_room(run, WS_MAX_ACCESS_WORDS);
  run->payload_words +=
      ws_recorder_encode_access(run->recorder, access->space, warp->mask, access->addresses, words);
  const WsAccess *encoded = (const WsAccess *)words;
  if (ws_access_form(encoded) > WS_FORM_PATTERN)
    return;
  *shape = (WsAccessShape){.recorder = run->recorder,
                           .to_base = ws_address_get(encoded->base) - first,
                           .mask = warp->mask,
                           .lanes = access->lanes,
                           .form = ws_access_form(encoded),
                           .parameter = encoded->parameter};
  WS_EACH_LANE(lane)
    shape->offsets[lane] = access->addresses[lane] - first;
}
