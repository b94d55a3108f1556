#include "sim/launch.h"

enum { MOST_ACTIVITY_SAMPLES = 400 };

WsRunningKernel *ws_running_kernel_new(const WsGpu *gpu, WsKernel *kernel, GError **error) {
  WsProgram *program = ws_program_new(gpu, kernel, error);
  if (!program)
    return NULL;
  WsRunningKernel *running = g_new(WsRunningKernel, 1);
  *running = (WsRunningKernel){.program = program, .active_cycles = g_new0(uint64_t, gpu->sm.count)};
  return running;
}

void ws_running_kernel_free(WsRunningKernel *running) {
  ws_kernel_result_free(running->result);
  g_clear_pointer(&running->activity, g_array_unref);
  ws_kernel_unref(running->source);
  ws_sampler_free(running->sampler);
  ws_claims_free(running->claims);
  ws_program_free(running->program);
  g_free(running->active_cycles);
  g_free(running);
}

/* In a cold run each launch's code is somewhere new, which empties every cache of it. A kernel's region has
 * its constant banks in the lower half, and its code in the upper. */
static void place_code(WsProgram *program, const WsGpu *gpu, bool cold) {
  enum { REGIONS = 1 << 26, REGION_BITS = 33, START_LINES = 64 };
  uint64_t region = (cold ? program->serial : ws_mix(program->kernel->code_hash)) % REGIONS;
  uint64_t cache = gpu->gpc.code_cache_size / WS_LINE_BYTES * WS_LINE_BYTES;
  uint64_t code = WS_CODE_REGION + (region << REGION_BITS) + (1ULL << (REGION_BITS - 1));
  uint64_t constants = WS_CONSTANT_REGION + program->serial * WS_KERNEL_SPACING;
  /* Where they start within the GPC's cache keeps the two from replacing each other. */
  uint64_t quarter = cache / 4 / WS_LINE_BYTES * WS_LINE_BYTES;
  program->code_address = code - code % cache + (cold ? 0 : region % START_LINES * WS_LINE_BYTES);
  program->constant_address = constants - constants % cache + 3 * quarter;
}

/* Both have the same instructions. */
static void replace_kernel(WsProgram *program, WsKernel *kernel) {
  ws_kernel_ref(kernel);
  ws_kernel_unref(program->kernel);
  program->kernel = kernel;
}

void ws_running_kernel_start(WsRunningKernel *running, WsMachine *machine, const WsRunOptions *options,
                             unsigned owner, uint64_t serial, uint64_t time, uint64_t cost,
                             WsWarnings *warnings) {
  WsProgram *program = running->program;
  program->owner = owner;
  program->serial = serial;
  place_code(program, machine->gpu, options->cache == WS_CACHE_COLD);
  program->observed = options->detail && !running->warm_up;
  if (program->observed) {
    program->times_waits = options->waits;
    running->source = ws_kernel_ref(program->kernel);
    running->activity = g_array_new(FALSE, FALSE, sizeof(WsActivitySample));
    running->activity_period = machine->window;
  }
  if (program->observed && options->timeline_spans) {
    program->timeline = g_array_new(FALSE, FALSE, sizeof(WsSpan));
    program->timeline_sm = options->timeline_sm;
    program->timeline_limit = options->timeline_spans;
  }
  running->sampler = ws_sampler_new(machine, program->kernel, ws_sampling_effort(options), running->warm_up);
  running->claims = ws_claims_new(machine, program->kernel, running->sampler != NULL, warnings);
  if (running->claims) {
    g_clear_pointer(&running->sampler, ws_sampler_free);
    replace_kernel(program, ws_claims_kernel(running->claims));
  } else if (running->sampler) {
    replace_kernel(program, ws_sampler_kernel(running->sampler));
  }
  running->started = true;
  running->start = time;
  running->drain = MIN(machine->gpu->launch.drain_latency, cost);
  running->first_cta_time = time + cost - running->drain;
  ws_machine_begin_kernel(machine, program);
  if (options->cache == WS_CACHE_COLD)
    ws_machine_read_code(machine, program);
}

bool ws_running_kernel_dispatch(WsRunningKernel *running, WsMachine *machine, WsDistributor *distributor,
                                uint64_t time) {
  const WsProgram *program = running->program;
  time = ws_later(time, running->first_cta_time);
  while (running->next_cta < program->kernel->cta_count) {
    uint64_t skipped = running->sampler
                           ? ws_sampler_skip(running->sampler, machine, program, running->next_cta,
                                             ws_distributor_next_start(distributor, time))
                           : 0;
    running->next_cta += skipped;
    running->retired_ctas += skipped;
    running->triggered_ctas += skipped;
    if (running->next_cta == program->kernel->cta_count)
      break;
    if (!ws_distributor_place(distributor, program, running->next_cta, time))
      return false;
    running->next_cta += program->cluster_size;
  }
  return true;
}

