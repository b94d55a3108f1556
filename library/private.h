/* What lies behind the public types. */
#pragma once

#include "base/error.h"
#include "library/job.h"

#include <warpsim/warpsim.h>

struct WarpsimGpu {
  WsGpu gpu;
  WsRegistry **plugins; /* a counted box, which results share; NULL without plug-ins */
};

void ws_library_release_plugins(WsRegistry **plugins);

typedef struct {
  WarpsimProgress *progress; /* may be NULL */
  void *data;
} WsApiWatcher;

/* Fails if the watcher asks to stop. */
gboolean ws_library_go_on(const WsApiWatcher *watcher, double done, double total, GError **error);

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

/* Reports any earlier failure to write. */
bool ws_library_flush(FILE *out, WarpsimError **error);

/* Takes over `done`. */
WarpsimResult *ws_library_result(WsJobResult *done, const WarpsimGpu *gpu);
/* Describes the workload in a job from ws_job_new(). */
gboolean ws_library_describe(const WarpsimWorkload *workload, WsJob *job, WsWarnings *warnings,
                             GError **error);
