/* As NVIDIA GPUs are thought to be. */
#include "mem/cache/prefetch/prefetcher.h"

WS_MECHANISM(no_prefetch, .kind = WS_KIND_PREFETCHER, .name = "none", .help = "Nothing is prefetched",
             .ops = &(const WsPrefetcherOps){NULL});
