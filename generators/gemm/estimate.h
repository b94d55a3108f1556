/* A library's rule of thumb for a kernel's time. It only picks kernels and a first clock to try: no reported
 * figure comes from it. */
#pragma once

#include "generators/gemm/plan.h"
#include "hardware/counters.h"

typedef struct {
  double cycles;
  double memory_share; /* of the cycles, those that pass at the pace of DRAM */
  WsCounters counters; /* those that the energy model reads */
} WsGemmEstimate;

/* `warm`: the operands may be in L2 from the launch before. */
WsGemmEstimate ws_gemm_estimate(const WsGpu *gpu, const WsGemmPlan *plan, bool warm);

/* Of all the matrices. */
double ws_gemm_footprint_bytes(const WsGemmPlan *plan);
/* The least that one step of one CTA takes. */
double ws_gemm_tensor_cycles(const WsGpu *gpu, const WsGemmPlan *plan);
/* Of an epilogue that runs beside the next main loop; 0 in a kernel where it does not. */
double ws_gemm_hidden_epilogue_cycles(const WsGpu *gpu, const WsGemmPlan *plan);
/* Sets the order of tiles that keeps most of their operands in L2. */
void ws_gemm_choose_raster(const WsGpu *gpu, WsGemmPlan *plan);
