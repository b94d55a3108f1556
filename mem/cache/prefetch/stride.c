/* Strides by instruction (Baer and Chen, 1991), learnt for each warp apart, as warps interleave (Lee et al.,
 * MICRO 2010). The lines of one load come one after another, and each is followed on its own. */
#include "mem/cache/prefetch/prefetcher.h"

enum { DISTANCE, DEGREE };
enum { STREAMS = 2048 };

typedef struct {
  struct {
    uint64_t key, address;
    int64_t stride;
  } streams[STREAMS];
  uint64_t last_load, last_cycle, line; /* `line` counts those of the load so far */
} StrideTable;

static unsigned hear(WsInstance *self, const WsCacheEvent *read, uint64_t addresses[WS_MAX_PREFETCHES]) {
  StrideTable *table = self->state;
  uint64_t load = (uint64_t)read->requester.instruction << 8 | read->requester.warp;
  table->line = load == table->last_load && read->cycle == table->last_cycle ? table->line + 1 : 0;
  table->last_load = load;
  table->last_cycle = read->cycle;
  uint64_t key = table->line << 24 | load;
  unsigned index = (unsigned)(key * 0x9e3779b97f4a7c15ULL >> 40) % STREAMS;
  int64_t stride = (int64_t)(read->address - table->streams[index].address);
  bool known = table->streams[index].key == key;
  if (known && !stride)
    return 0;
  bool confirmed = known && stride == table->streams[index].stride;
  table->streams[index].key = key;
  table->streams[index].address = read->address;
  table->streams[index].stride = known ? stride : 0;
  unsigned count = confirmed ? (unsigned)self->keys[DEGREE] : 0;
  for (unsigned i = 0; i < count; i++)
    addresses[i] = read->address + (uint64_t)stride * ((uint64_t)self->keys[DISTANCE] + i);
  self->counters[0] += confirmed;
  return count;
}

static const WsMechanismKey keys[] = {
    {"stride.distance", 2, 1, 1024, "strides", "How far ahead the stride prefetcher starts",
     "assumed: enough for a loop with little work"},
    {"stride.degree", 1, 1, WS_MAX_PREFETCHES, "lines", "How many it asks for from there",
     "assumed: the classic form"},
    {0},
};
static const WsMechanismCounter counters[] = {{"confirmed", "reads that repeated their stride"}, {0}};

WS_MECHANISM(stride, .kind = WS_KIND_PREFETCHER, .name = "stride",
             .help = "Follows the stride of each warp's loads", .ops = &(const WsPrefetcherOps){hear},
             .state_bytes = sizeof(StrideTable), .keys = keys, .counters = counters);
