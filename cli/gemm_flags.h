/* The flags that describe a GEMM and the power it may draw, for every subcommand that simulates one. */
#pragma once

#include "cli/run_flags.h"
#include "generators/gemm/request.h"

/* Start from zero. */
typedef struct {
  GArray *options; /* WsGemmOption */
  GPtrArray *texts;
  char **rest; /* the other arguments, borrowed, ending with NULL */
  char *power_limit, *power_mode;
} WsGemmFlags;

void ws_gemm_flags_clear(WsGemmFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsGemmFlags, ws_gemm_flags_clear)

/* In place of ws_parse_flags(). It also takes cutlass_profiler's spellings, even as one pasted line. */
gboolean ws_gemm_flags_parse(WsGemmFlags *flags, GOptionContext *context, int *argc, char ***argv,
                             GError **error);
/* In place of ws_run_flags_load_gpu(). Also sets the request's `full_sm_count`. */
gboolean ws_gemm_flags_load_gpu(const WsGemmFlags *flags, WsRunFlags *run, WsGpu *gpu, WsGemmRequest *request,
                                GError **error);
/* Applies the flags to `request`, which must then have its sizes. `warnings` may be NULL. */
gboolean ws_gemm_flags_apply(const WsGemmFlags *flags, WsGemmRequest *request, WsWarnings *warnings,
                             GError **error);
