/* Which tile a CTA works on, and where that tile's data lies. */
#pragma once

#include "generators/gemm/plan.h"
#include "traces/stream.h"

typedef struct {
  uint32_t m, n; /* its first row and column */
  uint32_t batch, split;
  uint32_t first_step; /* within its split */
  bool partial;        /* Stream-K: another CTA writes it */
} WsGemmTile;

/* `item` is below `plan->items`; `rank` is the CTA's in its cluster, along m first. */
WsGemmTile ws_gemm_tile(const WsGemmPlan *plan, uint64_t item, uint32_t rank);

/* What the CTA needs of an input for `steps` steps from `step` on. Past an edge, a box has no rows. */
WsTransferBox ws_gemm_input_box(const WsGemmPlan *plan, unsigned input, const WsGemmTile *tile, uint32_t rank,
                                uint32_t step, uint32_t steps);
/* A part of the tile in `plan->output` or `plan->source`. */
WsTransferBox ws_gemm_output_box(const WsGemmPlan *plan, const WsGemmMatrix *matrix, const WsGemmTile *tile,
                                 uint32_t row, uint32_t rows, uint32_t column, uint32_t columns);
/* The length of a row of one step's box, where no edge cuts it. */
uint32_t ws_gemm_full_row_bytes(const WsGemmPlan *plan, unsigned input);
