/* Instructions that wait for answers from outside the SM, and what their last answer sets off. */
#pragma once

#include "sm_models/core/state.h"

/* Returns the index that names the issuing instruction's operation, which ends with its last answer. */
uint32_t ws_operation_begin(WsSm *sm, WsWarp *warp, WsPurpose purpose, uint32_t answers);
void ws_operation_answer(WsSm *sm, uint32_t index, uint64_t cycle);
