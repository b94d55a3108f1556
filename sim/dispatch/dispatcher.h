/* A CTA dispatcher. The work distributor finds SMs that have room, as evenly as it can, and this says which
 * of them gets which CTA. There is one instance. Clusters go round the GPCs without it. */
#pragma once

#include "hardware/mechanism.h"

typedef struct {
  unsigned sms, gpcs;
  const uint16_t *gpc_of_sm; /* SMs are numbered GPC by GPC */
  unsigned partitions;       /* a GPC's is its number modulo this */
  unsigned kernel;           /* below 128, and no other running kernel's */
  uint64_t ctas;             /* in its grid */
  unsigned fitting;          /* of them on an SM */
} WsDispatchView;

typedef struct {
  /* All may be NULL. A kernel is about to start on an empty GPU. */
  void (*reset)(WsInstance *self);
  /* Reorders `sms`, at least two, which get the next CTAs of the grid, one each. */
  void (*order)(WsInstance *self, const WsDispatchView *view, uint16_t *sms, unsigned count);
  /* The most CTAs of the kernel that the SM may hold for now. It counts as at least 1. */
  unsigned (*limit)(WsInstance *self, const WsDispatchView *view, unsigned sm);
  /* The CTA that the SM gets, when `placed` have been placed. It must name each CTA once. */
  uint64_t (*choose)(WsInstance *self, const WsDispatchView *view, unsigned sm, uint64_t placed);
} WsDispatcherOps;
