/* What the two kinds of TMA copy share. An operand [URn] starts a run of uniform registers that the text does
 * not list. */
#pragma once

#include "tracer/emulator/async.h"

/* The `variant` of their operations. */
typedef enum { WS_TMA_LOAD, WS_TMA_STORE, WS_TMA_REDUCE, WS_TMA_PREFETCH, WS_TMA_BETWEEN_CTAS } WsTmaVariant;

static inline const uint32_t *ws_tma_operands(const WsEmuWarp *warp, const WsEmuOp *op, unsigned source) {
  return &warp->uniforms[op->sources[source].uniform];
}

/* The ranks that get a load aimed at this cluster address. */
static inline uint32_t ws_tma_receivers(const WsTransfer *transfer, uint32_t shared_address) {
  return transfer->receivers ? transfer->receivers : 1U << (shared_address >> WS_RANK_SHIFT & 31);
}

/* The mbarrier that hears of the bytes which the CTA with this rank gets. */
uint32_t ws_tma_mbarrier(const WsEmuOp *op, const WsTransfer *transfer, uint32_t rank);
/* Adds a row of global memory to the record, after its WsTransfer. */
void ws_tma_record_row(WsEmuWarp *warp, uint64_t address, uint32_t bytes);

#define WS_TMA_REDUCTIONS "ADD MIN MAX INC DEC AND OR XOR "
