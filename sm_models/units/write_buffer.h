/* Stores to an incomplete line wait here for others to the same line, so that the fields of a struct reach L2
 * together. A line leaves when it is complete, when it is read, when it is the oldest and room is needed, or
 * after l1.write_timeout. */
#pragma once

#include "sm_models/core/state.h"

/* Takes a store that has passed the tags. It uses at most one of L1's write credits. */
void ws_write_buffer_add(WsSm *sm, const WsEvent *store, WsByteMask bytes, bool may_wait);
/* A load must not overtake a store, so it sends the line on. */
void ws_write_buffer_order(WsSm *sm, const WsEvent *load);
/* Sends all lines, none before `cycle`. */
void ws_write_buffer_flush(WsSm *sm, uint64_t cycle);
void ws_write_buffer_time_out(WsSm *sm, const WsEvent *timer);
