#include "generators/gemm/resources.h"

#include "base/error.h"

#define MAX_REGISTERS 255
#define CONSUMER_REGISTERS 232 /* what setmaxnreg can give two warpgroups beside a producer's */
#define SPECIALISED_LAUNCH_REGISTERS 168
#define TCGEN05_REGISTERS 96
#define WARPGROUP_THREADS 128
#define MAX_STAGES 32
#define MAX_WARPS 32
#define WIDEST_INSTRUCTION 256 /* of wgmma and tcgen05 */
#define ADDRESS_REGISTERS 12   /* what ptxas spends beyond those that the generator names */
#define AUTOMATIC_STAGES 16
#define MAX_ACCUMULATOR_STAGES 4
#define MAX_OVERLAPPED_COLUMNS 64

static uint32_t accumulator_registers(const WsGemmPlan *plan) {
  return plan->cta.m * plan->cta.n * ws_gemm_words(&plan->problem) / (plan->consumer_warps * WS_LANES) /
         (plan->problem.half_accumulator ? 2 : 1);
}

static bool divides_into_warps(const WsGemmPlan *plan, uint32_t warps_m, uint32_t warps_n) {
  return warps_m && warps_n && plan->cta.m % (warps_m * plan->instruction.m) == 0 &&
         plan->cta.n % (warps_n * plan->instruction.n) == 0;
}

/* The squarest warp tile reads the least from shared memory. */
static WsGemmShape default_warps(const WsGemmPlan *plan) {
  /* Without tensor cores, a thread has half as many accumulators, for more warps. */
  uint32_t area = plan->cta.m * plan->cta.n * ws_gemm_words(&plan->problem) * (plan->problem.simt ? 2 : 1);
  bool eight = plan->design.schedule == WS_SCHEDULE_COOPERATIVE
                   ? area >= 64 * 64
                   : !ws_gemm_is_persistent(plan) && area > 128 * 128;
  WsGemmShape best = {0};
  for (uint32_t count = eight ? 8 : 4; count && !best.m; count /= 2) {
    for (uint32_t m = count; m; m /= 2) {
      uint32_t n = count / m;
      if (divides_into_warps(plan, m, n) &&
          (!best.m || plan->cta.m / m + plan->cta.n / n < plan->cta.m / best.m + plan->cta.n / best.n))
        best = (WsGemmShape){m, n, 1};
    }
  }
  return best;
}

static gboolean share_among_warps(WsGemmPlan *plan, GError **error) {
  WsGemmShape *warp = &plan->design.warp, cta = plan->cta;
  bool given = warp->m && warp->n;
  plan->warps = given ? (WsGemmShape){cta.m / warp->m, cta.n / warp->n, 1} : default_warps(plan);
  if (!divides_into_warps(plan, plan->warps.m, plan->warps.n) ||
      (given && (cta.m % warp->m || cta.n % warp->n)))
    return ws_fail(error, WS_ERROR_INPUT,
                   "a %ux%u tile must divide into warp tiles, and those into %ux%u instructions", cta.m,
                   cta.n, plan->instruction.m, plan->instruction.n);
  *warp = (WsGemmShape){cta.m / plan->warps.m, cta.n / plan->warps.n, cta.k};
  plan->consumer_warps = plan->warps.m * plan->warps.n;
  if (plan->consumer_warps > MAX_WARPS)
    return ws_fail(error, WS_ERROR_INPUT, "%ux%u warp tiles make %u warps, but a CTA has at most %d", warp->m,
                   warp->n, plan->consumer_warps, MAX_WARPS);
  bool pingpong = plan->design.schedule == WS_SCHEDULE_PINGPONG;
  if (ws_gemm_is_persistent(plan) && plan->consumer_warps != 4 && (pingpong || plan->consumer_warps != 8))
    return ws_fail(error, WS_ERROR_INPUT, "a %s tile is shared by %s warps, not %u",
                   ws_gemm_schedule_names[plan->design.schedule], pingpong ? "4" : "4 or 8",
                   plan->consumer_warps);
  if (cta.k < 2 * plan->instruction.k)
    return ws_fail(error, WS_ERROR_INPUT, "an mma.sync tile is at least two instructions (%u) deep",
                   2 * plan->instruction.k);
  return TRUE;
}

