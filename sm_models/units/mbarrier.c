/* The instructions that initialise, arrive on and wait for mbarriers. */
#include "sm_models/core/mbarriers.h"
#include "sm_models/core/mio.h"
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

enum { MAX_MBARRIERS = 4096 };

static size_t update_count(const WsWarp *warp) {
  return warp->payload_words * sizeof(uint32_t) / sizeof(WsMbarrierUpdate);
}

static uint64_t pass_unit(WsSm *sm, WsWarp *warp) {
  uint64_t cycle = ws_mio_use_shared(sm, warp, 1);
  ws_results_ready(warp, cycle + sm->gpu->sm.mbarrier_latency, WS_STALL_short_scoreboard);
  return cycle;
}

static void initialise(WsSm *sm, WsWarp *warp) {
  const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)warp->payload;
  pass_unit(sm, warp);
  for (size_t i = 0; i < update_count(warp); i++) {
    uint32_t offset = updates[i].mbarrier & WS_OFFSET_MASK;
    WsMbarrier *mbarrier = ws_mbarrier_find(warp->cta, offset);
    if (!mbarrier && warp->cta->mbarriers.tail == MAX_MBARRIERS) {
      ws_sm_fail(sm, warp, "a CTA can have at most %d mbarriers", MAX_MBARRIERS);
      return;
    }
    if (!mbarrier)
      mbarrier = ws_queue_push(&warp->cta->mbarriers, WsMbarrier);
    uint32_t expected = MAX(updates[i].arrivals, 1);
    *mbarrier = (WsMbarrier){
        .offset = offset, .expected = expected, .pending = expected, .phase = updates[i].bytes != 0};
  }
}

static void arrive(WsSm *sm, WsWarp *warp) {
  const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)warp->payload;
  uint64_t cycle = pass_unit(sm, warp) + sm->gpu->shared.latency / 2; /* one way */
  bool drops = ws_instruction_of(warp)->flags & WS_FLAG_DROP;
  for (size_t i = 0; i < update_count(warp); i++) {
    WsMbarrier *dropped = drops ? ws_mbarrier_find(warp->cta, updates[i].mbarrier & WS_OFFSET_MASK) : NULL;
    if (dropped)
      dropped->expected -= MIN(updates[i].arrivals, dropped->expected - 1);
    ws_mbarrier_update(sm, warp->cta, updates[i], cycle);
  }
}

static void wait_for_phase(WsSm *sm, WsWarp *warp) {
  const WsMbarrierWait *wanted = ws_payload(warp, WsMbarrierWait);
  const WsMbarrier *mbarrier = wanted ? ws_mbarrier_find(warp->cta, wanted->mbarrier & WS_OFFSET_MASK) : NULL;
  /* Normally the warp runs on until it needs the outcome. Where we cannot tell when that is, it waits here.
   */
  bool blocking = !warp->step->results || ws_instruction_of(warp)->flags & WS_FLAG_LISTED ||
                  ws_instruction_of(warp)->write_count == 0;
  if (!mbarrier || mbarrier->phase % 2 != wanted->parity % 2) {
    uint64_t cycle = ws_later(sm->now, mbarrier ? mbarrier->phase_end : 0) + sm->gpu->sm.mbarrier_latency;
    ws_results_ready(warp, cycle, WS_STALL_long_scoreboard);
    if (G_UNLIKELY(warp->observed) && mbarrier) {
      WsArrival last =
          mbarrier->phase_end > sm->now ? mbarrier->ended_by : (WsArrival){WS_NO_WARP, WS_OP_MBARRIER_WAIT};
      ws_observe_wait(sm, warp, warp->step,
                      (WsBarrierWait){.barrier = mbarrier->offset, .kind = WS_MBARRIER, .last = last},
                      sm->now, cycle);
    }
    if (blocking)
      ws_warp_hold(sm, warp, cycle, WS_STALL_long_scoreboard);
    return;
  }
  *ws_queue_push(&warp->cta->mbarrier_waits, WsMbarrierWaiter) =
      (WsMbarrierWaiter){warp, warp->step, mbarrier->offset, wanted->parity % 2, blocking, sm->now};
  ws_defer_results(warp);
  warp->outstanding++;
  if (blocking)
    warp->block = WS_BLOCK_MBARRIER;
}

static bool describe_wait(const WsWarp *warp, GString *text) {
  const WsQueue *waits = &warp->cta->mbarrier_waits;
  for (uint32_t i = waits->head; i != waits->tail; i++) {
    const WsMbarrierWaiter *wait = ws_queue_at(waits, WsMbarrierWaiter, i);
    if (wait->warp != warp)
      continue;
    const WsMbarrier *mbarrier = ws_mbarrier_find(warp->cta, wait->offset);
    g_string_append_printf(
        text,
        "phase %u of the mbarrier at 0x%x, which lacks %u of %u arrivals and %" G_GINT64_FORMAT " bytes",
        mbarrier->phase, mbarrier->offset, mbarrier->pending, mbarrier->expected, mbarrier->bytes);
    return true;
  }
  return false;
}

const WsSmUnit ws_unit_mbarrier = {
    .issue = {[WS_OP_MBARRIER_INIT] = initialise,
              [WS_OP_MBARRIER_ARRIVE] = arrive,
              [WS_OP_MBARRIER_WAIT] = wait_for_phase},
    .hear[WS_MESSAGE_MBARRIER] = ws_mbarrier_hear,
    .describe_wait = describe_wait,
};
