/* As found among the warps of one CTA (Huerta et al., "Analyzing Modern NVIDIA GPU cores", 2025): stay on a
 * warp until it stalls or its instruction yields, then take the one in the highest slot. */
#include "sm_models/schedulers/scheduler.h"

static unsigned pick(WsInstance *self, const WsSchedulerView *view) {
  (void)self;
  uint64_t last = 1ULL << view->last;
  uint64_t choices = view->ready & last && !view->last_yielded ? last : view->ready & ~last;
  return 63 - (unsigned)__builtin_clzll(choices);
}

WS_MECHANISM(greedy_youngest, .kind = WS_KIND_SCHEDULER, .name = "greedy-youngest",
             .help = "Stays on a warp until it stalls or yields, then takes the one in the highest slot",
             .ops = &(const WsSchedulerOps){.pick = pick});
