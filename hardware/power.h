/* Energy from activity, and power modes. */
#pragma once

#include "hardware/counters.h"
#include "hardware/gpu.h"

/* Joules. */
typedef struct {
  double tensor, sm, shared, l2; /* these follow the square of the core voltage */
  double dram, background;
  double total;
} WsEnergy;

/* `tensor_bits` is the width of the tensor cores' inputs, halved for sparse work. */
WsEnergy ws_energy(const WsGpu *gpu, const WsCounters *counters, double tensor_bits, double clock_mhz,
                   double seconds);

/* Applies one of power.modes, named in any letter case. L2's clock follows the SM's. */
gboolean ws_gpu_set_power_mode(WsGpu *gpu, const char *name, GError **error);
