/* Blackwell's tensor memory: 128 lanes of 512 words in each CTA. An address is lane << 16 | column. */
#pragma once

#include "tracer/emulator/matrix.h"

/* The `columns` words from `address` in one lane of the CTA with this rank; NULL after a fault. */
uint32_t *ws_tmem_words(WsEmuWarp *warp, uint32_t rank, uint32_t address, uint32_t columns, WsUse use);
/* tcgen05.shift: in each quarter, every lane but the last takes 8 columns from the next. */
void ws_tmem_shift(WsEmuWarp *warp, uint32_t rank, uint32_t address);

static inline uint32_t ws_uniform_address(const WsEmuWarp *warp, const WsEmuOperand *operand) {
  return warp->uniforms[operand->uniform] + (uint32_t)operand->value;
}

/* A mask of the ranks that an instruction works on: this CTA, or its pair. */
static inline uint32_t ws_tmem_ranks(const WsEmuWarp *warp, const WsEmuOp *op) {
  return WS_HAS(op, 2CTA) ? 3U << (warp->cta->rank & ~1U) : 1U << warp->cta->rank;
}
