/* Warp-level tensor instructions (mma.sync). formats[3] is that of any scale factors. */
#include "tracer/emulator/matrix.h"

/* A register of B holds 16 bytes of K for each of the 8 columns. */
static void read_b_fragment(const WsEmuWarp *warp, unsigned first, WsFormat format, unsigned k, float *b) {
  size_t width = 128 / ws_slot_bits(format);
  for (size_t i = 0; i < k / width; i++) {
    float values[8 * 32];
    ws_format_unpack(format, warp->registers[first + i], 8 * width, values);
    for (size_t j = 0; j < width; j++)
      for (size_t column = 0; column < 8; column++)
        b[(i * width + j) * 8 + column] = values[column * width + j];
  }
}

/* Block scaling. A register has a byte for each block of K: for rows r and r + 8 of A in the first two lanes
 * of quad r, and for column c of B in the first lane of quad c. */
static void scale(const WsEmuWarp *warp, const WsEmuOp *op, float *a, float *b) {
  const uint32_t *a_factors = warp->registers[op->sources[3].number],
                 *b_factors = warp->registers[op->sources[4].number];
  unsigned k = op->k, blocks = WS_HAS(op, 4X) ? 4 : k / 32;
  for (unsigned block = 0; block < blocks; block++) {
    for (size_t row = 0; row < 16; row++) {
      float of_a = (float)ws_format_value(op->formats[3], a_factors[row % 8 * 4 + row / 8] >> 8 * block);
      float of_b = (float)ws_format_value(op->formats[3], b_factors[row % 8 * 4] >> 8 * block);
      for (size_t i = block * k / blocks; i < (block + 1) * k / blocks; i++) {
        a[row * k + i] *= of_a;
        b[i * 8 + row % 8] *= row < 8 ? of_b : 1;
      }
    }
  }
}

/* A sparse A keeps two of every four units, which are bytes or, in wider formats, pairs of bytes. Lanes of
 * each row's quad, chosen by the selector, hold two bits for each kept unit: its place among the four. */
static void read_sparse_a(WsEmuWarp *warp, const WsEmuOp *op, float *a) {
  float kept[16 * WS_MAX_K / 2];
  unsigned count = op->k / 2U, bits = ws_slot_bits(op->formats[1]), unit_bits = bits < 16 ? 8 : 16;
  unsigned first_lane = ws_read_scalar(warp, &op->sources[4]) * (count * bits / unit_bits / 8);
  WS_RAW(metadata, 3);
  ws_read_a_fragment(warp, op->sources[0].number, op->formats[1], op->m, count, kept);
  memset(a, 0, sizeof(float) * op->m * op->k);
  for (unsigned row = 0; row < op->m; row++) {
    for (unsigned i = 0; i < count; i++) {
      unsigned unit = i * bits / unit_bits;
      unsigned lane = unit_bits == 8 ? unit / 16 * 2 + row / 8 : unit / 8;
      unsigned field = unit_bits == 8 ? unit % 16 : row / 8 * 8 + unit % 8;
      unsigned place = metadata[row % 8 * 4 + (first_lane + lane) % 4] >> 2 * field & 3;
      a[row * op->k + ((unit / 2 * 4 + place) * unit_bits + i * bits % unit_bits) / bits] =
          kept[row * count + i];
    }
  }
}

static void run_mma(WsEmuWarp *warp, const WsEmuOp *op) {
  if (ws_skips_math(warp))
    return;
  if (WS_HAS(op, SF) && (WS_HAS(op, SP) || ws_read_scalar(warp, &op->sources[5]))) {
    ws_unsupported(warp, WS_PRODUCT_VALUES);
    return;
  }
  float a[16 * WS_MAX_K], b[WS_MAX_K * 8], product[16 * 8];
  if (WS_HAS(op, SP))
    read_sparse_a(warp, op, a);
  else
    ws_read_a_fragment(warp, op->sources[0].number, op->formats[1], op->m, op->k, a);
  read_b_fragment(warp, op->sources[1].number, op->formats[2], op->k, b);
  if (WS_HAS(op, SF))
    scale(warp, op, a, b);
  ws_multiply(op->m, 8, op->k, a, b, product);
  ws_write_accumulators(warp, op, op->sources[2].number, op->m, product);
}

static bool prepare_mma(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  ws_name_mma_formats(op);
  /* In a QMMA an e2m1 sits in bits 2 to 5 of a byte, where it has the value of an e2m3. */
  for (unsigned i = 1; i <= 2 && op->variant == WS_E4M3; i++)
    op->formats[i] = op->formats[i] == WS_E2M1 ? WS_E2M3 : op->formats[i];
  return op->m && op->m <= 16 && op->n == 8 && op->k * ws_slot_bits(op->formats[1]) % 128 == 0;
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
    {"DMMA", run_double_mma, WS_WRITES, "<shape>"},
    {0},
};
