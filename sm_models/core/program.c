#include "sm_models/core/program.h"

#include "base/error.h"
#include "sm_models/core/mma.h"

#include <xxhash.h>

#define COUNTER(name) (offsetof(WsCounters, name) / sizeof(uint64_t))

static uint32_t lane_interval(const WsGpu *gpu, double lanes) {
  return (uint32_t)ws_ticks_of(WS_LANES * gpu->sm.schedulers / lanes);
}

static void use_pipe(WsStep *step, WsStepCost *cost, WsPipe pipe, WsUnit unit, uint32_t interval) {
  step->pipe = pipe;
  cost->unit = unit;
  step->interval = interval;
  step->fixed = true;
}

/* Integer multiplies run on some of the FP32 lanes, so each kind takes time from the other. */
static void link_multiplier(WsStep *step, const WsGpu *gpu, WsPipe other) {
  uint32_t interval = lane_interval(gpu, gpu->sm.fp32_lanes);
  if (interval > WS_TICKS_PER_CYCLE) {
    step->linked_pipe = other;
    step->linked_interval = interval;
  }
}

/* Returns the latency of the step's results, where it is known before the run. */
static unsigned plan_arithmetic(WsStep *step, WsStepCost *cost, const WsGpu *gpu, const char *text) {
  switch (step->op) {
  case WS_OP_FP32:
    use_pipe(step, cost, WS_PIPE_FP32, WS_UNIT_fp32, lane_interval(gpu, gpu->sm.fp32_lanes));
    link_multiplier(step, gpu, WS_PIPE_IMAD);
    cost->work_counter = strstr(text, "FMA") ? COUNTER(fp32_fmas) : COUNTER(fp32_operations);
    cost->work = 1;
    return gpu->sm.alu_latency;
  case WS_OP_IMAD:
    use_pipe(step, cost, WS_PIPE_IMAD, WS_UNIT_imad, lane_interval(gpu, gpu->sm.imad_lanes));
    link_multiplier(step, gpu, WS_PIPE_FP32);
    return gpu->sm.alu_latency;
  case WS_OP_FP16:
    use_pipe(step, cost, WS_PIPE_FP16, WS_UNIT_fp16,
             lane_interval(gpu, gpu->sm.fp16_lanes * (strstr(text, ".BF16") ? gpu->sm.bf16_share : 1)));
    cost->work_counter = COUNTER(fp16_flops);
    /* Compilers load constants with an HFMA2 of RZ. */
    cost->work = strstr(text, "-RZ, RZ") ? 0 : strstr(text, "FMA") ? 4 : 2;
    return gpu->sm.fp16_latency;
  case WS_OP_FP64:
    use_pipe(step, cost, WS_PIPE_FP64, WS_UNIT_fp64, lane_interval(gpu, gpu->sm.fp64_lanes));
    cost->work_counter = strstr(text, "FMA") ? COUNTER(fp64_fmas) : COUNTER(fp64_operations);
    cost->work = 1;
    return gpu->sm.fp64_latency;
  case WS_OP_SFU:
    use_pipe(step, cost, WS_PIPE_SFU, WS_UNIT_sfu, lane_interval(gpu, gpu->sm.sfu_lanes));
    step->result_stall = WS_STALL_short_scoreboard;
    return gpu->sm.sfu_latency;
  case WS_OP_UNIFORM:
    use_pipe(step, cost, WS_PIPE_UNIFORM, WS_UNIT_uniform, (uint32_t)ws_ticks_of(gpu->sm.uniform_interval));
    return gpu->sm.alu_latency;
  default:
    use_pipe(step, cost, WS_PIPE_ALU, WS_UNIT_alu, lane_interval(gpu, gpu->sm.alu_lanes));
    return gpu->sm.alu_latency;
  }
}

/* Stored traces have no flags for these, so they are read from the modifiers. */
static void plan_access(WsStep *step, const WsInstruction *instruction) {
  const char *text = instruction->text;
  step->pipe = instruction->space == WS_SPACE_SHARED ? WS_PIPE_SHARED : WS_PIPE_GLOBAL;
  step->filters = instruction->flags & WS_FLAG_TEXTURE &&
                  (strstr(text, "TEX") || strstr(text, "TXD") || strstr(text, "TLD4"));
  if (instruction->op != WS_OP_ATOMIC)
    return;
  bool wide = strstr(text, ".F64");
  bool floating = wide || strstr(text, ".F32") || strstr(text, "F16");
  step->request_flags = (floating ? WS_MESSAGE_FLOAT : 0) | (wide ? WS_MESSAGE_DOUBLE : 0);
  step->compares = instruction->flags & WS_FLAG_COMPARE_SWAP;
  step->spins = strstr(text, ".SPIN");
}

static bool is_lifted(const WsGpu *gpu, const WsInstruction *instruction, unsigned *shared_loads) {
  WsOp op = instruction->op;
  if (op == WS_OP_LOAD && instruction->space == WS_SPACE_SHARED)
    return gpu->lifted & WS_LIFT_SHARED_LOADS && ++*shared_loads % 2 == 0;
  bool output = op == WS_OP_TMA_STORE || op == WS_OP_TMEM_LOAD ||
                (op == WS_OP_STORE && instruction->space == WS_SPACE_GLOBAL);
  return gpu->lifted & (op == WS_OP_BARRIER ? WS_LIFT_BARRIERS : output ? WS_LIFT_OUTPUT : 0);
}

