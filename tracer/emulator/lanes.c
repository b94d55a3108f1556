#include "tracer/emulator/lanes.h"

#define FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
const WsLanes ws_lane_bits = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                              FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

void ws_read_constant(const WsEmuWarp *warp, unsigned bank, uint32_t offset, void *value, unsigned bytes) {
  /* An index may carry into the bank's number. */
  bank += offset >> 16;
  offset &= 0xffff;
  WsConstantBank from = bank < WS_CONSTANT_BANKS ? warp->run->banks[bank] : (WsConstantBank){0};
  /* The compiler widens and hoists constant loads, counting on zeros past the end of a bank. */
  memset(value, 0, bytes);
  if (offset < from.size)
    memcpy(value, from.bytes + offset, MIN(bytes, from.size - offset));
}

/* Of an operand that is the same in all lanes. */
static uint64_t read_uniform(const WsEmuWarp *warp, const WsEmuOperand *operand, unsigned bytes) {
  uint64_t value = operand->value;
  if (operand->kind == WS_OPERAND_UNIFORM)
    return ws_uniform_pair(warp, operand->number);
  if (operand->kind == WS_OPERAND_CONSTANT)
    ws_read_constant(warp, operand->bank, (uint32_t)value + warp->uniforms[operand->uniform], &value, bytes);
  else if (operand->decimal && bytes == 8)
    value <<= 32;
  return value;
}

uint32_t ws_read_signs(const WsEmuWarp *warp, const WsEmuOperand *operand) {
  if (operand->kind != WS_OPERAND_REGISTER)
    return -((uint32_t)read_uniform(warp, operand, 4) >> 31);
  WS_LANES_WHERE(negative, warp->registers[operand->number][lane] >> 31);
  return negative;
}

uint32_t ws_read_scalar(WsEmuWarp *warp, const WsEmuOperand *operand) {
  return operand->kind == WS_OPERAND_REGISTER ? warp->registers[operand->number][ws_first_lane(warp)]
                                              : (uint32_t)read_uniform(warp, operand, 4);
}

const uint32_t *ws_read(WsEmuWarp *warp, const WsEmuOperand *operand, WsLanes scratch) {
  if (operand->kind == WS_OPERAND_REGISTER)
    return warp->registers[operand->number];
  uint32_t value = (uint32_t)read_uniform(warp, operand, 4);
  WS_EACH_LANE(lane)
    scratch[lane] = value;
  return scratch;
}

void ws_read_wide(WsEmuWarp *warp, const WsEmuOperand *operand, WsWideLanes values) {
  if (operand->kind == WS_OPERAND_REGISTER) {
    const uint32_t *low = warp->registers[operand->number], *high = warp->registers[operand->number + 1];
    WS_EACH_LANE(lane)
      values[lane] = (uint64_t)high[lane] << 32 | low[lane];
    return;
  }
  uint64_t value = read_uniform(warp, operand, 8);
  WS_EACH_LANE(lane)
    values[lane] = value;
}

const uint32_t *ws_read_integer(WsEmuWarp *warp, const WsEmuOperand *operand, WsLanes scratch) {
  const uint32_t *raw = ws_read(warp, operand, scratch);
  if (!operand->negate && !operand->invert)
    return raw;
  uint32_t one = operand->negate;
  WS_EACH_LANE(lane)
    scratch[lane] = ~raw[lane] + one;
  return scratch;
}

void ws_read_wide_integer(WsEmuWarp *warp, const WsEmuOperand *operand, WsWideLanes values) {
  ws_read_wide(warp, operand, values);
  if (operand->negate || operand->invert)
    WS_EACH_LANE(lane)
      values[lane] = ~values[lane] + operand->negate;
}

void ws_read_float(WsEmuWarp *warp, const WsEmuOperand *operand, bool flush, float values[WS_LANES]) {
  WsLanes scratch;
  const uint32_t *raw = ws_read(warp, operand, scratch);
  uint32_t keep = operand->absolute ? 0x7fffffff : UINT32_MAX, flip = (uint32_t)operand->negate << 31;
  WS_EACH_LANE(lane)
    values[lane] = ws_float((raw[lane] & keep) ^ flip);
  if (flush)
    WS_EACH_LANE(lane)
      values[lane] = ws_flush_subnormal(values[lane]);
}

void ws_read_double(WsEmuWarp *warp, const WsEmuOperand *operand, double values[WS_LANES]) {
  WsWideLanes raw;
  ws_read_wide(warp, operand, raw);
  uint64_t keep = operand->absolute ? INT64_MAX : UINT64_MAX, flip = (uint64_t)operand->negate << 63;
  WS_EACH_LANE(lane)
    values[lane] = ws_double((raw[lane] & keep) ^ flip);
}

void ws_write_at(WsEmuWarp *warp, const WsEmuOperand *destination, unsigned offset, const WsLanes values) {
  unsigned number = destination->number + offset;
  uint32_t mask = warp->mask;
  if (number >= WS_SASS_ZERO)
    return;
  uint32_t *row = warp->registers[number];
  if (destination->kind == WS_OPERAND_UNIFORM)
    warp->uniforms[number] = values[ws_first_lane(warp)];
  else if (mask == WS_ALL_LANES && row != values)
    memcpy(row, values, sizeof(WsLanes));
  else
    WS_EACH_LANE(lane)
      row[lane] ^= (row[lane] ^ values[lane]) & -(uint32_t)ws_in(mask, lane);
}

void ws_write_wide(WsEmuWarp *warp, const WsEmuOp *op, const WsWideLanes values) {
  WsLanes low, high;
  WS_EACH_LANE(lane) {
    low[lane] = (uint32_t)values[lane];
    high[lane] = (uint32_t)(values[lane] >> 32);
  }
  ws_write_at(warp, &op->destination, 0, low);
  ws_write_at(warp, &op->destination, 1, high);
}

void ws_write_scalar(WsEmuWarp *warp, const WsEmuOp *op, uint32_t value) {
  WS_COMPUTE(value);
}
