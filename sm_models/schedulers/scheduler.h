/* A warp scheduler: which of a sub-core's ready warps issues. There is one instance in each SM. */
#pragma once

#include "hardware/mechanism.h"
#include "mem/requester.h"

/* Warps are numbered within their sub-core, from 0 to 63. */
typedef struct {
  uint64_t ready;            /* a bit for each warp that could issue; at least two are set */
  unsigned last;             /* the warp that issued last */
  bool last_yielded;         /* its instruction asked for a switch */
  const uint64_t *arrival;   /* by warp: smaller is older */
  const uint64_t *cta_warps; /* for each CTA that has warps here, oldest first: a bit for each */
  unsigned sub_core;         /* below 16 */
  uint64_t cycle;
} WsSchedulerView;

/* A load from global or local memory that is about to issue. */
typedef struct {
  unsigned warp; /* its slot in the SM, as in WsRequester */
  uint64_t cycle;
  uint64_t issued; /* instructions of this SM so far */
} WsPendingLoad;

typedef struct {
  /* Returns a ready warp; any other answer counts as the lowest ready one. What it counts goes to that
   * lowest warp's kernel. */
  unsigned (*pick)(WsInstance *self, const WsSchedulerView *view);

  /* The rest may be NULL. A warp, named as in WsRequester, starts or exits. */
  void (*hear_warp)(WsInstance *self, unsigned warp, bool running);
  void (*hear_l1)(WsInstance *self, const WsCacheEvent *event);
  /* Cycles for which the load must wait before it is asked about again; 0 lets it go. It must go in the end,
   * as other warps may be waiting for this one. */
  unsigned (*hold_load)(WsInstance *self, const WsPendingLoad *load);
} WsSchedulerOps;

static inline unsigned ws_greedy_then_oldest(WsInstance *self, const WsSchedulerView *view) {
  (void)self;
  if (view->ready >> view->last & 1)
    return view->last;
  unsigned oldest = (unsigned)__builtin_ctzll(view->ready);
  for (uint64_t rest = view->ready; rest; rest &= rest - 1) {
    unsigned warp = (unsigned)__builtin_ctzll(rest);
    if (view->arrival[warp] < view->arrival[oldest])
      oldest = warp;
  }
  return oldest;
}

/* The first of `warps`, which is not empty, after `last`, going round. */
static inline unsigned ws_next_in_turn(uint64_t warps, unsigned last) {
  uint64_t later = warps & UINT64_MAX << last << 1;
  return (unsigned)__builtin_ctzll(later ? later : warps);
}
