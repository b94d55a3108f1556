#include "sim/explain/gemm.h"

#include <math.h>

/* A unit this busy during the main loop is what holds it up. */
#define SATURATED 0.72
#define NEGLIGIBLE_LOSS 0.97
/* A second kernel that takes longer than this many launch costs is limited by its work, not its launch. */
#define MOST_LAUNCHES 4

#define STALL_HELP(name, help) help " (" #name ")",
static const char *const stall_help[] = {WS_STALLS(STALL_HELP)};

typedef struct {
  WsGemmResult *gemm;
  const WsGpu *gpu;
  const WsGemmPlan *plan;
  const WsKernelResult *kernel; /* the one that multiplies */
  double tflops;                /* so far */
  double worst_factor;          /* among the steps that have a remedy */
} Explainer;

static void clear_step(void *step) {
  g_free(((WsGemmStep *)step)->text);
}

G_GNUC_PRINTF(4, 5)
static void add_step(Explainer *explainer, const char *name, double factor, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  explainer->tflops *= factor;
  WsGemmStep step = {name, factor, explainer->tflops, g_strdup_vprintf(format, arguments)};
  va_end(arguments);
  g_array_append_val(explainer->gemm->steps, step);
}

/* The remedy for the largest loss becomes the advice. */
G_GNUC_PRINTF(3, 4)
static void offer_remedy(Explainer *explainer, double factor, const char *format, ...) {
  if (factor >= explainer->worst_factor)
    return;
  explainer->worst_factor = factor;
  va_list arguments;
  va_start(arguments, format);
  g_free(explainer->gemm->advice);
  explainer->gemm->advice = g_strdup_vprintf(format, arguments);
  va_end(arguments);
}

/* Returns the peak multiply-adds a cycle of one SM. */
static double explain_peak(Explainer *explainer, uint32_t full_sm_count) {
  const WsGpu *gpu = explainer->gpu;
  const WsGemmProblem *problem = &explainer->plan->problem;
  WsGemmResult *gemm = explainer->gemm;
  WsFamily best = ws_best_family(gpu, problem->type);
  double dense =
      MAX(ws_family_rate(gpu, best, problem->type, false), ws_family_rate(gpu, best, problem->type, true));
  if (problem->simt)
    dense = ws_gemm_rate(gpu, problem, best);
  double speedup =
             problem->simt || problem->type == WS_TYPE_F64 ? 1 : MAX(ws_family_sparse_speedup(gpu, best), 1),
         rated = ws_gpu_rated_clock_mhz(gpu);
  double sm_share = (double)gpu->sm.count / full_sm_count;
  gemm->advertised_tflops = explainer->tflops = ws_gpu_tflops(gpu, dense * speedup, rated) / sm_share;
  add_step(explainer, "advertised", 1, "%s%s on %u SMs at %.0f MHz", ws_gemm_input_name(problem),
           speedup > 1 ? " with 2:4 sparsity" : "", full_sm_count, rated);
  if (speedup > 1)
    add_step(explainer, "sparsity", problem->sparse ? 1 : 1 / speedup,
             problem->sparse ? "A is 2:4 sparse, as that figure assumes"
                             : "this GEMM is dense, and that figure counts the skipped zeros");
  if (sm_share < 1) {
    add_step(explainer, "power mode", sm_share, "%u SMs are switched on", gpu->sm.count);
    offer_remedy(explainer, sm_share, "Use a power mode with all %u SMs.", full_sm_count);
  }
  double clock = gpu->sm.clock_mhz;
  if (gemm->limit_watts > 0) {
    add_step(explainer, "clock", clock / rated, "the power limit of %.0f W holds the SMs at %.0f MHz",
             gemm->limit_watts, clock);
    offer_remedy(explainer, clock / rated,
                 "Raise the power limit (--power-limit): it holds the clock at %.0f MHz.", clock);
  } else {
    add_step(explainer, "clock", clock / rated, "the SMs run at %.0f MHz", clock);
    offer_remedy(explainer, clock / rated, "Raise the clock from %.0f to %.0f MHz.", clock, rated);
  }
  double sparse_gain = problem->sparse ? speedup : 1;
  gemm->peak_tflops = ws_gpu_tflops(gpu, ws_gemm_rate(gpu, problem, best), clock);
  return dense * sparse_gain;
}

static WsUnit math_unit(const WsGemmPlan *plan) {
  return !plan->problem.simt                 ? WS_UNIT_tensor
         : plan->problem.type == WS_TYPE_F64 ? WS_UNIT_fp64
                                             : WS_UNIT_fp32;
}

