/* The tags of a sectored, set-associative cache. What a hit or a miss costs is up to its owner. */
#pragma once

#include "hardware/registry.h"
#include "mem/cache/bypass/bypass.h"
#include "mem/cache/replacement/replacement.h"
#include "mem/message.h"

typedef struct {
  uint64_t tag;  /* the line's address << 1 | dirty sectors << 4 | valid sectors */
  uint64_t note; /* the owner's; 0 in a new line */
} WsLine;

/* In memory a set is this, a fingerprint byte for each way, the policy's words, and the lines. */
typedef struct {
  uint32_t epoch; /* a set from an earlier epoch is empty, so that a flush costs nothing */
  uint32_t clock;
  uint32_t marks[2];       /* the owner's; zeros in an empty set */
  uint64_t fingerprints[]; /* eight ways in each; 0 for an empty way */
} WsSet;

typedef struct {
  char *memory;
  uint32_t sets, capacity, ways, fingerprint_words;
  uint32_t set_bytes, state_offset, lines_offset;
  uint32_t epoch;
  WsBinding policy;
} WsCache;

/* Who asks for which line. */
typedef struct {
  uint64_t address;
  WsCounters *counters; /* of its kernel */
  WsRequester requester;
} WsCacheRequest;

uint64_t ws_cache_host_bytes(uint64_t bytes, unsigned ways);
void ws_cache_init(WsCache *cache, WsArena *arena, uint64_t bytes, unsigned ways, const WsChoice *policy);

/* Empties it, and from now on uses only `bytes` of its size. */
void ws_cache_flush(WsCache *cache, uint64_t bytes);

/* `index` numbers the lines that this cache can be asked for, densely. */
WsSet *ws_cache_set(WsCache *cache, uint64_t index);
void ws_cache_prefetch(const WsCache *cache, uint64_t index);
/* NULL on a miss. A hit counts as a use. */
WsLine *ws_cache_find(WsCache *cache, WsSet *set, WsCacheRequest request);
/* The same, but it is no use. */
WsLine *ws_cache_peek(const WsCache *cache, WsSet *set, uint64_t address);
/* Makes room for a line that is absent. `evicted` gets the tag that was there, or 0. */
WsLine *ws_cache_insert(WsCache *cache, WsSet *set, WsCacheRequest request, bool distant, uint64_t *evicted);

/* The set's `ways` lines. Only those for which ws_cache_holds() is true mean anything. */
static inline WsLine *ws_cache_lines(const WsCache *cache, WsSet *set) {
  return (WsLine *)((char *)set + cache->lines_offset);
}

static inline bool ws_cache_holds(const WsSet *set, unsigned way) {
  return set->fingerprints[way / 8] >> (way % 8 * 8 + 7) & 1;
}

/* Tells a cache's bypass policy of a look-up, and returns whether a line that missed is to stay out. */
static inline bool ws_bypasses(WsBinding *policy, WsCacheRequest request, bool hit, uint64_t cycle) {
  const WsBypassOps *ops = policy->ops;
  return G_UNLIKELY(ops->bypasses) && ops->bypasses(ws_instance_for(policy, request.counters),
                                                    &(WsCacheEvent){request.address, cycle, request.requester,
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
