/* Simulates a GEMM with no trace: picks a kernel, finds the clock that the power limit allows, samples if the
 * options permit, and explains the outcome. Independent calls may run on different threads at once. */
#pragma once

#include "generators/gemm/plan.h"
#include "generators/gemm/request.h"
#include "hardware/power.h"
#include "sim/simulate.h"

/* Seconds of host time, for WsGemmRequest.effort. The quick one suits sweeps. */
#define WS_GEMM_DEFAULT_EFFORT 2.0
#define WS_GEMM_QUICK_EFFORT 0.4
/* The kernels that tuning simulates. */
#define WS_GEMM_TUNED_CANDIDATES 8

/* One step on the way from the advertised rate to the simulated one. */
typedef struct {
  const char *name;
  double factor; /* on the step before; 1 for the first */
  double tflops; /* after it */
  char *text;
} WsGemmStep;

typedef struct {
  WsResult *result; /* its `gpu` has the clock that the GEMM ran at */
  WsGemmPlan plan;
  char *flags; /* of `warpsim gemm`, for this kernel */
  double time_us;
  double tflops;            /* dense-equivalent; TOPS for integers */
  double peak_tflops;       /* for this type, sparse or not as asked, at that clock */
  double advertised_tflops; /* for this type, with sparsity, at the data sheet's clock */
  WsEnergy energy;
  double watts;
  double limit_watts;  /* if that held the clock down; else 0 */
  double cold_time_us; /* if it is quick only because its operands stay in L2; else 0 */
  GArray *steps;       /* WsGemmStep */
  char *advice;        /* the change that would help most */
} WsGemmResult;

/* `options->sample` allows sampling. With WS_CACHE_WARM it is one launch of a long loop. */
WsGemmResult *ws_gemm_simulate(const WsGpu *gpu, const WsGemmRequest *request, const WsRunOptions *options,
                               GError **error);
void ws_gemm_result_free(WsGemmResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsGemmResult, ws_gemm_result_free)

/* Simulates the `count` likeliest kernels. Returns their WsGemmResult, the fastest first. */
GPtrArray *ws_gemm_tune(const WsGpu *gpu, const WsGemmRequest *request, const WsRunOptions *options,
                        unsigned count, GError **error);
