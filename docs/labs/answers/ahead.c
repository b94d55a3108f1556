/* Learns the step between each warp's reads, and once it has seen it twice, asks for a line some steps ahead.
 */
#include "mem/cache/prefetch/prefetcher.h"

typedef struct {
  uint64_t last, step;
} WarpHistory;

static unsigned hear(WsInstance *self, const WsCacheEvent *read, uint64_t addresses[WS_MAX_PREFETCHES]) {
  WarpHistory *warp = (WarpHistory *)self->state + read->requester.warp;
  uint64_t step = read->address - warp->last;
  bool steady = step == warp->step;
  *warp = (WarpHistory){read->address, step};
  addresses[0] = read->address + step * (uint64_t)self->keys[0];
  return steady;
}

static const WsMechanismKey keys[] = {{"ahead.steps", 1, 1, 1024, "steps", "How far ahead"}, {0}};

WS_MECHANISM(ahead, .kind = WS_KIND_PREFETCHER, .name = "ahead", .ops = &(const WsPrefetcherOps){hear},
             .state_bytes = 256 * sizeof(WarpHistory), .keys = keys);
