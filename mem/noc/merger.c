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

void ws_merger_prefetch(const WsMerger *merger, const WsWheel *inbox, uint64_t start, uint64_t end) {
  enum { BATCH = 512 };
  const WsMergedRead *reads = merger->reads.items;
  uint32_t firsts[BATCH], count = 0;
  for (uint32_t i = 0; i < inbox->nodes.tail && count < BATCH; i++) {
    const WsEvent *message = ws_wheel_preview(inbox, i);
    if (message->kind != WS_MESSAGE_READ || message->time - start >= end - start)
      continue;
    if (message->flags & WS_MESSAGE_ANSWER)
      __builtin_prefetch(&reads[firsts[count++] = message->token]);
    else
      __builtin_prefetch(ws_merger_latest(merger, message->address, message->mask));
  }
  for (uint32_t i = 0; i < count; i++)
    __builtin_prefetch(&reads[MIN(reads[firsts[i]].next, merger->reads.used)]);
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
  uint32_t *latest = ws_merger_latest(merger, request->address, request->mask);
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
