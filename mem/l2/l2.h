/* A group of L2 slices with their DRAM channels (see layout.h). A hit reserves each port on its way, and its
 * answer is posted at once for the time at which it will be ready. A miss waits in an MSHR for its fill. */
#pragma once

#include "hardware/counters.h"
#include "mem/l2/layout.h"
#include "traces/workload.h"

typedef struct WsL2Group WsL2Group;

/* `gpc_of_sm` and `map` must outlive the group. */
WsL2Group *ws_l2_new(WsArena *arena, const WsGpu *gpu, const WsAddressMap *map, unsigned index,
                     const uint16_t *gpc_of_sm, unsigned gpcs, const WsChoices *choices);
void ws_l2_free(WsL2Group *group);

/* Mailboxes of WsEvent, each touched by the group and by one GPC's port, never at the same time. */
WsQueue *ws_l2_requests(WsL2Group *group, unsigned gpc);
WsQueue *ws_l2_answers(WsL2Group *group, unsigned gpc);

/* Serves the requests that arrive before `end`, and returns a time before which it has nothing to do. */
uint64_t ws_l2_run(WsL2Group *group, uint64_t end, WsTally *tallies);

/* These take no time, and are called between runs. */
void ws_l2_flush(WsL2Group *group);
/* Reads, writes, atomics and copies (WsEvent) that only change the tags and are counted, and get no answer.
 */
WsQueue *ws_l2_untimed_requests(WsL2Group *group);
void ws_l2_run_untimed(WsL2Group *group, WsCounters *counters);
void ws_l2_forget_kernel(WsL2Group *group, unsigned kernel);
