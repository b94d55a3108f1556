/* Reads of one line by several SMs of a GPC become one read of L2. */
#pragma once

#include "mem/noc/state.h"

void ws_merger_init(WsMerger *merger, WsArena *arena, const WsGpu *gpu, unsigned sms);
void ws_merger_clear(WsMerger *merger);
/* Has the host fetch what the open span's reads from `start` to `end` will need. */
void ws_merger_prefetch(const WsMerger *merger, const WsWheel *inbox, uint64_t start, uint64_t end);
/* Returns the token under which to ask L2, or WS_NONE if the read has joined another. No request is for a
 * time before `now`. */
uint32_t ws_merger_add(WsMerger *merger, const WsEvent *request, uint64_t now);

static inline uint32_t *ws_merger_latest(const WsMerger *merger, uint64_t line, unsigned sectors) {
  return &merger->latest[(line | sectors) * 0x9e3779b97f4a7c15ULL >> merger->hash_shift];
}

/* Takes out one read, which stays as it is until the next is added. */
static inline const WsMergedRead *ws_merger_take(WsMerger *merger, uint32_t token) {
  WsMergedRead *read = ws_pool_at(&merger->reads, WsMergedRead, token);
  read->recent = merger->recent.head - 1;
  ws_pool_give(&merger->reads, WsMergedRead, token);
  return read;
}
