#include "sm_models/core/cta.h"

#include "sm_models/core/warp.h"

WsCta *ws_cta_find(WsSm *sm, const WsEvent *message) {
  for (uint32_t slot = 0; slot < sm->gpu->sm.max_ctas; slot++) {
    WsCta *cta = &sm->ctas[slot];
    if (cta->program && (uint32_t)cta->number == message->token && cta->program->owner == message->owner)
      return cta;
  }
  return NULL;
}

WsEvent ws_cta_message(const WsCta *cta, unsigned rank, WsMessageKind kind, uint64_t time) {
  return (WsEvent){.time = time,
                   .kind = kind,
                   .node = cta->cluster_sms[rank],
                   .owner = cta->program->owner,
                   .token = (uint32_t)(cta->number - cta->rank + rank)};
}

/* Warps go round the sub-cores. */
static WsWarp *place_warp(WsSm *sm) {
  for (;;) {
    WsSubCore *sub_core = &sm->sub_cores[sm->next_sub_core];
    sm->next_sub_core = sm->next_sub_core + 1 < sm->sub_core_count ? sm->next_sub_core + 1 : 0;
    if ((uint32_t)__builtin_popcountll(sub_core->occupied) == sm->warps_per_sub_core)
      continue;
    unsigned position = (unsigned)__builtin_ctzll(~sub_core->occupied);
    sub_core->occupied |= 1ULL << position;
    sub_core->arrival[position] = sm->warps_started++;
    if (sub_core->running++ == 0)
      sub_core->active_since = sub_core->accounted = sub_core->next_slot =
          ws_later(sub_core->accounted, sm->now);
    return &sub_core->warps[position];
  }
}

/* A CTA's warps start together, so the last list is its own if that began no earlier than the CTA. */
static void list_warp(const WsWarp *warp, uint32_t number) {
  WsSubCore *sub_core = warp->sub_core;
  uint64_t *lists = sub_core->cta_warps, cta_arrival = sub_core->arrival[warp->position] - number;
  if (!sub_core->cta_count ||
      sub_core->arrival[__builtin_ctzll(lists[sub_core->cta_count - 1])] < cta_arrival)
    lists[sub_core->cta_count++] = 0;
  lists[sub_core->cta_count - 1] |= 1ULL << warp->position;
}

static void unlist_ended_warps(WsSubCore *sub_core) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < sub_core->cta_count; i++) {
    sub_core->cta_warps[kept] = sub_core->cta_warps[i];
    kept += !!(sub_core->cta_warps[i] & sub_core->occupied);
  }
  sub_core->cta_count = kept;
}

static void start_warp(WsSm *sm, WsCta *cta, uint32_t number) {
  const WsProgram *program = cta->program;
  WsWarp *warp = cta->warps[number] = place_warp(sm);
  list_warp(warp, number);
  ws_queue_clear(&warp->groups);
  uint64_t interval = (uint64_t)(sm->gpu->launch.warp_interval * WS_TICKS_PER_CYCLE);
  uint64_t start = ws_cycle_of(ws_port_reserve(&sm->launcher, ws_ticks(sm->now), interval));
  *warp = (WsWarp){.slots = cta->slot_memory + (size_t)number * program->slots,
                   .accounted = start,
                   .sub_core = warp->sub_core,
                   .line = UINT32_MAX,
                   .owner = program->owner,
                   .index = warp->index,
                   .position = warp->position,
                   .last_stall = WS_STALL_no_instruction,
                   .observed = program->observed,
                   .program = program,
                   .cta = cta,
                   .number = number,
                   .registers = program->occupancy.registers / cta->warp_count / WS_LANES,
                   .started = start,
                   .groups = warp->groups};
  ws_counters_of(sm, warp)->busy_ticks[WS_UNIT_warp_launch] += interval;
  ws_announce_warp(sm, warp, true);
}

