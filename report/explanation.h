/* A kernel's explanation as JSON and as text. */
#pragma once

#include "base/json.h"
#include "sim/result.h"

/* Members of the kernel's object: `explanation`, and the figures behind it. */
void ws_json_explanation(WsJson *json, const WsGpu *gpu, const WsKernelResult *kernel);
/* Of each kernel whose limits were lifted. If there is none, of the longest; but a GEMM has an explanation
 * and advice of its own. */
void ws_print_explanations(FILE *out, const WsResult *result, bool of_gemm);
