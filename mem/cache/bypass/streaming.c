/* Reads with an evict-first hint are not kept. */
#include "mem/cache/bypass/bypass.h"

static bool bypasses(WsInstance *self, const WsCacheEvent *access) {
  (void)self;
  return access->requester.streaming && !access->requester.writes;
}

WS_MECHANISM(streaming, .kind = WS_KIND_BYPASS, .name = "streaming",
             .help = "Reads with an evict-first hint are not kept", .ops = &(const WsBypassOps){bypasses});
