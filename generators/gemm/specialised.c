/* Persistent kernels with a producer warpgroup and one or two consumer warpgroups: wgmma on sm_90, mma.sync
 * on sm_120. Cooperative consumers share each tile. Ping-pong consumers take tiles in turns, and hand each
 * other the main loop and the epilogue through two pairs of mbarriers. */
#include "generators/gemm/kernels.h"

#define FIRST_CONSUMER 4

enum { TURN_MAIN_LOOP, TURN_EPILOGUE };

static bool is_pingpong(const WsGemmPlan *plan) {
  return plan->design.schedule == WS_SCHEDULE_PINGPONG;
}

static void fill_turn_wait(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  uint32_t consumer = place->tile_number % 2;
  WS_GEMM_PUT(issue, WsMbarrierWait, ws_mbarrier(place->rank, WS_MBARRIER_HANDOVER, 2 * action->a + consumer),
              (place->tile_number / 2 + !consumer) % 2);
}

static void fill_turn_pass(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsMbarrierUpdate,
              ws_mbarrier(place->rank, WS_MBARRIER_HANDOVER, 2 * action->a + !(place->tile_number % 2)), 1);
}

static void write_turn_wait(WsGemmCode *code, int32_t turn) {
  if (is_pingpong(code->plan))
    ws_write_wait(code, (WsGemmAction){fill_turn_wait, turn});
}

static void write_turn_pass(WsGemmCode *code, int32_t turn) {
  if (is_pingpong(code->plan))
    ws_code_with(code, (WsGemmAction){fill_turn_pass, turn}, "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [R4+URZ], RZ");
}

/* a: how many steps ago the stage was used. */
static void fill_release(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  issue->mask = place->step >= (uint32_t)action->a;
  uint64_t stage = (ws_gemm_position(place) - action->a) % place->plan->design.stages;
  for (uint32_t ranks = ws_pipeline_suppliers(place->plan, place->rank); ranks; ranks &= ranks - 1)
    WS_GEMM_PUT(issue, WsMbarrierUpdate, ws_mbarrier(__builtin_ctz(ranks), WS_MBARRIER_EMPTY, stage), 1);
}

static void write_release(WsGemmCode *code, int32_t steps_ago) {
  ws_code_with(code, (WsGemmAction){fill_release, steps_ago},
               "SYNCS.ARRIVE.TRANS64.RED.A1T0 RZ, [R4+URZ], RZ");
}

static char *wgmma_opcode(const WsGemmPlan *plan) {
  static const char *const spellings[WS_TYPE_COUNT][2] = {
      [WS_TYPE_F16] = {"HGMMA", ""},           [WS_TYPE_BF16] = {"HGMMA", ".BF16"},
      [WS_TYPE_TF32] = {"HGMMA", ".TF32"},     [WS_TYPE_S8] = {"IGMMA", ".S8.S8"},
      [WS_TYPE_FP8] = {"QGMMA", ".E4M3.E4M3"},
  };
  const WsGemmProblem *problem = &plan->problem;
  return g_strdup_printf("%s%s.64x%ux%u%s%s", spellings[problem->type][0], problem->sparse ? ".SP" : "",
                         plan->instruction.n, plan->instruction.k, ws_accumulator_modifier(problem),
                         spellings[problem->type][1]);
}

/* One step's instructions stay in flight while the next step's are issued. */
static void write_wgmma_step(WsGemmCode *code) {
  const WsGemmPlan *plan = code->plan;
  uint32_t per_group = plan->cta.m / plan->warps.m / 64 * (plan->cta.n / plan->warps.n / plan->instruction.n);
  uint32_t count = per_group * ws_mma_groups(plan);
  g_autofree char *opcode = wgmma_opcode(plan);
  ws_code_filler(code, WS_FILLER_LOOP, 2);
  ws_write_wait(code, ws_action_wait_full(0));
  if (plan->problem.sparse)
    ws_code_with(code, ws_action_shared(8), "LDS.64 R20, [R6]");
  ws_code(code, "WARPGROUP.ARRIVE");
  ws_code_filler(code, WS_FILLER_LOOP, 6);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t sum = WS_GEMM_SCALAR_REGISTERS + i % per_group * (plan->accumulators / per_group);
    ws_code_filler(code, WS_FILLER_UNIFORM, i % per_group ? 3 : 5);
    ws_code(code, "%s R%u, gdesc[UR4], R%u%s%s", opcode, sum, sum, plan->problem.sparse ? ", R20" : "",
            i + 1 == count ? ", gsb0" : "");
  }
  ws_code(code, "WARPGROUP.DEPBAR.LE gsb0, 0x1");
  write_release(code, 1);
  ws_code_filler(code, WS_FILLER_LOOP, 2);
}

