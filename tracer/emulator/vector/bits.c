/* Moves, logic, shifts, bit counts and predicates. */
#include "tracer/emulator/lanes.h"

static void run_move(WsEmuWarp *warp, const WsEmuOp *op) {
  if (WS_HAS(op, 64)) {
    WsWideLanes values;
    ws_read_wide(warp, &op->sources[0], values);
    ws_write_wide(warp, op, values);
    return;
  }
  WS_RAW(a, 0);
  ws_write(warp, op, a);
}

static inline uint32_t choose(uint32_t selector, uint32_t ones, uint32_t zeros) {
  return zeros ^ ((ones ^ zeros) & selector);
}

static void run_select(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t first = ws_condition(warp, op, 0);
  if (WS_HAS(op, 64)) {
    WsWideLanes a, b;
    ws_read_wide(warp, &op->sources[0], a);
    ws_read_wide(warp, &op->sources[1], b);
    WS_EACH_LANE(lane)
      a[lane] = ws_in(first, lane) ? a[lane] : b[lane];
    ws_write_wide(warp, op, a);
    return;
  }
  WS_RAW(a, 0);
  WS_RAW(b, 1);
  WS_COMPUTE(choose(-(uint32_t)ws_in(first, lane), a[lane], b[lane]));
}

/* Bit 4a + 2b + c of `table` is the result for those inputs. */
static inline uint32_t look_up(uint32_t table, uint32_t a, uint32_t b, uint32_t c) {
#define ROW(bit) choose(c, -(table >> ((bit) + 1) & 1), -(table >> (bit)&1))
  return choose(a, choose(b, ROW(6), ROW(4)), choose(b, ROW(2), ROW(0)));
}

static void run_logic(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_INTEGER(a, 0);
  WS_INTEGER(b, 1);
  WS_INTEGER(c, 2);
  uint32_t table = (uint32_t)op->sources[3].value;
  WsLanes results;
  WS_EACH_LANE(lane)
    results[lane] = look_up(table, a[lane], b[lane], c[lane]);
  ws_write(warp, op, results);
  if (ws_wants_result(op, 0)) {
    WS_LANES_WHERE(nonzero, results[lane] != 0);
    uint32_t other = ws_condition(warp, op, 0);
    ws_set_result(warp, op, 0, WS_HAS(op, PAND) ? nonzero & other : nonzero | other);
  }
}

static void run_predicate_logic(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t a = ws_condition(warp, op, 0), b = ws_condition(warp, op, 1), c = ws_condition(warp, op, 2);
  for (unsigned i = 0; i < 2; i++)
    ws_set_result(warp, op, i, look_up((uint32_t)op->sources[i].value, a, b, c));
}

/* Shifts the pair high:low. Shifts by 64 are made in two steps. */
static void run_shift(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(low, 0);
  WS_RAW(amount, 1);
  WS_RAW(high, 2);
  uint32_t limit = ws_format_bits(op->formats[0]), wrap = WS_HAS(op, W) ? limit - 1 : UINT32_MAX;
  uint64_t extends = -(uint64_t)ws_format_is_signed(op->formats[0]), down = WS_HAS(op, HI) ? 32 : 0;
  bool left = WS_HAS(op, L);
  WsLanes results;
  WS_EACH_LANE(lane) {
    uint64_t value = (uint64_t)high[lane] << 32 | low[lane], count = MIN(amount[lane] & wrap, limit),
             half = count / 2;
    uint64_t sign = -(value >> 63) & extends;
    value = left ? value << half << (count - half) : ((value ^ sign) >> half >> (count - half)) ^ sign;
    results[lane] = (uint32_t)(value >> down);
  }
  ws_write(warp, op, results);
}

