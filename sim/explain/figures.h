/* A kernel's place on the roofline, and its waves. Both come from its counters alone. */
#pragma once

#include "sim/result.h"

typedef struct {
  double bytes, rate, peak; /* the rates are in bytes a second */
} WsTraffic;

typedef struct {
  WsUnit pipe;       /* the one that does most of the arithmetic */
  double operations; /* in that pipe; a multiply-add is two */
  double rate, peak; /* a second; the peak is for this clock and this mix of instructions. 0 without any */
  WsTraffic dram, l2;
} WsRoofline;

WsRoofline ws_roofline(const WsGpu *gpu, const WsKernelResult *kernel);

typedef struct {
  uint64_t ctas, at_once;
  uint64_t in_last; /* CTAs in the last wave, whole or not */
  double count;
  double idle; /* the share of the busiest SM's time for which the mean SM holds no CTA */
} WsWaves;

WsWaves ws_waves(const WsGpu *gpu, const WsKernelResult *kernel);
