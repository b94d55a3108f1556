/* The part of planning that differs by family: how a tile is shared out, and what a CTA takes. */
#pragma once

#include "generators/gemm/plan.h"

/* Needs `cta`, `instruction` and `inputs`. Sets the warps, accumulators, stages and `needs`. */
gboolean ws_gemm_plan_resources(const WsGpu *gpu, WsGemmPlan *plan, GError **error);

/* The registers in which a warp holds one instruction's depth of A (input 0) or B (input 1). */
static inline uint32_t ws_gemm_fragment_registers(const WsGemmPlan *plan, unsigned input) {
  uint32_t rows = input ? plan->cta.n / plan->warps.n : plan->cta.m / plan->warps.m;
  if (plan->problem.simt)
    return rows / (input ? 8 : 4) * ws_gemm_words(&plan->problem);
  return (uint32_t)(rows * plan->instruction.k * plan->inputs[input].bits) / (32 * WS_LANES);
}

/* The 16-byte pieces of a stage's tile that each thread of a multistage kernel copies. */
static inline uint32_t ws_gemm_copies(const WsGemmPlan *plan, unsigned input) {
  return (uint32_t)ws_ceil_div(plan->inputs[input].tile_bytes,
                               (uint64_t)16 * WS_LANES * plan->consumer_warps);
}
