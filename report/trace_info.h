/* What a trace holds, without simulating it. Every record is read, so this also checks the trace. */
#pragma once

#include "traces/workload.h"

#include <stdio.h>

typedef struct {
  bool json;
  bool code; /* list each kernel's instructions with their execution counts */
} WsInfoOptions;

gboolean ws_report_trace_info(FILE *out, WsWorkload *workload, const WsInfoOptions *options, GError **error);
