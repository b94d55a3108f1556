/* Which partition (die) holds a page of dram.page_size. There is one instance. */
#pragma once

#include "hardware/mechanism.h"

typedef struct {
  /* Called when an SM of partition `toucher` is the first to touch the page, which then never moves. With
   * NULL, l2.hash spreads every page over all partitions. */
  unsigned (*place)(WsInstance *self, uint64_t page, unsigned toucher, unsigned partitions);
} WsPlacementOps;
