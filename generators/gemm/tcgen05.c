/* Persistent tcgen05 kernels: warp 0 issues the MMAs, warp 2 loads, and warps 4 to 7 run the epilogue of one
 * accumulator stage while the next is being filled. In a pair, the even CTA issues for both. */
#include "generators/gemm/kernels.h"

#define MMA_WARP 0
#define LOAD_WARP 2
#define FIRST_EPILOGUE_WARP 4
#define EPILOGUE_WARPS 4
#define ALLOCATION_BARRIER 3

/* Handover mbarriers: for each accumulator stage, one that says "computed" and one that says "read". */
enum { COMPUTED, READ };

static uint32_t leader_of(const WsGemmPlace *place) {
  return place->rank - place->rank % place->plan->design.cta_group;
}

static bool is_leader(const WsGemmPlace *place) {
  return place->rank == leader_of(place);
}

static uint32_t accumulator_mbarrier(const WsGemmPlace *place, uint32_t rank, uint32_t kind, uint32_t ahead) {
  return ws_mbarrier(rank, WS_MBARRIER_HANDOVER,
                     2 * ((place->tile_number + ahead) % place->plan->accumulator_stages) + kind);
}

/* a: kind; b: tiles ahead. */
static void fill_accumulator_wait(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  uint32_t round = (place->tile_number + action->b) / place->plan->accumulator_stages;
  WS_GEMM_PUT(issue, WsMbarrierWait, accumulator_mbarrier(place, place->rank, action->a, action->b),
              (round + (action->a == READ)) % 2);
}

static void fill_computed(const WsGemmPlace *place, const WsGemmAction *action G_GNUC_UNUSED,
                          WsGemmIssue *issue) {
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsTcCommit, accumulator_mbarrier(place, place->rank, COMPUTED, 0),
              place->plan->design.cta_group == 2 ? 3U << place->rank : 0);
}

static void fill_read(const WsGemmPlace *place, const WsGemmAction *action G_GNUC_UNUSED,
                      WsGemmIssue *issue) {
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsMbarrierUpdate, accumulator_mbarrier(place, leader_of(place), READ, 0), 1);
}

static void fill_stage_release(const WsGemmPlace *place, const WsGemmAction *action G_GNUC_UNUSED,
                               WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsTcCommit,
              ws_mbarrier(place->rank, WS_MBARRIER_EMPTY, ws_gemm_position(place) % plan->design.stages),
              plan->cluster_size > 1 ? ws_pipeline_suppliers(plan, place->rank) : 0);
}

static void fill_mma(const WsGemmPlace *place, const WsGemmAction *action G_GNUC_UNUSED, WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsTcShape, plan->instruction.m, plan->instruction.n, plan->instruction.k,
              plan->problem.type, plan->problem.sparse);
}

static const char *pair_modifier(const WsGemmPlan *plan) {
  return plan->design.cta_group == 2 ? ".2CTA" : "";
}

static void write_commit(WsGemmCode *code, WsGemmFill *fill) {
  ws_code_filler(code, WS_FILLER_UNIFORM, 2);
  ws_code_with(code, (WsGemmAction){fill}, "UTCBAR%s%s [UR8], URZ", pair_modifier(code->plan),
               code->plan->cluster_size > 1 ? ".MULTICAST" : "");
}

static void write_mma_step(WsGemmCode *code) {
  static const char kinds[WS_TYPE_COUNT] = {
      [WS_TYPE_F16] = 'H', [WS_TYPE_BF16] = 'H',  [WS_TYPE_TF32] = 'H', [WS_TYPE_S8] = 'I',
      [WS_TYPE_FP8] = 'Q', [WS_TYPE_MXFP8] = 'Q', [WS_TYPE_FP4] = 'O'};
  const WsGemmPlan *plan = code->plan;
  ws_write_wait(code, ws_action_wait_full(0));
  ws_code_filler(code, WS_FILLER_UNIFORM, 10);
  for (uint32_t input = 2; input < plan->input_count; input++)
    ws_code_with(code, ws_action_value((int32_t)plan->inputs[input].tile_bytes),
                 "UTCCP.T.S%s tmem[UR10], gdesc[UR4]", pair_modifier(plan));
  for (uint32_t i = 0; i < ws_mma_groups(plan) * (plan->cta.n / plan->instruction.n); i++) {
    ws_code_filler(code, WS_FILLER_UNIFORM, 4);
    ws_code_with(code, (WsGemmAction){fill_mma},
                 "UTC%cMMA%s gdesc[UR4], gdesc[UR6], tmem[UR10], tmem[UR12], idesc[UR13], UPT",
                 kinds[plan->problem.type], pair_modifier(plan));
  }
  write_commit(code, fill_stage_release);
  ws_code_filler(code, WS_FILLER_UNIFORM, 6);
  ws_code(code, "@P2 BRA 0x%x", code->section_pc);
}

