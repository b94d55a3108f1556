/* Reads what cutlass_profiler prints: its text report, its CSV, or both pasted together. */
#pragma once

#include "generators/gemm/request.h"

typedef struct {
  unsigned line;
  GArray *options; /* WsGemmOption */
  double runtime_us;
} WsProfiledGemm;

typedef struct {
  GArray *gemms;    /* WsProfiledGemm; one that is in both the text and the CSV is listed once */
  unsigned skipped; /* results without a run time, or of other providers */
  GStringChunk *texts;
} WsPrintout;

/* Fails if the file holds no result. */
WsPrintout *ws_printout_read(const char *path, GError **error);
void ws_printout_free(WsPrintout *printout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsPrintout, ws_printout_free)
