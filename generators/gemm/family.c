/* Which problems and tensor-core families a GPU can take. */
#include "base/error.h"
#include "generators/gemm/plan.h"

static gboolean check_extent(const char *name, uint32_t value, GError **error) {
  return (value >= 1 && value <= WS_GEMM_MAX_EXTENT) ||
         ws_fail(error, WS_ERROR_INPUT, "%s is %u, but must be from 1 to %u; try 4096", name, value,
                 WS_GEMM_MAX_EXTENT);
}

static gboolean check_capacity(const WsGpu *gpu, const WsGemmProblem *problem, GError **error) {
  double m = problem->m, n = problem->n, input = ws_type_bits(problem->type) / 8.0;
  double output = ws_gemm_output_bytes(ws_gemm_output(problem)) * (problem->reads_c ? 2 : 1);
  double bytes =
      ((m / (problem->sparse ? 2 : 1) + n) * problem->k * input + m * n * output) * MAX(problem->batch, 1);
  if (bytes <= (double)gpu->dram.capacity)
    return TRUE;
  uint32_t side = 1;
  while (4.0 * side * side * (2 * input + output) <= (double)gpu->dram.capacity)
    side *= 2;
  return ws_fail(error, WS_ERROR_INPUT,
                 "the matrices take %.4g GiB, but %s has %.4g GiB (dram.capacity); -m %u -n %u -k %u fits",
                 bytes / (1 << 30), gpu->name, (double)gpu->dram.capacity / (1 << 30), side, side, side);
}

static char *types_of(const WsGpu *gpu, WsFamily family) {
  GString *text = g_string_new(NULL);
  for (WsType type = 0; type < WS_TYPE_COUNT; type++)
    if (type != WS_TYPE_F64 && type != WS_TYPE_B1 && ws_family_rate(gpu, family, type, false) > 0)
      g_string_append_printf(text, "%s%s", text->len ? ", " : "", ws_gemm_type_name(type));
  return g_string_free(text, FALSE);
}

static gboolean check_type(const WsGpu *gpu, WsFamily family, WsType type, GError **error) {
  if (ws_family_rate(gpu, family, type, false) > 0)
    return TRUE;
  g_autofree char *types = types_of(gpu, family);
  return ws_fail(error, WS_ERROR_UNSUPPORTED, "%s (sm_%u) has no %s %s instructions; it has %s", gpu->name,
                 gpu->gpu.arch, ws_gemm_type_name(type), family ? ws_family_names[family] : "tensor-core",
                 *types ? types : "none (mma.enabled)");
}

gboolean ws_gemm_check_problem(const WsGpu *gpu, const WsGemmProblem *problem, GError **error) {
  if (problem->half_accumulator && problem->type != WS_TYPE_F16 && problem->type != WS_TYPE_FP8)
    return ws_fail(error, WS_ERROR_INPUT, "only f16 and e4m3 have f16 accumulators; use --accumulator f32");
  if (problem->simt && (problem->sparse || problem->half_accumulator || ws_type_bits(problem->type) < 16))
    return ws_fail(
        error, WS_ERROR_UNSUPPORTED,
        "kernels without tensor cores are dense, and take f64, f32, f16 or bf16 with full accumulators");
  if (problem->type == WS_TYPE_F64 && problem->sparse)
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "f64 has no 2:4 sparsity; leave out --sparse");
  return check_extent("m", problem->m, error) && check_extent("n", problem->n, error) &&
         check_extent("k", problem->k, error) &&
         check_extent("the batch count", MAX(problem->batch, 1), error) &&
         (problem->simt || check_type(gpu, WS_FAMILY_ANY, problem->type, error)) &&
         (problem->d.address || check_capacity(gpu, problem, error));
}

double ws_gemm_rate(const WsGpu *gpu, const WsGemmProblem *problem, WsFamily family) {
  if (problem->simt)
    return problem->type == WS_TYPE_F64 ? gpu->sm.fp64_lanes : gpu->sm.fp32_lanes;
  return ws_family_rate(gpu, family, problem->type, problem->half_accumulator) *
         (problem->sparse ? ws_family_sparse_speedup(gpu, family) : 1);
}

WsGemmProblem ws_gemm_settle_problem(const WsGpu *gpu, WsGemmProblem problem) {
  problem.batch = MAX(problem.batch, 1);
  problem.output = ws_gemm_output(&problem);
  problem.simt |=
      problem.type == WS_TYPE_F64 && ws_gpu_mma_rate(gpu, WS_TYPE_F64, false) <= gpu->sm.fp64_lanes;
  return problem;
}

static bool is_unaligned(const WsGemmProblem *problem, const WsGemmDesign *design) {
  return !ws_gemm_is_aligned(problem) ||
         (design->alignment && (uint64_t)design->alignment * ws_type_bits(problem->type) < 128);
}

static WsFamily implied_family(const WsGpu *gpu, const WsGemmProblem *problem, const WsGemmDesign *design) {
  if (design->cta_group == 2 || (design->cta_group && gpu->tcgen05.enabled))
    return WS_FAMILY_TCGEN05;
  if (design->warp.m || design->instruction.m || design->schedule == WS_SCHEDULE_MULTISTAGE)
    return WS_FAMILY_MMA_SYNC;
  /* TMA needs rows of a multiple of 16 bytes, so libraries fall back to their older kernels. */
  bool asks_for_tma = design->schedule || design->cluster.m || design->tile.m;
  if (is_unaligned(problem, design) && !asks_for_tma &&
      ws_family_rate(gpu, WS_FAMILY_MMA_SYNC, problem->type, false) > 0)
    return WS_FAMILY_MMA_SYNC;
  return ws_best_family(gpu, problem->type);
}

