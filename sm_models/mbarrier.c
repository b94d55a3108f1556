/* mbarriers: a phase ends when its arrivals and its expected bytes have both counted down to zero. */
#include "sm_models/state.h"

enum { MAX_MBARRIERS = 4096 };

typedef struct {
  uint32_t offset;
  uint32_t expected, pending, phase;
  int64_t bytes;
  uint64_t last_update; /* the latest cycle among all updates so far */
  uint64_t phase_end;   /* of the phase before this one */
} Mbarrier;

typedef struct {
  WsWarp *warp;
  const WsStep *step;
  uint32_t offset, parity;
  bool blocking;
} Wait;

static Mbarrier *find(const WsCta *cta, uint32_t offset) {
  Mbarrier *all = cta->mbarriers.items;
  for (uint32_t i = 0; i < cta->mbarriers.tail; i++)
    if (all[i].offset == offset)
      return &all[i];
  return NULL;
}

static void wake_waiters(WsSm *sm, WsCta *cta, const Mbarrier *mbarrier) {
  uint64_t cycle = mbarrier->phase_end + sm->gpu->sm.mbarrier_latency;
  for (uint32_t left = ws_queue_length(&cta->mbarrier_waits); left > 0; left--) {
    Wait wait = *ws_queue_front(&cta->mbarrier_waits, Wait);
    cta->mbarrier_waits.head++;
    if (wait.offset != mbarrier->offset || wait.parity == mbarrier->phase % 2) {
      *ws_queue_push(&cta->mbarrier_waits, Wait) = wait;
      continue;
    }
    ws_settle_results(sm, wait.warp, wait.step, cycle, WS_STALL_long_scoreboard);
    if (wait.blocking)
      ws_warp_resume(sm, wait.warp, cycle, WS_STALL_long_scoreboard);
    ws_warp_operation_done(sm, wait.warp, cycle);
  }
}

static void apply(WsSm *sm, WsCta *cta, WsMbarrierUpdate update, uint64_t cycle) {
  Mbarrier *mbarrier = find(cta, update.mbarrier & WS_OFFSET_MASK);
  if (!mbarrier)
    return;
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
  ws_sm_send(sm, &message);
}

void ws_mbarrier_update(WsSm *sm, WsCta *cta, WsMbarrierUpdate update, uint64_t cycle) {
  if (update.mbarrier >> WS_RANK_SHIFT == cta->rank)
    apply(sm, cta, update, cycle);
  else
    ws_mbarrier_send(sm, cta, update, cycle);
}

void ws_mbarrier_hear(WsSm *sm, const WsEvent *message) {
  WsCta *cta = ws_cta_find(sm, message);
  WsMbarrierUpdate update = {(uint32_t)message->address, message->value, (int32_t)(message->address >> 32)};
  if (cta)
    apply(sm, cta, update, sm->now);
}

static size_t update_count(const WsWarp *warp) {
  return warp->payload_words * sizeof(uint32_t) / sizeof(WsMbarrierUpdate);
}

static uint64_t pass_unit(WsSm *sm, WsWarp *warp) {
  uint64_t cycle = ws_lsu_use_shared(sm, warp, 1);
  ws_results_ready(warp, cycle + sm->gpu->sm.mbarrier_latency, WS_STALL_short_scoreboard);
  return cycle;
}

void ws_mbarrier_init(WsSm *sm, WsWarp *warp) {
  const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)warp->payload;
  pass_unit(sm, warp);
  for (size_t i = 0; i < update_count(warp); i++) {
    uint32_t offset = updates[i].mbarrier & WS_OFFSET_MASK;
    Mbarrier *mbarrier = find(warp->cta, offset);
    if (!mbarrier && warp->cta->mbarriers.tail == MAX_MBARRIERS) {
      ws_sm_fail(sm, warp, "a CTA can have at most %d mbarriers", MAX_MBARRIERS);
      return;
    }
    if (!mbarrier)
      mbarrier = ws_queue_push(&warp->cta->mbarriers, Mbarrier);
    uint32_t expected = MAX(updates[i].arrivals, 1);
    *mbarrier = (Mbarrier){.offset = offset, .expected = expected, .pending = expected};
  }
}

void ws_mbarrier_arrive(WsSm *sm, WsWarp *warp) {
  const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)warp->payload;
  uint64_t cycle = pass_unit(sm, warp) + sm->gpu->shared.latency / 2; /* one way */
  bool drops = ws_instruction_of(warp)->flags & WS_FLAG_DROP;
  for (size_t i = 0; i < update_count(warp); i++) {
    Mbarrier *dropped = drops ? find(warp->cta, updates[i].mbarrier & WS_OFFSET_MASK) : NULL;
    if (dropped)
      dropped->expected -= MIN(updates[i].arrivals, dropped->expected - 1);
    ws_mbarrier_update(sm, warp->cta, updates[i], cycle);
  }
}

void ws_mbarrier_wait(WsSm *sm, WsWarp *warp) {
  const WsMbarrierWait *wanted = ws_payload(warp, WsMbarrierWait);
  const Mbarrier *mbarrier = wanted ? find(warp->cta, wanted->mbarrier & WS_OFFSET_MASK) : NULL;
  /* Normally the warp runs on until it needs the outcome. Where we cannot tell when that is, it waits here.
   */
  bool blocking = !warp->step->results || ws_instruction_of(warp)->flags & WS_FLAG_LISTED ||
                  ws_instruction_of(warp)->write_count == 0;
  if (!mbarrier || mbarrier->phase % 2 != wanted->parity % 2) {
    uint64_t cycle = ws_later(sm->now, mbarrier ? mbarrier->phase_end : 0) + sm->gpu->sm.mbarrier_latency;
    ws_results_ready(warp, cycle, WS_STALL_long_scoreboard);
    if (blocking)
      ws_warp_hold(sm, warp, cycle, WS_STALL_long_scoreboard);
    return;
  }
  *ws_queue_push(&warp->cta->mbarrier_waits, Wait) =
      (Wait){warp, warp->step, mbarrier->offset, wanted->parity % 2, blocking};
  ws_defer_results(warp);
  warp->outstanding++;
  if (blocking)
    warp->block = WS_BLOCK_MBARRIER;
}

bool ws_mbarrier_describe(const WsWarp *warp, GString *text) {
  const WsQueue *waits = &warp->cta->mbarrier_waits;
  for (uint32_t i = waits->head; i != waits->tail; i++) {
    const Wait *wait = ws_queue_at(waits, Wait, i);
    if (wait->warp != warp)
      continue;
    const Mbarrier *mbarrier = find(warp->cta, wait->offset);
    g_string_append_printf(
        text,
        "phase %u of the mbarrier at 0x%x, which lacks %u of %u arrivals and %" G_GINT64_FORMAT " bytes",
        mbarrier->phase, mbarrier->offset, mbarrier->pending, mbarrier->expected, mbarrier->bytes);
    return true;
  }
  return false;
}
