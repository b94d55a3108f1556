/* From the intervals of a kernel that were simulated to an estimate for the gaps between them. */
#pragma once

#include "sim/result.h"

/* Consecutive units that are simulated and measured, and the gap after them. */
typedef struct {
  uint64_t units, cycles;
  WsCounters counters;
  bool finds_l2_full;
  uint64_t gap;
  uint64_t warmed, warmed_sectors; /* the gap's units that passed through L2, and their DRAM traffic */
} WsSampleInterval;

/* Adds the gaps and their error to `result`. `instructions` are those of all the gaps, or 0 where they
 * are not known. */
void ws_extend_intervals(const WsGpu *gpu, const WsSampleInterval *intervals, unsigned count,
                         double instructions, WsKernelResult *result);
/* How much the cycles for an instruction change from this interval to the next, as a share. */
double ws_interval_change(const WsSampleInterval *interval);
/* Whether their units cause clearly more or less DRAM traffic. */
bool ws_traffic_differs(const WsSampleInterval *a, const WsSampleInterval *b);
