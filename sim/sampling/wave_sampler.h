/* Sampling of a kernel with many waves of CTAs. Its start and its end are simulated, and intervals spread
 * evenly between them; the gaps between those are skipped, and estimated by intervals.h.
 *
 * While the kernel is still changing what kind of data L2 holds, the gaps pass through its tags, so that each
 * interval meets the cache that it would in a full run. */
#pragma once

#include "sim/machine.h"
#include "sim/result.h"

typedef struct WsWaveSampler WsWaveSampler;

/* NULL if the kernel has to run in full. CTAs are numbered in dispatch order. */
WsWaveSampler *ws_wave_sampler_new(const WsGpu *gpu, const WsProgram *program);
void ws_wave_sampler_free(WsWaveSampler *sampler);

/* Call before placing each cluster, which could start at `time`. Returns how many CTAs to skip from
 * `next_cta` on. */
uint64_t ws_wave_sampler_skip(WsWaveSampler *sampler, WsMachine *machine, uint64_t next_cta, uint64_t time);
/* Adds what was skipped to the result of what was simulated. */
void ws_wave_sampler_extend(const WsWaveSampler *sampler, WsKernelResult *result);
/* How many of the kernel's last CTAs have to pass through L2 for it to hold what they leave to the next. */
uint64_t ws_wave_sampler_last_ctas(const WsWaveSampler *sampler);
