/* The SM's tensor cores as one array that reads its operands from shared memory: the common part of wgmma
 * and tcgen05. A is read first, while the instruction before still runs; B streams during the math. */
#pragma once

#include "hardware/peak.h"
#include "sm_models/core/state.h"

/* One SM's part of an asynchronous instruction, on all four tensor cores at once. */
typedef struct {
  uint64_t math_ticks;
  uint32_t a_bytes, b_bytes; /* read from shared memory */
  uint64_t fmas;
  uint32_t bits; /* of their inputs, halved if they are sparse */
} WsTensorWork;

/* The work of `rows` by n by k multiply-adds with no operands yet. */
WsTensorWork ws_tensor_math(const WsGpu *gpu, WsFamily family, uint32_t rows, uint32_t n, uint32_t k,
                            WsType type, bool sparse);
/* Queues the work behind what is there, and returns the cycle in which it ends. */
uint64_t ws_tensor_run(WsSm *sm, const WsWarp *warp, const WsTensorWork *work);
/* Has the other SM of a CTA pair do the same. */
void ws_tensor_share(WsSm *sm, const WsWarp *warp, const WsTensorWork *work);
void ws_tensor_hear(WsSm *sm, const WsEvent *message);
