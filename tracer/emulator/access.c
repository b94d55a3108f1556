#include "tracer/emulator/access.h"

void ws_addresses(WsEmuWarp *warp, const WsEmuOperand *operand, WsSpace space, WsWideLanes addresses) {
  const uint32_t *low = warp->registers[operand->number], *high = warp->registers[operand->number + 1];
  if (space != WS_SPACE_GLOBAL && space != WS_SPACE_GENERIC) {
    uint32_t base = (uint32_t)operand->value + warp->uniforms[operand->uniform], shift = operand->shift;
    WS_EACH_LANE(lane)
      addresses[lane] = (uint32_t)(low[lane] << shift) + base;
    return;
  }
  uint64_t base = operand->value + ws_uniform_pair(warp, operand->uniform);
  uint32_t keep = operand->narrow ? 0 : UINT32_MAX;
  WS_EACH_LANE(lane)
    addresses[lane] = ((uint64_t)(high[lane] & keep) << 32 | low[lane]) + base;
}

uint8_t *ws_global_range(WsEmuWarp *warp, uint64_t address, uint64_t bytes) {
  WsEmuRun *run = warp->run;
  if (ws_allocation_holds(&run->recent, address, bytes))
    return ws_device_pointer(address);
  const WsAllocation *nearest = ws_device_nearest(run->device->memory, address);
  if (ws_allocation_holds(nearest, address, bytes)) {
    run->recent = *nearest;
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
  return warp->local + (size_t)lane * size + offset;
}

/* One lane. Turns its address into the recorded one, and `space` into the one it is in. */
static uint8_t *locate_lane(WsEmuWarp *warp, unsigned lane, WsSpace *space, uint64_t *address,
                            unsigned bytes) {
  if (*space == WS_SPACE_GENERIC) {
    uint64_t window = *address >> 32 << 32;
    *space = window == WS_SHARED_WINDOW  ? WS_SPACE_CLUSTER
             : window == WS_LOCAL_WINDOW ? WS_SPACE_LOCAL
                                         : WS_SPACE_GLOBAL;
  }
  if (*space == WS_SPACE_GLOBAL)
    return ws_global_range(warp, *address, bytes);
  *address = (uint32_t)*address;
  if (*space == WS_SPACE_LOCAL)
    return local_range(warp, lane, (uint32_t)*address, bytes);
  if (*space == WS_SPACE_SHARED)
    *address = ws_in_rank((uint32_t)*address, warp->cta->rank);
  if (*address >> WS_RANK_SHIFT == warp->cta->rank)
    *space = WS_SPACE_SHARED;
  return ws_cluster_range(warp, (uint32_t)*address, bytes);
}

/* The usual cases: every lane in this CTA's shared memory, or in the allocation of the first. */
WS_VECTORISED static bool locate_quickly(WsEmuWarp *warp, WsSpace space, WsEmuAccess *access) {
  uint64_t start = 0, size = warp->run->shared_limit, keep = WS_SHARED_OFFSET_MASK, bad = 0;
  uintptr_t base = (uintptr_t)warp->cta->shared;
  if (space == WS_SPACE_GLOBAL) {
    if (!ws_global_range(warp, access->addresses[__builtin_ctz(access->lanes)], access->bytes))
      return false;
    base = start = warp->run->recent.address;
    size = warp->run->recent.bytes;
    keep = UINT64_MAX;
  }
  uint64_t last = size - access->bytes, misaligned = access->bytes - 1;
  uint32_t lanes = access->lanes;
  WS_EACH_LANE(lane) {
    uint64_t address = access->addresses[lane] &= keep, used = -(uint64_t)ws_in(lanes, lane);
    uint64_t offset = (address - start) & used;
    bad |= ((last - offset) | offset) >> 63 | (address & misaligned & used);
    access->pointers[lane] = ws_device_pointer(base + offset);
  }
  access->space = space;
  return !bad;
}

bool ws_locate(WsEmuWarp *warp, WsSpace space, WsEmuAccess *access) {
  if ((space == WS_SPACE_GLOBAL || space == WS_SPACE_SHARED) && locate_quickly(warp, space, access))
    return true;
  uint32_t lanes_in[WS_SPACE_GENERIC] = {0};
  WS_EACH_BIT(lane, access->lanes) {
    WsSpace found = space;
    access->pointers[lane] = locate_lane(warp, lane, &found, &access->addresses[lane], access->bytes);
    if (access->addresses[lane] & (access->bytes - 1))
      ws_fault(warp, WS_ERROR_INPUT,
               "misaligned access of %u bytes at 0x%" G_GINT64_MODIFIER "x. Align the pointer to that size",
               access->bytes, access->addresses[lane]);
    if (warp->run->error)
      return false;
    lanes_in[found] |= 1U << lane;
  }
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

bool ws_emu_access(WsEmuWarp *warp, const WsEmuOperand *operand, WsSpace space, unsigned bytes,
                   WsEmuAccess *access) {
  access->lanes = warp->mask;
  access->bytes = bytes;
  ws_addresses(warp, operand, space, access->addresses);
  return ws_locate(warp, space, access);
}

void ws_add_access(WsEmuWarp *warp, WsEmuAccess *access) {
  if (!warp->recorder)
    return;
  WS_EACH_BIT(lane, warp->mask & ~access->lanes)
    access->addresses[lane] = access->addresses[__builtin_ctz(access->lanes)];
  uint32_t words[WS_MAX_ACCESS_WORDS];
  size_t count =
      ws_recorder_encode_access(warp->run->recorder, access->space, warp->mask, access->addresses, words);
  ws_add_payload(warp, words, count * 4);
}
