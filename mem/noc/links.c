#include "mem/noc/links.h"

#include "mem/noc/merger.h"
#include "mem/noc/tlb.h"

void ws_gpc_deliver(WsGpcPort *port, const WsEvent *message, uint64_t time) {
  ws_gpc_deliver_to(port, message->node, message, time);
}

WsEvent *ws_gpc_send_to_l2(WsGpcPort *port, const WsEvent *request, uint64_t tick) {
  if (G_UNLIKELY(port->map->pages) && request->mask &&
      ws_side_of_page(port->map, request->address) == WS_NONE)
    ws_post(&port->first_touches, request);
  WsEvent *message = ws_queue_push(port->to_l2[ws_place_of(port->map, request->address).group], WsEvent);
  ws_message_copy(message, request);
  message->time = ws_cycle_of(tick) + port->gpu->noc.latency;
  port->next_due = MIN(port->next_due, message->time);
  return message;
}

static void prefetch(WsGpcPort *port, const WsEvent *read, WsCounters *counters) {
  WsBinding *prefetcher = &ws_sm_port(port, read->node)->prefetcher;
  uint64_t addresses[WS_MAX_PREFETCHES];
  WsCacheEvent event = {read->address, read->time, ws_requester_of(read), WS_CACHE_MISS};
  unsigned count = ((const WsPrefetcherOps *)prefetcher->ops)
                       ->hear(ws_instance_for(prefetcher, counters), &event, addresses);
  WsEvent request = *read;
  request.kind = WS_MESSAGE_PREFETCH_LINE;
  request.flags = WS_MESSAGE_PREFETCH;
  for (unsigned i = 0; i < MIN(count, WS_MAX_PREFETCHES); i++) {
    request.address = ws_prefetched_line(addresses[i]);
    ws_gpc_send_to_l2(port, &request,
                      ws_use_link(&port->out, &counters->busy_ticks[WS_UNIT_gpc_write], ws_ticks(read->time),
                                  port->gpc_write_ticks));
  }
}

/* A request without data takes a link for as long as one sector does, and one with data at least twice that.
 * Links in series are reserved for the same moment: the slower one decides. */
uint64_t ws_gpc_request(WsGpcPort *port, const WsEvent *request) {
  WsCounters *counters = ws_gpc_counters(port, request->owner);
  bool has_data = request->kind == WS_MESSAGE_WRITE || request->kind == WS_MESSAGE_ATOMIC;
  unsigned sectors = has_data ? ws_carried_sectors(request) : 1, flits = MAX(sectors, 1U + has_data);
  uint64_t masked = request->flags & WS_MESSAGE_PARTIAL ? sectors * port->sm_partial_ticks : 0;
  uint64_t tick = ws_ticks(request->time);
  uint64_t left = ws_use_link(&ws_sm_port(port, request->node)->out, &counters->busy_ticks[WS_UNIT_sm_write],
                              tick, ws_later(flits * port->sm_write_ticks, masked));
  uint32_t token = request->token;
  if (request->kind == WS_MESSAGE_READ) {
    token = ws_merger_add(&port->merger, request, port->now);
    if (token == WS_NONE) {
      counters->merged_sectors += ws_sector_count(request->mask);
      return left;
    }
  }
  uint64_t sent =
      ws_use_link(&port->out, &counters->busy_ticks[WS_UNIT_gpc_write], tick, flits * port->gpc_write_ticks);
  ws_gpc_send_to_l2(port, request, ws_later(ws_later(left, sent), ws_tlb_translate(port, request)))->token =
      token;
  if (G_UNLIKELY(port->prefetches) && request->kind == WS_MESSAGE_READ && request->mask &&
      !(request->flags & WS_MESSAGE_PREFETCH))
    prefetch(port, request, counters);
  return left;
}
