/* Picks kernels as a library would: from a fixed menu, by a rule of thumb. */
#pragma once

#include "generators/gemm/plan.h"
#include "generators/gemm/request.h"

/* Up to `count` WsGemmPlan that agree with all that the request fixes, the likeliest best first, no two with
 * the same tile and schedule. If there is none, the error names the limit and a choice that fits. */
GArray *ws_gemm_candidates(const WsGpu *gpu, const WsGemmRequest *request, unsigned count, GError **error);

/* The design as the flags of `warpsim gemm`. The caller frees it. */
char *ws_gemm_design_flags(const WsGemmPlan *plan);

/* If the request names a tile, and `plan` has defaults for which the menu has a clearly better choice: that
 * choice as flags, for the caller to free. Else NULL. */
char *ws_gemm_better_than_defaults(const WsGpu *gpu, const WsGemmRequest *request, const WsGemmPlan *plan);
