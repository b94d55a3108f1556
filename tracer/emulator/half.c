/* Pairs of f16 or bf16. The arithmetic is done in doubles and rounded once. */
#include "tracer/emulator/lanes.h"

/* The lower halves of all lanes, then the upper ones. */
typedef float Halves[2][WS_LANES];

enum { ADD, MULTIPLY, FUSED, EXTREME };

static WsFormat format_of(const WsEmuOp *op) {
  return WS_HAS(op, BF16_V2) ? WS_BF16 : WS_F16;
}

static void read_halves(WsEmuWarp *warp, const WsEmuOp *op, unsigned index, Halves values) {
  static const uint8_t shifts[][2] = {{0, 16}, {0, 0}, {16, 16}, {16, 0}, {0, 16}, {0, 0}, {0, 16}};
  const WsEmuOperand *source = &op->sources[index];
  float least = format_of(op) == WS_F16 ? 0x1p-14F : 0x1p-126F;
  WS_RAW(raw, index);
  for (unsigned half = 0; half < 2; half++) {
    uint32_t shift = shifts[source->part][half], keep = source->absolute ? 0x7fff : 0xffff;
    uint32_t flip = source->negate != (half && source->part == WS_PART_H0_NH1) ? 0x8000 : 0;
    float *out = values[half];
    if (source->part == WS_PART_F32)
      ws_read_float(warp, source, false, out);
    else if (format_of(op) == WS_BF16)
      WS_EACH_LANE(lane)
        out[lane] = ws_float(((raw[lane] >> shift & keep) ^ flip) << 16);
    else
      WS_EACH_LANE(lane)
        out[lane] = ws_half((raw[lane] >> shift & keep) ^ flip);
    if (WS_HAS(op, FTZ))
      WS_EACH_LANE(lane)
        out[lane] = fabsf(out[lane]) < least ? copysignf(0, out[lane]) : out[lane];
  }
}

static inline double calculate(const WsEmuOp *op, double a, double b, double c, bool minimum) {
  double result = op->variant == FUSED ? a * b + c : op->variant == ADD ? a + b : a * b;
  if (op->variant == EXTREME)
    result = ws_extreme_of(op, a, b, minimum);
  if (op->variant == EXTREME && op->source_count > 2)
    result = ws_extreme_of(op, result, c, minimum);
  if (WS_HAS(op, SAT))
    return result > 0 ? MIN(result, 1) : 0;
  return WS_HAS(op, RELU) && result < 0 ? 0 : result;
}

static void run_arithmetic(WsEmuWarp *warp, const WsEmuOp *op) {
  Halves a, b, c;
  read_halves(warp, op, 0, a);
  read_halves(warp, op, 1, b);
  read_halves(warp, op, 2, c);
  if (op->formats[0] == WS_F32) {
    WS_COMPUTE(ws_float_bits((float)calculate(op, a[0][lane], b[0][lane], c[0][lane], false)));
    return;
  }
  uint32_t minimum = ws_condition(warp, op, 0), exponent = format_of(op) == WS_F16 ? 0x7c00 : 0x7f80;
  WsLanes results = {0};
  for (unsigned half = 0; half < 2; half++) {
    WS_EACH_BIT(lane, warp->mask) {
      double result = calculate(op, a[half][lane], b[half][lane], c[half][lane], ws_in(minimum, lane));
      uint32_t bits = ws_format_round(format_of(op), result, WS_NEAREST, false);
      results[lane] |= (WS_HAS(op, FTZ) && !(bits & exponent) ? bits & 0x8000 : bits) << 16 * half;
    }
  }
  ws_write(warp, op, results);
}

static void run_load_constant(WsEmuWarp *warp, const WsEmuOp *op) {
  ws_write_scalar(warp, op, (uint32_t)op->sources[2].value);
}

/* -0 * 0 + constant is how the compiler loads a register when the integer pipe is busy. */
static bool prepare_fused(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  const WsEmuOperand *sources = op->sources;
  if (sources[0].kind == WS_OPERAND_REGISTER && sources[0].number == WS_SASS_ZERO && sources[0].negate &&
      sources[1].kind == WS_OPERAND_REGISTER && sources[1].number == WS_SASS_ZERO && !sources[1].negate &&
      sources[2].kind == WS_OPERAND_IMMEDIATE && !op->format_count && !WS_HAS(op, SAT) && !WS_HAS(op, RELU))
    op->run = run_load_constant;
  return true;
}

static void run_compare(WsEmuWarp *warp, const WsEmuOp *op) {
  Halves a, b;
  read_halves(warp, op, 0, a);
  read_halves(warp, op, 1, b);
  WS_COMPARE(low, a[0], b[0]);
  WS_COMPARE(high, a[1], b[1]);
  uint32_t truth = WS_HAS(op, BF) ? ws_format_round(format_of(op), 1, WS_NEAREST, false) : 0xffff;
  uint32_t set[2] = {ws_combine(warp, op, low), ws_combine(warp, op, high)};
  WS_COMPUTE(ws_in(set[0], lane) * truth | (ws_in(set[1], lane) * truth) << 16);
  if (WS_HAS(op, H_AND))
    ws_set_comparison(warp, op, low & high, ~(low & high));
  else
    ws_set_comparison(warp, op, low, high);
}

#define ARITHMETIC "BF16_V2 MMA FTZ SAT RELU"
#define COMPARISON "<compare> AND OR XOR BF16_V2 FTZ "

const WsOpcodeSemantics ws_half_semantics[] = {
    {"HADD2", run_arithmetic, WS_WRITES | WS_PAIRED, ARITHMETIC " F32", ADD},
    {"HMUL2", run_arithmetic, WS_WRITES | WS_PAIRED, ARITHMETIC, MULTIPLY},
    {"HFMA2", run_arithmetic, WS_WRITES | WS_PAIRED, ARITHMETIC " F32", FUSED, prepare_fused},
    {"HMNMX2", run_arithmetic, WS_WRITES | WS_PAIRED, "BF16_V2 FTZ NAN XORSIGN", EXTREME, ws_prepare_extreme},
    {"VHMNMX", run_arithmetic, WS_WRITES | WS_PAIRED, "BF16_V2 FTZ NAN", EXTREME},
    {"HSETP2", run_compare, WS_PAIRED, COMPARISON "H_AND"},
    {"HSET2", run_compare, WS_WRITES | WS_PAIRED, COMPARISON "BF"},
    {0},
};
