/* From one instruction of a warp to the next, and when that can issue. Inline, as it is in the hot loop. */
#pragma once

#include "sm_models/core/fetch.h"
#include "sm_models/core/warp.h"

/* False at the end of the warp's stream. */
bool ws_warp_read_chunk(WsSm *sm, WsWarp *warp);
/* Looks again whether the warp's next instruction can become a candidate. */
void ws_warp_prepare(WsSm *sm, WsWarp *warp);
/* Wakes the warps that wait for the line of code or constants that has arrived. */
void ws_wake_fetching_warps(WsSm *sm, const WsEvent *answer);

/* Finds the first cycle from `earliest` on in which a candidate can issue, and all that can then. */
static inline void ws_find_next_issue(WsSubCore *sub_core, uint64_t earliest) {
  uint64_t first = WS_NEVER;
  uint64_t ready = 0;
  for (uint64_t rest = sub_core->candidates; rest; rest &= rest - 1) {
    unsigned i = (unsigned)__builtin_ctzll(rest);
    uint64_t time = ws_later(sub_core->ready_at[i], sub_core->pipe_free[sub_core->wanted_pipe[i]]);
    time = ws_later(time, earliest);
    ready = (ready & -(uint64_t)(time >= first)) | (rest & -rest & -(uint64_t)(time <= first));
    first = ws_earlier(first, time);
  }
  sub_core->next_issue = first;
  sub_core->ready = ready;
}

/* Makes the warp a candidate if its step waits for nothing of unknown duration. */
static inline bool ws_warp_enter(WsSm *sm, WsCounters *counters, WsWarp *warp) {
  const WsStep *step = warp->step;
  if (step->line != warp->line && !ws_fetch_instruction(sm, warp))
    return false;
  if (step->constant_line && !ws_fetch_constant(sm, warp))
    return false;
  uint64_t latest = 0;
  for (unsigned i = 0; i < step->waits; i++)
    latest = ws_later(latest, warp->slots[step->uses[i].slot]);
  if (latest >= WS_SLOT_PENDING) {
    warp->block = WS_BLOCK_OPERANDS;
    return false;
  }
  ws_hold(sm, counters, warp, latest >> WS_SLOT_STALL_BITS, latest & ((1U << WS_SLOT_STALL_BITS) - 1));
  WsSubCore *sub_core = warp->sub_core;
  sub_core->ready_at[warp->position] = warp->accounted;
  sub_core->wanted_pipe[warp->position] = step->pipe;
  warp->closed_before = sub_core->closed_cycles[step->pipe];
  sub_core->candidates |= 1ULL << warp->position;
  return true;
}

/* Moves to the warp's next instruction; false at the end of its stream. */
static inline bool ws_warp_advance(WsSm *sm, WsWarp *warp) {
  if (warp->run > 1) {
    warp->run--;
    warp->step++;
    warp->payload_words = 0;
    return true;
  }
  if (G_UNLIKELY(warp->next_record == warp->chunk_end) && !ws_warp_read_chunk(sm, warp))
    return false;
  WsRecord record;
  warp->next_record = ws_record_read(warp->next_record, &record);
  const WsStep *step = &warp->program->steps[record.index];
  if (warp->step && warp->step->op == WS_OP_BRANCH) {
    bool switches_lanes =
        warp->mask && warp->mask != WS_ALL_LANES && record.mask && record.mask != warp->mask;
    uint64_t delay = (step != warp->step + 1) * sm->gpu->sm.branch_latency +
                     switches_lanes * sm->gpu->sm.divergence_latency;
    ws_warp_hold(sm, warp, warp->accounted + delay, WS_STALL_branch_resolving);
  }
  warp->step = step;
  warp->run = record.count;
  warp->mask = record.mask;
  warp->lanes = __builtin_popcount(record.mask);
  warp->payload = record.payload;
  warp->payload_words = record.payload_words;
  return true;
}

static inline void ws_set_slots(WsWarp *warp, const WsSlotUse *uses, unsigned count, uint64_t cycle,
                                WsStall stall) {
  for (unsigned i = 0; i < count; i++) {
    uint64_t *slot = &warp->slots[uses[i].slot];
    uint64_t pending = *slot & ~(WS_SLOT_PENDING - 1);
    *slot = ws_later(*slot, pending | (cycle + uses[i].latency) << WS_SLOT_STALL_BITS | stall);
  }
}
