/* NANOSLEEP. */
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

static void go_to_sleep(WsSm *sm, WsWarp *warp) {
  enum { LONGEST_NS = 1000000 }; /* as the PTX manual states */
  const int32_t *nanoseconds = ws_payload(warp, int32_t);
  if (nanoseconds)
    ws_warp_hold(sm, warp,
                 sm->now + (uint64_t)(CLAMP(*nanoseconds, 0, LONGEST_NS) * sm->gpu->sm.clock_mhz / 1000),
                 WS_STALL_sleeping);
}

const WsSmUnit ws_unit_sleep = {.issue[WS_OP_SLEEP] = go_to_sleep};
