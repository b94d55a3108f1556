/* Which tile a CTA works on, and where that tile's data lies. */
#pragma once

#include "generators/gemm/plan.h"
#include "traces/stream.h"

typedef struct {
  uint32_t m, n; /* its first row and column */
  uint32_t batch, split;
  uint64_t offset; /* added to all its addresses */
} WsGemmTile;

/* `item` is below `plan->items`; `rank` is the CTA's in its cluster, along m first. */
WsGemmTile ws_gemm_tile(const WsGemmPlan *plan, uint64_t item, uint32_t rank);

/* A part of each wave: `width` items, the first `taken` of every `period` (all if that is 0). */
typedef struct {
  uint32_t width, taken, period;
} WsGemmSlice;

/* A wave that is not full has a slice that is as full. */
uint32_t ws_gemm_slice_items(const WsGemmPlan *plan, WsGemmSlice slice, uint64_t wave);
uint64_t ws_gemm_slice_item(const WsGemmPlan *plan, WsGemmSlice slice, uint64_t wave, uint32_t index);

/* What the CTA needs of an input for `steps` steps from `step` on. Past an edge, a box has no rows. */
WsTransferBox ws_gemm_input_box(const WsGemmPlan *plan, unsigned input, const WsGemmTile *tile, uint32_t rank,
                                uint32_t step, uint32_t steps);
/* A part of the tile in `plan->output` or `plan->source`. */
WsTransferBox ws_gemm_output_box(const WsGemmPlan *plan, const WsGemmMatrix *matrix, const WsGemmTile *tile,
                                 uint32_t row, uint32_t rows, uint32_t column, uint32_t columns);
/* The length of a row of one step's box, where no edge cuts it. */
uint32_t ws_gemm_full_row_bytes(const WsGemmPlan *plan, unsigned input);
