/* Sampling of a kernel with many waves of CTAs. Its start and its end are simulated; of the middle, stretches
 * spread evenly over the grid are, and their rate is extended over the CTAs skipped between them. */
#pragma once

#include "sim/machine.h"
#include "sim/result.h"

typedef struct {
  uint64_t cycle;
  WsCounters counters;
} WsWaveSnapshot;

/* Zeroed, it skips nothing. CTAs are numbered in dispatch order. */
typedef struct {
  uint64_t wave;         /* CTAs resident at once */
  uint64_t steady_from;  /* the first CTA of the middle */
  uint64_t stretch, gap; /* CTAs simulated, then skipped */
  uint64_t stretches;
  WsWaveSnapshot first, last; /* where the middle began and ended */
} WsWaveSampler;

void ws_wave_sampler_init(WsWaveSampler *sampler, const WsGpu *gpu, const WsProgram *program);
/* How many CTAs to skip from `next_cta` on. */
uint64_t ws_wave_sampler_skip(const WsWaveSampler *sampler, uint64_t next_cta);
void ws_wave_sampler_watch(WsWaveSampler *sampler, const WsMachine *machine, const WsProgram *program,
                           uint64_t next_cta);
void ws_wave_sampler_extend(const WsWaveSampler *sampler, const WsProgram *program, WsKernelResult *result);
