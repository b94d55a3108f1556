/* Puts the approximations behind a run into its warnings. */
#pragma once

#include "sim/result.h"
#include "sm_models/core/program.h"
#include "traces/workload.h"

void ws_note_kernel_caveats(WsResult *result, const WsProgram *program);
/* The name of a scheduler or a prefetcher of this GPU that learns as it runs, or NULL. What a sample skips
 * does not teach it. */
const char *ws_learning_mechanism(const WsGpu *gpu);
void ws_note_run_caveats(WsResult *result, const WsWorkload *workload);
