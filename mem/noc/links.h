/* The links of a GPC's port: to and from each SM, and to L2. */
#pragma once

#include "mem/noc/state.h"

void ws_gpc_deliver(WsGpcPort *port, const WsEvent *message, uint64_t time);
WsEvent *ws_gpc_send_to_l2(WsGpcPort *port, const WsEvent *request, uint64_t tick);
/* Takes a request out of its SM and on to L2. Returns the tick at which it has left the SM. */
uint64_t ws_gpc_request(WsGpcPort *port, const WsEvent *request);

/* A link is reserved at `tick`, and the result is when the last of the data is on it. */
static inline uint64_t ws_use_link(WsPort *link, uint64_t *busy, uint64_t tick, uint64_t duration) {
  *busy += duration;
  return ws_port_reserve(link, tick, duration) + duration;
}

static inline uint64_t ws_gpc_enter_sm(WsGpcPort *port, unsigned sm, unsigned kernel, uint64_t tick,
                                       unsigned sectors) {
  return ws_use_link(&ws_sm_port(port, sm)->in, &ws_gpc_counters(port, kernel)->busy_ticks[WS_UNIT_sm_read],
                     tick, sectors * port->sm_read_ticks);
}

/* Returns the copy that the SM gets. */
static inline WsEvent *ws_gpc_deliver_to(WsGpcPort *port, unsigned sm, const WsEvent *message,
                                         uint64_t time) {
  WsEvent *timed = ws_wheel_add(&ws_sm_port(port, sm)->link->inbox, time);
  *timed = *message;
  timed->time = time;
  port->next_due = MIN(port->next_due, time);
  return timed;
}
