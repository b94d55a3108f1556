/* Greedy then oldest: stay on a warp until it stalls, then take the one that has been resident longest. */
#include "sm_models/scheduler.h"

static unsigned pick(const WsSchedulerView *view) {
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

const WsSchedulerPolicy ws_scheduler_gto = {"gto", pick};
