/* Lab 17 starts here: so far, it asks for the line that lies ahead.steps lines on. */
#include "mem/cache/prefetch/prefetcher.h"

/* self->state points to `state_bytes` that are this SM's own, and zero at first. */
static unsigned hear(WsInstance *self, const WsCacheEvent *read, uint64_t addresses[WS_MAX_PREFETCHES]) {
  addresses[0] = read->address + 128 * (uint64_t)self->keys[0];
  return 1;
}

static const WsMechanismKey keys[] = {{"ahead.steps", 1, 1, 1024, "steps", "How far ahead"}, {0}};

WS_MECHANISM(ahead, .kind = WS_KIND_PREFETCHER, .name = "ahead", .ops = &(const WsPrefetcherOps){hear},
             .state_bytes = 0, .keys = keys);
