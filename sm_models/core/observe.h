/* What an SM tells those who watch it: errors, stall counts, spans of the timeline, and its warps. */
#pragma once

#include "sm_models/core/state.h"
#include "sm_models/waits.h"

/* Stops the simulation, naming the warp and its instruction. */
void ws_sm_fail(WsSm *sm, const WsWarp *warp, const char *format, ...) G_GNUC_PRINTF(3, 4);
void ws_sm_mark(const WsSm *sm, const WsProgram *program, WsSpan span);
/* For an operation of the issuing instruction that took from `start` to `end`. */
void ws_warp_mark(const WsSm *sm, const WsWarp *warp, WsSpanKind kind, uint64_t start, uint64_t end);
/* Tells the scheduler, if it wants to know, that the warp starts or exits. */
void ws_announce_warp(WsSm *sm, const WsWarp *warp, bool running);
/* Counts a stall against the warp's instruction too. */
void ws_observe_stall(WsSm *sm, const WsWarp *warp, uint64_t until, WsStall stall);

/* For an observed warp that has waited in `step` from `start` to `end`. */
void ws_observe_wait(WsSm *sm, const WsWarp *warp, const WsStep *step, WsBarrierWait wait, uint64_t start,
                     uint64_t end);

/* Counts the warp's cycles up to `until`, which is not before its `accounted`, as this stall. */
static inline void ws_charge(WsSm *sm, WsCounters *counters, WsWarp *warp, uint64_t until, WsStall stall) {
  counters->warp_stalls[stall] += until - warp->accounted;
  if (G_UNLIKELY(warp->observed) && until > warp->accounted)
    ws_observe_stall(sm, warp, until, stall);
  warp->accounted = until;
}

/* The same if `cycle` is later. It has no branch, as the host could not predict one. */
static inline void ws_hold(WsSm *sm, WsCounters *counters, WsWarp *warp, uint64_t cycle, WsStall stall) {
  unsigned is_later = (unsigned)((int64_t)(warp->accounted - cycle) >> 63);
  warp->last_stall ^= (warp->last_stall ^ stall) & is_later;
  ws_charge(sm, counters, warp, ws_later(cycle, warp->accounted), stall);
}
