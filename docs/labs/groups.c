/* Lab 16 starts here: so far, all warps take turns. */
#include "sm_models/schedulers/scheduler.h"

/* self->keys[0] is groups.size, and self->counters[0] is `switches`. */
static unsigned pick(WsInstance *self, const WsSchedulerView *view) {
  (void)self;
  return ws_next_in_turn(view->ready, view->last);
}

static const WsMechanismKey keys[] = {{"groups.size", 4, 1, 64, "warps", "Warps in a group"}, {0}};
static const WsMechanismCounter counters[] = {{"switches", "changes of group"}, {0}};

WS_MECHANISM(groups, .kind = WS_KIND_SCHEDULER, .name = "groups",
             .ops = &(const WsSchedulerOps){.pick = pick}, .keys = keys, .counters = counters);
