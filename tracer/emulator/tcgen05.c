/* Blackwell's tensor instructions, for one CTA or a pair. Shape and types are in a descriptor, whose fields
 * are those of the PTX manual. */
#include "tracer/emulator/polling.h"
#include "tracer/emulator/tmem.h"

typedef enum { KIND_F16, KIND_I8, KIND_F8, KIND_F4, A_IN_TMEM = 4, SCALED = 8 } MmaKind;

/* The operands, in order. */
enum { A, B, D, METADATA, DESCRIPTOR, FACTORS };

typedef struct {
  unsigned m, n, k, ctas;
  unsigned rows; /* of D, in each CTA */
  uint32_t descriptor;
  WsFormat formats[2], accumulator;
} Product;

static WsFormat input_format(MmaKind kind, unsigned code) {
  static const uint8_t formats[][8] = {[KIND_F16] = {WS_F16, WS_BF16, WS_TF32},
                                       [KIND_I8] = {WS_U8, WS_S8},
                                       [KIND_F8] = {WS_E4M3, WS_E5M2, WS_NONE, WS_E2M3, WS_E3M2, WS_E2M1},
                                       [KIND_F4] = {WS_NONE, WS_E2M1}};
  return formats[kind][code & (kind == KIND_F4 ? 3 : 7)];
}

static Product describe(const WsEmuWarp *warp, const WsEmuOp *op) {
  static const uint8_t accumulators[] = {WS_F16, WS_F32, WS_S32, WS_NONE};
  uint32_t bits = warp->uniforms[op->sources[DESCRIPTOR].uniform];
  MmaKind kind = op->variant & 3;
  Product product = {.m = (bits >> 24 & 31) * 16,
                     .n = (bits >> 17 & 63) * 8,
                     .ctas = 1 + WS_HAS(op, 2CTA),
                     .descriptor = bits,
                     .formats = {input_format(kind, bits >> 7), input_format(kind, bits >> 10)},
                     .accumulator = op->variant & SCALED ? WS_F32 : accumulators[bits >> 4 & 3]};
  product.k = (kind == KIND_F8 ? 32 : 256 / ws_format_bits(product.formats[A])) << (bits >> 2 & 1);
  product.rows = product.m / product.ctas;
  return product;
}

static WsType timing_type(const WsEmuOp *op, const Product *product) {
  switch (op->variant & 3) {
  case KIND_I8: return WS_TYPE_S8;
  case KIND_F4: return WS_TYPE_FP4;
  case KIND_F8: return op->variant & SCALED ? WS_TYPE_MXFP8 : WS_TYPE_FP8;
  default:
    return product->formats[A] == WS_TF32   ? WS_TYPE_TF32
           : product->formats[A] == WS_BF16 ? WS_TYPE_BF16
                                            : WS_TYPE_F16;
  }
}

/* With 64 rows, one CTA uses half of each warp's lanes, and a pair puts the right half of D in lanes 64 on.
 */
static uint32_t lane_of(const Product *product, unsigned row) {
  return product->rows == 64 && product->ctas == 1 ? row / 16 * 32 + row % 16 : row;
}

static bool read_shared(WsEmuWarp *warp, const WsEmuOp *op, const Product *product, unsigned which,
                        uint32_t rank, float *values) {
  uint64_t descriptor = ws_uniform_pair(warp, op->sources[which].uniform);
  WsSharedMatrix matrix =
      ws_shared_matrix(descriptor, rank, product->formats[which], product->descriptor >> (15 + which) & 1);
  /* The 128-byte swizzle with 32-byte atoms. */
  if (descriptor >> 61 & 1) {
    ws_unsupported(warp, WS_PRODUCT_VALUES);
    return false;
  }
  return which == A
             ? ws_read_shared_matrix(warp, &matrix, 0, product->rows, product->k, values, product->k, 1)
             : ws_read_shared_matrix(warp, &matrix, 0, product->n / product->ctas, product->k, values, 1,
                                     product->n);
}

static bool read_a(WsEmuWarp *warp, const WsEmuOp *op, const Product *product, uint32_t rank, float *a) {
  if (!(op->variant & A_IN_TMEM))
    return read_shared(warp, op, product, A, rank, a);
  for (unsigned row = 0; row < product->rows; row++) {
    const uint32_t *words = ws_tmem_words(
        warp, rank, ws_uniform_address(warp, &op->sources[A]) + (lane_of(product, row) << 16), 8);
    if (!words)
      return false;
    ws_format_unpack(product->formats[A], words, product->k, a + (size_t)row * product->k);
  }
  return true;
}

/* Row or column r has its factors in lane r % 32 of column r / 32: a byte for each block of K, from the byte
 * that the descriptor names. */
static bool scale(WsEmuWarp *warp, const WsEmuOp *op, const Product *product, unsigned which, uint32_t rank,
                  float *values) {
  WsFormat format = product->descriptor >> 23 & 1 ? WS_E8 : WS_UE4M3;
  unsigned block = WS_HAS(op, 4X) || WS_HAS(op, BLOCK16) ? 16 : 32,
           first = product->descriptor >> (which == A ? 29 : 4) & 3;
  uint32_t base = warp->uniforms[op->sources[FACTORS].uniform + which] & 0xffff;
  for (unsigned row = 0; row < (which == A ? product->rows : product->n); row++) {
    const uint32_t *word = ws_tmem_words(warp, rank, base + (row % 32 << 16) + row / 32, 1);
    if (!word)
      return false;
    for (unsigned i = 0; i < product->k; i += block) {
      float factor = (float)ws_format_value(format, *word >> 8 * ((first + i / block) % 4));
      for (unsigned j = i; j < i + block; j++)
        values[which == A ? row * product->k + j : j * product->n + row] *= factor;
    }
  }
  return true;
}

