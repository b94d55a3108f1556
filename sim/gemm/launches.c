#include "sim/gemm/launches.h"

#include "sim/sampling/sampler.h"

#define FILLER_ADDRESS (1ULL << 56)
/* Once so many times its size has gone through L2, nothing from before is left. */
#define L2_FILLS 3

/* A command whose kernel is made only when its turn comes, as a loop may have thousands. */
typedef struct {
  WsCommand command;
  uint32_t set;
  bool reduces;
} Planned;

typedef struct {
  WsWorkload workload;
  WsGemmPlan plan;
  GArray *commands; /* Planned */
  guint played;
} Launches;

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

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error G_GNUC_UNUSED) {
  Launches *launches = (Launches *)workload;
  Planned next = launches->played < launches->commands->len
                     ? g_array_index(launches->commands, Planned, launches->played++)
                     : (Planned){{WS_COMMAND_END}};
  *command = next.command;
  if (command->kind == WS_COMMAND_KERNEL) {
    WsGemmPlan plan = moved(&launches->plan, next.set);
    command->kernel = next.reduces ? ws_gemm_reduction_kernel(&plan) : ws_gemm_kernel(&plan, NULL);
  }
  return TRUE;
}

static void free_launches(WsWorkload *workload) {
  g_array_unref(((Launches *)workload)->commands);
  g_free(workload);
}

static Launches *launches_new(const WsGemmPlan *plan) {
  Launches *launches = g_new(Launches, 1);
  *launches = (Launches){
      {.next = next_command, .free = free_launches}, *plan, g_array_new(FALSE, FALSE, sizeof(Planned))};
  return launches;
}

static void add_copy(Launches *launches, uint64_t address, uint64_t bytes, WsLeftBy left_by) {
  Planned copy = {{WS_COMMAND_COPY, NULL, address, bytes, left_by}};
  g_array_append_val(launches->commands, copy);
}

static void add_launch(Launches *launches, uint32_t set) {
  Planned kernels[] = {{{WS_COMMAND_KERNEL}, set, false}, {{WS_COMMAND_KERNEL}, set, true}};
  unsigned count = launches->plan.design.split_k > 1 ? 2 : 1;
  g_array_append_vals(launches->commands, kernels, count);
  launches->workload.kernel_count += count;
}

WsWorkload *ws_gemm_workload(const WsGemmPlan *plan) {
  Launches *launches = launches_new(plan);
  add_launch(launches, 0);
  return &launches->workload;
}

/* What a launch leaves in L2, without running it. */
static void add_traffic(Launches *launches, uint32_t set) {
  WsGemmPlan plan = moved(&launches->plan, set);
  for (unsigned i = 0; i < plan.input_count; i++)
    add_copy(launches, plan.inputs[i].base, plan.inputs[i].slab_bytes * plan.problem.batch, WS_LEFT_BY_READS);
  add_copy(launches, plan.reduced.base, plan.reduced.slab_bytes * plan.problem.batch, WS_LEFT_BY_WRITES);
}

/* A timing loop has been through every set of matrices once. Returns whether all those launches are
 * simulated. */
static bool add_earlier_launches(Launches *launches, const WsGpu *gpu, const WsGemmRun *run, double effort) {
  g_autoptr(WsKernel) kernel = ws_gemm_kernel(run->plan, NULL);
  bool all = !run->options->sample || run->operand_sets * ws_efforts_for_whole(gpu, kernel, effort) <= 1;
  double bytes =
      (double)(run->plan->inputs[0].slab_bytes + run->plan->inputs[1].slab_bytes) * run->plan->problem.batch;
  for (uint32_t set = 0; set < run->operand_sets; set++) {
    uint32_t later = run->operand_sets - 1 - set;
    if (all || !later)
      add_launch(launches, set);
    else if ((later - 1) * bytes < L2_FILLS * (double)gpu->l2.size)
      add_traffic(launches, set);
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
  Launches *launches = launches_new(run->plan);
  g_autoptr(WsWorkload) workload = &launches->workload;
  bool whole = !loops || add_earlier_launches(launches, gpu, run, options.effort);
  options.warm_up_kernels += workload->kernel_count;
  if (run->dirty_l2)
    add_copy(launches, FILLER_ADDRESS, gpu->l2.size, WS_LEFT_BY_WRITES);
  add_launch(launches, 0);
  /* A cold run would empty L2 again, but a first launch differs from a cold one only in its fixed cost. */
  WsGpu prepared = *gpu;
  if (options.cache == WS_CACHE_COLD && run->dirty_l2)
    prepared.launch.back_to_back_ns = gpu->launch.cold_ns;
  options.cache = loops || run->dirty_l2 ? WS_CACHE_KEEP : options.cache;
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
