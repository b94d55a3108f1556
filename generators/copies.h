/* Copies and memsets within the GPU, which CUDA runs as kernels of its own. */
#pragma once

#include "hardware/gpu.h"
#include "traces/workload.h"

/* Plays `source`, with a generated kernel for each such copy between two consecutive launches. Those of the
 * program's set-up, or among launches that were left out, stay untimed. Neither argument is taken over. */
WsWorkload *ws_workload_with_timed_copies(WsWorkload *source, const WsGpu *gpu);
