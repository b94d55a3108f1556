/* Chooses the samples that stand for a GEMM within a budget of host time. They differ only in how many waves
 * or steps they have, so a weighted sum of them extends each difference over those left out. */
#pragma once

#include "sim/gemm/reuse.h"
#include "sim/gemm/scale_model.h"

#define WS_GEMM_MAX_TERMS 6

typedef struct {
  WsGemmSampleRun sample_run;
  double weight; /* may be negative */
} WsGemmTerm;

typedef struct {
  WsScaleModel model;                  /* on which they run */
  WsGemmTerm terms[WS_GEMM_MAX_TERMS]; /* the first stands for the launch */
  unsigned count;
} WsGemmSamplePlan;

/* `effort` is in seconds of an ordinary host, counted from instructions and cache lines. */
bool ws_gemm_fits_budget(const WsGemmJob *job, double effort);
/* The samples borrow `reuse`. */
void ws_gemm_plan_samples(const WsGemmJob *job, const WsGemmReuse *reuse, double effort,
                          WsGemmSamplePlan *samples);
