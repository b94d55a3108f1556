/* First-ready, first come, first served (Rixner et al., ISCA 2000): the request that can start soonest; of
 * those, one for an open row; of those, the oldest. */
#include "mem/dram/controller.h"

static unsigned pick(WsInstance *self, const WsDramView *view) {
  (void)self;
  unsigned best = 0;
  uint64_t best_rank = UINT64_MAX;
  /* Once nothing that needs a new row can do better, the rest of the queue is searched only for hits. */
  uint64_t soonest_row = view->next_activate + view->activate;
  uint64_t best_miss = 2 * (soonest_row > view->bus_free ? soonest_row : view->bus_free) + 1;
  for (unsigned i = 0; i < view->count && best_rank > 2 * view->bus_free; i++) {
    while (best_rank <= best_miss && !ws_dram_hits(view, &view->requests[i]))
      if (++i == view->count)
        return best;
    uint64_t rank = 2 * ws_dram_start(view, &view->requests[i]) + !ws_dram_hits(view, &view->requests[i]);
    best = rank < best_rank ? i : best;
    best_rank = rank < best_rank ? rank : best_rank;
  }
  return best;
}

WS_MECHANISM(fr_fcfs, .kind = WS_KIND_DRAM_SCHEDULER, .name = "fr-fcfs",
             .help = "Ready requests for open rows go first, and then the oldest",
             .ops = &(const WsDramSchedulerOps){pick});
