/* Hopper's warpgroup tensor instructions. Each of the four warps computes its own 16 rows. */
#include "tracer/emulator/matrix.h"

enum { TRANSPOSE_A = 1, TRANSPOSE_B = 2, NEGATE = 4, A_IN_REGISTERS = 8 };

/* gdesc[URn] stands for two descriptors, A's and then B's. */
static void run_wgmma(WsEmuWarp *warp, const WsEmuOp *op) {
  if (ws_skips_math(warp))
    return;
  if (WS_HAS(op, SP)) {
    ws_unsupported(warp, WS_PRODUCT_VALUES);
    return;
  }
  const WsEmuOperand *descriptors = &op->sources[op->variant & A_IN_REGISTERS ? 1 : 0];
  uint32_t rank = warp->cta->rank;
  WsSharedMatrix left = ws_shared_matrix(ws_uniform_pair(warp, descriptors->uniform), rank, op->formats[1],
                                         op->variant & TRANSPOSE_A);
  WsSharedMatrix right = ws_shared_matrix(ws_uniform_pair(warp, descriptors->uniform + 2), rank,
                                          op->formats[2], op->variant & TRANSPOSE_B);
  float a[16 * 32], b[32 * WS_MAX_N], product[16 * WS_MAX_N];
  if (op->variant & A_IN_REGISTERS)
    ws_read_a_fragment(warp, op->sources[0].number, left.format, 16, op->k, a);
  else if (!ws_read_shared_matrix(warp, &left, warp->number % 4 * 16, 16, op->k, a, op->k, 1))
    return;
  if (!ws_read_shared_matrix(warp, &right, 0, op->n, op->k, b, 1, op->n))
    return;
  for (unsigned i = 0; i < 16U * op->k && op->variant & NEGATE; i++)
    a[i] = -a[i];
  ws_multiply(16, op->n, op->k, a, b, product);
  ws_write_accumulators(warp, op, ws_taking_part(warp, op) ? descriptors[1].number : WS_SASS_ZERO, 16,
                        product);
}

static bool prepare_wgmma(WsEmuOp *op, const WsSassLine *line) {
  ws_name_mma_formats(op);
  op->variant = (op->sources[0].kind == WS_OPERAND_REGISTER ? A_IN_REGISTERS : 0) |
                (op->sources[0].negate ? NEGATE : 0);
  for (unsigned i = 0; i < line->operand_count; i++) {
    WsSassText suffix = line->operands[i].suffix;
    op->variant |=
        (ws_sass_has(suffix, "tnspA") ? TRANSPOSE_A : 0) | (ws_sass_has(suffix, "tnspB") ? TRANSPOSE_B : 0);
    op->variant ^= ws_sass_has(suffix, "negA") != ws_sass_has(suffix, "negB") ? NEGATE : 0;
  }
  return op->m == 64 && (op->k >> WS_HAS(op, SP)) * ws_format_bits(op->formats[1]) == 256;
}

const WsOpcodeSemantics ws_wgmma_semantics[] = {
    {"HGMMA", run_wgmma, WS_WRITES, "<shape> F32 F16 BF16 TF32 SP", WS_F16, prepare_wgmma},
    {"IGMMA", run_wgmma, WS_WRITES, "<shape> S8 U8 SAT SP", WS_S8, prepare_wgmma},
    {"QGMMA", run_wgmma, WS_WRITES, "<shape> F32 F16 E4M3 E5M2 SP", WS_E4M3, prepare_wgmma},
    {"WARPGROUP", ws_run_nothing, WS_ANY_MODIFIER},
    {"WARPGROUPSET", ws_run_nothing, WS_ANY_MODIFIER},
    {0},
};
