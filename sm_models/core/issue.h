/* The hot loop: each sub-core issues from its ready warps, and every warp-cycle and issue slot is counted
 * under one reason. Nothing is looked at in a cycle in which it cannot act. */
#pragma once

#include "sm_models/core/state.h"

/* Stops early at an event, which the caller handles before any issue in its cycle. */
void ws_issue_until(WsSm *sm, uint64_t end);
