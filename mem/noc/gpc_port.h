/* A GPC's crossbar port: the links of its SMs and its own link to L2, the merging of reads, the
 * cache for code, and the requests of its TMA units. A sender holds a credit for each request until the
 * answer, so that a busy link or slice backs up into the SMs. */
#pragma once

#include "mem/l2/l2.h"
#include "mem/noc/link.h"

typedef struct WsGpcPort WsGpcPort;

/* `links` belong to the SMs numbered from `first_sm`. All arguments must outlive the port. */
WsGpcPort *ws_gpc_new(WsArena *arena, const WsGpu *gpu, unsigned gpc, unsigned first_sm, unsigned sms,
                      WsLink *const *links, const WsAddressMap *map, WsL2Group *const *l2,
                      const WsChoices *choices);
void ws_gpc_free(WsGpcPort *port);

/* Passes on what was sent before `end`. Returns a time before which nothing that it holds or has sent is due.
 */
uint64_t ws_gpc_run(WsGpcPort *port, uint64_t end, WsTally *tallies);
/* Messages for the front end, in order of time. The reader empties it. */
WsQueue *ws_gpc_notices(WsGpcPort *port);
/* Likewise: the requests that it has sent for pages that are not placed yet. None reaches L2 before the next
 * run. */
WsQueue *ws_gpc_first_touches(WsGpcPort *port);

/* Between runs: names a range that the code cache fetches as a whole when the kernel first asks for it. */
void ws_gpc_preload_code(WsGpcPort *port, unsigned kernel, bool constants, uint64_t address, uint64_t bytes);
/* Between runs: has L2 read that range, from `time` on. */
void ws_gpc_read_code(WsGpcPort *port, unsigned kernel, uint64_t address, uint64_t bytes, uint64_t time);
