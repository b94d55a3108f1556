#include "sm_models/units/l1.h"

#include "sm_models/core/cta.h"
#include "sm_models/core/mio.h"
#include "sm_models/core/operation.h"
#include "sm_models/units/write_buffer.h"

enum { NOTE_BITS = 16 };

typedef struct {
  uint32_t operation; /* that caused it */
  uint32_t waiters;   /* the others: a list, or WS_NONE */
  uint64_t address;
  uint8_t sectors; /* 0 once it has been answered */
} Miss;

typedef struct {
  uint32_t next, operation;
} Waiter;

void ws_l1_init(WsL1 *l1, WsArena *arena, const WsGpu *gpu, const WsChoices *choices) {
  *l1 = (WsL1){.read_credits = gpu->l1.misses,
               .write_credits = gpu->l1.writes,
               .writes.lines = ws_arena_array(arena, WsBufferedWrite, gpu->l1.write_buffer),
               .data_ticks = ws_ticks_of(WS_LINE_BYTES / (gpu->shared.banks * 4.0)),
               .tag_ticks = ws_ticks_of(1.0 / gpu->l1.tags_per_cycle)};
  ws_cache_init(&l1->cache, arena, gpu->l1.size, gpu->l1.ways, &choices->roles[WS_ROLE_L1_REPLACEMENT]);
}

void ws_l1_clear(WsL1 *l1) {
  g_free(l1->requests.items);
  g_free(l1->misses.items);
  g_free(l1->waiters.items);
}

void ws_l1_prefetch(const WsL1 *l1) {
  ws_prefetch_range(l1->misses.items, MIN(l1->misses.used, 256) * sizeof(Miss));
}

/* Returns the cycle in which the data array is free for it. */
static uint64_t use_array(WsSm *sm, WsCounters *counters, unsigned cycles) {
  return ws_cycle_of(ws_use_data_port(sm, counters, cycles * sm->l1.data_ticks));
}

static uint32_t send_miss(WsSm *sm, const WsEvent *request, unsigned sectors) {
  WsL1 *l1 = &sm->l1;
  uint32_t index = ws_pool_take(&l1->misses, Miss);
  *ws_pool_at(&l1->misses, Miss, index) = (Miss){request->token, WS_NONE, request->address, sectors};
  l1->read_credits--;
  WsOperation *operation = ws_operation_at(sm, request->token);
  operation->unanswered++;
  operation->missed = true;
  WsEvent *message = ws_queue_push(&sm->link.outbox, WsEvent);
  *message = *request;
  message->token = index;
  message->mask = sectors;
  return index;
}

/* Joins the misses that are still bringing any of `sectors`, and returns those sectors. */
static unsigned join_misses(WsSm *sm, WsLine *line, const WsEvent *request, unsigned sectors) {
  WsL1 *l1 = &sm->l1;
  unsigned joined = 0;
  for (unsigned rest = sectors; rest && line->note; rest &= (rest - 1) & ~joined) {
    unsigned sector = (unsigned)__builtin_ctz(rest);
    uint32_t noted = (uint16_t)(line->note >> sector * NOTE_BITS);
    Miss *miss = noted ? ws_pool_at(&l1->misses, Miss, noted - 1) : NULL;
    if (!miss || miss->address != request->address || !(miss->sectors >> sector & 1)) {
      line->note &= ~(0xffffULL << sector * NOTE_BITS);
      continue;
    }
    uint32_t waiter = ws_pool_take(&l1->waiters, Waiter);
    *ws_pool_at(&l1->waiters, Waiter, waiter) = (Waiter){miss->waiters, request->token};
    miss->waiters = waiter;
    WsOperation *operation = ws_operation_at(sm, request->token);
    operation->unanswered++;
    operation->missed = true;
    joined |= miss->sectors & sectors;
  }
  return joined;
}

static void read_line(WsSm *sm, const WsLineRequest *request, WsCounters *counters) {
  const WsEvent *message = &request->message;
  counters->l1_read_sectors += ws_sector_count(message->mask);
  if (request->bypass) {
    if (!message->mask) /* a fence */
      ws_write_buffer_flush(sm, message->time);
    send_miss(sm, message, message->mask);
    return;
  }
  WsCache *cache = &sm->l1.cache;
  WsSet *set = ws_cache_set(cache, message->address / WS_LINE_BYTES);
  WsLine *line =
      ws_cache_find(cache, set, (WsCacheRequest){message->address, counters, ws_requester_of(message)});
  uint64_t evicted;
  if (!line)
    line = ws_cache_insert(cache, set, (WsCacheRequest){message->address, counters, ws_requester_of(message)},
                           message->flags & WS_MESSAGE_EVICT_FIRST, &evicted);
  unsigned hits = message->mask & ws_tag_valid(line->tag);
  counters->l1_read_hits += ws_sector_count(hits);
  counters->l1_read_pending_hits += ws_sector_count(join_misses(sm, line, message, hits));
  unsigned missing = message->mask & ~hits;
  if (!missing)
    return;
  /* An LDGSTS that goes through L1 also reads the line back, to write it to shared memory. */
  if (ws_operation_at(sm, message->token)->purpose == WS_FOR_COPY)
    ws_use_data_port(sm, counters, ws_sector_count(missing) * sm->l1.data_ticks / 4);
  uint64_t noted = send_miss(sm, message, missing) + 1;
  line->tag |= missing;
  for (; missing; missing &= missing - 1) {
    unsigned shift = (unsigned)__builtin_ctz(missing) * NOTE_BITS;
    line->note = (line->note & ~(0xffffULL << shift)) | noted << shift;
  }
}

