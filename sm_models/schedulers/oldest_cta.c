/* As measured on an H100: of CTAs that compete for a pipe the oldest
 * runs nearly as fast as alone, while the warps of one CTA advance together. A warp keeps the slot for as
 * long as it can issue in every cycle and does not yield. */
#include "sm_models/schedulers/scheduler.h"

static unsigned pick(WsInstance *self, const WsSchedulerView *view) {
  (void)self;
  uint64_t last = 1ULL << view->last;
  if (view->ready & last && !view->last_yielded)
    return view->last;
  const uint64_t *warps = view->cta_warps;
  while (!(*warps & view->ready))
    warps++;
  return ws_next_in_turn(*warps & view->ready, view->last);
}

WS_MECHANISM(oldest_cta, .kind = WS_KIND_SCHEDULER, .name = "oldest-cta",
             .help = "Stays on a warp until it stalls or yields, then takes turns among the oldest CTA's",
             .ops = &(const WsSchedulerOps){.pick = pick});
