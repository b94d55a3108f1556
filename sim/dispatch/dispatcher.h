/* A CTA dispatcher. The work distributor finds SMs that have room, as evenly as it can, and this says which
 * of them gets which CTA. There is one instance. Clusters go round the GPCs without it. */
#pragma once

#include "hardware/mechanism.h"

typedef struct {
  unsigned sms, gpcs;
  const uint16_t *gpc_of_sm; /* SMs are numbered GPC by GPC */
} WsDispatchView;

typedef struct {
  /* May be NULL. A kernel is about to start on an empty GPU. */
  void (*reset)(WsInstance *self);
  /* May be NULL. Reorders `sms`, at least two, which get the next CTAs of the grid, one each. */
  void (*order)(WsInstance *self, const WsDispatchView *view, uint16_t *sms, unsigned count);
} WsDispatcherOps;
