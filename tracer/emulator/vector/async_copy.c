/* cp.async. Global memory is read at once, and shared memory is written when the copy lands. */
#include "tracer/emulator/async.h"

typedef struct {
  uint32_t bytes;
  uint32_t undefined;         /* lanes */
  uint32_t offsets[WS_LANES]; /* in shared memory */
  uint8_t data[WS_LANES][16];
} LaneCopy;

static void land_copy(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED, const WsPending *pending) {
  const LaneCopy *copy = (const void *)pending->data;
  uint8_t *shared = warp->cta->shared;
  if (copy->bytes == 16)
    WS_EACH_BIT(lane, warp->mask)
      memcpy(shared + copy->offsets[lane], copy->data[lane], 16);
  else
    WS_EACH_BIT(lane, warp->mask)
      memcpy(shared + copy->offsets[lane], copy->data[lane], copy->bytes);
  WS_EACH_BIT(lane, warp->run->observes ? warp->mask : 0)
    ws_observe_shared_write(warp, ws_in_rank(copy->offsets[lane], warp->cta->rank), copy->bytes,
                            ws_in(copy->undefined, lane));
}

/* Lanes whose condition is false write zeros. With .ZFILL, an address's low bits count the bytes not to read.
 */
static void read_lane_by_lane(WsEmuWarp *warp, const WsEmuOp *op, WsEmuAccess *from, LaneCopy *copy) {
  unsigned skipped = WS_HAS(op, ZFILL) ? copy->bytes - 1 : 0;
  memset(copy->data, 0, sizeof copy->data);
  WS_EACH_BIT(lane, from->lanes) {
    unsigned length = copy->bytes - (from->addresses[lane] & skipped);
    from->addresses[lane] &= ~(uint64_t)skipped;
    const uint8_t *source = ws_global_range(warp, from->addresses[lane], length, WS_READ);
    if (!source)
      return;
    memcpy(copy->data[lane], source, length);
    copy->undefined |= (uint32_t)ws_observe_global_read(warp, from->addresses[lane], length) << lane;
  }
}

static void run_copy(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess to, from;
  if (!ws_emu_access(warp, &op->sources[0], WS_SPACE_SHARED, ws_operation_bytes(op), WS_WRITE, &to))
    return;
  from.lanes = ws_taking_part(warp, op);
  from.bytes = to.bytes;
  from.space = WS_SPACE_GLOBAL;
  ws_addresses(warp, &op->sources[1], WS_SPACE_GLOBAL, from.addresses);
  LaneCopy *copy = ws_async_issue(warp, WS_COPY_ENGINE, land_copy, sizeof *copy);
  copy->bytes = to.bytes;
  copy->undefined = 0;
  WS_EACH_LANE(lane)
    copy->offsets[lane] = (uint32_t)to.addresses[lane];
  if (to.bytes == 16 && from.lanes == warp->mask && !warp->run->observes &&
      ws_locate_quickly(warp, WS_SPACE_GLOBAL, &from))
    WS_EACH_LANE(lane)
      memcpy(copy->data[lane], from.pointers[lane], 16);
  else
    read_lane_by_lane(warp, op, &from, copy);
  if (from.lanes) {
    ws_add_access(warp, &from);
    ws_add_access(warp, &to);
  }
}

const WsOpcodeSemantics WS_IN_SET(ws_async_copy_semantics)[] = {
    {"LDGSTS", run_copy, WS_STORES | WS_ACCESSES, WS_CACHE_HINTS "32 64 128 BYPASS ZFILL"},
    {0},
};