static void explain_instruction(Explainer *explainer, double peak_rate) {
  const WsGemmPlan *plan = explainer->plan;
  if (plan->problem.simt)
    return;
  const WsGpu *gpu = explainer->gpu;
  const WsCounters *counters = &explainer->kernel->counters;
  double busy_cycles =
      (double)ws_unit_ticks(counters->busy_ticks, WS_UNIT_tensor) / WS_TICKS_PER_CYCLE / gpu->sm.schedulers;
  double rate = (double)counters->tensor_fmas / busy_cycles, factor = rate / peak_rate;
  WsFamily family = plan->design.family, best = ws_best_family(gpu, plan->problem.type);
  bool wide_sums =
      !plan->problem.half_accumulator && ws_family_rate(gpu, family, plan->problem.type, true) >
                                             ws_family_rate(gpu, family, plan->problem.type, false);
  add_step(explainer, "instruction", factor,
           "the %s instruction shape %ux%ux%u%s does %.0f of an SM's %.0f multiply-adds a cycle%s",
           ws_family_names[family], plan->instruction.m, plan->instruction.n, plan->instruction.k,
           wide_sums ? " with f32 accumulators" : "", rate, peak_rate,
           counters->busy_ticks[WS_UNIT_mma_issue] ? ", held by mma.min_interval" : "");
  if (ws_busiest_unit(gpu, explainer->kernel) == WS_UNIT_mma_issue &&
      plan->instruction.k == ws_gemm_instruction_depth(&plan->problem))
    offer_remedy(
        explainer, factor,
        "Lower mma.min_interval: it holds each instruction for %g cycles, longer than the rate needs.",
        gpu->mma.min_interval);
  else if (family != best)
    offer_remedy(explainer, factor, "Use %s (--family %s), which needs rows aligned to 16 bytes.",
                 ws_family_names[best], ws_family_names[best]);
  else if (wide_sums)
    offer_remedy(explainer, factor,
                 "Accumulate in f16 (--accumulator f16) if the precision allows: this GPU runs f32 "
                 "accumulators at a lower rate.");
  else if (family == WS_FAMILY_TCGEN05)
    offer_remedy(explainer, factor, "Use tiles of %u rows a CTA, which fill all TMEM lanes.",
                 gpu->tmem.lanes);
  else
    offer_remedy(explainer, factor,
                 "Use a kernel with the full-size 16x8x%u instruction: %ux%ux%u runs at %.0f%% of its rate.",
                 ws_gemm_instruction_depth(&plan->problem), plan->instruction.m, plan->instruction.n,
                 plan->instruction.k, 100 * factor);
}

static double busy(const Explainer *explainer, WsUnit unit) {
  return ws_unit_load(explainer->gpu, explainer->kernel, unit);
}

/* Returns the share of the SMs that have a tile, over all waves. */
static double explain_quantisation(Explainer *explainer, double *tiles_per_sm) {
  const WsGemmPlan *plan = explainer->plan;
  double useful = ws_gemm_fmas(&plan->problem) / ws_gemm_padded_fmas(plan);
  add_step(explainer, "tiles", useful, "tile quantisation: %.1f%% of the work in %ux%ux%u tiles is padding",
           100 * (1 - useful), plan->design.tile.m, plan->design.tile.n, plan->design.tile.k);
  uint64_t ctas = plan->items * plan->cluster_size,
           usable = (uint64_t)plan->wave_size * plan->cluster_size / plan->ctas_per_sm;
  *tiles_per_sm = (double)ws_ceil_div(ctas, usable);
  if (plan->shared_steps)
    *tiles_per_sm = plan->ctas_per_sm *
                    ((double)plan->whole_items / plan->wave_size + (double)plan->shared_steps / plan->steps);
  double filled = (double)ctas / *tiles_per_sm / explainer->gpu->sm.count;
  add_step(explainer, "waves", filled,
           "wave quantisation: %" G_GUINT64_FORMAT " tiles on %u SMs%s are %.2f waves, and take %.4g",
           (guint64)ctas, (unsigned)usable,
           usable < explainer->gpu->sm.count ? " (all that clusters can use)" : "",
           (double)ctas / (double)usable, *tiles_per_sm);
  /* Idle tensor cores cost nothing while DRAM has no more to give. */
  if (busy(explainer, WS_UNIT_dram) < SATURATED) {
    offer_remedy(explainer, useful,
                 "Use sizes that are multiples of the tile, or a smaller tile (--tune ranks them).");
    offer_remedy(explainer, filled,
                 "Give every SM the same work: batch GEMMs, split k (--split-k) or use a tile that makes "
                 "whole waves (--tune).");
  }
  return filled;
}

