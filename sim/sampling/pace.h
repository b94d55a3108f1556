/* The pace of a shortened loop, measured while the resident CTAs are all well into it, for each wave. */
#pragma once

#include "sim/machine.h"
#include "traces/sample.h"

typedef struct WsPace WsPace;

/* For `units` that run in waves of `wave`. It is read every `span` rounds. */
WsPace *ws_pace_new(const WsLoopProgress *progress, uint64_t units, uint64_t wave, unsigned span);
void ws_pace_free(WsPace *pace);
/* Call after each window. */
void ws_pace_watch(WsPace *pace, const WsMachine *machine, const WsProgram *program);

/* Of one round of one unit. */
typedef struct {
  double cycles;
  double error;               /* as a share, 19 times in 20 */
  const WsCounters *counters; /* of `rounds` rounds; NULL if no loop ran */
  double rounds;
  bool mixed; /* some units were outside their loops, and `counters` has that work too */
} WsRoundCost;

WsRoundCost ws_pace_of_wave(const WsPace *pace, uint64_t wave);
