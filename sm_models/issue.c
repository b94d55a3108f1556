/* The hot loop: each sub-core issues from its ready warps, and every warp-cycle and issue slot is counted
 * under one reason. Nothing is looked at in a cycle in which it cannot act. */
#include "sm_models/state.h"

/* Register reads may lag this many cycles behind issue before a bank conflict costs a slot. */
enum { OPERAND_WINDOW = 2 };

static G_GNUC_NO_INLINE void observe(WsSm *sm, const WsWarp *warp, uint64_t until, WsStall stall) {
  if (!warp->step)
    return;
  sm->tallies[warp->owner].instructions[ws_step_index(warp->program, warp->step)].warp_stalls[stall] +=
      until - warp->accounted;
  ws_sm_mark(sm, warp->program,
             (WsSpan){.start = warp->accounted,
                      .end = until,
                      .instruction = ws_step_index(warp->program, warp->step),
                      .warp = warp->index,
                      .kind = stall == WS_STALL_selected ? WS_SPAN_ISSUE : WS_SPAN_STALL,
                      .stall = stall});
}

/* `until` must not be before the warp's `accounted`. */
static inline void charge(WsSm *sm, WsCounters *counters, WsWarp *warp, uint64_t until, WsStall stall) {
  counters->warp_stalls[stall] += until - warp->accounted;
  if (G_UNLIKELY(warp->observed) && until > warp->accounted)
    observe(sm, warp, until, stall);
  warp->accounted = until;
}

/* Written without a branch, since whether a warp has to wait is as good as random to the host. */
static inline void hold(WsSm *sm, WsCounters *counters, WsWarp *warp, uint64_t cycle, WsStall stall) {
  warp->last_stall = cycle > warp->accounted ? stall : warp->last_stall;
  charge(sm, counters, warp, ws_later(cycle, warp->accounted), stall);
}

void ws_warp_hold(WsSm *sm, WsWarp *warp, uint64_t cycle, WsStall stall) {
  hold(sm, ws_counters_of(sm, warp), warp, cycle, stall);
}

