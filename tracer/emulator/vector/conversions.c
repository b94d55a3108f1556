/* Conversions between number formats. Each prepare function leaves the destination's format in formats[0] and
 * the source's in formats[1]. */
#include "tracer/emulator/lanes.h"

static void read_bits(WsEmuWarp *warp, const WsEmuOperand *source, WsFormat format, WsWideLanes bits) {
  if (ws_format_bits(format) == 64) {
    ws_read_wide(warp, source, bits);
    return;
  }
  WsLanes raw;
  ws_read(warp, source, raw);
  unsigned shift = source->part == WS_PART_H1_H1 ? 16 : source->shift;
  WS_EACH_LANE(lane)
    bits[lane] = raw[lane] >> shift;
}

static double value_of(const WsEmuOp *op, const WsEmuOperand *source, uint64_t bits) {
  double value = ws_format_value(op->formats[1], bits);
  if (WS_HAS(op, FTZ) && op->formats[1] == WS_F32)
    value = ws_flush_subnormal((float)value);
  value = source->absolute ? fabs(value) : value;
  return source->negate ? -value : value;
}

static uint64_t to_float(const WsEmuOp *op, double value) {
  if (op->formats[0] == WS_F64)
    return ws_double_bits(value);
  if (op->formats[0] == WS_F32 && op->rounding == WS_NEAREST && !WS_HAS(op, FTZ))
    return ws_float_bits((float)value);
  value = WS_HAS(op, RELU) && value < 0 ? 0 : value;
  uint32_t bits = ws_format_round(op->formats[0], value, op->rounding, WS_HAS(op, SATFINITE));
  return WS_HAS(op, FTZ) && op->formats[0] == WS_F32 ? ws_float_bits(ws_flush_subnormal(ws_float(bits)))
                                                     : bits;
}

/* Rounds, and clamps to the integer format. */
static uint64_t to_integer(const WsEmuOp *op, double value) {
  unsigned bits = ws_format_bits(op->formats[0]);
  if (isnan(value))
    return bits == 64 || op->formats[1] == WS_F64 ? 1ULL << (bits - 1) : 0;
  bool is_signed = ws_format_is_signed(op->formats[0]);
  uint64_t largest = UINT64_MAX >> (64 - bits + is_signed);
  double whole = ws_round_whole(value, op->rounding);
  if (whole >= 0)
    return whole >= (double)largest ? largest : (uint64_t)whole;
  return !is_signed || WS_HAS(op, RELU)  ? 0
         : whole <= -(double)largest - 1 ? ~largest
                                         : (uint64_t)(int64_t)whole;
}

/* Both words are exact as doubles, so their sum is rounded once; an odd last bit keeps that so for f32. */
static uint64_t long_to_float(const WsEmuOp *op, uint64_t bits) {
  bool is_signed = ws_format_is_signed(op->formats[1]);
  uint64_t magnitude = is_signed && bits >> 63 ? -bits : bits;
  if (op->formats[0] != WS_F64 && magnitude >> 53 && bits & 0x7ff)
    bits = (bits & ~0x7ffULL) | 0x800;
  double high = ws_format_value(is_signed ? WS_S32 : WS_U32, bits >> 32);
  return to_float(op, bits ? ws_directed_fma(high, 0x1p32, (uint32_t)bits, op->rounding) : 0);
}

enum { TO_FLOAT, TO_INTEGER, TO_WHOLE };

static void convert_lane_by_lane(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes bits;
  read_bits(warp, &op->sources[0], op->formats[1], bits);
  WS_EACH_BIT(lane, warp->mask) {
    double value = value_of(op, &op->sources[0], bits[lane]);
    if (op->variant == TO_INTEGER)
      bits[lane] = to_integer(op, value);
    else if (op->formats[1] == WS_S64 || op->formats[1] == WS_U64)
      bits[lane] = long_to_float(op, bits[lane]);
    else
      bits[lane] = to_float(op, op->variant == TO_WHOLE ? ws_round_whole(value, op->rounding) : value);
  }
  if (ws_format_bits(op->formats[0]) == 64)
    ws_write_wide(warp, op, bits);
  else
    WS_COMPUTE((uint32_t)bits[lane]);
}

