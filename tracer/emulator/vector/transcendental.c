/* MUFU. Series in double precision make the results correctly rounded in nearly all cases and the same on
 * every host, where the hardware's tables are off by an ulp or two. */
#include "tracer/emulator/lanes.h"

#define EACH(expression) \
  WS_EACH_LANE(lane) { \
    double x = values[lane]; \
    values[lane] = (expression); \
  }

/* Adding this to a small double leaves the nearest whole number in its low bits. */
#define WHOLE 0x1.8p52

/* e^x - 1 for |x| < 0.35. */
WS_INLINE double exp_minus_one(double x) {
  double sum = 1;
#pragma GCC unroll 16
  for (int n = 11; n > 1; n--)
    sum = 1 + sum * x * (1.0 / n);
  return sum * x;
}

WS_INLINE double power_of_two(double x) {
  x = x < -200 ? -200 : x > 200 ? 200 : x;
  double shifted = x + WHOLE;
  return (1 + exp_minus_one((x - (shifted - WHOLE)) * G_LN2)) *
         ws_double((ws_double_bits(shifted) + 1023) << 52);
}

WS_INLINE double logarithm(double x) {
  uint64_t bits = ws_double_bits(x),
           exponent = (bits + (ws_double_bits(1) - ws_double_bits(G_SQRT2 / 2))) >> 52;
  double fraction = ws_double(bits - ((exponent - 1023) << 52)), ratio = (fraction - 1) / (fraction + 1),
         sum = 0;
#pragma GCC unroll 16
  for (int n = 15; n > 0; n -= 2)
    sum = 1.0 / n + sum * ratio * ratio;
  double result = (ws_double(ws_double_bits(WHOLE) + exponent) - (WHOLE + 1023)) + sum * ratio * (2 / G_LN2);
  return x == 0 ? -INFINITY : x < 0 ? NAN : x < INFINITY ? result : x;
}

/* Of an angle in turns, from -1/4 to 1/4. */
WS_INLINE double sine(double turns) {
  double x = 2 * G_PI * turns, sum = 1;
#pragma GCC unroll 16
  for (int n = 16; n > 0; n -= 2)
    sum = 1 - sum * x * x * (1.0 / (n * (n + 1)));
  return sum * x;
}

/* The angle that is at most half a turn from 0. Large f32 are whole. */
WS_INLINE double reduced(double turns) {
  return fabs(turns) < 0x1p30 ? turns - ((turns + WHOLE) - WHOLE) : turns - turns;
}

WS_INLINE double folded(double turns) {
  return fabs(turns) > 0.25 ? copysign(0.5, turns) - turns : turns;
}

WS_INLINE double hyperbolic_tangent(double x) {
  double growth = fabs(x) < 0.17 ? exp_minus_one(2 * x) : power_of_two(x * (2 / G_LN2)) - 1;
  return growth / (growth + 2);
}

static void evaluate(const WsEmuOp *op, double *values) {
  if (WS_HAS(op, RCP) || WS_HAS(op, RCP64H))
    EACH(1 / x)
  else if (WS_HAS(op, RSQ) || WS_HAS(op, RSQ64H))
    EACH(1 / sqrt(x))
  else if (WS_HAS(op, SQRT))
    EACH(sqrt(x))
  else if (WS_HAS(op, EX2))
    EACH(power_of_two(x))
  else if (WS_HAS(op, LG2))
    EACH(logarithm(x))
  else if (WS_HAS(op, SIN))
    EACH(sine(folded(reduced(x))))
  else if (WS_HAS(op, COS))
    EACH(sine(0.25 - fabs(reduced(x))))
  else
    EACH(hyperbolic_tangent(x))
}

WS_INLINE double flushed(double value) {
  return fabs(value) < 0x1p-1022 ? copysign(0, value) : value;
}

/* The operand and the result are the upper words of doubles. */
static void run_on_doubles(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(words, 0);
  uint32_t keep = UINT32_MAX >> op->sources[0].absolute, flip = (uint32_t)op->sources[0].negate << 31;
  double values[WS_LANES];
  WS_EACH_LANE(lane)
    values[lane] = flushed(ws_double((uint64_t)((words[lane] & keep) ^ flip) << 32));
  evaluate(op, values);
  WS_COMPUTE(values[lane] != values[lane] ? 0xfff80000
                                          : (uint32_t)(ws_double_bits(flushed(values[lane])) >> 32));
}

static void run_on_halves(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsEmuOperand *source = &op->sources[0];
  WS_RAW(words, 0);
  uint32_t shift = source->part == WS_PART_H1_H1 ? 16 : source->shift;
  uint32_t keep = 0xffffU >> source->absolute, flip = (uint32_t)source->negate << 15;
  bool bfloat = op->formats[0] == WS_BF16;
  double values[WS_LANES];
  WS_EACH_LANE(lane) {
    uint32_t bits = (words[lane] >> shift & keep) ^ flip;
    values[lane] = bfloat ? ws_float(bits << 16) : ws_half(bits);
  }
  evaluate(op, values);
  WS_EACH_LANE(lane) {
    float value = ws_narrow(values[lane], 0, WS_TO_ODD);
    words[lane] = bfloat ? ws_round_bfloat(value) : ws_round_half(value);
  }
  ws_write(warp, op, words);
}

static void run_on_floats(WsEmuWarp *warp, const WsEmuOp *op) {
  bool flushes = !WS_HAS(op, TANH);
  float floats[WS_LANES];
  double values[WS_LANES];
  ws_read_float(warp, &op->sources[0], flushes, floats);
  WS_EACH_LANE(lane)
    values[lane] = floats[lane];
  evaluate(op, values);
  WS_COMPUTE(ws_float_bits(flushes ? ws_flush_subnormal((float)values[lane]) : (float)values[lane]));
}

static bool prepare(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  op->run = WS_HAS(op, RCP64H) || WS_HAS(op, RSQ64H) ? run_on_doubles
            : op->format_count                       ? run_on_halves
                                                     : run_on_floats;
  return true;
}

const WsOpcodeSemantics WS_IN_SET(ws_transcendental_semantics)[] = {
    {"MUFU", run_on_floats, WS_WRITES, "RCP RSQ SQRT EX2 LG2 SIN COS TANH RCP64H RSQ64H F16 BF16", 0,
     prepare},
    {0},
};
