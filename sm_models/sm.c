#include "sm_models/sm.h"

#include "sm_models/core/cta.h"
#include "sm_models/core/issue.h"
#include "sm_models/core/readiness.h"
#include "sm_models/units/l1.h"
#include "sm_models/units/units.h"

enum { MAX_PREFETCHED_BYTES = 8192 };

/* They hear of a warp's exit in this order. */
static const WsSmUnit *const units[] = {
    &ws_unit_lsu,   &ws_unit_constant,        &ws_unit_mbarrier, &ws_unit_barrier, &ws_unit_copy_groups,
    &ws_unit_tma,   &ws_unit_wgmma,           &ws_unit_tcgen05,  &ws_unit_tmem,    &ws_unit_registers,
    &ws_unit_sleep, &ws_unit_grid_dependency, &ws_unit_claims};
G_STATIC_ASSERT(G_N_ELEMENTS(units) < WS_MAX_SM_UNITS);

const WsUnitTable *ws_unit_table_new(WsArena *arena) {
  WsUnitTable *table = ws_arena_array(arena, WsUnitTable, 1);
  unsigned exits = 0, ends = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
    for (unsigned op = 0; op < WS_OP_COUNT; op++)
      if (units[i]->issue[op])
        table->issue[op] = units[i]->issue[op];
    for (unsigned kind = 0; kind < WS_MESSAGE_KINDS; kind++)
      if (units[i]->hear[kind])
        table->hear[kind] = units[i]->hear[kind];
    if (units[i]->warp_exited)
      table->warp_exited[exits++] = units[i]->warp_exited;
    if (units[i]->cta_ended)
      table->cta_ended[ends++] = units[i]->cta_ended;
  }
  return table;
}

static void init_tags(WsArena *arena, WsCodeTags *tags, uint64_t lines) {
  tags->count = (uint32_t)MAX(lines, 1);
  tags->lines = ws_arena_array(arena, uint64_t, tags->count);
}

static void init_sub_core(WsArena *arena, WsSm *sm, unsigned index) {
  WsSubCore *sub_core = &sm->sub_cores[index];
  sub_core->next_issue = WS_NEVER;
  ws_table_clear(&sub_core->waits, 0);
  sub_core->cta_warps = ws_arena_array(arena, uint64_t, sm->warps_per_sub_core);
  sub_core->view = (WsSchedulerView){.cta_warps = sub_core->cta_warps, .sub_core = index};
  sub_core->l0_lines = ws_arena_array(arena, uint64_t, sm->l0_count);
  for (size_t i = 0; i < G_N_ELEMENTS(sub_core->queues); i++)
    sub_core->queues[i].leave_times = ws_arena_array(arena, uint64_t, sm->gpu->sm.memory_queue);
}

static void init_warps(WsArena *arena, WsSm *sm, unsigned index) {
  WsSubCore *sub_core = &sm->sub_cores[index];
  sub_core->arrival = ws_arena_array(arena, uint64_t, sm->warps_per_sub_core);
  sub_core->view.arrival = sub_core->arrival;
  sub_core->warps = ws_arena_array(arena, WsWarp, sm->warps_per_sub_core);
  for (uint32_t i = 0; i < sm->warps_per_sub_core; i++)
    sub_core->warps[i] =
        (WsWarp){.sub_core = sub_core, .index = i * sm->sub_core_count + index, .position = i};
}

