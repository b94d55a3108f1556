/* CUTLASS 2's kernels: a CTA for each tile, fed by cp.async, or by loads and stores through registers. */
#include "generators/gemm/kernels.h"
#include "generators/gemm/resources.h"

#define LANE_BYTES 16
#define WIDEST_ROW_LANES 8

typedef struct {
  WsGemmCode *code;
  uint32_t patterns[WS_GEMM_MAX_INPUTS];
  uint32_t copies; /* of 16 bytes a lane, over all inputs */
} MultistageWriter;

typedef struct {
  unsigned input;
  uint32_t piece;
} Copy;

static WsLaneMap map_of(const WsGemmPlan *plan, unsigned input) {
  return ws_lane_map(ws_gemm_full_row_bytes(plan, input), LANE_BYTES, WIDEST_ROW_LANES);
}

/* Rounded up where the rows do not fill whole pieces. */
static uint32_t pieces_per_warp(const WsGemmPlan *plan, unsigned input) {
  WsLaneMap map = map_of(plan, input);
  uint64_t rows = plan->inputs[input].tile_bytes / ws_gemm_full_row_bytes(plan, input);
  return (uint32_t)ws_ceil_div(ws_ceil_div(rows, WS_LANES / map.lanes_per_row) * map.pieces_per_row,
                               plan->consumer_warps);
}

static Copy copy_at(const WsGemmPlan *plan, uint32_t index) {
  unsigned input = 0;
  for (; index >= pieces_per_warp(plan, input); input++)
    index -= pieces_per_warp(plan, input);
  return (Copy){input, index};
}

/* An action has four numbers, so three small ones share the first. */
enum { PATTERN_SHIFT = 8, AHEAD_SHIFT = 16 };

/* a: the input, the pattern and the steps ahead; b: piece; c: shift; d: pieces of each warp. */
static void fill_load(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  uint32_t input = (uint8_t)action->a, pattern = (uint8_t)(action->a >> PATTERN_SHIFT);
  uint32_t step = place->step + (action->a >> AHEAD_SHIFT);
  WsTransferBox box = {0};
  if (step < place->steps)
    box = ws_gemm_input_box(plan, input, &place->tile, 0, step, 1);
  ws_lane_map_access(map_of(plan, input), pattern, &box, place->warp * action->d + action->b, action->c,
                     issue);
  if (!plan->through_registers)
    WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_SHARED << 8, LANE_BYTES, {action->c, 0});
}

static void fill_no_lanes(const WsGemmPlace *place G_GNUC_UNUSED, const WsGemmAction *action G_GNUC_UNUSED,
                          WsGemmIssue *issue) {
  issue->mask = 0;
}

static uint32_t staging_register(const WsGemmPlan *plan, uint32_t index) {
  uint32_t own = ws_gemm_copies(plan, 0) + ws_gemm_copies(plan, 1);
  return index < own ? ws_mma_free_register(plan) + 4 * index : 16;
}

/* With rows aligned to less than 16 bytes, each lane still copies 16, in several accesses. */
static void write_copy(const MultistageWriter *writer, uint32_t index, uint32_t ahead, uint32_t scalars) {
  WsGemmCode *code = writer->code;
  const WsGemmPlan *plan = code->plan;
  Copy copy = copy_at(plan, index);
  uint32_t bytes = plan->inputs[copy.input].layout == WS_LAYOUT_PACKED ? LANE_BYTES : plan->access_bytes;
  /* Short of registers, ptxas works each address out in ones that an earlier copy must first have read. */
  uint32_t address = index % 2 ? 16 : 2;
  if (!plan->through_registers)
    ws_code(code, "LEA R%u, R8, R1, 0x1", address);
  for (uint32_t shift = 0; shift < LANE_BYTES; shift += bytes) {
    WsGemmAction action = {
        fill_load,
        (int32_t)(copy.input | writer->patterns[copy.input] << PATTERN_SHIFT | ahead << AHEAD_SHIFT),
        (int32_t)copy.piece, (int32_t)shift, (int32_t)pieces_per_warp(plan, copy.input)};
    ws_code_filler(code, WS_FILLER_LOOP, shift ? 3 : scalars);
    if (!plan->through_registers)
      ws_code_with(code, action, "LDGSTS.E%s.LTC128B%s [R4+0x%x], [R%u.64]",
                   bytes == LANE_BYTES ? ".BYPASS" : "", ws_size_modifier(bytes), index * 0x200 + shift,
                   address);
    else
      ws_code_with(code, action, "LDG.E.LTC128B%s R%u, [R2.64+0x%x]", ws_size_modifier(bytes),
                   staging_register(plan, index) + (bytes < 4 ? shift / bytes % 4 : shift / 4), shift);
  }
}

static void write_staging_stores(const MultistageWriter *writer) {
  for (uint32_t i = 0; i < writer->copies; i++)
    ws_code_with(writer->code, ws_action_shared(LANE_BYTES), "STS.128 [R4+0x%x], R%u", i * 0x200,
                 staging_register(writer->code->plan, i));
}

