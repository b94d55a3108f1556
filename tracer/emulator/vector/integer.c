/* Integer arithmetic and comparisons. */
#include "tracer/emulator/lanes.h"

static bool is_signed(const WsEmuOp *op) {
  return ws_format_is_signed(op->formats[0]);
}

static bool is_wide(const WsEmuOp *op) {
  return WS_HAS(op, 64) || ws_format_bits(op->formats[0]) == 64;
}

/* Adds a 32-bit term to 64-bit sums. A negated one is ~x + 1, so that its carry comes out right. */
WS_INLINE void add_term(WsWideLanes sums, const uint32_t *term, const WsEmuOperand *signs) {
  uint32_t flip = signs->negate || signs->invert ? UINT32_MAX : 0;
  uint64_t one = signs->negate;
  WS_EACH_LANE(lane)
    sums[lane] += (term[lane] ^ flip) + one;
}

WS_INLINE void add_source(WsEmuWarp *warp, const WsEmuOp *op, WsWideLanes sums, unsigned index) {
  WS_RAW(term, index);
  add_term(sums, term, &op->sources[index]);
}

/* Adds the carries in, then writes the low words and the carries out. */
WS_INLINE void finish_sum(WsEmuWarp *warp, const WsEmuOp *op, WsWideLanes sums) {
  for (unsigned i = 0; i < op->condition_count; i++) {
    uint32_t carries = ws_condition(warp, op, i);
    if (carries)
      WS_EACH_LANE(lane)
        sums[lane] += ws_in(carries, lane);
  }
  WS_COMPUTE((uint32_t)sums[lane]);
  for (unsigned i = 0; i < 2 && (ws_wants_result(op, i) || ws_wants_result(op, 1)); i++) {
    WS_LANES_WHERE(carries, (uint32_t)(sums[lane] >> 32) > i);
    ws_set_result(warp, op, i, carries);
  }
}

static bool has_carries(const WsEmuOp *op) {
  return op->condition_count || ws_wants_result(op, 0) || ws_wants_result(op, 1);
}

static void run_add_wide(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes sums = {0}, term = {0};
  if (!has_carries(op)) {
    for (unsigned i = 0; i < op->source_count; i++) {
      ws_read_wide_integer(warp, &op->sources[i], term);
      WS_EACH_LANE(lane)
        sums[lane] += term[lane];
    }
    ws_write_wide(warp, op, sums);
    return;
  }
  uint32_t carries[2] = {0};
  for (unsigned i = 0; i < op->source_count + op->condition_count; i++) {
    const WsEmuOperand *source = i < op->source_count ? &op->sources[i] : NULL;
    uint32_t ones = source ? -(uint32_t)source->negate : ws_condition(warp, op, i - op->source_count);
    if (source)
      ws_read_wide(warp, source, term);
    WS_EACH_LANE(lane) {
      uint64_t value = !source ? 0 : source->negate || source->invert ? ~term[lane] : term[lane];
      uint32_t carry = __builtin_add_overflow(sums[lane], value, &sums[lane]);
      carry |= __builtin_add_overflow(sums[lane], (uint64_t)ws_in(ones, lane), &sums[lane]);
      carries[1] |= carries[0] & carry << lane;
      carries[0] |= carry << lane;
    }
  }
  ws_write_wide(warp, op, sums);
  ws_set_result(warp, op, 0, carries[0]);
  ws_set_result(warp, op, 1, carries[1]);
}

static void run_add(WsEmuWarp *warp, const WsEmuOp *op) {
  if (is_wide(op)) {
    run_add_wide(warp, op);
  } else if (has_carries(op)) {
    WsWideLanes sums = {0};
    for (unsigned i = 0; i < op->source_count; i++)
      add_source(warp, op, sums, i);
    finish_sum(warp, op, sums);
  } else {
    WS_INTEGER(a, 0);
    WS_INTEGER(b, 1);
    WS_INTEGER(c, 2);
    WS_COMPUTE(a[lane] + b[lane] + c[lane]);
  }
}

