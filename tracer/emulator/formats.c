#include "tracer/emulator/formats.h"

#include <fenv.h>

typedef struct {
  int exponent_bits, fraction_bits;
} Fields;

#define FIELDS(name, bits, exponent, fraction) {exponent, fraction},
static const Fields FORMAT_FIELDS[] = {WS_FORMATS(FIELDS)};

static double power_of_two(int exponent) {
  return ws_double((uint64_t)(exponent + 1023) << 52);
}

static int bias_of(Fields fields) {
  return (1 << fields.exponent_bits) / 2 - 1;
}

static double small_float_value(WsFormat format, uint32_t bits) {
  Fields fields = FORMAT_FIELDS[format];
  int width = fields.exponent_bits + fields.fraction_bits;
  uint32_t magnitude = bits & ((1U << width) - 1), fraction = bits & ((1U << fields.fraction_bits) - 1);
  int exponent = (int)(magnitude >> fields.fraction_bits);
  if (width == 7 && magnitude == 0x7f)
    return NAN;
  double value = (fraction + (exponent ? 1U << fields.fraction_bits : 0)) *
                 power_of_two((exponent ? exponent : 1) - bias_of(fields) - fields.fraction_bits);
  return format != WS_UE4M3 && (bits >> width & 1) ? -value : value;
}

double ws_format_value(WsFormat format, uint64_t bits) {
  switch (format) {
  case WS_F16: return ws_half((uint32_t)bits);
  case WS_BF16: return ws_float((uint32_t)bits << 16);
  case WS_TF32: return ws_float((uint32_t)bits & 0xffffe000);
  case WS_F32: return ws_float((uint32_t)bits);
  case WS_F64: return ws_double(bits);
  case WS_E5M2: return ws_half((uint32_t)bits << 8);
  case WS_E8: return (bits & 255) == 255 ? NAN : power_of_two((int)(bits & 255) - 127);
  default: break;
  }
  if (ws_format_is_float(format))
    return small_float_value(format, (uint32_t)bits);
  uint64_t whole = ws_extend(bits, ws_format_bits(format), ws_format_is_signed(format));
  return ws_format_is_signed(format) ? (double)(int64_t)whole : (double)whole;
}

/* The encoding of |value|, with no upper bound on the exponent. */
static uint64_t round_magnitude(Fields fields, uint64_t bits, bool nearest, bool away) {
  int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + bias_of(fields);
  uint64_t significand = (bits & ((1ULL << 52) - 1)) | (bits >> 52 & 0x7ff ? 1ULL << 52 : 0);
  int dropped = 52 - fields.fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  dropped = dropped > 62 ? 62 : dropped;
  uint64_t rest = (1ULL << dropped) - 1;
  significand += nearest ? (rest >> 1) + (significand >> dropped & 1) : away ? rest : 0;
  return (significand >> dropped) + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << fields.fraction_bits);
}

static uint32_t round_to_power_of_two(double value, WsRounding rounding, bool saturate) {
  int exponent;
  double fraction = frexp(fabs(value), &exponent);
  exponent += 126 + (rounding == WS_UP && fraction != 0.5);
  if (isnan(value) || isinf(value) || exponent > 254)
    return saturate && !isnan(value) ? 254 : 255;
  return value == 0 || exponent < 0 ? 0 : (uint32_t)exponent;
}

uint32_t ws_format_round(WsFormat format, double value, WsRounding rounding, bool saturate) {
  if (format == WS_E8)
    return round_to_power_of_two(value, rounding, saturate);
  Fields fields = FORMAT_FIELDS[format];
  int width = fields.exponent_bits + fields.fraction_bits, padding = format == WS_TF32 ? 13 : 0;
  uint32_t ones = (1U << width) - 1, infinity = ones >> fields.fraction_bits << fields.fraction_bits;
  if (isnan(value))
    return ones << padding;
  bool has_infinity = format <= WS_E5M2;
  uint32_t largest = has_infinity ? infinity - 1 : ones - (width == 7), negative = signbit(value) != 0;
  bool nearest = rounding == WS_NEAREST, away = rounding == (negative ? WS_DOWN : WS_UP);
  uint64_t magnitude = round_magnitude(fields, ws_double_bits(value), nearest, away);
  if (magnitude > largest)
    magnitude = largest + (!saturate && width >= 7 && (nearest || away || isinf(value)));
  return (negative << width | (uint32_t)magnitude) << padding;
}

WsSmallFormat ws_small_format(WsFormat format, bool saturate) {
  Fields fields = FORMAT_FIELDS[format];
  int width = fields.exponent_bits + fields.fraction_bits;
  double largest = ws_format_value(format, ws_format_round(format, INFINITY, WS_NEAREST, true));
  /* The code after the largest is infinity, or e4m3's NaN. */
  double step = saturate || width < 7 ? 0 : power_of_two(ilogb(largest) - fields.fraction_bits);
  return (WsSmallFormat){(uint32_t)fields.fraction_bits, 1U << width, (uint32_t)(128 - bias_of(fields)) << 23,
                         (float)(largest + step)};
}

double ws_directed_fma(double a, double b, double c, WsRounding rounding) {
  static const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
  /* Volatile, so that the compiler keeps the arithmetic between the changes of mode. */
  volatile double x = a, result;
  (void)fesetround(modes[rounding]);
  result = fma(x, b, c);
  (void)fesetround(FE_TONEAREST);
  return result;
}

double ws_round_whole(double value, WsRounding rounding) {
  switch (rounding) {
  case WS_DOWN: return floor(value);
  case WS_UP: return ceil(value);
  case WS_TOWARD_ZERO: return trunc(value);
  default: return rint(value);
  }
}
