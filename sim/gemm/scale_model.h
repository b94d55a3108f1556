/* A smaller GPU that gives each SM what a large one does: two of its GPCs, with their share of L2 and DRAM.
 */
#pragma once

#include "generators/gemm/generator.h"
#include "hardware/counters.h"

typedef struct {
  WsGpu gpu;
  WsGemmSlice slice; /* the tiles of each wave that those GPCs would get */
} WsScaleModel;

/* The GPU itself, with whole waves. */
WsScaleModel ws_full_size_model(const WsGpu *gpu, const WsGemmPlan *plan);
/* The same where the GPU, or the GEMM, is too small to gain from it. With `halved`, the two GPCs have about
 * half their SMs, and links to match. */
WsScaleModel ws_scale_model(const WsGpu *gpu, const WsGemmPlan *plan, bool halved);
/* Turns the time for which the model's units were busy into that which `gpu`'s take for the same work. */
void ws_scale_model_restore(const WsScaleModel *model, const WsGpu *gpu, uint64_t busy_ticks[WS_UNIT_COUNT]);
