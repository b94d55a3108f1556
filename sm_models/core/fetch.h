/* The instruction caches (one in each sub-core, one in the SM) and the constant cache. */
#pragma once

#include "sm_models/core/state.h"

/* These return false if the warp now waits for a miss. */
bool ws_fetch_instruction(WsSm *sm, WsWarp *warp);
bool ws_fetch_constant(WsSm *sm, WsWarp *warp);

/* The address of the line that holds `offset` (bank << 16 | offset in the bank). */
uint64_t ws_constant_line(const WsProgram *program, uint64_t offset);
/* Returns whether the line is there, and asks for it unless it is on its way. */
bool ws_fetch_line(WsSm *sm, const WsWarp *warp, uint64_t address, bool constant);
/* A line has arrived. */
void ws_fetch_fill(WsSm *sm, const WsEvent *answer);
