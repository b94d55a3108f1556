/* A kernel that makes one pass over a few arrays: what libraries run for vector operations, layout
 * transforms, batch norm, pooling, depthwise convolutions and matrix-vector products. */
#pragma once

#include "hardware/gpu.h"
#include "traces/kernel.h"

#define WS_STREAMING_ARRAYS 4

typedef struct {
  uint64_t address, bytes; /* an array that is left out has no address */
  bool written;
  uint32_t rereads; /* further reads of each byte, as a window slides over it */
} WsStreamedArray;

typedef struct {
  const char *name;
  WsStreamedArray arrays[WS_STREAMING_ARRAYS];
  double operations; /* arithmetic on one lane, over the whole pass */
  bool doubles;
  bool transposes; /* the data goes through shared memory */
  bool reduces;    /* each CTA adds up its threads' sums */
  bool generic; /* for tensors of any shape: a full wave of threads, each with the strides in local memory */
} WsStreamingPass;

WsKernel *ws_streaming_kernel(const WsGpu *gpu, const WsStreamingPass *pass);
