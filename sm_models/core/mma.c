#include "sm_models/core/mma.h"

static double rate_of(const WsGpu *gpu, const WsInstruction *instruction) {
  double rate = ws_gpu_mma_rate(gpu, instruction->shape.type, instruction->flags & WS_FLAG_HALF_ACCUMULATOR);
  return instruction->flags & WS_FLAG_SPARSE ? rate * gpu->mma.sparse_speedup : rate;
}

const char *ws_mma_rate_key(WsType type, bool half_accumulator) {
  static const char *const rate_keys[WS_TYPE_COUNT] = {
      [WS_TYPE_F16] = "mma.f16_rate", [WS_TYPE_BF16] = "mma.f16_rate", [WS_TYPE_TF32] = "mma.tf32_rate",
      [WS_TYPE_F64] = "mma.f64_rate", [WS_TYPE_S8] = "mma.s8_rate",    [WS_TYPE_S4] = "mma.s4_rate",
      [WS_TYPE_B1] = "mma.b1_rate",   [WS_TYPE_FP8] = "mma.fp8_rate",  [WS_TYPE_MXFP8] = "mma.mxfp8_rate",
      [WS_TYPE_FP4] = "mma.fp4_rate"};
  if (half_accumulator)
    return type == WS_TYPE_FP8 ? "mma.fp8_half_rate" : "mma.f16_half_rate";
  return rate_keys[type];
}

const char *ws_mma_missing_key(const WsGpu *gpu, const WsInstruction *instruction) {
  if (!gpu->mma.enabled)
    return "mma.enabled";
  if (instruction->flags & WS_FLAG_SPARSE && gpu->mma.sparse_speedup == 0)
    return "mma.sparse_speedup";
  if (rate_of(gpu, instruction) > 0)
    return NULL;
  return ws_mma_rate_key(instruction->shape.type, instruction->flags & WS_FLAG_HALF_ACCUMULATOR);
}

unsigned ws_mma_plan(WsStep *step, WsStepCost *cost, const WsGpu *gpu, const WsInstruction *instruction) {
  enum { LONGEST_CYCLES = 30000 }; /* keeps the latency within 16 bits */
  double fmas = (double)instruction->shape.m * instruction->shape.n * instruction->shape.k;
  double math = fmas * gpu->sm.schedulers / rate_of(gpu, instruction);
  double cycles = CLAMP(math, gpu->mma.min_interval, LONGEST_CYCLES);
  step->fixed = true;
  step->pipe = WS_PIPE_TENSOR;
  cost->unit = math < gpu->mma.min_interval ? WS_UNIT_mma_issue : WS_UNIT_tensor;
  step->interval = (uint32_t)ws_ticks_of(cycles);
  cost->work_counter = offsetof(WsCounters, tensor_fmas) / sizeof(uint64_t);
  cost->work = (uint32_t)MIN(fmas / WS_LANES, UINT32_MAX);
  cost->fma_bits = (uint32_t)MIN(fmas * ws_type_bits(instruction->shape.type) /
                                     (instruction->flags & WS_FLAG_SPARSE ? 2 : 1),
                                 UINT32_MAX);
  return (unsigned)cycles + gpu->mma.latency;
}
