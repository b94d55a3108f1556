/* A warp's state between two issues: what it waits for, what wakes it, and its end. */
#include "sm_models/core/readiness.h"

void ws_warp_hold(WsSm *sm, WsWarp *warp, uint64_t cycle, WsStall stall) {
  ws_hold(sm, ws_counters_of(sm, warp), warp, cycle, stall);
}

void ws_warp_prepare(WsSm *sm, WsWarp *warp) {
  warp->block = WS_BLOCK_NONE;
  if (ws_warp_can_wait(sm, ws_counters_of(sm, warp), warp))
    ws_add_candidate(warp->sub_core, warp, sm->now);
}

void ws_scan_candidates(WsSubCore *sub_core, uint64_t now) {
  uint64_t candidates = sub_core->candidates;
  ws_table_clear(&sub_core->waits, now);
  sub_core->next_issue = WS_NEVER;
  for (; candidates; candidates &= candidates - 1)
    ws_add_candidate(sub_core, &sub_core->warps[__builtin_ctzll(candidates)], now);
}

void ws_wake_fetching_warps(WsSm *sm, const WsEvent *answer) {
  bool constant = answer->flags & WS_MESSAGE_CONSTANT;
  for (unsigned i = 0; i < sm->sub_core_count; i++) {
    WsSubCore *sub_core = &sm->sub_cores[i];
    for (uint64_t rest = sub_core->fetching; rest; rest &= rest - 1) {
      WsWarp *warp = &sub_core->warps[__builtin_ctzll(rest)];
      if (warp->awaited != answer->address)
        continue;
      sub_core->fetching &= ~(1ULL << warp->position);
      if (!constant) {
        sub_core->l0_lines[(uint32_t)(answer->address / WS_LINE_BYTES) % sm->l0_count] = answer->address;
        warp->line = warp->step->line;
      }
      ws_warp_hold(sm, warp, sm->now, constant ? WS_STALL_imc_miss : WS_STALL_no_instruction);
      ws_warp_prepare(sm, warp);
    }
  }
}

static void finish_warp(WsSm *sm, WsWarp *warp) {
  uint64_t end = ws_later(sm->now, warp->operations_done);
  for (uint32_t i = 0; i < warp->program->slots; i++)
    end = ws_later(end, warp->slots[i] >> WS_SLOT_STALL_BITS);
  ws_warp_hold(sm, warp, end, WS_STALL_drain);
  warp->block = WS_BLOCK_DONE;
  WsCounters *counters = ws_counters_of(sm, warp);
  counters->warp_cycles += warp->accounted - warp->started;
  WsSubCore *sub_core = warp->sub_core;
  if (--sub_core->running == 0) {
    counters->slot_stalls[WS_STALL_drain] += ws_later(sm->now, sub_core->accounted) - sub_core->accounted;
    sub_core->accounted = ws_later(sm->now, sub_core->accounted);
    counters->active_slots += sub_core->accounted - sub_core->active_since;
  }
  WsCta *cta = warp->cta;
  cta->end_time = ws_later(cta->end_time, warp->accounted);
  if (--cta->unfinished_warps == 0)
    ws_wheel_push(&sm->link.inbox, &(WsEvent){.time = ws_later(cta->end_time, sm->now + 1),
                                              .kind = WS_MESSAGE_CTA_END,
                                              .token = (uint32_t)(cta - sm->ctas)});
}

static void end_stream(WsSm *sm, WsWarp *warp) {
  ws_warp_hold(sm, warp, warp->accounted + sm->gpu->launch.exit_latency, WS_STALL_branch_resolving);
  warp->block = WS_BLOCK_DRAIN;
  warp->cta->live_warps--;
  ws_announce_warp(sm, warp, false);
  warp->outstanding++; /* so that what follows cannot finish it */
  for (unsigned i = 0; sm->units->warp_exited[i]; i++)
    sm->units->warp_exited[i](sm, warp);
  ws_warp_operation_done(sm, warp, sm->now);
}

void ws_warp_operation_done(WsSm *sm, WsWarp *warp, uint64_t cycle) {
  warp->outstanding--;
  warp->operations_done = ws_later(warp->operations_done, cycle);
  if (warp->block == WS_BLOCK_DRAIN && !warp->outstanding)
    finish_warp(sm, warp);
}

bool ws_warp_read_chunk(WsSm *sm, WsWarp *warp) {
  const WsKernel *kernel = warp->program->kernel;
  WsChunk chunk = {0};
  if (!sm->error && !kernel->ops->next_chunk(kernel, warp->cta->streams, warp->number, &chunk, &sm->error))
    chunk.count = 0;
  if (!chunk.count) {
    end_stream(sm, warp);
    return false;
  }
  warp->next_record = chunk.words;
  warp->chunk_end = chunk.words + chunk.count;
  return true;
}

void ws_warp_resume(WsSm *sm, WsWarp *warp, uint64_t cycle, WsStall stall) {
  ws_warp_hold(sm, warp, ws_later(cycle, sm->now), stall);
  warp->block = WS_BLOCK_NONE;
  if (warp != sm->issuing && ws_warp_advance(sm, warp))
    ws_warp_prepare(sm, warp);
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
  ws_set_slots(warp, uses, count, ws_later(cycle, sm->now), stall);
  if (warp->block == WS_BLOCK_OPERANDS)
    ws_warp_prepare(sm, warp);
  else if (warp->block == WS_BLOCK_COUNTER &&
           warp->slots[warp->awaited >> 32] / WS_SLOT_PENDING <= (uint32_t)warp->awaited)
    ws_warp_resume(sm, warp, cycle, stall);
}

void ws_results_ready(WsWarp *warp, uint64_t cycle, WsStall stall) {
  ws_set_slots(warp, warp->step->uses + warp->step->waits, warp->step->results, cycle, stall);
}

void ws_sources_read(WsWarp *warp, uint64_t cycle) {
  const WsStep *step = warp->step;
  ws_set_slots(warp, step->uses + step->waits + step->results, step->sources, cycle,
               WS_STALL_short_scoreboard);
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
