/* Blackwell's tensor instructions, for one CTA or a pair. Shape and types are in a descriptor, whose fields
 * are those of the PTX manual. */
#include "tracer/emulator/tmem.h"

typedef enum { KIND_F16, KIND_I8, KIND_F8, KIND_F4, A_IN_TMEM = 4, SCALED = 8 } MmaKind;

/* The operands, in order. The last is the scale factors' addresses, a mask of lanes or a mask of columns. */
enum { A, B, D, METADATA, DESCRIPTOR, EXTRA };

typedef struct {
  unsigned m, n, k, ctas;
  unsigned rows, parts; /* of D in each CTA. Fewer than 128 rows may be split by columns, to use all lanes */
  uint32_t descriptor;
  WsFormat formats[2], accumulator;
  bool sparse, adds;
  uint64_t inputs[2]; /* a matrix descriptor or, for A, an address in tensor memory */
  uint32_t output, metadata, extra[8];
  float old_scale;
} TcProduct;

static WsFormat input_format(MmaKind kind, unsigned code) {
  static const uint8_t formats[][8] = {[KIND_F16] = {WS_F16, WS_BF16, WS_TF32},
                                       [KIND_I8] = {WS_U8, WS_S8},
                                       [KIND_F8] = {WS_E4M3, WS_E5M2, WS_NONE, WS_E2M3, WS_E3M2, WS_E2M1},
                                       [KIND_F4] = {WS_NONE, WS_E2M1}};
  return formats[kind][code & (kind == KIND_F4 ? 3 : 7)];
}

static unsigned slot_bits(const WsEmuOp *op, const TcProduct *product) {
  return (op->variant & 3) == KIND_F8 ? 8 : ws_format_bits(product->formats[A]);
}

static TcProduct describe(const WsEmuWarp *warp, const WsEmuOp *op) {
  static const uint8_t accumulators[] = {WS_F16, WS_F32, WS_S32, WS_NONE};
  uint32_t bits = warp->uniforms[op->sources[DESCRIPTOR].uniform];
  MmaKind kind = op->variant & 3;
  const WsEmuOperand *extra = &op->sources[EXTRA], *last = &op->sources[MAX(op->source_count, 1) - 1];
  TcProduct product = {.m = (bits >> 24 & 31) * 16,
                       .n = (bits >> 17 & 63) * 8,
                       .ctas = 1 + WS_HAS(op, 2CTA),
                       .descriptor = bits,
                       .formats = {input_format(kind, bits >> 7), input_format(kind, bits >> 10)},
                       .accumulator = op->variant & SCALED ? WS_F32 : accumulators[bits >> 4 & 3],
                       .sparse = bits >> 2 & 1,
                       .adds = ws_taking_part(warp, op),
                       .inputs = {op->variant & A_IN_TMEM ? ws_uniform_address(warp, &op->sources[A])
                                                          : ws_uniform_pair(warp, op->sources[A].uniform),
                                  ws_uniform_pair(warp, op->sources[B].uniform)},
                       .output = ws_uniform_address(warp, &op->sources[D]),
                       .metadata = ws_uniform_address(warp, &op->sources[METADATA]) + (bits & 3),
                       .old_scale =
                           ldexpf(1, last->kind == WS_OPERAND_IMMEDIATE ? -(int)(last->value & 15) : 0)};
  product.k = 256 / slot_bits(op, &product) << product.sparse;
  product.rows = product.m / product.ctas;
  product.parts = product.rows && (product.ctas == 2 || WS_HAS(op, WS)) ? WS_TMEM_LANES / product.rows : 1;
  if (extra->kind != WS_OPERAND_IMMEDIATE)
    memcpy(product.extra, &warp->uniforms[op->variant & SCALED ? extra->uniform : extra->number],
           sizeof product.extra);
  return product;
}

