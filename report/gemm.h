/* Simulated GEMMs as text and JSON. */
#pragma once

#include "base/json.h"
#include "sim/gemm/gemm.h"

/* One GEMM and what goes with it. */
typedef struct {
  GPtrArray *ranking; /* WsGemmResult, the fastest first; just one unless it was tuned */
  bool tuned;
  double measured_us; /* from a profiler's printout; else 0 */
} WsGemmReport;

/* The first in full, or a table where there are several. */
void ws_report_gemms_text(FILE *out, const WsGemmReport *reports, unsigned count);
/* One object: the first GEMM's, with all of them under `results` where they were measured. */
void ws_report_gemms_json(FILE *out, const WsGemmReport *reports, unsigned count);
/* The result's members and those that a GEMM adds, into an object that the caller has begun. */
void ws_report_gemm_members(WsJson *json, const WsGemmResult *gemm);