static void accumulate(WsEmuWarp *warp, const WsEmuOp *op, const Product *product, uint32_t rank,
                       const float *values) {
  unsigned parts = product->rows == 64 && product->ctas == 2 ? 2 : 1, width = product->n / parts;
  float sign = (product->descriptor >> 13 ^ product->descriptor >> 14) & 1 ? -1 : 1;
  uint32_t keep = ws_taking_part(warp, op) ? UINT32_MAX : 0;
  for (unsigned i = 0; i < product->rows * parts; i++) {
    uint32_t lane = lane_of(product, i / parts) + i % parts * 64;
    uint32_t *words =
        ws_tmem_words(warp, rank, ws_uniform_address(warp, &op->sources[D]) + (lane << 16), width);
    const float *row = values + (size_t)i * width;
    if (!words)
      return;
    if (product->accumulator == WS_F32)
      for (unsigned column = 0; column < width; column++)
        words[column] = ws_accumulate(WS_F32, words[column] & keep, sign * row[column], false);
    else
      for (unsigned column = 0; column < width; column++)
        words[column] = ws_accumulate(product->accumulator, words[column] & keep, sign * row[column],
                                      product->descriptor >> 3 & 1);
  }
}

/* Each CTA of a pair has its own rows of A and D, and half of B. */
static void compute(WsEmuWarp *warp, const WsEmuOp *op, const Product *product) {
  float a[WS_TMEM_LANES * 64], b[64 * WS_MAX_N], values[WS_TMEM_LANES * WS_MAX_N];
  uint32_t ranks = ws_tmem_ranks(warp, op);
  WS_EACH_BIT(rank, ranks)
    if (!read_shared(warp, op, product, B, rank, b + (product->ctas == 2 ? rank % 2 * product->n / 2 : 0)))
      return;
  if (op->variant & SCALED && !scale(warp, op, product, B, warp->cta->rank, b))
    return;
  WS_EACH_BIT(rank, ranks) {
    if (!read_a(warp, op, product, rank, a) ||
        (op->variant & SCALED && !scale(warp, op, product, A, rank, a)))
      return;
    ws_multiply(product->rows, product->n, product->k, a, b, values);
    accumulate(warp, op, product, rank, values);
  }
}

static void run_mma(WsEmuWarp *warp, const WsEmuOp *op) {
  Product product = describe(warp, op);
  bool sparse = product.descriptor >> 2 & 1;
  if ((product.rows != 64 && product.rows != 128) || !product.n || product.n > WS_MAX_N ||
      !product.formats[A] || !product.formats[B] || !product.accumulator) {
    ws_fault(warp, WS_ERROR_INPUT, "0x%08x is no valid instruction descriptor. Check its shape and types",
             product.descriptor);
    return;
  }
  ws_add_payload(warp, &(WsTcShape){product.m, product.n, product.k, timing_type(op, &product), sparse},
                 sizeof(WsTcShape));
  if (ws_skips_math(warp))
    return;
  bool padded = (op->variant & 3) == KIND_F8 &&
                (ws_format_bits(product.formats[A]) < 8 || ws_format_bits(product.formats[B]) < 8);
  /* Further operands would be a mask of lanes to leave alone, or a scaling of D. */
  if (sparse || padded || (op->variant & SCALED && product.rows == 64) ||
      op->source_count != (op->variant & SCALED ? FACTORS + 1 : FACTORS))
    ws_unsupported(warp, WS_PRODUCT_VALUES);
  else
    compute(warp, op, &product);
}

static bool prepare_mma(WsEmuOp *op, const WsSassLine *line) {
  op->variant |= ws_sass_is(line->operands[0].name, "tmem") ? A_IN_TMEM : 0;
  op->variant |= op->sources[FACTORS].kind == WS_OPERAND_ADDRESS ? SCALED : 0;
  return true;
}

static void run_commit(WsEmuWarp *warp, const WsEmuOp *op) {
  WsTcCommit commit = {ws_uniform_address(warp, &op->sources[0]),
                       WS_HAS(op, MULTICAST) ? ws_read_scalar(warp, &op->sources[2]) & 0xffff : 0};
  if (!commit.receivers)
    ws_emu_mbarrier_update(warp, commit.mbarrier, 1, 0);
  WS_EACH_BIT(rank, commit.receivers)
    ws_emu_mbarrier_update(warp, ws_in_rank(commit.mbarrier, rank), 1, 0);
  ws_add_payload(warp, &commit, sizeof commit);
}

const WsOpcodeSemantics ws_tcgen05_semantics[] = {
    {"UTCHMMA", run_mma, WS_STORES, "2CTA", KIND_F16, prepare_mma},
    {"UTCIMMA", run_mma, WS_STORES, "2CTA", KIND_I8, prepare_mma},
    {"UTCQMMA", run_mma, WS_STORES, "2CTA", KIND_F8, prepare_mma},
    {"UTCOMMA", run_mma, WS_STORES, "2CTA 4X BLOCK16", KIND_F4, prepare_mma},
    {"UTCBAR", run_commit, WS_STORES, "2CTA MULTICAST"},
    {0},
};
