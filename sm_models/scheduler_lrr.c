/* Loose round-robin: the next ready warp after the one that issued last. */
#include "sm_models/scheduler.h"

static unsigned pick(const WsSchedulerView *view) {
  return ws_next_in_turn(view->ready, view->last);
}

const WsSchedulerPolicy ws_scheduler_lrr = {"lrr", pick};
