/* A kernel's WsKernelDetail in three forms. */
#pragma once

#include "base/json.h"
#include "sim/result.h"

/* The object "detail", for the page. */
void ws_report_detail_json(WsJson *json, const WsKernelDetail *detail);
/* The timelines of all kernels that have one, in the Trace Event Format that Perfetto opens. */
void ws_report_perfetto(FILE *out, const WsResult *result);

typedef struct {
  uint64_t from; /* the first cycle; UINT64_MAX for that of the first issue */
  unsigned cycles, columns;
} WsPipelineView;

/* A cycle-by-warp diagram of the longest kernel that has a timeline. */
void ws_report_pipeline(FILE *out, const WsResult *result, WsPipelineView view);

/* An instruction's opcode with its modifiers, such as "LDG.E.64". The caller frees it. */
char *ws_span_opcode(const WsKernelDetail *detail, const WsSpan *span);
