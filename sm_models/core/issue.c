#include "sm_models/core/issue.h"

#include "sm_models/core/readiness.h"

static inline void read_registers(const WsSm *sm, WsSubCore *sub_core, const WsStep *step, bool same_warp) {
  const uint8_t *reads = step->bank_reads[same_warp];
  uint64_t busy = 0;
  for (unsigned bank = 0; bank < sm->gpu->sm.register_banks; bank++) {
    sub_core->bank_free[bank] = ws_later(sub_core->bank_free[bank], sm->now) + reads[bank];
    busy = ws_later(busy, sub_core->bank_free[bank]);
  }
  sub_core->banks_busy = busy;
  uint32_t window = sm->gpu->sm.operand_window;
  sub_core->next_slot = ws_later(sub_core->next_slot + window, busy) - window;
}

static inline void occupy(WsSubCore *sub_core, unsigned pipe, uint64_t now, uint32_t interval) {
  sub_core->pipe_free[pipe] =
      ws_cycle_of(ws_port_reserve(&sub_core->pipes[pipe], ws_ticks(now), interval) + interval);
  sub_core->closed_cycles[pipe] += (uint32_t)(ws_later(sub_core->pipe_free[pipe], now + 1) - now - 1);
}

static inline unsigned pick(WsSm *sm, const WsSubCore *sub_core) {
  unsigned lowest = (unsigned)__builtin_ctzll(sub_core->ready);
  if (!(sub_core->ready & (sub_core->ready - 1)))
    return lowest;
  WsSchedulerView view = {.ready = sub_core->ready,
                          .last = sub_core->last,
                          .last_yielded = sub_core->last_yielded,
                          .arrival = sub_core->arrival,
                          .cta_arrival = sub_core->cta_arrival,
                          .sub_core = sub_core->index,
                          .cycle = sm->now};
  const WsSchedulerOps *ops = sm->scheduler.ops;
  unsigned choice =
      ops->pick(ws_instance_for(&sm->scheduler, ws_counters_of(sm, &sub_core->warps[lowest])), &view);
  return G_LIKELY(choice < WS_WARPS_PER_SCHEDULER && sub_core->ready >> choice & 1) ? choice : lowest;
}

/* Counts the wait of the warp that issues now, and blames the slots since the last issue on the same cause.
 */
static inline void account(WsSm *sm, WsSubCore *sub_core, WsWarp *warp, WsCounters *counters) {
  static const uint8_t throttles[WS_PIPE_COUNT] = {[WS_PIPE_NONE... WS_PIPE_TENSOR] =
                                                       WS_STALL_math_pipe_throttle,
                                                   [WS_PIPE_SHARED] = WS_STALL_mio_throttle,
                                                   [WS_PIPE_GLOBAL] = WS_STALL_lg_throttle};
  uint64_t now = sm->now;
  if (warp->accounted < now) {
    unsigned pipe = warp->step->pipe;
    /* While other warps issued, an arithmetic pipe was closed only part of the time; the rest was their turn.
     */
    uint64_t closed = pipe < WS_PIPE_SHARED ? sub_core->closed_cycles[pipe] - warp->closed_before : now;
    uint64_t passed_over =
        ws_earlier(sub_core->accounted, ws_later(sub_core->pipe_free[pipe], closed) - closed);
    ws_charge(sm, counters, warp, ws_later(warp->accounted, passed_over), WS_STALL_not_selected);
    ws_hold(sm, counters, warp, sub_core->pipe_free[pipe], throttles[pipe]);
    ws_charge(sm, counters, warp, ws_later(warp->accounted, sub_core->accounted), WS_STALL_not_selected);
    ws_hold(sm, counters, warp, now, WS_STALL_dispatch_stall);
  }
  uint64_t lost = now - sub_core->accounted;
  counters->slot_stalls[warp->last_stall] += lost;
  counters->slot_stalls[WS_STALL_selected]++;
  if (G_UNLIKELY(warp->observed))
    sm->tallies[warp->owner].instructions[ws_step_index(warp->program, warp->step)].lost_slots += lost;
  sub_core->accounted = now + 1;
  ws_charge(sm, counters, warp, now + 1, WS_STALL_selected);
  counters->thread_instructions += warp->lanes;
}