uint32_t ws_running_kernel_claim(WsRunningKernel *running, const WsEvent *notice) {
  if (!running->claims || !ws_claims_answer(running->claims, notice->token, running->next_cta))
    return 0;
  running->next_cta += running->program->cluster_size;
  running->retired_ctas += running->program->cluster_size;
  return running->program->cluster_size;
}

static void sample_activity(WsRunningKernel *running, const WsCounters *counters, uint64_t time) {
  GArray *activity = running->activity;
  if (activity->len == MOST_ACTIVITY_SAMPLES) {
    for (unsigned i = 0; i < activity->len / 2; i++)
      g_array_index(activity, WsActivitySample, i) = g_array_index(activity, WsActivitySample, 2 * i + 1);
    g_array_set_size(activity, activity->len / 2);
    running->activity_period *= 2;
  }
  WsActivitySample sample = {.end_cycle = time - running->start};
  memcpy(sample.busy_ticks, counters->busy_ticks, sizeof sample.busy_ticks);
  g_array_append_val(activity, sample);
}

static uint64_t last_sample_time(const WsRunningKernel *running) {
  GArray *activity = running->activity;
  return running->start +
         (activity->len ? g_array_index(activity, WsActivitySample, activity->len - 1).end_cycle : 0);
}

void ws_running_kernel_watch(WsRunningKernel *running, WsMachine *machine) {
  if (running->sampler)
    ws_sampler_watch(running->sampler, machine, running->program);
  if (running->activity && machine->now >= last_sample_time(running) + running->activity_period) {
    WsCounters counters;
    ws_machine_read_counters(machine, running->program, &counters);
    sample_activity(running, &counters, machine->now);
  }
}

bool ws_running_kernel_retire(WsRunningKernel *running, const WsEvent *notice) {
  running->retired_ctas += notice->value;
  running->active_cycles[notice->node] += notice->address;
  return running->retired_ctas >= running->program->kernel->cta_count;
}

static WsKernelDetail *make_detail(WsRunningKernel *running, const WsGpu *gpu,
                                   WsInstructionCounters *instructions) {
  WsProgram *program = running->program;
  sample_activity(running, &running->result->counters, ws_later(running->end, last_sample_time(running) + 1));
  WsActivitySample *samples = (WsActivitySample *)running->activity->data;
  for (unsigned i = running->activity->len - 1; i > 0; i--)
    for (unsigned unit = 0; unit < WS_UNIT_COUNT; unit++)
      samples[i].busy_ticks[unit] -= samples[i - 1].busy_ticks[unit];
  for (unsigned i = 0; program->timeline && i < program->timeline->len; i++) {
    g_array_index(program->timeline, WsSpan, i).start -= running->start;
    g_array_index(program->timeline, WsSpan, i).end -= running->start;
  }
  WsKernelDetail *detail = g_new(WsKernelDetail, 1);
  *detail = (WsKernelDetail){.kernel = ws_kernel_ref(program->kernel),
                             .source = g_steal_pointer(&running->source),
                             .instructions = instructions,
                             .activity = g_steal_pointer(&running->activity),
                             .timeline_truncated =
                                 program->timeline && program->timeline->len >= program->timeline_limit};
  detail->timeline = g_steal_pointer(&program->timeline);
  for (unsigned unit = 0; unit < WS_UNIT_COUNT; unit++) {
    uint64_t one_tick[WS_UNIT_COUNT] = {0};
    one_tick[unit] = 1;
    detail->utilisation_per_tick[unit] = ws_unit_utilisation(gpu, one_tick, 1, unit);
  }
  return detail;
}

void ws_running_kernel_end(WsRunningKernel *running, WsMachine *machine, uint64_t time) {
  WsProgram *program = running->program;
  if (running->claims) {
    replace_kernel(program, ws_claims_end(running->claims));
    g_clear_pointer(&running->claims, ws_claims_free);
  }
  running->ended = true;
  running->end = time;
  WsKernelResult *result = running->result = g_new(WsKernelResult, 1);
  *result = (WsKernelResult){.launch = program->kernel->launch,
                             .occupancy = program->occupancy,
                             .cycles = time - running->start,
                             .launch_cycles = running->first_cta_time - running->start + running->drain};
  result->launch.name = g_strdup(result->launch.name);
  result->launch.range = g_strdup(result->launch.range);
  result->launch.origin = NULL;
  for (unsigned sm = 0; sm < machine->gpu->sm.count; sm++)
    result->active_cycles = MAX(result->active_cycles, running->active_cycles[sm]);
  ws_machine_read_counters(machine, program, &result->counters);
  WsInstructionCounters *instructions = ws_machine_end_kernel(machine, program);
  if (program->observed) {
    result->detail = make_detail(running, machine->gpu, instructions);
    result->detail->waits = ws_machine_take_waits(machine, program);
  }
  if (running->sampler)
    ws_sampler_extend(running->sampler, result);
}
