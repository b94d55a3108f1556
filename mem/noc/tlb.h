/* A GPC's TLB. A walk of the page table is a fixed delay, shared by all who wait for that entry. */
#pragma once

#include "mem/noc/state.h"

/* Returns the tick from which the request has its translation. */
uint64_t ws_tlb_translate(WsGpcPort *port, const WsEvent *request);
