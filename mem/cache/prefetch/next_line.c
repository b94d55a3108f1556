/* Every read also asks for the lines that follow it. */
#include "mem/cache/prefetch/prefetcher.h"

static unsigned hear(WsInstance *self, const WsCacheEvent *read, uint64_t addresses[WS_MAX_PREFETCHES]) {
  unsigned lines = (unsigned)self->keys[0];
  for (unsigned i = 0; i < lines; i++)
    addresses[i] = read->address + (i + 1) * 128ULL;
  return lines;
}

static const WsMechanismKey keys[] = {
    {"next_line.lines", 1, 1, WS_MAX_PREFETCHES, "lines", "How many the next-line prefetcher asks for",
     "assumed: the classic form"},
    {0},
};

WS_MECHANISM(next_line, .kind = WS_KIND_PREFETCHER, .name = "next-line",
             .help = "Asks for the lines after each one that is read", .ops = &(const WsPrefetcherOps){hear},
             .keys = keys);
