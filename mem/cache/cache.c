#include "mem/cache/cache.h"

#include "base/port.h"

extern const WsMechanism ws_mechanism_lru;

static uint32_t sets_in(uint64_t bytes, unsigned ways) {
  return (uint32_t)MAX(bytes / WS_LINE_BYTES / ways, 1);
}

static WsCache lay_out(uint64_t bytes, unsigned ways) {
  WsCache cache = {.ways = ways, .epoch = 1};
  cache.sets = cache.capacity = sets_in(bytes, ways);
  cache.state_offset = sizeof(WsSet) + ways + -ways % WS_WAYS_AT_ONCE;
  cache.lines_offset = cache.state_offset + (ways + -ways % 4) * sizeof(uint32_t);
  cache.set_bytes = cache.lines_offset + ways * sizeof(WsLine);
  cache.set_bytes += -cache.set_bytes % WS_HOST_LINE_BYTES;
  return cache;
}

uint64_t ws_cache_host_bytes(uint64_t bytes, unsigned ways) {
  WsCache cache = lay_out(bytes, ways);
  return (uint64_t)cache.sets * cache.set_bytes;
}

void ws_cache_init(WsCache *cache, WsArena *arena, uint64_t bytes, unsigned ways, const WsChoice *policy) {
  *cache = lay_out(bytes, ways);
  ws_bind(&cache->policy, arena, policy);
  cache->is_lru = policy->mechanism == &ws_mechanism_lru;
  cache->memory = ws_arena_allocate(arena, ws_cache_host_bytes(bytes, ways));
}

void ws_cache_flush(WsCache *cache, uint64_t bytes) {
  cache->sets = MIN(sets_in(bytes, cache->ways), cache->capacity);
  cache->epoch++;
}

static inline WsSetAccess next_access(const WsCache *cache, WsSet *set, const WsEvent *message,
                                      bool distant) {
  return (WsSetAccess){ws_policy_words(cache, set), cache->ways, ++set->clock, message->address,
                       ws_requester_of(message),    distant};
}

void ws_cache_tell_hit(WsCache *cache, WsSet *set, WsCacheRequest request, unsigned way) {
  const WsReplacementOps *ops = cache->policy.ops;
  WsSetAccess access = next_access(cache, set, request.message, false);
  if (ops->hit)
    ops->hit(ws_instance_for(&cache->policy, request.counters), &access, way);
}

/* `ways` or more if there is none. */
static unsigned empty_way(const WsCache *cache, const WsSet *set) {
  for (unsigned first = 0; first < cache->ways; first += WS_WAYS_AT_ONCE) {
    unsigned empty = ws_ways_with(set, first, 0);
    if (empty)
      return first + (unsigned)__builtin_ctz(empty);
  }
  return cache->ways;
}

/* Returns the way that the line takes: `way`, if there is such a one, or else the policy's victim. */
static inline unsigned take_way(WsCache *cache, WsSet *set, WsCacheRequest request, bool distant,
                                unsigned way, const WsReplacementOps *ops, WsInstance *policy) {
  WsSetAccess access = next_access(cache, set, request.message, distant);
  if (way >= cache->ways)
    way = (unsigned)ws_earlier(ops->victim(policy, &access), cache->ways - 1);
  ops->insert(policy, &access, way);
  return way;
}

WsLine *ws_cache_insert(WsCache *cache, WsSet *set, WsCacheRequest request, bool distant, uint64_t *evicted) {
  static const WsReplacementOps lru = {ws_stamp_insertion, ws_oldest_stamp};
  unsigned empty = empty_way(cache, set);
  unsigned way = G_LIKELY(cache->is_lru) ? take_way(cache, set, request, distant, empty, &lru, NULL)
                                         : take_way(cache, set, request, distant, empty, cache->policy.ops,
                                                    ws_instance_for(&cache->policy, request.counters));
  WsLine *line = &ws_cache_lines(cache, set)[way];
  *evicted = empty < cache->ways ? 0 : line->tag;
  set->fingerprints[way] = ws_fingerprint(request.message->address);
  *line = (WsLine){.tag = request.message->address << 1};
  return line;
}
