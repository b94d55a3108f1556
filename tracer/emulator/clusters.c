/* Setting up the CTAs and warps of a cluster. Finished clusters are used again. */
#include "tracer/emulator/machine.h"

static WsDim3 coordinates(uint64_t number, WsDim3 shape) {
  return (WsDim3){(uint32_t)(number % shape.x), (uint32_t)(number / shape.x % shape.y),
                  (uint32_t)(number / shape.x / shape.y)};
}

WsDim3 ws_first_cta_of(const WsEmuRun *run, uint64_t cluster) {
  WsDim3 id = coordinates(cluster, run->cluster_grid), shape = run->launch.cluster;
  return (WsDim3){id.x * shape.x, id.y * shape.y, id.z * shape.z};
}

static WsEmuCluster *new_cluster(WsEmuRun *run) {
  WsEmuCluster *cluster = g_new0(WsEmuCluster, 1);
  cluster->ctas = g_new0(WsEmuCta, run->cluster_size);
  cluster->warps = g_new0(WsEmuWarp, (size_t)run->cluster_size * run->warps_per_cta);
  for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
    WsEmuCta *cta = &cluster->ctas[rank];
    *cta = (WsEmuCta){.cluster = cluster, .rank = rank, .shared = g_malloc(run->shared_limit + 16)};
    cta->warps = &cluster->warps[(size_t)rank * run->warps_per_cta];
    for (uint32_t number = 0; number < run->warps_per_cta; number++)
      cta->warps[number] = (WsEmuWarp){
          .run = run, .cta = cta, .number = number, .registers = g_new0(WsLanes, WS_REGISTER_ROWS)};
  }
  return cluster;
}

static void start_warp(WsEmuRun *run, WsEmuWarp *warp) {
  uint64_t threads = ws_dim3_volume(run->launch.block) - (uint64_t)warp->number * WS_LANES;
  memset((char *)warp + offsetof(WsEmuWarp, predicates), 0,
         offsetof(WsEmuWarp, splits) - offsetof(WsEmuWarp, predicates));
  warp->predicates[WS_PT] = warp->predicates[WS_UPT] = WS_ALL_LANES;
  warp->live = warp->active = threads >= WS_LANES ? WS_ALL_LANES : (1U << threads) - 1;
  warp->next = 0;
  warp->recorder = run->recorder ? ws_recorder_warp(run->recorder, warp->cta->number, warp->number) : NULL;
}

WsEmuCluster *ws_emu_cluster_start(WsEmuRun *run, uint64_t number) {
  WsEmuCluster *cluster =
      run->spare->len ? g_ptr_array_steal_index(run->spare, run->spare->len - 1) : new_cluster(run);
  *cluster = (WsEmuCluster){.live_warps = run->cluster_size * run->warps_per_cta,
                            .next_claim = number + run->resident_clusters,
                            .ctas = cluster->ctas,
                            .warps = cluster->warps};
  WsDim3 first = ws_first_cta_of(run, number);
  for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
    WsEmuCta *cta = &cluster->ctas[rank];
    WsDim3 place = coordinates(rank, run->launch.cluster);
    cta->id = (WsDim3){first.x + place.x, first.y + place.y, first.z + place.z};
    cta->number = run->started_ctas++;
    cta->live_warps = run->warps_per_cta;
    cta->tmem_taken = 0;
    memset(cta->barriers, 0, sizeof cta->barriers);
    memset(cta->shared, 0, run->shared_limit);
    if (run->program->pair_mbarrier && run->shared_limit >= WS_RESERVED_SHARED)
      ws_emu_mbarrier_prologue(cta, run->program->pair_mbarrier);
    for (uint32_t warp = 0; warp < run->warps_per_cta; warp++)
      start_warp(run, &cta->warps[warp]);
  }
  return cluster;
}

void ws_emu_cluster_free(const WsEmuRun *run, WsEmuCluster *cluster) {
  for (uint32_t i = 0; i < run->cluster_size * run->warps_per_cta; i++) {
    WsEmuWarp *warp = &cluster->warps[i];
    for (uint32_t split = 0; split < warp->split_count; split++)
      g_clear_pointer(&warp->splits[split].watches, g_array_unref);
    g_clear_pointer(&warp->polling.watches, g_array_unref);
    g_clear_pointer(&warp->polling.held, g_array_unref);
    g_free(warp->registers);
    g_free(warp->local);
  }
  for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
    g_free(cluster->ctas[rank].shared);
    g_free(cluster->ctas[rank].tmem);
  }
  g_free(cluster->warps);
  g_free(cluster->ctas);
  g_free(cluster);
}
