/* Who asks for a line and what comes of it, as mechanisms see it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint16_t sm;
  uint16_t instruction; /* its index in the kernel, modulo 4096; 0 for TMA and code */
  uint8_t warp;         /* its slot in the SM, modulo 256: slot % sm.schedulers is its sub-core */
  bool writes;          /* a store or an atomic */
  bool streaming;       /* with an evict-first hint */
  bool prefetch;
} WsRequester;

typedef enum { WS_CACHE_HIT, WS_CACHE_MISS, WS_CACHE_EVICTION } WsCacheOutcome;

/* What a cache did with one line. */
typedef struct {
  uint64_t address; /* of the line, a multiple of 128 */
  uint64_t cycle;
  WsRequester requester; /* of an eviction: the one whose miss caused it */
  WsCacheOutcome outcome;
} WsCacheEvent;
