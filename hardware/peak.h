/* A GPU's tensor-core families and their peak rates. */
#pragma once

#include "hardware/gpu.h"

typedef enum {
  WS_FAMILY_ANY,
  WS_FAMILY_MMA_SYNC,
  WS_FAMILY_WGMMA,
  WS_FAMILY_TCGEN05,
  WS_FAMILY_COUNT,
} WsFamily;

/* By WsFamily, and ending with NULL. */
extern const char *const ws_family_names[];

/* Dense multiply-adds a cycle in one SM; 0 if the GPU lacks the family or the family lacks the type. With
 * WS_FAMILY_ANY, the best family's. */
double ws_family_rate(const WsGpu *gpu, WsFamily family, WsType type, bool half_accumulator);
/* The same for wgmma or tcgen05, whether or not the GPU has it or it has the type. */
double ws_asynchronous_rate(const WsGpu *gpu, WsFamily family, WsType type);
/* The rate with 2:4 sparsity over the dense one; 0 where it is missing. */
double ws_family_sparse_speedup(const WsGpu *gpu, WsFamily family);
/* The fastest family for the type; WS_FAMILY_ANY if there is none. */
WsFamily ws_best_family(const WsGpu *gpu, WsType type);

/* The SM clock that the data sheet's figures assume. */
double ws_gpu_rated_clock_mhz(const WsGpu *gpu);

static inline double ws_gpu_tflops(const WsGpu *gpu, double fmas_per_cycle, double clock_mhz) {
  return 2e-6 * fmas_per_cycle * gpu->sm.count * clock_mhz;
}
