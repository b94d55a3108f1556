/* Two-level round-robin (Narasiman et al., MICRO 2011): take turns within one group of warps until all of it
 * has stalled, so that the groups reach their long waits at different times. */
#include "sm_models/scheduler.h"

static unsigned pick(const WsSchedulerView *view) {
  uint64_t group = UINT64_MAX >> (64 - view->group_size) << (view->last - view->last % view->group_size);
  return ws_next_in_turn(view->ready & group ? view->ready & group : view->ready, view->last);
}

const WsSchedulerPolicy ws_scheduler_two_level = {"two-level", pick};
