#include "mem/noc/merger.h"

enum { ENTRIES_PER_SM = 512 };

void ws_merger_init(WsMerger *merger, WsArena *arena, unsigned sms) {
  unsigned bits = g_bit_storage(sms * ENTRIES_PER_SM - 1);
  *merger = (WsMerger){.recent = ws_arena_array(arena, uint32_t, 1U << bits), .recent_shift = 64 - bits};
  memset(merger->recent, 0xff, sizeof(uint32_t) << bits);
}

static uint32_t *entry_for(WsMerger *merger, const WsEvent *request) {
  return &merger->recent[(request->address | request->mask) * 0x9e3779b97f4a7c15ULL >> merger->recent_shift];
}

void ws_merger_prefetch(WsMerger *merger, const WsWheel *inbox, uint64_t start, uint64_t end) {
  for (uint32_t i = 0; i < inbox->nodes.tail; i++) {
    const WsEvent *message = ws_wheel_preview(inbox, i);
    if (message->kind != WS_MESSAGE_READ || message->time - start >= end - start)
      continue;
    __builtin_prefetch(entry_for(merger, message));
    if (message->flags & WS_MESSAGE_ANSWER)
      ws_prefetch_range(ws_pool_at(&merger->reads, WsMergedRead, message->token), WS_HOST_LINE_BYTES + 1);
  }
}

uint32_t ws_merger_add(WsMerger *merger, const WsEvent *request, const WsGpu *gpu) {
  uint32_t index = ws_pool_take(&merger->reads, WsMergedRead);
  WsMergedRead *reads = merger->reads.items;
  reads[index] = (WsMergedRead){.next = WS_NONE, .reads = 1, .request = *request};
  if (!request->mask || request->flags & (WS_MESSAGE_PREFETCH | WS_MESSAGE_MULTICAST))
    return index;
  uint32_t *entry = entry_for(merger, request);
  if (*entry != WS_NONE) {
    WsMergedRead *first = &reads[*entry];
    if (first->request.address == request->address && first->request.mask == request->mask &&
        first->request.owner == request->owner && first->reads < gpu->gpc.merge_limit &&
        gpu->gpc.merge_window && request->time < first->request.time + gpu->gpc.merge_window) {
      first->reads++;
      reads[index].next = first->next;
      first->next = index;
      return WS_NONE;
    }
  }
  *entry = index;
  return index;
}

uint32_t ws_merger_take(WsMerger *merger, uint32_t token, WsEvent *request) {
  const WsMergedRead *read = ws_pool_at(&merger->reads, WsMergedRead, token);
  uint32_t next = read->next;
  *request = read->request;
  uint32_t *entry = entry_for(merger, request);
  if (*entry == token)
    *entry = WS_NONE;
  ws_pool_give(&merger->reads, WsMergedRead, token);
  return next;
}
