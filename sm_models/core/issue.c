#include "sm_models/core/issue.h"

#include "sm_models/core/readiness.h"

static inline void read_registers(const WsSm *sm, WsSubCore *sub_core, const WsStep *step, bool same_warp) {
  const uint8_t *reads = step->bank_reads[same_warp];
  uint64_t now = sm->now, busy = 0;
  /* A bank that the GPU lacks has no reads, and so is never busy. */
  unsigned banks = sm->gpu->sm.register_banks <= 2 ? 2 : WS_MAX_REGISTER_BANKS;
  for (unsigned bank = 0; bank < banks; bank++) {
    sub_core->bank_free[bank] = ws_later(sub_core->bank_free[bank], now) + reads[bank];
    busy = ws_later(busy, sub_core->bank_free[bank]);
  }
  sub_core->banks_busy = busy;
  uint32_t window = sm->gpu->sm.operand_window;
  sub_core->next_slot = ws_later(now + 1 + window, busy) - window;
}

static inline void occupy(WsSubCore *sub_core, unsigned pipe, uint64_t now, uint32_t interval) {
  WsPipeState *state = &sub_core->pipes[pipe];
  uint64_t free = state->free =
      ws_cycle_of(ws_port_reserve(&state->port, ws_ticks(now), interval) + interval);
  ws_table_delay_pipe(&sub_core->waits, pipe, free);
  sub_core->closed_cycles[pipe] += (uint32_t)(ws_later(free, now + 1) - now - 1);
}

static inline unsigned pick(WsSm *sm, WsSubCore *sub_core) {
  WsSchedulerView *view = &sub_core->view;
  unsigned lowest = (unsigned)__builtin_ctzll(view->ready);
  if (!(view->ready & (view->ready - 1)))
    return lowest;
  view->cycle = sm->now;
  if (G_UNLIKELY(sm->scheduler_counts)) /* else it need not be told where to count */
    ws_instance_for(&sm->scheduler, ws_counters_of(sm, &sub_core->warps[lowest]));
  unsigned choice = ((const WsSchedulerOps *)sm->scheduler.ops)->pick(&sm->scheduler.instance, view);
  return G_LIKELY(choice < WS_WARPS_PER_SCHEDULER && view->ready >> choice & 1) ? choice : lowest;
}

/* Goes through the phases of a warp from being a candidate to being free after its issue. */
static G_GNUC_NO_INLINE void observe_issue(WsSm *sm, WsWarp *warp, uint64_t passed_over, uint64_t throttled,
                                           uint64_t outrun) {
  const struct {
    uint64_t end;
    WsStall stall;
  } phases[] = {{passed_over, WS_STALL_not_selected}, {throttled, warp->step->throttle},
                {outrun, WS_STALL_not_selected},      {sm->now, WS_STALL_dispatch_stall},
                {sm->now + 1, WS_STALL_selected},     {sm->now + warp->step->stall, WS_STALL_wait}};
  sm->tallies[warp->owner].instructions[ws_step_index(warp->program, warp->step)].lost_slots +=
      sm->now - warp->sub_core->accounted;
  for (size_t i = 0; i < G_N_ELEMENTS(phases); warp->accounted = phases[i++].end)
    if (phases[i].end > warp->accounted)
      ws_observe_stall(sm, warp, phases[i].end, phases[i].stall);
}

/* Counts the wait of the warp that issues now, and blames the slots since the last issue on the same cause.
 * It has no branch that the host could not predict. */
static inline void account(WsSm *sm, WsSubCore *sub_core, WsWarp *warp, WsTally *tally, uint64_t now) {
  const WsStep *step = warp->step;
  unsigned pipe = step->pipe, throttle = step->throttle;
  uint64_t start = warp->accounted, slots = sub_core->accounted;
  uint64_t pipe_free = sub_core->pipes[pipe].free;
  /* While other warps issued, an arithmetic pipe was closed only part of the time; the rest was their turn.
   */
  uint64_t closed =
      (sub_core->closed_cycles[pipe] - warp->closed_before) | (uint64_t)(int64_t)step->always_closed;
  uint64_t passed_over = ws_later(start, ws_earlier(slots, ws_later(pipe_free, closed) - closed));
  uint64_t throttled = ws_later(passed_over, pipe_free), outrun = ws_later(throttled, slots);
  unsigned cause = warp->last_stall;
  cause = throttled > passed_over ? throttle : cause;
  cause = now > outrun ? WS_STALL_dispatch_stall : cause;
  if (G_UNLIKELY(warp->observed))
    observe_issue(sm, warp, passed_over, throttled, outrun);
  WsCounters *counters = &tally->counters;
  counters->warp_stalls[WS_STALL_not_selected] += outrun - start - (throttled - passed_over);
  counters->warp_stalls[throttle] += throttled - passed_over;
  counters->warp_stalls[WS_STALL_dispatch_stall] += now - outrun;
  counters->slot_stalls[cause] += now - slots;
  tally->issues[step->cost].warps++;
  tally->issues[step->cost].lanes += warp->lanes;
  sub_core->accounted = now + 1;
  warp->accounted = now + step->stall;
  warp->last_stall = WS_STALL_wait;
}

