/* A row stays open until another is needed or its bank is refreshed. */
#include "mem/dram/controller.h"

WS_MECHANISM(open, .kind = WS_KIND_PAGE_POLICY, .name = "open", .help = "Rows stay open",
             .ops = &(const WsPagePolicyOps){NULL});
