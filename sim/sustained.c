#include "sim/sustained.h"

#include <math.h>

double ws_cycles_at(const WsActivity *activity, double clock_mhz) {
  double fixed =
      activity->launch_cycles + activity->memory_share * (activity->cycles - activity->launch_cycles);
  return activity->cycles + fixed * (clock_mhz / activity->clock_mhz - 1);
}

static double watts_at(const WsGpu *gpu, const WsActivity *activity, double clock_mhz) {
  double seconds = ws_cycles_at(activity, clock_mhz) / clock_mhz / 1e6;
  return ws_energy(gpu, activity->counters, clock_mhz, seconds).total / seconds;
}

double ws_sustained_clock(const WsGpu *gpu, const WsActivity *activity, double limit) {
  double high = gpu->sm.clock_mhz, low = MIN(gpu->power.curve_mhz.items[0], high);
  if (limit == 0 || watts_at(gpu, activity, high) <= limit)
    return high;
  while (high - low > 1) {
    double middle = ceil((low + floor(high)) / 2);
    if (middle >= high)
      break;
    *(watts_at(gpu, activity, middle) <= limit ? &low : &high) = middle;
  }
  return low;
}

static double busy(const WsGpu *gpu, const WsKernelResult *kernel, WsUnit unit) {
  return ws_unit_utilisation(gpu, kernel->counters.busy_ticks,
                             MAX(kernel->cycles - MIN(kernel->launch_cycles, kernel->cycles), 1), unit);
}

/* Of the busiest unit beyond the SMs. */
static double memory_load(const WsGpu *gpu, const WsKernelResult *kernel) {
  static const WsUnit units[] = {WS_UNIT_dram, WS_UNIT_l2, WS_UNIT_l2_write, WS_UNIT_fabric,
                                 WS_UNIT_gpc_read};
  double busiest = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
    busiest = MAX(busiest, busy(gpu, kernel, units[i]));
  return busiest;
}

WsActivity ws_activity_of(const WsGpu *gpu, const WsKernelResult *kernel) {
  double busiest = memory_load(gpu, kernel),
         tensor = MAX(busy(gpu, kernel, WS_UNIT_tensor),
                      MAX(busy(gpu, kernel, WS_UNIT_fp32), busy(gpu, kernel, WS_UNIT_fp64)));
  /* Only the cycles in which the tensor cores wait can be the memory's. */
  return (WsActivity){&kernel->counters, gpu->sm.clock_mhz, (double)kernel->cycles,
                      (double)MIN(kernel->launch_cycles, kernel->cycles),
                      CLAMP(MIN(busiest * busiest, 2 * (1 - tensor)), 0, WS_MOST_MEMORY_SHARE)};
}

void ws_slow_tensor_kernel(const WsGpu *gpu, WsKernelResult *kernel) {
  kernel->slowed_us = 0;
  if (gpu->clock_pinned || !gpu->power.tensor_clock_mhz || !kernel->counters.tensor_fma_bits)
    return;
  WsActivity activity = ws_activity_of(gpu, kernel);
  double clock = MIN(gpu->power.tensor_clock_mhz,
                     ws_sustained_clock(gpu, &activity, gpu->power.limit_w * gpu->power.burst_factor));
  if (clock >= gpu->sm.clock_mhz)
    return;
  double microseconds = ws_cycles_at(&activity, clock) / clock;
  kernel->slowed_us = MAX(microseconds - ws_kernel_us(gpu, kernel), 0);
  kernel->slowed_energy = ws_energy(gpu, &kernel->counters, clock, microseconds / 1e6);
}
