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

/* Fills the table in again, from `now`, and finds the next issue. */
void ws_scan_candidates(WsSubCore *sub_core, uint64_t now);

/* Returns when the warp could issue, which is no sooner than `earliest`, nor that before the table's base.
 * The caller has to bring `next_issue` up to date. */
static inline uint64_t ws_list_candidate(WsSubCore *sub_core, unsigned position, unsigned pipe,
                                         uint64_t earliest) {
  uint64_t due = ws_later(earliest, sub_core->pipes[pipe].free);
  if (G_LIKELY(position < WS_TABLE_WARPS)) {
    ws_table_set(sub_core->waits.due, position, ws_table_time(&sub_core->waits, due));
    ws_table_set(sub_core->waits.pipe, position, (int16_t)pipe);
  }
  sub_core->candidates |= 1ULL << position;
  return due;
}

static inline void ws_add_candidate(WsSubCore *sub_core, const WsWarp *warp, uint64_t now) {
  uint64_t time =
      ws_later(ws_list_candidate(sub_core, warp->position, warp->step->pipe, ws_later(warp->accounted, now)),
               sub_core->next_slot);
  uint64_t first = sub_core->next_issue;
  sub_core->view.ready = (sub_core->view.ready & -(uint64_t)(time >= first)) | (uint64_t)(time <= first)
                                                                                   << warp->position;
  sub_core->next_issue = ws_earlier(first, time);
}

G_STATIC_ASSERT(WS_WAITS_AT_ONCE == 4 && WS_SETS_AT_ONCE == 2); /* as the loops over them are written */

/* Whether the warp can become a candidate: its step waits for nothing of unknown duration. If so, it is held
 * for the rest; if not, it is blocked. */
static inline bool ws_warp_can_wait(WsSm *sm, WsCounters *counters, WsWarp *warp) {
  const WsStep *step = warp->step;
  if (step->line != warp->line && !ws_fetch_instruction(sm, warp))
    return false;
  if (G_UNLIKELY(step->constant_line) && !ws_fetch_constant(sm, warp))
    return false;
  if (step->waits) {
    const uint64_t *slots = warp->slots;
    const WsSlotUse *use = step->uses, *end = use + step->waits;
    uint64_t latest = 0;
    do
      latest = ws_later(ws_later(ws_later(slots[use[0].slot], slots[use[1].slot]),
                                 ws_later(slots[use[2].slot], slots[use[3].slot])),
                        latest);
    while (G_UNLIKELY((use += WS_WAITS_AT_ONCE) < end));
    if (latest >= WS_SLOT_PENDING) {
      warp->block = WS_BLOCK_OPERANDS;
      return false;
    }
    ws_hold(sm, counters, warp, latest >> WS_SLOT_STALL_BITS, latest & ((1U << WS_SLOT_STALL_BITS) - 1));
  }
  warp->closed_before = warp->sub_core->closed_cycles[step->pipe];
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

static inline void ws_set_slot(uint64_t *slots, WsSlotUse use, uint64_t cycle, WsStall stall) {
  uint64_t pending = slots[use.slot] & ~(WS_SLOT_PENDING - 1);
  slots[use.slot] = ws_later(slots[use.slot], pending | (cycle + use.latency) << WS_SLOT_STALL_BITS | stall);
}

static inline void ws_set_slots(WsWarp *warp, const WsSlotUse *uses, unsigned count, uint64_t cycle,
                                WsStall stall) {
  for (unsigned i = 0; i < count; i++)
    ws_set_slot(warp->slots, uses[i], cycle, stall);
}
