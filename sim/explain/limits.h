/* What can hold a kernel back: how each limit shows, how a simulation lifts it, and how a programmer would.
 */
#pragma once

#include "sim/result.h"

typedef enum {
  WS_LIMIT_CONFLICTS,
  WS_LIMIT_LATENCY,
  WS_LIMIT_BARRIERS,
  WS_LIMIT_EPILOGUE,
  WS_LIMIT_OCCUPANCY,
  WS_LIMIT_TAIL,
  WS_LIMIT_LAUNCH,
  WS_LIMIT_SHARED,
  WS_LIMIT_SHARED_LOADS,
  WS_LIMIT_ACCESSES,
  WS_LIMIT_TMA,
  WS_LIMIT_L2,
  WS_LIMIT_DRAM,
  WS_LIMIT_ISSUE,
  WS_LIMIT_ARITHMETIC,
  WS_LIMIT_TENSOR,
  WS_LIMIT_COUNT,
} WsLimit;

/* Its key in JSON, and what lifting it means. */
const char *ws_limit_name(WsLimit limit);
const char *ws_limit_lifted(WsLimit limit);
/* False where the counters rule out a gain. */
bool ws_limit_may_matter(WsLimit limit, const WsGpu *gpu, const WsKernelResult *kernel);
/* Changes the GPU, and returns what its time has to be multiplied by, or 0 if a key is at the end of its
 * range. */
double ws_limit_lift(WsLimit limit, WsGpu *gpu, const WsKernelResult *kernel);
const char *ws_limit_remedy(WsLimit limit, const WsGpu *gpu, const WsKernelResult *kernel);

/* The limit behind a busy unit or a common stall; WS_LIMIT_COUNT for none. */
WsLimit ws_limit_of_unit(WsUnit unit, const WsKernelResult *kernel);
WsLimit ws_limit_of_stall(WsStall stall);
