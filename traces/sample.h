/* Which CTAs and launches a sample holds. The tracer records these alone, and the simulator's sampler starts
 * from the same choice. */
#pragma once

#include "hardware/gpu.h"
#include "traces/kernel.h"

#define WS_MAX_CTA_RANGES 18

/* The CTAs that are resident at once, a multiple of the cluster's size; 0 if the launch does not fit. */
uint64_t ws_sample_wave(const WsGpu *gpu, const WsLaunch *launch);

/* Sets `ranges`, ascending and in whole clusters, and returns their count: 1 if all CTAs are needed. The
 * first range always holds the first wave, so `cta_instructions` (warp instructions of a CTA) can be the mean
 * of that wave. A kernel whose CTAs wait for each other must be recorded whole. */
unsigned ws_sample_ctas(const WsGpu *gpu, const WsLaunch *launch, uint64_t cta_count, double cta_instructions,
                        WsCtaRange ranges[WS_MAX_CTA_RANGES]);

/* Remembers the launches so far. */
typedef struct WsLaunchHistory WsLaunchHistory;

WsLaunchHistory *ws_launch_history_new(void);
void ws_launch_history_free(WsLaunchHistory *history);

/* Call for every launch that is to be in the trace, in order. `signature` tells apart launches of one name
 * and shape that do different work: a hash of the arguments that are not addresses. Returns 0 if the launch
 * has to be recorded, and else the id of the earlier one whose result stands for it, for `repeat_of`. */
uint32_t ws_launch_history_add(WsLaunchHistory *history, const WsLaunch *launch, uint64_t signature);