static unsigned plan(WsStep *step, WsStepCost *cost, const WsGpu *gpu, const WsInstruction *instruction,
                     bool lifted) {
  *step = (WsStep){.instruction = instruction,
                   .op = instruction->op,
                   .result_stall = WS_STALL_wait,
                   .line = instruction->pc / WS_LINE_BYTES};
  if (instruction->flags & WS_FLAG_CONSTANT_OPERAND && instruction->op != WS_OP_CONSTANT)
    step->constant_line = instruction->constant / WS_CONSTANT_LINE_BYTES + 1;
  if (lifted)
    step->op = WS_OP_NOP;
  switch (step->op) {
  case WS_OP_FP32:
  case WS_OP_IMAD:
  case WS_OP_FP16:
  case WS_OP_FP64:
  case WS_OP_SFU:
  case WS_OP_UNIFORM:
  case WS_OP_ALU: {
    unsigned latency = plan_arithmetic(step, cost, gpu, instruction->text);
    if (instruction->flags & WS_FLAG_HALF_RATE) {
      step->interval *= 2;
      step->linked_interval *= 2;
    }
    return latency;
  }
  case WS_OP_NOP: step->fixed = true; return gpu->sm.alu_latency;
  case WS_OP_BRANCH:
  case WS_OP_CONVERGE:
  case WS_OP_EXIT:
    use_pipe(step, cost, WS_PIPE_BRANCH, WS_UNIT_branch, (uint32_t)ws_ticks_of(gpu->sm.branch_interval));
    return gpu->sm.alu_latency;
  case WS_OP_SPECIAL:
    step->fixed = true;
    step->result_stall = WS_STALL_short_scoreboard;
    return gpu->sm.special_latency;
  case WS_OP_MMA: return ws_mma_plan(step, cost, gpu, instruction);
  case WS_OP_LOAD:
  case WS_OP_STORE:
  case WS_OP_ATOMIC: plan_access(step, instruction); return 0;
  case WS_OP_ASYNC_COPY:
  case WS_OP_MEMBAR: step->pipe = WS_PIPE_GLOBAL; return 0;
  case WS_OP_SHUFFLE:
  case WS_OP_CLAIM:
  case WS_OP_MBARRIER_INIT:
  case WS_OP_MBARRIER_ARRIVE: step->pipe = WS_PIPE_SHARED; return 0;
  default: return 0;
  }
}

static WsStall throttle_of(WsPipe pipe) {
  return pipe == WS_PIPE_SHARED   ? WS_STALL_mio_throttle
         : pipe == WS_PIPE_GLOBAL ? WS_STALL_lg_throttle
                                  : WS_STALL_math_pipe_throttle;
}

static guint hash_cost(gconstpointer cost) {
  return (guint)XXH3_64bits(cost, sizeof(WsStepCost));
}

static gboolean costs_are_equal(gconstpointer left, gconstpointer right) {
  return memcmp(left, right, sizeof(WsStepCost)) == 0;
}

/* Completes each step's cost, and keeps one of each kind. */
static void share_costs(WsProgram *program, WsStepCost *costs) {
  g_autoptr(GHashTable) firsts = g_hash_table_new(hash_cost, costs_are_equal);
  for (uint32_t i = 0; i < program->kernel->instruction_count; i++) {
    WsStep *step = &program->steps[i];
    costs[i].ticks = step->interval;
    costs[i].stall = step->stall;
    const WsStepCost *first = g_hash_table_lookup(firsts, &costs[i]);
    step->cost = first ? program->steps[first - costs].cost : program->costs->len;
    if (first)
      continue;
    g_hash_table_add(firsts, &costs[i]);
    g_array_append_val(program->costs, costs[i]);
  }
}

void ws_program_count_issues(const WsProgram *program, const WsIssueCount *issues, WsCounters *counters) {
  for (unsigned i = 0; i < program->costs->len; i++) {
    const WsStepCost *cost = &g_array_index(program->costs, WsStepCost, i);
    uint64_t warps = issues[i].warps;
    counters->warp_stalls[WS_STALL_selected] += warps;
    counters->slot_stalls[WS_STALL_selected] += warps;
    counters->warp_stalls[WS_STALL_wait] += warps * (cost->stall - 1);
    counters->busy_ticks[cost->unit] += warps * cost->ticks;
    counters->tensor_fma_bits += warps * cost->fma_bits;
    counters->thread_instructions += issues[i].lanes;
    ((uint64_t *)counters)[cost->work_counter] += issues[i].lanes * cost->work;
  }
}

