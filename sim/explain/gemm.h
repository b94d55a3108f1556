/* The way from the advertised rate to the simulated one, as factors that multiply out exactly. */
#pragma once

#include "sim/gemm/gemm.h"

/* Sets the peaks, the steps and the advice. `loop_stalls` are from ws_gemm_run(). */
void ws_gemm_explain(WsGemmResult *gemm, const WsGemmRequest *request,
                     const double loop_stalls[WS_STALL_COUNT]);
