/* From the intervals of a kernel that were simulated to an estimate for the gaps between them. */
#pragma once

#include "sim/result.h"

/* Intervals differ by this much, in traffic or in instructions, merely by where their edges fall. */
#define WS_INTERVAL_NOISE 0.05

/* Consecutive CTAs that are simulated and measured, and the gap before them. */
typedef struct {
  uint64_t ctas, cycles;
  WsCounters counters;
  uint64_t skipped_ctas;
  uint64_t warmed_ctas, warmed_sectors; /* those skipped while L2 settled, and their DRAM traffic */
  bool finds_l2_full;
} WsSampleInterval;

/* DRAM sectors for a CTA. */
double ws_interval_traffic(const WsSampleInterval *interval);

/* Adds the gaps to `result`, which holds all that was simulated. The first interval has no gap before it. */
void ws_extend_intervals(const WsSampleInterval *intervals, unsigned count, const WsKernel *kernel,
                         WsKernelResult *result);
