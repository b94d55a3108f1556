/* A CTA's named barriers and the cluster barrier. A warp that has exited counts as having arrived. */
#include "sm_models/core/cta.h"
#include "sm_models/core/observe.h"
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

static void try_release(WsSm *sm, const WsWarp *last, unsigned id) {
  WsCta *cta = last->cta;
  uint32_t expected = cta->barriers[id].expected;
  uint32_t waiting = 0;
  if (!cta->barriers[id].arrived)
    return;
  if (cta->barriers[id].arrived < (expected ? expected : cta->live_warps)) {
    /* With a thread count, only the whole rest of the CTA waiting here stands in for those that exited. */
    for (uint32_t i = 0; expected > cta->live_warps && i < cta->warp_count; i++)
      waiting += cta->warps[i]->block == WS_BLOCK_BARRIER && cta->warps[i]->awaited == id;
    if (!waiting || waiting < cta->live_warps)
      return;
  }
  cta->barriers[id].arrived = 0;
  /* Marked first: a resumed warp may exit, which comes back here. */
  WsWarp *released[WS_MAX_CTA_WARPS];
  uint32_t count = 0;
  for (uint32_t i = 0; i < cta->warp_count; i++) {
    if (cta->warps[i]->block == WS_BLOCK_BARRIER && cta->warps[i]->awaited == id) {
      cta->warps[i]->block = WS_BLOCK_NONE;
      released[count++] = cta->warps[i];
    }
  }
  uint64_t cycle = cta->barriers[id].last_arrival + sm->gpu->sm.barrier_latency;
  for (uint32_t i = 0; G_UNLIKELY(last->observed) && i < count; i++)
    ws_observe_wait(sm, released[i], released[i]->step,
                    (WsBarrierWait){.barrier = id, .last = {(uint16_t)last->number, WS_OP_BARRIER}},
                    released[i]->accounted, cycle);
  for (uint32_t i = 0; i < count; i++)
    ws_warp_resume(sm, released[i], cta->barriers[id].last_arrival + sm->gpu->sm.barrier_latency,
                   WS_STALL_barrier);
}

static void arrive(WsSm *sm, WsWarp *warp) {
  const WsBarrier *barrier = ws_payload(warp, WsBarrier);
  unsigned id = barrier ? barrier->id % WS_NAMED_BARRIERS : 0;
  WsCta *cta = warp->cta;
  cta->barriers[id].expected = barrier ? barrier->threads / WS_LANES + (barrier->threads % WS_LANES != 0) : 0;
  cta->barriers[id].arrived++;
  /* The SM's barrier unit counts one warp at a time. */
  uint64_t interval = ws_ticks_of(sm->gpu->sm.barrier_interval);
  ws_counters_of(sm, warp)->busy_ticks[WS_UNIT_barrier] += interval;
  cta->barriers[id].last_arrival =
      ws_cycle_of(ws_port_reserve(&sm->barrier_unit, ws_ticks(sm->now), interval));
  if (!(ws_instruction_of(warp)->flags & WS_FLAG_ARRIVE_ONLY)) {
    warp->block = WS_BLOCK_BARRIER;
    warp->awaited = id;
  }
  try_release(sm, warp, id);
}

static bool cluster_has_reached(const WsCta *cta, uint32_t phase) {
  for (unsigned rank = 0; rank < cta->program->cluster_size; rank++)
    if (cta->peer_phases[rank] < phase)
      return false;
  return true;
}

/* Tells the cluster once all of this CTA's warps have arrived again. */
static void announce(WsSm *sm, WsCta *cta) {
  uint32_t phase = UINT32_MAX;
  for (uint32_t i = 0; i < cta->warp_count; i++)
    if (cta->warps[i]->block < WS_BLOCK_DRAIN)
      phase = MIN(phase, cta->warps[i]->cluster_arrivals);
  if (phase == cta->cluster_phase)
    return;
  cta->cluster_phase = phase;
  for (unsigned rank = 0; rank < cta->program->cluster_size; rank++) {
    WsEvent message = ws_cta_message(cta, rank, WS_MESSAGE_CLUSTER_ARRIVE, sm->now);
    message.address = cta->rank;
    message.value = phase;
    ws_sm_send(sm, &message);
  }
}

static void arrive_in_cluster(WsSm *sm, WsWarp *warp) {
  warp->cluster_arrivals++;
  announce(sm, warp->cta);
}

static void wait_for_cluster(WsSm *sm G_GNUC_UNUSED, WsWarp *warp) {
  if (!cluster_has_reached(warp->cta, warp->cluster_arrivals))
    warp->block = WS_BLOCK_CLUSTER;
}

static void hear_cluster(WsSm *sm, const WsEvent *message) {
  WsCta *cta = ws_cta_find(sm, message);
  if (!cta)
    return;
  cta->peer_phases[message->address] = message->value;
  for (uint32_t i = 0; cta->streams && i < cta->warp_count; i++) {
    WsWarp *warp = cta->warps[i];
    if (warp->block != WS_BLOCK_CLUSTER || !cluster_has_reached(cta, warp->cluster_arrivals))
      continue;
    WsArrival last = {WS_NO_WARP, WS_OP_CLUSTER_ARRIVE, message->address != cta->rank};
    ws_observe_wait(sm, warp, warp->step, (WsBarrierWait){.kind = WS_CLUSTER_BARRIER, .last = last},
                    warp->accounted, sm->now);
    ws_warp_resume(sm, warp, sm->now, WS_STALL_barrier);
  }
}

static void warp_exited(WsSm *sm, WsWarp *warp) {
  WsCta *cta = warp->cta;
  for (unsigned id = 0; id < WS_NAMED_BARRIERS; id++) {
    if (cta->barriers[id].arrived) {
      cta->barriers[id].last_arrival = ws_later(cta->barriers[id].last_arrival, sm->now);
      try_release(sm, warp, id);
    }
  }
  if (cta->program->has_cluster_barrier)
    announce(sm, cta);
}

static bool describe_wait(const WsWarp *warp, GString *text) {
  const WsCta *cta = warp->cta;
  if (warp->block == WS_BLOCK_BARRIER) {
    uint32_t expected = cta->barriers[warp->awaited].expected;
    g_string_append_printf(text, "barrier %u, which %u of %u warps have reached", (unsigned)warp->awaited,
                           cta->barriers[warp->awaited].arrived, expected ? expected : cta->live_warps);
  } else if (warp->block == WS_BLOCK_CLUSTER) {
    g_string_append(text, "the other CTAs at the cluster barrier");
  }
  return warp->block == WS_BLOCK_BARRIER || warp->block == WS_BLOCK_CLUSTER;
}

const WsSmUnit ws_unit_barrier = {
    .issue = {[WS_OP_BARRIER] = arrive,
              [WS_OP_CLUSTER_ARRIVE] = arrive_in_cluster,
              [WS_OP_CLUSTER_WAIT] = wait_for_cluster},
    .hear[WS_MESSAGE_CLUSTER_ARRIVE] = hear_cluster,
    .warp_exited = warp_exited,
    .describe_wait = describe_wait,
};
