/* The ring of stages between a TMA producer and its consumers. Each stage has a "full" mbarrier, which counts
 * bytes, and an "empty" one, on which every consumer of anything that this CTA loads arrives. */
#include "generators/gemm/kernels.h"

/* The CTAs that hold the same tile of an input, as a mask of ranks. */
static uint32_t sharers(const WsGemmPlan *plan, uint32_t rank, bool along_n) {
  uint32_t x = rank % plan->cluster.m, group = plan->design.cta_group, mask = 0;
  if (along_n)
    for (uint32_t other = x % group; other < plan->cluster.m; other += group)
      mask |= 1U << (rank - x + other);
  else
    for (uint32_t y = 0; y < plan->cluster.n; y++)
      mask |= 1U << (x + y * plan->cluster.m);
  return mask;
}

uint32_t ws_pipeline_suppliers(const WsGemmPlan *plan, uint32_t rank) {
  uint32_t mask = 0;
  for (uint32_t member = rank; member < rank + plan->design.cta_group; member++)
    mask |= sharers(plan, member, false) | sharers(plan, member, true);
  return mask;
}

static uint32_t sharer_count(const WsGemmPlan *plan, bool along_n) {
  return along_n ? plan->cluster.m / plan->design.cta_group : plan->cluster.n;
}

static void fill_init(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsMbarrierUpdate, ws_mbarrier(place->rank, action->a, action->b), action->c);
}

static void write_init(WsGemmCode *code, uint32_t first, uint32_t index, uint32_t arrivals) {
  ws_code_with(code, (WsGemmAction){fill_init, (int32_t)first, (int32_t)index, (int32_t)arrivals},
               "SYNCS.EXCH.64 URZ, [UR8+0x%x], UR4", first + 8 * index);
}

static bool is_first_warp(const WsGemmPlace *place) {
  return place->warp == 0;
}

void ws_write_pipeline_start(WsGemmCode *code, const uint32_t *handover_counts, uint32_t handovers) {
  const WsGemmPlan *plan = code->plan;
  ws_code(code, "S2R R0, SR_TID.X");
  ws_code(code, "SHFL.IDX PT, R8, R0, RZ, 0x1f");
  ws_code_filler(code, WS_FILLER_CONTROL, 14);
  ws_code_if(code, is_first_warp);
  ws_code_filler(code, WS_FILLER_UNIFORM, 24);
  uint32_t readers = sharer_count(plan, false) + sharer_count(plan, true) - 1;
  for (uint32_t stage = 0; stage < plan->design.stages; stage++) {
    write_init(code, WS_MBARRIER_FULL, stage, 1);
    write_init(code, WS_MBARRIER_EMPTY, stage, readers * plan->consumer_warps);
  }
  for (uint32_t i = 0; i < handovers; i++)
    write_init(code, WS_MBARRIER_HANDOVER, i, handover_counts[i]);
  for (uint32_t i = 0; plan->reads_source && i < 4; i++)
    write_init(code, WS_MBARRIER_SOURCE, i, 1);
  ws_code_end_if(code);
  ws_code(code, "S2R R1, SR_CTAID.X");
  ws_code_filler(code, WS_FILLER_CONTROL, 28);
  ws_code_filler(code, WS_FILLER_SETUP, 50);
  if (plan->cluster_size > 1)
    ws_code(code, "UCGABAR_ARV");
  ws_code_filler(code, WS_FILLER_CONTROL, 14);
  ws_code(code, plan->cluster_size > 1 ? "UCGABAR_WAIT" : "BAR.SYNC.DEFER_BLOCKING 0x0");
  ws_code_filler(code, WS_FILLER_CONTROL, 70);
}

void ws_write_wait(WsGemmCode *code, WsGemmAction action) {
  ws_code_with(code, action, "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [R4+URZ], R5");
  ws_code(code, "@!P0 BRA 0x%x", ws_code_pc(code, -1));
}

/* a: full or empty; b: steps ahead. A stage is empty before its first use. */
static void fill_wait(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  uint64_t position = ws_gemm_position(place) + action->b, stages = place->plan->design.stages;
  WS_GEMM_PUT(issue, WsMbarrierWait, ws_mbarrier(place->rank, action->a, position % stages),
              (position / stages + (action->a == WS_MBARRIER_EMPTY)) % 2);
}

