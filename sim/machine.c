#include "sim/machine.h"

#include "base/error.h"
#include "mem/cache/cache.h"
#include "mem/dram/controller.h"

enum { LOOP_PARTS, LOOP_GPC_PORTS, LOOP_L2_GROUPS, LOOP_GPCS };

/* With fewer SMs at work, a window is over sooner than threads could agree on who does what. */
enum { BUSY_SMS_FOR_THREADS = 4, GPCS_FOR_A_THREAD = 4, DESCRIBED_WARPS = 24 };

/* What a launch brings into the GPCs' code caches of the parameter bank. */
enum { PRELOADED_CONSTANT_BYTES = 8192 };

struct WsMachineThread {
  WsWorker worker;
  uint64_t next_time;
  unsigned busy_sms;
  bool failed;
  char padding[96]; /* keeps threads out of each other's cache lines */
};

/* A CTA on its way to an SM. The thread that runs the SM hands it over, as it has the SM in its cache. */
typedef struct {
  uint32_t next; /* for the same SM, or WS_NONE */
  uint16_t sm;
  uint16_t cluster_sms[WS_MAX_CLUSTER];
  const WsProgram *program;
  uint64_t cta, time;
} Assignment;

static void run_sm(WsMachine *machine, unsigned index, WsMachineThread *thread) {
  WsSm *sm = machine->sms[index];
  for (uint32_t next = machine->assigned[index].first; next != WS_NONE;) {
    const Assignment *assignment = ws_queue_at(&machine->assignments, Assignment, next);
    ws_sm_assign_cta(sm, assignment->program, assignment->cta, assignment->cluster_sms, assignment->time);
    next = assignment->next;
  }
  if (ws_sm_next_time(sm) < machine->now) {
    ws_sm_run(sm, machine->now, &thread->worker);
    thread->busy_sms++;
    thread->failed |= ws_sm_error(sm) != NULL;
  }
  thread->next_time = MIN(thread->next_time, ws_sm_next_time(sm));
}

static void run_l2(void *data, unsigned group, unsigned thread_index) {
  WsMachine *machine = data;
  WsMachineThread *thread = &machine->threads[thread_index];
  uint64_t next = ws_l2_run(machine->l2[group], machine->now, thread->worker.tallies);
  thread->next_time = MIN(thread->next_time, next);
}

static unsigned part_count(const WsMachine *machine) {
  return machine->gpu->sm.count + machine->map.groups;
}

/* Each thread's share has some L2 groups, and then some SMs. Those take less time, and so are what other
 * threads should help with at the end. */
static void order_parts(WsMachine *machine) {
  unsigned count = part_count(machine), threads = machine->thread_count, groups = machine->map.groups;
  machine->parts = g_new(uint32_t, count);
  for (unsigned thread = 0, part = 0, group = 0; thread < threads; thread++) {
    for (unsigned end = ws_share_start(count, thread + 1, threads); part < end; part++)
      machine->parts[part] = group < end * groups / count ? group++ : groups + part - group;
  }
}

static void run_part(void *data, unsigned task, unsigned thread) {
  WsMachine *machine = data;
  unsigned part = machine->parts[task];
  if (part < machine->map.groups)
    run_l2(machine, part, thread);
  else
    run_sm(machine, part - machine->map.groups, &machine->threads[thread]);
}

static void run_gpc_port(void *data, unsigned task, unsigned thread_index) {
  WsMachine *machine = data;
  WsMachineThread *thread = &machine->threads[thread_index];
  uint64_t next = ws_gpc_run(machine->gpcs[task].port, machine->now, thread->worker.tallies);
  thread->next_time = MIN(thread->next_time, next);
}

/* A port that runs right after its SMs finds their messages and inboxes in the host's cache. */
static void run_gpc(void *data, unsigned task, unsigned thread) {
  WsMachine *machine = data;
  const WsGpc *gpc = &machine->gpcs[task];
  for (unsigned sm = gpc->first_sm; sm < gpc->first_sm + gpc->sms; sm++)
    run_sm(machine, sm, &machine->threads[thread]);
  run_gpc_port(machine, task, thread);
}

static gint by_time(gconstpointer left, gconstpointer right) {
  const WsEvent *a = left;
  const WsEvent *b = right;
  return (a->time > b->time) - (a->time < b->time);
}