static void write_line(WsSm *sm, const WsLineRequest *request, WsCounters *counters) {
  const WsEvent *message = &request->message;
  WsCache *cache = &sm->l1.cache;
  WsSet *set = ws_cache_set(cache, message->address / WS_LINE_BYTES);
  WsLine *line =
      ws_cache_find(cache, set, (WsCacheRequest){message->address, counters, ws_requester_of(message)});
  counters->l1_write_sectors += ws_sector_count(message->mask);
  if (message->kind == WS_MESSAGE_ATOMIC || request->bypass) {
    if (line)
      line->tag &= ~(uint64_t)message->mask;
  } else {
    uint64_t evicted;
    if (!line)
      line =
          ws_cache_insert(cache, set, (WsCacheRequest){message->address, counters, ws_requester_of(message)},
                          message->flags & WS_MESSAGE_EVICT_FIRST, &evicted);
    counters->l1_write_hits += ws_sector_count(message->mask & ws_tag_valid(line->tag));
    line->tag |= message->mask;
  }
  if (message->flags & WS_MESSAGE_RETURNS)
    send_miss(sm, message, message->mask);
  else
    ws_write_buffer_add(sm, message, request->bytes,
                        message->kind == WS_MESSAGE_WRITE && !request->bypass &&
                            !(message->flags & WS_MESSAGE_RELEASES));
}

static bool is_answered(const WsEvent *message) {
  return message->kind == WS_MESSAGE_READ || message->flags & WS_MESSAGE_RETURNS;
}

void ws_l1_drain(WsSm *sm) {
  WsL1 *l1 = &sm->l1;
  while (ws_queue_length(&l1->requests)) {
    WsLineRequest request = *ws_queue_front(&l1->requests, WsLineRequest);
    WsEvent *message = &request.message;
    bool answered = is_answered(message);
    if (!(answered ? l1->read_credits : l1->write_credits))
      return;
    l1->requests.head++;
    WsCounters *counters = &sm->tallies[message->owner].counters;
    counters->busy_ticks[WS_UNIT_tags] += l1->tag_ticks;
    uint64_t looked_up = ws_cycle_of(ws_port_reserve(&l1->tags, ws_ticks(sm->now), l1->tag_ticks));
    message->time =
        ws_later(message->time, ws_later(looked_up, use_array(sm, counters, request.data_cycles)));
    if (message->kind == WS_MESSAGE_READ)
      read_line(sm, &request, counters);
    else
      write_line(sm, &request, counters);
    if (request.last)
      ws_mio_leave(sm, message->token, message->time);
    ws_operation_answer(sm, message->token, message->time + sm->gpu->l1.latency);
  }
  ws_queue_clear(&l1->requests);
}

void ws_l1_answer(WsSm *sm, const WsEvent *answer) {
  WsL1 *l1 = &sm->l1;
  if (is_answered(answer)) {
    Miss *entry = ws_pool_at(&l1->misses, Miss, answer->token);
    Miss miss = *entry;
    entry->sectors = 0;
    ws_pool_give(&l1->misses, Miss, answer->token);
    l1->read_credits++;
    bool is_copy = ws_operation_at(sm, miss.operation)->purpose == WS_FOR_COPY;
    uint64_t done =
        (is_copy ? use_array(sm, &sm->tallies[answer->owner].counters, 1) : sm->now) + sm->gpu->l1.latency;
    ws_operation_answer(sm, miss.operation, done);
    while (miss.waiters != WS_NONE) {
      Waiter waiter = *ws_pool_at(&l1->waiters, Waiter, miss.waiters);
      ws_pool_give(&l1->waiters, Waiter, miss.waiters);
      miss.waiters = waiter.next;
      ws_operation_answer(sm, waiter.operation, done);
    }
  } else {
    l1->write_credits++;
    ws_write_acknowledged(sm, answer->owner);
  }
  if (ws_queue_length(&l1->requests))
    ws_l1_drain(sm);
}