static bool has_next_step(const WsGemmPlace *place) {
  return place->step + 1 < place->steps;
}

/* The last group has its fragments, so it gives the stage back and loads from the next. */
static void write_mma_sync_step(WsGemmCode *code) {
  uint32_t groups = ws_mma_groups(code->plan);
  for (uint32_t group = 0; group < groups; group++) {
    if (group + 1 == groups) {
      write_release(code, 0);
      ws_code_if(code, has_next_step);
      ws_write_wait(code, ws_action_wait_full(1));
      ws_code_end_if(code);
    }
    code->deferring = true;
    ws_code_filler(code, WS_FILLER_LOOP, 5);
    code->deferring = false;
    ws_write_mma_group(code, group, false);
  }
}

static void write_consumer(WsGemmCode *code) {
  const WsGemmPlan *plan = code->plan;
  bool wgmma = plan->design.family == WS_FAMILY_WGMMA;
  ws_code_filler(code, WS_FILLER_CONTROL, 14);
  ws_code_section(code, WS_SECTION_TILE_BEGIN);
  ws_code_filler(code, WS_FILLER_CONTROL, 14);
  ws_write_bias_load(code);
  if (!wgmma)
    ws_write_clear_accumulators(code);
  write_turn_wait(code, TURN_MAIN_LOOP);
  ws_write_wait(code, ws_action_wait_full(0));
  if (!wgmma)
    ws_write_first_fragments(code);

  ws_code_section(code, WS_SECTION_STEP);
  if (wgmma)
    write_wgmma_step(code);
  else
    write_mma_sync_step(code);
  ws_code(code, "@P2 BRA 0x%x", code->section_pc);

  ws_code_section(code, WS_SECTION_TILE_END);
  write_turn_pass(code, TURN_MAIN_LOOP);
  if (wgmma) {
    ws_code(code, "WARPGROUP.DEPBAR.LE gsb0, 0x0");
    ws_code_filler(code, WS_FILLER_SETUP, 14);
    write_release(code, 0);
  }
  write_turn_wait(code, TURN_EPILOGUE);
  ws_code_filler(code, WS_FILLER_SETUP, 24);
  ws_write_stream_k_exchange(code, plan->consumer_warps);
  ws_write_tma_epilogue(code, plan->consumer_warps, NULL);
  if (is_pingpong(plan))
    ws_write_tma_epilogue_finish(code);
  write_turn_pass(code, TURN_EPILOGUE);
  ws_code_filler(code, WS_FILLER_CONTROL, 28);

  ws_code_section(code, WS_SECTION_FINISH);
  ws_write_tma_epilogue_finish(code);
  ws_code(code, "EXIT");
}

void ws_write_specialised_kernel(WsGemmCode *code) {
  static const uint32_t turn_arrivals[] = {4, 4, 4, 4};
  const WsGemmPlan *plan = code->plan;
  uint32_t consumers = is_pingpong(plan) ? 2 : 1;
  ws_write_pipeline_start(code, turn_arrivals, is_pingpong(plan) ? G_N_ELEMENTS(turn_arrivals) : 0);

  code->main_role = code->role_count;
  ws_code_role(code, FIRST_CONSUMER, consumers * plan->consumer_warps, consumers);
  ws_code(code, "USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0xe8");
  write_consumer(code);

  ws_code_role(code, 0, 1, 1);
  ws_code(code, "USETMAXREG.DEALLOC.CTAPOOL 0x28");
  ws_write_producer(code);

  ws_code_role(code, 1, FIRST_CONSUMER - 1, 1);
  ws_code(code, "USETMAXREG.DEALLOC.CTAPOOL 0x28");
  ws_code(code, "EXIT");
}