/* Returns the main loop's share of the kernel's time after its launch. */
static double explain_overheads(Explainer *explainer, const double *loop_stalls, double tiles_per_sm,
                                double tensor_share) {
  const WsGemmPlan *plan = explainer->plan;
  const WsKernelResult *kernel = explainer->kernel;
  const WsResult *result = explainer->gemm->result;
  double body = (double)(kernel->cycles - kernel->launch_cycles), loop = 0;
  double launch = body / (double)result->cycles;
  add_step(explainer, "launch", launch, "launching%s takes %.2f us",
           result->kernels->len > 1 ? ", with split-K's second kernel," : "",
           ((double)result->cycles - body) / result->gpu.sm.clock_mhz);
  bool reduction_dominates = result->cycles - kernel->cycles > MOST_LAUNCHES * kernel->launch_cycles;
  offer_remedy(explainer, launch,
               reduction_dominates
                   ? "Split k fewer ways (--split-k): adding up the parts is the largest loss."
                   : "Put more work into each launch (--batch): this GEMM is too small to hide its launch.");

  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    loop += loop_stalls[stall];
  double warps = (double)plan->items * plan->cluster_size / plan->design.cta_group * plan->consumer_warps;
  double share = CLAMP(loop / warps * tiles_per_sm / MIN(plan->ctas_per_sm, tiles_per_sm) / body,
                       MIN(tensor_share, 1), 1);
  add_step(explainer, "fill and epilogue", share,
           "pipeline fill and epilogue leave %.0f cycles a tile outside its main loop of %u step%s",
           body * (1 - share) / tiles_per_sm, plan->steps, plan->steps == 1 ? "" : "s");
  if (busy(explainer, WS_UNIT_dram) < SATURATED)
    offer_remedy(
        explainer, share,
        plan->design.schedule == WS_SCHEDULE_COOPERATIVE && plan->design.family != WS_FAMILY_TCGEN05 &&
                tiles_per_sm > 1
            ? "Overlap the epilogue with the next main loop (--schedule pingpong), or use a larger k."
            : "Use a larger k, or a narrower output type: each tile's start and epilogue outweigh its main "
              "loop's other losses.");
  return share;
}

static const char *remedy_for(const WsGemmPlan *plan, WsUnit unit) {
  bool alone = plan->design.family == WS_FAMILY_TCGEN05 && plan->design.cta_group == 1;
  if (unit == WS_UNIT_dram_activate || unit == WS_UNIT_dram_bank || unit == WS_UNIT_dram_bank_group)
    return "Read longer runs of each row of the matrices, with deeper tiles: DRAM opens rows as fast as it "
           "can (dram.activate_interval_ns, dram.row_cycle_ns).";
  if (unit == WS_UNIT_dram)
    return "Move fewer bytes from DRAM: a narrower type, a larger m and n, or larger tiles in wider bands "
           "(--swizzle).";
  if (alone)
    return "Pair the CTAs (--cta-group 2): each SM then takes in and reads from shared memory only half of "
           "B.";
  if (plan->access_bytes < 16)
    return "Align the rows of A and B to 16 bytes, so that each lane loads them in one access.";
  if (unit == WS_UNIT_l2 || unit == WS_UNIT_l2_write || unit == WS_UNIT_fabric || unit == WS_UNIT_gpc_read)
    return "Read less from L2: use larger tiles, with rows of 128 bytes, or clusters that multicast where "
           "the GPU has them.";
  if (unit == WS_UNIT_COUNT)
    return "Keep more loads in flight, with more stages (--stages) or deeper tiles, or more warps on each "
           "SM.";
  return "Use larger tiles, which move fewer bytes and issue fewer instructions for each multiply-add.";
}

static WsStall longest_stall(const double *loop_stalls) {
  WsStall longest = WS_STALL_barrier;
  for (WsStall stall = 0; stall < WS_STALL_COUNT; stall++)
    if (stall != WS_STALL_selected && stall != WS_STALL_math_pipe_throttle && stall != WS_STALL_gmma &&
        stall != WS_STALL_not_selected && loop_stalls[stall] > loop_stalls[longest])
      longest = stall;
  return longest;
}

/* A unit's load during the main loop, on the SMs that have a tile. Stores count too, so it is capped. */
static double loop_load(const Explainer *explainer, WsUnit unit, double filled, double loop_share) {
  return MIN(busy(explainer, unit) / (ws_unit_is_in_sm(unit) ? filled : 1) / loop_share, 1);
}

