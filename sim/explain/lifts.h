/* Simulates a kernel again with one limit lifted at a time. */
#pragma once

#include "sim/explain/limits.h"
#include "sim/simulate.h"

typedef struct {
  WsLimit limit;
  double speedup; /* 0 if the kernel cannot run that way */
  double error;   /* of a sampled speed-up, as a share of it */
} WsLift;

/* Sets `lifts`, the best first, in the detail of the longest kernel and of other long ones of another name.
 */
gboolean ws_lift_limits(WsResult *result, const WsRunOptions *options, bool small_only, GError **error);
