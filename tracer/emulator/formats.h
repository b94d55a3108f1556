/* The number formats that SASS names, and rounding into them. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* F(name, bits, exponent bits, fraction bits); integers have no exponent. */
// clang-format off
#define WS_FORMATS(F) \
  F(NONE, 32, 0, 0) F(U1, 1, 0, 0) F(U4, 4, 0, 0) F(U8, 8, 0, 0) F(U16, 16, 0, 0) F(U32, 32, 0, 0) F(U64, 64, 0, 0) \
  F(S4, 4, 0, 0) F(S8, 8, 0, 0) F(S16, 16, 0, 0) F(S32, 32, 0, 0) F(S64, 64, 0, 0) \
  F(F16, 16, 5, 10) F(BF16, 16, 8, 7) F(TF32, 32, 8, 10) F(F32, 32, 8, 23) F(F64, 64, 11, 52) \
  F(E5M2, 8, 5, 2) F(E4M3, 8, 4, 3) F(E3M2, 6, 3, 2) F(E2M3, 6, 2, 3) F(E2M1, 4, 2, 1) \
  F(UE4M3, 8, 4, 3) F(E8, 8, 8, 0)
// clang-format on

#define WS_FORMAT_ENUM(name, bits, exponent, fraction) WS_##name,
typedef enum { WS_FORMATS(WS_FORMAT_ENUM) } WsFormat;

/* What TMA can fill a box with outside its tensor, in every 16 bits: a NaN in all float formats. */
#define WS_OUT_OF_BOUNDS_NAN 0x7ff7U

typedef enum { WS_NEAREST, WS_DOWN, WS_UP, WS_TOWARD_ZERO, WS_TO_ODD } WsRounding;

static inline unsigned ws_format_bits(WsFormat format) {
#define WS_FORMAT_BITS(name, bits, exponent, fraction) bits,
  static const uint8_t widths[] = {WS_FORMATS(WS_FORMAT_BITS)};
  return widths[format];
}

/* What an element takes among others in a register: 6-bit floats sit in bytes. */
static inline unsigned ws_slot_bits(WsFormat format) {
  unsigned bits = ws_format_bits(format);
  return bits == 6 ? 8 : bits > 32 ? 32 : bits;
}

static inline bool ws_format_is_float(WsFormat format) {
  return format >= WS_F16;
}

/* An instruction that names no type works on signed integers. */
static inline bool ws_format_is_signed(WsFormat format) {
  return format == WS_NONE || format >= WS_S4;
}

static inline float ws_float(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline double ws_double(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t ws_raw_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* The GPU has one NaN. */
static inline uint32_t ws_float_bits(float value) {
  uint32_t bits = ws_raw_bits(value);
  return (int32_t)(bits & INT32_MAX) > 0x7f800000 ? 0x7fffffff : bits;
}

static inline uint64_t ws_double_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float ws_flush_subnormal(float value) {
  uint32_t bits = ws_raw_bits(value);
  return ws_float(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

/* Written without branches or subnormal operands, so that a loop over it is vectorised and quick. */
static inline float ws_half(uint32_t bits) {
  uint32_t magnitude = bits & 0x7fff, small;
  float subnormal = (float)(int32_t)magnitude * 0x1p-24F;
  memcpy(&small, &subnormal, sizeof small);
  uint32_t normal = (magnitude << 13) + (112U << 23) + (-(uint32_t)(magnitude >= 0x7c00) & 112U << 23);
  uint32_t is_small = -(uint32_t)(magnitude < 0x400);
  return ws_float((small & is_small) | (normal & ~is_small) | (bits & 0x8000) << 16);
}

/* A float format of at most 16 bits, other than bf16, as ws_round_small() needs it. */
typedef struct {
  uint32_t fraction_bits, sign_bit;
  uint32_t least; /* the bits of its least normal number, as an f32 */
  float limit;    /* larger magnitudes round as this one does */
} WsSmallFormat;

WsSmallFormat ws_small_format(WsFormat format, bool saturate);

/* Rounds to nearest. Adding a power of two leaves just the bits that the format keeps. */
static inline uint32_t ws_round_small(WsSmallFormat format, float value) {
  uint32_t bits = ws_raw_bits(value);
  float magnitude = fabsf(value) < format.limit ? fabsf(value) : format.limit;
  uint32_t exponent = ws_raw_bits(magnitude) & 0x7f800000;
  exponent = exponent > format.least ? exponent : format.least;
  uint32_t magic = exponent + ((23 - format.fraction_bits) << 23);
  uint32_t code = ws_raw_bits(magnitude + ws_float(magic)) - magic +
                  ((exponent - format.least) >> (23 - format.fraction_bits));
  return (bits & INT32_MAX) > 0x7f800000 ? format.sign_bit - 1
                                         : code | ((uint32_t)((int32_t)bits >> 31) & format.sign_bit);
}

static inline uint32_t ws_round_half(float value) {
  return ws_round_small((WsSmallFormat){10, 0x8000, 113U << 23, 65536}, value);
}

static inline uint32_t ws_round_bfloat(float value) {
  uint32_t bits = ws_raw_bits(value);
  return (bits & INT32_MAX) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* What is lost when `sum` stands for a + b. */
static inline double ws_sum_error(double a, double b, double sum) {
  double part = sum - a;
  return (a - (sum - part)) + (b - part);
}

/* `value` + `error`, with a far smaller `error`, rounded to an f32 in a direction, or to the neighbour whose
 * last bit is odd. A number rounded to odd can be rounded again to a narrower format as if for the first
 * time. */
static inline float ws_narrow(double value, double error, WsRounding rounding) {
  float nearest = (float)value;
  double rest = (value - nearest) + error;
  uint32_t bits = ws_raw_bits(nearest), above = rest > 0, below = rest < 0, negative = bits >> 31;
  uint32_t outward = negative ? below : above, inward = negative ? above : below;
  uint32_t away = rounding == WS_UP ? !negative : rounding == WS_DOWN ? negative : 0;
  uint32_t odd = rounding == WS_TO_ODD;
  return ws_float(away ? bits + outward : (bits - inward) | (odd & (above | below)));
}

/* Gives each of 16 packed elements of 4 or 6 bits a byte. */
static inline void ws_widen_to_bytes(const uint8_t *packed, unsigned bits, uint8_t *bytes) {
  for (size_t half = 0; half < 2; half++) {
    uint64_t eight;
    memcpy(&eight, packed + half * bits, sizeof eight);
    for (unsigned i = 0; i < 8; i++)
      bytes[8 * half + i] = eight >> i * bits & ((1U << bits) - 1);
  }
}

/* The low `bits` bits of `value`, extended. */
static inline uint64_t ws_extend(uint64_t value, unsigned bits, bool is_signed) {
  unsigned unused = (64 - bits) % 64;
  return is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
}

/* The value of the low bits of `bits`. 64-bit integers may be rounded. */
double ws_format_value(WsFormat format, uint64_t bits);
/* Rounds once, to any float format but f64. With `saturate`, what is too large becomes the largest finite. */
uint32_t ws_format_round(WsFormat format, double value, WsRounding rounding, bool saturate);
/* a * b + c with a directed rounding. */
double ws_directed_fma(double a, double b, double c, WsRounding rounding);
/* The whole number that `rounding` picks. */
double ws_round_whole(double value, WsRounding rounding);
