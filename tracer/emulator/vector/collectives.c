/* Instructions in which the lanes of a warp see each other's values. */
#include "tracer/emulator/lanes.h"

/* The lanes that take part. If some are at other places in the code, `values` become those that all offered.
 */
WS_INLINE uint32_t gather_partners(WsEmuWarp *warp, WsLanes values) {
  if (!(warp->offering & warp->mask))
    return warp->mask;
  warp->offering &= ~warp->mask;
  memcpy(values, warp->offered, sizeof(WsLanes));
  return warp->partners[ws_first_lane(warp)];
}

static void run_shuffle(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(values, 0);
  WS_RAW(selector, 1);
  WS_RAW(bounds, 2);
  gather_partners(warp, values);
  bool up = WS_HAS(op, UP), down = WS_HAS(op, DOWN), butterfly = WS_HAS(op, BFLY);
  WsLanes sources, insides;
  for (int lane = 0; lane < WS_LANES; lane++) {
    int step = (int)(selector[lane] & 31), segment = (int)(bounds[lane] >> 8 & 31);
    int limit = (lane & segment) | ((int)(bounds[lane] & 31) & ~segment);
    int from = ((lane - step) & -up) | ((lane + step) & -down) | ((lane ^ step) & -butterfly) |
               (((lane & segment) | (step & ~segment)) & ((up | down | butterfly) - 1));
    insides[lane] = -(uint32_t)((from ^ -up) <= (limit ^ -up));
    sources[lane] = (uint32_t)lane ^ ((uint32_t)(from ^ lane) & insides[lane]);
  }
  WS_COMPUTE(values[sources[lane]]);
  ws_set_result(warp, op, 0, ws_signs_of(insides));
}

static void run_vote(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t ballot = ws_taking_part(warp, op), voters = warp->mask;
  if (warp->offering & warp->mask) {
    WsLanes votes = {0};
    voters = gather_partners(warp, votes);
    WS_LANES_WHERE(ayes, votes[lane] != 0);
    ballot = ayes & voters;
  }
  bool outcome = WS_HAS(op, ANY) ? ballot != 0 : ballot == voters || (!WS_HAS(op, ALL) && !ballot);
  ws_write_scalar(warp, op, ballot);
  ws_set_result(warp, op, 0, outcome ? WS_ALL_LANES : 0);
}

static void run_match(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(low, 0);
  uint32_t partners = gather_partners(warp, low);
  const uint32_t *high = warp->registers[op->formats[0] == WS_U64 ? op->sources[0].number + 1 : WS_SASS_ZERO];
  WsLanes peers = {0};
  WS_EACH_BIT(own, warp->mask) {
    WS_LANES_WHERE(same, (low[lane] == low[own]) & (high[lane] == high[own]));
    peers[own] = same & partners;
  }
  bool all = peers[ws_first_lane(warp)] == partners;
  WS_COMPUTE(WS_HAS(op, ANY) || all ? peers[lane] : 0);
  ws_set_result(warp, op, 0, all ? WS_ALL_LANES : 0);
}

static uint32_t reduce(const WsEmuOp *op, uint32_t a, uint32_t b) {
  if (op->formats[0] == WS_F32) {
    uint32_t keep = WS_HAS(op, MINABS) || WS_HAS(op, MAXABS) ? INT32_MAX : UINT32_MAX;
    return ws_float_bits((float)ws_extreme(ws_float(a & keep), ws_float(b & keep),
                                           WS_HAS(op, MIN) || WS_HAS(op, MINABS), WS_HAS(op, NAN)));
  }
  if (WS_HAS(op, MIN) || WS_HAS(op, MAX))
    return (op->formats[0] == WS_S32 ? (int32_t)a < (int32_t)b : a < b) == WS_HAS(op, MIN) ? a : b;
  return WS_HAS(op, SUM) ? a + b : WS_HAS(op, OR) ? a | b : WS_HAS(op, XOR) ? a ^ b : a & b;
}

static void run_reduce(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(values, 0);
  uint32_t partners = gather_partners(warp, values), result = values[__builtin_ctz(partners)];
  if (op->formats[0] == WS_F32)
    result = reduce(op, result, result);
  WS_EACH_BIT(lane, partners & (partners - 1))
    result = reduce(op, result, values[lane]);
  ws_write_scalar(warp, op, result);
}

static void run_elect(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t candidates = ws_taking_part(warp, op);
  if (op->source_count) {
    WS_INTEGER(members, 0);
    candidates &= members[0];
  }
  ws_write_scalar(warp, op, candidates ? (uint32_t)__builtin_ctz(candidates) : 0);
  ws_set_result(warp, op, 0, candidates & -candidates);
}

/* The result says which lanes hold another value than the one taken. */
static void run_to_uniform(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(values, 0);
  uint32_t taken = values[ws_first_lane(warp)];
  ws_write(warp, op, values);
  if (ws_wants_result(op, 0)) {
    WS_LANES_WHERE(others, values[lane] != taken);
    ws_set_result(warp, op, 0, others | (WS_HAS(op, OR) ? warp->predicates[op->results[0]] : 0));
  }
}

/* An 8 by 8 matrix of halves, four lanes to a row. */
static void run_transpose(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(rows, 0);
#define ELEMENT(row, column) (rows[(row)*4 + (column) / 2] >> (column) % 2 * 16 & 0xffff)
  WS_COMPUTE(ELEMENT(lane % 4 * 2, lane / 4) | ELEMENT(lane % 4 * 2 + 1, lane / 4) << 16);
}

#define REDUCTIONS "SUM MIN MAX AND OR XOR S32 U32 "

const WsOpcodeSemantics WS_IN_SET(ws_collective_semantics)[] = {
    {"SHFL", run_shuffle, WS_WRITES, "IDX UP DOWN BFLY"},
    {"VOTE", run_vote, WS_WRITES | WS_ONE_RESULT, "ALL ANY EQ"},
    {"VOTEU", run_vote, WS_WRITES | WS_ONE_RESULT, "ALL ANY EQ"},
    {"MATCH", run_match, WS_WRITES, "ALL ANY U64"},
    {"REDUX", run_reduce, WS_WRITES, REDUCTIONS},
    {"CREDUX", run_reduce, WS_WRITES, REDUCTIONS "F32 NAN MINABS MAXABS"},
    {"ELECT", run_elect, WS_WRITES | WS_ONE_RESULT, "IGNOREKILL"},
    {"R2UR", run_to_uniform, WS_WRITES, "BROADCAST OR FILL"},
    {"MOVM.16.MT88", run_transpose, WS_WRITES},
    {0},
};
