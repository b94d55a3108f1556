/* Pairs of f16 or bf16. The arithmetic is exact, and rounded once. */
#include "tracer/emulator/lanes.h"

/* The lower halves of all lanes, then the upper ones. */
typedef float Halves[2][WS_LANES];

enum { ADD, MULTIPLY, FUSED, EXTREME };

static WsFormat format_of(const WsEmuOp *op) {
  return WS_HAS(op, BF16_V2) ? WS_BF16 : WS_F16;
}

/* By WsPart: where its lower and upper halves are in the register. */
static const uint8_t PART_SHIFTS[][2] = {{0, 16}, {0, 0}, {16, 16}, {16, 0}, {0, 16}, {0, 0}, {0, 16}};

static void read_halves(WsEmuWarp *warp, const WsEmuOp *op, unsigned index, Halves values) {
  const WsEmuOperand *source = &op->sources[index];
  float least = format_of(op) == WS_F16 ? 0x1p-14F : 0x1p-126F;
  WS_RAW(raw, index);
  for (unsigned half = 0; half < 2; half++) {
    uint32_t shift = PART_SHIFTS[source->part][half], keep = source->absolute ? 0x7fff : 0xffff;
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

/* The result replaces `a`, rounded to odd. */
static void calculate(const WsEmuOp *op, float *restrict a, const float *b, const float *c,
                      uint32_t minimum) {
  bool adds = op->variant == ADD, fused = op->variant == FUSED;
  if (op->variant == EXTREME) {
    ws_extremes(op, a, b, minimum);
    if (op->source_count > 2)
      ws_extremes(op, a, c, minimum);
    return;
  }
  WS_EACH_LANE(lane) {
    double left = (double)a[lane] * (adds ? 1 : b[lane]),
           right = adds    ? b[lane]
                   : fused ? c[lane]
                           : -0.0F,
           sum = left + right;
    a[lane] = ws_narrow(sum, ws_sum_error(left, right, sum), WS_TO_ODD);
  }
}

static void clamp(const WsEmuOp *op, float *values) {
  if (WS_HAS(op, SAT))
    WS_EACH_LANE(lane)
      values[lane] = values[lane] > 0 ? MIN(values[lane], 1) : 0;
  if (WS_HAS(op, RELU))
    WS_EACH_LANE(lane)
      values[lane] = values[lane] < 0 ? 0 : values[lane];
}

/* With .F32 there is one result, an f32: this is how the compiler widens a half. */
static void run_widening(WsEmuWarp *warp, const WsEmuOp *op) {
  Halves a, b, c;
  read_halves(warp, op, 0, a);
  read_halves(warp, op, 1, b);
  if (op->variant == FUSED) {
    read_halves(warp, op, 2, c);
    WS_EACH_LANE(lane)
      a[0][lane] = fmaf(a[0][lane], b[0][lane], c[0][lane]);
  } else {
    WS_EACH_LANE(lane)
      a[0][lane] += b[0][lane];
  }
  clamp(op, a[0]);
  WS_COMPUTE(ws_float_bits(a[0][lane]));
}

/* With .OOB, an operand that is the NaN with which TMA fills a box makes the result zero. */
static void drop_out_of_bounds(WsEmuWarp *warp, const WsEmuOp *op, WsLanes results) {
  for (unsigned i = 0; i < 2; i++) {
    WS_RAW(raw, i);
    for (unsigned half = 0; half < 2; half++)
      WS_EACH_LANE(lane)
        results[lane] &=
            (raw[lane] >> PART_SHIFTS[op->sources[i].part][half] & 0x7fff) == WS_OUT_OF_BOUNDS_NAN
                ? ~(0xffffU << 16 * half)
                : UINT32_MAX;
  }
}

static void run_arithmetic(WsEmuWarp *warp, const WsEmuOp *op) {
  if (op->formats[0] == WS_F32) {
    run_widening(warp, op);
    return;
  }
  Halves a, b, c;
  read_halves(warp, op, 0, a);
  read_halves(warp, op, 1, b);
  read_halves(warp, op, 2, c);
  bool bfloat = format_of(op) == WS_BF16;
  uint32_t minimum = ws_condition(warp, op, 0), exponent = bfloat ? 0x7f80 : 0x7c00,
           flushed = WS_HAS(op, FTZ) ? 0x8000 : 0xffff;
  WsLanes results = {0};
  for (unsigned half = 0; half < 2; half++) {
    calculate(op, a[half], b[half], c[half], minimum);
    clamp(op, a[half]);
    WS_EACH_LANE(lane) {
      uint32_t bits = bfloat ? ws_round_bfloat(a[half][lane]) : ws_round_half(a[half][lane]);
      results[lane] |= (bits & exponent ? bits : bits & flushed) << 16 * half;
    }
  }
  if (WS_HAS(op, OOB))
    drop_out_of_bounds(warp, op, results);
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

const WsOpcodeSemantics WS_IN_SET(ws_half_semantics)[] = {
    {"HADD2", run_arithmetic, WS_WRITES | WS_PAIRED, ARITHMETIC " F32", ADD},
    {"HMUL2", run_arithmetic, WS_WRITES | WS_PAIRED, ARITHMETIC, MULTIPLY},
    {"HFMA2", run_arithmetic, WS_WRITES | WS_PAIRED, ARITHMETIC " F32 OOB", FUSED, prepare_fused},
    {"HMNMX2", run_arithmetic, WS_WRITES | WS_PAIRED, "BF16_V2 FTZ NAN XORSIGN", EXTREME, ws_prepare_extreme},
    {"VHMNMX", run_arithmetic, WS_WRITES | WS_PAIRED, "BF16_V2 FTZ NAN", EXTREME},
    {"HSETP2", run_compare, WS_PAIRED, COMPARISON "H_AND"},
    {"HSET2", run_compare, WS_WRITES | WS_PAIRED, COMPARISON "BF"},
    {0},
};