static void explain_main_loop(Explainer *explainer, const double *loop_stalls, double filled,
                              double loop_share) {
  static const WsUnit suspects[] = {WS_UNIT_dram,
                                    WS_UNIT_l2,
                                    WS_UNIT_l2_write,
                                    WS_UNIT_fabric,
                                    WS_UNIT_gpc_read,
                                    WS_UNIT_sm_read,
                                    WS_UNIT_shared,
                                    WS_UNIT_lsu,
                                    WS_UNIT_tma,
                                    WS_UNIT_issue,
                                    WS_UNIT_dram_activate,
                                    WS_UNIT_dram_bank,
                                    WS_UNIT_dram_bank_group,
                                    WS_UNIT_l2_atomic,
                                    WS_UNIT_tags,
                                    WS_UNIT_tmem,
                                    WS_UNIT_mio_bus,
                                    WS_UNIT_tma_start,
                                    WS_UNIT_sm_write,
                                    WS_UNIT_gpc_write,
                                    WS_UNIT_barrier};
  const WsGemmPlan *plan = explainer->plan;
  double loads[WS_UNIT_COUNT], factor = explainer->gemm->tflops / explainer->tflops;
  for (WsUnit unit = 0; unit < WS_UNIT_COUNT; unit++)
    loads[unit] = loop_load(explainer, unit, filled, loop_share);
  WsUnit limit = suspects[0];
  for (size_t i = 0; i < G_N_ELEMENTS(suspects); i++)
    limit = loads[suspects[i]] > loads[limit] ? suspects[i] : limit;
  if (busy(explainer, WS_UNIT_dram) >= SATURATED)
    limit = WS_UNIT_dram;
  for (WsUnit queue = WS_FIRST_QUEUE_UNIT; queue < WS_UNIT_COUNT; queue++)
    limit = loads[limit] < SATURATED && loads[queue] > loads[limit] ? queue : limit;
  bool saturated = loads[limit] >= SATURATED;
  g_autofree char *cause =
      factor > NEGLIGIBLE_LOSS
          ? g_strdup(plan->problem.simt ? "the lanes are kept fed" : "the tensor cores are kept fed")
      : saturated ? g_strdup_printf("limited by the %s", ws_unit_help[limit])
                  : g_strdup_printf("no unit is saturated, and the warps are mostly %s",
                                    stall_help[longest_stall(loop_stalls)]);
  add_step(explainer, "main loop", factor,
           "%s. Each SM takes in %.3g KiB a step%s; busy: shared memory %.0f%%, link into the SM %.0f%%, L2 "
           "%.0f%%, DRAM %.0f%%",
           cause, plan->stage_bytes / 1024.0,
           plan->design.cta_group == 2                ? ", as a CTA pair holds half of B each"
           : plan->design.family == WS_FAMILY_TCGEN05 ? ", with all of B where a CTA pair would hold half"
                                                      : "",
           100 * loads[WS_UNIT_shared], 100 * loads[WS_UNIT_sm_read],
           100 * MAX(MAX(loads[WS_UNIT_l2], loads[WS_UNIT_gpc_read]), loads[WS_UNIT_fabric]),
           100 * loads[WS_UNIT_dram]);
  /* When DRAM sets the pace, all that the tensor cores lose is its doing. */
  double loss = busy(explainer, WS_UNIT_dram) >= SATURATED ? busy(explainer, math_unit(plan)) : factor;
  offer_remedy(explainer, loss, "%s", remedy_for(plan, saturated ? limit : WS_UNIT_COUNT));
}

void ws_gemm_explain(WsGemmResult *gemm, const WsGemmRequest *request,
                     const double loop_stalls[WS_STALL_COUNT]) {
  const WsGpu *gpu = &gemm->result->gpu;
  Explainer explainer = {gemm, gpu, &gemm->plan, gemm->result->kernels->pdata[0],
                         .worst_factor = NEGLIGIBLE_LOSS};
  gemm->steps = g_array_new(FALSE, FALSE, sizeof(WsGemmStep));
  g_array_set_clear_func(gemm->steps, clear_step);
  gemm->advice =
      g_strdup("Little is left to gain but by a narrower type or by sparsity: no step loses more than 3%.");
  explain_instruction(&explainer, explain_peak(&explainer, MAX(request->full_sm_count, gpu->sm.count)));
  double tiles_per_sm = 0, filled = explain_quantisation(&explainer, &tiles_per_sm);
  double loop_share = explain_overheads(&explainer, loop_stalls, tiles_per_sm,
                                        busy(&explainer, math_unit(&gemm->plan)) / filled);
  explain_main_loop(&explainer, loop_stalls, filled, loop_share);
}
