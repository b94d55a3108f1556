/* The inner loop of mma.sync kernels: fragments from shared memory, double-buffered in registers. */
#include "generators/gemm/kernels.h"
#include "generators/gemm/resources.h"

/* Two for each buffer: A's metadata or scales, and B's scales. */
#define FIRST_SCALE_REGISTER 20

static uint32_t fragment_register(const WsGemmPlan *plan, uint32_t buffer, unsigned input) {
  uint32_t a = ws_gemm_fragment_registers(plan, 0), b = ws_gemm_fragment_registers(plan, 1);
  return WS_GEMM_SCALAR_REGISTERS + plan->accumulators + buffer * (a + b) + (input ? a : 0);
}

uint32_t ws_mma_free_register(const WsGemmPlan *plan) {
  return fragment_register(plan, 2, 0);
}

void ws_write_clear_accumulators(WsGemmCode *code) {
  for (uint32_t i = 0; i < code->plan->accumulators; i += 2)
    ws_code(code, "CS2R R%u, SRZ", WS_GEMM_SCALAR_REGISTERS + i);
}

static uint32_t matrix_loads(const WsGemmPlan *plan, unsigned input) {
  uint32_t registers = ws_gemm_fragment_registers(plan, input);
  return registers / 4 + (uint32_t)__builtin_popcount(registers % 4);
}

static uint32_t fragment_loads(const WsGemmPlan *plan) {
  return matrix_loads(plan, 0) + matrix_loads(plan, 1) + plan->input_count - 2;
}

static void write_fragment_load(WsGemmCode *code, uint32_t buffer, uint32_t index) {
  static const char *const counts[] = {"", "", ".2", ".2", ".4"};
  const WsGemmPlan *plan = code->plan;
  for (unsigned input = 0; input < 2; index -= matrix_loads(plan, input++)) {
    if (index >= matrix_loads(plan, input))
      continue;
    uint32_t registers = ws_gemm_fragment_registers(plan, input), done = MIN(4 * index, registers - 1);
    if (plan->problem.simt) {
      /* The lanes of a row or column read the same words. */
      ws_code_with(code, ws_action_shared(0), "LDS.128 R%u, [R%u+0x%x]",
                   fragment_register(plan, buffer, input) + done, 6 + input, index * 0x40);
      return;
    }
    ws_code_with(code, ws_action_shared(16), "LDSM.16.%s%s R%u, [R%u+0x%x]",
                 plan->inputs[input].layout == WS_LAYOUT_MN_MAJOR ? "MT88" : "M88",
                 counts[MIN(registers - done, 4)], fragment_register(plan, buffer, input) + done, 6 + input,
                 index * 0x800);
    return;
  }
  ws_code_with(code, ws_action_shared(4), "LDS R%u, [R6+0x%x]", FIRST_SCALE_REGISTER + 2 * buffer + index,
               index * 0x200);
}

void ws_write_first_fragments(WsGemmCode *code) {
  for (uint32_t i = 0; i < fragment_loads(code->plan); i++)
    write_fragment_load(code, 0, i);
}

static char *mma_opcode(const WsGemmPlan *plan) {
  static const char *const spellings[WS_TYPE_COUNT][2] = {
      [WS_TYPE_F16] = {"HMMA", ""},
      [WS_TYPE_BF16] = {"HMMA", ".BF16"},
      [WS_TYPE_TF32] = {"HMMA", ".TF32"},
      [WS_TYPE_F64] = {"DMMA", ""},
      [WS_TYPE_S8] = {"IMMA", ".S8.S8.SAT"},
      [WS_TYPE_S4] = {"IMMA", ".S4.S4.SAT"},
      [WS_TYPE_FP8] = {"QMMA", ".E4M3.E4M3"},
      [WS_TYPE_MXFP8] = {"QMMA.SF", ".E4M3.E4M3.E8"},
      [WS_TYPE_FP4] = {"OMMA.SF", ".E2M1.E2M1.UE4M3.4X"},
  };
  const WsGemmProblem *problem = &plan->problem;
  return g_strdup_printf("%s%s.%u%u%u%s%s", spellings[problem->type][0], problem->sparse ? ".SP" : "",
                         plan->instruction.m, plan->instruction.n, plan->instruction.k,
                         ws_accumulator_modifier(problem), spellings[problem->type][1]);
}

/* One outer product on each lane. Neighbouring sums change places, so that no instruction has all its
 * operands in one bank. */
static void write_outer_product(WsGemmCode *code, uint32_t buffer) {
  const WsGemmPlan *plan = code->plan;
  uint32_t words = ws_gemm_words(&plan->problem), down = ws_gemm_fragment_registers(plan, 0) / words;
  uint32_t count = plan->accumulators / words, loads = fragment_loads(plan), loaded = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t column = i / down, row = i % down, sum = WS_GEMM_SCALAR_REGISTERS + (i ^ 1) * words;
    ws_code(code, "%cFMA R%u, R%u, R%u.reuse, R%u", words > 1 ? 'D' : 'F', sum,
            fragment_register(plan, buffer, 0) + row * words,
            fragment_register(plan, buffer, 1) + column * words, sum);
    for (; loaded < loads && loaded * count < 4 * (i + 1) * loads; loaded++)
      write_fragment_load(code, !buffer, loaded);
    if (i % 4 == 3)
      ws_code_release(code, (count - i + 3) / 4);
  }
}

void ws_write_mma_group(WsGemmCode *code, uint32_t group, bool late) {
  const WsGemmPlan *plan = code->plan;
  if (plan->problem.simt) {
    write_outer_product(code, group % 2);
    return;
  }
  uint32_t down = plan->design.warp.m / plan->instruction.m,
           across = plan->design.warp.n / plan->instruction.n;
  uint32_t count = down * across, buffer = group % 2, loads = fragment_loads(plan), loaded = 0;
  uint32_t a_size = ws_gemm_fragment_registers(plan, 0) / down,
           b_size = ws_gemm_fragment_registers(plan, 1) / across;
  g_autofree char *opcode = mma_opcode(plan);
  g_autoptr(GString) scales = g_string_new(NULL);
  for (uint32_t i = 2; i < plan->input_count; i++)
    g_string_append_printf(scales, ", R%u", FIRST_SCALE_REGISTER + 2 * buffer + i - 2);

  for (uint32_t i = 0; i < count; i++) {
    /* A serpentine order keeps one operand from each instruction to the next. */
    uint32_t column = i / down, row = column % 2 ? down - 1 - i % down : i % down;
    uint32_t sum = WS_GEMM_SCALAR_REGISTERS + (column * down + row) * (plan->accumulators / count);
    ws_code(code, "%s R%u, R%u, R%u, R%u%s", opcode, sum, fragment_register(plan, buffer, 0) + row * a_size,
            fragment_register(plan, buffer, 1) + column * b_size, sum, scales->str);
    for (; loaded < loads && loaded * count < 2 * (i + 1) * loads; loaded++)
      write_fragment_load(code, !buffer, loaded);
    /* ptxas issues what is ready as early as it can, so they bunch up at the start. */
    if (!late || 4 * (i + 1) > 3 * count)
      ws_code_release(code, late ? count - i : (3 * (count - i) + 3) / 4);
  }
}
