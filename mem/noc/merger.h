/* Reads of one line by several SMs of a GPC become one read of L2. */
#pragma once

#include "mem/noc/state.h"

void ws_merger_init(WsMerger *merger, WsArena *arena, unsigned sms);
/* Has the host fetch what the open span's reads from `start` to `end` will need. */
void ws_merger_prefetch(WsMerger *merger, const WsWheel *inbox, uint64_t start, uint64_t end);
/* Returns the token under which to ask L2, or WS_NONE if the read has joined another. */
uint32_t ws_merger_add(WsMerger *merger, const WsEvent *request, const WsGpu *gpu);
/* Takes out one read and returns the next that its answer serves, or WS_NONE. */
uint32_t ws_merger_take(WsMerger *merger, uint32_t token, WsEvent *request);
