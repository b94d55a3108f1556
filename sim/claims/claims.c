#include "sim/claims/claims.h"

#include "sim/claims/tiles.h"
#include "sim/dispatch/dispatcher.h"
#include "traces/sample.h"

#define ABOUT "kernel %.100s claims tiles with cluster launch control"

struct WsClaims {
  WsTiles tiles;
  WsKernel *spliced;
  WsWarnings *warnings;
  uint32_t *next_tiles; /* by tile: the one after it in its cluster, WS_NO_TILE or WS_UNASKED */
  uint32_t launches;    /* the tiles that may be launched; with `first_stay_first`, none of them is claimed */
  uint32_t claimed;
};

static uint32_t find_claim(const WsKernel *kernel) {
  for (uint32_t i = 0; i < kernel->instruction_count; i++)
    if (kernel->instructions[i].op == WS_OP_CLAIM)
      return i;
  return WS_NONE;
}

static gboolean may_hand_out(const WsMachine *machine, const WsTiles *tiles, bool sampled, GError **error) {
  const WsDispatcherOps *dispatcher = machine->choices.roles[WS_ROLE_DISPATCHER].mechanism->ops;
  const char *bar =
      tiles->clusters >= tiles->count
          ? "all its clusters fitted at once when it was traced; trace it for this GPU"
      : sampled                                        ? "it is sampled; use --exact"
      : dispatcher->choose && tiles->cluster_size == 1 ? "the CTA dispatcher chooses the order of the CTAs"
      : tiles->kernel->awaited_count                   ? "its warps poll memory"
      : tiles->kernel->recorded_ranges || tiles->count >= WS_UNASKED ? "the trace lacks some of them"
                                                                     : NULL;
  return !bar || ws_fail(error, WS_ERROR_UNSUPPORTED, "%s", bar);
}

WsClaims *ws_claims_new(const WsMachine *machine, WsKernel *kernel, bool sampled, WsWarnings *warnings) {
  const WsLaunch *launch = &kernel->launch;
  uint32_t claim = find_claim(kernel), size = (uint32_t)ws_dim3_volume(launch->cluster);
  if (claim == WS_NONE || !kernel->cta_count)
    return NULL;
  uint64_t grid = ws_dim3_volume(launch->grid), resident = MIN(ws_sample_wave(machine->gpu, launch), grid);
  if (kernel->cta_count >= grid && resident == grid)
    return NULL;
  WsClaims *claims = g_new(WsClaims, 1);
  *claims = (WsClaims){{.kernel = ws_kernel_ref(kernel),
                        .cluster_size = size,
                        .warps = ws_launch_warps(launch),
                        .slots = size * ws_launch_warps(launch),
                        .clusters = (uint32_t)(MIN(kernel->cta_count, grid) / size),
                        .count = (uint32_t)(grid / size),
                        .claim = claim},
                       .warnings = warnings};
  WsTiles *tiles = &claims->tiles;
  g_autoptr(GError) error = NULL;
  if (!may_hand_out(machine, tiles, sampled && resident == kernel->cta_count, &error) ||
      !ws_tiles_find_loops(tiles, &error) || !ws_tiles_cut(tiles, &error) ||
      !ws_tiles_find_rings(tiles, &error) || !ws_tiles_check_balance(tiles, &error)) {
    ws_warn(warnings, ABOUT ", but they stay with the clusters that got them while tracing: %s", launch->name,
            error->message);
    ws_claims_free(claims);
    return NULL;
  }
  claims->next_tiles = g_new(uint32_t, tiles->count);
  for (uint32_t tile = 0; tile < tiles->count; tile++)
    claims->next_tiles[tile] = WS_UNASKED;
  uint32_t fitting = (uint32_t)(resident / size);
  claims->launches = tiles->later_stay_later   ? tiles->clusters
                     : tiles->first_stay_first ? MAX(tiles->clusters, fitting)
                                               : tiles->count;
  claims->spliced = ws_tiles_splice(tiles, claims->launches, claims->next_tiles);
  if (tiles->first_stay_first && claims->launches != fitting)
    ws_warn(warnings,
            ABOUT ", and a cluster's first is unlike the others, so the trace's %u clusters are launched "
                  "where the GPU holds %u; trace it for this GPU",
            launch->name, tiles->clusters, fitting);
  return claims;
}

void ws_claims_free(WsClaims *claims) {
  if (!claims)
    return;
  WsTiles *tiles = &claims->tiles;
  ws_kernel_unref(claims->spliced);
  ws_kernel_unref(tiles->kernel);
  g_clear_pointer(&tiles->spool, ws_spool_unref);
  g_clear_pointer(&tiles->rings, g_array_unref);
  g_clear_pointer(&tiles->stages, g_array_unref);
  g_clear_pointer(&tiles->stage_of_offset, g_hash_table_unref);
  void *owned[] = {tiles->prologues,    tiles->loops,       tiles->offsets, tiles->positions,
                   tiles->part_of_tile, claims->next_tiles, claims};
  for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
    g_free(owned[i]);
}

WsKernel *ws_claims_kernel(const WsClaims *claims) {
  return claims->spliced;
}

bool ws_claims_answer(WsClaims *claims, uint32_t tile, uint64_t next_cta) {
  const WsTiles *tiles = &claims->tiles;
  if (tile >= tiles->count || claims->next_tiles[tile] != WS_UNASKED)
    return false;
  uint64_t next =
      tiles->first_stay_first ? (uint64_t)claims->launches + claims->claimed : next_cta / tiles->cluster_size;
  bool found = next < tiles->count;
  claims->next_tiles[tile] = found ? (uint32_t)next : WS_NO_TILE;
  claims->claimed += found;
  return found && !tiles->first_stay_first;
}

WsKernel *ws_claims_end(const WsClaims *claims) {
  const WsTiles *tiles = &claims->tiles;
  if (tiles->count - claims->claimed != tiles->clusters)
    ws_warn(claims->warnings,
            ABOUT ", and %u of its clusters ran where the trace has %u: what each does before, between "
                  "and after its tiles is copied from those",
            tiles->kernel->launch.name, tiles->count - claims->claimed, tiles->clusters);
  return tiles->kernel;
}
