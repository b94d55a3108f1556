/* What launches share with the kernel nodes of graphs. */
#pragma once

#include "tracer/cuda/api.h"

/* cudaLaunchAttributeID, which streams and nodes use too */
enum {
  WS_LAUNCH_ACCESS_POLICY = 1,
  WS_LAUNCH_COOPERATIVE = 2,
  WS_LAUNCH_CLUSTER = 4,
  WS_LAUNCH_PROGRAMMATIC_STREAM = 6,
  WS_LAUNCH_PROGRAMMATIC_EVENT = 7,
  WS_LAUNCH_PRIORITY = 8,
  WS_LAUNCH_PREFERRED_CLUSTER = 11,
  WS_LAUNCH_COMPLETION_EVENT = 12,
  WS_LAUNCH_CARVEOUT = 14,
};

typedef union {
  int32_t words[16];
  WsCudaEvent *event;
} WsAttributeValue;

typedef struct {
  uint32_t id;
  WsAttributeValue value;
} WsLaunchAttribute;

/* cudaLaunchConfig_t, and CUlaunchConfig, in which `shared_bytes` has 32 bits. */
typedef struct {
  WsDim3 grid, block;
  size_t shared_bytes;
  void *stream;
  const WsLaunchAttribute *attributes;
  uint32_t attribute_count;
} WsLaunchConfig;

void ws_kernel_work_set(WsKernelWork *kernel, uint32_t attribute, const WsAttributeValue *value);
/* The parameters are `arguments`, or a buffer in `extra`; with neither, `work` gets no data. Unref that. */
WsStatus ws_kernel_work(WsCuda *cuda, const WsLaunchConfig *config, const void *function, void **arguments,
                        void **extra, WsWork *work);

/* A cudaFuncCache (none, shared memory, L1, equal) as a percentage, or -1. */
static inline int ws_carveout_of_preference(unsigned preference) {
  return (const int[]){-1, 100, 0, 50}[preference % 4];
}