/* Formats that the vector code below reads, all of which a double holds exactly. */
static bool is_common(WsFormat format) {
  return ws_format_is_float(format)
             ? format == WS_F32 || format == WS_F64 || format == WS_F16 || format == WS_BF16
             : ws_format_bits(format) <= 32;
}

WS_INLINE void read_values(WsEmuWarp *warp, const WsEmuOp *op, double *restrict values) {
  const WsEmuOperand *source = &op->sources[0];
  WsFormat format = op->formats[1];
  if (format == WS_F64) {
    ws_read_double(warp, source, values);
    return;
  }
  float floats[WS_LANES];
  WS_RAW(raw, 0);
  uint32_t shift = source->part == WS_PART_H1_H1 ? 16 : source->shift, unused = 32 - ws_format_bits(format);
  uint32_t keep = 0xffffU >> source->absolute, flip = (uint32_t)source->negate << 15;
  if (!ws_format_is_float(format)) {
    /* An unsigned word is a signed one, offset by 2^31. */
    bool is_signed = ws_format_is_signed(format);
    WS_EACH_LANE(lane) {
      uint32_t top = raw[lane] >> shift << unused;
      values[lane] =
          is_signed ? (double)((int32_t)top >> unused) : (int32_t)(top >> unused ^ 0x80000000) + 0x1p31;
    }
    return;
  }
  if (format == WS_F32)
    ws_read_float(warp, source, WS_HAS(op, FTZ), floats);
  else
    WS_EACH_LANE(lane) {
      uint32_t bits = (raw[lane] >> shift & keep) ^ flip;
      floats[lane] = format == WS_F16 ? ws_half(bits) : ws_float(bits << 16);
    }
  WS_EACH_LANE(lane)
    values[lane] = floats[lane];
}

WS_INLINE void round_to_whole(WsRounding rounding, double *values) {
  if (rounding == WS_TOWARD_ZERO)
    WS_EACH_LANE(lane)
      values[lane] = trunc(values[lane]);
  else if (rounding == WS_NEAREST)
    WS_EACH_LANE(lane)
      values[lane] = nearbyint(values[lane]);
  else if (rounding == WS_DOWN)
    WS_EACH_LANE(lane)
      values[lane] = floor(values[lane]);
  else
    WS_EACH_LANE(lane)
      values[lane] = ceil(values[lane]);
}

WS_INLINE void write_integers(WsEmuWarp *warp, const WsEmuOp *op, const double *values) {
  uint32_t bits = ws_format_bits(op->formats[0]), of_nan = op->formats[1] == WS_F64 ? 1U << (bits - 1) : 0;
  bool is_signed = ws_format_is_signed(op->formats[0]);
  double most = (double)(UINT32_MAX >> (32 - bits + is_signed)), least = is_signed ? -most - 1 : 0;
  WsLanes results;
  WS_EACH_LANE(lane) {
    /* The sum has the integer in its low word. */
    double clamped = (values[lane] > most ? most : values[lane] < least ? least : values[lane]) + 0x1.8p52;
    results[lane] = values[lane] != values[lane] ? of_nan : (uint32_t)ws_double_bits(clamped);
  }
  ws_write(warp, op, results);
}

WS_INLINE void write_floats(WsEmuWarp *warp, const WsEmuOp *op, const double *values) {
  WsFormat format = op->formats[0];
  WsRounding rounding = op->variant == TO_WHOLE ? WS_NEAREST : op->rounding;
  bool flushes = WS_HAS(op, FTZ);
  float floats[WS_LANES];
  if (format == WS_F64) {
    WsWideLanes bits;
    memcpy(bits, values, sizeof bits);
    ws_write_wide(warp, op, bits);
    return;
  }
  if (format == WS_F32 && rounding == WS_NEAREST)
    WS_EACH_LANE(lane)
      floats[lane] = (float)values[lane];
  else
    WS_EACH_LANE(lane)
      floats[lane] = ws_narrow(values[lane], 0, format == WS_F32 ? rounding : WS_TO_ODD);
  if (format == WS_F32)
    WS_COMPUTE(ws_float_bits(flushes ? ws_flush_subnormal(floats[lane]) : floats[lane]));
  else
    WS_COMPUTE(format == WS_F16 ? ws_round_half(floats[lane]) : ws_round_bfloat(floats[lane]));
}

