#include "hardware/peak.h"

const char *const ws_family_names[] = {"auto", "mma.sync", "wgmma", "tcgen05", NULL};

double ws_asynchronous_rate(const WsGpu *gpu, WsFamily family, WsType type) {
  double f16_rate = family == WS_FAMILY_WGMMA ? gpu->wgmma.f16_rate : gpu->tcgen05.f16_rate;
  double own = gpu->mma.same_cores && gpu->mma.f16_rate > 0 ? ws_gpu_mma_rate(gpu, type, false) : 0;
  return f16_rate * (own > 0 ? own / gpu->mma.f16_rate : 16.0 / ws_type_bits(type));
}

static bool has_type(WsFamily family, WsType type) {
  return type != WS_TYPE_F64 && type != WS_TYPE_S4 && type != WS_TYPE_B1 &&
         (family == WS_FAMILY_TCGEN05 || (type != WS_TYPE_MXFP8 && type != WS_TYPE_FP4));
}

static double one_family_rate(const WsGpu *gpu, WsFamily family, WsType type, bool half_accumulator) {
  if (family == WS_FAMILY_WGMMA)
    return gpu->wgmma.enabled && has_type(family, type) ? ws_asynchronous_rate(gpu, family, type) : 0;
  if (family == WS_FAMILY_TCGEN05)
    return gpu->tcgen05.enabled && has_type(family, type) ? ws_asynchronous_rate(gpu, family, type) : 0;
  /* bf16 came with sm_80, and shares its rate's key with f16. */
  return type == WS_TYPE_BF16 && gpu->gpu.arch < 80 ? 0 : ws_gpu_mma_rate(gpu, type, half_accumulator);
}

WsFamily ws_best_family(const WsGpu *gpu, WsType type) {
  WsFamily best = WS_FAMILY_ANY;
  double best_rate = 0;
  for (WsFamily family = WS_FAMILY_MMA_SYNC; family < WS_FAMILY_COUNT; family++) {
    double rate = one_family_rate(gpu, family, type, false);
    if (rate > 0 && rate >= best_rate) {
      best = family;
      best_rate = rate;
    }
  }
  return best;
}

double ws_family_rate(const WsGpu *gpu, WsFamily family, WsType type, bool half_accumulator) {
  return one_family_rate(gpu, family ? family : ws_best_family(gpu, type), type, half_accumulator);
}

double ws_family_sparse_speedup(const WsGpu *gpu, WsFamily family) {
  return family == WS_FAMILY_WGMMA || family == WS_FAMILY_TCGEN05 ? 2 : gpu->mma.sparse_speedup;
}

double ws_gpu_rated_clock_mhz(const WsGpu *gpu) {
  return gpu->power.rated_clock_mhz > 0 ? gpu->power.rated_clock_mhz : gpu->sm.clock_mhz;
}
