/* An address map: which slice of L2 holds a block of l2.interleave bytes (l2.hash), or which bank of a
 * channel holds a row (dram.hash). All threads share one instance, so it has neither state nor counters. */
#pragma once

#include "hardware/mechanism.h"

typedef struct {
  uint32_t part;  /* the slice or the bank */
  uint64_t index; /* among that part's blocks, which should be numbered densely */
} WsMappedBlock;

typedef struct {
  /* No two blocks may get the same answer. A part that is too large counts as the last. */
  WsMappedBlock (*map)(const WsInstance *self, uint64_t block, uint32_t parts);
} WsAddressMapOps;
