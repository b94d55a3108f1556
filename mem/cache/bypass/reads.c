/* Reads that miss are not kept. */
#include "mem/cache/bypass/bypass.h"

static bool bypasses(WsInstance *self, const WsCacheEvent *access) {
  (void)self;
  return !access->requester.writes;
}

WS_MECHANISM(reads, .kind = WS_KIND_BYPASS, .name = "reads", .help = "Reads that miss are not kept",
             .ops = &(const WsBypassOps){bypasses});
