/* Stream-K: the steps of the last tiles are shared out evenly. The CTA that has a tile's first steps comes to
 * them last, and then adds what its peers have left in a workspace. */
#include "generators/gemm/kernels.h"

#define LANE_BYTES 16
#define LOADS_IN_FLIGHT 4

void ws_stream_k_segment(const WsGemmPlan *plan, uint64_t cluster, uint32_t segment, WsGemmPlace *place) {
  uint64_t share = plan->shared_steps, begin = cluster * share;
  uint64_t end = MIN(begin + share, (plan->items - plan->whole_items) * plan->steps);
  uint64_t item = begin / plan->steps + segment, tile_begin = item * plan->steps,
           tile_end = tile_begin + plan->steps;
  uint64_t first = MIN(MAX(begin, tile_begin), end);
  place->steps_before += first - MIN(begin, first);
  if (first == end)
    return;
  place->tile = ws_gemm_tile(plan, plan->whole_items + item, place->rank);
  place->tile.first_step = (uint32_t)(first - tile_begin);
  place->tile.partial = first > tile_begin;
  place->steps = (uint32_t)(MIN(end, tile_end) - first);
  place->owner = tile_begin / share;
  place->peers = place->tile.partial ? 0 : (uint32_t)((tile_end - 1) / share - cluster);
}

uint32_t ws_stream_k_segments(const WsGemmPlan *plan, uint64_t cluster) {
  uint64_t begin = cluster * plan->shared_steps;
  uint64_t end = MIN(begin + plan->shared_steps, (plan->items - plan->whole_items) * plan->steps);
  return begin < end ? (uint32_t)((end - 1) / plan->steps - begin / plan->steps + 1) : 0;
}

static uint64_t partial_bytes(const WsGemmPlan *plan) {
  return (uint64_t)plan->cta.m * plan->cta.n * sizeof(float);
}

uint64_t ws_stream_k_flag(const WsGemmPlan *plan, uint64_t cta) {
  return plan->workspace + (uint64_t)plan->wave_size * plan->cluster_size * partial_bytes(plan) +
         cta * WS_SECTOR_BYTES;
}

/* a: the piece; b: the warps that share the tile; c: the peer, or 0 for this CTA. */
static void fill_partial(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  uint64_t cta = place->cta + (uint64_t)action->c * plan->cluster_size;
  uint64_t piece = (uint64_t)action->a * action->b + place->warp % action->b;
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_GLOBAL << 8, LANE_BYTES,
              ws_address_of(plan->workspace + cta * partial_bytes(plan) + piece * WS_LANES * LANE_BYTES));
}

/* a: the warps of each peer that release the flag, or 0 to release it. */
static void fill_flag(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  WsAddress flag =
      ws_address_of(ws_stream_k_flag(place->plan, place->owner * place->plan->cluster_size + place->rank));
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_GLOBAL << 8, 0, flag);
  if (action->a)
    WS_GEMM_PUT(issue, WsAwait, flag, place->peers * action->a);
}

static bool is_partial(const WsGemmPlace *place) {
  return place->tile.partial;
}

void ws_write_stream_k_exchange(WsGemmCode *code, uint32_t warps) {
  const WsGemmPlan *plan = code->plan;
  if (!plan->shared_steps)
    return;
  int32_t pieces = (int32_t)(partial_bytes(plan) / warps / WS_LANES / LANE_BYTES);
  uint32_t sums = MIN(plan->accumulators, WS_GEMM_SUBTILE_COLUMNS);
  ws_code_if(code, is_partial);
  for (int32_t i = 0; i < pieces; i++)
    ws_code_with(code, (WsGemmAction){fill_partial, i, (int32_t)warps}, "STG.E.128 [R2.64], R%u",
                 WS_GEMM_SCALAR_REGISTERS + 4 * i % sums);
  ws_code(code, "MEMBAR.ALL.GPU");
  ws_code_with(code, (WsGemmAction){fill_flag}, "RED.E.ADD.STRONG.GPU [R2.64], R1");
  ws_code_end_if(code);
  for (uint32_t peer = 1; peer <= ws_ceil_div(plan->steps - 1, plan->shared_steps); peer++) {
    ws_code_if_peers(code, peer);
    if (peer == 1)
      ws_code_with(code, (WsGemmAction){fill_flag, (int32_t)warps}, "LDG.E.STRONG.GPU R2, [R2.64]");
    for (int32_t first = 0; first < pieces; first += LOADS_IN_FLIGHT) {
      int32_t loads = MIN(LOADS_IN_FLIGHT, pieces - first);
      for (int32_t i = 0; i < loads; i++)
        ws_code_with(code, (WsGemmAction){fill_partial, first + i, (int32_t)warps, (int32_t)peer},
                     "LDG.E.128 R%d, [R2.64]", 8 + 4 * i);
      for (int32_t i = 0; i < 4 * loads; i++) {
        uint32_t sum = WS_GEMM_SCALAR_REGISTERS + (4 * first + i) % sums;
        ws_code(code, "FADD R%u, R%u, R%d", sum, sum, 8 + i);
      }
    }
    ws_code_end_if(code);
  }
}
