/* What the issuing instruction's addresses come to. Strided and patterned accesses recur with another base,
 * so their outcome is remembered. */
#pragma once

#include "mem/banks.h"
#include "mem/coalescer.h"
#include "sm_models/core/state.h"
#include "sm_models/sm.h"

/* For global and local memory. */
void ws_access_footprint(WsSm *sm, const WsWarp *warp, const WsAccess *access, unsigned width,
                         WsFootprint *footprint);
WsBankCost ws_access_bank_cost(WsSm *sm, const WsWarp *warp, const WsAccess *access, unsigned width,
                               WsBankMode mode);
