#include "mem/clocks.h"
#include "mem/hub_state.h"

void ws_hub_deliver(WsHub *hub, const WsEvent *message, uint64_t time) {
  WsEvent timed = *message;
  timed.time = time;
  ws_wheel_push(&ws_hub_port(hub, message->node)->link->inbox, &timed);
  hub->next_due = MIN(hub->next_due, time);
}

static uint64_t use_link(WsPort *link, uint64_t *busy, uint64_t tick, uint64_t duration) {
  *busy += duration;
  return ws_port_reserve(link, tick, duration) + duration;
}

uint64_t ws_hub_enter_sm(WsHub *hub, unsigned sm, unsigned kernel, uint64_t tick, unsigned sectors) {
  return use_link(&ws_hub_port(hub, sm)->in, &ws_hub_counters(hub, kernel)->busy_ticks[WS_UNIT_sm_read], tick,
                  sectors * hub->sm_read_ticks);
}

void ws_hub_send_to_l2(WsHub *hub, const WsEvent *request, uint64_t tick) {
  WsEvent *message = ws_queue_push(hub->to_l2[ws_place_of(hub->map, request->address).group], WsEvent);
  *message = *request;
  message->time = ws_cycle_of(tick) + hub->gpu->noc.latency;
  hub->next_due = MIN(hub->next_due, message->time);
}

/* A walk of the page table is a fixed delay, shared by all who wait for that entry. */
static uint64_t translate(WsHub *hub, const WsEvent *request) {
  enum { WAYS = 8 };
  if (request->address >= WS_OWN_ADDRESSES || !request->mask)
    return 0;
  uint64_t page = (request->address >> hub->page_shift) + 1;
  uint32_t entries = hub->gpu->tlb.entries;
  for (uint32_t way = 0; way < WAYS; way++) {
    WsTlbEntry *entry = &hub->tlb[((uint32_t)page + way) % entries];
    if (!entry->page)
      entry->page = page;
    if (entry->page == page)
      return ws_ticks(entry->ready);
  }
  WsTlbEntry *victim = &hub->tlb[((uint32_t)page + ws_mix_below(request->time, WAYS)) % entries];
  *victim = (WsTlbEntry){page, request->time + hub->gpu->tlb.walk_latency};
  return ws_ticks(victim->ready);
}

/* A request without data takes a link for as long as one sector does, and one with data at least twice that.
 * Links in series are reserved for the same moment: the slower one decides. */
uint64_t ws_hub_request(WsHub *hub, const WsEvent *request) {
  WsCounters *counters = ws_hub_counters(hub, request->owner);
  bool has_data = request->kind == WS_MESSAGE_WRITE || request->kind == WS_MESSAGE_ATOMIC;
  unsigned flits = has_data ? MAX(ws_sector_count(request->mask), 2) : 1;
  uint64_t tick = ws_ticks(request->time);
  uint64_t left = use_link(&ws_hub_port(hub, request->node)->out, &counters->busy_ticks[WS_UNIT_sm_write],
                           tick, flits * hub->sm_write_ticks);
  WsEvent onward = *request;
  if (request->kind == WS_MESSAGE_READ) {
    onward.token = ws_merger_add(&hub->merger, request, hub->gpu);
    if (onward.token == WS_NONE) {
      counters->merged_sectors += ws_sector_count(request->mask);
      return left;
    }
  }
  uint64_t sent =
      use_link(&hub->out, &counters->busy_ticks[WS_UNIT_gpc_write], tick, flits * hub->gpc_write_ticks);
  ws_hub_send_to_l2(hub, &onward, ws_later(ws_later(left, sent), translate(hub, request)));
  return left;
}

static unsigned answer_sectors(const WsEvent *message) {
  bool has_data = message->kind == WS_MESSAGE_READ || message->kind == WS_MESSAGE_CODE ||
                  message->flags & WS_MESSAGE_RETURNS;
  return has_data && !(message->flags & WS_MESSAGE_PREFETCH) ? ws_sector_count(message->mask) : 0;
}

static void answer_sm(WsHub *hub, const WsEvent *request, uint64_t now, uint64_t tick) {
  if (request->flags & WS_MESSAGE_FROM_BULK) {
    ws_bulk_answered(hub, request, now, tick);
    return;
  }
  unsigned sectors = answer_sectors(request);
  if (sectors)
    tick = ws_hub_enter_sm(hub, request->node, request->owner, tick, sectors);
  ws_hub_deliver(hub, request, ws_cycle_of(tick) + hub->gpu->noc.latency);
}

static void take_answer(WsHub *hub, const WsEvent *answer) {
  uint64_t tick = ws_ticks(answer->time);
  unsigned sectors = answer_sectors(answer);
  if (sectors)
    tick = use_link(&hub->in, &ws_hub_counters(hub, answer->owner)->busy_ticks[WS_UNIT_gpc_read], tick,
                    sectors * hub->gpc_read_ticks);
  if (answer->kind == WS_MESSAGE_READ) {
    for (uint32_t token = answer->token; token != WS_NONE;) {
      WsEvent request;
      token = ws_merger_take(&hub->merger, token, &request);
      answer_sm(hub, &request, answer->time, tick);
    }
  } else if (answer->kind == WS_MESSAGE_CODE) {
    ws_code_cache_fill(hub, answer, tick);
  } else {
    answer_sm(hub, answer, answer->time, tick);
  }
}

