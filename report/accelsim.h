/* Statistics under the names that Accel-Sim's scripts parse. */
#pragma once

#include "sim/result.h"

#include <stdio.h>

/* Start with `WsAccelsimLog log = {.out = stream}`. */
typedef struct {
  FILE *out;
  gint64 started;
  uint64_t kernels, cycles;
  WsCounters totals;
} WsAccelsimLog;

void ws_accelsim_log_begin(WsAccelsimLog *log);
/* In launch order. */
void ws_accelsim_log_kernel(WsAccelsimLog *log, const WsGpu *gpu, const WsKernelResult *kernel);
/* The lines by which the scripts tell that a run succeeded. Warnings go to `warnings_out`, as the scripts
 * take some words in a log for a crash. */
void ws_accelsim_log_end(const WsAccelsimLog *log, const WsWarnings *warnings, FILE *warnings_out);