WS_INLINE void multiply_wide(WsEmuWarp *warp, const WsEmuOp *op, const uint32_t *a, const uint32_t *b) {
  WsWideLanes sums, c;
  ws_read_wide_integer(warp, &op->sources[2], c);
  if (is_signed(op))
    WS_EACH_LANE(lane)
      sums[lane] = (uint64_t)((int64_t)(int32_t)a[lane] * (int32_t)b[lane]) + c[lane];
  else
    WS_EACH_LANE(lane)
      sums[lane] = (uint64_t)a[lane] * b[lane] + c[lane];
  if (has_carries(op)) {
    uint32_t carries_in = ws_condition(warp, op, 0), negated = -(uint32_t)op->sources[2].negate;
    WS_LANES_WHERE(wrapped, sums[lane] < c[lane]);
    WS_LANES_WHERE(zero, c[lane] == 0);
    WS_LANES_WHERE(full, sums[lane] == UINT64_MAX);
    WS_EACH_LANE(lane)
      sums[lane] += ws_in(carries_in, lane);
    ws_set_result(warp, op, 0, wrapped | (zero & negated) | (full & carries_in));
  }
  if (WS_HAS(op, HI))
    WS_COMPUTE((uint32_t)(sums[lane] >> 32));
  else
    ws_write_wide(warp, op, sums);
}

static void run_multiply_add(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_INTEGER(a, 0);
  WS_INTEGER(b, 1);
  if (WS_HAS(op, WIDE) || WS_HAS(op, HI)) {
    multiply_wide(warp, op, a, b);
  } else if (has_carries(op)) {
    WsWideLanes sums;
    WS_EACH_LANE(lane)
      sums[lane] = (uint32_t)(a[lane] * b[lane]);
    add_source(warp, op, sums, 2);
    finish_sum(warp, op, sums);
  } else {
    WS_INTEGER(c, 2);
    WS_COMPUTE(a[lane] * b[lane] + c[lane]);
  }
}

/* (a << shift) + b. With .HI, the upper word of (c:a) << shift. A sign on a applies after the shift. */
static void run_lea(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_RAW(c, 2);
  unsigned shift = op->sources[MAX(op->source_count, 1) - 1].value & 31;
  uint32_t extends = -(uint32_t)WS_HAS(op, SX32), upper = -(uint32_t)WS_HAS(op, HI);
  WsLanes shifted;
  WS_EACH_LANE(lane) {
    uint32_t high = ((uint32_t)((int32_t)a[lane] >> 31) & extends) | (c[lane] & ~extends);
    shifted[lane] = ((high << shift | a[lane] >> 1 >> (31 - shift)) & upper) | (a[lane] << shift & ~upper);
  }
  if (!has_carries(op) && !op->sources[0].negate && !op->sources[0].invert) {
    WS_INTEGER(b, 1);
    WS_COMPUTE(shifted[lane] + b[lane]);
    return;
  }
  WsWideLanes sums = {0};
  add_term(sums, shifted, &op->sources[0]);
  add_source(warp, op, sums, 1);
  finish_sum(warp, op, sums);
}

/* Source `index` as 64-bit keys whose unsigned order is that of the operation's type. */
static void read_keys(WsEmuWarp *warp, const WsEmuOp *op, unsigned index, WsWideLanes keys) {
  uint64_t flip = (uint64_t)is_signed(op) << 63;
  ws_read_wide_integer(warp, &op->sources[index], keys);
  WS_EACH_LANE(lane)
    keys[lane] ^= flip;
}

static void run_compare(WsEmuWarp *warp, const WsEmuOp *op) {
  if (is_wide(op)) {
    WsWideLanes a, b;
    read_keys(warp, op, 0, a);
    read_keys(warp, op, 1, b);
    WS_COMPARE(outcome, a, b);
    ws_set_comparison(warp, op, outcome, ~outcome);
    return;
  }
  WS_INTEGER(a, 0);
  WS_INTEGER(b, 1);
  uint32_t flip = is_signed(op) ? 0 : 1U << 31;
  WS_LANES_WHERE(less, (int32_t)(a[lane] ^ flip) < (int32_t)(b[lane] ^ flip));
  WS_LANES_WHERE(equal, a[lane] == b[lane]);
  uint32_t outcome = ws_outcome(op->comparison, less, equal, ~(less | equal));
  /* With .EX these are upper words, and where they are equal the lower ones decide. */
  if (WS_HAS(op, EX))
    outcome = (outcome & ~equal) | (ws_condition(warp, op, 1) & equal);
  ws_set_comparison(warp, op, outcome, ~outcome);
}

