/* The kernels of a plan, as instruction streams that are generated as they are read. */
#pragma once

#include "generators/gemm/code.h"
#include "traces/sample.h"

#define WS_GEMM_MAX_SAMPLE_WAVES 128

/* A shortened kernel, for sampling. */
typedef struct {
  uint32_t steps; /* the last so many of each tile */
  /* Of a persistent kernel, the waves of whole tiles that run. Other kernels keep all their CTAs. */
  uint32_t wave_count, waves[WS_GEMM_MAX_SAMPLE_WAVES];
  WsLoopProgress *progress; /* counts the steps of the warps that load, as they are read */
} WsGemmSample;

/* Added to the addresses of copy number `index` of the matrices. */
static inline uint64_t ws_gemm_copy_offset(const WsGemmPlan *plan, uint32_t index) {
  return index * (plan->end_address - plan->inputs[0].base);
}

/* `sample` is NULL for the whole kernel. A generated kernel owns its launch's `range`. */
WsKernel *ws_gemm_kernel(const WsGemmPlan *plan, const WsGemmSample *sample);
/* The second kernel of a split-K GEMM, which adds up the partial results. */
WsKernel *ws_gemm_reduction_kernel(const WsGemmPlan *plan);
/* A kernel without tiles, of `plan->items` CTAs with `plan->needs`. It takes over `data`, for `write` and for
 * its actions. */
WsKernel *ws_plain_kernel(const WsGemmPlan *plan, const char *name,
                          void (*write)(WsGemmCode *code, const void *data), void *data);

/* NULL unless the kernel is from ws_gemm_kernel(). */
const WsGemmPlan *ws_gemm_plan_of(const WsKernel *kernel);
/* The table entries of the loop that multiplies, in a kernel from ws_gemm_kernel(). */
void ws_gemm_main_loop(const WsKernel *kernel, uint32_t *first, uint32_t *end);
/* About how many warp instructions one CTA issues for each step, and for each tile beside its steps. */
void ws_gemm_instruction_counts(const WsKernel *kernel, double *per_step, double *per_tile);
