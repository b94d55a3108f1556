/* A job is a GPU, a workload and options. Every command, a sweep's point and the C API describe one and run
 * it here. Independent jobs may run on different threads at once. */
#pragma once

#include "sim/gemm/gemm.h"
#include "traces/open.h"

/* It owns nothing. Start from ws_job_new(). */
typedef struct {
  WsGpu gpu;
  const char *trace;       /* NULL for a GEMM */
  WsOpenOptions selection; /* of the trace's kernels */
  WsWorkload *workload;    /* the trace, if the caller has opened it; else NULL */
  WsGemmRequest gemm;
  bool tune;          /* simulate and rank the GEMM's likeliest kernels */
  bool sustained;     /* the clock is from ws_job_sustain() */
  bool explain;       /* simulate the longest kernels again, with one limit lifted at a time */
  bool explain_small; /* the same, for those that take about a second at most */
  bool exact;         /* those runs too are not sampled */
  WsRunOptions options;
  const WsWarnings *warnings; /* from describing the job, for its result; may be NULL */
} WsJob;

typedef struct {
  WsResult *result;
  GPtrArray *ranking; /* of a GEMM: WsGemmResult, the fastest first, which owns `result`. Else NULL */
} WsJobResult;

/* With the usual options: a trace runs as a program does, and a GEMM as a sampled timing loop. */
WsJob ws_job_new(const char *trace);
/* An option by name: "threads", "cache", "sample", "detail", "explain", "sustained" or "tune". */
gboolean ws_job_set(WsJob *job, const char *option, const char *value, GError **error);

/* Opens the trace as the job would. */
WsWorkload *ws_job_open_trace(const WsJob *job, GError **error);
/* Adds the paths of the files that the workload is read from. */
gboolean ws_job_list_files(const WsJob *job, GPtrArray *paths, GError **error);

/* Lowers the clock of a trace's job to what the power limit allows if it runs in a loop. That takes one or
 * two sampled runs. A GEMM finds its clock as it runs. */
gboolean ws_job_sustain(WsJob *job, GError **error);
WsJobResult *ws_job_run(const WsJob *job, GError **error);
void ws_job_result_free(WsJobResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsJobResult, ws_job_result_free)

/* NULL for a trace. */
static inline const WsGemmResult *ws_job_gemm(const WsJobResult *result) {
  return result->ranking ? result->ranking->pdata[0] : NULL;
}
