/* A replacement policy. There is one instance in each L1 and each L2 slice, and it also keeps one word for
 * each line. Empty ways are filled before it is asked for a victim. */
#pragma once

#include "hardware/mechanism.h"
#include "mem/requester.h"

/* An access to one set. */
typedef struct {
  uint32_t *words; /* by way; zeros at first */
  unsigned ways;
  uint32_t clock;   /* accesses to this set so far */
  uint64_t address; /* of the line that is asked for */
  WsRequester requester;
  bool distant; /* l2.insertion or an evict-first hint wants a new line to leave first */
} WsSetAccess;

typedef struct {
  void (*insert)(WsInstance *self, const WsSetAccess *set, unsigned way);
  /* An answer that is too large counts as the last way. */
  unsigned (*victim)(WsInstance *self, const WsSetAccess *set);
  void (*hit)(WsInstance *self, const WsSetAccess *set, unsigned way); /* may be NULL */
} WsReplacementOps;

/* For policies whose word is a time. A distant line is dated before the cache began, the later the further,
 * so that it is the oldest of all. */
static inline void ws_stamp_insertion(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = set->distant ? -set->clock : set->clock;
}

static inline unsigned ws_oldest_stamp(WsInstance *self, const WsSetAccess *set) {
  (void)self;
  uint64_t best = 0;
  for (unsigned way = 0; way < set->ways; way++) {
    uint64_t age_and_way = (uint64_t)(set->clock - set->words[way]) << 8 | way;
    best = age_and_way > best ? age_and_way : best;
  }
  return best & 0xff;
}

/* For policies whose word has a re-reference prediction in its low two bits (Jaleel et al., ISCA 2010). */
#define WS_FARTHEST 3U

static inline unsigned ws_rrip_victim(WsInstance *self, const WsSetAccess *set) {
  (void)self;
  unsigned farthest = 0;
  for (unsigned way = 1; way < set->ways; way++)
    if ((set->words[way] & WS_FARTHEST) > (set->words[farthest] & WS_FARTHEST))
      farthest = way;
  uint32_t ageing = WS_FARTHEST - (set->words[farthest] & WS_FARTHEST);
  for (unsigned way = 0; way < set->ways; way++)
    set->words[way] += ageing;
  return farthest;
}
