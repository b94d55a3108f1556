/* Who asks for a line, as mechanisms see it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint16_t sm;
  uint16_t instruction; /* its index in the kernel, modulo 4096; 0 for TMA and code */
  uint8_t warp;         /* its slot in the SM, modulo 256: slot % sm.schedulers is its sub-core */
  bool writes;          /* a store or an atomic */
  bool streaming;       /* with an evict-first hint */
  bool prefetch;
} WsRequester;
