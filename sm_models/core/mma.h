/* mma.sync: a fixed-latency instruction on each sub-core's tensor pipe. */
#pragma once

#include "sm_models/core/program.h"

/* Returns its latency. */
unsigned ws_mma_plan(WsStep *step, WsStepCost *cost, const WsGpu *gpu, const WsInstruction *instruction);
const char *ws_mma_rate_key(WsType type, bool half_accumulator);
/* The key that is off or 0 but needed for the instruction, or NULL. */
const char *ws_mma_missing_key(const WsGpu *gpu, const WsInstruction *instruction);