static void run_convert(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsEmuOperand *source = &op->sources[0];
  bool to_half = op->variant == TO_FLOAT && ws_format_bits(op->formats[0]) == 16;
  if (!is_common(op->formats[0]) || !is_common(op->formats[1]) || (to_half && op->rounding != WS_NEAREST) ||
      (!ws_format_is_float(op->formats[1]) && (source->negate || source->absolute))) {
    convert_lane_by_lane(warp, op);
    return;
  }
  double values[WS_LANES];
  read_values(warp, op, values);
  if (op->variant != TO_FLOAT)
    round_to_whole(op->rounding, values);
  if (op->variant == TO_INTEGER)
    write_integers(warp, op, values);
  else
    write_floats(warp, op, values);
}

/* Between a float and an integer, either of which is left out when it is f32 or s32. */
static bool prepare_mixed(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  uint8_t by_kind[2] = {WS_S32, WS_F32};
  for (unsigned i = 0; i < op->format_count; i++)
    by_kind[ws_format_is_float(op->formats[i])] = op->formats[i];
  op->formats[0] = by_kind[op->variant == TO_FLOAT];
  op->formats[1] = by_kind[op->variant != TO_FLOAT];
  return true;
}

static bool prepare_same(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  op->formats[0] = op->formats[1] = op->format_count ? op->formats[0] : WS_F32;
  return true;
}

static uint32_t pack_element(const WsEmuOp *op, const WsEmuOperand *source, uint64_t bits) {
  double value = value_of(op, source, bits);
  uint64_t packed = ws_format_is_float(op->formats[0]) ? to_float(op, value) : to_integer(op, value);
  return (uint32_t)ws_extend(packed, ws_slot_bits(op->formats[0]), false);
}

/* cvt.rs rounds away from zero if adding `random`, a fraction of 2^16, to the discarded bits carries. */
static uint32_t round_randomly(const WsEmuOp *op, double value, uint32_t random) {
  value = WS_HAS(op, RELU) && value < 0 ? 0 : value;
  WsFormat format = op->formats[0];
  uint32_t inner = ws_format_round(format, value, WS_TOWARD_ZERO, WS_HAS(op, SATFINITE));
  uint32_t outer = ws_format_round(format, value, value < 0 ? WS_DOWN : WS_UP, WS_HAS(op, SATFINITE));
  double low = ws_format_value(format, inner), step = ws_format_value(format, outer) - low;
  /* The step to infinity is as long as the one before it. */
  step = isinf(step) ? low - ws_format_value(format, inner - 1) : step;
  return inner != outer && (value - low) / step + random * 0x1p-16 >= 1 ? outer : inner;
}

/* Formats of 16 bits take their random bits from the two halves of c. Narrower ones share its upper half, and
 * the rest of c is merged above the result. */
static void run_pack_randomly(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_RAW(b, 1);
  WS_RAW(c, 2);
  unsigned width = ws_slot_bits(op->formats[0]), up = op->formats[0] == WS_F16 ? 3 : 0;
  WS_EACH_BIT(lane, warp->mask) {
    uint32_t for_a = c[lane] >> 16, for_b = width == 16 ? c[lane] : GUINT16_SWAP_LE_BE(for_a);
    uint64_t above = (uint64_t)c[lane] << width |
                     round_randomly(op, value_of(op, &op->sources[0], a[lane]), for_a << up & 0xffff);
    c[lane] = (uint32_t)(above << width |
                         round_randomly(op, value_of(op, &op->sources[1], b[lane]), for_b << up & 0xffff));
  }
  ws_write(warp, op, c);
}

