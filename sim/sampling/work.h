/* A kernel as the sampler sees it: waves of equal units, each of which goes round a long loop. A unit is a
 * CTA, or one CTA's tile in a generated persistent kernel. */
#pragma once

#include "generators/gemm/generator.h"

typedef struct {
  WsKernel *kernel;
  const WsGemmPlan *plan; /* of a generated GEMM; else NULL */
  bool persistent;        /* its units are tiles */
  uint64_t units, wave;   /* of a partly recorded kernel, the units that it holds */
  uint32_t rounds;        /* of a unit's loop, on average; 0 if it cannot be shortened */
  uint32_t settling_rounds,
      fewest_rounds; /* until the loop runs at its steady pace, and to measure that too */
  uint32_t settling_waves;
  unsigned span;                      /* rounds that are measured as one */
  double unit_seconds, round_seconds; /* what simulating costs: a unit without its loop, and a round */
} WsSampledWork;

/* False if the kernel has to run in full, or plainly takes less than `seconds` and has few waves. */
bool ws_work_describe(const WsGpu *gpu, WsKernel *kernel, double seconds, WsSampledWork *work);

/* What is simulated of it. */
typedef struct {
  WsCtaRange ranges[WS_MAX_CTA_RANGES]; /* of units */
  unsigned range_count;
  uint32_t rounds; /* that a unit keeps, on average; 0 for all */
} WsSamplePlan;

/* False if all of it fits into `seconds` of an ordinary host. */
bool ws_plan_sample(const WsSampledWork *work, double seconds, WsSamplePlan *plan);

/* To simulate all of it. */
static inline double ws_work_seconds(const WsSampledWork *work) {
  return (double)work->units * (work->unit_seconds + work->rounds * work->round_seconds);
}

/* The cache lines that a CTA's global accesses ask for, and its instructions. */
typedef struct {
  uint64_t lines, instructions;
} WsCtaSize;
WsCtaSize ws_cta_size(const WsKernel *kernel, uint64_t cta);
