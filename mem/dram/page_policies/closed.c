/* Every access closes its row, so the next finds the bank ready and never hits. */
#include "mem/dram/controller.h"

static bool closes(WsInstance *self, const WsDramView *view, const WsDramRequest *served) {
  (void)self;
  (void)view;
  (void)served;
  return true;
}

WS_MECHANISM(closed, .kind = WS_KIND_PAGE_POLICY, .name = "closed", .help = "Every access closes its row",
             .ops = &(const WsPagePolicyOps){closes});
