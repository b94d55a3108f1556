#include "mem/clocks.h"
#include "mem/noc/code_cache.h"
#include "mem/noc/links.h"
#include "mem/noc/merger.h"
#include "mem/noc/tma_engine.h"

static unsigned answer_sectors(const WsEvent *message) {
  bool has_data = message->kind == WS_MESSAGE_READ || message->kind == WS_MESSAGE_CODE ||
                  message->flags & WS_MESSAGE_RETURNS;
  return has_data && !(message->flags & WS_MESSAGE_PREFETCH) ? ws_sector_count(message->mask) : 0;
}

/* `asker` tells the request apart from others that the answer serves. */
static inline void answer_sm(WsGpcPort *port, const WsEvent *answer, WsMergedRead asker, unsigned sectors,
                             uint64_t tick) {
  if (asker.flags & WS_MESSAGE_FROM_TMA) {
    ws_tma_answered(port, answer, asker.node, asker.token, tick);
    return;
  }
  if (sectors)
    tick = ws_gpc_enter_sm(port, asker.node, answer->owner, tick, sectors);
  ws_gpc_deliver_to(port, asker.node, answer, ws_cycle_of(tick) + port->gpu->noc.latency)->token =
      asker.token;
}

static void take_answer(WsGpcPort *port, const WsEvent *answer) {
  uint64_t tick = ws_ticks(answer->time);
  unsigned sectors = answer_sectors(answer);
  if (sectors)
    tick = ws_use_link(&port->in, &ws_gpc_counters(port, answer->owner)->busy_ticks[WS_UNIT_gpc_read], tick,
                       sectors * port->gpc_read_ticks);
  if (answer->kind == WS_MESSAGE_READ) {
    for (uint32_t token = answer->token; token != WS_NONE;) {
      WsMergedRead read = *ws_merger_take(&port->merger, token);
      answer_sm(port, answer, read, sectors, tick);
      token = read.next;
    }
  } else if (answer->kind == WS_MESSAGE_CODE) {
    ws_code_cache_fill(port, answer, tick);
  } else {
    answer_sm(port, answer,
              (WsMergedRead){.token = answer->token, .node = answer->node, .flags = answer->flags}, sectors,
              tick);
  }
}

static void pass_between_sms(WsGpcPort *port, const WsEvent *message) {
  uint64_t tick = ws_ticks(message->time);
  bool has_data = message->kind == WS_MESSAGE_CLUSTER_REPLY ||
                  (message->kind == WS_MESSAGE_CLUSTER_ACCESS && !(message->flags & WS_MESSAGE_RETURNS));
  if (has_data) {
    ws_gpc_counters(port, message->owner)->cluster_sectors += message->value;
    tick = ws_gpc_enter_sm(port, message->node, message->owner, tick, message->value);
  }
  ws_gpc_deliver(port, message, ws_cycle_of(tick) + port->gpu->gpc.sm_to_sm_latency);
}

static void handle(WsGpcPort *port, const WsEvent *message) {
  if (message->flags & WS_MESSAGE_ANSWER) {
    take_answer(port, message);
    return;
  }
  switch (message->kind) {
  case WS_MESSAGE_READ:
  case WS_MESSAGE_WRITE:
  case WS_MESSAGE_ATOMIC:
  case WS_MESSAGE_AWAIT: ws_gpc_request(port, message); break;
  case WS_MESSAGE_CODE: ws_code_cache_request(port, message); break;
  case WS_MESSAGE_TMA: ws_tma_accept(port, message); break;
  case WS_MESSAGE_TMA_STEP: ws_tma_step(port, message->node, message->time); break;
  case WS_MESSAGE_CLAIM:
  case WS_MESSAGE_CTA_TRIGGERED:
  case WS_MESSAGE_CTA_FREED:
  case WS_MESSAGE_CTAS_RETIRED: ws_post(&port->notices, message); break;
  default: pass_between_sms(port, message); break;
  }
}

static void prefetch_mailboxes(const WsGpcPort *port) {
  for (unsigned group = 0; group < port->map->groups; group++)
    __builtin_prefetch(port->from_l2[group], 1);
  for (unsigned sm = 0; sm < port->sms; sm++) {
    __builtin_prefetch(&port->sm_ports[sm].link->outbox, 1);
    __builtin_prefetch(&port->sm_ports[sm].link->inbox, 1);
  }
  for (unsigned group = 0; group < port->map->groups; group++)
    ws_mailbox_prefetch(port->from_l2[group]);
  for (unsigned sm = 0; sm < port->sms; sm++)
    ws_mailbox_prefetch(&port->sm_ports[sm].link->outbox);
}

