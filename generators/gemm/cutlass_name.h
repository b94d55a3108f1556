/* The names that cutlass_profiler gives its kernels, in the 2.x and 3.x styles. */
#pragma once

#include "generators/gemm/plan.h"

/* The 2.x library builds all its kernels with GemmIdentityThreadblockSwizzle<8>. */
#define WS_CUTLASS_2_SWIZZLE 8

/* As ws_gemm_parse_type(), but tensor-core kernels that take f32 round it to tf32. */
gboolean ws_gemm_parse_cutlass_type(const char *name, WsType *type, GError **error);
/* Sets the types, layouts and design that the name states, and leaves the rest. */
gboolean ws_gemm_parse_kernel_name(const char *name, WsGemmProblem *problem, WsGemmDesign *design,
                                   GError **error);
/* The caller frees it. */
char *ws_gemm_kernel_name(const WsGemmPlan *plan);