/* Returns whether the scheduler keeps the warp's load waiting. It stays a candidate, for a later cycle. */
static G_GNUC_NO_INLINE bool hold_load(WsSm *sm, WsWarp *warp, WsCounters *counters) {
  if (warp->step->pipe != WS_PIPE_GLOBAL ||
      (warp->step->op != WS_OP_LOAD && warp->step->op != WS_OP_ASYNC_COPY))
    return false;
  WsPendingLoad load = {(uint8_t)warp->index, sm->now};
  for (unsigned i = 0; i < sm->sub_core_count; i++)
    load.issued += sm->sub_cores[i].issued;
  unsigned cycles = ((const WsSchedulerOps *)sm->scheduler.ops)
                        ->hold_load(ws_instance_for(&sm->scheduler, counters), &load);
  if (!cycles)
    return false;
  ws_hold(sm, counters, warp, sm->now + cycles, WS_STALL_not_selected);
  warp->sub_core->ready_at[warp->position] = warp->accounted;
  ws_find_next_issue(warp->sub_core, sm->now);
  return true;
}

static inline void issue(WsSm *sm, WsSubCore *sub_core) {
  uint64_t now = sm->now;
  unsigned position = pick(sm, sub_core);
  WsWarp *warp = &sub_core->warps[position];
  const WsStep *step = warp->step;
  WsCounters *counters = ws_counters_of(sm, warp);
  if (G_UNLIKELY(sm->holds_loads) && hold_load(sm, warp, counters))
    return;
  account(sm, sub_core, warp, counters);
  sub_core->issued++;
  warp->last_stall = WS_STALL_wait;
  ws_charge(sm, counters, warp, now + step->stall, WS_STALL_wait);

  sub_core->next_slot = now + 1;
  if (step->may_conflict || sub_core->banks_busy > now)
    read_registers(sm, sub_core, step, position == sub_core->last);
  sub_core->last = position;
  sub_core->last_yielded = step->yield;
  sub_core->candidates &= ~(1ULL << position);

  if (G_LIKELY(step->fixed)) {
    occupy(sub_core, step->pipe, now, step->interval);
    if (step->linked_pipe)
      occupy(sub_core, step->linked_pipe, now, step->linked_interval);
    counters->busy_ticks[step->unit] += step->interval;
    ((uint64_t *)counters)[step->work_counter] += (uint64_t)step->work * warp->lanes;
    counters->tensor_fma_bits += step->fma_bits;
    ws_set_slots(warp, step->uses + step->waits, step->results + step->sources, now, step->result_stall);
    if (G_UNLIKELY(warp->observed) && step->pipe == WS_PIPE_TENSOR)
      ws_warp_mark(sm, warp, WS_SPAN_TENSOR, now, sub_core->pipe_free[WS_PIPE_TENSOR]);
  } else if (warp->mask) {
    sm->issuing = warp;
    sm->units->issue[step->op](sm, warp);
    sm->issuing = NULL;
  }
  if (!warp->block && ws_warp_advance(sm, warp))
    ws_warp_enter(sm, counters, warp);
  ws_find_next_issue(sub_core, sub_core->next_slot);
}

void ws_issue_until(WsSm *sm, uint64_t end) {
  WsSubCore *sub_cores = sm->sub_cores;
  unsigned count = sm->sub_core_count;
  for (;;) {
    uint64_t now = WS_NEVER;
    unsigned due = 0;
    for (unsigned i = 0; i < count; i++)
      now = ws_earlier(now, sub_cores[i].next_issue);
    if (now >= ws_earlier(end, sm->link.inbox.earliest)) {
      sm->next_issue = now;
      return;
    }
    for (unsigned i = 0; i < count; i++)
      due |= (unsigned)(sub_cores[i].next_issue == now) << i;
    sm->now = now;
    sm->issues++;
    for (; due; due &= due - 1)
      issue(sm, &sub_cores[__builtin_ctz(due)]);
  }
}
