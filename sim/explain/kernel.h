/* Why any kernel takes the time that it does. */
#pragma once

#include "sim/explain/figures.h"
#include "sim/explain/lifts.h"
#include "sim/explain/lines.h"
#include "sim/explain/roles.h"

typedef struct {
  const char *topic;
  char *text;
} WsFinding;

typedef struct {
  WsRoofline roofline;
  WsWaves waves;
  GArray *roles, *lines; /* NULL unless the kernel's waits were timed */
  GArray *findings;      /* WsFinding: all of it in words, from the verdict to the advice */
} WsExplanation;

/* Simulates nothing. */
WsExplanation ws_explain_kernel(const WsGpu *gpu, const WsKernelResult *kernel);
void ws_explanation_clear(WsExplanation *explanation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsExplanation, ws_explanation_clear)