uint64_t ws_gpc_run(WsGpcPort *port, uint64_t end, WsTally *tallies) {
  port->tallies = tallies;
  port->next_due = WS_NEVER;
  prefetch_mailboxes(port);
  for (unsigned group = 0; group < port->map->groups; group++)
    ws_wheel_collect(&port->inbox, port->from_l2[group]);
  /* The SMs take turns to come first, so that none always wins a tie. */
  for (unsigned i = 0, sm = ws_mix_below(end, port->sms); i < port->sms;
       i++, sm = sm + 1 < port->sms ? sm + 1 : 0)
    ws_wheel_collect(&port->inbox, &port->sm_ports[sm].link->outbox);
  WsEvent message;
  for (uint64_t previewed = WS_NEVER; ws_wheel_pop(&port->inbox, end, &message);) {
    if (previewed != port->inbox.open_span) {
      previewed = port->inbox.open_span;
      ws_merger_prefetch(&port->merger, &port->inbox, message.time, end);
    }
    port->now = message.time;
    handle(port, &message);
  }
  return MIN(port->next_due, port->inbox.earliest);
}

WsQueue *ws_gpc_notices(WsGpcPort *port) {
  return &port->notices;
}

WsQueue *ws_gpc_first_touches(WsGpcPort *port) {
  return &port->first_touches;
}

WsGpcPort *ws_gpc_new(WsArena *arena, const WsGpu *gpu, unsigned gpc, unsigned first_sm, unsigned sms,
                      WsLink *const *links, const WsAddressMap *map, WsL2Group *const *l2,
                      const WsChoices *choices) {
  WsGpcPort *port = ws_arena_array(arena, WsGpcPort, 1);
  *port = (WsGpcPort){.gpu = gpu,
                      .map = map,
                      .first_sm = first_sm,
                      .sms = sms,
                      .sm_ports = ws_arena_array(arena, WsSmPort, sms),
                      .to_l2 = ws_arena_array(arena, WsQueue *, map->groups),
                      .from_l2 = ws_arena_array(arena, WsQueue *, map->groups),
                      .sm_read_ticks = ws_ticks_of(WS_SECTOR_BYTES / gpu->noc.sm_read_bytes),
                      .sm_write_ticks = ws_ticks_of(WS_SECTOR_BYTES / gpu->noc.sm_write_bytes),
                      .sm_partial_ticks = ws_ticks_of(WS_SECTOR_BYTES * gpu->noc.partial_sector_cost /
                                                      gpu->noc.sm_write_bytes),
                      .gpc_read_ticks = ws_l2_ticks(gpu, WS_SECTOR_BYTES / gpu->noc.gpc_read_bytes),
                      .gpc_write_ticks = ws_l2_ticks(gpu, WS_SECTOR_BYTES / gpu->noc.gpc_write_bytes),
                      .tlb = ws_arena_array(arena, WsTlbEntry, gpu->tlb.entries),
                      .page_shift = g_bit_storage(gpu->tlb.reach) - 1,
                      .tma_line_ticks = ws_ticks_of(gpu->tma.line_interval)};
  ws_wheel_init(&port->inbox);
  ws_merger_init(&port->merger, arena, gpu, sms);
  port->code.line_count = (uint32_t)(gpu->gpc.code_cache_size / WS_LINE_BYTES);
  port->code.preloads = ws_arena_array(arena, WsPreload, 2 * (size_t)gpu->launch.max_kernels);
  port->code.lines = ws_arena_array(arena, WsCodeCacheLine, port->code.line_count);
  for (unsigned i = 0; i < sms; i++) {
    port->sm_ports[i] = (WsSmPort){.link = links[i], .tma.credits = gpu->tma.lines_in_flight};
    ws_bind(&port->sm_ports[i].prefetcher, arena, &choices->roles[WS_ROLE_L2_PREFETCHER]);
    port->prefetches = ((const WsPrefetcherOps *)port->sm_ports[i].prefetcher.ops)->hear;
  }
  for (unsigned group = 0; group < map->groups; group++) {
    port->to_l2[group] = ws_l2_requests(l2[group], gpc);
    port->from_l2[group] = ws_l2_answers(l2[group], gpc);
  }
  return port;
}

void ws_gpc_free(WsGpcPort *port) {
  if (!port)
    return;
  for (unsigned i = 0; i < port->sms; i++)
    g_free(port->sm_ports[i].tma.jobs.items);
  ws_wheel_clear(&port->inbox);
  ws_merger_clear(&port->merger);
  g_free(port->code.waiting.items);
  g_free(port->tma_jobs.items);
  g_free(port->notices.items);
  g_free(port->first_touches.items);
}
