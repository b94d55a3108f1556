/* One simulation of a generated GEMM, at one clock. */
#pragma once

#include "generators/gemm/generator.h"
#include "sim/simulate.h"

/* A launch, and what comes before it. */
typedef struct {
  const WsGemmPlan *plan;
  const WsRunOptions *options;
  uint32_t operand_sets; /* at least 1 */
  bool dirty_l2;         /* at the start of a lone launch */
} WsGemmRun;

/* `loop_stalls` gets the warp-cycles of the multiplying warps within their main loop. With split-K the result
 * has a second kernel. */
WsResult *ws_gemm_run(const WsGpu *gpu, const WsGemmRun *run, double effort,
                      double loop_stalls[WS_STALL_COUNT], GError **error);

/* One launch, for saving as a trace. */
WsWorkload *ws_gemm_workload(const WsGemmPlan *plan);
