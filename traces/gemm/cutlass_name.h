/* The names that cutlass_profiler gives its kernels, in the 2.x and 3.x styles. */
#pragma once

#include "traces/gemm/plan.h"

/* Sets the types, layouts and design that the name states, and leaves the rest. */
gboolean ws_gemm_parse_kernel_name(const char *name, WsGemmProblem *problem, WsGemmDesign *design,
                                   GError **error);
/* The caller frees it. */
char *ws_gemm_kernel_name(const WsGemmPlan *plan);