/* Two elements, from two registers (a above b) or the halves of one, with the low bits of c above them. */
static void run_pack(WsEmuWarp *warp, const WsEmuOp *op) {
  bool unpacks = WS_HAS(op, UNPACK_B) || WS_HAS(op, UNPACK_B_MERGE_C),
       single = WS_HAS(op, PACK_B) || WS_HAS(op, MERGE_C);
  unsigned second = unpacks || single ? 0 : 1, width = ws_slot_bits(op->formats[0]);
  WsWideLanes high, low;
  read_bits(warp, &op->sources[0], op->formats[1], high);
  read_bits(warp, &op->sources[second], op->formats[1], low);
  WS_RAW(rest, second + 1);
  WsLanes results = {0};
  WS_EACH_BIT(lane, warp->mask) {
    uint64_t above = rest[lane] >> op->sources[second + 1].shift;
    if (!single)
      above = above << width |
              pack_element(op, &op->sources[0], high[lane] >> (unpacks ? ws_slot_bits(op->formats[1]) : 0));
    results[lane] = (uint32_t)(above << width | pack_element(op, &op->sources[second], low[lane]));
  }
  ws_write(warp, op, results);
}

/* The usual case of run_pack(): two f32, rounded to nearest. */
static void run_pack_floats(WsEmuWarp *warp, const WsEmuOp *op) {
  WsSmallFormat format = op->small_format;
  bool bfloat = op->formats[0] == WS_BF16, relu = WS_HAS(op, RELU);
  unsigned width = ws_slot_bits(op->formats[0]), shift = op->sources[2].shift;
  WS_RAW(results, 2);
  WS_EACH_LANE(lane)
    results[lane] >>= shift;
  for (unsigned i = 0; i < 2; i++) {
    float values[WS_LANES];
    ws_read_float(warp, &op->sources[i], false, values);
    WS_EACH_LANE(lane) {
      float value = relu & (values[lane] < 0) ? 0 : values[lane];
      results[lane] =
          results[lane] << width | (bfloat ? ws_round_bfloat(value) : ws_round_small(format, value));
    }
  }
  ws_write(warp, op, results);
}

/* F2FP.PACK_AB is from f32 to f16. */
static bool prepare_packed(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  WsFormat to = op->formats[0] = op->format_count ? op->formats[0] : WS_F16;
  op->formats[1] = op->format_count > 1 ? op->formats[1] : WS_F32;
  bool small = to == WS_F16 || (to >= WS_E5M2 && to <= WS_E2M1);
  if (WS_HAS(op, RS)) {
    op->run = run_pack_randomly;
  } else if (op->formats[1] == WS_F32 && op->rounding == WS_NEAREST && !WS_HAS(op, PACK_B) &&
             !WS_HAS(op, MERGE_C) && (small || (to == WS_BF16 && !WS_HAS(op, SATFINITE)))) {
    op->small_format = ws_small_format(small ? to : WS_F16, WS_HAS(op, SATFINITE));
    op->run = run_pack_floats;
  }
  return true;
}

#define CONVERSION (WS_WRITES | WS_ALSO_UNIFORM)
#define PACKINGS "PACK_AB PACK_B PACK_AB_MERGE_C UNPACK_B UNPACK_B_MERGE_C MERGE_C"

const WsOpcodeSemantics WS_IN_SET(ws_conversion_semantics)[] = {
    {"I2F", run_convert, CONVERSION, "<type> <round>", TO_FLOAT, prepare_mixed},
    {"I2FP", run_convert, CONVERSION, "<type> <round>", TO_FLOAT, prepare_mixed},
    {"F2I", run_convert, CONVERSION, "<type> <round> FTZ NTZ", TO_INTEGER, prepare_mixed},
    {"F2F", run_convert, CONVERSION, "<type> <round> FTZ", TO_FLOAT},
    {"I2I", run_convert, CONVERSION, "<type> SAT", TO_INTEGER},
    {"FRND", run_convert, CONVERSION, "<type> <round> FTZ", TO_WHOLE, prepare_same},
    {"F2FP", run_pack, CONVERSION, "<type> <round> RELU SATFINITE RS " PACKINGS, 0, prepare_packed},
    {"F2IP", run_pack, CONVERSION, "<type> <round> RELU NTZ"},
    {"I2IP", run_pack, CONVERSION, "<type> SAT"},
    {0},
};