static gboolean find_failure(const WsMachine *machine, GError **error) {
  unsigned i = 0;
  while (!ws_sm_error(machine->sms[i]))
    i++;
  g_propagate_error(error, g_error_copy(ws_sm_error(machine->sms[i])));
  return FALSE;
}

static void run_window(WsMachine *machine) {
  for (unsigned i = 0; i < machine->thread_count; i++) {
    machine->threads[i].next_time = WS_NEVER;
    machine->threads[i].busy_sms = 0;
  }
  if (machine->pool && machine->busy_sms >= BUSY_SMS_FOR_THREADS) {
    /* Whole GPCs are too few to share out evenly among many threads. */
    bool by_gpc = machine->thread_count * GPCS_FOR_A_THREAD <= machine->gpc_count;
    ws_thread_pool_run(machine->pool, by_gpc ? LOOP_L2_GROUPS : LOOP_PARTS);
    ws_thread_pool_run(machine->pool, by_gpc ? LOOP_GPCS : LOOP_GPC_PORTS);
  } else {
    for (unsigned group = 0; group < machine->map.groups; group++)
      run_l2(machine, group, 0);
    for (unsigned gpc = 0; gpc < machine->gpc_count; gpc++)
      run_gpc(machine, gpc, 0);
  }
  for (uint32_t i = 0; i < ws_queue_length(&machine->assignments); i++)
    machine->assigned[ws_queue_at(&machine->assignments, Assignment, i)->sm].first = WS_NONE;
  ws_queue_clear(&machine->assignments);
}

void ws_machine_touch_page(WsMachine *machine, const WsEvent *request, WsCounters *counters) {
  if (machine->map.pages)
    ws_touch_page(&machine->map, request->address,
                  ws_side_of_gpc(&machine->map, machine->gpc_of_sm[request->node]), counters);
}

static void take_all(GArray *events, WsQueue *queue) {
  g_array_append_vals(events, queue->items, ws_queue_length(queue));
  ws_queue_clear(queue);
}

static void place_pages(WsMachine *machine) {
  g_autoptr(GArray) touches = g_array_new(FALSE, FALSE, sizeof(WsEvent));
  for (unsigned i = 0; i < machine->gpc_count; i++)
    take_all(touches, ws_gpc_first_touches(machine->gpcs[i].port));
  g_array_sort(touches, by_time);
  for (unsigned i = 0; i < touches->len; i++) {
    const WsEvent *touch = &g_array_index(touches, WsEvent, i);
    ws_machine_touch_page(machine, touch, &machine->threads[0].worker.tallies[touch->owner].counters);
  }
}

gboolean ws_machine_step(WsMachine *machine, GArray *notices, GError **error) {
  if (machine->error) {
    g_propagate_error(error, g_steal_pointer(&machine->error));
    return FALSE;
  }
  machine->now = ws_later(machine->now, machine->next_time) + machine->window;
  run_window(machine);
  machine->next_time = WS_NEVER;
  machine->busy_sms = 0;
  for (unsigned i = 0; i < machine->thread_count; i++) {
    if (machine->threads[i].failed)
      return find_failure(machine, error);
    machine->next_time = MIN(machine->next_time, machine->threads[i].next_time);
    machine->busy_sms += machine->threads[i].busy_sms;
  }
  if (machine->map.pages)
    place_pages(machine);
  for (unsigned i = 0; i < machine->gpc_count; i++)
    take_all(notices, ws_gpc_notices(machine->gpcs[i].port));
  g_array_sort(notices, by_time); /* stable */
  return TRUE;
}

void ws_machine_assign_cta(WsMachine *machine, unsigned sm, const WsProgram *program, uint64_t cta,
                           const uint16_t *cluster_sms, uint64_t time) {
  uint32_t index = machine->assignments.tail;
  Assignment *assignment = ws_queue_push(&machine->assignments, Assignment);
  *assignment = (Assignment){.next = WS_NONE, .sm = sm, .program = program, .cta = cta, .time = time};
  memcpy(assignment->cluster_sms, cluster_sms, program->cluster_size * sizeof *cluster_sms);
  WsAssigned *list = &machine->assigned[sm];
  if (list->first == WS_NONE)
    list->first = index;
  else
    ws_queue_at(&machine->assignments, Assignment, list->last)->next = index;
  list->last = index;
  machine->next_time = MIN(machine->next_time, time);
}