WsSm *ws_sm_new(WsArena *arena, const WsGpu *gpu, unsigned index, const WsUnitTable *unit_table,
                const WsChoices *choices) {
  WsSm *sm = ws_arena_array(arena, WsSm, 1);
  *sm = (WsSm){.next_issue = WS_NEVER,
               .sub_core_count = gpu->sm.schedulers,
               .gpu = gpu,
               .units = unit_table,
               .index = index,
               .lsu_ticks = ws_ticks_of(gpu->sm.memory_interval),
               .sub_core_lsu_ticks = ws_ticks_of(gpu->sm.sub_core_memory_interval),
               .l0_count = (uint32_t)(gpu->fetch.l0_size / WS_LINE_BYTES),
               .free_tmem_columns = gpu->tmem.columns,
               .ctas = ws_arena_array(arena, WsCta, gpu->sm.max_ctas),
               .warps_per_sub_core = (gpu->sm.max_warps + gpu->sm.schedulers - 1) / gpu->sm.schedulers,
               .residences = ws_arena_array(arena, WsResidence, gpu->launch.max_kernels)};
  sm->sub_cores = ws_arena_array(arena, WsSubCore, sm->sub_core_count);
  for (unsigned i = 0; i < sm->sub_core_count; i++)
    init_sub_core(arena, sm, i);
  for (unsigned i = 0; i < sm->sub_core_count; i++)
    init_warps(arena, sm, i);
  sm->sub_core_bytes =
      MIN((uintptr_t)sm->sub_cores->arrival - (uintptr_t)sm->sub_cores, MAX_PREFETCHED_BYTES);
  init_tags(arena, &sm->code, gpu->fetch.l1_size / WS_LINE_BYTES);
  init_tags(arena, &sm->constants, gpu->fetch.constant_size / WS_CONSTANT_LINE_BYTES);
  ws_bind(&sm->scheduler, arena, &choices->roles[WS_ROLE_SCHEDULER]);
  sm->holds_loads = ((const WsSchedulerOps *)sm->scheduler.ops)->hold_load;
  sm->scheduler_counts = choices->roles[WS_ROLE_SCHEDULER].mechanism->counters;
  ws_l1_init(&sm->l1, arena, gpu, choices);
  ws_wheel_init(&sm->link.inbox);
  return sm;
}

void ws_sm_free(WsSm *sm) {
  if (!sm)
    return;
  for (uint32_t i = 0; i < sm->gpu->sm.max_ctas; i++) {
    WsCta *cta = &sm->ctas[i];
    ws_cta_clear(cta);
    g_free((void *)cta->warps);
    g_free(cta->slot_memory);
    g_free(cta->mbarriers.items);
    g_free(cta->mbarrier_waits.items);
    g_free(cta->polled_words.items);
    g_free(cta->word_waits.items);
  }
  for (unsigned i = 0; i < sm->sub_core_count; i++) {
    WsSubCore *sub_core = &sm->sub_cores[i];
    for (uint32_t warp = 0; warp < sm->warps_per_sub_core; warp++)
      g_free(sub_core->warps[warp].groups.items);
  }
  ws_l1_clear(&sm->l1);
  ws_wheel_clear(&sm->link.inbox);
  g_clear_error(&sm->error);
  void *owned[] = {sm->link.outbox.items, sm->link.transfers.items, sm->link.boxes.items,
                   sm->operations.items,  sm->constant_loads.items, sm->tensor_queue.items};
  for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
    g_free(owned[i]);
}

WsLink *ws_sm_link(WsSm *sm) {
  return &sm->link;
}

const GError *ws_sm_error(const WsSm *sm) {
  return sm->error;
}

void ws_sm_assign_cta(WsSm *sm, const WsProgram *program, uint64_t number, const uint16_t *cluster_sms,
                      uint64_t time) {
  WsCta *cta = sm->ctas;
  while (cta->program)
    cta++;
  cta->program = program;
  cta->number = number;
  cta->rank = (uint32_t)(number % program->cluster_size);
  memcpy(cta->cluster_sms, cluster_sms, program->cluster_size * sizeof *cluster_sms);
  if (program->has_cluster_barrier)
    memset(cta->peer_phases, 0, sizeof cta->peer_phases);
  ws_wheel_push(&sm->link.inbox,
                &(WsEvent){.time = time, .kind = WS_MESSAGE_CTA_START, .token = (uint32_t)(cta - sm->ctas)});
}

static void handle(WsSm *sm, const WsEvent *event) {
  switch (event->kind) {
  case WS_MESSAGE_CTA_START: ws_cta_start(sm, &sm->ctas[event->token]); break;
  case WS_MESSAGE_CTA_END: ws_cta_end(sm, &sm->ctas[event->token]); break;
  case WS_MESSAGE_CODE:
    ws_fetch_fill(sm, event);
    sm->units->hear[WS_MESSAGE_CODE](sm, event);
    ws_wake_fetching_warps(sm, event);
    break;
  default: sm->units->hear[event->kind](sm, event); break;
  }
}

