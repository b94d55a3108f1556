/* Writes that miss go round the cache. */
#include "mem/cache/bypass/bypass.h"

static bool bypasses(WsInstance *self, const WsCacheEvent *access) {
  (void)self;
  return access->requester.writes;
}

WS_MECHANISM(writes, .kind = WS_KIND_BYPASS, .name = "writes", .help = "Writes that miss go round the cache",
             .ops = &(const WsBypassOps){bypasses});
