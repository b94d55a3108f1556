/* How a unit reports to the warp whose instruction it has taken. */
#pragma once

#include "sm_models/core/observe.h"

/* Keeps the warp from issuing before `cycle`. */
void ws_warp_hold(WsSm *sm, WsWarp *warp, uint64_t cycle, WsStall stall);
/* Lets a warp that a unit has blocked go on to its next instruction at `cycle`. */
void ws_warp_resume(WsSm *sm, WsWarp *warp, uint64_t cycle, WsStall stall);

/* The issuing instruction's results or sources, when their time is known at once... */
void ws_results_ready(WsWarp *warp, uint64_t cycle, WsStall stall);
void ws_sources_read(WsWarp *warp, uint64_t cycle);
/* ...and when it is not: each deferral is later settled. */
void ws_defer_results(WsWarp *warp);
void ws_defer_sources(WsWarp *warp);
void ws_settle_results(WsSm *sm, WsWarp *warp, const WsStep *step, uint64_t cycle, WsStall stall);
void ws_settle_sources(WsSm *sm, WsWarp *warp, const WsStep *step, uint64_t cycle);

/* One of the warp's `outstanding` operations has ended at `cycle`. */
void ws_warp_operation_done(WsSm *sm, WsWarp *warp, uint64_t cycle);
