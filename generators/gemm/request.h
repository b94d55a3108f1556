/* A GEMM as a user asks for it, from named options: ours and cutlass_profiler's. */
#pragma once

#include "base/warnings.h"
#include "generators/gemm/problem.h"

#define WS_GEMM_MAX_OPERAND_SETS 4096

typedef struct {
  WsGemmProblem problem;
  WsGemmDesign design;
  uint32_t operand_sets;  /* that a timing loop takes in turns; 0 means 1 */
  bool dirty_l2;          /* a lone launch finds L2 full of written lines */
  double effort;          /* about how many seconds of host time a sampled run may take; 0 for the default */
  uint32_t full_sm_count; /* before a power mode switched some off; 0 for sm.count */
  WsGemmShape least_tile; /* the choice leaves out smaller tiles, and splits that get less of k */
} WsGemmRequest;

/* A name is matched without its leading dashes, in any letter case, with "-" or "_". */
typedef struct {
  const char *name, *value;
} WsGemmOption;

typedef enum {
  WS_OPTION_UNKNOWN,
  WS_OPTION_SWITCH, /* its value may be left out */
  WS_OPTION_VALUE,
} WsGemmOptionKind;

WsGemmOptionKind ws_gemm_option_kind(const char *name);

/* Applies a kernel name first, then the other options in order. `warnings` may be NULL. */
gboolean ws_gemm_apply_options(WsGemmRequest *request, const WsGemmOption *options, size_t count,
                               WsWarnings *warnings, GError **error);