static void pass_between_sms(WsHub *hub, const WsEvent *message) {
  uint64_t tick = ws_ticks(message->time);
  bool has_data = message->kind == WS_MESSAGE_CLUSTER_REPLY ||
                  (message->kind == WS_MESSAGE_CLUSTER_ACCESS && !(message->flags & WS_MESSAGE_RETURNS));
  if (has_data) {
    ws_hub_counters(hub, message->owner)->cluster_sectors += message->value;
    tick = ws_hub_enter_sm(hub, message->node, message->owner, tick, message->value);
  }
  ws_hub_deliver(hub, message, ws_cycle_of(tick) + hub->gpu->gpc.sm_to_sm_latency);
}

static void handle(WsHub *hub, const WsEvent *message) {
  if (message->flags & WS_MESSAGE_ANSWER) {
    take_answer(hub, message);
    return;
  }
  switch (message->kind) {
  case WS_MESSAGE_READ:
  case WS_MESSAGE_WRITE:
  case WS_MESSAGE_ATOMIC:
  case WS_MESSAGE_AWAIT: ws_hub_request(hub, message); break;
  case WS_MESSAGE_CODE: ws_code_cache_request(hub, message); break;
  case WS_MESSAGE_BULK: ws_bulk_accept(hub, message); break;
  case WS_MESSAGE_BULK_STEP: ws_bulk_step(hub, message->node, message->time); break;
  case WS_MESSAGE_CTA_FREED:
  case WS_MESSAGE_CTAS_RETIRED: ws_post(&hub->notices, message); break;
  default: pass_between_sms(hub, message); break;
  }
}

uint64_t ws_hub_run(WsHub *hub, uint64_t end, WsTally *tallies) {
  hub->tallies = tallies;
  hub->next_due = WS_NEVER;
  for (unsigned group = 0; group < hub->map->groups; group++)
    ws_wheel_collect(&hub->inbox, hub->from_l2[group]);
  /* The SMs take turns to come first, so that none always wins a tie. */
  for (unsigned i = 0, sm = ws_mix_below(end, hub->sms); i < hub->sms;
       i++, sm = sm + 1 < hub->sms ? sm + 1 : 0)
    ws_wheel_collect(&hub->inbox, &hub->ports[sm].link->outbox);
  WsEvent message;
  for (uint64_t previewed = WS_NEVER; ws_wheel_pop(&hub->inbox, end, &message);) {
    if (previewed != hub->inbox.open_span) {
      previewed = hub->inbox.open_span;
      ws_merger_prefetch(&hub->merger, &hub->inbox, message.time, end);
    }
    handle(hub, &message);
  }
  return MIN(hub->next_due, hub->inbox.earliest);
}

WsQueue *ws_hub_notices(WsHub *hub) {
  return &hub->notices;
}

WsHub *ws_hub_new(WsArena *arena, const WsGpu *gpu, unsigned gpc, unsigned first_sm, unsigned sms,
                  WsLink *const *links, const WsAddressMap *map, WsL2Group *const *l2) {
  WsHub *hub = ws_arena_array(arena, WsHub, 1);
  *hub = (WsHub){.gpu = gpu,
                 .map = map,
                 .first_sm = first_sm,
                 .sms = sms,
                 .ports = ws_arena_array(arena, WsHubPort, sms),
                 .to_l2 = ws_arena_array(arena, WsQueue *, map->groups),
                 .from_l2 = ws_arena_array(arena, WsQueue *, map->groups),
                 .sm_read_ticks = ws_ticks_of(WS_SECTOR_BYTES / gpu->noc.sm_read_bytes),
                 .sm_write_ticks = ws_ticks_of(WS_SECTOR_BYTES / gpu->noc.sm_write_bytes),
                 .gpc_read_ticks = ws_l2_ticks(gpu, WS_SECTOR_BYTES / gpu->noc.gpc_read_bytes),
                 .gpc_write_ticks = ws_l2_ticks(gpu, WS_SECTOR_BYTES / gpu->noc.gpc_write_bytes),
                 .tlb = ws_arena_array(arena, WsTlbEntry, gpu->tlb.entries),
                 .page_shift = g_bit_storage(gpu->tlb.reach) - 1,
                 .bulk_line_ticks = ws_ticks_of(gpu->tma.line_interval)};
  ws_wheel_init(&hub->inbox);
  ws_merger_init(&hub->merger, arena, sms);
  hub->code.line_count = (uint32_t)(gpu->gpc.code_cache_size / WS_LINE_BYTES);
  hub->code.preloads = ws_arena_array(arena, WsPreload, 2 * (size_t)gpu->launch.max_kernels);
  hub->code.lines = ws_arena_array(arena, WsCodeLine, hub->code.line_count);
  for (unsigned i = 0; i < sms; i++)
    hub->ports[i] = (WsHubPort){.link = links[i], .bulk.credits = gpu->tma.lines_in_flight};
  for (unsigned group = 0; group < map->groups; group++) {
    hub->to_l2[group] = ws_l2_requests(l2[group], gpc);
    hub->from_l2[group] = ws_l2_answers(l2[group], gpc);
  }
  return hub;
}

void ws_hub_free(WsHub *hub) {
  if (!hub)
    return;
  for (unsigned i = 0; i < hub->sms; i++)
    g_free(hub->ports[i].bulk.jobs.items);
  ws_wheel_clear(&hub->inbox);
  g_free(hub->merger.reads.items);
  g_free(hub->code.waiting.items);
  g_free(hub->bulk_jobs.items);
  g_free(hub->notices.items);
}
