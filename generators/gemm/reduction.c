/* Adds up the partial results of a split-K GEMM, 16 bytes a thread. */
#include "generators/gemm/generator.h"
#include "generators/gemm/kernels.h"

#define ELEMENTS 4
#define LOADS_IN_FLIGHT 8
#define THREADS 256
#define WARPS (THREADS / WS_LANES)
#define REGISTERS 64

enum { PARTIAL, SOURCE, RESULT };

static uint64_t threads_per_slab(const WsGemmPlan *plan) {
  return plan->output.slab_bytes / (ELEMENTS * sizeof(float));
}

static uint64_t ctas_per_slab(const WsGemmPlan *plan) {
  return ws_ceil_div(threads_per_slab(plan), THREADS);
}

static uint32_t lane_bytes(const WsGemmPlan *plan, const WsGemmMatrix *matrix) {
  return MIN(ELEMENTS * (uint32_t)matrix->bits / 8 / ws_gemm_words(&plan->problem), 16);
}

/* a: which matrix; b: split. */
static void fill_access(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  const WsGemmMatrix *matrices[] = {&plan->output, &plan->source, &plan->reduced},
                     *matrix = matrices[action->a];
  uint64_t batch = place->cta / ctas_per_slab(plan),
           thread = (place->cta % ctas_per_slab(plan) * WARPS + place->warp) * WS_LANES;
  uint64_t lanes = threads_per_slab(plan) - MIN(thread, threads_per_slab(plan));
  uint64_t slab = action->a == PARTIAL ? batch * plan->design.split_k + action->b : batch;
  uint32_t bytes = lane_bytes(plan, matrix);
  issue->mask = lanes >= WS_LANES ? WS_ALL_LANES : (1U << lanes) - 1;
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_GLOBAL << 8, bytes,
              ws_address_of(matrix->base + (slab * matrix->slab_stride / bytes + thread) * bytes));
}

static void write_reduction(WsGemmCode *code, const void *data G_GNUC_UNUSED) {
  const WsGemmPlan *plan = code->plan;
  const char *size = ws_size_modifier(lane_bytes(plan, &plan->reduced));
  ws_code_role(code, 0, WARPS, 1);
  ws_code(code, "S2R R0, SR_TID.X");
  ws_code_filler(code, WS_FILLER_SETUP, 30);
  if (plan->problem.reads_c)
    ws_code_with(code, (WsGemmAction){fill_access, SOURCE}, "LDG.E%s R16, [R2.64]", size);
  for (uint32_t first = 0; first < plan->design.split_k; first += LOADS_IN_FLIGHT) {
    uint32_t loads = MIN(LOADS_IN_FLIGHT, plan->design.split_k - first);
    for (uint32_t i = 0; i < loads; i++)
      ws_code_with(code, (WsGemmAction){fill_access, PARTIAL, (int32_t)(first + i)}, "LDG.E.128 R%u, [R2.64]",
                   WS_GEMM_SCALAR_REGISTERS + ELEMENTS * i);
    for (uint32_t i = 0; i < ELEMENTS * loads; i++)
      ws_code(code, "FADD R%u, R%u, R%u", 16 + i % ELEMENTS, 16 + i % ELEMENTS, WS_GEMM_SCALAR_REGISTERS + i);
  }
  ws_code_with(code, (WsGemmAction){fill_access, RESULT}, "STG.E%s [R2.64], R16", size);
  ws_code(code, "EXIT");
}

WsKernel *ws_gemm_reduction_kernel(const WsGemmPlan *plan) {
  WsGemmPlan own = *plan;
  own.items = ctas_per_slab(plan) * plan->problem.batch;
  own.needs = (WsCtaNeeds){THREADS, REGISTERS};
  WsKernel *kernel = ws_plain_kernel(&own, "cutlass_reduce_split_k", write_reduction, NULL);
  kernel->shape_hash = ws_gemm_shape_hash(&plan->problem) + 2;
  return kernel;
}
