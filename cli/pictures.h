/* The flags that ask `run` and `gemm` for pictures, and the writing of them. */
#pragma once

#include "base/output_file.h"
#include "cli/run_flags.h"
#include "report/detail.h"
#include "sim/gemm/gemm.h"

/* Start from zero. */
typedef struct {
  char *html, *timeline, *cycles;
  gboolean pipeline, detail, explain;
  int sm, spans;
  WsPipelineView view;
  WsOutputFile *page, *trace;
} WsPictures;

void ws_pictures_clear(WsPictures *pictures);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsPictures, ws_pictures_clear)

void ws_pictures_add_flags(WsPictures *pictures, GOptionContext *context);
/* After parsing: opens the files, and has the simulation record what they need. */
gboolean ws_pictures_prepare(WsPictures *pictures, const WsRunFlags *flags, WsJob *job, GError **error);
/* Writes the files. `gemm` may be NULL. */
gboolean ws_pictures_save(WsPictures *pictures, const WsResult *result, const WsGemmResult *gemm,
                          GError **error);
/* Prints the issue diagram, if it was asked for. */
void ws_pictures_print(const WsPictures *pictures, const WsResult *result);
