/* Static re-reference interval prediction (Jaleel et al., ISCA 2010) with two bits. */
#include "mem/cache/replacement/replacement.h"

enum { FARTHEST = 3 };

static void insert(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = set->distant ? FARTHEST : FARTHEST - 1;
}

static void hit(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = 0;
}

static unsigned victim(WsInstance *self, const WsSetAccess *set) {
  (void)self;
  unsigned farthest = 0;
  for (unsigned way = 1; way < set->ways; way++)
    if (set->words[way] > set->words[farthest])
      farthest = way;
  uint32_t ageing = FARTHEST - set->words[farthest];
  for (unsigned way = 0; way < set->ways; way++)
    set->words[way] += ageing;
  return farthest;
}

WS_MECHANISM(srrip, .kind = WS_KIND_REPLACEMENT, .name = "srrip",
             .help = "Keeps lines that have been used twice through a scan",
             .ops = &(const WsReplacementOps){insert, hit, victim});
