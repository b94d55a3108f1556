/* The L2 and DRAM clocks, in ticks of the SM clock. */
#pragma once

#include "base/port.h"
#include "hardware/gpu.h"

static inline uint64_t ws_l2_ticks(const WsGpu *gpu, double l2_cycles) {
  return ws_ticks_of(l2_cycles * gpu->sm.clock_mhz / gpu->l2.clock_mhz);
}

static inline uint64_t ws_ns_ticks(const WsGpu *gpu, double nanoseconds) {
  return ws_ticks_of(nanoseconds * gpu->sm.clock_mhz / 1000);
}
