#include "mem/cache/cache.h"

#include "base/mix.h"

#define EACH_BYTE 0x0101010101010101ULL

static uint32_t sets_in(uint64_t bytes, unsigned ways) {
  return (uint32_t)MAX(bytes / WS_LINE_BYTES / ways, 1);
}

static WsCache lay_out(uint64_t bytes, unsigned ways) {
  WsCache cache = {.ways = ways, .fingerprint_words = (ways + 7) / 8, .epoch = 1};
  cache.sets = cache.capacity = sets_in(bytes, ways);
  cache.state_offset = sizeof(WsSet) + cache.fingerprint_words * sizeof(uint64_t);
  cache.lines_offset = cache.state_offset + (ways + ways % 2) * sizeof(uint32_t);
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
  cache->memory = ws_arena_allocate(arena, ws_cache_host_bytes(bytes, ways));
}

void ws_cache_flush(WsCache *cache, uint64_t bytes) {
  cache->sets = MIN(sets_in(bytes, cache->ways), cache->capacity);
  cache->epoch++;
}

static WsSet *locate(const WsCache *cache, uint64_t index) {
  uint64_t round;
  return (WsSet *)(cache->memory + (size_t)ws_deal(index, cache->sets, &round) * cache->set_bytes);
}

void ws_cache_prefetch(const WsCache *cache, uint64_t index) {
  ws_prefetch_range(locate(cache, index), MIN(cache->set_bytes, 512));
}

WsSet *ws_cache_set(WsCache *cache, uint64_t index) {
  WsSet *set = locate(cache, index);
  if (G_UNLIKELY(set->epoch != cache->epoch)) {
    memset(set, 0, cache->lines_offset);
    set->epoch = cache->epoch;
  }
  return set;
}

static uint64_t fingerprint(uint64_t address) {
  return address * 0x9e3779b97f4a7c15ULL >> 57 | 0x80;
}

static WsSetAccess next_access(const WsCache *cache, WsSet *set, WsCacheRequest request, bool distant) {
  return (WsSetAccess){(uint32_t *)((char *)set + cache->state_offset),
                       cache->ways,
                       ++set->clock,
                       request.address,
                       request.requester,
                       distant};
}

static inline WsLine *search(const WsCache *cache, WsSet *set, uint64_t address) {
  uint64_t wanted = fingerprint(address) * EACH_BYTE;
  for (unsigned word = 0; word < cache->fingerprint_words; word++) {
    /* Compares eight ways at once: a byte that matches becomes 0, and borrows. */
    uint64_t difference = set->fingerprints[word] ^ wanted;
    for (uint64_t same = (difference - EACH_BYTE) & ~difference & EACH_BYTE << 7; same; same &= same - 1) {
      WsLine *line = &ws_cache_lines(cache, set)[word * 8 + (unsigned)__builtin_ctzll(same) / 8];
      if ((line->tag ^ address << 1) >> 8 == 0)
        return line;
    }
  }
  return NULL;
}

WsLine *ws_cache_peek(const WsCache *cache, WsSet *set, uint64_t address) {
  return search(cache, set, address);
}

WsLine *ws_cache_find(WsCache *cache, WsSet *set, WsCacheRequest request) {
  const WsReplacementOps *ops = cache->policy.ops;
  WsLine *line = search(cache, set, request.address);
  if (!line)
    return NULL;
  WsSetAccess access = next_access(cache, set, request, false);
  if (ops->hit)
    ops->hit(ws_instance_for(&cache->policy, request.counters), &access, line - ws_cache_lines(cache, set));
  return line;
}

/* `ways` or more if there is none. */
static unsigned empty_way(const WsCache *cache, const WsSet *set) {
  for (unsigned word = 0; word < cache->fingerprint_words; word++) {
    uint64_t empty = ~set->fingerprints[word] & EACH_BYTE << 7;
    if (empty)
      return word * 8 + (unsigned)__builtin_ctzll(empty) / 8;
  }
  return cache->ways;
}

WsLine *ws_cache_insert(WsCache *cache, WsSet *set, WsCacheRequest request, bool distant, uint64_t *evicted) {
  const WsReplacementOps *ops = cache->policy.ops;
  WsInstance *policy = ws_instance_for(&cache->policy, request.counters);
  WsSetAccess access = next_access(cache, set, request, distant);
  unsigned way = empty_way(cache, set);
  *evicted = 0;
  if (way >= cache->ways) {
    way = ops->victim(policy, &access);
    way = MIN(way, cache->ways - 1);
    *evicted = ws_cache_lines(cache, set)[way].tag;
  }
  unsigned shift = way % 8 * 8;
  uint64_t *word = &set->fingerprints[way / 8];
  *word = (*word & ~(0xffULL << shift)) | fingerprint(request.address) << shift;
  ops->insert(policy, &access, way);
  WsLine *line = &ws_cache_lines(cache, set)[way];
  *line = (WsLine){.tag = request.address << 1};
  return line;
}