static gboolean check_family(const WsGpu *gpu, const WsGemmProblem *problem, WsFamily family,
                             GError **error) {
  const char *best = ws_family_names[ws_best_family(gpu, problem->type)];
  if (family == WS_FAMILY_TCGEN05 && !gpu->tcgen05.enabled)
    return ws_fail(
        error, WS_ERROR_UNSUPPORTED,
        "%s (sm_%u) has no tcgen05, no TMEM and no CTA pairs: only sm_100 and sm_110 have them. Use "
        "--family %s, or for a what-if, --set tcgen05.enabled=true",
        gpu->name, gpu->gpu.arch, best);
  if (family == WS_FAMILY_WGMMA && !gpu->wgmma.enabled)
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "%s (sm_%u) has no wgmma: only sm_90 has it. Use --family %s, or for a what-if, --set "
                   "wgmma.enabled=true",
                   gpu->name, gpu->gpu.arch, best);
  if (problem->sparse && ws_family_sparse_speedup(gpu, family) == 0)
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "%s has no 2:4 sparsity (mma.sparse_speedup); leave out --sparse", gpu->name);
  return check_type(gpu, family, problem->type, error);
}

static gboolean settle_schedule(const WsGpu *gpu, const WsGemmProblem *problem, WsGemmDesign *design,
                                GError **error) {
  bool warp_level = design->family == WS_FAMILY_MMA_SYNC;
  if (!design->schedule) {
    /* CUTLASS has TMA kernels for mma.sync only where there is no newer family. */
    bool specialised =
        gpu->tma.enabled && !gpu->wgmma.enabled && !gpu->tcgen05.enabled && !is_unaligned(problem, design);
    design->schedule = warp_level && !specialised ? WS_SCHEDULE_MULTISTAGE : WS_SCHEDULE_COOPERATIVE;
  }
  if (design->schedule == WS_SCHEDULE_MULTISTAGE)
    return warp_level ||
           ws_fail(error, WS_ERROR_INPUT, "multistage kernels use mma.sync; leave out --schedule");
  if (!gpu->tma.enabled)
    return ws_fail(
        error, WS_ERROR_UNSUPPORTED,
        "%s has no TMA, which %s kernels need. Use --family mma.sync --schedule multistage, or for a "
        "what-if, --set tma.enabled=true",
        gpu->name, warp_level ? ws_gemm_schedule_names[design->schedule] : ws_family_names[design->family]);
  if (design->family == WS_FAMILY_TCGEN05 && design->schedule == WS_SCHEDULE_PINGPONG)
    return ws_fail(
        error, WS_ERROR_INPUT,
        "tcgen05 kernels overlap tiles through TMEM and have no ping-pong form; leave out --schedule");
  return TRUE;
}

static gboolean settle_instruction(const WsGpu *gpu, const WsGemmProblem *problem, WsGemmDesign *design,
                                   GError **error) {
  uint32_t depth = ws_gemm_instruction_depth(problem);
  WsGemmShape *shape = &design->instruction;
  bool warp_level = design->family == WS_FAMILY_MMA_SYNC;
  if (!warp_level || !shape->m)
    *shape = (WsGemmShape){16, 8, warp_level && gpu->gpu.arch < 80 ? depth / 2 : depth};
  bool may_halve =
      problem->type != WS_TYPE_FP8 && problem->type != WS_TYPE_MXFP8 && problem->type != WS_TYPE_FP4;
  bool half_deep = may_halve && shape->k == depth / 2;
  bool old = shape->m == 8 && half_deep && ws_gemm_is_integer(problem->type) && !problem->sparse;
  if (shape->n == 8 && (old || (shape->m == 16 && (shape->k == depth || half_deep))))
    return TRUE;
  return ws_fail(error, WS_ERROR_INPUT, "there is no %s%s mma.sync of shape %ux%ux%u; use 16x8x%u",
                 problem->sparse ? "sparse " : "", ws_gemm_type_name(problem->type), shape->m, shape->n,
                 shape->k, depth);
}

gboolean ws_gemm_settle_family(const WsGpu *gpu, const WsGemmProblem *problem, WsGemmDesign *design,
                               GError **error) {
  if (problem->simt || problem->type == WS_TYPE_F64) {
    if (design->family > WS_FAMILY_MMA_SYNC || design->schedule > WS_SCHEDULE_MULTISTAGE)
      return ws_fail(error, WS_ERROR_INPUT, "%s kernels are multistage; leave out --family and --schedule",
                     ws_gemm_input_name(problem));
    design->family = WS_FAMILY_MMA_SYNC;
    design->schedule = WS_SCHEDULE_MULTISTAGE;
  }
  /* A warp's lanes lie four by eight, and each takes at least four by four elements. */
  if (problem->simt) {
    design->instruction = (WsGemmShape){16, 32, 1};
    return design->cta_group < 2 ||
           ws_fail(error, WS_ERROR_INPUT, "CTA pairs need tensor cores; leave out --cta-group");
  }
  if (!design->family)
    design->family = implied_family(gpu, problem, design);
  if (design->cta_group > 2 || (design->cta_group == 2 && design->family != WS_FAMILY_TCGEN05))
    return ws_fail(error, WS_ERROR_INPUT, "--cta-group is 1, or 2 with --family tcgen05 (sm_100 and sm_110)");
  if (design->warp.m && design->family != WS_FAMILY_MMA_SYNC)
    return ws_fail(error, WS_ERROR_INPUT, "only mma.sync kernels have a warp tile; leave out --warp-tile");
  return check_family(gpu, problem, design->family, error) && settle_schedule(gpu, problem, design, error) &&
         settle_instruction(gpu, problem, design, error);
}
