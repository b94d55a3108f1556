/* Single and double precision. */
#include "tracer/emulator/lanes.h"

typedef float Floats[WS_LANES];
typedef double Doubles[WS_LANES];

enum { ADD, MULTIPLY, FUSED };

static bool flushes(const WsEmuOp *op) {
  return WS_HAS(op, FTZ) || WS_HAS(op, FMZ);
}

static void read_source(WsEmuWarp *warp, const WsEmuOp *op, unsigned index, Floats values) {
  ws_read_float(warp, &op->sources[index], flushes(op), values);
}

static void write_floats(WsEmuWarp *warp, const WsEmuOp *op, unsigned offset, Floats values) {
  if (flushes(op) || WS_HAS(op, SAT))
    WS_EACH_LANE(lane) {
      float value = flushes(op) ? ws_flush_subnormal(values[lane]) : values[lane];
      values[lane] = !WS_HAS(op, SAT) ? value : value > 0 ? MIN(value, 1) : 0;
    }
  WsLanes bits;
  WS_EACH_LANE(lane)
    bits[lane] = ws_float_bits(values[lane]);
  ws_write_at(warp, &op->destination, offset, bits);
}

static double product_scale(const WsEmuOp *op) {
  return (1 + WS_HAS(op, M2) + 3 * WS_HAS(op, M4) + 7 * WS_HAS(op, M8)) /
         (1.0 + WS_HAS(op, D2) + 3 * WS_HAS(op, D4) + 7 * WS_HAS(op, D8));
}

/* Any of the three operations as one fused multiply-add, which keeps the signs of zeros. */
static double exactly(const WsEmuOp *op, WsFormat format, double a, double b, double c) {
  if (op->variant == ADD)
    return ws_directed_fma(a, 1, b, format, op->rounding);
  if (WS_HAS(op, FMZ) && (a == 0 || b == 0))
    a = b = 0;
  c = op->variant == FUSED ? c : op->rounding == WS_DOWN ? 0.0 : -0.0;
  return ws_directed_fma(a * product_scale(op), b, c, format, op->rounding);
}

/* The result replaces `a`. */
WS_VECTORISED static void calculate(const WsEmuWarp *warp, const WsEmuOp *op, float *restrict a,
                                    const float *b, const float *c) {
  if (op->rounding != WS_NEAREST || WS_HAS(op, FMZ) || (op->variant == MULTIPLY && product_scale(op) != 1))
    WS_EACH_BIT(lane, warp->mask)
      a[lane] = (float)exactly(op, WS_F32, a[lane], b[lane], c[lane]);
  else if (op->variant == FUSED)
    WS_EACH_LANE(lane)
      a[lane] = fmaf(a[lane], b[lane], c[lane]);
  else if (op->variant == ADD)
    WS_EACH_LANE(lane)
      a[lane] += b[lane];
  else
    WS_EACH_LANE(lane)
      a[lane] *= b[lane];
}

static void run_arithmetic(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats values[3];
  for (unsigned i = 0; i < 3; i++)
    read_source(warp, op, i, values[i]);
  calculate(warp, op, values[0], values[1], values[2]);
  write_floats(warp, op, 0, values[0]);
}

/* FHADD and FHFMA: the last source is an f32, and the others are halves of registers. */
static void run_mixed(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats values[3] = {0};
  unsigned last = op->variant == FUSED ? 2 : 1;
  for (unsigned i = 0; i < last; i++) {
    const WsEmuOperand *source = &op->sources[i];
    WS_RAW(raw, i);
    unsigned shift = source->part == WS_PART_H1_H1 ? 16 : source->shift;
    uint32_t keep = source->absolute ? 0x7fff : 0xffff, flip = source->negate ? 0x8000 : 0;
    WS_EACH_LANE(lane) {
      uint32_t bits = (raw[lane] >> shift & keep) ^ flip;
      values[i][lane] = op->formats[0] == WS_BF16 ? ws_float(bits << 16) : ws_half(bits);
    }
  }
  read_source(warp, op, last, values[last]);
  calculate(warp, op, values[0], values[1], values[2]);
  write_floats(warp, op, 0, values[0]);
}