/* Returns whether the scheduler keeps the warp's load waiting. It stays a candidate, for a later cycle. */
static G_GNUC_NO_INLINE bool hold_load(WsSm *sm, WsWarp *warp, WsCounters *counters) {
  if (warp->step->pipe != WS_PIPE_GLOBAL ||
      (warp->step->op != WS_OP_LOAD && warp->step->op != WS_OP_ASYNC_COPY))
    return false;
  WsPendingLoad load = {(uint8_t)warp->index, sm->now, sm->issued};
  unsigned cycles = ((const WsSchedulerOps *)sm->scheduler.ops)
                        ->hold_load(ws_instance_for(&sm->scheduler, counters), &load);
  if (!cycles)
    return false;
  ws_hold(sm, counters, warp, sm->now + cycles, WS_STALL_not_selected);
  ws_scan_candidates(warp->sub_core, sm->now);
  return true;
}

/* Finds the first cycle in which a candidate can issue, and all that can then. */
static inline void find_next_issue(WsSubCore *sub_core, uint64_t now) {
  uint64_t earliest = sub_core->next_slot - sub_core->waits.base;
  if (G_LIKELY(earliest < WS_FAR && sub_core->candidates < 1U << WS_TABLE_WARPS)) {
    int16_t first = ws_table_first(&sub_core->waits, (int16_t)earliest, &sub_core->view.ready);
    sub_core->next_issue = sub_core->waits.base + (uint16_t)first;
    if (G_LIKELY(first < WS_FAR))
      return;
  }
  ws_scan_candidates(sub_core, now);
}

static inline void issue(WsSm *sm, WsSubCore *sub_core, uint64_t now) {
  unsigned position = pick(sm, sub_core);
  WsWarp *warp = &sub_core->warps[position];
  const WsStep *step = warp->step;
  WsTally *tally = &sm->tallies[warp->owner];
  if (G_UNLIKELY(sm->holds_loads)) {
    if (hold_load(sm, warp, &tally->counters))
      return;
    sm->issued++;
  }
  account(sm, sub_core, warp, tally, now);

  sub_core->next_slot = now + 1;
  if (step->may_conflict || sub_core->banks_busy > now)
    read_registers(sm, sub_core, step, position == sub_core->view.last);
  sub_core->view.last = position;
  sub_core->view.last_yielded = step->yield;
  sub_core->candidates ^= 1ULL << position;

  if (G_LIKELY(step->fixed)) {
    occupy(sub_core, step->pipe, now, step->interval);
    if (G_UNLIKELY(step->linked_pipe))
      occupy(sub_core, step->linked_pipe, now, step->linked_interval);
    const WsSlotUse *use = step->uses + step->waits;
    for (const WsSlotUse *end = use + step->results; use < end; use += WS_SETS_AT_ONCE) {
      ws_set_slot(warp->slots, use[0], now, step->result_stall);
      ws_set_slot(warp->slots, use[1], now, step->result_stall);
    }
    if (G_UNLIKELY(warp->observed) && step->pipe == WS_PIPE_TENSOR)
      ws_warp_mark(sm, warp, WS_SPAN_TENSOR, now, sub_core->pipes[WS_PIPE_TENSOR].free);
  } else if (warp->mask) {
    sm->issuing = warp;
    sm->units->issue[step->op](sm, warp);
    sm->issuing = NULL;
  }
  if (!warp->block && ws_warp_advance(sm, warp) && ws_warp_can_wait(sm, &tally->counters, warp))
    ws_list_candidate(sub_core, position, warp->step->pipe, warp->accounted);
  else if (position < WS_TABLE_WARPS)
    ws_table_set(sub_core->waits.due, position, WS_FAR);
  find_next_issue(sub_core, now);
}

/* Returns the next cycle in which any issues, and gives those that do. */
static inline uint64_t find_due(const WsSubCore *sub_cores, unsigned count, unsigned *due) {
  uint64_t now = WS_NEVER;
  for (unsigned i = 0; i < count; i++)
    now = ws_earlier(now, sub_cores[i].next_issue);
  for (unsigned i = 0; i < count; i++)
    *due |= (unsigned)(sub_cores[i].next_issue == now) << i;
  return now;
}

void ws_issue_until(WsSm *sm, uint64_t end) {
  enum { USUAL_COUNT = 4 }; /* which the compiler then unrolls */
  WsSubCore *sub_cores = sm->sub_cores;
  for (;;) {
    unsigned due = 0;
    uint64_t now = G_LIKELY(sm->sub_core_count == USUAL_COUNT)
                       ? find_due(sub_cores, USUAL_COUNT, &due)
                       : find_due(sub_cores, sm->sub_core_count, &due);
    if (now >= ws_earlier(end, sm->link.inbox.earliest)) {
      sm->next_issue = now;
      return;
    }
    sm->now = now;
    for (; due; due &= due - 1)
      issue(sm, &sub_cores[(unsigned)__builtin_ctz(due)], now);
  }
}
