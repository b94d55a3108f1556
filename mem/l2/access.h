/* What one request does in L2: the tags that it changes, the ports that it takes and its way to DRAM. */
#pragma once

#include "mem/l2/state.h"

/* Has the host fetch the tags that the request will need. */
void ws_l2_prefetch(const WsL2Visit *visit, const WsEvent *request);
/* Carries out a read, write, atomic or copy, and returns the tick at which it is done. */
uint64_t ws_l2_access(const WsL2Visit *visit, const WsEvent *request);