void ws_machine_release_dependent(WsMachine *machine, WsProgram *program, uint64_t time) {
  program->prerequisites_end = time = ws_later(time, machine->now);
  for (unsigned sm = 0; sm < machine->gpu->sm.count; sm++)
    ws_wheel_push(&machine->links[sm]->inbox,
                  &(WsEvent){.time = time, .kind = WS_MESSAGE_GRIDS_ENDED, .owner = program->owner});
  machine->next_time = MIN(machine->next_time, time);
}

void ws_machine_begin_kernel(WsMachine *machine, const WsProgram *program) {
  for (unsigned i = 0; i < machine->thread_count; i++) {
    WsTally *tally = &machine->threads[i].worker.tallies[program->owner];
    g_free(tally->issues);
    /* The padding keeps threads out of each other's cache lines. */
    *tally = (WsTally){
        .issues = g_new0(WsIssueCount, program->costs->len + WS_HOST_LINE_BYTES / sizeof(WsIssueCount))};
    if (program->observed)
      tally->instructions = g_new0(WsInstructionCounters, program->kernel->instruction_count + 1);
    if (program->times_waits)
      tally->waits = ws_waits_new(ws_launch_warps(&program->kernel->launch));
  }
  const WsGpu *gpu = machine->gpu;
  for (unsigned i = 0; i < machine->gpc_count; i++) {
    ws_gpc_preload_code(machine->gpcs[i].port, program->owner, true, program->constant_address,
                        PRELOADED_CONSTANT_BYTES);
    ws_gpc_preload_code(machine->gpcs[i].port, program->owner, false, program->code_address,
                        gpu->launch.code_preload);
  }
}

void ws_machine_read_code(WsMachine *machine, const WsProgram *program) {
  const WsKernel *kernel = program->kernel;
  uint64_t bytes =
      kernel->instruction_count ? kernel->instructions[kernel->instruction_count - 1].pc + 1ULL : 0;
  ws_gpc_read_code(machine->gpcs[0].port, program->owner, program->code_address,
                   MIN(bytes, machine->gpu->launch.code_preload), machine->now);
  machine->next_time = MIN(machine->next_time, machine->now);
}

static void add_words(void *into, const void *from, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
    ((uint64_t *)into)[i] += ((const uint64_t *)from)[i];
}

void ws_machine_read_counters(const WsMachine *machine, const WsProgram *program, WsCounters *counters) {
  *counters = (WsCounters){0};
  for (unsigned i = 0; i < machine->thread_count; i++) {
    const WsTally *tally = &machine->threads[i].worker.tallies[program->owner];
    add_words(counters, &tally->counters, sizeof *counters);
    ws_program_count_issues(program, tally->issues, counters);
  }
  counters->fp32_operations += counters->fp32_fmas; /* an instruction counts in one place */
  counters->fp64_operations += counters->fp64_fmas;
  counters->warp_instructions = counters->slot_stalls[WS_STALL_selected];
  counters->busy_ticks[WS_UNIT_issue] = ws_ticks(counters->warp_instructions);
}

WsCounters *ws_machine_front_counters(WsMachine *machine, const WsProgram *program) {
  return &machine->threads[0].worker.tallies[program->owner].counters;
}

WsInstructionCounters *ws_machine_end_kernel(WsMachine *machine, const WsProgram *program) {
  for (unsigned i = 0; program->kernel->awaited_count && i < machine->map.groups; i++)
    ws_l2_forget_kernel(machine->l2[i], program->owner);
  WsInstructionCounters *sum =
      g_steal_pointer(&machine->threads[0].worker.tallies[program->owner].instructions);
  for (unsigned i = 1; sum && i < machine->thread_count; i++) {
    g_autofree WsInstructionCounters *part =
        g_steal_pointer(&machine->threads[i].worker.tallies[program->owner].instructions);
    add_words(sum, part, program->kernel->instruction_count * sizeof *sum);
  }
  return sum;
}

