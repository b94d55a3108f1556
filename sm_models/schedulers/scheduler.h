/* A warp scheduler: which of a sub-core's ready warps issues. There is one instance in each SM. */
#pragma once

#include "hardware/mechanism.h"

/* Warps are numbered within their sub-core, from 0 to 63. */
typedef struct {
  uint64_t ready;              /* a bit for each warp that could issue; at least two are set */
  unsigned last;               /* the warp that issued last */
  bool last_yielded;           /* its instruction asked for a switch */
  const uint64_t *arrival;     /* by warp: smaller is older */
  const uint64_t *cta_arrival; /* likewise, and equal for the warps of one CTA */
  unsigned sub_core;           /* below 16 */
  uint64_t cycle;
} WsSchedulerView;

typedef struct {
  /* Returns a ready warp; any other answer counts as the lowest ready one. What it counts goes to that
   * lowest warp's kernel. */
  unsigned (*pick)(WsInstance *self, const WsSchedulerView *view);
} WsSchedulerOps;

/* The first of `warps`, which is not empty, after `last`, going round. */
static inline unsigned ws_next_in_turn(uint64_t warps, unsigned last) {
  uint64_t later = warps & UINT64_MAX << last << 1;
  return (unsigned)__builtin_ctzll(later ? later : warps);
}
