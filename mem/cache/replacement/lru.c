/* Least recently used: a line's word is the time of its last use. */
#include "mem/cache/replacement/replacement.h"

static void hit(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = set->clock;
}

WS_MECHANISM(lru, .kind = WS_KIND_REPLACEMENT, .name = "lru",
             .help = "Evicts the line that was used longest ago",
             .ops = &(const WsReplacementOps){ws_stamp_insertion, ws_oldest_stamp, hit});
