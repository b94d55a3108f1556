/* Setting up the CTAs and warps of a cluster. Finished clusters are used again. */
#include "tracer/emulator/async.h"
#include "tracer/emulator/grid.h"

static WsDim3 coordinates(uint64_t number, WsDim3 shape) {
  return (WsDim3){(uint32_t)(number % shape.x), (uint32_t)(number / shape.x % shape.y),
                  (uint32_t)(number / shape.x / shape.y)};
}

WsDim3 ws_first_cta_of(const WsEmuRun *run, uint64_t id) {
  WsDim3 place = coordinates(id, run->cluster_grid), shape = run->launch.cluster;
  return (WsDim3){place.x * shape.x, place.y * shape.y, place.z * shape.z};
}

static void new_warp(WsEmuRun *run, WsEmuCta *cta, uint32_t number) {
  WsEmuWarp *warp = &cta->warps[number];
  *warp = (WsEmuWarp){.run = run, .cta = cta, .number = number};
  /* Aligned for the widest vectors. Rows that the kernel does not use are never touched. */
  warp->register_block = g_malloc(WS_REGISTER_ROWS * sizeof(WsLanes) + 64);
  warp->registers = (WsLanes *)(void *)(warp->register_block + -(uintptr_t)warp->register_block % 64);
  memset(warp->registers[WS_SASS_ZERO], 0, WS_ZERO_ROWS * sizeof(WsLanes));
  WS_EACH_LANE(lane) {
    WsDim3 id = coordinates(number * WS_LANES + lane, run->launch.block);
    warp->thread_ids[0][lane] = id.x;
    warp->thread_ids[1][lane] = id.y;
    warp->thread_ids[2][lane] = id.z;
  }
}

static WsEmuCluster *new_cluster(WsEmuRun *run) {
  WsEmuCluster *cluster = g_new0(WsEmuCluster, 1);
  cluster->ctas = g_new0(WsEmuCta, run->cluster_size);
  cluster->warps = g_new(WsEmuWarp, (size_t)run->cluster_size * run->warps_per_cta);
  for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
    WsEmuCta *cta = &cluster->ctas[rank];
    *cta = (WsEmuCta){.cluster = cluster, .rank = rank, .shared = g_malloc(run->shared_limit + 16)};
    cta->releases = run->program->polls_shared_memory ? g_new(uint32_t, run->shared_limit / 8 + 1) : NULL;
    cta->warps = &cluster->warps[(size_t)rank * run->warps_per_cta];
    for (uint32_t number = 0; number < run->warps_per_cta; number++)
      new_warp(run, cta, number);
  }
  cluster->races = run->checks ? ws_races_new(run) : NULL;
  cluster->definedness = run->observes ? ws_definedness_new(run) : NULL;
  return cluster;
}

/* Nothing that the last CTA left may show, as that CTA depends on the number of host threads. */
static void start_warp(WsEmuRun *run, WsEmuWarp *warp) {
  uint64_t threads = ws_dim3_volume(run->launch.block) - (uint64_t)warp->number * WS_LANES;
  memset((char *)warp + offsetof(WsEmuWarp, predicates), 0,
         offsetof(WsEmuWarp, splits) - offsetof(WsEmuWarp, predicates));
  memset(warp->registers, 0, run->program->register_rows * sizeof(WsLanes));
  for (size_t lane = 0; warp->local && lane < WS_LANES; lane++)
    memset(warp->local + lane * run->stack_bytes + warp->lowest_local, 0,
           run->stack_bytes - warp->lowest_local);
  warp->lowest_local = run->stack_bytes;
  warp->predicates[WS_PT] = warp->predicates[WS_UPT] = WS_ALL_LANES;
  warp->live = warp->active = threads >= WS_LANES ? WS_ALL_LANES : (1U << threads) - 1;
  warp->next = 0;
  warp->left_in_round = warp->round_trips = 0;
  warp->polling.waited = false;
  bool recorded = run->recorder && warp->cta->recorded_as != WS_UNRECORDED;
  warp->recorder = recorded ? ws_recorder_warp(run->recorder, warp->cta->recorded_as, warp->number) : NULL;
}

