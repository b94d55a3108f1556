/* The SM clock that a power limit allows. */
#pragma once

#include "sim/result.h"

#define WS_POWER_TOLERANCE 1.02

/* A run at one clock, from which the next clock to simulate is chosen. */
typedef struct {
  const WsCounters *counters;
  double clock_mhz, cycles, launch_cycles;
  double memory_share; /* of the cycles after the launch, those that pass at the memory's pace */
} WsActivity;

WsActivity ws_activity_of(const WsGpu *gpu, const WsKernelResult *kernel);
double ws_cycles_at(const WsActivity *activity, double clock_mhz);
/* The highest clock, in whole MHz, that keeps within `limit` watts; never below the curve's first point. */
double ws_sustained_clock(const WsGpu *gpu, const WsActivity *activity, double limit);
/* Sets `slowed_us` and `slowed_energy`. The cycles stay as simulated: those that pass at the memory's pace
 * keep their time, and the rest take that of the lower clock. */
void ws_slow_tensor_kernel(const WsGpu *gpu, WsKernelResult *kernel);
