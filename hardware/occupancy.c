#include "hardware/occupancy.h"

#include "base/error.h"

static uint64_t round_up(uint64_t value, uint64_t granule) {
  return (value + granule - 1) / granule * granule;
}

/* The smallest carve-out that holds `bytes`, or else the largest. */
static uint32_t carveout_for(const WsGpu *gpu, uint64_t bytes) {
  const WsConfigLIST *sizes = &gpu->shared.carveouts;
  uint32_t i = 0;
  while (i + 1 < sizes->count && (uint64_t)sizes->items[i] * 1024 < bytes)
    i++;
  return sizes->items[i] * 1024;
}

/* The driver's rule is not published. On an H100 it leaves room for every CTA slot when a kernel has no
 * shared memory of its own, for about 7/4 of the CTAs that fit when they are small, and else for just them.
 */
static uint64_t automatic_shared_bytes(const WsGpu *gpu, const WsCtaNeeds *needs, const WsOccupancy *fit) {
  uint64_t ctas = fit->ctas;
  if (!needs->shared_bytes)
    ctas = gpu->sm.max_ctas;
  else if (ctas > 2)
    ctas = MIN(ctas * 7 / 4, gpu->sm.max_ctas);
  return ctas * fit->shared_bytes;
}

/* From sm_90 on, CTAs share a pool of named barriers, whose size the toolkit's cuda_occupancy.h gives. */
static uint32_t barriers_of_sm(const WsGpu *gpu) {
  return gpu->sm.max_ctas * (gpu->gpu.arch >= 110 ? 1 : 2);
}

static void limit_to(WsOccupancy *occupancy, uint64_t ctas, const char *limit) {
  if (ctas < occupancy->ctas) {
    occupancy->ctas = (uint32_t)ctas;
    occupancy->limit = limit;
  }
}

gboolean ws_occupancy(const WsGpu *gpu, const WsCtaNeeds *needs, WsOccupancy *occupancy, GError **error) {
  uint64_t warps = round_up(needs->threads, WS_LANES) / WS_LANES;
  if (!warps || warps > gpu->sm.max_warps)
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "a CTA of %u threads does not fit: an SM of %s holds 1 to %u warps (sm.max_warps)",
                   needs->threads, gpu->name, gpu->sm.max_warps);

  /* Each sub-core has its own share of the registers. */
  uint64_t warp_registers = round_up((uint64_t)MAX(needs->registers, 1) * WS_LANES, gpu->sm.register_granule);
  uint64_t register_warps = gpu->sm.registers / gpu->sm.schedulers / warp_registers * gpu->sm.schedulers;
  if (warps > register_warps)
    return ws_fail(
        error, WS_ERROR_UNSUPPORTED,
        "a CTA of %u threads with %u registers each does not fit: an SM of %s has %u (sm.registers)",
        needs->threads, needs->registers, gpu->name, gpu->sm.registers);

  uint64_t shared = round_up(needs->shared_bytes + gpu->shared.reserved, gpu->shared.granule);
  uint32_t largest = carveout_for(gpu, UINT64_MAX);
  if (shared > largest)
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "a CTA with %u bytes of shared memory does not fit: an SM of %s has %u, less %u reserved "
                   "(shared.carveouts)",
                   needs->shared_bytes, gpu->name, largest, (unsigned)gpu->shared.reserved);

  *occupancy = (WsOccupancy){.ctas = gpu->sm.max_ctas,
                             .warps = (uint32_t)warps,
                             .registers = (uint32_t)(warps * warp_registers),
                             .shared_bytes = (uint32_t)shared,
                             .limit = "CTA slots"};
  limit_to(occupancy, gpu->sm.max_warps / warps, "warps");
  limit_to(occupancy, register_warps / warps, "registers");
  if (needs->barriers && gpu->gpu.arch >= 90)
    limit_to(occupancy, MAX(barriers_of_sm(gpu) / needs->barriers, 1), "barriers");
  uint64_t wanted = needs->carveout_percent > 0 ? (uint64_t)largest * needs->carveout_percent / 100
                                                : automatic_shared_bytes(gpu, needs, occupancy);
  occupancy->carveout_bytes = carveout_for(gpu, MAX(wanted, shared));
  if (shared)
    limit_to(occupancy, occupancy->carveout_bytes / shared, "shared memory");
  return TRUE;
}

uint32_t ws_cluster_sms(const WsGpu *gpu, uint32_t gpc_sms, bool last_gpc, uint32_t cluster_size) {
  return last_gpc && cluster_size > 2 ? gpc_sms - MIN(gpu->gpc.singletons, gpc_sms) : gpc_sms;
}

uint32_t ws_resident_clusters(const WsGpu *gpu, uint32_t ctas_per_sm, uint32_t cluster_size) {
  if (!cluster_size || cluster_size > gpu->gpc.max_cluster)
    return 0;
  g_autoptr(GArray) sizes = ws_gpu_gpc_sizes(gpu);
  uint32_t clusters = 0;
  for (unsigned i = 0; i < sizes->len; i++)
    clusters += ws_cluster_sms(gpu, g_array_index(sizes, uint32_t, i), i + 1 == sizes->len, cluster_size) *
                ctas_per_sm / cluster_size;
  return clusters;
}
