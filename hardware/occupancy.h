/* How many CTAs of a kernel fit on an SM, and what each takes. */
#pragma once

#include "hardware/gpu.h"

typedef struct {
  uint32_t threads, registers, shared_bytes; /* registers a thread; shared memory without the reserved part */
  int32_t carveout_percent;                  /* 0 for no preference */
  uint32_t barriers;                         /* named ones; 0 if unknown */
} WsCtaNeeds;

typedef struct {
  uint32_t ctas;                           /* on one SM */
  uint32_t warps, registers, shared_bytes; /* what one CTA is allocated */
  uint32_t carveout_bytes;
  const char *limit; /* "warps", "registers", "shared memory", "barriers" or "CTA slots" */
} WsOccupancy;

/* Fails, naming the resource and its key, if not even one CTA fits. */
gboolean ws_occupancy(const WsGpu *gpu, const WsCtaNeeds *needs, WsOccupancy *occupancy, GError **error);
/* How many of a GPC's SMs, from its first, can hold CTAs of such clusters. */
uint32_t ws_cluster_sms(const WsGpu *gpu, uint32_t gpc_sms, bool last_gpc, uint32_t cluster_size);
/* Clusters that can be resident at once, given that each lies within one GPC. */
uint32_t ws_resident_clusters(const WsGpu *gpu, uint32_t ctas_per_sm, uint32_t cluster_size);
