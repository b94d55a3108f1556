#include "base/error.h"
#include "sm_models/tensor.h"

static void init_tags(WsArena *arena, WsCodeTags *tags, uint64_t lines) {
  tags->count = (uint32_t)MAX(lines, 1);
  tags->lines = ws_arena_array(arena, uint64_t, tags->count);
}

static void init_sub_core(WsArena *arena, WsSm *sm, unsigned index) {
  WsSubCore *sub_core = &sm->sub_cores[index];
  sub_core->next_issue = WS_NEVER;
  sub_core->l0_lines = ws_arena_array(arena, uint64_t, sm->l0_count);
  for (size_t i = 0; i < G_N_ELEMENTS(sub_core->queues); i++)
    sub_core->queues[i].leave_times = ws_arena_array(arena, uint64_t, sm->gpu->sm.memory_queue);
  sub_core->warps = ws_arena_array(arena, WsWarp, sm->warps_per_sub_core);
  for (uint32_t i = 0; i < sm->warps_per_sub_core; i++)
    sub_core->warps[i] =
        (WsWarp){.sub_core = sub_core, .index = i * sm->sub_core_count + index, .position = i};
}

WsSm *ws_sm_new(WsArena *arena, const WsGpu *gpu, unsigned index, const WsSchedulerPolicy *scheduler,
                const WsReplacementPolicy *replacement) {
  WsSm *sm = ws_arena_array(arena, WsSm, 1);
  *sm = (WsSm){.next_issue = WS_NEVER,
               .sub_cores = ws_arena_array(arena, WsSubCore, gpu->sm.schedulers),
               .sub_core_count = gpu->sm.schedulers,
               .gpu = gpu,
               .scheduler = scheduler,
               .index = index,
               .lsu_ticks = ws_ticks_of(gpu->sm.memory_interval),
               .sub_core_lsu_ticks = ws_ticks_of(gpu->sm.sub_core_memory_interval),
               .l0_count = (uint32_t)(gpu->fetch.l0_size / WS_LINE_BYTES),
               .free_tmem_columns = gpu->tmem.columns,
               .ctas = ws_arena_array(arena, WsCta, gpu->sm.max_ctas),
               .warps_per_sub_core = (gpu->sm.max_warps + gpu->sm.schedulers - 1) / gpu->sm.schedulers,
               .residences = ws_arena_array(arena, WsResidence, gpu->launch.max_kernels)};
  for (unsigned i = 0; i < sm->sub_core_count; i++)
    init_sub_core(arena, sm, i);
  init_tags(arena, &sm->code, gpu->fetch.l1_size / WS_LINE_BYTES);
  init_tags(arena, &sm->constants, gpu->fetch.constant_size / WS_CONSTANT_LINE_BYTES);
  ws_l1_init(&sm->l1, arena, gpu, replacement);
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

void ws_sm_send(WsSm *sm, const WsEvent *message) {
  ws_post(&sm->link.outbox, message);
}

void ws_sm_fail(WsSm *sm, const WsWarp *warp, const char *format, ...) {
  if (sm->error)
    return;
  va_list arguments;
  va_start(arguments, format);
  sm->error = g_error_new_valist(WS_ERROR, WS_ERROR_INPUT, format, arguments);
  va_end(arguments);
  if (warp == sm->issuing)
    g_prefix_error(&sm->error, "warp %u at 0x%x, \"%s\": ", warp->number, ws_instruction_of(warp)->pc,
                   ws_instruction_of(warp)->text);
  const WsLaunch *launch = &warp->program->kernel->launch;
  g_prefix_error(&sm->error, "%s%skernel %.200s, CTA %" G_GUINT64_FORMAT ": ",
                 launch->origin ? launch->origin : "", launch->origin ? ": " : "", launch->name,
                 warp->cta->number);
}

const GError *ws_sm_error(const WsSm *sm) {
  return sm->error;
}

void ws_sm_mark(const WsSm *sm, const WsProgram *program, WsSpan span) {
  if (program->timeline && program->timeline_sm == sm->index &&
      program->timeline->len < program->timeline_limit)
    g_array_append_val(program->timeline, span);
}

void ws_warp_mark(const WsSm *sm, const WsWarp *warp, WsSpanKind kind, uint64_t start, uint64_t end) {
  if (G_UNLIKELY(warp->observed) && warp->step)
    ws_sm_mark(sm, warp->program,
               (WsSpan){start, end, ws_step_index(warp->program, warp->step), warp->index, kind, 0});
}

static void handle(WsSm *sm, const WsEvent *event) {
  switch (event->kind) {
  case WS_MESSAGE_READ:
  case WS_MESSAGE_WRITE:
  case WS_MESSAGE_ATOMIC: ws_l1_answer(sm, event); break;
  case WS_MESSAGE_AWAIT:
  case WS_MESSAGE_CLUSTER_REPLY:
    ws_operation_answer(sm, event->token, sm->now + sm->gpu->shared.latency);
    break;
  case WS_MESSAGE_CODE: ws_fetch_fill(sm, event); break;
  case WS_MESSAGE_BULK_READ:
  case WS_MESSAGE_BULK_DONE: ws_tma_hear(sm, event); break;
  case WS_MESSAGE_MBARRIER: ws_mbarrier_hear(sm, event); break;
  case WS_MESSAGE_CLUSTER_ARRIVE: ws_cluster_hear(sm, event); break;
  case WS_MESSAGE_CLUSTER_ACCESS: ws_lsu_serve_peer(sm, event); break;
  case WS_MESSAGE_PAIR_WORK: ws_tensor_hear(sm, event); break;
  case WS_MESSAGE_CTA_START: ws_cta_start(sm, &sm->ctas[event->token]); break;
  case WS_MESSAGE_CTA_END: ws_cta_end(sm, &sm->ctas[event->token]); break;
  default: g_assert_not_reached();
  }
}

/* Other SMs have had the host's cache since the last run. What a busy one needs is better fetched in bulk. */
static void prefetch_state(const WsSm *sm) {
  ws_prefetch_range(sm, offsetof(WsSm, link));
  ws_prefetch_range(sm->sub_cores, sm->sub_core_count * sizeof *sm->sub_cores);
  for (unsigned i = 0; i < sm->sub_core_count; i++)
    ws_prefetch_range(sm->sub_cores[i].warps, g_bit_storage(sm->sub_cores[i].occupied) * sizeof(WsWarp));
  ws_prefetch_range(sm->operations.items, MIN(sm->operations.used, 256) * sizeof(WsOperation));
  ws_l1_prefetch(&sm->l1);
  for (uint32_t slot = 0; slot < sm->resident_ctas; slot++)
    ws_prefetch_range(sm->ctas[slot].slot_memory, MIN(sm->ctas[slot].slot_capacity * sizeof(uint64_t), 2048));
}

void ws_sm_run(WsSm *sm, uint64_t end, WsWorker *worker) {
  sm->tallies = worker->tallies;
  sm->memo = worker->memo;
  enum { BUSY_ISSUES = 12 };
  if (sm->issues >= BUSY_ISSUES)
    prefetch_state(sm);
  sm->issues = 0;
  WsWheel *inbox = &sm->link.inbox;
  for (;;) {
    ws_issue_until(sm, end);
    if (inbox->earliest >= end || sm->error)
      return;
    /* All events of one cycle. `earliest` is only a bound, so there may be none. */
    WsEvent event;
    for (uint64_t cycle = inbox->earliest; !sm->error && ws_wheel_pop(inbox, cycle + 1, &event);) {
      sm->now = event.time;
      handle(sm, &event);
    }
  }
}

uint64_t ws_sm_next_time(const WsSm *sm) {
  return sm->error ? WS_NEVER : MIN(sm->next_issue, sm->link.inbox.earliest);
}
