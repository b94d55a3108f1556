/* What lies behind the public types. */
#pragma once

#include "base/error.h"
#include "sim/gemm/gemm.h"

#include <warpsim/warpsim.h>

struct WarpsimGpu {
  WsGpu gpu;
};

struct WarpsimWorkload {
  char *trace; /* NULL for a GEMM */
  char *kernel, *launches, *cubin;
  GArray *gemm_options; /* WsGemmOption */
  GStringChunk *strings;
};

/* Passes `fault` on to the caller and returns false; returns true if it is NULL. */
bool ws_library_report(GError *fault, WarpsimError **error);
#define ws_library_fail(error, ...) \
  ws_library_report(g_error_new(WS_ERROR, WS_ERROR_INPUT, __VA_ARGS__), error)

/* Exactly one of `trace` and `gemm` is given, and taken over. */
WarpsimResult *ws_library_result(WsResult *trace, WsGemmResult *gemm);
WarpsimResult *ws_library_run(const WsGpu *gpu, const WarpsimWorkload *workload, const WsRunOptions *options,
                              GError **error);
