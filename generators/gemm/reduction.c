/* Adds up the f32 partial results of a split-K GEMM, four elements a thread. */
#include "generators/gemm/kernels.h"

#define ELEMENTS 4
#define LOADS_IN_FLIGHT 8
#define WARPS (WS_GEMM_REDUCTION_THREADS / WS_LANES)

enum { PARTIAL, SOURCE, RESULT };

static uint64_t threads_per_slab(const WsGemmPlan *plan) {
  return plan->output.slab_bytes / (ELEMENTS * sizeof(float));
}

static uint64_t ctas_per_slab(const WsGemmPlan *plan) {
  return ws_ceil_div(threads_per_slab(plan), WS_GEMM_REDUCTION_THREADS);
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
  uint32_t bytes = ELEMENTS * (uint32_t)matrix->bits / 8;
  issue->mask = lanes >= WS_LANES ? WS_ALL_LANES : (1U << lanes) - 1;
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_GLOBAL << 8, bytes,
              ws_address_of(matrix->base + (slab * matrix->slab_bytes / bytes + thread) * bytes));
}

uint64_t ws_write_reduction_kernel(WsGemmCode *code) {
  const WsGemmPlan *plan = code->plan;
  const char *size = ws_size_modifier(ELEMENTS * (uint32_t)plan->reduced.bits / 8);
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
  return ctas_per_slab(plan) * plan->problem.batch;
}