enum { OF_ALL, OF_SUM };

static void run_extreme_wide(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes a, b;
  read_keys(warp, op, 0, a);
  read_keys(warp, op, 1, b);
  uint32_t minimum = ws_condition(warp, op, 0);
  WS_EACH_LANE(lane)
    a[lane] = ((a[lane] < b[lane]) == ws_in(minimum, lane) ? a[lane] : b[lane]) ^ (uint64_t)is_signed(op)
                                                                                      << 63;
  ws_write_wide(warp, op, a);
}

/* The least of its sources where the condition is true, else the greatest; VIADDMNMX adds the first two. */
static void run_extreme(WsEmuWarp *warp, const WsEmuOp *op) {
  if (is_wide(op)) {
    run_extreme_wide(warp, op);
    return;
  }
  WS_INTEGER(a, 0);
  WS_INTEGER(b, 1);
  WS_INTEGER(c, op->source_count > 2 ? 2 : 1);
  unsigned bits = ws_format_bits(op->formats[0]);
  bool sign = is_signed(op);
  uint32_t minimum = ws_condition(warp, op, 0), first_wins[4] = {0};
  WsLanes results = {0};
  if (bits == 32 && !WS_HAS(op, RELU) && !ws_wants_result(op, 0)) {
    /* Flipping all bits turns a maximum into a minimum, and flipping the top one a signed order into an
     * unsigned. */
    uint32_t top = (uint32_t)sign << 31, added = op->variant == OF_SUM ? UINT32_MAX : 0;
    WS_EACH_LANE(lane) {
      uint32_t flip = top ^ (ws_in(minimum, lane) - 1U), x = (a[lane] + (b[lane] & added)) ^ flip;
      uint32_t y = (b[lane] ^ flip) | added, z = c[lane] ^ flip;
      results[lane] = MIN(x, MIN(y, z)) ^ flip;
    }
    ws_write(warp, op, results);
    return;
  }
  for (unsigned shift = 0; shift < 32; shift += bits) {
    WS_EACH_LANE(lane) {
      uint32_t first = (a[lane] >> shift) + (op->variant == OF_SUM ? b[lane] >> shift : 0);
      int64_t x = (int64_t)ws_extend(first, bits, sign), z = (int64_t)ws_extend(c[lane] >> shift, bits, sign);
      int64_t y = op->variant == OF_SUM ? z : (int64_t)ws_extend(b[lane] >> shift, bits, sign);
      int64_t best = ws_in(minimum, lane) ? MIN(x, MIN(y, z)) : MAX(x, MAX(y, z));
      first_wins[shift / bits] |= (uint32_t)(best == x) << lane;
      results[lane] |= (uint32_t)ws_extend(WS_HAS(op, RELU) && best < 0 ? 0 : (uint64_t)best, bits, false)
                       << shift;
    }
  }
  ws_write(warp, op, results);
  ws_set_result(warp, op, 0, first_wins[0]);
  ws_set_result(warp, op, 1, first_wins[1]);
}

/* Adds elements of 8, 16 or 32 bits, wrapping or saturating. */
static void run_add_packed(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_RAW(b, 1);
  unsigned bits = ws_format_bits(op->formats[0]);
  int64_t x = op->sources[0].negate ? -1 : 1, y = op->sources[1].negate ? -1 : 1;
  int64_t most = (1LL << (bits - is_signed(op))) - 1, least = is_signed(op) ? -most - 1 : 0;
  WsLanes results = {0};
  for (unsigned shift = 0; shift < 32; shift += bits) {
    WS_EACH_LANE(lane) {
      int64_t sum = x * (int64_t)ws_extend(a[lane] >> shift, bits, is_signed(op)) +
                    y * (int64_t)ws_extend(b[lane] >> shift, bits, is_signed(op));
      results[lane] |=
          (uint32_t)ws_extend((uint64_t)(WS_HAS(op, ISAT) ? CLAMP(sum, least, most) : sum), bits, false)
          << shift;
    }
  }
  ws_write(warp, op, results);
}