/* FFMA2 and its like work on two registers at once. */
static void run_paired(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats values[2][3];
  for (unsigned i = 0; i < 2 * 3; i++) {
    WsEmuOperand source = op->sources[i % 3];
    unsigned step = source.part == WS_PART_F32 ? 0 : (i / 3) ^ (source.part == WS_PART_LO_HI);
    if (source.kind == WS_OPERAND_CONSTANT)
      source.value += 4ULL * step;
    else if (source.number != WS_SASS_ZERO)
      source.number += step;
    ws_read_float(warp, &source, flushes(op), values[i / 3][i % 3]);
  }
  for (unsigned half = 0; half < 2; half++) {
    calculate(warp, op, values[half][0], values[half][1], values[half][2]);
    write_floats(warp, op, half, values[half][0]);
  }
}

static void run_extreme(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats best, other;
  uint32_t minimum = ws_condition(warp, op, 0);
  read_source(warp, op, 0, best);
  for (unsigned i = 1; i < op->source_count; i++) {
    read_source(warp, op, i, other);
    WS_EACH_LANE(lane)
      best[lane] = (float)ws_extreme_of(op, best[lane], other[lane], ws_in(minimum, lane));
  }
  write_floats(warp, op, 0, best);
}

/* .XORSIGN is written with |a| and |b|, but needs their signs. */
bool ws_prepare_extreme(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  if (!WS_HAS(op, XORSIGN))
    return true;
  bool magnitudes = op->sources[0].absolute && op->sources[1].absolute;
  op->sources[0].absolute = op->sources[1].absolute = false;
  return magnitudes;
}

/* It moves halves of doubles too, so a NaN keeps its bits. */
static void run_select(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats values[2];
  WsLanes bits[2];
  read_source(warp, op, 0, values[0]);
  read_source(warp, op, 1, values[1]);
  memcpy(bits, values, sizeof bits);
  uint32_t first = ws_condition(warp, op, 0);
  WS_COMPUTE(bits[!ws_in(first, lane)][lane]);
}

enum { TO_PREDICATES, TO_REGISTER };

static void run_compare(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats a, b;
  read_source(warp, op, 0, a);
  read_source(warp, op, 1, b);
  WS_COMPARE(outcome, a, b);
  if (op->variant == TO_PREDICATES) {
    ws_set_comparison(warp, op, outcome, ~outcome);
    return;
  }
  outcome = ws_combine(warp, op, outcome);
  WS_COMPUTE(ws_in(outcome, lane) ? (WS_HAS(op, BF) ? ws_float_bits(1) : UINT32_MAX) : 0);
}

/* Whether a / b needs the compiler's slow path: its fast one is exact only well inside the normal range. */
static bool division_is_hard(float a, float b) {
  int top = (int)(ws_float_bits(a) >> 23 & 255) - 127, bottom = (int)(ws_float_bits(b) >> 23 & 255) - 127;
  return top <= -103 || top >= 128 || bottom <= -126 || bottom >= 125 || top - bottom <= -125 ||
         top - bottom >= 127;
}

static void run_check_division(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats a, b;
  read_source(warp, op, 0, a);
  read_source(warp, op, 1, b);
  WS_LANES_WHERE(hard, division_is_hard(a[lane], b[lane]));
  ws_set_result(warp, op, 0, hard);
}

/* Correctly rounded, where the hardware's tables are off by an ulp or two. Angles are in turns. */
static double transcendental(const WsEmuOp *op, double x) {
  if (WS_HAS(op, RCP) || WS_HAS(op, RCP64H))
    return 1 / x;
  if (WS_HAS(op, RSQ) || WS_HAS(op, RSQ64H))
    return 1 / sqrt(x);
  if (WS_HAS(op, SIN) || WS_HAS(op, COS))
    return (WS_HAS(op, SIN) ? sin : cos)(2 * G_PI * (x - rint(x)));
  return WS_HAS(op, EX2) ? exp2(x) : WS_HAS(op, LG2) ? log2(x) : WS_HAS(op, SQRT) ? sqrt(x) : tanh(x);
}

static double flush_double(double value) {
  return fpclassify(value) == FP_SUBNORMAL ? copysign(0, value) : value;
}

static uint32_t transcendental_bits(const WsEmuOp *op, uint32_t bits) {
  const WsEmuOperand *source = &op->sources[0];
  WsFormat format = WS_HAS(op, RCP64H) || WS_HAS(op, RSQ64H) ? WS_F64
                    : op->formats[0]                         ? op->formats[0]
                                                             : WS_F32;
  bits >>= source->part == WS_PART_H1_H1 ? 16 : source->shift;
  double x = ws_format_value(format, format == WS_F64 ? (uint64_t)bits << 32 : bits);
  x = (source->absolute ? fabs(x) : x) * (source->negate ? -1 : 1);
  if (format == WS_F64)
    return (uint32_t)(ws_double_bits(flush_double(transcendental(op, flush_double(x)))) >> 32);
  if (format != WS_F32 || WS_HAS(op, TANH))
    return ws_format_round(format, transcendental(op, x), WS_NEAREST, false);
  return ws_float_bits(ws_flush_subnormal((float)transcendental(op, ws_flush_subnormal((float)x))));
}

