/* A prefetcher. There is one instance for each SM. That of L1 hears the SM's loads, a line at a time. That of
 * L2 hears the reads that leave the SM, those of TMA included, each as a miss, and its lines stop in L2. */
#pragma once

#include "hardware/mechanism.h"
#include "mem/requester.h"

#define WS_MAX_PREFETCHES 16

typedef struct {
  /* Writes the addresses to prefetch, and returns how many. Of each line, the sectors that this read asks for
   * are fetched, unless they are there or no MSHR is free. With NULL, nothing is prefetched. */
  unsigned (*hear)(WsInstance *self, const WsCacheEvent *read, uint64_t addresses[WS_MAX_PREFETCHES]);
} WsPrefetcherOps;
