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

/* The same for a budget of `affordable` waves, in a kernel that takes `settling` waves to reach its steady
 * pace. */
unsigned ws_sample_waves(uint64_t cta_count, uint64_t wave, uint64_t affordable, uint64_t settling,
                         WsCtaRange ranges[WS_MAX_CTA_RANGES]);

/* How far the resident CTAs of a sample are through their long loops. One warp of each counts. */
typedef struct {
  _Atomic uint64_t rounds;                 /* begun */
  _Atomic uint64_t entered, settled, left; /* runs of the loop */
  _Atomic uint64_t rounds_of_left;
  uint32_t settling_rounds;
} WsLoopProgress;

/* Call as a CTA begins a round, of the `count` that run at the loop's full pace. */
static inline void ws_loop_progress_add(WsLoopProgress *progress, uint32_t round, uint32_t count) {
  if (round >= count)
    return;
  progress->rounds++;
  if (round == 0)
    progress->entered++;
  if (round == MIN(progress->settling_rounds, count - 1))
    progress->settled++;
  if (round + 1 == count) {
    progress->left++;
    progress->rounds_of_left += count;
  }
}

/* Remembers the launches so far. */
typedef struct WsLaunchHistory WsLaunchHistory;

WsLaunchHistory *ws_launch_history_new(void);
void ws_launch_history_free(WsLaunchHistory *history);

/* Call for every launch that is to be in the trace, in order. `signature` tells apart launches of one name
 * and shape that do different work: a hash of the arguments that are not addresses. Returns 0 if the launch
 * has to be recorded, and else the id of the earlier one whose result stands for it, for `repeat_of`. */
uint32_t ws_launch_history_add(WsLaunchHistory *history, const WsLaunch *launch, uint64_t signature);