static void run_transcendental(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_COMPUTE(ws_in(warp->mask, lane) ? transcendental_bits(op, a[lane]) : 0);
}

WS_VECTORISED static void run_double(WsEmuWarp *warp, const WsEmuOp *op) {
  Doubles a, b, c;
  WsWideLanes results;
  ws_read_double(warp, &op->sources[0], a);
  ws_read_double(warp, &op->sources[1], b);
  ws_read_double(warp, &op->sources[2], c);
  WS_EACH_LANE(lane)
    results[lane] = ws_double_bits(op->rounding != WS_NEAREST ? exactly(op, WS_F64, a[lane], b[lane], c[lane])
                                   : op->variant == FUSED     ? fma(a[lane], b[lane], c[lane])
                                   : op->variant == ADD       ? a[lane] + b[lane]
                                                              : a[lane] * b[lane]);
  ws_write_wide(warp, op, results);
}

static void run_compare_doubles(WsEmuWarp *warp, const WsEmuOp *op) {
  Doubles a, b;
  ws_read_double(warp, &op->sources[0], a);
  ws_read_double(warp, &op->sources[1], b);
  if (!WS_HAS(op, MIN) && !WS_HAS(op, MAX)) {
    WS_COMPARE(outcome, a, b);
    ws_set_comparison(warp, op, outcome, ~outcome);
    return;
  }
  /* The first result says that a is the one to take, the second that both are NaN. */
  WS_LANES_WHERE(first, !isnan(a[lane]) && ws_double_bits(ws_extreme(a[lane], b[lane], WS_HAS(op, MIN),
                                                                     false)) == ws_double_bits(a[lane]));
  WS_LANES_WHERE(neither, isnan(a[lane]) && isnan(b[lane]));
  ws_set_comparison(warp, op, first, neither);
}

#define ARITHMETIC (WS_WRITES | WS_ALSO_UNIFORM)
#define COMPARISON "<compare> AND OR XOR "

const WsOpcodeSemantics ws_float_semantics[] = {
    {"FADD", run_arithmetic, ARITHMETIC, "<round> FTZ SAT", ADD},
    {"FMUL", run_arithmetic, ARITHMETIC, "<round> FTZ FMZ SAT D2 D4 D8 M2 M4 M8", MULTIPLY},
    {"FFMA", run_arithmetic, ARITHMETIC, "<round> FTZ FMZ SAT", FUSED},
    {"FHADD", run_mixed, WS_WRITES, "<round> BF16 SAT", ADD},
    {"FHFMA", run_mixed, WS_WRITES, "<round> BF16 SAT", FUSED},
    {"FADD2", run_paired, WS_WRITES, "<round> FTZ", ADD},
    {"FMUL2", run_paired, WS_WRITES, "<round> FTZ", MULTIPLY},
    {"FFMA2", run_paired, WS_WRITES, "<round> FTZ", FUSED},
    {"FMNMX", run_extreme, ARITHMETIC, "FTZ NAN XORSIGN", 0, ws_prepare_extreme},
    {"FMNMX3", run_extreme, ARITHMETIC, "FTZ NAN"},
    {"FSEL", run_select, ARITHMETIC, "FTZ"},
    {"FSETP", run_compare, WS_ALSO_UNIFORM, COMPARISON "FTZ", TO_PREDICATES},
    {"FSET", run_compare, ARITHMETIC, COMPARISON "FTZ BF", TO_REGISTER},
    {"FCHK", run_check_division},
    {"MUFU", run_transcendental, WS_WRITES, "RCP RSQ SQRT EX2 LG2 SIN COS TANH RCP64H RSQ64H F16 BF16"},
    {"DADD", run_double, WS_WRITES, "<round>", ADD},
    {"DMUL", run_double, WS_WRITES, "<round>", MULTIPLY},
    {"DFMA", run_double, WS_WRITES, "<round>", FUSED},
    {"DSETP", run_compare_doubles, 0, COMPARISON "MIN MAX"},
    {0},
};
