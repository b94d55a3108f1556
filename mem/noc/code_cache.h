/* The cache for instructions and constants that the SMs of a GPC share. */
#pragma once

#include "mem/noc/state.h"

void ws_code_cache_request(WsGpcPort *port, const WsEvent *request);
void ws_code_cache_fill(WsGpcPort *port, const WsEvent *answer, uint64_t tick);
