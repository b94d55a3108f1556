/* First come, first served. */
#include "mem/dram/controller.h"

static unsigned pick(WsInstance *self, const WsDramView *view) {
  (void)self;
  (void)view;
  return 0;
}

WS_MECHANISM(fcfs, .kind = WS_KIND_DRAM_SCHEDULER, .name = "fcfs",
             .help = "Requests go in the order of their arrival", .ops = &(const WsDramSchedulerOps){pick});
