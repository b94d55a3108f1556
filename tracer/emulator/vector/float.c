/* Single and double precision. */
#include "tracer/emulator/check/check.h"

typedef float Floats[WS_LANES];
typedef double Doubles[WS_LANES];

enum { ADD, MULTIPLY, FUSED };

#define DOUBLE_NAN 0xfff8000000000000U

static bool flushes(const WsEmuOp *op) {
  return WS_HAS(op, FTZ) || WS_HAS(op, FMZ);
}

WS_INLINE void read_source(WsEmuWarp *warp, const WsEmuOp *op, unsigned index, Floats values) {
  ws_read_float(warp, &op->sources[index], flushes(op), values);
}

WS_INLINE void write_floats(WsEmuWarp *warp, const WsEmuOp *op, unsigned offset, Floats values) {
  if (flushes(op))
    WS_EACH_LANE(lane)
      values[lane] = ws_flush_subnormal(values[lane]);
  if (WS_HAS(op, SAT))
    WS_EACH_LANE(lane)
      values[lane] = values[lane] > 0 ? MIN(values[lane], 1) : 0;
  WsLanes bits;
  WS_EACH_LANE(lane)
    bits[lane] = ws_float_bits(values[lane]);
  ws_write_at(warp, &op->destination, offset, bits);
}

static double product_scale(const WsEmuOp *op) {
  return (1 + WS_HAS(op, M2) + 3 * WS_HAS(op, M4) + 7 * WS_HAS(op, M8)) /
         (1.0 + WS_HAS(op, D2) + 3 * WS_HAS(op, D4) + 7 * WS_HAS(op, D8));
}

/* With a directed rounding, a scale or .FMZ. Products are exact as doubles. Rounding down is rounding the
 * negated sum up, which gives an exact zero the right sign. */
static void calculate_exactly(const WsEmuOp *op, float *restrict a, const float *b, const float *c) {
  bool adds = op->variant == ADD, zero_wins = WS_HAS(op, FMZ);
  WsRounding rounding = op->rounding == WS_DOWN ? WS_UP : op->rounding;
  double sign = op->rounding == WS_DOWN ? -1 : 1, scale = sign * product_scale(op);
  Doubles left, right;
  WS_EACH_LANE(lane) {
    double product = adds ? a[lane] : (double)a[lane] * b[lane];
    left[lane] = scale * (zero_wins & ((a[lane] == 0) | (b[lane] == 0)) ? 0 : product);
    right[lane] = op->variant == MULTIPLY ? -0.0 : sign * (adds ? b[lane] : c[lane]);
  }
  if (rounding == WS_NEAREST) {
    WS_EACH_LANE(lane)
      a[lane] = op->variant == FUSED && left[lane] != 0 ? fmaf(a[lane], b[lane], c[lane])
                                                        : (float)(left[lane] + right[lane]);
    return;
  }
  WS_EACH_LANE(lane) {
    double sum = left[lane] + right[lane];
    a[lane] = (float)sign * ws_narrow(sum, ws_sum_error(left[lane], right[lane], sum), rounding);
  }
}

/* The result replaces `a`. */
WS_INLINE void calculate(const WsEmuOp *op, float *restrict a, const float *b, const float *c) {
  if (op->rounding != WS_NEAREST || WS_HAS(op, FMZ) || op->k)
    calculate_exactly(op, a, b, c);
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

/* Leaves in `k` whether the product is scaled. */
static bool prepare_product(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  op->k = product_scale(op) != 1;
  return true;
}

static void run_arithmetic(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats a, b, c;
  read_source(warp, op, 0, a);
  read_source(warp, op, 1, b);
  read_source(warp, op, 2, c);
  calculate(op, a, b, c);
  write_floats(warp, op, 0, a);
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
  calculate(op, values[0], values[1], values[2]);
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
    calculate(op, values[half][0], values[half][1], values[half][2]);
    write_floats(warp, op, half, values[half][0]);
  }
}

