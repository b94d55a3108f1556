/* The links of a GPC's port: to and from each SM, and to L2. */
#pragma once

#include "mem/noc/state.h"

/* A link is reserved at `tick`, and the result is when the last of the data is on it. */
void ws_gpc_deliver(WsGpcPort *port, const WsEvent *message, uint64_t time);
WsEvent *ws_gpc_send_to_l2(WsGpcPort *port, const WsEvent *request, uint64_t tick);
uint64_t ws_gpc_enter_sm(WsGpcPort *port, unsigned sm, unsigned kernel, uint64_t tick, unsigned sectors);
/* Takes a request out of its SM and on to L2. Returns the tick at which it has left the SM. */
uint64_t ws_gpc_request(WsGpcPort *port, const WsEvent *request);

static inline uint64_t ws_use_link(WsPort *link, uint64_t *busy, uint64_t tick, uint64_t duration) {
  *busy += duration;
  return ws_port_reserve(link, tick, duration) + duration;
}
