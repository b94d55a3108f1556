#include "sm_models/waits.h"

#include "base/mix.h"

G_STATIC_ASSERT(WS_OP_COUNT <= 64);

static guint hash_wait(gconstpointer wait) {
  uint64_t key[2];
  G_STATIC_ASSERT(sizeof key == offsetof(WsBarrierWait, cycles));
  memcpy(key, wait, sizeof key);
  return (guint)ws_mix(ws_mix(key[0]) ^ key[1]);
}

static gboolean same_wait(gconstpointer a, gconstpointer b) {
  return memcmp(a, b, offsetof(WsBarrierWait, cycles)) == 0;
}

WsWaits *ws_waits_new(uint32_t warp_count) {
  WsWaits *waits = g_malloc0(sizeof *waits + warp_count * sizeof *waits->warps);
  waits->waits = g_hash_table_new_full(hash_wait, same_wait, g_free, NULL);
  waits->warp_count = warp_count;
  return waits;
}

void ws_waits_free(WsWaits *waits) {
  if (waits)
    g_hash_table_unref(waits->waits);
  g_free(waits);
}

void ws_waits_add(WsWaits *waits, const WsBarrierWait *wait) {
  WsBarrierWait *known = g_hash_table_lookup(waits->waits, wait);
  if (known)
    known->cycles += wait->cycles;
  else
    g_hash_table_add(waits->waits, g_memdup2(wait, sizeof *wait));
}

void ws_waits_merge(WsWaits *into, const WsWaits *from) {
  for (uint32_t warp = 0; warp < from->warp_count; warp++) {
    into->warps[warp].ops |= from->warps[warp].ops;
    for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
      into->warps[warp].stalls[stall] += from->warps[warp].stalls[stall];
  }
  GHashTableIter waits;
  g_hash_table_iter_init(&waits, from->waits);
  for (gpointer wait; g_hash_table_iter_next(&waits, &wait, NULL);)
    ws_waits_add(into, wait);
}
