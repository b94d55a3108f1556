/* Which lines L2 takes in, and how long it means to keep them: l2.insertion and l2.bypass. */
#pragma once

#include "hardware/gpu.h"

typedef enum { WS_INSERT_MRU, WS_INSERT_LRU, WS_INSERT_BIMODAL } WsInsertion;
typedef enum { WS_BYPASS_NONE, WS_BYPASS_READS, WS_BYPASS_WRITES, WS_BYPASS_STREAMING } WsBypass;

/* Bimodal insertion (Qureshi et al., ISCA 2007) lets one line in this many stay. */
#define WS_BIMODAL_PERIOD 32

typedef struct {
  WsInsertion insertion;
  WsBypass bypass;
} WsL2Policy;

/* Of a GPU that has passed ws_gpu_check(). */
WsL2Policy ws_l2_policy(const WsGpu *gpu);

/* Whether a new line is to leave first. `insertions` is the cache's own count, which this keeps. */
static inline bool ws_l2_inserts_distant(WsL2Policy policy, uint32_t *insertions) {
  return policy.insertion == WS_INSERT_LRU ||
         (policy.insertion == WS_INSERT_BIMODAL && ++*insertions % WS_BIMODAL_PERIOD);
}