static WsType timing_type(const WsEmuOp *op, const TcProduct *product) {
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

/* 64 rows that are not split use half of each warp's lanes. */
static uint32_t lane_of(const TcProduct *product, unsigned row) {
  return product->rows == 64 && product->parts == 1 ? row / 16 * 32 + row % 16 : row;
}

static WsSharedMatrix shared_input(const WsEmuOp *op, const TcProduct *product, unsigned which,
                                   uint32_t rank) {
  WsSharedMatrix matrix = ws_shared_matrix(product->inputs[which], rank, product->formats[which],
                                           product->descriptor >> (15 + which) & 1);
  matrix.padded = ws_format_bits(matrix.format) < slot_bits(op, product);
  return matrix;
}

/* Metadata is a row's own lane or, for formats of 16 bits and more, shared by rows r and r + 8 as in mma.sp.
 */
static bool read_metadata(WsEmuWarp *warp, const WsEmuOp *op, const TcProduct *product, uint32_t rank) {
  bool wide = slot_bits(op, product) >= 16;
  for (unsigned row = 0; row < product->rows; row++) {
    for (unsigned half = 0; half < 2; half++) {
      uint32_t lane = lane_of(product, wide ? (row & ~8U) | half * 8 : row), fields = wide ? 8 : 16;
      const uint32_t *word =
          ws_tmem_words(warp, rank, product->metadata + (lane << 16) + (wide ? 0 : half), 1, WS_READ);
      if (!word)
        return false;
      for (unsigned i = 0; i < fields; i++)
        warp->run->matrices->places[row][half * fields + i] = *word >> 2 * (i + (wide ? row & 8 : 0)) & 3;
    }
  }
  return true;
}

static bool read_a(WsEmuWarp *warp, const WsEmuOp *op, const TcProduct *product, uint32_t rank) {
  WsMatrices *matrices = warp->run->matrices;
  float *a = product->sparse ? matrices->kept : matrices->a;
  unsigned k = product->k >> product->sparse;
  WsSharedMatrix matrix = shared_input(op, product, A, rank);
  if (op->variant & A_IN_TMEM) {
    for (size_t row = 0; row < product->rows; row++) {
      const uint32_t *words = ws_tmem_words(
          warp, rank, (uint32_t)product->inputs[A] + (lane_of(product, (unsigned)row) << 16), 8, WS_READ);
      if (!words)
        return false;
      memcpy(&matrices->packed[8 * row], words, 8 * sizeof *words);
    }
    /* There an e2m1 with a byte of its own is in bits 2 to 5, where it has the value of an e2m3. */
    warp->run->program->vectors->unpack(matrix.padded && matrix.format == WS_E2M1 ? WS_E2M3 : matrix.format,
                                        matrices->packed, product->rows * k, a);
  } else if (!ws_read_shared_matrix(warp, &matrix, 0, product->rows, k, a, 0)) {
    return false;
  }
  if (product->sparse && !read_metadata(warp, op, product, rank))
    return false;
  if (product->sparse)
    ws_expand_sparse(matrices, slot_bits(op, product), product->rows, product->k);
  return true;
}

/* tcgen05.mma.ws: in each part of the columns, spans that are skipped alternate with spans that are used. */
static void zero_columns(const TcProduct *product, float *b) {
  uint32_t flags = product->extra[1], skipped = (flags >> 8 & 255) + 1, used = (flags >> 16 & 255) + 1;
  unsigned width = product->n / product->parts;
  for (unsigned column = 0; flags & 128 && column < product->n; column++) {
    unsigned part = column / width,
             place = (column % width + (product->extra[0] >> 8 * part & 255)) % (skipped + used);
    for (size_t i = 0; (flags >> part & 1 ? place < skipped : place >= used) && i < product->k; i++)
      b[i * product->n + column] = 0;
  }
}

/* Each CTA of a pair holds half of B. */
static bool read_b(WsEmuWarp *warp, const WsEmuOp *op, const TcProduct *product) {
  float *b = warp->run->matrices->b;
  unsigned width = product->n / product->ctas, first = WS_HAS(op, WS) ? product->extra[1] >> 24 & 63 : 0;
  WS_EACH_BIT(rank, ws_tmem_ranks(warp, op)) {
    WsSharedMatrix matrix = shared_input(op, product, B, rank);
    if (!ws_read_shared_matrix(warp, &matrix, first, width, product->k,
                               b + (size_t)(rank % product->ctas) * width, product->n))
      return false;
  }
  if (WS_HAS(op, WS))
    zero_columns(product, b);
  return true;
}

/* Row or column r of a part has its factors in lane r % 32 of column r / 32: a byte for each block of K, from
 * the byte that the descriptor names. */
static bool scale(WsEmuWarp *warp, const WsEmuOp *op, const TcProduct *product, unsigned which,
                  uint32_t rank) {
  WsMatrices *matrices = warp->run->matrices;
  size_t blocks = WS_HAS(op, 4X) || WS_HAS(op, BLOCK16) ? 4
                  : (op->variant & 3) == KIND_F4        ? 2
                                                        : 1,
         length = product->k / blocks;
  unsigned first = product->descriptor >> (which == A ? 29 : 4) & 3;
  unsigned count = which == A ? product->rows : product->n,
           width = which == A ? count : count / product->parts;
  uint8_t *bytes = (uint8_t *)matrices->packed;
  for (unsigned i = 0; i < count; i++) {
    uint32_t lane = i / width * 64 + i % width % 32,
             column = (product->extra[which] & 0xffff) + i % width / 32;
    const uint32_t *word = ws_tmem_words(warp, rank, lane << 16 | column, 1, WS_READ);
    if (!word)
      return false;
    for (size_t block = 0; block < blocks; block++)
      bytes[block * count + i] = (uint8_t)(*word >> 8 * ((first + block) % 4));
  }
  float *restrict factors = matrices->unpacked;
  warp->run->program->vectors->unpack(product->descriptor >> 23 & 1 ? WS_E8 : WS_UE4M3, bytes,
                                      (unsigned)blocks * count, factors);
  for (size_t at = 0; which == A && at < count * blocks; at++)
    for (size_t i = 0; i < length; i++)
      matrices->a[at * length + i] *= factors[at % blocks * count + at / blocks];
  for (size_t i = 0; which == B && i < product->k; i++)
    for (size_t column = 0; column < count; column++)
      matrices->b[i * count + column] *= factors[i / length * count + column];
  return true;
}

static void scale_old(const TcProduct *product, uint32_t *words, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    words[i] = product->accumulator == WS_F16 ? ws_round_half(ws_half(words[i]) * product->old_scale)
                                              : ws_float_bits(ws_float(words[i]) * product->old_scale);
}

static void accumulate(WsEmuWarp *warp, const WsEmuOp *op, const TcProduct *product, uint32_t rank) {
  WsMatrices *matrices = warp->run->matrices;
  const WsVectorSet *vectors = warp->run->program->vectors;
  unsigned width = product->n / product->parts;
  bool masks_lanes = !(op->variant & SCALED) && !WS_HAS(op, WS);
  if ((product->descriptor >> 13 ^ product->descriptor >> 14) & 1)
    for (unsigned i = 0; i < product->rows * product->k; i++)
      matrices->a[i] = -matrices->a[i];
  for (unsigned i = 0; i < product->rows * product->parts; i++) {
    unsigned row = i / product->parts, part = i % product->parts;
    /* Eight rows at a time stay in the host's cache. */
    if (row % 8 == 0 && !part)
      vectors->multiply(8, product->n, product->k, matrices->a + (size_t)row * product->k, matrices->b,
                        matrices->product);
    uint32_t lane = lane_of(product, row) + part * WS_TMEM_LANES / product->parts;
    if (masks_lanes && product->extra[rank % product->ctas * 4 + lane / 32] >> lane % 32 & 1)
      continue;
    uint32_t *words = ws_tmem_words(warp, rank, product->output + (lane << 16), width, WS_WRITE);
    if (!words)
      return;
    if (!product->adds)
      memset(words, 0, width * sizeof *words);
    else if (product->old_scale != 1)
      scale_old(product, words, width);
    vectors->accumulate(product->accumulator, product->descriptor >> 3 & 1,
                        matrices->product + (size_t)(row % 8 * product->parts + part) * width, width, words);
  }
}

/* Each CTA of a pair has its own rows of A and D. */
static void land_mma(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  const TcProduct *product = (const void *)pending->data;
  bool scaled = op->variant & SCALED;
  ws_matrices(warp->run);
  if (!read_b(warp, op, product) || (scaled && !scale(warp, op, product, B, warp->cta->rank)))
    return;
  WS_EACH_BIT(rank, ws_tmem_ranks(warp, op)) {
    if (!read_a(warp, op, product, rank) || (scaled && !scale(warp, op, product, A, rank)))
      return;
    accumulate(warp, op, product, rank);
    if (WS_HAS(op, ASHIFT))
      ws_tmem_shift(warp, rank, (uint32_t)product->inputs[A]);
  }
}

static void run_mma(WsEmuWarp *warp, const WsEmuOp *op) {
  TcProduct product = describe(warp, op);
  if ((product.rows != 64 && product.rows != 128 && (product.rows != 32 || !WS_HAS(op, WS))) || !product.n ||
      product.n > WS_MAX_N || product.n % (8 * product.ctas) || !product.formats[A] || !product.formats[B] ||
      !product.accumulator ||
      ((op->variant & 3) == KIND_F16 && (product.formats[A] == WS_TF32) != (product.formats[B] == WS_TF32))) {
    ws_fault(warp, WS_ERROR_INPUT, "0x%08x is no valid instruction descriptor. Check its shape and types",
             product.descriptor);
    return;
  }
  /* sm_103's longer fp4 product. */
  bool is_long = op->variant & SCALED && product.descriptor >> 31;
  ws_add_payload(
      warp,
      &(WsTcShape){product.m, product.n, is_long ? 96 : product.k, timing_type(op, &product), product.sparse},
      sizeof(WsTcShape));
  if (ws_skips_math(warp))
    return;
  if (is_long)
    ws_unsupported(warp, WS_PRODUCT_VALUES);
  else
    memcpy(ws_async_issue(warp, WS_TENSOR_ENGINE, land_mma, sizeof product), &product, sizeof product);
}

static bool prepare_mma(WsEmuOp *op, const WsSassLine *line) {
  op->variant |= ws_sass_is(line->operands[0].name, "tmem") ? A_IN_TMEM : 0;
  op->variant |= op->sources[EXTRA].kind == WS_OPERAND_ADDRESS ? SCALED : 0;
  return true;
}

static void land_commit(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED, const WsPending *pending) {
  const WsTcCommit *commit = (const void *)pending->data;
  if (!commit->receivers)
    ws_emu_mbarrier_update(warp, commit->mbarrier, 1, 0);
  WS_EACH_BIT(rank, commit->receivers)
    ws_emu_mbarrier_update(warp, ws_in_rank(commit->mbarrier, rank), 1, 0);
}

static void run_commit(WsEmuWarp *warp, const WsEmuOp *op) {
  WsTcCommit *commit = ws_async_issue(warp, WS_TENSOR_ENGINE, land_commit, sizeof *commit);
  *commit = (WsTcCommit){ws_uniform_address(warp, &op->sources[0]),
                         WS_HAS(op, MULTICAST) ? ws_read_scalar(warp, &op->sources[2]) & 0xffff : 0};
  ws_add_payload(warp, commit, sizeof *commit);
}

const WsOpcodeSemantics ws_tcgen05_semantics[] = {
    {"UTCHMMA", run_mma, WS_STORES, "2CTA WS ASHIFT", KIND_F16, prepare_mma},
    {"UTCIMMA", run_mma, WS_STORES, "2CTA WS ASHIFT", KIND_I8, prepare_mma},
    {"UTCQMMA", run_mma, WS_STORES, "2CTA WS ASHIFT", KIND_F8, prepare_mma},
    {"UTCOMMA", run_mma, WS_STORES, "2CTA 4X BLOCK16", KIND_F4, prepare_mma},
    {"UTCBAR", run_commit, WS_STORES, "2CTA MULTICAST"},
    {0},
};
