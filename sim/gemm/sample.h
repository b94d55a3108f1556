/* Times a planned GEMM: the whole of it where that fits a budget of host time, and else from samples. */
#pragma once

#include "sim/gemm/launches.h"

/* `effort` is about how many seconds it may take; it is ignored unless the job's options allow sampling. With
 * split-K, `reduction` gets the second kernel's result. */
gboolean ws_gemm_measure(const WsGemmJob *job, double effort, WsGemmMeasurement *measurement,
                         WsKernelResult **reduction, GError **error);
