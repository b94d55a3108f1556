/* The arithmetic of tensor-core products, and the vector set that it completes. Sums are in f32 with
 * round-to-nearest, so their last bits can differ from the hardware's. */
#include "tracer/emulator/lanes.h"

typedef uint16_t __attribute__((may_alias)) PackedHalf;
typedef float __attribute__((vector_size(16), aligned(4), may_alias)) FourFloats;

/* Narrow floats are f16 with fewer bits and another bias. */
WS_INLINE float small_value(uint32_t bits, unsigned exponent_bits, unsigned fraction_bits) {
  unsigned width = exponent_bits + fraction_bits;
  uint32_t magnitude = bits & ((1U << width) - 1),
           half = magnitude << (10 - fraction_bits) | (bits >> width & 1) << 15;
  return ws_half(width == 7 && magnitude == 0x7f ? 0x7fff : half) *
         (float)(1U << (16 - (1U << exponent_bits) / 2));
}

#define UNPACK(format, expression) \
  case format: \
    for (size_t i = 0; i < count; i++) \
      values[i] = (expression); \
    return

static void unpack(WsFormat format, const void *packed, unsigned count, float *restrict values) {
  const uint8_t *restrict bytes = packed;
  const PackedHalf *restrict halves = packed;
  const uint32_t *restrict words = packed;
#ifdef __F16C__
  if (format == WS_F16) {
    for (size_t i = 0; i < count; i += 8)
      _mm256_storeu_ps(values + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(halves + i))));
    return;
  }
#endif
  switch (format) {
    UNPACK(WS_F16, ws_half(halves[i]));
    UNPACK(WS_BF16, ws_float((uint32_t)halves[i] << 16));
    UNPACK(WS_TF32, ws_float(words[i] & 0xffffe000));
    UNPACK(WS_S8, (int8_t)bytes[i]);
    UNPACK(WS_U8, bytes[i]);
    UNPACK(WS_E5M2, ws_half((uint32_t)bytes[i] << 8));
    UNPACK(WS_E4M3, small_value(bytes[i], 4, 3));
    UNPACK(WS_UE4M3, small_value(bytes[i] & 127, 4, 3));
    UNPACK(WS_E3M2, small_value(bytes[i], 3, 2));
    UNPACK(WS_E2M3, small_value(bytes[i], 2, 3));
    UNPACK(WS_U1, (float)(bytes[i / 8] >> i % 8 & 1));
  case WS_E2M1:
    for (size_t i = 0; i < count / 2; i++) {
      values[2 * i] = small_value(bytes[i], 2, 1);
      values[2 * i + 1] = small_value(bytes[i] >> 4, 2, 1);
    }
    return;
  default:
    for (size_t i = 0; i < count; i++)
      values[i] =
          (float)ws_format_value(format, ws_format_bits(format) == 4 ? bytes[i / 2] >> i % 2 * 4 : bytes[i]);
  }
}

/* Products of these formats are exact in f32, so a host without a fused multiply-add gets the same sums. */
#if defined(__AVX512DQ__)
#define WIDEST 16
#define FUSE_16(a, b, c) _mm512_fmadd_ps(_mm512_set1_ps(a), b, c)
#else
#define WIDEST 8
#endif
#if defined(__FMA__) && defined(__AVX2__)
#define FUSE_8(a, b, c) _mm256_fmadd_ps(_mm256_set1_ps(a), b, c)
#else
#define FUSE_8(a, b, c) ((a) * (b) + (c))
#endif

/* Eight rows by `width` columns of the product. */
#define DEFINE_BLOCK(width) \
  WS_INLINE void block_of_##width(size_t n, size_t k, const float *a, const float *b, float *product) { \
    typedef float __attribute__((vector_size(4 * (width)), aligned(4), may_alias)) Columns##width; \
    Columns##width sums[8] = {0}; \
    for (size_t i = 0; i < k; i++) \
      for (size_t row = 0; row < 8; row++) \
        sums[row] = FUSE_##width(a[row * k + i], *(const Columns##width *)&b[i * n], sums[row]); \
    for (size_t row = 0; row < 8; row++) \
      *(Columns##width *)&product[row * n] = sums[row]; \
  }

DEFINE_BLOCK(8)
#if WIDEST == 16
DEFINE_BLOCK(16)
#endif

static void multiply(unsigned m, unsigned n, unsigned k, const float *a, const float *b, float *product) {
  for (size_t row = 0; row < m; row += 8) {
    size_t column = 0;
    for (; column + WIDEST <= n; column += WIDEST)
      G_PASTE(block_of_, WIDEST)(n, k, a + row * k, b + column, product + row * n + column);
    if (column < n)
      block_of_8(n, k, a + row * k, b + column, product + row * n + column);
  }
}

