#include "sm_models/units/l1.h"

#include "mem/cache/prefetch/prefetcher.h"
#include "sm_models/core/cta.h"
#include "sm_models/core/mio.h"
#include "sm_models/core/operation.h"
#include "sm_models/units/write_buffer.h"

enum { NOTE_BITS = 16 };

typedef struct {
  uint32_t operation; /* that caused it */
  uint32_t waiters;   /* the others: a list, or WS_NONE */
  uint64_t address;
  uint32_t start;  /* the low bits of its cycle */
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
  ws_bind(&l1->prefetcher, arena, &choices->roles[WS_ROLE_L1_PREFETCHER]);
  ws_bind(&l1->bypass, arena, &choices->roles[WS_ROLE_L1_BYPASS]);
  l1->has_listeners = ((const WsPrefetcherOps *)l1->prefetcher.ops)->hear ||
                      ((const WsBypassOps *)l1->bypass.ops)->bypasses ||
                      ((const WsSchedulerOps *)choices->roles[WS_ROLE_SCHEDULER].mechanism->ops)->hear_l1;
}

void ws_l1_clear(WsL1 *l1) {
  g_free(l1->requests.items);
  g_free(l1->misses.items);
  g_free(l1->waiters.items);
}

void ws_l1_prefetch(WsSm *sm, uint64_t start, uint64_t end) {
  enum { BATCH = 128 };
  const WsWheel *inbox = &sm->link.inbox;
  const Miss *misses[BATCH];
  const WsOperation *operations[BATCH];
  unsigned count = 0, waited = 0;
  for (uint32_t i = 0; i < inbox->nodes.tail && count < BATCH; i++) {
    const WsEvent *answer = ws_wheel_preview(inbox, i);
    if (answer->kind == WS_MESSAGE_READ && answer->time - start < end - start)
      __builtin_prefetch(misses[count++] = ws_pool_at(&sm->l1.misses, Miss, answer->token));
  }
  if (sm->l1.misses.items)
    ws_pool_prefetch(&sm->l1.misses, Miss);
  for (unsigned i = 0; i < count; i++) {
    if (misses[i]->operation != WS_NONE)
      __builtin_prefetch(operations[waited++] = ws_operation_at(sm, misses[i]->operation));
    if (misses[i]->waiters != WS_NONE)
      __builtin_prefetch(ws_pool_at(&sm->l1.waiters, Waiter, misses[i]->waiters));
  }
  for (unsigned i = 0; i < waited; i++)
    ws_prefetch_range(operations[i]->warp, offsetof(WsWarp, started));
  for (unsigned i = 0; i < waited; i++) {
    const WsWarp *warp = operations[i]->warp;
    __builtin_prefetch(warp->next_record);
    ws_prefetch_range(warp->slots, MIN(warp->program->slots * sizeof *warp->slots, 512));
  }
}

/* Returns the cycle in which the data array is free for it. */
static uint64_t use_array(WsSm *sm, WsCounters *counters, unsigned cycles) {
  return ws_cycle_of(ws_use_data_port(sm, counters, cycles * sm->l1.data_ticks));
}