/* Other SMs have evicted this one from the host's cache since its last run. It asks for what it will need in
 * batches, each of which gives the addresses of the next. */
static void prefetch_state(const WsSm *sm) {
  enum { SLOT_BYTES = 512 };
  ws_prefetch_range(sm, sizeof *sm);
  ws_prefetch_range(sm->sub_cores, sm->sub_core_bytes);
  ws_wheel_prefetch(&sm->link.inbox);
  ws_prefetch_range(sm->l1.requests.items, 4 * WS_HOST_LINE_BYTES);
  ws_prefetch_range(sm->link.outbox.items, 4 * WS_HOST_LINE_BYTES);
  if (sm->operations.items)
    ws_pool_prefetch(&sm->operations, WsOperation);
  for (unsigned i = 0; i < sm->sub_core_count; i++)
    for (uint64_t rest = sm->sub_cores[i].candidates; rest; rest &= rest - 1)
      ws_prefetch_range(&sm->sub_cores[i].warps[__builtin_ctzll(rest)], offsetof(WsWarp, started));
  for (unsigned i = 0; i < sm->sub_core_count; i++) {
    for (uint64_t rest = sm->sub_cores[i].candidates; rest; rest &= rest - 1) {
      const WsWarp *warp = &sm->sub_cores[i].warps[__builtin_ctzll(rest)];
      ws_prefetch_range(warp->next_record, WS_HOST_LINE_BYTES + 1);
      ws_prefetch_range(warp->slots, MIN(warp->program->slots * sizeof *warp->slots, SLOT_BYTES));
    }
  }
}

void ws_sm_run(WsSm *sm, uint64_t end, WsWorker *worker) {
  sm->tallies = worker->tallies;
  sm->memo = worker->memo;
  prefetch_state(sm);
  WsWheel *inbox = &sm->link.inbox;
  for (uint64_t previewed = WS_NEVER;;) {
    ws_issue_until(sm, end);
    if (inbox->earliest >= end || sm->error)
      return;
    /* All events of one cycle. `earliest` is only a bound, so there may be none. */
    WsEvent event;
    for (uint64_t cycle = inbox->earliest; !sm->error && ws_wheel_pop(inbox, cycle + 1, &event);) {
      if (previewed != inbox->open_span) {
        previewed = inbox->open_span;
        ws_l1_prefetch(sm, event.time, end);
      }
      sm->now = event.time;
      handle(sm, &event);
    }
  }
}

uint64_t ws_sm_next_time(const WsSm *sm) {
  return sm->error ? WS_NEVER : MIN(sm->next_issue, sm->link.inbox.earliest);
}

static void describe_wait(const WsWarp *warp, GString *text) {
  for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
    if (units[i]->describe_wait && units[i]->describe_wait(warp, text))
      return;
  /* Every other wait ends by itself, but for one on global memory or on a wgmma that never starts. */
  if (warp->cta->warpgroups)
    g_string_append(text, "a wgmma that the rest of its warpgroup has not issued, or ");
  g_string_append(text, "another CTA to write the global address that it polls");
}

unsigned ws_sm_describe_waits(const WsSm *sm, GString *text, unsigned *budget) {
  unsigned count = 0;
  for (uint32_t slot = 0; slot < sm->gpu->sm.max_ctas; slot++) {
    const WsCta *cta = &sm->ctas[slot];
    for (uint32_t i = 0; cta->streams && i < cta->warp_count; i++) {
      const WsWarp *warp = cta->warps[i];
      if (warp->block == WS_BLOCK_DONE)
        continue;
      count++;
      if (!*budget)
        continue;
      --*budget;
      g_string_append_printf(text, "\n  SM %u, CTA %" G_GUINT64_FORMAT ", warp %u at 0x%04x (%s) waits for ",
                             sm->index, cta->number, i, ws_instruction_of(warp)->pc,
                             ws_instruction_of(warp)->text);
      describe_wait(warp, text);
    }
  }
  return count;
}
