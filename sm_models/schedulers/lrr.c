/* Loose round-robin: the next ready warp after the one that issued last. */
#include "sm_models/schedulers/scheduler.h"

static unsigned pick(WsInstance *self, const WsSchedulerView *view) {
  (void)self;
  return ws_next_in_turn(view->ready, view->last);
}

WS_MECHANISM(lrr, .kind = WS_KIND_SCHEDULER, .name = "lrr", .help = "Takes the ready warps in turn",
             .ops = &(const WsSchedulerOps){.pick = pick});