static void run_extreme(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats best, other;
  uint32_t minimum = ws_condition(warp, op, 0);
  read_source(warp, op, 0, best);
  for (unsigned i = 1; i < op->source_count; i++) {
    read_source(warp, op, i, other);
    ws_extremes(op, best, other, minimum);
  }
  write_floats(warp, op, 0, best);
}

/* It moves halves of doubles too, so a NaN keeps its bits. */
static void run_select(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats values[2];
  WsLanes results;
  read_source(warp, op, 0, values[0]);
  read_source(warp, op, 1, values[1]);
  uint32_t first = ws_condition(warp, op, 0);
  WS_EACH_LANE(lane) {
    uint32_t a = ws_raw_bits(values[0][lane]), b = ws_raw_bits(values[1][lane]);
    results[lane] = b ^ ((a ^ b) & -(uint32_t)ws_in(first, lane));
  }
  ws_write(warp, op, results);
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
WS_INLINE bool division_is_hard(float a, float b) {
  int top = (int)(ws_float_bits(a) >> 23 & 255) - 127, bottom = (int)(ws_float_bits(b) >> 23 & 255) - 127;
  return (top <= -103) | (top >= 128) | (bottom <= -126) | (bottom >= 125) | (top - bottom <= -125) |
         (top - bottom >= 127);
}

static void run_check_division(WsEmuWarp *warp, const WsEmuOp *op) {
  Floats a, b;
  read_source(warp, op, 0, a);
  read_source(warp, op, 1, b);
  WS_LANES_WHERE(hard, division_is_hard(a[lane], b[lane]));
  /* What was never computed is mostly zero, which is hard to divide where real values are not. */
  ws_set_result(warp, op, 0, hard & ~ws_uncomputed_lanes(warp));
}

/* Any of the three operations as one fused multiply-add, which keeps the signs of zeros. */
static double directed(const WsEmuOp *op, double a, double b, double c) {
  if (op->variant == ADD)
    return ws_directed_fma(a, 1, b, op->rounding);
  return ws_directed_fma(a, b, op->variant == FUSED ? c : op->rounding == WS_DOWN ? 0.0 : -0.0, op->rounding);
}

static void run_double(WsEmuWarp *warp, const WsEmuOp *op) {
  Doubles a, b, c;
  WsWideLanes results;
  ws_read_double(warp, &op->sources[0], a);
  ws_read_double(warp, &op->sources[1], b);
  ws_read_double(warp, &op->sources[2], c);
  if (op->rounding != WS_NEAREST)
    WS_EACH_BIT(lane, warp->mask)
      a[lane] = directed(op, a[lane], b[lane], c[lane]);
  else if (op->variant == FUSED)
    WS_EACH_LANE(lane)
      a[lane] = fma(a[lane], b[lane], c[lane]);
  else
    WS_EACH_LANE(lane)
      a[lane] = op->variant == ADD ? a[lane] + b[lane] : a[lane] * b[lane];
  /* Which NaN the host makes depends on its instructions. */
  WS_EACH_LANE(lane)
    results[lane] = a[lane] != a[lane] ? DOUBLE_NAN : ws_double_bits(a[lane]);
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

const WsOpcodeSemantics WS_IN_SET(ws_float_semantics)[] = {
    {"FADD", run_arithmetic, ARITHMETIC, "<round> FTZ SAT", ADD},
    {"FMUL", run_arithmetic, ARITHMETIC, "<round> FTZ FMZ SAT D2 D4 D8 M2 M4 M8", MULTIPLY, prepare_product},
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
    {"DADD", run_double, WS_WRITES, "<round>", ADD},
    {"DMUL", run_double, WS_WRITES, "<round>", MULTIPLY},
    {"DFMA", run_double, WS_WRITES, "<round>", FUSED},
    {"DSETP", run_compare_doubles, 0, COMPARISON "MIN MAX"},
    {0},
};
