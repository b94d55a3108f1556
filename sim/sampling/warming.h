/* Brings L2's tags to where copies, and CTAs that are not simulated, would have left them. No time passes. */
#pragma once

#include "sim/machine.h"

/* Passes the global accesses of `count` CTAs from `first` through L2, and adds its traffic to `counters`. L1
 * filters nothing, and local memory is left out. Call between steps; the next one fails if the trace could
 * not be read. */
void ws_warm_l2(WsMachine *machine, const WsKernel *kernel, uint64_t first, uint64_t count,
                WsCounters *counters);
/* Leaves the range of a WS_COMMAND_COPY in L2, or its end if it is too long. */
void ws_warm_l2_by_copy(WsMachine *machine, const WsCommand *copy);
