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

static double busy(const WsResult *result, WsUnit unit) {
  const WsKernelResult *total = &result->total;
  return ws_unit_utilisation(&result->gpu, total->counters.busy_ticks,
                             MAX(total->cycles - MIN(total->launch_cycles, total->cycles), 1), unit);
}

/* Of the busiest unit beyond the SMs. */
static double memory_load(const WsResult *result) {
  static const WsUnit units[] = {WS_UNIT_dram, WS_UNIT_l2, WS_UNIT_l2_write, WS_UNIT_fabric,
                                 WS_UNIT_gpc_read};
  double busiest = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
    busiest = MAX(busiest, busy(result, units[i]));
  return busiest;
}

WsActivity ws_activity_of(const WsResult *result) {
  const WsKernelResult *total = &result->total;
  double busiest = memory_load(result),
         tensor =
             MAX(busy(result, WS_UNIT_tensor), MAX(busy(result, WS_UNIT_fp32), busy(result, WS_UNIT_fp64)));
  /* Only the cycles in which the tensor cores wait can be the memory's. */
  return (WsActivity){&total->counters, result->gpu.sm.clock_mhz, (double)total->cycles,
                      (double)MIN(total->launch_cycles, total->cycles),
                      CLAMP(MIN(busiest * busiest, 2 * (1 - tensor)), 0, WS_MOST_MEMORY_SHARE)};
}
