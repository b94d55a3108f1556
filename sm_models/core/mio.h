/* The memory input/output path: the sub-cores' queues and buses into the load/store unit, and shared memory's
 * banks. */
#pragma once

#include "sm_models/core/state.h"

/* Passes the issuing instruction through shared memory, and returns the cycle of its last wavefront. */
uint64_t ws_mio_use_shared(WsSm *sm, WsWarp *warp, unsigned wavefronts);
/* The same for an access from another SM, at `tick` or later. Returns the cycle of its first wavefront. */
uint64_t ws_mio_use_banks(WsSm *sm, WsCounters *counters, uint64_t tick, unsigned wavefronts);

/* Puts the issuing instruction in its queue until `leave_time`, and returns its entry. */
uint32_t ws_mio_enter(const WsSm *sm, WsWarp *warp, uint64_t leave_time);
/* For an operation that entered with WS_NEVER: its last request leaves the queue at `cycle`. */
void ws_mio_leave(WsSm *sm, uint32_t operation_index, uint64_t cycle);
/* Takes the sub-core's bus and the unit for the issuing instruction, and returns the tick of its turn. */
uint64_t ws_mio_take_turn(WsSm *sm, WsWarp *warp, unsigned wavefronts);

/* From an instruction's first wavefront on the sub-core's bus to its last. */
static inline uint64_t ws_mio_bus_cycles(const WsSm *sm, unsigned wavefronts) {
  return ws_cycle_of((wavefronts - 1) * sm->sub_core_lsu_ticks);
}
