/* Chooses the excerpts that stand for a GEMM within a budget of host time. They differ only in how many waves
 * or steps they have, so a weighted sum of them extends each difference over those left out. */
#pragma once

#include "sim/gemm/reuse.h"
#include "sim/gemm/scale_model.h"

#define WS_GEMM_MAX_TERMS 6

typedef struct {
  WsGemmScene scene;
  double weight; /* may be negative */
} WsGemmTerm;

typedef struct {
  WsScaleModel model;                  /* on which they run */
  WsGemmTerm terms[WS_GEMM_MAX_TERMS]; /* the first stands for the launch */
  unsigned count;
} WsGemmExcerpts;

/* `effort` is in seconds of an ordinary host, counted from instructions and cache lines. */
bool ws_gemm_fits_budget(const WsGemmJob *job, double effort);
/* The excerpts borrow `reuse`. */
void ws_gemm_choose_excerpts(const WsGemmJob *job, const WsGemmReuse *reuse, double effort,
                             WsGemmExcerpts *excerpts);
