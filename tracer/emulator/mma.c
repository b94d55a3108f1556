/* Warp-level tensor instructions (mma.sync). formats[3] is that of any scale factors. */
#include "tracer/emulator/matrix.h"

/* A register of B holds 16 bytes of K for each of the 8 columns. */
static void read_b_fragment(WsEmuWarp *warp, const WsEmuOp *op, WsMatrices *matrices) {
  const WsVectorSet *vectors = warp->run->program->vectors;
  size_t width = 128 / ws_slot_bits(op->formats[2]);
  vectors->unpack(op->formats[2], warp->registers[op->sources[1].number], 8U * op->k, matrices->unpacked);
  for (size_t i = 0; i < op->k; i += width)
    vectors->transpose(matrices->unpacked + 8 * i, 8, (unsigned)width, matrices->b + 8 * i, 8);
}

/* Block scaling. A register has a byte for each block of K: for rows r and r + 8 of A in two lanes of quad r,
 * and for column c of B in one lane of quad c. The selector names the first byte and the lanes. With
 * sparsity, A's factors follow the metadata. */
static void scale(WsEmuWarp *warp, const WsEmuOp *op, WsMatrices *matrices) {
  const WsVectorSet *vectors = warp->run->program->vectors;
  uint32_t selector = ws_read_scalar(warp, &op->sources[5]);
  const uint32_t *of_a = warp->registers[op->sources[3].number + WS_HAS(op, SP)] + (selector >> 1 & 2);
  const uint32_t *of_b = warp->registers[op->sources[4].number] + (selector >> 5 & 3);
  uint32_t words[16 + 8];
  for (size_t row = 0; row < 16; row++) {
    words[row] = of_a[row % 8 * 4 + row / 8] >> 8 * (selector & 3);
    words[16 + row % 8] = of_b[row % 8 * 4] >> 8 * (selector >> 3 & 3);
  }
  float factors[16 + 8][4];
  vectors->unpack(op->formats[3], words, sizeof words, (float *)factors);
  size_t k = op->k, blocks = WS_HAS(op, 4X) ? 4 : op->variant == WS_E2M1 ? 2 : 1, length = k / blocks;
  for (size_t block = 0; block < blocks; block++) {
    float columns[8];
    for (size_t column = 0; column < 8; column++)
      columns[column] = factors[16 + column][block];
    for (size_t i = block * length; i < (block + 1) * length; i++)
      for (size_t column = 0; column < 8; column++)
        matrices->b[i * 8 + column] *= columns[column];
    for (size_t row = 0; row < 16; row++)
      for (size_t i = block * length; i < (block + 1) * length; i++)
        matrices->a[row * k + i] *= factors[row][block];
  }
}

/* The count of differing bits is that of a, plus that of b, less twice that of both. */
static void count_differences(const WsEmuOp *op, WsMatrices *matrices) {
  for (size_t at = 0; at < 8 * (size_t)op->m; at++) {
    matrices->product[at] *= -2;
    for (size_t i = 0; i < op->k; i++)
      matrices->product[at] += matrices->a[at / 8 * op->k + i] + matrices->b[i * 8 + at % 8];
  }
}

static void run_mma(WsEmuWarp *warp, const WsEmuOp *op) {
  if (ws_skips_math(warp))
    return;
  WsMatrices *matrices = ws_matrices(warp->run);
  const WsVectorSet *vectors = warp->run->program->vectors;
  bool sparse = WS_HAS(op, SP);
  ws_read_a_fragment(warp->run, &warp->registers[op->sources[0].number], op->formats[1], op->m,
                     op->k >> sparse, sparse ? matrices->kept : matrices->a);
  if (sparse)
    ws_expand_sparse_fragment(matrices, op, warp->registers[op->sources[3].number],
                              ws_read_scalar(warp, &op->sources[WS_HAS(op, SF) ? 6 : 4]));
  read_b_fragment(warp, op, matrices);
  if (WS_HAS(op, SF))
    scale(warp, op, matrices);
  vectors->multiply(op->m, 8, op->k, matrices->a, matrices->b, matrices->product);
  if (WS_HAS(op, XOR))
    count_differences(op, matrices);
  vectors->accumulate_fragment(warp, op, op->sources[2].number, op->m, matrices->product);
}

static bool prepare_mma(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  ws_name_mma_formats(op);
  /* In a QMMA an e2m1 sits in bits 2 to 5 of a byte, where it has the value of an e2m3. */
  for (unsigned i = 1; i <= 2 && op->variant == WS_E4M3; i++)
    op->formats[i] = op->formats[i] == WS_E2M1 ? WS_E2M3 : op->formats[i];
  unsigned bits = (op->k >> WS_HAS(op, SP)) * ws_slot_bits(op->formats[1]);
  return op->m && op->m <= 16 && op->n == 8 && (bits == 128 || bits == 256);
}

static double double_at(const WsEmuWarp *warp, const WsEmuOperand *operand, unsigned index, unsigned lane) {
  unsigned first = operand->number == WS_SASS_ZERO ? WS_SASS_ZERO : operand->number + 2 * index;
  double value = ws_double((uint64_t)warp->registers[first + 1][lane] << 32 | warp->registers[first][lane]);
  value = operand->absolute ? fabs(value) : value;
  return operand->negate ? -value : value;
}

/* The layouts of tf32, with pairs of registers. */
static void run_double_mma(WsEmuWarp *warp, const WsEmuOp *op) {
  if (ws_skips_math(warp))
    return;
  unsigned groups = MIN(op->m, 16U) / 8;
  WsLanes words[8];
  for (size_t i = 0; i < 2 * (size_t)groups; i++) {
    WS_EACH_LANE(lane) {
      unsigned row = lane / 4, column = lane % 4 * 2 + i % 2;
      double sum = double_at(warp, &op->sources[2], i, lane);
      for (unsigned k = 0; k < op->k; k++)
        sum = fma(double_at(warp, &op->sources[0], k / 4 * groups + (unsigned)i / 2, row * 4 + k % 4),
                  double_at(warp, &op->sources[1], k / 4, column * 4 + k % 4), sum);
      words[2 * i][lane] = (uint32_t)ws_double_bits(sum);
      words[2 * i + 1][lane] = (uint32_t)(ws_double_bits(sum) >> 32);
    }
  }
  for (unsigned i = 0; i < 4 * groups; i++)
    ws_write_at(warp, &op->destination, i, words[i]);
}

const WsOpcodeSemantics ws_mma_semantics[] = {
    {"HMMA", run_mma, WS_WRITES, "<shape> F32 F16 BF16 TF32 SP", WS_F16, prepare_mma},
    {"IMMA", run_mma, WS_WRITES, "<shape> S8 U8 S4 U4 SAT SP", WS_S8, prepare_mma},
    {"QMMA", run_mma, WS_WRITES, "<shape> <type> SP SF", WS_E4M3, prepare_mma},
    {"OMMA", run_mma, WS_WRITES, "<shape> <type> SP SF 2X 4X", WS_E2M1, prepare_mma},
    {"BMMA", run_mma, WS_WRITES, "<shape> AND XOR POPC", WS_U1, prepare_mma},
    {"DMMA", run_double_mma, WS_WRITES, "<shape>"},
    {0},
};
