/* An address map: which slice of L2 holds a block of l2.interleave bytes. All threads share one instance, so
 * it has neither state nor counters. */
#pragma once

#include "hardware/mechanism.h"

typedef struct {
  uint32_t slice;
  uint64_t index; /* among that slice's blocks, which should be numbered densely */
} WsSliceBlock;

typedef struct {
  /* No two blocks may get the same answer. A slice that is too large counts as the last. */
  WsSliceBlock (*map)(const WsInstance *self, uint64_t block, uint32_t slices);
} WsAddressMapOps;
