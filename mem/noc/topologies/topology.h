/* How the partitions (dies) are linked. Each link carries l2.fabric_bytes each way, and adds
 * l2.fabric_latency to a round trip. It is asked once, when the GPU is put together. */
#pragma once

#include "hardware/mechanism.h"

typedef struct {
  /* The neighbour of `from` that is next on the way to `to`, which is another partition. */
  unsigned (*next)(const WsInstance *self, unsigned from, unsigned to, unsigned partitions);
} WsTopologyOps;
