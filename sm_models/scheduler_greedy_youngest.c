/* The policy closest to hardware (Huerta et al., "Analyzing Modern NVIDIA GPU cores", 2025): stay on a warp
 * until it stalls or its instruction yields, then take the one in the highest slot. */
#include "sm_models/scheduler.h"

static unsigned pick(const WsSchedulerView *view) {
  uint64_t last = 1ULL << view->last;
  uint64_t choices = view->ready & last && !view->last_yielded ? last : view->ready & ~last;
  return 63 - (unsigned)__builtin_clzll(choices);
}

const WsSchedulerPolicy ws_scheduler_greedy_youngest = {"greedy-youngest", pick};
