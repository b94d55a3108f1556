#include "sim/gemm/launches.h"

#include "sim/sampling/sampler.h"

#define FILLER_ADDRESS (1ULL << 56)
/* Once so many times its size has gone through L2, nothing from before is left. */
#define L2_FILLS 3

static void clear_command(void *command) {
  ws_kernel_unref(((WsCommand *)command)->kernel);
}

static GArray *new_commands(void) {
  GArray *commands = g_array_new(FALSE, FALSE, sizeof(WsCommand));
  g_array_set_clear_func(commands, clear_command);
  return commands;
}

/* Takes over the reference. */
static void add_kernel(GArray *commands, WsKernel *kernel) {
  WsCommand command = {WS_COMMAND_KERNEL, kernel};
  g_array_append_val(commands, command);
}

static void add_copy(GArray *commands, uint64_t address, uint64_t bytes, WsLeftBy left_by) {
  WsCommand command = {WS_COMMAND_COPY, NULL, address, bytes, left_by};
  g_array_append_val(commands, command);
}

static void add_launch(GArray *commands, const WsGemmPlan *plan) {
  add_kernel(commands, ws_gemm_kernel(plan, NULL));
  if (plan->design.split_k > 1)
    add_kernel(commands, ws_gemm_reduction_kernel(plan));
}

static WsWorkload *workload_of(const GArray *commands) {
  return ws_workload_from_commands(&g_array_index(commands, WsCommand, 0), commands->len);
}

WsWorkload *ws_gemm_workload(const WsGemmPlan *plan) {
  g_autoptr(GArray) commands = new_commands();
  add_launch(commands, plan);
  return workload_of(commands);
}

/* The same GEMM on another set of matrices, which lies right after. */
static WsGemmPlan moved(const WsGemmPlan *plan, uint32_t set) {
  WsGemmPlan copy = *plan;
  uint64_t shift = ws_gemm_copy_offset(plan, set);
  for (unsigned i = 0; i < plan->input_count; i++)
    copy.inputs[i].base += shift;
  copy.source.base += shift;
  copy.output.base += shift;
  copy.reduced.base += shift;
  return copy;
}

/* What a launch leaves in L2, without running it. */
static void add_traffic(GArray *commands, const WsGemmPlan *plan) {
  for (unsigned i = 0; i < plan->input_count; i++)
    add_copy(commands, plan->inputs[i].base, plan->inputs[i].slab_bytes * plan->problem.batch,
             WS_LEFT_BY_READS);
  add_copy(commands, plan->reduced.base, plan->reduced.slab_bytes * plan->problem.batch, WS_LEFT_BY_WRITES);
}

/* A timing loop has been through every set of matrices once. Returns whether all those launches are
 * simulated. */
static bool add_earlier_launches(GArray *commands, const WsGpu *gpu, const WsGemmRun *run, double effort) {
  g_autoptr(WsKernel) kernel = ws_gemm_kernel(run->plan, NULL);
  bool all = !run->options->sample || run->operand_sets * ws_efforts_for_whole(gpu, kernel, effort) <= 1;
  double bytes =
      (double)(run->plan->inputs[0].slab_bytes + run->plan->inputs[1].slab_bytes) * run->plan->problem.batch;
  for (uint32_t set = 0; set < run->operand_sets; set++) {
    WsGemmPlan plan = moved(run->plan, set);
    uint32_t later = run->operand_sets - 1 - set;
    if (all || !later)
      add_launch(commands, &plan);
    else if ((later - 1) * bytes < L2_FILLS * (double)gpu->l2.size)
      add_traffic(commands, &plan);
  }
  return all || run->operand_sets == 1;
}

/* A sample's listing counts only the steps that ran. */
static void sum_loop_stalls(const WsGemmPlan *plan, const WsKernelResult *kernel, double *loop_stalls) {
  const WsInstructionCounters *instructions = kernel->detail->instructions;
  uint32_t first = 0, end = 0;
  ws_gemm_main_loop(kernel->detail->kernel, &first, &end);
  double steps =
      (double)plan->items * plan->cluster_size / plan->design.cta_group * plan->consumer_warps * plan->steps;
  double factor = steps / (double)MAX(instructions[first].warp_stalls[WS_STALL_selected], 1);
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++) {
    loop_stalls[stall] = 0;
    for (uint32_t i = first; i < end; i++)
      loop_stalls[stall] += factor * (double)instructions[i].warp_stalls[stall];
  }
}

WsResult *ws_gemm_run(const WsGpu *gpu, const WsGemmRun *run, double effort,
                      double loop_stalls[WS_STALL_COUNT], GError **error) {
  WsRunOptions options = *run->options;
  options.on_kernel = NULL;
  options.discard_kernels = false;
  options.detail = true;
  bool loops = options.cache == WS_CACHE_WARM;
  /* A loop's launch needs another before it. */
  options.effort = effort / 2;
  g_autoptr(GArray) commands = new_commands();
  bool whole = !loops || add_earlier_launches(commands, gpu, run, options.effort);
  for (guint i = 0; i < commands->len; i++)
    options.warm_up_kernels += g_array_index(commands, WsCommand, i).kernel != NULL;
  if (run->dirty_l2)
    add_copy(commands, FILLER_ADDRESS, gpu->l2.size, WS_LEFT_BY_WRITES);
  add_launch(commands, run->plan);
  /* A cold run would empty L2 again, but a first launch differs from a cold one only in its fixed cost. */
  WsGpu prepared = *gpu;
  if (options.cache == WS_CACHE_COLD && run->dirty_l2)
    prepared.launch.back_to_back_ns = gpu->launch.cold_ns;
  options.cache = loops || run->dirty_l2 ? WS_CACHE_KEEP : options.cache;
  g_autoptr(WsWorkload) workload = workload_of(commands);
  WsResult *result = ws_simulate(&prepared, workload, &options, error);
  if (!result)
    return NULL;
  result->gpu = *gpu;
  if (!whole)
    ws_warn(result->warnings,
            "sampled: the earlier sets of matrices only passed through L2; --exact simulates everything");
  result->sampled |= !whole;
  sum_loop_stalls(run->plan, result->kernels->pdata[0], loop_stalls);
  return result;
}
