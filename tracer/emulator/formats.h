/* The number formats that SASS names, and rounding into them. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* F(name, bits, exponent bits, fraction bits); integers have no exponent. */
// clang-format off
#define WS_FORMATS(F) \
  F(NONE, 32, 0, 0) F(U4, 4, 0, 0) F(U8, 8, 0, 0) F(U16, 16, 0, 0) F(U32, 32, 0, 0) F(U64, 64, 0, 0) \
  F(S4, 4, 0, 0) F(S8, 8, 0, 0) F(S16, 16, 0, 0) F(S32, 32, 0, 0) F(S64, 64, 0, 0) \
  F(F16, 16, 5, 10) F(BF16, 16, 8, 7) F(TF32, 32, 8, 10) F(F32, 32, 8, 23) F(F64, 64, 11, 52) \
  F(E5M2, 8, 5, 2) F(E4M3, 8, 4, 3) F(E3M2, 6, 3, 2) F(E2M3, 6, 2, 3) F(E2M1, 4, 2, 1) \
  F(UE4M3, 8, 4, 3) F(E8, 8, 8, 0)
// clang-format on

#define WS_FORMAT_ENUM(name, bits, exponent, fraction) WS_##name,
typedef enum { WS_FORMATS(WS_FORMAT_ENUM) } WsFormat;

typedef enum { WS_NEAREST, WS_DOWN, WS_UP, WS_TOWARD_ZERO } WsRounding;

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

/* The GPU has one NaN. */
static inline uint32_t ws_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (int32_t)(bits & INT32_MAX) > 0x7f800000 ? 0x7fffffff : bits;
}

static inline uint64_t ws_double_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float ws_flush_subnormal(float value) {
  return fabsf(value) < 0x1p-126F ? copysignf(0, value) : value;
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

/* The low `bits` bits of `value`, extended. */
static inline uint64_t ws_extend(uint64_t value, unsigned bits, bool is_signed) {
  unsigned unused = (64 - bits) % 64;
  return is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
}

/* The value of the low bits of `bits`. 64-bit integers may be rounded. */
double ws_format_value(WsFormat format, uint64_t bits);
/* Rounds once, to any float format but f64. With `saturate`, what is too large becomes the largest finite. */
uint32_t ws_format_round(WsFormat format, double value, WsRounding rounding, bool saturate);
/* Expands `count` packed elements of 4, 8, 16 or 32 bits; 6-bit ones have a byte each. */
void ws_format_unpack(WsFormat format, const void *packed, unsigned count, float *values);
/* a * b + c with a directed rounding, in f32 or f64. */
double ws_directed_fma(double a, double b, double c, WsFormat format, WsRounding rounding);
/* The whole number that `rounding` picks. */
double ws_round_whole(double value, WsRounding rounding);
