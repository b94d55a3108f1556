#include "mem/noc/merger.h"

enum { ENTRIES_PER_SM = 512 };

void ws_merger_init(WsMerger *merger, WsArena *arena, const WsGpu *gpu, unsigned sms) {
  unsigned bits = g_bit_storage(sms * ENTRIES_PER_SM - 1);
  *merger = (WsMerger){.latest = ws_arena_array(arena, uint32_t, 1U << bits),
                       .hash_shift = 64 - bits,
                       .window = gpu->gpc.merge_window,
                       .limit = gpu->gpc.merge_limit};
}

void ws_merger_clear(WsMerger *merger) {
  g_free(merger->reads.items);
  g_free(merger->recent.items);
}

static uint32_t *latest_for(const WsMerger *merger, const WsEvent *request) {
  return &merger->latest[(request->address | request->mask) * 0x9e3779b97f4a7c15ULL >> merger->hash_shift];
}

void ws_merger_prefetch(const WsMerger *merger, const WsEvent *read) {
  __builtin_prefetch(read->flags & WS_MESSAGE_ANSWER
                         ? (const void *)ws_pool_at(&merger->reads, WsMergedRead, read->token)
                         : latest_for(merger, read));
}

static bool join(WsMerger *merger, uint32_t number, const WsEvent *request, uint32_t index) {
  if (number - merger->recent.head >= ws_queue_length(&merger->recent))
    return false;
  WsRecentRead *first = ws_queue_at(&merger->recent, WsRecentRead, number);
  WsMergedRead *reads = merger->reads.items;
  if (first->sectors != (request->address | request->mask) || first->owner != request->owner ||
      first->reads >= merger->limit || request->time >= first->end || reads[first->read].recent != number)
    return false;
  first->reads++;
  reads[index].next = reads[first->read].next;
  reads[first->read].next = index;
  return true;
}

uint32_t ws_merger_add(WsMerger *merger, const WsEvent *request, uint64_t now) {
  WsQueue *recent = &merger->recent;
  uint32_t index = ws_pool_take(&merger->reads, WsMergedRead);
  WsMergedRead *read = ws_pool_at(&merger->reads, WsMergedRead, index);
  *read = (WsMergedRead){WS_NONE, recent->head - 1, request->token, request->node, request->flags};
  if (!request->mask || !merger->window || request->flags & (WS_MESSAGE_PREFETCH | WS_MESSAGE_MULTICAST))
    return index;
  uint32_t *latest = latest_for(merger, request);
  if (join(merger, *latest, request, index))
    return WS_NONE;
  /* Letting old ones go only when room is short spares the host a branch that it cannot predict. */
  if (ws_queue_length(recent) == recent->capacity)
    while (ws_queue_length(recent) && ws_queue_front(recent, WsRecentRead)->end <= now)
      recent->head++;
  read->recent = *latest = recent->tail;
  *ws_queue_push(recent, WsRecentRead) = (WsRecentRead){
      request->address | request->mask, request->time + merger->window, index, 1, request->owner};
  return index;
}
