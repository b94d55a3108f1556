/* Converting accumulators, and CUTLASS 2's way of storing them: eight rows of each warp tile at a time go
 * through shared memory, and come back as whole rows. */
#include "generators/gemm/kernels.h"

#define ROWS 8
#define WIDEST_ROW_LANES 16
#define BIAS_REGISTER 19

static void fill_bias(const WsGemmPlace *place, const WsGemmAction *action G_GNUC_UNUSED,
                      WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  uint64_t column = (plan->transposed ? place->tile.m : place->tile.n) + (uint64_t)place->warp % 4 * WS_LANES;
  uint64_t offset = MIN(column, plan->problem.n) * ws_gemm_output_bytes(plan->problem.output);
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_GLOBAL << 8, 2,
              ws_address_of(plan->problem.bias + offset));
}

void ws_write_bias_load(WsGemmCode *code) {
  if (code->plan->problem.bias)
    ws_code_with(code, (WsGemmAction){fill_bias}, "LDG.E.U16 R%u, [R2.64]", BIAS_REGISTER);
}

/* GELU is x/2 (1 + tanh(a x + b x^3)): five multiplications and the tanh. */
static void write_activation(WsGemmCode *code, uint32_t first, uint32_t count) {
  WsActivation activation =
      code->plan->design.split_k > 1 ? WS_ACTIVATION_NONE : code->plan->problem.activation;
  for (uint32_t r = first; activation == WS_ACTIVATION_RELU && r < first + count; r++)
    ws_code(code, "FMNMX R%u, R%u, RZ, !PT", r, r);
  for (unsigned stage = 0; activation == WS_ACTIVATION_GELU && stage < 6; stage++)
    for (uint32_t r = first; r < first + count; r++)
      ws_code(code, stage == 3 ? "MUFU.TANH R%u, R%u" : "FMUL R%u, R%u, R1", r, r);
}

void ws_write_conversion(WsGemmCode *code, uint32_t first, uint32_t count) {
  const WsGemmPlan *plan = code->plan;
  bool integer = ws_gemm_is_integer(plan->problem.type), narrow = plan->output.bits < 32;
  for (uint32_t r = first; integer && narrow && r < first + count; r++)
    ws_code(code, "%s R%u, R%u", plan->arch > 80 ? "I2FP.F32.S32" : "I2F", r, r);
  for (uint32_t r = first; r < first + count; r++) {
    if (plan->problem.type == WS_TYPE_F64)
      ws_code(code, "DFMA R%u, R%u, R0, R16", 2 * r - first, 2 * r - first);
    else if (integer && !narrow)
      ws_code(code, "IMAD R%u, R%u, R1, %s", r, r, plan->reads_source ? "R16" : "RZ");
    else if (plan->problem.bias && !plan->reads_source)
      ws_code(code, "FFMA R%u, R%u, R0, R%u", r, r, BIAS_REGISTER);
    else
      ws_code(code, plan->reads_source ? "FFMA R%u, R%u, R1, R16" : "FMUL R%u, R%u, R1", r, r);
  }
  write_activation(code, first, count);
  for (uint32_t r = first; plan->problem.output == WS_OUTPUT_S8 && narrow && r < first + count; r++)
    ws_code(code, "F2I.NTZ R%u, R%u", r, r);
  const char *pack = plan->problem.output == WS_OUTPUT_S8 ? "I2IP.S8.S32.SAT" : "F2FP.F16.F32.PACK_AB";
  for (uint32_t i = 0; narrow && i + 1 < count; i += 2)
    ws_code(code, "%s R%u, R%u, R%u", pack, first + i * (uint32_t)plan->output.bits / 32, first + i + 1,
            first + i);
}

static WsLaneMap output_map(const WsGemmPlan *plan) {
  uint32_t element = (uint32_t)plan->output.bits / 8;
  uint32_t per_lane = plan->design.warp.n * ROWS / WS_LANES * element;
  uint32_t bytes = 1U << __builtin_ctzll(plan->output.pitch | per_lane | 16);
  return ws_lane_map(plan->cta.n * element, MAX(MIN(bytes, plan->design.alignment * element), element),
                     WIDEST_ROW_LANES);
}

static uint32_t pieces_per_warp(const WsGemmPlan *plan) {
  WsLaneMap map = output_map(plan);
  return (uint32_t)ws_ceil_div(ws_ceil_div(ROWS, WS_LANES / map.lanes_per_row) * map.pieces_per_row,
                               plan->warps.n);
}

/* a: the round; b: piece; c: pattern; d: whether it reads C. */
static void fill_output(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  uint32_t row = place->warp % plan->warps.m * plan->design.warp.m + ROWS * action->a;
  WsTransferBox box = ws_gemm_output_box(plan, action->d ? &plan->source : &plan->output, &place->tile, row,
                                         ROWS, 0, plan->cta.n);
  ws_lane_map_access(output_map(plan), action->c, &box,
                     place->warp / plan->warps.m * pieces_per_warp(plan) + action->b, 0, issue);
}

static void write_round(WsGemmCode *code, int32_t round, int32_t pattern) {
  const WsGemmPlan *plan = code->plan;
  uint32_t values = plan->design.warp.n * ROWS / WS_LANES, rounds = plan->design.warp.m / ROWS;
  uint32_t registers = plan->accumulators / rounds, sums = WS_GEMM_SCALAR_REGISTERS + round * registers;
  /* The first rounds' accumulators are dead by now, or else the fragments are. */
  uint32_t row = round * registers >= values * ws_gemm_words(&plan->problem) + 4
                     ? WS_GEMM_SCALAR_REGISTERS
                     : WS_GEMM_SCALAR_REGISTERS + plan->accumulators;
  uint32_t bytes = output_map(plan).lane_bytes, pieces = pieces_per_warp(plan),
           word = plan->problem.half_accumulator ? 1 : 2;
  for (uint32_t piece = 0; plan->reads_source && piece < pieces; piece++)
    ws_code_with(code, (WsGemmAction){fill_output, round, (int32_t)piece, pattern, true},
                 "LDG.E%s R%u, [R2.64]", ws_size_modifier(bytes), 8 + 4 * ((pieces - piece + 1) % 3));
  ws_code(code, "BAR.SYNC.DEFER_BLOCKING 0x0");
  for (uint32_t i = 0; i < registers; i += word) {
    ws_code_with(code, ws_action_shared(4 * word), "STS%s [R4+0x%x], R%u", ws_size_modifier(4 * word), 16 * i,
                 sums + i);
    ws_code_filler(code, WS_FILLER_LOOP, 2);
  }
  ws_code(code, "BAR.SYNC.DEFER_BLOCKING 0x0");
  for (uint32_t i = 0; i < registers; i += 4)
    ws_code_with(code, ws_action_shared(16), "LDS.128 R%u, [R6+0x%x]", row + i, 64 * i);
  ws_write_conversion(code, row, values);
  for (uint32_t piece = 0; piece < pieces; piece++) {
    ws_code_with(code, (WsGemmAction){fill_output, round, (int32_t)piece, pattern, false},
                 "STG.E%s [R2.64], R%u", ws_size_modifier(bytes), row + piece * bytes / 4 % values);
    ws_code_filler(code, WS_FILLER_LOOP, 1);
  }
}

void ws_write_direct_epilogue(WsGemmCode *code) {
  uint32_t pattern = ws_lane_map_pattern(code, output_map(code->plan), code->plan->output.pitch);
  for (uint32_t round = 0; round < code->plan->design.warp.m / ROWS; round++)
    write_round(code, (int32_t)round, (int32_t)pattern);
}
