#include "sm_models/core/mbarriers.h"

#include "sm_models/core/cta.h"
#include "sm_models/core/polled_words.h"
#include "sm_models/core/warp.h"

WsMbarrier *ws_mbarrier_find(const WsCta *cta, uint32_t offset) {
  WsMbarrier *all = cta->mbarriers.items;
  for (uint32_t i = 0; i < cta->mbarriers.tail; i++)
    if (all[i].offset == offset)
      return &all[i];
  return NULL;
}

static void wake_waiters(WsSm *sm, WsCta *cta, const WsMbarrier *mbarrier) {
  uint64_t cycle = mbarrier->phase_end + sm->gpu->sm.mbarrier_latency;
  for (uint32_t left = ws_queue_length(&cta->mbarrier_waits); left > 0; left--) {
    WsMbarrierWaiter wait = *ws_queue_front(&cta->mbarrier_waits, WsMbarrierWaiter);
    cta->mbarrier_waits.head++;
    if (wait.offset != mbarrier->offset || wait.parity == mbarrier->phase % 2) {
      *ws_queue_push(&cta->mbarrier_waits, WsMbarrierWaiter) = wait;
      continue;
    }
    if (G_UNLIKELY(wait.warp->observed))
      ws_observe_wait(
          sm, wait.warp, wait.step,
          (WsBarrierWait){.barrier = wait.offset, .kind = WS_MBARRIER, .last = mbarrier->ended_by},
          wait.since, cycle);
    ws_settle_results(sm, wait.warp, wait.step, cycle, WS_STALL_long_scoreboard);
    if (wait.blocking)
      ws_warp_resume(sm, wait.warp, cycle, WS_STALL_long_scoreboard);
    ws_warp_operation_done(sm, wait.warp, cycle);
  }
}

/* Where no warp issues, copies have landed. */
static WsArrival own_arrival(const WsSm *sm) {
  return sm->issuing ? (WsArrival){(uint16_t)sm->issuing->number, sm->issuing->step->op}
                     : (WsArrival){WS_NO_WARP, WS_OP_ASYNC_ARRIVE};
}

static void apply(WsSm *sm, WsCta *cta, WsMbarrierUpdate update, uint64_t cycle, WsArrival arrival) {
  if (G_UNLIKELY(cta->program->polls_shared))
    ws_word_release(sm, cta, update.mbarrier & WS_OFFSET_MASK, cycle);
  WsMbarrier *mbarrier = ws_mbarrier_find(cta, update.mbarrier & WS_OFFSET_MASK);
  if (!mbarrier)
    return;
  if (cycle >= mbarrier->last_update)
    mbarrier->latest = arrival;
  mbarrier->last_update = ws_later(mbarrier->last_update, cycle);
  mbarrier->bytes += update.bytes;
  /* A warp's lanes may end several phases at once, but never more than there are lanes. */
  for (unsigned phases = 0; phases <= WS_LANES; phases++) {
    uint32_t taken = MIN(update.arrivals, mbarrier->pending);
    mbarrier->pending -= taken;
    update.arrivals -= taken;
    if (mbarrier->pending || mbarrier->bytes)
      break;
    mbarrier->phase++;
    mbarrier->pending = mbarrier->expected;
    mbarrier->phase_end = mbarrier->last_update;
    mbarrier->ended_by = mbarrier->latest;
    wake_waiters(sm, cta, mbarrier);
  }
  if (update.arrivals)
    ws_sm_fail(sm, cta->warps[0],
               "the mbarrier at 0x%x got more than the %u arrivals that it expects in a phase; the trace is "
               "faulty, perhaps because a wait was left out of it",
               mbarrier->offset, mbarrier->expected);
}

void ws_mbarrier_send(WsSm *sm, const WsCta *cta, WsMbarrierUpdate update, uint64_t cycle) {
  unsigned rank = update.mbarrier >> WS_RANK_SHIFT;
  if (rank >= cta->program->cluster_size) {
    ws_sm_fail(sm, cta->warps[0], "an mbarrier in rank %u is named in a cluster of %u", rank,
               cta->program->cluster_size);
    return;
  }
  WsEvent message = ws_cta_message(cta, rank, WS_MESSAGE_MBARRIER, ws_later(cycle, sm->now));
  message.address = (uint64_t)(uint32_t)update.bytes << 32 | (update.mbarrier & WS_OFFSET_MASK);
  message.value = update.arrivals;
  message.source = (uint8_t)own_arrival(sm).warp;
  message.mask = own_arrival(sm).op;
  ws_sm_send(sm, &message);
}

void ws_mbarrier_update(WsSm *sm, WsCta *cta, WsMbarrierUpdate update, uint64_t cycle) {
  if (update.mbarrier >> WS_RANK_SHIFT == cta->rank)
    apply(sm, cta, update, cycle, own_arrival(sm));
  else
    ws_mbarrier_send(sm, cta, update, cycle);
}

void ws_mbarrier_hear(WsSm *sm, const WsEvent *message) {
  WsCta *cta = ws_cta_find(sm, message);
  WsMbarrierUpdate update = {(uint32_t)message->address, message->value, (int32_t)(message->address >> 32)};
  /* A TMA unit's message names no instruction. */
  WsArrival arrival = message->mask ? (WsArrival){message->source, message->mask, true}
                                    : (WsArrival){WS_NO_WARP, WS_OP_TMA_LOAD};
  if (cta)
    apply(sm, cta, update, sm->now, arrival);
}
