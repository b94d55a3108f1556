/* A row stays open only while a queued request wants it. */
#include "mem/dram/controller.h"

static bool closes(WsInstance *self, const WsDramView *view, const WsDramRequest *served) {
  (void)self;
  for (unsigned i = 0; i < view->count; i++)
    if (view->requests[i].bank == served->bank && view->requests[i].row == served->row)
      return false;
  return true;
}

WS_MECHANISM(adaptive, .kind = WS_KIND_PAGE_POLICY, .name = "adaptive",
             .help = "A row is closed unless a queued request wants it",
             .ops = &(const WsPagePolicyOps){closes});