/* Leaves the elements' format of a spelling such as .U8x4 in formats[0]. */
static bool prepare_packed(WsEmuOp *op, const WsSassLine *line) {
  static const struct {
    const char *name;
    WsFormat format;
  } packs[] = {{"16x2", WS_U16}, {"U16x2", WS_U16}, {"S16x2", WS_S16}, {"U8x4", WS_U8}, {"S8x4", WS_S8}};
  for (size_t i = 0; i < G_N_ELEMENTS(packs); i++)
    op->formats[0] = ws_sass_has(line->modifiers, packs[i].name) ? packs[i].format : op->formats[0];
  if (op->run == run_add && (WS_HAS(op, ISAT) || ws_format_bits(op->formats[0]) < 32))
    op->run = run_add_packed;
  return true;
}

static void run_absolute(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_COMPUTE((int32_t)a[lane] < 0 ? -a[lane] : a[lane]);
}

/* |a - b| for each element of `variant` bits; summed onto c if there is one element, or with .ACC. */
static void run_difference(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_RAW(b, 1);
  WS_RAW(c, 2);
  unsigned bits = op->variant;
  bool sums = bits == 32 || WS_HAS(op, ACC);
  WsLanes results;
  WS_EACH_LANE(lane) {
    results[lane] = sums ? c[lane] : 0;
    for (unsigned shift = 0; shift < 32; shift += bits) {
      int64_t difference = (int64_t)(ws_extend(a[lane] >> shift, bits, is_signed(op)) -
                                     ws_extend(b[lane] >> shift, bits, is_signed(op)));
      results[lane] += (uint32_t)ABS(difference) << (sums ? 0 : shift);
    }
  }
  ws_write(warp, op, results);
}

static void run_dot_product(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_RAW(b, 1);
  WS_INTEGER(c, 2);
  unsigned bits = WS_HAS(op, 2A) ? 16 : 8, skipped = WS_HAS(op, HI) ? 16 : 0;
  uint32_t ones = (1U << bits) - 1, a_sign = (uint32_t)is_signed(op) << (bits - 1),
           b_sign = (uint32_t)ws_format_is_signed(op->formats[1]) << 7;
  for (unsigned i = 0; i < 32 / bits; i++)
    WS_EACH_LANE(lane)
      c[lane] += (((a[lane] >> i * bits & ones) ^ a_sign) - a_sign) *
                 (((b[lane] >> (skipped + 8 * i) & 255) ^ b_sign) - b_sign);
  ws_write(warp, op, c);
}

#define ARITHMETIC (WS_WRITES | WS_ALSO_UNIFORM)
#define PACKS "U32 S32 16x2 S16x2 U16x2 S8x4 U8x4 "

const WsOpcodeSemantics WS_IN_SET(ws_integer_semantics)[] = {
    {"IADD3", run_add, ARITHMETIC, "X 64"},
    {"IADD", run_add, ARITHMETIC, "X 64 32"},
    {"VIADD", run_add, ARITHMETIC, PACKS "32 ISAT", 0, prepare_packed},
    {"IMAD", run_multiply_add, ARITHMETIC, "U32 MOV IADD SHL WIDE HI X"},
    {"IMUL", run_multiply_add, ARITHMETIC, "U32 WIDE"},
    {"LEA", run_lea, ARITHMETIC, "HI X SX32"},
    {"ISETP", run_compare, WS_ALSO_UNIFORM, "<compare> U32 S32 U64 S64 AND OR XOR EX"},
    {"IMNMX", run_extreme, ARITHMETIC, "U32 S32 U64 S64"},
    {"VIMNMX", run_extreme, ARITHMETIC, PACKS "RELU", OF_ALL, prepare_packed},
    {"VIMNMX3", run_extreme, ARITHMETIC, PACKS "RELU", OF_ALL, prepare_packed},
    {"VIADDMNMX", run_extreme, ARITHMETIC, PACKS "RELU", OF_SUM, prepare_packed},
    {"IABS", run_absolute, ARITHMETIC},
    {"VABSDIFF", run_difference, WS_WRITES, "U32", 32},
    {"VABSDIFF4", run_difference, WS_WRITES, "U8 ACC", 8},
    {"IDP", run_dot_product, WS_WRITES, "4A 2A LO HI U8 S8 U16 S16"},
    {0},
};
