/* Which missing lines a cache does not take in. There is one instance in each L1 and each L2 slice. */
#pragma once

#include "hardware/mechanism.h"
#include "mem/requester.h"

typedef struct {
  /* Hears of every hit and miss; its answer counts for a miss. With NULL, every line is taken in. */
  bool (*bypasses)(WsInstance *self, const WsCacheEvent *access);
} WsBypassOps;
