/* Energy from activity, and power modes. */
#pragma once

#include "hardware/counters.h"
#include "hardware/gpu.h"

/* Some of a kernel's time always follows the SM clock. */
#define WS_MOST_MEMORY_SHARE 0.9

/* Joules. */
typedef struct {
  double tensor, sm, shared, l2; /* these follow the square of the core voltage */
  double dram, background;
  double total;
} WsEnergy;

WsEnergy ws_energy(const WsGpu *gpu, const WsCounters *counters, double clock_mhz, double seconds);

/* Applies one of power.modes, named in any letter case. L2's clock follows the SM's. */
gboolean ws_gpu_set_power_mode(WsGpu *gpu, const char *name, GError **error);
