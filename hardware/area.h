/* An estimate of the die area that a config would take, without spare units. */
#pragma once

#include "hardware/gpu.h"

/* Square millimetres. */
typedef struct {
  double lanes, tensor, sm_storage, sm_control, l2, dram_interface, uncore;
  double total;
} WsArea;

WsArea ws_area(const WsGpu *gpu);
