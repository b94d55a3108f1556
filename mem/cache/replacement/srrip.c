/* Static re-reference interval prediction (Jaleel et al., ISCA 2010) with two bits. */
#include "mem/cache/replacement/replacement.h"

static void insert(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = set->distant ? WS_FARTHEST : WS_FARTHEST - 1;
}

static void hit(WsInstance *self, const WsSetAccess *set, unsigned way) {
  (void)self;
  set->words[way] = 0;
}

WS_MECHANISM(srrip, .kind = WS_KIND_REPLACEMENT, .name = "srrip",
             .help = "Keeps lines that have been used twice through a scan",
             .ops = &(const WsReplacementOps){insert, ws_rrip_victim, hit});