static inline void rescan(WsSubCore *sub_core, uint64_t earliest) {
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

void ws_sub_core_rescan(const WsSm *sm, WsSubCore *sub_core) {
  rescan(sub_core, ws_later(sub_core->next_slot, sm->now));
}

/* Makes the warp a candidate if its step waits for nothing of unknown duration. */
static inline bool enter(WsSm *sm, WsCounters *counters, WsWarp *warp) {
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
  hold(sm, counters, warp, latest >> WS_SLOT_STALL_BITS, latest & ((1U << WS_SLOT_STALL_BITS) - 1));
  WsSubCore *sub_core = warp->sub_core;
  sub_core->ready_at[warp->position] = warp->accounted;
  sub_core->wanted_pipe[warp->position] = step->pipe;
  warp->closed_before = sub_core->closed_cycles[step->pipe];
  sub_core->candidates |= 1ULL << warp->position;
  return true;
}

void ws_warp_prepare(WsSm *sm, WsWarp *warp) {
  warp->block = WS_BLOCK_NONE;
  if (!enter(sm, ws_counters_of(sm, warp), warp))
    return;
  WsSubCore *sub_core = warp->sub_core;
  uint64_t time = ws_later(ws_later(warp->accounted, sub_core->pipe_free[warp->step->pipe]),
                           ws_later(sub_core->next_slot, sm->now));
  if (time < sub_core->next_issue)
    sub_core->ready = 0;
  if (time <= sub_core->next_issue) {
    sub_core->next_issue = time;
    sub_core->ready |= 1ULL << warp->position;
  }
}

static G_GNUC_NO_INLINE bool read_chunk(WsSm *sm, WsWarp *warp) {
  const WsKernel *kernel = warp->program->kernel;
  WsChunk chunk = {0};
  if (!sm->error && !kernel->ops->next_chunk(kernel, warp->cta->streams, warp->number, &chunk, &sm->error))
    chunk.count = 0;
  if (!chunk.count) {
    ws_warp_end_of_stream(sm, warp);
    return false;
  }
  warp->next_record = chunk.words;
  warp->chunk_end = chunk.words + chunk.count;
  return true;
}

/* Moves to the warp's next instruction; false at the end of its stream. */
static inline bool advance(WsSm *sm, WsWarp *warp) {
  if (warp->run > 1) {
    warp->run--;
    warp->step++;
    warp->payload_words = 0;
    return true;
  }
  if (G_UNLIKELY(warp->next_record == warp->chunk_end) && !read_chunk(sm, warp))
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

void ws_warp_resume(WsSm *sm, WsWarp *warp, uint64_t cycle, WsStall stall) {
  ws_warp_hold(sm, warp, ws_later(cycle, sm->now), stall);
  warp->block = WS_BLOCK_NONE;
  if (warp != sm->issuing && advance(sm, warp))
    ws_warp_prepare(sm, warp);
}

static inline void set_slots(WsWarp *warp, const WsSlotUse *uses, unsigned count, uint64_t cycle,
                             WsStall stall) {
  for (unsigned i = 0; i < count; i++) {
    uint64_t *slot = &warp->slots[uses[i].slot];
    uint64_t pending = *slot & ~(WS_SLOT_PENDING - 1);
    *slot = ws_later(*slot, pending | (cycle + uses[i].latency) << WS_SLOT_STALL_BITS | stall);
  }
}

static void add_pending(WsWarp *warp, const WsSlotUse *uses, unsigned count, uint64_t change) {
  for (unsigned i = 0; i < count; i++)
    warp->slots[uses[i].slot] += change;
}

static void settle(WsSm *sm, WsWarp *warp, const WsSlotUse *uses, unsigned count, uint64_t cycle,
                   WsStall stall) {
  if (!count)
    return;
  add_pending(warp, uses, count, -WS_SLOT_PENDING);
  set_slots(warp, uses, count, ws_later(cycle, sm->now), stall);
  if (warp->block == WS_BLOCK_OPERANDS)
    ws_warp_prepare(sm, warp);
  else if (warp->block == WS_BLOCK_COUNTER &&
           warp->slots[warp->awaited >> 32] / WS_SLOT_PENDING <= (uint32_t)warp->awaited)
    ws_warp_resume(sm, warp, cycle, stall);
}

void ws_results_ready(WsWarp *warp, uint64_t cycle, WsStall stall) {
  set_slots(warp, warp->step->uses + warp->step->waits, warp->step->results, cycle, stall);
}

void ws_sources_read(WsWarp *warp, uint64_t cycle) {
  const WsStep *step = warp->step;
  set_slots(warp, step->uses + step->waits + step->results, step->sources, cycle, WS_STALL_short_scoreboard);
}

void ws_defer_results(WsWarp *warp) {
  add_pending(warp, warp->step->uses + warp->step->waits, warp->step->results, WS_SLOT_PENDING);
}

void ws_defer_sources(WsWarp *warp) {
  const WsStep *step = warp->step;
  add_pending(warp, step->uses + step->waits + step->results, step->sources, WS_SLOT_PENDING);
}

void ws_settle_results(WsSm *sm, WsWarp *warp, const WsStep *step, uint64_t cycle, WsStall stall) {
  settle(sm, warp, step->uses + step->waits, step->results, cycle, stall);
}

void ws_settle_sources(WsSm *sm, WsWarp *warp, const WsStep *step, uint64_t cycle) {
  settle(sm, warp, step->uses + step->waits + step->results, step->sources, cycle, WS_STALL_long_scoreboard);
}

static inline void read_registers(const WsSm *sm, WsSubCore *sub_core, const WsStep *step, bool same_warp) {
  const uint8_t *reads = step->bank_reads[same_warp];
  uint64_t busy = 0;
  for (unsigned bank = 0; bank < sm->gpu->sm.register_banks; bank++) {
    sub_core->bank_free[bank] = ws_later(sub_core->bank_free[bank], sm->now) + reads[bank];
    busy = ws_later(busy, sub_core->bank_free[bank]);
  }
  sub_core->banks_busy = busy;
  sub_core->next_slot = ws_later(sub_core->next_slot + OPERAND_WINDOW, busy) - OPERAND_WINDOW;
}

static inline void occupy(WsSubCore *sub_core, unsigned pipe, uint64_t now, uint32_t interval) {
  sub_core->pipe_free[pipe] =
      ws_cycle_of(ws_port_reserve(&sub_core->pipes[pipe], ws_ticks(now), interval) + interval);
  sub_core->closed_cycles[pipe] += (uint32_t)(ws_later(sub_core->pipe_free[pipe], now + 1) - now - 1);
}

static inline unsigned pick(const WsSm *sm, const WsSubCore *sub_core) {
  if (!(sub_core->ready & (sub_core->ready - 1)))
    return (unsigned)__builtin_ctzll(sub_core->ready);
  WsSchedulerView view = {.ready = sub_core->ready,
                          .last = sub_core->last,
                          .last_yielded = sub_core->last_yielded,
                          .arrival = sub_core->arrival,
                          .group_size = sm->gpu->sm.scheduler_group,
                          .context = sm->scheduler->context};
  unsigned choice = sm->scheduler->pick(&view) % WS_WARPS_PER_SCHEDULER;
  return G_LIKELY(sub_core->ready >> choice & 1) ? choice : (unsigned)__builtin_ctzll(sub_core->ready);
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
    charge(sm, counters, warp, ws_later(warp->accounted, passed_over), WS_STALL_not_selected);
    hold(sm, counters, warp, sub_core->pipe_free[pipe], throttles[pipe]);
    charge(sm, counters, warp, ws_later(warp->accounted, sub_core->accounted), WS_STALL_not_selected);
    hold(sm, counters, warp, now, WS_STALL_dispatch_stall);
  }
  uint64_t lost = now - sub_core->accounted;
  counters->slot_stalls[warp->last_stall] += lost;
  counters->slot_stalls[WS_STALL_selected]++;
  if (G_UNLIKELY(warp->observed))
    sm->tallies[warp->owner].instructions[ws_step_index(warp->program, warp->step)].lost_slots += lost;
  sub_core->accounted = now + 1;
  charge(sm, counters, warp, now + 1, WS_STALL_selected);
  counters->thread_instructions += warp->lanes;
}

static inline void issue(WsSm *sm, WsSubCore *sub_core) {
  uint64_t now = sm->now;
  unsigned position = pick(sm, sub_core);
  WsWarp *warp = &sub_core->warps[position];
  const WsStep *step = warp->step;
  WsCounters *counters = ws_counters_of(sm, warp);
  account(sm, sub_core, warp, counters);
  warp->last_stall = WS_STALL_wait;
  charge(sm, counters, warp, now + step->stall, WS_STALL_wait);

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
    set_slots(warp, step->uses + step->waits, step->results + step->sources, now, step->result_stall);
    if (G_UNLIKELY(warp->observed) && step->pipe == WS_PIPE_TENSOR)
      ws_warp_mark(sm, warp, WS_SPAN_TENSOR, now, sub_core->pipe_free[WS_PIPE_TENSOR]);
  } else {
    sm->issuing = warp;
    ws_execute(sm, warp);
    sm->issuing = NULL;
  }
  if (!warp->block && advance(sm, warp))
    enter(sm, counters, warp);
  rescan(sub_core, sub_core->next_slot);
}

/* Stops early at an event, which the caller handles before any issue in its cycle. */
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
