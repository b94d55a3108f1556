/* The three families of tensor instructions: tensor_mma.c, tensor_wgmma.c and tensor_tcgen05.c with tmem.c.
 */
#pragma once

#include "sm_models/state.h"

/* mma.sync is a fixed-latency instruction on each sub-core's tensor pipe. Returns its latency. */
unsigned ws_mma_plan(WsStep *step, const WsGpu *gpu, const WsInstruction *instruction);
/* The key that is off or 0 but needed for the instruction, or NULL. */
const char *ws_mma_missing_key(const WsGpu *gpu, const WsInstruction *instruction);

/* One SM's part of an asynchronous instruction, on all four tensor cores at once. */
typedef struct {
  uint64_t math_ticks;
  uint32_t a_bytes, b_bytes; /* read from shared memory */
  uint64_t fmas;
} WsTensorWork;

/* tensor_array.c. Queues the work behind what is there, and returns the cycle in which it ends. */
uint64_t ws_tensor_run(WsSm *sm, const WsWarp *warp, const WsTensorWork *work);
/* Has the other SM of a CTA pair do the same. */
void ws_tensor_share(WsSm *sm, const WsWarp *warp, const WsTensorWork *work);
void ws_tensor_hear(WsSm *sm, const WsEvent *message);
/* The work of `rows` by n by k multiply-adds with no operands yet; `f16_rate` is for a whole SM. */
WsTensorWork ws_tensor_math(uint32_t rows, uint32_t n, uint32_t k, WsType type, bool sparse, double f16_rate);

void ws_wgmma_issue(WsSm *sm, WsWarp *warp);
void ws_wgmma_wait(WsSm *sm, WsWarp *warp);
void ws_wgmma_lose_warp(WsSm *sm, WsWarp *warp);

void ws_tcgen05_mma(WsSm *sm, WsWarp *warp);
void ws_tcgen05_copy(WsSm *sm, WsWarp *warp);
void ws_tcgen05_commit(WsSm *sm, WsWarp *warp);

void ws_tmem_allocate(WsSm *sm, WsWarp *warp);
void ws_tmem_release(WsSm *sm, WsCta *cta, uint32_t columns);
void ws_tmem_move(WsSm *sm, WsWarp *warp);