static gboolean share_among_warpgroups(WsGemmPlan *plan, GError **error) {
  WsGemmShape cta = plan->cta;
  if (cta.m % 64 || cta.n % 8)
    return ws_fail(error, WS_ERROR_INPUT, "a wgmma tile is a multiple of 64 by a multiple of 8, not %ux%u",
                   cta.m, cta.n);
  plan->warps = (WsGemmShape){1, 1, 1};
  if (plan->design.schedule == WS_SCHEDULE_COOPERATIVE && cta.m % 128 == 0)
    plan->warps.m = 2;
  else if (plan->design.schedule == WS_SCHEDULE_COOPERATIVE && cta.n % 16 == 0 && cta.m * cta.n > 64 * 128)
    plan->warps.n = 2;
  uint32_t width = cta.n / plan->warps.n, pieces = (uint32_t)ws_ceil_div(width, WIDEST_INSTRUCTION);
  if (width % (8 * pieces))
    return ws_fail(error, WS_ERROR_INPUT, "a tile %u wide does not divide into equal wgmma instructions",
                   cta.n);
  plan->instruction = (WsGemmShape){64, width / pieces, plan->instruction.k};
  plan->consumer_warps = 4 * plan->warps.m * plan->warps.n;
  return TRUE;
}

static gboolean take_registers(WsGemmPlan *plan, GError **error) {
  plan->accumulators = accumulator_registers(plan);
  uint32_t registers = WS_GEMM_SCALAR_REGISTERS + plan->accumulators;
  if (plan->design.family == WS_FAMILY_MMA_SYNC)
    registers += 2 * (ws_gemm_fragment_registers(plan, 0) + ws_gemm_fragment_registers(plan, 1));
  for (unsigned input = 0; plan->through_registers && input < 2; input++)
    registers += 4 * ws_gemm_copies(plan, input);
  bool specialised = ws_gemm_is_persistent(plan);
  uint32_t limit = specialised ? CONSUMER_REGISTERS : MAX_REGISTERS;
  if (registers > limit)
    return ws_fail(
        error, WS_ERROR_INPUT,
        "a %ux%u tile on %u warps needs %u registers a thread, %u of them accumulators, but the limit is %u",
        plan->cta.m, plan->cta.n, plan->consumer_warps, registers, plan->accumulators, limit);
  uint32_t consumers = plan->consumer_warps * (plan->design.schedule == WS_SCHEDULE_PINGPONG ? 2 : 1);
  plan->needs.threads = consumers * WS_LANES + (specialised ? WARPGROUP_THREADS : 0);
  plan->needs.registers =
      specialised ? SPECIALISED_LAUNCH_REGISTERS : MIN(registers + ADDRESS_REGISTERS, limit);
  return TRUE;
}

/* Of TMEM, for one step's block scales. Each quarter of the lanes has its own copy of them. */
static uint32_t scale_columns(const WsGemmPlan *plan) {
  uint32_t bytes = 0;
  for (unsigned i = 2; i < plan->input_count; i++)
    bytes += plan->inputs[i].tile_bytes;
  return (uint32_t)ws_ceil_div(bytes, 128);
}

static gboolean take_tmem(const WsGpu *gpu, WsGemmPlan *plan, GError **error) {
  WsGemmShape cta = plan->cta;
  uint32_t group = plan->design.cta_group, lanes = gpu->tmem.lanes;
  if (cta.m != lanes && cta.m != lanes / 2 && !(cta.m < lanes && cta.m % 64 == 0))
    return ws_fail(error, WS_ERROR_INPUT,
                   "TMEM has %u lanes (tmem.lanes), so a tcgen05 tile has %u or %u rows, or twice that with "
                   "--cta-group 2, not %u",
                   lanes, lanes / 2, lanes, cta.m * group);
  uint32_t pieces = (uint32_t)ws_ceil_div(cta.n, WIDEST_INSTRUCTION);
  if (cta.n % (8 * group * pieces))
    return ws_fail(error, WS_ERROR_INPUT, "this tcgen05 tile's width must be a multiple of %u, not %u",
                   8 * group * pieces, cta.n);
  plan->instruction = (WsGemmShape){cta.m * group, cta.n / pieces, plan->instruction.k};
  /* A pair's half-height tile is folded to use all lanes. */
  plan->accumulators = group == 2 && 2 * cta.m <= lanes ? cta.n / 2 : cta.n;
  uint32_t scales = scale_columns(plan), columns = gpu->tmem.columns;
  if (plan->accumulators + scales > columns)
    return ws_fail(error, WS_ERROR_INPUT,
                   "a %ux%u tile needs %u columns of TMEM, but there are %u (tmem.columns)", cta.m * group,
                   cta.n, plan->accumulators + scales, columns);
  plan->accumulator_stages = MIN((columns - scales) / plan->accumulators, MAX_ACCUMULATOR_STAGES);
  /* Where two stages nearly fit, CUTLASS overlaps them and reads the shared columns first. */
  if (plan->accumulator_stages == 1 && scales &&
      2 * plan->accumulators + scales <= columns + MAX_OVERLAPPED_COLUMNS)
    plan->overlapped_columns = 2 * plan->accumulators + scales - columns;
  plan->tmem_columns = columns;
  plan->warps = (WsGemmShape){1, 1, 1};
  plan->consumer_warps = 1;
  plan->needs = (WsCtaNeeds){.threads = 2 * WARPGROUP_THREADS, .registers = TCGEN05_REGISTERS};
  return TRUE;
}

