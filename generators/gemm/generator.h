/* The kernels of a plan, as instruction streams that are generated as they are read. */
#pragma once

#include "generators/gemm/tiles.h"
#include "traces/kernel.h"

#define WS_GEMM_MAX_SAMPLE_WAVES 16

/* A shortened kernel, for sampling: a slice of some waves of tiles, each cut after `steps` steps. Every wave
 * works on a copy of the matrices of its own, so that it finds in L2 only what was put there for it. */
typedef struct {
  WsGemmSlice slice;
  uint32_t steps, wave_count;
  uint64_t waves[WS_GEMM_MAX_SAMPLE_WAVES]; /* only the last may be the problem's last */
} WsGemmSample;

/* Added to the addresses of copy number `index` of the matrices. */
static inline uint64_t ws_gemm_copy_offset(const WsGemmPlan *plan, uint32_t index) {
  return index * (plan->end_address - plan->inputs[0].base);
}

/* `sample` is NULL for the whole kernel. */
WsKernel *ws_gemm_kernel(const WsGemmPlan *plan, const WsGemmSample *sample);
/* The second kernel of a split-K GEMM, which adds up the partial results: at most `most_ctas` of it. */
WsKernel *ws_gemm_reduction_kernel(const WsGemmPlan *plan, uint64_t most_ctas);

/* The table entries of the loop that multiplies, in a kernel from ws_gemm_kernel(). */
void ws_gemm_main_loop(const WsKernel *kernel, uint32_t *first, uint32_t *end);
/* About how many warp instructions one CTA issues for each step, and for each tile beside its steps. */
void ws_gemm_instruction_counts(const WsKernel *kernel, double *per_step, double *per_tile);
