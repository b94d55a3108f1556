/* A CTA's mbarriers: a phase ends when its arrivals and its expected bytes have both counted down to zero. */
#pragma once

#include "sm_models/core/observe.h"

typedef struct {
  uint32_t offset;
  uint32_t expected, pending, phase;
  int64_t bytes;
  uint64_t last_update;       /* the latest cycle among all updates so far */
  uint64_t phase_end;         /* of the phase before this one */
  WsArrival latest, ended_by; /* what came at those two cycles */
} WsMbarrier;

typedef struct {
  WsWarp *warp;
  const WsStep *step;
  uint32_t offset, parity;
  bool blocking;
  uint64_t since;
} WsMbarrierWaiter;

/* NULL if none was initialised there. */
WsMbarrier *ws_mbarrier_find(const WsCta *cta, uint32_t offset);
/* An update takes effect at once, but a phase that it completes ends at `cycle`. */
void ws_mbarrier_update(WsSm *sm, WsCta *cta, WsMbarrierUpdate update, uint64_t cycle);
/* For another CTA of the cluster; it arrives one SM-to-SM latency after `cycle`. */
void ws_mbarrier_send(WsSm *sm, const WsCta *cta, WsMbarrierUpdate update, uint64_t cycle);
void ws_mbarrier_hear(WsSm *sm, const WsEvent *message);
