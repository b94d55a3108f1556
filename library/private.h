/* What lies behind the public types. */
#pragma once

#include "base/error.h"
#include "library/job.h"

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

/* Takes over `done`. */
WarpsimResult *ws_library_result(WsJobResult *done);
/* Describes the workload in a job from ws_job_new(). */
gboolean ws_library_describe(const WarpsimWorkload *workload, WsJob *job, WsWarnings *warnings,
                             GError **error);