WsGemmAction ws_action_wait_full(int32_t ahead) {
  return (WsGemmAction){fill_wait, WS_MBARRIER_FULL, ahead};
}

/* Both CTAs of a pair signal the first one's mbarrier. */
static uint32_t full_mbarrier(const WsGemmPlace *place) {
  const WsGemmDesign *design = &place->plan->design;
  return ws_mbarrier(place->rank - place->rank % design->cta_group, WS_MBARRIER_FULL,
                     ws_gemm_position(place) % design->stages);
}

static void fill_expect(const WsGemmPlace *place, const WsGemmAction *action G_GNUC_UNUSED,
                        WsGemmIssue *issue) {
  uint32_t group = place->plan->design.cta_group;
  issue->mask = place->rank % group == 0;
  WS_GEMM_PUT(issue, WsMbarrierUpdate, full_mbarrier(place), 1, (int32_t)(group * place->plan->stage_bytes));
}

/* The CTAs that share a tile each load a slice of its rows for all of them. */
static void fill_load(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  const WsGemmMatrix *matrix = &plan->inputs[action->a];
  uint32_t mask = sharers(plan, place->rank, matrix->along_n), slices = (uint32_t)__builtin_popcount(mask);
  uint32_t slice = (uint32_t)__builtin_popcount(mask & ((1U << place->rank) - 1));
  uint32_t row_bytes = ws_gemm_full_row_bytes(plan, action->a), rows = matrix->tile_bytes / row_bytes;
  uint32_t first = rows * slice / slices, end = rows * (slice + 1) / slices;
  uint32_t bytes = (slice + 1 == slices ? matrix->tile_bytes : end * row_bytes) - first * row_bytes;
  issue->mask = bytes > 0;
  WS_GEMM_PUT(issue, WsTransfer, full_mbarrier(place), slices > 1 ? mask : 0, bytes);
  WsTransferBox box = ws_gemm_input_box(plan, action->a, &place->tile, place->rank, place->step, 1);
  if (first < MIN(end, box.rows))
    WS_GEMM_PUT(issue, WsTransferBox,
                ws_address_of(ws_address_get(box.base) + first * ws_address_get(box.pitch)), box.row_bytes,
                MIN(end, box.rows) - first, box.pitch);
}

void ws_write_producer(WsGemmCode *code) {
  const WsGemmPlan *plan = code->plan;
  ws_code_section(code, WS_SECTION_TILE_BEGIN);
  ws_code_filler(code, WS_FILLER_CONTROL, 42);
  ws_code_section(code, WS_SECTION_STEP);
  ws_code_filler(code, WS_FILLER_LOOP, 3);
  ws_write_wait(code, (WsGemmAction){fill_wait, WS_MBARRIER_EMPTY, 0});
  ws_code_filler(code, WS_FILLER_LOOP, 6);
  ws_code_with(code, (WsGemmAction){fill_expect}, "SYNCS.ARRIVE.TRANS64 RZ, [R4+URZ], R6");
  ws_code_filler(code, WS_FILLER_LOOP, 18);
  for (uint32_t input = 0; input < plan->input_count; input++) {
    ws_code_filler(code, WS_FILLER_UNIFORM, 2);
    ws_code_with(code, (WsGemmAction){fill_load, (int32_t)input}, "UTMALDG.3D%s%s [UR8], [UR4]",
                 sharer_count(plan, plan->inputs[input].along_n) > 1 ? ".MULTICAST" : "",
                 plan->design.cta_group == 2 ? ".2CTA" : "");
  }
  ws_code(code, "@P2 BRA 0x%x", code->section_pc);
  ws_code_section(code, WS_SECTION_TILE_END);
  ws_code_filler(code, WS_FILLER_CONTROL, 28);
  /* A CTA must outlive the arrivals that others send it. */
  ws_code_section(code, WS_SECTION_FINISH);
  for (uint32_t stage = 0; stage < plan->design.stages; stage++) {
    ws_code_filler(code, WS_FILLER_LOOP, 6);
    ws_write_wait(code, (WsGemmAction){fill_wait, WS_MBARRIER_EMPTY, (int32_t)stage});
  }
  ws_code(code, "EXIT");
}
