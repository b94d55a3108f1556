/* The units of an SM. sm.c lists them; core/unit.h is their interface. */
#pragma once

#include "sm_models/core/unit.h"

extern const WsSmUnit ws_unit_barrier, ws_unit_claims, ws_unit_constant, ws_unit_copy_groups,
    ws_unit_grid_dependency, ws_unit_lsu, ws_unit_mbarrier, ws_unit_registers, ws_unit_sleep, ws_unit_tcgen05,
    ws_unit_tma, ws_unit_tmem, ws_unit_wgmma;
