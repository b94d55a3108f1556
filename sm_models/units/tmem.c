/* Tensor memory: columns that co-resident CTAs compete for, and the port to the registers. */
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

static bool take(WsSm *sm, WsWarp *warp, uint32_t columns) {
  if (columns > sm->free_tmem_columns)
    return false;
  sm->free_tmem_columns -= columns;
  warp->cta->tmem_columns += columns;
  return true;
}

static void release(WsSm *sm, WsCta *cta, uint32_t columns) {
  columns = MIN(columns, cta->tmem_columns);
  if (!columns)
    return;
  cta->tmem_columns -= columns;
  sm->free_tmem_columns += columns;
  for (uint32_t slot = 0; slot < sm->gpu->sm.max_ctas; slot++) {
    for (uint32_t i = 0; sm->ctas[slot].streams && i < sm->ctas[slot].warp_count; i++) {
      WsWarp *warp = sm->ctas[slot].warps[i];
      if (warp->block == WS_BLOCK_TMEM && take(sm, warp, (uint32_t)warp->awaited))
        ws_warp_resume(sm, warp, sm->now + sm->gpu->tmem.latency, WS_STALL_sleeping);
    }
  }
}

static void allocate(WsSm *sm, WsWarp *warp) {
  const int32_t *columns = ws_payload(warp, int32_t);
  ws_results_ready(warp, sm->now + sm->gpu->tmem.latency, WS_STALL_short_scoreboard);
  if (!columns)
    return;
  if (*columns < 0) {
    release(sm, warp->cta, -(uint32_t)*columns);
  } else if ((uint64_t)*columns + warp->cta->tmem_columns > sm->gpu->tmem.columns) {
    ws_sm_fail(sm, warp, "it asks for %d TMEM columns with %u in hand, but an SM has %u; raise tmem.columns",
               *columns, warp->cta->tmem_columns, sm->gpu->tmem.columns);
  } else if (!take(sm, warp, (uint32_t)*columns)) {
    warp->block = WS_BLOCK_TMEM;
    warp->awaited = (uint32_t)*columns;
  }
}

static void move(WsSm *sm, WsWarp *warp) {
  double rate = warp->step->op == WS_OP_TMEM_LOAD ? sm->gpu->tmem.load_bytes : sm->gpu->tmem.store_bytes;
  uint64_t duration = ws_ticks_of(ws_instruction_of(warp)->width * WS_LANES / rate);
  uint64_t start = ws_port_reserve(&sm->tmem, ws_ticks(sm->now), duration);
  uint64_t end = ws_cycle_of(start + duration);
  ws_counters_of(sm, warp)->busy_ticks[WS_UNIT_tmem] += duration;
  ws_results_ready(warp, end + sm->gpu->tmem.latency, WS_STALL_long_scoreboard);
  ws_sources_read(warp, end);
  /* One transfer of a warp may wait behind another, but no more. */
  ws_warp_hold(sm, warp, ws_cycle_of(start), WS_STALL_mio_throttle);
  ws_warp_mark(sm, warp, WS_SPAN_TMEM, ws_cycle_of(start), end);
}

static void cta_ended(WsSm *sm, WsCta *cta) {
  release(sm, cta, cta->tmem_columns);
}

static bool describe_wait(const WsWarp *warp, GString *text) {
  if (warp->block != WS_BLOCK_TMEM)
    return false;
  g_string_append_printf(text, "%u free TMEM columns", (unsigned)warp->awaited);
  return true;
}

const WsSmUnit ws_unit_tmem = {
    .issue = {[WS_OP_TMEM_ALLOC] = allocate, [WS_OP_TMEM_LOAD] = move, [WS_OP_TMEM_STORE] = move},
    .cta_ended = cta_ended,
    .describe_wait = describe_wait,
};
