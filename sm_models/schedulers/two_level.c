/* Two-level round-robin (Narasiman et al., MICRO 2011): take turns within one group of warps until all of it
 * has stalled, so that the groups reach their long waits at different times. */
#include "sm_models/schedulers/scheduler.h"

static unsigned pick(WsInstance *self, const WsSchedulerView *view) {
  unsigned size = (unsigned)self->keys[0];
  uint64_t group = UINT64_MAX >> (64 - size) << (view->last - view->last % size);
  return ws_next_in_turn(view->ready & group ? view->ready & group : view->ready, view->last);
}

static const WsMechanismKey keys[] = {
    {"sm.scheduler_group", 4, 1, 64, "warps", "Warps in a group of the two-level scheduler",
     "assumed: half of a typical sub-core's warps"},
    {0},
};

WS_MECHANISM(two_level, .kind = WS_KIND_SCHEDULER, .name = "two-level",
             .help = "Takes turns within a group of warps until all of it has stalled",
             .ops = &(const WsSchedulerOps){.pick = pick}, .keys = keys);
