/* Puts the approximations behind a run into its warnings. */
#pragma once

#include "sim/result.h"
#include "sm_models/core/program.h"
#include "traces/workload.h"

void ws_note_kernel_caveats(WsResult *result, const WsProgram *program);
void ws_note_run_caveats(WsResult *result, const WsWorkload *workload);