static void transpose(const float *from, unsigned rows, unsigned columns, float *to, unsigned step) {
  for (size_t row = 0; row < rows; row += 4) {
    for (size_t column = 0; column < columns; column += 4) {
      FourFloats in[4], pairs[4];
      for (size_t i = 0; i < 4; i++)
        in[i] = *(const FourFloats *)&from[(row + i) * columns + column];
      for (size_t i = 0; i < 4; i += 2) {
        pairs[i] = (FourFloats){in[i][0], in[i + 1][0], in[i][1], in[i + 1][1]};
        pairs[i + 1] = (FourFloats){in[i][2], in[i + 1][2], in[i][3], in[i + 1][3]};
      }
      for (size_t i = 0; i < 2; i++) {
        float *out = &to[(column + 2 * i) * step + row];
        *(FourFloats *)out = (FourFloats){pairs[i][0], pairs[i][1], pairs[i + 2][0], pairs[i + 2][1]};
        *(FourFloats *)(out + step) =
            (FourFloats){pairs[i][2], pairs[i][3], pairs[i + 2][2], pairs[i + 2][3]};
      }
    }
  }
}

WS_INLINE void add_products(WsFormat format, bool saturate, const float *restrict products, size_t count,
                            uint32_t *restrict sums) {
  if (format == WS_F32) {
    for (size_t i = 0; i < count; i++)
      sums[i] = ws_float_bits(ws_float(sums[i]) + products[i]);
  } else if (format == WS_F16) {
    for (size_t i = 0; i < count; i++)
      sums[i] = ws_round_half(ws_half(sums[i]) + products[i]);
  } else {
    for (size_t i = 0; i < count; i++) {
      uint32_t old = sums[i], added = (uint32_t)(int32_t)products[i], sum = old + added;
      sums[i] = saturate & (((old ^ sum) & (added ^ sum)) >> 31) ? INT32_MAX + (old >> 31) : sum;
    }
  }
}

static void accumulate(WsFormat format, bool saturate, const float *products, unsigned count,
                       uint32_t *sums) {
  add_products(format, saturate, products, count, sums);
}

/* A lane holds two neighbouring columns of each 8 by 8 block: in two registers or, as halves, in one. */
static void accumulate_fragment(WsEmuWarp *warp, const WsEmuOp *op, unsigned from, unsigned m,
                                const float *product) {
  size_t n = op->n, groups = m / 8;
  bool halves = op->formats[0] == WS_F16;
  for (size_t block = 0; block < groups * n / 8; block++) {
    float values[8 * 8], columns[2][WS_LANES];
    const float *corner = &product[(block & (groups - 1)) * 8 * n + (block >> (groups - 1)) * 8];
    for (size_t row = 0; row < 8; row++)
      memcpy(&values[row * 8], corner + row * n, 8 * sizeof(float));
    unsigned first = halves ? (unsigned)block : 2 * (unsigned)block;
    const uint32_t *left = warp->registers[from == WS_SASS_ZERO ? from : from + first],
                   *right = halves ? left : left + WS_LANES;
    WsLanes sums[2];
    WS_EACH_LANE(lane) {
      columns[0][lane] = values[2 * (size_t)lane];
      columns[1][lane] = values[2 * (size_t)lane + 1];
      sums[0][lane] = left[lane];
      sums[1][lane] = right[lane] >> 16 * halves;
    }
    add_products(op->formats[0], WS_HAS(op, SAT), (const float *)columns, 2 * (size_t)WS_LANES,
                 (uint32_t *)sums);
    if (halves)
      WS_EACH_LANE(lane)
        sums[0][lane] |= sums[1][lane] << 16;
    for (unsigned i = 0; i < 2U - halves; i++)
      ws_write_at(warp, &op->destination, first + i, sums[i]);
  }
}

extern const WsVectorSet WS_IN_SET(ws_vector_set);
const WsVectorSet WS_IN_SET(ws_vector_set) = {
    G_STRINGIFY(WS_VECTOR_SET),
    {WS_IN_SET(ws_integer_semantics), WS_IN_SET(ws_bit_semantics), WS_IN_SET(ws_float_semantics),
     WS_IN_SET(ws_transcendental_semantics), WS_IN_SET(ws_half_semantics), WS_IN_SET(ws_conversion_semantics),
     WS_IN_SET(ws_collective_semantics), WS_IN_SET(ws_load_store_semantics),
     WS_IN_SET(ws_async_copy_semantics)},
    unpack,
    multiply,
    transpose,
    accumulate,
    accumulate_fragment};
