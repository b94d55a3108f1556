/* Greedy then oldest: stay on a warp until it stalls, then take the one that has been resident longest. */
#include "sm_models/schedulers/scheduler.h"

WS_MECHANISM(gto, .kind = WS_KIND_SCHEDULER, .name = "gto",
             .help = "Stays on a warp until it stalls, then takes the oldest",
             .ops = &(const WsSchedulerOps){.pick = ws_greedy_then_oldest});