/* Beside the stages: mbarriers, and two subtiles each of D and C. Multistage kernels reuse their stages. */
static uint32_t other_shared_bytes(WsGemmPlan *plan) {
  if (!ws_gemm_is_persistent(plan))
    return 0;
  bool wide = plan->design.family == WS_FAMILY_TCGEN05 ||
              (plan->design.family == WS_FAMILY_WGMMA && plan->consumer_warps == 8);
  plan->subtile_rows = MIN(plan->cta.m, wide ? 128 : 64);
  uint32_t bytes = (uint32_t)(plan->subtile_rows * WS_GEMM_SUBTILE_COLUMNS * plan->output.bits / 8);
  /* sm_120's stages leave room for only one. */
  uint32_t buffers = plan->design.family == WS_FAMILY_MMA_SYNC ? 1 : 2;
  return WS_GEMM_BARRIER_BYTES + buffers * bytes * (plan->reads_source ? 2 : 1);
}

static uint32_t default_stages(const WsGemmPlan *plan, uint32_t fitting) {
  if (ws_gemm_is_persistent(plan))
    return CLAMP(fitting, 2, AUTOMATIC_STAGES);
  if (plan->through_registers)
    return 2;
  /* A CTA of four warps leaves half of the SM to a second one. */
  uint32_t share = plan->consumer_warps <= 4 ? fitting / 2 : fitting;
  return MAX(MIN(CLAMP(share, 3, plan->consumer_warps <= 4 ? 5 : 4), fitting), 2);
}

static gboolean take_shared_memory(const WsGpu *gpu, WsGemmPlan *plan, GError **error) {
  const WsConfigLIST *carveouts = &gpu->shared.carveouts;
  uint64_t size = (uint64_t)carveouts->items[carveouts->count - 1] * 1024;
  uint64_t limit = size - MIN(gpu->shared.reserved, size), other = other_shared_bytes(plan);
  uint32_t fitting = (uint32_t)((limit - MIN(other, limit)) / plan->stage_bytes),
           *stages = &plan->design.stages;
  if (!*stages)
    *stages = default_stages(plan, fitting);
  uint64_t bytes = (uint64_t)*stages * plan->stage_bytes + other;
  if (bytes > limit)
    return ws_fail(
        error, WS_ERROR_INPUT,
        "%u stages of a %ux%ux%u tile need %.0f KiB of shared memory, but a CTA on %s can have %.0f KiB "
        "(shared.carveouts), which holds %u",
        *stages, plan->design.tile.m, plan->design.tile.n, plan->cta.k, (double)bytes / 1024, gpu->name,
        (double)limit / 1024, fitting);
  if (*stages < 2 || *stages > MAX_STAGES)
    return ws_fail(error, WS_ERROR_INPUT, "a pipeline has 2 to %d stages, not %u", MAX_STAGES, *stages);
  plan->needs.shared_bytes = (uint32_t)bytes;
  return TRUE;
}

gboolean ws_gemm_plan_resources(const WsGpu *gpu, WsGemmPlan *plan, GError **error) {
  gboolean shared_out = FALSE;
  if (plan->design.family == WS_FAMILY_TCGEN05)
    shared_out = take_tmem(gpu, plan, error);
  else if (plan->design.family == WS_FAMILY_WGMMA)
    shared_out = share_among_warpgroups(plan, error);
  else
    shared_out = share_among_warps(plan, error);
  return shared_out && take_shared_memory(gpu, plan, error) &&
         (plan->design.family == WS_FAMILY_TCGEN05 || take_registers(plan, error));
}
