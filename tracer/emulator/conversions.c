/* Conversions between number formats. Each prepare function leaves the destination's format in formats[0] and
 * the source's in formats[1]. */
#include "tracer/emulator/lanes.h"

static void read_bits(WsEmuWarp *warp, const WsEmuOperand *source, WsFormat format, WsWideLanes bits) {
  if (ws_format_bits(format) == 64) {
    ws_read_wide(warp, source, bits);
    return;
  }
  WsLanes scratch;
  const uint32_t *raw = ws_read(warp, source, scratch);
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
  return to_float(op, bits ? ws_directed_fma(high, 0x1p32, (uint32_t)bits, WS_F64, op->rounding) : 0);
}

enum { TO_FLOAT, TO_INTEGER, TO_WHOLE };

static void run_convert(WsEmuWarp *warp, const WsEmuOp *op) {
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

/* F2FP.PACK_AB is from f32 to f16. */
static bool prepare_packed(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  op->formats[0] = op->format_count ? op->formats[0] : WS_F16;
  op->formats[1] = op->format_count > 1 ? op->formats[1] : WS_F32;
  return true;
}

static uint32_t pack_element(const WsEmuOp *op, const WsEmuOperand *source, uint64_t bits) {
  double value = value_of(op, source, bits);
  uint64_t packed = ws_format_is_float(op->formats[0]) ? to_float(op, value) : to_integer(op, value);
  return (uint32_t)ws_extend(packed, ws_slot_bits(op->formats[0]), false);
}

/* Two elements, from two registers (a above b) or from the halves of one, with the low bits of c above them.
 */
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

#define CONVERSION (WS_WRITES | WS_ALSO_UNIFORM)
#define PACKINGS "PACK_AB PACK_B PACK_AB_MERGE_C UNPACK_B UNPACK_B_MERGE_C MERGE_C"

const WsOpcodeSemantics ws_conversion_semantics[] = {
    {"I2F", run_convert, CONVERSION, "<type> <round>", TO_FLOAT, prepare_mixed},
    {"I2FP", run_convert, CONVERSION, "<type> <round>", TO_FLOAT, prepare_mixed},
    {"F2I", run_convert, CONVERSION, "<type> <round> FTZ NTZ", TO_INTEGER, prepare_mixed},
    {"F2F", run_convert, CONVERSION, "<type> <round> FTZ", TO_FLOAT},
    {"I2I", run_convert, CONVERSION, "<type> SAT", TO_INTEGER},
    {"FRND", run_convert, CONVERSION, "<type> <round> FTZ", TO_WHOLE, prepare_same},
    {"F2FP", run_pack, CONVERSION, "<type> <round> RELU SATFINITE " PACKINGS, 0, prepare_packed},
    {"F2IP", run_pack, CONVERSION, "<type> <round> RELU NTZ"},
    {"I2IP", run_pack, CONVERSION, "<type> SAT"},
    {0},
};