/* The selector of a PRMT with a named mode, in the plain mode's terms. */
static uint32_t byte_selector(const WsEmuOp *op, uint32_t selector) {
  static const uint16_t modes[][4] = {{0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
                                      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
                                      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  return modes[op->variant - 1][selector & 3];
}

static void run_permute(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_RAW(selectors, 1);
  WS_RAW(b, 2);
  if (op->variant)
    WS_EACH_LANE(lane)
      selectors[lane] = byte_selector(op, selectors[lane]);
  WsLanes results = {0};
  for (unsigned i = 0; i < 4; i++) {
    WS_EACH_LANE(lane) {
      uint32_t selector = selectors[lane] >> 4 * i;
      uint32_t byte = choose(-(selector >> 2 & 1), b[lane], a[lane]) >> (selector & 3) * 8;
      results[lane] |= (choose(-(selector >> 3 & 1), -(byte >> 7 & 1), byte) & 255) << 8 * i;
    }
  }
  ws_write(warp, op, results);
}

WS_INLINE unsigned bit_count(const WsEmuOp *op, uint32_t count) {
  return MIN(count & (WS_HAS(op, W) ? 31 : UINT32_MAX), 32);
}

static void run_extend(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_RAW(count, 1);
  bool is_signed = ws_format_is_signed(op->formats[0]);
  WS_EACH_LANE(lane) {
    uint32_t ones = (uint32_t)((1ULL << bit_count(op, count[lane])) - 1),
             sign = is_signed ? ones ^ ones >> 1 : 0;
    a[lane] = ((a[lane] & ones) ^ sign) - sign;
  }
  ws_write(warp, op, a);
}

static void run_bit_mask(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(position, 0);
  WS_RAW(width, 1);
  WS_COMPUTE((uint32_t)(((1ULL << bit_count(op, width[lane])) - 1) << bit_count(op, position[lane])));
}

static void run_count_ones(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_INTEGER(a, 0);
  WS_COMPUTE((uint32_t)__builtin_popcount(a[lane]));
}

static uint32_t leading_one(const WsEmuOp *op, uint32_t value) {
  value = ws_format_is_signed(op->formats[0]) && value >> 31 ? ~value : value;
  return !value ? UINT32_MAX : (uint32_t)__builtin_clz(value) ^ (WS_HAS(op, SH) ? 0 : 31);
}

static void run_leading_one(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_INTEGER(a, 0);
  WS_LANES_WHERE(found, leading_one(op, a[lane]) != UINT32_MAX);
  WS_COMPUTE(leading_one(op, a[lane]));
  ws_set_result(warp, op, 0, found);
}

static uint32_t reverse(uint32_t value) {
  value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
  value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
  return __builtin_bswap32((value & 0x0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f));
}

static void run_reverse(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(a, 0);
  WS_COMPUTE(reverse(a[lane]));
}

/* `variant` is the first predicate of the file that is packed. */
static void run_pack_predicates(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(others, 1);
  unsigned shift = WS_HAS(op, B1) * 8 + WS_HAS(op, B2) * 16 + WS_HAS(op, B3) * 24;
  uint32_t chosen = op->source_count > 1 ? ws_read_scalar(warp, &op->sources[2]) & 255 : 255;
  WsLanes packed = {0};
  WS_EACH_BIT(number, chosen & 127) {
    uint32_t lanes = warp->predicates[op->variant + number], bit = 1U << (number + shift);
    WS_EACH_LANE(lane)
      packed[lane] |= bit & -(uint32_t)ws_in(lanes, lane);
  }
  WS_COMPUTE((others[lane] & ~(chosen << shift)) | packed[lane]);
}

static void run_unpack_predicates(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(packed, 1);
  WS_EACH_BIT(number, (op->source_count > 2 ? ws_read_scalar(warp, &op->sources[2]) : 255) & 127) {
    uint32_t bit = 1U << (number + op->sources[1].shift);
    WS_LANES_WHERE(lanes, (packed[lane] & bit) != 0);
    ws_set_predicate(warp, op->variant + number, lanes);
  }
}

#define LOGIC (WS_WRITES | WS_ALSO_UNIFORM)

const WsOpcodeSemantics WS_IN_SET(ws_bit_semantics)[] = {
    {"MOV", run_move, LOGIC, "64 SPILL"},
    {"SEL", run_select, LOGIC, "64"},
    {"LOP3.LUT", run_logic, LOGIC, "PAND"},
    {"PLOP3.LUT", run_predicate_logic, WS_ALSO_UNIFORM},
    {"SHF", run_shift, LOGIC, "L R W HI U32 S32 U64 S64"},
    {"PRMT", run_permute, LOGIC},
    {"PRMT.F4E", run_permute, LOGIC, NULL, 1},
    {"PRMT.B4E", run_permute, LOGIC, NULL, 2},
    {"PRMT.RC8", run_permute, LOGIC, NULL, 3},
    {"PRMT.ECL", run_permute, LOGIC, NULL, 4},
    {"PRMT.ECR", run_permute, LOGIC, NULL, 5},
    {"PRMT.RC16", run_permute, LOGIC, NULL, 6},
    {"SGXT", run_extend, LOGIC, "U32 W"},
    {"BMSK", run_bit_mask, LOGIC, "W"},
    {"POPC", run_count_ones, LOGIC},
    {"FLO", run_leading_one, LOGIC, "U32 SH"},
    {"BREV", run_reverse, LOGIC},
    {"P2R", run_pack_predicates, WS_WRITES, "B1 B2 B3"},
    {"UP2UR", run_pack_predicates, WS_WRITES, "B1 B2 B3", WS_UP0},
    {"R2P", run_unpack_predicates},
    {"UR2UP", run_unpack_predicates, 0, NULL, WS_UP0},
    {0},
};