WsWaits *ws_machine_take_waits(WsMachine *machine, const WsProgram *program) {
  WsWaits *sum = g_steal_pointer(&machine->threads[0].worker.tallies[program->owner].waits);
  for (unsigned i = 1; sum && i < machine->thread_count; i++) {
    WsWaits *part = g_steal_pointer(&machine->threads[i].worker.tallies[program->owner].waits);
    ws_waits_merge(sum, part);
    ws_waits_free(part);
  }
  return sum;
}

void ws_machine_map_host(WsMachine *machine, uint64_t address, uint64_t bytes) {
  if (!machine->gpu->host_link.shares_memory)
    ws_map_host_memory(&machine->map, address, bytes);
}

void ws_machine_flush_l2(WsMachine *machine) {
  for (unsigned i = 0; i < machine->map.groups; i++)
    ws_l2_flush(machine->l2[i]);
}

void ws_machine_describe_waits(const WsMachine *machine, GString *text) {
  unsigned budget = DESCRIBED_WARPS;
  unsigned count = 0;
  for (unsigned i = 0; i < machine->gpu->sm.count; i++)
    count += ws_sm_describe_waits(machine->sms[i], text, &budget);
  if (count > DESCRIBED_WARPS)
    g_string_append_printf(text, "\n  and %u more warps", count - DESCRIBED_WARPS);
}

static uint64_t window_of(const WsGpu *gpu) {
  return MIN(MIN(gpu->noc.latency, gpu->gpc.sm_to_sm_latency),
             MIN(gpu->gpc.code_cache_latency, gpu->launch.cta_latency));
}

static void lay_out_gpcs(WsMachine *machine) {
  g_autoptr(GArray) sizes = ws_gpu_gpc_sizes(machine->gpu);
  machine->gpc_count = sizes->len;
  machine->gpcs = g_new0(WsGpc, sizes->len);
  machine->gpc_of_sm = g_new(uint16_t, machine->gpu->sm.count);
  for (unsigned gpc = 0, sm = 0; gpc < sizes->len; gpc++) {
    machine->gpcs[gpc] = (WsGpc){.first_sm = sm, .sms = g_array_index(sizes, uint32_t, gpc)};
    for (unsigned i = 0; i < machine->gpcs[gpc].sms; i++)
      machine->gpc_of_sm[sm++] = gpc;
  }
}

static gboolean build_parts(WsMachine *machine, const WsPolicies *policies, GError **error) {
  const WsGpu *gpu = machine->gpu;
  const WsChoices *choices = &machine->choices;
  if (!ws_choose_mechanisms(gpu, policies, &machine->choices, error))
    return FALSE;
  const WsUnitTable *units = ws_unit_table_new(machine->arena);
  if (!ws_address_map_init(&machine->map, machine->arena, gpu, choices, error))
    return FALSE;
  machine->l2 = g_new0(WsL2Group *, machine->map.groups);
  for (unsigned i = 0; i < machine->map.groups; i++)
    machine->l2[i] =
        ws_l2_new(machine->arena, gpu, &machine->map, i, machine->gpc_of_sm, machine->gpc_count, choices);
  for (unsigned i = 0; i < gpu->sm.count; i++) {
    machine->sms[i] = ws_sm_new(machine->arena, gpu, i, units, choices);
    machine->links[i] = ws_sm_link(machine->sms[i]);
    machine->assigned[i].first = WS_NONE;
  }
  for (unsigned i = 0; i < machine->gpc_count; i++) {
    WsGpc *gpc = &machine->gpcs[i];
    gpc->port = ws_gpc_new(machine->arena, gpu, i, gpc->first_sm, gpc->sms, machine->links + gpc->first_sm,
                           &machine->map, machine->l2, choices);
  }
  return TRUE;
}

