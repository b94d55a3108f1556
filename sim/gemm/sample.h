/* Times a planned GEMM within a budget of host time. Where the whole does not fit, it simulates, on a scale
 * model of the GPU, excerpts that differ only in how many waves or steps they have, and extends each
 * difference over those left out. */
#pragma once

#include "sim/gemm/launches.h"

/* `effort` is about how many seconds it may take; it is ignored unless the job's options allow sampling. With
 * split-K, `reduction` gets the second kernel's result. */
gboolean ws_gemm_measure(const WsGemmJob *job, double effort, WsGemmMeasurement *measurement,
                         WsKernelResult **reduction, GError **error);