/* The key that would give the GPU what the instruction needs, or NULL if it has it. */
static const char *missing_unit(const WsGpu *gpu, const WsInstruction *instruction, const char **unit) {
  switch (instruction->op) {
  case WS_OP_MMA: *unit = "a tensor core for this type"; return ws_mma_missing_key(gpu, instruction);
  case WS_OP_WGMMA: *unit = "wgmma"; return gpu->wgmma.enabled ? NULL : "wgmma.enabled";
  case WS_OP_TC_MMA:
  case WS_OP_TC_COPY:
  case WS_OP_TMEM_ALLOC:
  case WS_OP_TMEM_LOAD:
  case WS_OP_TMEM_STORE: *unit = "tcgen05 and TMEM"; return gpu->tcgen05.enabled ? NULL : "tcgen05.enabled";
  case WS_OP_TMA_LOAD:
  case WS_OP_TMA_STORE:
  case WS_OP_TMA_REDUCE:
  case WS_OP_TMA_PREFETCH: *unit = "a TMA unit"; return gpu->tma.enabled ? NULL : "tma.enabled";
  default: return NULL;
  }
}

static gboolean check_units(const WsGpu *gpu, const WsKernel *kernel, GError **error) {
  for (uint32_t i = 0; i < kernel->instruction_count; i++) {
    const char *unit = NULL;
    const char *key = missing_unit(gpu, &kernel->instructions[i], &unit);
    if (key)
      return ws_fail(
          error, WS_ERROR_UNSUPPORTED,
          "this sm_%u code needs %s for \"%s\", which %s (sm_%u) lacks; choose another GPU, or ask "
          "what if with --set %s=...",
          kernel->launch.arch, unit, kernel->instructions[i].text, gpu->name, gpu->gpu.arch, key);
  }
  return TRUE;
}

static gboolean check_fit(const WsGpu *gpu, const WsLaunch *launch, WsOccupancy *occupancy, GError **error) {
  WsCtaNeeds needs = {.threads = (uint32_t)MIN(ws_dim3_volume(launch->block), UINT32_MAX / 2),
                      .registers = launch->registers,
                      .shared_bytes = launch->shared_bytes,
                      .carveout_percent = launch->carveout_percent,
                      .barriers = launch->barriers};
  if (!ws_occupancy(gpu, &needs, occupancy, error))
    return FALSE;
  uint64_t cluster = ws_dim3_volume(launch->cluster);
  if (cluster > gpu->gpc.max_cluster)
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "its clusters have %" G_GUINT64_FORMAT " CTAs, but %s allows %u (gpc.max_cluster)",
                   cluster, gpu->name, gpu->gpc.max_cluster);
  if (cluster > 1 && !ws_resident_clusters(gpu, occupancy->ctas, (uint32_t)cluster))
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "no GPC of %s has room for a cluster of %" G_GUINT64_FORMAT " CTAs; raise gpc.sizes",
                   gpu->name, cluster);
  return TRUE;
}

WsProgram *ws_program_new(const WsGpu *gpu, WsKernel *kernel, GError **error) {
  WsOccupancy occupancy;
  if (!check_units(gpu, kernel, error) || !check_fit(gpu, &kernel->launch, &occupancy, error)) {
    const WsLaunch *launch = &kernel->launch;
    g_prefix_error(error, "%s%skernel %.200s: ", launch->origin ? launch->origin : "",
                   launch->origin ? ": " : "", launch->name);
    return NULL;
  }
  uint32_t count = kernel->instruction_count;
  WsProgram *program = g_new(WsProgram, 1);
  *program = (WsProgram){
      .kernel = ws_kernel_ref(kernel),
      .steps = g_new(WsStep, count),
      .costs = g_array_new(FALSE, FALSE, sizeof(WsStepCost)),
      .has_control_bits = gpu->sm.control_bits && count && kernel->instructions[0].flags & WS_FLAG_CONTROL,
      .polls_shared = ws_kernel_awaits(kernel, 0, 1ULL << 32),
      .occupancy = occupancy,
      .cluster_size = (uint32_t)MAX(ws_dim3_volume(kernel->launch.cluster), 1),
  };
  g_autofree uint16_t *latencies = g_new(uint16_t, count);
  g_autofree WsStepCost *costs = g_new0(WsStepCost, count);
  unsigned shared_loads = 0;
  for (uint32_t i = 0; i < count; i++) {
    bool lifted = gpu->lifted && is_lifted(gpu, &kernel->instructions[i], &shared_loads);
    latencies[i] = plan(&program->steps[i], &costs[i], gpu, &kernel->instructions[i], lifted);
    program->steps[i].throttle = throttle_of(program->steps[i].pipe);
    program->steps[i].always_closed = program->steps[i].pipe >= WS_PIPE_SHARED ? -1 : 0;
    program->has_cluster_barrier |= kernel->instructions[i].op == WS_OP_CLUSTER_ARRIVE;
  }
  ws_program_link(program, gpu, latencies);
  share_costs(program, costs);
  return program;
}

void ws_program_free(WsProgram *program) {
  if (!program)
    return;
  ws_kernel_unref(program->kernel);
  g_clear_pointer(&program->timeline, g_array_unref);
  g_free(program->steps);
  g_free(program->uses);
  g_array_unref(program->costs);
  g_free(program);
}