static void reset(WsCta *cta) {
  uint32_t warps = ws_launch_warps(&cta->program->kernel->launch);
  size_t slots = MAX((size_t)warps * cta->program->slots, 1);
  if (warps > cta->warp_capacity) {
    cta->warps = g_renew(WsWarp *, cta->warps, warps);
    cta->warp_capacity = warps;
  }
  if (slots > cta->slot_capacity) {
    cta->slot_memory = g_renew(uint64_t, cta->slot_memory, slots);
    cta->slot_capacity = slots;
  }
  memset(cta->slot_memory, 0, slots * sizeof(uint64_t));
  memset(cta->barriers, 0, sizeof cta->barriers);
  ws_queue_clear(&cta->mbarriers);
  ws_queue_clear(&cta->mbarrier_waits);
  ws_queue_clear(&cta->polled_words);
  ws_queue_clear(&cta->word_waits);
  cta->warp_count = cta->live_warps = cta->unfinished_warps = warps;
  cta->end_time = cta->tensor_done = 0;
  cta->cluster_phase = cta->spare_registers = 0;
  cta->resizes_registers = cta->triggered = false;
}

void ws_cta_start(WsSm *sm, WsCta *cta) {
  const WsProgram *program = cta->program;
  cta->streams = program->kernel->ops->open_cta(program->kernel, cta->number, &sm->error);
  if (!cta->streams)
    return;
  reset(cta);
  cta->started = sm->now;
  /* A kernel starts with an empty L1, of the size that its carve-out leaves. */
  if (sm->resident_ctas++ == 0 && sm->l1_serial != program->serial) {
    sm->l1_serial = program->serial;
    ws_cache_flush(&sm->l1.cache,
                   sm->gpu->l1.size - MIN(program->occupancy.carveout_bytes, sm->gpu->l1.size));
  }
  WsResidence *residence = &sm->residences[program->owner];
  if (residence->ctas++ == 0)
    residence->active_since = sm->now;
  for (uint32_t i = 0; i < cta->warp_count; i++)
    start_warp(sm, cta, i);
  for (uint32_t i = 0; i < cta->warp_count; i++)
    ws_warp_resume(sm, cta->warps[i], cta->warps[i]->started + sm->gpu->launch.warp_latency,
                   WS_STALL_no_instruction);
}

/* A kernel is over only when its last write is, so the front end hears of CTAs a second time. */
static void report_if_idle(WsSm *sm, unsigned owner) {
  WsResidence *residence = &sm->residences[owner];
  if (residence->ctas || residence->writes)
    return;
  ws_sm_send(sm, &(WsEvent){.time = sm->now,
                            .kind = WS_MESSAGE_CTAS_RETIRED,
                            .node = sm->index,
                            .owner = owner,
                            .value = residence->ended_ctas,
                            .address = residence->active_cycles});
  *residence = (WsResidence){0};
}

void ws_write_acknowledged(WsSm *sm, unsigned owner) {
  sm->residences[owner].writes--;
  report_if_idle(sm, owner);
}

void ws_cta_clear(WsCta *cta) {
  if (cta->streams)
    cta->program->kernel->ops->close_cta(cta->program->kernel, cta->streams);
  g_clear_pointer(&cta->warpgroups, g_free);
  cta->streams = NULL;
  cta->program = NULL;
}

void ws_cta_end(WsSm *sm, WsCta *cta) {
  unsigned owner = cta->program->owner;
  ws_sm_mark(sm, cta->program,
             (WsSpan){.start = cta->started,
                      .end = sm->now,
                      .instruction = (uint32_t)cta->number,
                      .warp = (uint16_t)(cta - sm->ctas),
                      .kind = WS_SPAN_CTA});
  for (unsigned i = 0; sm->units->cta_ended[i]; i++)
    sm->units->cta_ended[i](sm, cta);
  for (uint32_t i = 0; i < cta->warp_count; i++)
    cta->warps[i]->sub_core->occupied &= ~(1ULL << cta->warps[i]->position);
  for (unsigned i = 0; i < sm->sub_core_count; i++)
    unlist_ended_warps(&sm->sub_cores[i]);
  ws_cta_clear(cta);
  sm->resident_ctas--;

  WsCounters *counters = &sm->tallies[owner].counters;
  WsResidence *residence = &sm->residences[owner];
  counters->ctas++;
  residence->ended_ctas++;
  if (--residence->ctas == 0) {
    residence->active_cycles += sm->now - residence->active_since;
    counters->sm_active_cycles += sm->now - residence->active_since;
  }
  ws_sm_send(sm, &(WsEvent){.time = sm->now,
                            .kind = WS_MESSAGE_CTA_FREED,
                            .node = sm->index,
                            .owner = owner,
                            .value = !cta->triggered});
  report_if_idle(sm, owner);
}
