/* The request side of each SM's TMA unit: it walks a transfer's boxes a line at a time, as far as its credits
 * allow, and tells the mbarriers when all data is in. It runs in the port because its traffic never meets L1.
 */
#pragma once

#include "mem/noc/state.h"

void ws_tma_accept(WsGpcPort *port, const WsEvent *announcement);
void ws_tma_step(WsGpcPort *port, unsigned sm, uint64_t time);
/* `tick` is when the answer to `request` has entered the GPC. */
void ws_tma_answered(WsGpcPort *port, const WsEvent *answer, unsigned sm, uint32_t job, uint64_t tick);
