/* Greedy then oldest: stay on a warp until it stalls, then take the one that has been resident longest. */
#include "sm_models/schedulers/scheduler.h"

static unsigned pick(WsInstance *self, const WsSchedulerView *view) {
  (void)self;
  if (view->ready >> view->last & 1)
    return view->last;
  unsigned oldest = (unsigned)__builtin_ctzll(view->ready);
  for (uint64_t rest = view->ready; rest; rest &= rest - 1) {
    unsigned warp = (unsigned)__builtin_ctzll(rest);
    if (view->arrival[warp] < view->arrival[oldest])
      oldest = warp;
  }
  return oldest;
}

WS_MECHANISM(gto, .kind = WS_KIND_SCHEDULER, .name = "gto",
             .help = "Stays on a warp until it stalls, then takes the oldest",
             .ops = &(const WsSchedulerOps){.pick = pick});
