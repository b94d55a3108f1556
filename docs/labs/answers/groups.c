/* Warps take turns within a group. Only when none of that group is ready does the next group get its turn. */
#include "sm_models/schedulers/scheduler.h"

static unsigned pick(WsInstance *self, const WsSchedulerView *view) {
  unsigned size = (unsigned)self->keys[0];
  uint64_t group = (UINT64_MAX >> (64 - size)) << (view->last / size * size);
  self->counters[0] += !(view->ready & group);
  return ws_next_in_turn(view->ready & group ? view->ready & group : view->ready, view->last);
}

static const WsMechanismKey keys[] = {{"groups.size", 4, 1, 64, "warps", "Warps in a group"}, {0}};
static const WsMechanismCounter counters[] = {{"switches", "changes of group"}, {0}};

WS_MECHANISM(groups, .kind = WS_KIND_SCHEDULER, .name = "groups",
             .ops = &(const WsSchedulerOps){.pick = pick}, .keys = keys, .counters = counters);