static void start_cta(WsEmuRun *run, WsEmuCta *cta) {
  cta->live_warps = run->warps_per_cta;
  cta->tmem_taken = 0;
  memset(cta->barriers, 0, sizeof cta->barriers);
  memset(cta->shared, 0, run->shared_limit);
  if (cta->tmem)
    memset(cta->tmem, 0, WS_TMEM_LANES * sizeof *cta->tmem);
  if (cta->releases)
    memset(cta->releases, 0, run->shared_limit / 8 * sizeof *cta->releases);
  if (run->program->pair_mbarrier && run->shared_limit >= WS_RESERVED_SHARED)
    ws_emu_mbarrier_prologue(cta, run->program->pair_mbarrier);
  for (uint32_t warp = 0; warp < run->warps_per_cta; warp++)
    start_warp(run, &cta->warps[warp]);
}

WsEmuCluster *ws_emu_cluster_start(WsEmuRun *run, uint64_t id, uint64_t number, uint64_t recorded_as) {
  WsEmuCluster *cluster =
      run->spare->len ? g_ptr_array_steal_index(run->spare, run->spare->len - 1) : new_cluster(run);
  *cluster = (WsEmuCluster){.live_warps = run->cluster_size * run->warps_per_cta,
                            .races = cluster->races,
                            .definedness = cluster->definedness,
                            .ctas = cluster->ctas,
                            .warps = cluster->warps};
  if (cluster->races)
    ws_races_reset(cluster->races);
  if (cluster->definedness)
    ws_definedness_reset(cluster->definedness, run);
  WsDim3 first = ws_first_cta_of(run, id);
  for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
    WsEmuCta *cta = &cluster->ctas[rank];
    WsDim3 place = coordinates(rank, run->launch.cluster);
    cta->id = (WsDim3){first.x + place.x, first.y + place.y, first.z + place.z};
    cta->number = number + rank;
    cta->recorded_as = recorded_as == WS_UNRECORDED ? WS_UNRECORDED : recorded_as + rank;
    start_cta(run, cta);
  }
  return cluster;
}

void ws_emu_cluster_end(WsEmuRun *run, WsEmuCluster *cluster) {
  for (WsEmuCta *cta = cluster->ctas; cta < cluster->ctas + run->cluster_size; cta++) {
    if (cta->warps->recorder)
      ws_recorder_close_cta(run->recorder, cta->recorded_as);
    for (uint32_t warp = 0; warp < run->warps_per_cta; warp++)
      ws_async_discard(&cta->warps[warp].products);
    if (run->checks && cta->tmem_taken) {
      cta->warps->next = cta->tmem_allocator + 1;
      ws_hazard(cta->warps, WS_NO_TARGET,
                "a CTA ends without freeing its tensor memory. Call tcgen05.dealloc");
    }
  }
  g_ptr_array_add(run->spare, cluster);
}

void ws_emu_cluster_free(const WsEmuRun *run, WsEmuCluster *cluster) {
  for (uint32_t i = 0; i < run->cluster_size * run->warps_per_cta; i++) {
    WsEmuWarp *warp = &cluster->warps[i];
    for (uint32_t split = 0; split < warp->split_count; split++)
      g_clear_pointer(&warp->splits[split].watches, g_array_unref);
    g_clear_pointer(&warp->polling.watches, g_array_unref);
    g_clear_pointer(&warp->polling.held, g_array_unref);
    ws_async_discard(&warp->copies);
    ws_async_discard(&warp->products);
    g_free(warp->register_block);
    g_free(warp->local);
  }
  for (uint32_t rank = 0; rank < run->cluster_size; rank++) {
    g_free(cluster->ctas[rank].shared);
    g_free(cluster->ctas[rank].releases);
    g_free(cluster->ctas[rank].tmem);
  }
  ws_async_discard(&cluster->in_flight);
  ws_races_free(cluster->races);
  ws_definedness_free(cluster->definedness);
  g_free(cluster->warps);
  g_free(cluster->ctas);
  g_free(cluster);
}
