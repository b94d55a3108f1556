/* The tags of a sectored, set-associative cache. What a hit or a miss costs is up to its owner. */
#pragma once

#include "base/mix.h"
#include "hardware/registry.h"
#include "mem/cache/bypass/bypass.h"
#include "mem/cache/replacement/replacement.h"
#include "mem/message.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define WS_WAYS_AT_ONCE 16
#define WS_FINGERPRINTS 128

typedef struct {
  uint64_t tag;  /* the line's address << 1 | dirty sectors << 4 | valid sectors */
  uint64_t note; /* the owner's; 0 in a new line */
} WsLine;

/* In memory a set is this, a fingerprint byte for each way, the policy's words, and the lines. */
typedef struct {
  uint32_t epoch; /* a set from an earlier epoch is empty, so that a flush costs nothing */
  uint32_t clock;
  uint32_t marks[2];      /* the owner's; zeros in an empty set */
  uint8_t fingerprints[]; /* 0 for an empty way; padded to WS_WAYS_AT_ONCE */
} WsSet;

typedef struct {
  char *memory;
  uint32_t sets, capacity, ways;
  uint32_t set_bytes, state_offset, lines_offset;
  uint32_t epoch;
  bool is_lru; /* which is common enough to be worth sparing the calls of `policy` */
  WsBinding policy;
} WsCache;

/* Who asks for which line. */
typedef struct {
  const WsEvent *message;
  WsCounters *counters; /* of its kernel */
} WsCacheRequest;

uint64_t ws_cache_host_bytes(uint64_t bytes, unsigned ways);
void ws_cache_init(WsCache *cache, WsArena *arena, uint64_t bytes, unsigned ways, const WsChoice *policy);

/* Empties it, and from now on uses only `bytes` of its size. */
void ws_cache_flush(WsCache *cache, uint64_t bytes);

/* Makes room for a line that is absent. `evicted` gets the tag that was there, or 0. */
WsLine *ws_cache_insert(WsCache *cache, WsSet *set, WsCacheRequest request, bool distant, uint64_t *evicted);
/* Internal to ws_cache_find(). */
void ws_cache_tell_hit(WsCache *cache, WsSet *set, WsCacheRequest request, unsigned way);

/* The set's `ways` lines. Only those for which ws_cache_holds() is true mean anything. */
static inline WsLine *ws_cache_lines(const WsCache *cache, WsSet *set) {
  return (WsLine *)((char *)set + cache->lines_offset);
}

static inline bool ws_cache_holds(const WsSet *set, unsigned way) {
  return set->fingerprints[way];
}

/* Where a line's set is, until the next flush, in this cache and in any of its shape. `index` numbers the
 * lines that the cache can be asked for, densely. */
static inline size_t ws_cache_locate(const WsCache *cache, uint64_t index) {
  uint64_t round;
  return (size_t)ws_deal(index, cache->sets, &round) * cache->set_bytes;
}

static inline void ws_cache_prefetch(const WsCache *cache, size_t place) {
  ws_prefetch_range(cache->memory + place, (size_t)3 * WS_HOST_LINE_BYTES);
}

static inline WsSet *ws_cache_set(WsCache *cache, size_t place) {
  WsSet *set = (WsSet *)(cache->memory + place);
  if (G_UNLIKELY(set->epoch != cache->epoch)) {
    memset(set, 0, cache->lines_offset);
    set->epoch = cache->epoch;
  }
  return set;
}

static inline uint8_t ws_fingerprint(uint64_t address) {
  return address * 0x9e3779b97f4a7c15ULL >> 57 | WS_FINGERPRINTS;
}

/* A bit for each of WS_WAYS_AT_ONCE ways from `first` that has this fingerprint. */
static inline unsigned ws_ways_with(const WsSet *set, unsigned first, uint8_t fingerprint) {
#ifdef __SSE2__
  return (unsigned)_mm_movemask_epi8(
      _mm_cmpeq_epi8(*(const __m128i *)(set->fingerprints + first), _mm_set1_epi8((char)fingerprint)));
#else
  unsigned ways = 0;
  for (unsigned i = 0; i < WS_WAYS_AT_ONCE; i++)
    ways |= (unsigned)(set->fingerprints[first + i] == fingerprint) << i;
  return ways;
#endif
}

/* NULL on a miss. It does not count as a use. */
static inline WsLine *ws_cache_peek(const WsCache *cache, WsSet *set, uint64_t address) {
  unsigned first = 0;
  do {
    for (unsigned same = ws_ways_with(set, first, ws_fingerprint(address)); same; same &= same - 1) {
      WsLine *line = &ws_cache_lines(cache, set)[first + (unsigned)__builtin_ctz(same)];
      if (G_LIKELY((line->tag ^ address << 1) >> 8 == 0))
        return line;
    }
  } while (G_UNLIKELY((first += WS_WAYS_AT_ONCE) < cache->ways));
  return NULL;
}

static inline uint32_t *ws_policy_words(const WsCache *cache, WsSet *set) {
  return (uint32_t *)((char *)set + cache->state_offset);
}

/* The same, but a hit counts as a use. */
static inline WsLine *ws_cache_find(WsCache *cache, WsSet *set, WsCacheRequest request) {
  WsLine *line = ws_cache_peek(cache, set, request.message->address);
  if (!line)
    return NULL;
  unsigned way = line - ws_cache_lines(cache, set);
  if (G_LIKELY(cache->is_lru))
    ws_policy_words(cache, set)[way] = ++set->clock;
  else
    ws_cache_tell_hit(cache, set, request, way);
  return line;
}

/* Tells a cache's bypass policy of a look-up, and returns whether a line that missed is to stay out. */
static inline bool ws_bypasses(WsBinding *policy, WsCacheRequest request, bool hit, uint64_t cycle) {
  const WsBypassOps *ops = policy->ops;
  return G_UNLIKELY(ops->bypasses) &&
         ops->bypasses(ws_instance_for(policy, request.counters),
                       &(WsCacheEvent){request.message->address, cycle, ws_requester_of(request.message),
                                       hit ? WS_CACHE_HIT : WS_CACHE_MISS});
}

static inline unsigned ws_tag_valid(uint64_t tag) {
  return tag & WS_ALL_SECTORS;
}

static inline unsigned ws_tag_dirty(uint64_t tag) {
  return tag >> 4 & WS_ALL_SECTORS;
}

static inline uint64_t ws_tag_address(uint64_t tag) {
  return tag >> 8 << 7;
}
