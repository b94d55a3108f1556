/* First-ready, first come, first served (Rixner et al., ISCA 2000): the request that can start soonest; of
 * those, one for an open row; of those, the oldest. */
#include "mem/dram/controller.h"

static unsigned pick(WsInstance *self, const WsDramView *view) {
  (void)self;
  unsigned best = 0;
  uint64_t best_rank = UINT64_MAX;
  for (unsigned i = 0; i < view->count && best_rank > 2 * view->bus_free; i++) {
    uint64_t rank = 2 * ws_dram_start(view, &view->requests[i]) + !ws_dram_hits(view, &view->requests[i]);
    best = rank < best_rank ? i : best;
    best_rank = rank < best_rank ? rank : best_rank;
  }
  return best;
}

WS_MECHANISM(fr_fcfs, .kind = WS_KIND_DRAM_SCHEDULER, .name = "fr-fcfs",
             .help = "Ready requests for open rows go first, and then the oldest",
             .ops = &(const WsDramSchedulerOps){pick});
