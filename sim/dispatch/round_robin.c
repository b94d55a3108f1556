/* As textbooks have it: consecutive CTAs go to different GPCs. It can also throttle, by keeping SMs partly
 * empty. */
#include "sim/dispatch/dispatcher.h"

static unsigned limit(WsInstance *self, const WsDispatchView *view, unsigned sm) {
  (void)sm;
  return self->keys[0] ? (unsigned)self->keys[0] : view->fitting;
}

static const WsMechanismKey keys[] = {
    {"round_robin.cta_limit", 0, 0, 1024, "CTAs",
     "Most CTAs of a kernel that the round-robin dispatcher gives an SM; 0 for all that fit",
     "assumed: no throttling"},
    {0},
};

WS_MECHANISM(round_robin, .kind = WS_KIND_DISPATCHER, .name = "round-robin",
             .help = "Consecutive CTAs go round the GPCs, up to a limit for each SM",
             .ops = &(const WsDispatcherOps){.limit = limit}, .keys = keys);
