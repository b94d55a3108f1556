#include "sm_models/units/access.h"

#include "base/mix.h"

enum { MEMO_ENTRIES = 512, MEMO_LINES = 16, LOCAL_FRAME_BITS = 19 };

typedef struct {
  uint64_t launch_and_shape, mask_and_parameter;
} Key;

typedef struct {
  Key key;
  WsBankCost cost;
  uint8_t count;
  uint8_t sectors[MEMO_LINES];
  int32_t lines[MEMO_LINES]; /* from the base's own line */
} Entry;

struct WsAccessMemo {
  Entry entries[MEMO_ENTRIES];
};

WsAccessMemo *ws_access_memo_new(void) {
  return g_new0(WsAccessMemo, 1);
}

/* NULL for an access that lists its addresses. `variant` holds whatever else decides the outcome. */
static Entry *look_up(WsSm *sm, const WsWarp *warp, const WsAccess *access, unsigned variant, Key *key) {
  WsAccessForm form = ws_access_form(access);
  if (form != WS_FORM_STRIDE && form != WS_FORM_PATTERN)
    return NULL;
  *key = (Key){warp->program->serial << 24 | variant << 1 | form,
               (uint64_t)warp->mask << 32 | access->parameter};
  return &sm->memo->entries[ws_mix(key->launch_and_shape * 31 + key->mask_and_parameter) % MEMO_ENTRIES];
}

static bool holds(const Entry *entry, Key key) {
  return entry && entry->key.launch_and_shape == key.launch_and_shape &&
         entry->key.mask_and_parameter == key.mask_and_parameter;
}

/* A warp's frames are interleaved word by word, so that lanes at one offset share a line. Returns the width
 * that a lane has there. */
static unsigned interleave_frames(const WsSm *sm, const WsWarp *warp, uint64_t addresses[WS_LANES],
                                  unsigned width) {
  uint64_t frames = WS_LOCAL_REGION | ((uint64_t)sm->index << 10 | warp->index) << (LOCAL_FRAME_BITS + 5);
  unsigned element = CLAMP(width, 4, 16);
  for (uint32_t rest = warp->mask; rest; rest &= rest - 1) {
    unsigned lane = (unsigned)__builtin_ctz(rest);
    uint64_t offset = addresses[lane] % (1U << LOCAL_FRAME_BITS);
    addresses[lane] = frames + (offset - offset % element) * WS_LANES + (uint64_t)lane * element;
  }
  return element;
}

static void remember(Entry *entry, Key key, uint64_t base_line, const WsFootprint *footprint) {
  if (!entry || footprint->count > MEMO_LINES || footprint->partial)
    return;
  entry->key = key;
  entry->count = footprint->count;
  for (unsigned i = 0; i < footprint->count; i++) {
    entry->lines[i] = (int32_t)((int64_t)(footprint->lines[i] - base_line) / WS_LINE_BYTES);
    entry->sectors[i] = footprint->sectors[i];
  }
}

void ws_access_footprint(WsSm *sm, const WsWarp *warp, const WsAccess *access, unsigned width,
                         WsFootprint *footprint) {
  bool local = ws_access_space(access) == WS_SPACE_LOCAL;
  unsigned offset = access->base.low % WS_LINE_BYTES;
  uint64_t base_line = ws_address_get(access->base) - offset;
  Key key = {0};
  bool stores = warp->step->op == WS_OP_STORE;
  Entry *entry =
      local ? NULL : look_up(sm, warp, access, (stores << 14 | width << 7 | offset) << 2 | 3, &key);
  if (holds(entry, key)) {
    footprint->count = entry->count;
    footprint->partial = false;
    for (unsigned i = 0; i < entry->count; i++) {
      footprint->lines[i] = base_line + (uint64_t)((int64_t)entry->lines[i] * WS_LINE_BYTES);
      footprint->sectors[i] = entry->sectors[i];
    }
    return;
  }
  uint64_t addresses[WS_LANES] = {0};
  ws_access_expand(access, warp->mask, warp->program->kernel->patterns, addresses);
  if (local)
    width = interleave_frames(sm, warp, addresses, width);
  ws_coalesce(addresses, warp->mask, width, footprint);
  if (stores)
    ws_cover(addresses, warp->mask, width, footprint);
  remember(entry, key, base_line, footprint);
}

WsBankCost ws_access_bank_cost(WsSm *sm, const WsWarp *warp, const WsAccess *access, unsigned width,
                               WsBankMode mode) {
  /* Moving all lanes by whole elements only rotates the banks, so only the base's low bits matter. */
  uint32_t low = access->base.low % (mode == WS_BANKS_MATRIX ? 16 : CLAMP(width / 4, 1, 8) * 4);
  Key key = {0};
  Entry *entry = look_up(sm, warp, access, (width << 7 | low) << 2 | mode, &key);
  if (holds(entry, key))
    return entry->cost;
  uint64_t addresses[WS_LANES] = {0};
  ws_access_expand(access, warp->mask, warp->program->kernel->patterns, addresses);
  /* From the middle of the address range, so that no lane wraps round whatever the base was. */
  for (uint32_t rest = entry ? warp->mask : 0; rest; rest &= rest - 1)
    addresses[__builtin_ctz(rest)] += (1U << 31) + low - ws_address_get(access->base);
  WsBankCost cost = ws_bank_cost(addresses, warp->mask, width, mode, sm->gpu->shared.banks);
  if (entry) {
    entry->key = key;
    entry->cost = cost;
  }
  return cost;
}