/* Each key has its range, but the product of several can still be more than the host has. */
static gboolean check_host_memory(const WsGpu *gpu, GError **error) {
  enum { LIMIT_GIB = 16, BYTES_FOR_A_WARP = 256, BYTES_FOR_A_CTA = 640 };
  uint64_t fetch =
      (gpu->fetch.l0_size * gpu->sm.schedulers + gpu->fetch.l1_size + 2 * gpu->fetch.constant_size) / 16;
  uint64_t sm = ws_cache_host_bytes(gpu->l1.size, gpu->l1.ways) + fetch +
                (uint64_t)gpu->sm.max_warps * BYTES_FOR_A_WARP + (uint64_t)gpu->sm.max_ctas * BYTES_FOR_A_CTA;
  g_autoptr(GArray) gpcs = ws_gpu_gpc_sizes(gpu);
  uint64_t bytes = gpu->sm.count * sm +
                   gpcs->len * (gpu->gpc.code_cache_size / 8 + gpu->tlb.entries * 16ULL) +
                   gpu->l2.slices * ws_cache_host_bytes(gpu->l2.size / gpu->l2.slices, gpu->l2.ways) +
                   gpu->dram.channels *
                       (gpu->dram.banks * sizeof(WsDramBank) + 2 * sizeof(WsDramRequest) * gpu->dram.queue);
  g_autofree void *trial = bytes >> 30 < LIMIT_GIB ? g_try_malloc(bytes + bytes / 2) : NULL;
  return trial ||
         ws_fail(error, WS_ERROR_UNSUPPORTED,
                 "%s as configured takes %.0f MiB to simulate, more than this host gives (and the limit is "
                 "%d GiB); lower sm.count, l1.size or l2.size",
                 gpu->name, (double)bytes / (1 << 20), LIMIT_GIB);
}

WsMachine *ws_machine_new(const WsGpu *gpu, const WsPolicies *policies, unsigned threads, GError **error) {
  if (!check_host_memory(gpu, error))
    return NULL;
  WsMachine *machine = g_new(WsMachine, 1);
  *machine = (WsMachine){.gpu = gpu,
                         .arena = ws_arena_new(),
                         .window = window_of(gpu),
                         .next_time = WS_NEVER,
                         .sms = g_new0(WsSm *, gpu->sm.count),
                         .links = g_new0(WsLink *, gpu->sm.count),
                         .assigned = g_new(WsAssigned, gpu->sm.count)};
  lay_out_gpcs(machine);
  if (!build_parts(machine, policies, error)) {
    ws_machine_free(machine);
    return NULL;
  }
  machine->thread_count = CLAMP(threads, 1, gpu->sm.count / 2 + 1);
  machine->threads = g_new0(WsMachineThread, machine->thread_count);
  for (unsigned i = 0; i < machine->thread_count; i++)
    machine->threads[i].worker =
        (WsWorker){g_new0(WsTally, gpu->launch.max_kernels + 1), ws_access_memo_new()};
  order_parts(machine);
  WsParallelLoop loops[] = {[LOOP_PARTS] = {run_part, machine, part_count(machine)},
                            [LOOP_GPC_PORTS] = {run_gpc_port, machine, machine->gpc_count},
                            [LOOP_L2_GROUPS] = {run_l2, machine, machine->map.groups},
                            [LOOP_GPCS] = {run_gpc, machine, machine->gpc_count}};
  if (machine->thread_count > 1)
    machine->pool = ws_thread_pool_new(machine->thread_count, loops, G_N_ELEMENTS(loops));
  return machine;
}

void ws_machine_free(WsMachine *machine) {
  if (!machine)
    return;
  g_clear_pointer(&machine->pool, ws_thread_pool_free);
  for (unsigned i = 0; i < machine->thread_count; i++) {
    WsWorker *worker = &machine->threads[i].worker;
    for (unsigned owner = 0; owner < machine->gpu->launch.max_kernels; owner++) {
      g_free(worker->tallies[owner].issues);
      g_free(worker->tallies[owner].instructions);
      ws_waits_free(worker->tallies[owner].waits);
    }
    g_free(worker->tallies);
    g_free(worker->memo);
  }
  for (unsigned i = 0; i < machine->gpc_count; i++)
    ws_gpc_free(machine->gpcs[i].port);
  for (unsigned i = 0; i < machine->gpu->sm.count; i++)
    ws_sm_free(machine->sms[i]);
  for (unsigned i = 0; machine->l2 && i < machine->map.groups; i++)
    ws_l2_free(machine->l2[i]);
  g_clear_error(&machine->error);
  ws_address_map_clear(&machine->map);
  ws_arena_free(machine->arena);
  g_free(machine->threads);
  g_free(machine->parts);
  g_free((void *)machine->l2);
  g_free((void *)machine->links);
  g_free((void *)machine->sms);
  g_free(machine->gpc_of_sm);
  g_free(machine->gpcs);
  g_free(machine->assigned);
  g_free(machine->assignments.items);
  g_free(machine);
}