static void write_allocation_barrier(WsGemmCode *code, const char *kind) {
  uint32_t threads = (1 + EPILOGUE_WARPS) * WS_LANES;
  ws_code_with(code, ws_action_barrier(ALLOCATION_BARRIER, threads), "BAR.%s 0x%x, 0x%x", kind,
               ALLOCATION_BARRIER, threads);
}

static void write_mma_warp(WsGemmCode *code) {
  const WsGemmPlan *plan = code->plan;
  ws_code_filler(code, WS_FILLER_CONTROL, 28);
  ws_code_with(code, ws_action_value((int32_t)plan->tmem_columns),
               "UTCATOMSWS%s.FIND_AND_SET.ALIGN UP0, UR10, UR10", pair_modifier(plan));
  ws_code_filler(code, WS_FILLER_CONTROL, 28);
  write_allocation_barrier(code, "ARV");

  ws_code_if(code, is_leader);
  ws_code_section(code, WS_SECTION_TILE_BEGIN);
  ws_code_filler(code, WS_FILLER_CONTROL, 14);
  ws_write_wait(code, (WsGemmAction){fill_accumulator_wait, READ, 0});
  ws_write_wait(code, ws_action_wait_full(0));
  ws_code_section(code, WS_SECTION_STEP);
  write_mma_step(code);
  ws_code_section(code, WS_SECTION_TILE_END);
  write_commit(code, fill_computed);
  ws_code_filler(code, WS_FILLER_CONTROL, 14);
  ws_code_section(code, WS_SECTION_FINISH);
  for (uint32_t stage = 0; stage < plan->accumulator_stages; stage++)
    ws_write_wait(code, (WsGemmAction){fill_accumulator_wait, READ, (int32_t)stage});
  ws_code_end_if(code);
  ws_code(code, "EXIT");
}

/* The stage goes back once it is all in registers, or once the part that the next tile overlaps is. */
static uint32_t fetch_from_tmem(WsGemmCode *code, uint32_t subtile, uint32_t subtiles, uint32_t registers) {
  const WsGemmPlan *plan = code->plan;
  uint32_t first = WS_GEMM_SCALAR_REGISTERS + subtile % 2 * WS_GEMM_SUBTILE_COLUMNS;
  ws_code_filler(code, WS_FILLER_LOOP, 6);
  ws_code(code, "LDTM.x%u R%u, tmem[UR10+0x%x]", registers, first, subtile * WS_GEMM_SUBTILE_COLUMNS);
  uint64_t needed =
      plan->overlapped_columns ? ws_ceil_div(plan->overlapped_columns, WS_GEMM_SUBTILE_COLUMNS) : subtiles;
  if (subtile + 1 == MIN(needed, subtiles))
    ws_code_with(code, (WsGemmAction){fill_read}, "SYNCS.ARRIVE.TRANS64.RED.A1T0 RZ, [R4+URZ], R%u", first);
  return first;
}

static bool is_first_epilogue_warp(const WsGemmPlace *place) {
  return place->warp == FIRST_EPILOGUE_WARP;
}

static void write_epilogue_warps(WsGemmCode *code) {
  write_allocation_barrier(code, "SYNC.DEFER_BLOCKING");
  ws_code_section(code, WS_SECTION_TILE_END);
  ws_code_filler(code, WS_FILLER_CONTROL, 56);
  ws_write_bias_load(code);
  ws_write_wait(code, (WsGemmAction){fill_accumulator_wait, COMPUTED, 0});
  ws_write_stream_k_exchange(code, EPILOGUE_WARPS);
  ws_write_tma_epilogue(code, EPILOGUE_WARPS, fetch_from_tmem);
  ws_code_section(code, WS_SECTION_FINISH);
  ws_code_if(code, is_first_epilogue_warp);
  ws_code_with(code, ws_action_value(-(int32_t)code->plan->tmem_columns), "UTCATOMSWS%s.AND URZ, UR10",
               pair_modifier(code->plan));
  ws_code_end_if(code);
  ws_write_tma_epilogue_finish(code);
  ws_code(code, "EXIT");
}

void ws_write_tcgen05_kernel(WsGemmCode *code) {
  const WsGemmPlan *plan = code->plan;
  uint32_t arrivals[16] = {0};
  for (uint32_t i = 0; i < 2 * plan->accumulator_stages; i++)
    arrivals[i] = i % 2 == COMPUTED ? 1 : EPILOGUE_WARPS * plan->design.cta_group;
  ws_write_pipeline_start(code, arrivals, 2 * plan->accumulator_stages);
  code->load_warp = LOAD_WARP;
  ws_code_role(code, LOAD_WARP, 1, 1);
  ws_write_producer(code);
  code->main_role = code->role_count;
  ws_code_role(code, MMA_WARP, 1, 1);
  write_mma_warp(code);
  ws_code_role(code, FIRST_EPILOGUE_WARP, EPILOGUE_WARPS, 1);
  write_epilogue_warps(code);
}
