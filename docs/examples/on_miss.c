/* A plug-in: a prefetcher that, on a miss, asks for the line a fixed distance ahead. docs/mechanisms.md
 * builds and sweeps it. */
#include "mem/cache/prefetch/prefetcher.h"

static unsigned hear(WsInstance *self, const WsCacheEvent *read, uint64_t addresses[WS_MAX_PREFETCHES]) {
  if (read->outcome != WS_CACHE_MISS)
    return 0;
  self->counters[0]++;
  addresses[0] = read->address + 128 * (uint64_t)self->keys[0];
  return 1;
}

static const WsMechanismKey keys[] = {{"on_miss.distance", 1, 1, 4096, "lines", "How far ahead"}, {0}};
static const WsMechanismCounter counters[] = {{"misses", "misses that it heard of"}, {0}};

WS_MECHANISM(on_miss, .kind = WS_KIND_PREFETCHER, .name = "on-miss", .ops = &(const WsPrefetcherOps){hear},
             .keys = keys, .counters = counters);
