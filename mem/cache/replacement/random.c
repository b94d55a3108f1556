/* Random, but the same in every run. A line's word says whether it is to leave first. */
#include "base/mix.h"
#include "mem/cache/replacement/replacement.h"

static void insert(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = set->distant;
}

static void hit(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = 0;
}

static unsigned victim(WsInstance *self, const WsSetAccess *set) {
  (void)self;
  for (unsigned way = 0; way < set->ways; way++)
    if (set->words[way])
      return way;
  return ws_mix_below(set->clock, set->ways);
}

WS_MECHANISM(random, .kind = WS_KIND_REPLACEMENT, .name = "random", .help = "Evicts any line",
             .ops = &(const WsReplacementOps){insert, victim, hit});