static void write_stage_wait(const MultistageWriter *writer) {
  if (!writer->code->plan->through_registers)
    ws_code(writer->code, "DEPBAR.LE SB0, 0x%x", writer->code->plan->design.stages - 2);
  ws_code(writer->code, "BAR.SYNC.DEFER_BLOCKING 0x0");
}

static void write_prologue(const MultistageWriter *writer) {
  WsGemmCode *code = writer->code;
  ws_code(code, "S2R R0, SR_CTAID.X");
  ws_code_filler(code, WS_FILLER_CONTROL, 14);
  ws_code(code, "S2R R1, SR_TID.X");
  ws_write_clear_accumulators(code);
  ws_code(code, "SHFL.IDX PT, R8, R1, RZ, 0x1f");
  ws_code_filler(code, WS_FILLER_SETUP, 130 + 8 * writer->copies);
  for (uint32_t stage = 0; stage + 1 < code->plan->design.stages; stage++) {
    for (uint32_t i = 0; i < writer->copies; i++)
      write_copy(writer, i, stage, 4);
    if (!code->plan->through_registers)
      ws_code(code, "LDGDEPBAR");
  }
  ws_code_filler(code, WS_FILLER_LOOP, 16);
  if (code->plan->through_registers)
    write_staging_stores(writer);
  write_stage_wait(writer);
  ws_write_first_fragments(code);
  ws_code_filler(code, WS_FILLER_CONTROL, 42);
}

/* In both kinds of step, the next stage must be there before the last group, which loads its first fragments.
 */
static void write_asynchronous_step(const MultistageWriter *writer) {
  WsGemmCode *code = writer->code;
  uint32_t groups = ws_mma_groups(code->plan), copied = 0;
  uint32_t per_group = (uint32_t)ws_ceil_div(writer->copies, groups);
  for (uint32_t group = 0; group < groups; group++) {
    bool waits = group + 2 == groups;

    code->deferring = true;
    ws_code_filler(code, WS_FILLER_LOOP, group == 0 ? 22 : code->plan->problem.simt ? 0 : 5);
    /* After sm_80, ptxas puts loads that never execute between LDSM and LDGSTS. */
    for (unsigned i = 0;
         code->plan->arch > 80 && !code->plan->problem.simt && copied < writer->copies && i < 3; i++)
      ws_code_with(code, (WsGemmAction){fill_no_lanes}, "@!PT LDS RZ, [RZ]");
    for (; copied < writer->copies && (waits || copied < (group + 1) * per_group); copied++)
      write_copy(writer, copied, code->plan->design.stages - 1, 4);

    if (waits)
      ws_code(code, "LDGDEPBAR");
    code->deferring = false;
    ws_write_mma_group(code, group, false);
    if (waits)
      write_stage_wait(writer);
  }
}

/* The loads come early and the stores late, as the data has only this one step in which to land. */
static void write_step_through_registers(const MultistageWriter *writer) {
  WsGemmCode *code = writer->code;
  uint32_t groups = ws_mma_groups(code->plan);
  for (uint32_t i = 0; i < writer->copies; i++)
    write_copy(writer, i, 1, 2);
  for (uint32_t group = 0; group < groups; group++) {
    bool waits = group + 2 == groups;
    code->deferring = true;
    if (waits)
      write_staging_stores(writer);
    else
      ws_code_filler(code, WS_FILLER_LOOP, 40 / (groups - 1));
    code->deferring = false;
    ws_write_mma_group(code, group, waits);
    if (waits)
      write_stage_wait(writer);
  }
}

void ws_write_multistage_kernel(WsGemmCode *code) {
  const WsGemmPlan *plan = code->plan;
  MultistageWriter writer = {code};
  for (unsigned input = 0; input < plan->input_count; input++) {
    bool packed = plan->inputs[input].layout == WS_LAYOUT_PACKED;
    writer.patterns[input] = ws_lane_map_pattern(
        code, map_of(plan, input), packed ? WS_GEMM_PACKED_ROW_BYTES : plan->inputs[input].pitch);
    writer.copies += pieces_per_warp(plan, input);
  }
  ws_code_role(code, 0, plan->consumer_warps, 1);
  ws_code_section(code, WS_SECTION_TILE_BEGIN);
  write_prologue(&writer);
  ws_code_section(code, WS_SECTION_STEP);
  (plan->through_registers ? write_step_through_registers : write_asynchronous_step)(&writer);
  ws_code(code, "@P0 BRA 0x%x", code->section_pc);
  ws_code_section(code, WS_SECTION_TILE_END);
  if (!plan->through_registers) {
    ws_code(code, "LDGDEPBAR");
    ws_code(code, "DEPBAR.LE SB0, 0x0");
    ws_code(code, "BAR.SYNC.DEFER_BLOCKING 0x0");
  }
  ws_code_filler(code, WS_FILLER_CONTROL, 42);
  ws_code(code, "S2R R1, SR_TID.X");
  ws_write_bias_load(code);
  ws_code_filler(code, WS_FILLER_SETUP, 85);
  ws_write_stream_k_exchange(code, plan->consumer_warps);
  ws_write_direct_epilogue(code);
  ws_code_section(code, WS_SECTION_FINISH);
  ws_code(code, "EXIT");
}