/* `token` is WS_NONE in a prefetch. */
static inline uint32_t send_miss(WsSm *sm, const WsEvent *request, unsigned sectors) {
  WsL1 *l1 = &sm->l1;
  uint32_t index = ws_pool_take(&l1->misses, Miss);
  *ws_pool_at(&l1->misses, Miss, index) =
      (Miss){request->token, WS_NONE, request->address, (uint32_t)sm->now, sectors};
  l1->read_credits--;
  if (request->token != WS_NONE) {
    WsOperation *operation = ws_operation_at(sm, request->token);
    operation->unanswered++;
    operation->missed = true;
  }
  WsEvent *message = ws_queue_push(&sm->link.outbox, WsEvent);
  ws_message_copy(message, request);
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

static void tell_scheduler(WsSm *sm, WsCacheRequest request, uint64_t address, WsCacheOutcome outcome) {
  const WsSchedulerOps *ops = sm->scheduler.ops;
  if (ops->hear_l1)
    ops->hear_l1(ws_instance_for(&sm->scheduler, request.counters),
                 &(WsCacheEvent){address, sm->now, ws_requester_of(request.message), outcome});
}

/* Finds the line or takes it in. NULL if it is to stay out. */
static inline WsLine *use_line(WsSm *sm, const WsEvent *message, size_t place, WsCounters *counters) {
  WsL1 *l1 = &sm->l1;
  WsCacheRequest request = {message, counters};
  WsSet *set = ws_cache_set(&l1->cache, place);
  WsLine *line = ws_cache_find(&l1->cache, set, request);
  if (G_UNLIKELY(l1->has_listeners) && !ws_requester_of(message).prefetch) {
    tell_scheduler(sm, request, message->address, line ? WS_CACHE_HIT : WS_CACHE_MISS);
    if (ws_bypasses(&l1->bypass, request, line, sm->now))
      return line;
  }
  if (line)
    return line;
  uint64_t evicted;
  line = ws_cache_insert(&l1->cache, set, request, message->flags & WS_MESSAGE_EVICT_FIRST, &evicted);
  if (G_UNLIKELY(l1->has_listeners) && evicted)
    tell_scheduler(sm, request, ws_tag_address(evicted), WS_CACHE_EVICTION);
  return line;
}

static void fetch_sectors(WsSm *sm, WsLine *line, const WsEvent *message, unsigned missing) {
  uint64_t noted = send_miss(sm, message, missing) + 1;
  line->tag |= missing;
  uint64_t ones = missing * 0x200040008001ULL & 0x1000100010001ULL; /* in each of their notes */
  line->note = (line->note & ~(ones * 0xffff)) | ones * noted;
}

/* L1 has no dirty sectors, so those bits of a tag mark the ones that were prefetched and not yet read. */
static G_GNUC_NO_INLINE void prefetch(WsSm *sm, const WsEvent *read, bool hit, WsCounters *counters) {
  WsL1 *l1 = &sm->l1;
  const WsPrefetcherOps *ops = l1->prefetcher.ops;
  uint64_t addresses[WS_MAX_PREFETCHES];
  WsCacheEvent event = {read->address, sm->now, ws_requester_of(read), hit ? WS_CACHE_HIT : WS_CACHE_MISS};
  unsigned count = ops->hear ? ops->hear(ws_instance_for(&l1->prefetcher, counters), &event, addresses) : 0;
  for (unsigned i = 0; i < MIN(count, WS_MAX_PREFETCHES) && l1->read_credits; i++) {
    WsEvent request = *read;
    request.address = ws_prefetched_line(addresses[i]);
    request.token = WS_NONE;
    request.flags = WS_MESSAGE_SPECULATIVE;
    size_t place = ws_cache_locate(&l1->cache, request.address / WS_LINE_BYTES);
    WsLine *line = ws_cache_peek(&l1->cache, ws_cache_set(&l1->cache, place), request.address);
    unsigned missing = request.mask & ~(line ? ws_tag_valid(line->tag) : 0);
    if (!missing)
      continue;
    line = line ? line : use_line(sm, &request, place, counters);
    counters->l1_prefetched_sectors += ws_sector_count(missing);
    line->tag |= missing << 4;
    fetch_sectors(sm, line, &request, missing);
  }
}

static void read_line(WsSm *sm, const WsLineRequest *request, WsCounters *counters) {
  const WsEvent *message = &request->message;
  counters->l1_read_sectors += ws_sector_count(message->mask);
  if (!message->mask) /* a fence */
    ws_write_buffer_flush(sm, message->time);
  else if (sm->l1.writes.count)
    ws_write_buffer_order(sm, message);
  WsLine *line = request->bypass ? NULL : use_line(sm, message, request->set, counters);
  if (!line) {
    send_miss(sm, message, message->mask);
    return;
  }
  unsigned hits = message->mask & ws_tag_valid(line->tag), missing = message->mask & ~hits;
  counters->l1_read_hits += ws_sector_count(hits);
  counters->l1_read_pending_hits += ws_sector_count(join_misses(sm, line, message, hits));
  if (missing) {
    /* An LDGSTS that goes through L1 also reads the line back, to write it to shared memory. */
    if (ws_operation_at(sm, message->token)->purpose == WS_FOR_COPY)
      ws_use_data_port(sm, counters, ws_sector_count(missing) * sm->l1.data_ticks / 4);
    fetch_sectors(sm, line, message, missing);
  }
  if (G_UNLIKELY(sm->l1.has_listeners)) {
    counters->l1_prefetch_hits += ws_sector_count(hits & ws_tag_dirty(line->tag));
    line->tag &= ~(uint64_t)(message->mask << 4);
    prefetch(sm, message, !missing, counters);
  }
}

static void write_line(WsSm *sm, const WsLineRequest *request, WsCounters *counters) {
  const WsEvent *message = &request->message;
  bool kept = message->kind == WS_MESSAGE_WRITE && !request->bypass;
  counters->l1_write_sectors += ws_sector_count(message->mask);
  WsCache *cache = &sm->l1.cache;
  WsLine *line = kept ? use_line(sm, message, request->set, counters)
                      : ws_cache_peek(cache, ws_cache_set(cache, request->set), message->address);
  if (line && kept)
    counters->l1_write_hits += ws_sector_count(message->mask & ws_tag_valid(line->tag));
  if (line)
    line->tag = kept ? line->tag | message->mask : line->tag & ~(uint64_t)message->mask;
  if (message->flags & WS_MESSAGE_RETURNS)
    send_miss(sm, message, message->mask);
  else
    ws_write_buffer_add(sm, message, request->bytes, kept && !(message->flags & WS_MESSAGE_RELEASES));
}

static bool is_answered(const WsEvent *message) {
  return message->kind == WS_MESSAGE_READ || message->flags & WS_MESSAGE_RETURNS;
}

void ws_l1_drain(WsSm *sm) {
  WsL1 *l1 = &sm->l1;
  while (ws_queue_length(&l1->requests)) {
    WsLineRequest *request = ws_queue_front(&l1->requests, WsLineRequest);
    WsEvent *message = &request->message;
    bool answered = is_answered(message);
    if (!(answered ? l1->read_credits : l1->write_credits)) {
      l1->blocked_since = l1->blocked_since ? l1->blocked_since : sm->now;
      return;
    }
    l1->requests.head++;
    WsCounters *counters = &sm->tallies[message->owner].counters;
    if (l1->blocked_since)
      counters->busy_ticks[answered ? WS_UNIT_l1_misses : WS_UNIT_l1_writes] +=
          ws_ticks(sm->now - l1->blocked_since);
    l1->blocked_since = 0;
    counters->busy_ticks[WS_UNIT_tags] += l1->tag_ticks;
    uint64_t looked_up = ws_cycle_of(ws_port_reserve(&l1->tags, ws_ticks(sm->now), l1->tag_ticks));
    message->time =
        ws_later(message->time, ws_later(looked_up, use_array(sm, counters, request->data_cycles)));
    if (message->kind == WS_MESSAGE_READ)
      read_line(sm, request, counters);
    else
      write_line(sm, request, counters);
    if (request->last)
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
    sm->tallies[answer->owner].counters.l1_miss_cycles += (uint32_t)sm->now - miss.start;
    bool is_copy = miss.operation != WS_NONE && ws_operation_at(sm, miss.operation)->purpose == WS_FOR_COPY;
    uint64_t done =
        (is_copy ? use_array(sm, &sm->tallies[answer->owner].counters, 1) : sm->now) + sm->gpu->l1.latency;
    if (miss.operation != WS_NONE)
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
