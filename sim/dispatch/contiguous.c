/* Distributed CTA scheduling (Arunkumar et al., ISCA 2017): each partition works through a range of the grid
 * of its own, so that CTAs that share data share a die. One that is done takes from the range that has most
 * left. */
#include "sim/dispatch/dispatcher.h"

enum { KERNELS = 128, PARTITIONS = 16 };

typedef struct {
  uint64_t next[KERNELS][PARTITIONS];
} GridRanges;

static uint64_t start_of(const WsDispatchView *view, unsigned partition) {
  return view->ctas / view->partitions * partition +
         view->ctas % view->partitions * partition / view->partitions;
}

static uint64_t choose(WsInstance *self, const WsDispatchView *view, unsigned sm, uint64_t placed) {
  uint64_t *next = ((GridRanges *)self->state)->next[view->kernel];
  for (unsigned i = 0; !placed && i < view->partitions; i++)
    next[i] = start_of(view, i);
  unsigned range = view->gpc_of_sm[sm] % view->partitions;
  if (next[range] < start_of(view, range + 1))
    return next[range]++;
  for (unsigned i = 0; i < view->partitions; i++)
    if (start_of(view, i + 1) - next[i] > start_of(view, range + 1) - next[range])
      range = i;
  self->counters[0]++;
  return next[range]++;
}

static const WsMechanismCounter counters[] = {{"stolen_ctas", "CTAs that ran outside their own partition"},
                                              {0}};

WS_MECHANISM(contiguous, .kind = WS_KIND_DISPATCHER, .name = "contiguous",
             .help = "Each partition gets its own range of the grid",
             .ops = &(const WsDispatcherOps){.choose = choose}, .state_bytes = sizeof(GridRanges),
             .counters = counters);
