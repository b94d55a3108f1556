/* Reading and writing operands, all 32 lanes at once. */
#pragma once

#include "tracer/emulator/machine.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* These are inlined, so that each vector set gets its own. */
#define WS_INLINE static inline __attribute__((always_inline))

/* A table of each lane's bit lets loops that make or use a mask be vectorised. */
#define WS_FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const WsLanes ws_lane_bits = {WS_FOUR_BITS(0),  WS_FOUR_BITS(4),  WS_FOUR_BITS(8),  WS_FOUR_BITS(12),
                                     WS_FOUR_BITS(16), WS_FOUR_BITS(20), WS_FOUR_BITS(24), WS_FOUR_BITS(28)};

WS_INLINE bool ws_in(uint32_t mask, unsigned lane) {
  return (mask & ws_lane_bits[lane]) != 0;
}

WS_INLINE unsigned ws_first_lane(const WsEmuWarp *warp) {
  return (unsigned)__builtin_ctz(warp->mask);
}

/* The lanes whose word has its top bit set. */
WS_INLINE uint32_t ws_signs_of(const WsLanes words) {
  uint32_t mask = 0;
#if defined(__AVX512DQ__)
  for (unsigned lane = 0; lane < WS_LANES; lane += 16)
    mask |= (uint32_t)_mm512_movepi32_mask(_mm512_loadu_si512(words + lane)) << lane;
#elif defined(__AVX2__)
  for (unsigned lane = 0; lane < WS_LANES; lane += 8)
    mask |= (uint32_t)_mm256_movemask_ps(_mm256_loadu_ps((const float *)words + lane)) << lane;
#else
  WS_EACH_LANE(lane)
    mask |= ws_lane_bits[lane] & (uint32_t)((int32_t)words[lane] >> 31);
#endif
  return mask;
}

/* Copies the lanes in `mask`. */
WS_INLINE void ws_blend(WsLanes row, const WsLanes values, uint32_t mask) {
#if defined(__AVX512DQ__)
  for (unsigned lane = 0; lane < WS_LANES; lane += 16)
    _mm512_storeu_si512(row + lane,
                        _mm512_mask_mov_epi32(_mm512_loadu_si512(row + lane), (__mmask16)(mask >> lane),
                                              _mm512_loadu_si512(values + lane)));
#else
  WsLanes blended;
  WS_EACH_LANE(lane)
    blended[lane] = row[lane] ^ ((row[lane] ^ values[lane]) & -(uint32_t)ws_in(mask, lane));
  WS_EACH_LANE(lane)
    row[lane] = blended[lane];
#endif
}

/* Declares `name` as the mask of lanes for which `expression` is true. */
#define WS_LANES_WHERE(name, expression) \
  WsLanes name##_flags; \
  WS_EACH_LANE(lane) \
    name##_flags[lane] = -(uint32_t)(expression); \
  uint32_t name = ws_signs_of(name##_flags)

WS_INLINE uint64_t ws_uniform_pair(const WsEmuWarp *warp, unsigned number) {
  return (uint64_t)warp->uniforms[number + 1] << 32 | warp->uniforms[number];
}

/* constants.c */
void ws_read_constant(const WsEmuWarp *warp, unsigned bank, uint32_t offset, void *value, unsigned bytes);

/* Of an operand that is the same in all lanes. */
WS_INLINE uint64_t ws_read_uniform(const WsEmuWarp *warp, const WsEmuOperand *operand, unsigned bytes) {
  if (operand->kind == WS_OPERAND_UNIFORM)
    return bytes == 4 ? warp->uniforms[operand->number] : ws_uniform_pair(warp, operand->number);
  if (operand->kind != WS_OPERAND_CONSTANT)
    return operand->decimal && bytes == 8 ? operand->value << 32 : operand->value;
  uint64_t offset = (uint32_t)operand->value + warp->uniforms[operand->uniform], near = 0;
  const WsConstantBank *bank = &warp->run->banks[operand->bank];
  if (offset + bytes <= bank->size) {
    memcpy(&near, bank->bytes + offset, bytes);
    return near;
  }
  uint64_t far = 0;
  ws_read_constant(warp, operand->bank, (uint32_t)offset, &far, bytes);
  return far;
}

/* The raw bits, whatever the operand's signs say. */
WS_INLINE void ws_read(const WsEmuWarp *warp, const WsEmuOperand *operand, uint32_t *restrict values) {
  if (operand->kind == WS_OPERAND_REGISTER) {
    const uint32_t *row = warp->registers[operand->number];
    WS_EACH_LANE(lane)
      values[lane] = row[lane];
    return;
  }
  uint32_t value = (uint32_t)ws_read_uniform(warp, operand, 4);
  WS_EACH_LANE(lane)
    values[lane] = value;
}

WS_INLINE void ws_read_wide(const WsEmuWarp *warp, const WsEmuOperand *operand, uint64_t *restrict values) {
  if (operand->kind == WS_OPERAND_REGISTER) {
    const uint32_t *low = warp->registers[operand->number], *high = warp->registers[operand->number + 1];
    WS_EACH_LANE(lane)
      values[lane] = (uint64_t)high[lane] << 32 | low[lane];
    return;
  }
  uint64_t value = ws_read_uniform(warp, operand, 8);
  WS_EACH_LANE(lane)
    values[lane] = value;
}

/* With -x and ~x applied. */
WS_INLINE void ws_read_integer(const WsEmuWarp *warp, const WsEmuOperand *operand,
                               uint32_t *restrict values) {
  ws_read(warp, operand, values);
  uint32_t one = operand->negate;
  if (one | operand->invert)
    WS_EACH_LANE(lane)
      values[lane] = ~values[lane] + one;
}

WS_INLINE void ws_read_wide_integer(const WsEmuWarp *warp, const WsEmuOperand *operand,
                                    uint64_t *restrict values) {
  ws_read_wide(warp, operand, values);
  uint64_t one = operand->negate;
  if (one | operand->invert)
    WS_EACH_LANE(lane)
      values[lane] = ~values[lane] + one;
}

/* With |x| and -x applied, and subnormals flushed if asked. */
WS_INLINE void ws_read_float(const WsEmuWarp *warp, const WsEmuOperand *operand, bool flush,
                             float *restrict values) {
  WsLanes raw;
  ws_read(warp, operand, raw);
  uint32_t keep = UINT32_MAX >> operand->absolute, flip = (uint32_t)operand->negate << 31;
  WS_EACH_LANE(lane)
    values[lane] = ws_float((raw[lane] & keep) ^ flip);
  if (flush)
    WS_EACH_LANE(lane)
      values[lane] = ws_flush_subnormal(values[lane]);
}

WS_INLINE void ws_read_double(const WsEmuWarp *warp, const WsEmuOperand *operand, double *restrict values) {
  WsWideLanes raw;
  ws_read_wide(warp, operand, raw);
  uint64_t keep = UINT64_MAX >> operand->absolute, flip = (uint64_t)operand->negate << 63;
  WS_EACH_LANE(lane)
    values[lane] = ws_double((raw[lane] & keep) ^ flip);
}

/* The lanes in which it is negative. */
static inline uint32_t ws_read_signs(const WsEmuWarp *warp, const WsEmuOperand *operand) {
  return operand->kind == WS_OPERAND_REGISTER ? ws_signs_of(warp->registers[operand->number])
                                              : -((uint32_t)ws_read_uniform(warp, operand, 4) >> 31);
}

/* The first executing lane's value. */
static inline uint32_t ws_read_scalar(const WsEmuWarp *warp, const WsEmuOperand *operand) {
  return operand->kind == WS_OPERAND_REGISTER ? warp->registers[operand->number][ws_first_lane(warp)]
                                              : (uint32_t)ws_read_uniform(warp, operand, 4);
}

/* Declares `name` as source `index` of the operation. */
#define WS_RAW(name, index) \
  WsLanes name; \
  ws_read(warp, &op->sources[index], name)
#define WS_INTEGER(name, index) \
  WsLanes name; \
  ws_read_integer(warp, &op->sources[index], name)

/* Writes the executing lanes of the register `offset` after the destination. */
WS_INLINE void ws_write_at(WsEmuWarp *warp, const WsEmuOperand *destination, unsigned offset,
                           const WsLanes values) {
  unsigned number = destination->number + offset;
  if (number >= WS_SASS_ZERO)
    return;
  uint32_t *row = warp->registers[number];
  if (destination->kind == WS_OPERAND_UNIFORM)
    warp->uniforms[number] = values[ws_first_lane(warp)];
  else if (warp->mask == WS_ALL_LANES)
    WS_EACH_LANE(lane)
      row[lane] = values[lane];
  else
    ws_blend(row, values, warp->mask);
}

WS_INLINE void ws_write(WsEmuWarp *warp, const WsEmuOp *op, const WsLanes values) {
  ws_write_at(warp, &op->destination, 0, values);
}

WS_INLINE void ws_write_wide(WsEmuWarp *warp, const WsEmuOp *op, const WsWideLanes values) {
  WsLanes low, high;
  WS_EACH_LANE(lane) {
    low[lane] = (uint32_t)values[lane];
    high[lane] = (uint32_t)(values[lane] >> 32);
  }
  ws_write_at(warp, &op->destination, 0, low);
  ws_write_at(warp, &op->destination, 1, high);
}

/* Writes `expression`, which may use `lane`, to the destination. */
#define WS_COMPUTE(expression) \
  do { \
    WsLanes computed; \
    WS_EACH_LANE(lane) \
      computed[lane] = (expression); \
    ws_write(warp, op, computed); \
  } while (0)

static inline void ws_write_scalar(WsEmuWarp *warp, const WsEmuOp *op, uint32_t value) {
  WS_COMPUTE(value);
}

static inline uint32_t ws_condition(const WsEmuWarp *warp, const WsEmuOp *op, unsigned index) {
  WsPredicate predicate = op->conditions[index];
  return predicate.is_sign ? ws_read_signs(warp, &op->sources[predicate.number])
                           : warp->predicates[predicate.number] ^ -(uint32_t)predicate.invert;
}

/* The executing lanes for which the first condition, if there is one, is true. */
static inline uint32_t ws_taking_part(const WsEmuWarp *warp, const WsEmuOp *op) {
  return op->condition_count ? warp->mask & ws_condition(warp, op, 0) : warp->mask;
}

static inline void ws_set_predicate(WsEmuWarp *warp, unsigned number, uint32_t lanes) {
  uint32_t *predicate = &warp->predicates[number];
  *predicate = number >= WS_UP0 ? -(lanes >> ws_first_lane(warp) & 1)
                                : (*predicate & ~warp->mask) | (lanes & warp->mask);
}

static inline void ws_set_result(WsEmuWarp *warp, const WsEmuOp *op, unsigned index, uint32_t lanes) {
  ws_set_predicate(warp, op->results[index], lanes);
}

static inline bool ws_wants_result(const WsEmuOp *op, unsigned index) {
  return op->results[index] != WS_PREDICATE_SINK;
}

/* The .AND, .OR or .XOR of a comparison with the operation's first condition. */
static inline uint32_t ws_combine(const WsEmuWarp *warp, const WsEmuOp *op, uint32_t lanes) {
  uint32_t other = ws_taking_part(warp, op);
  return WS_HAS(op, OR) ? lanes | other : WS_HAS(op, XOR) ? lanes ^ other : lanes & other;
}

/* The end of every xSETP: combines and writes two outcomes. The second is usually the first, inverted. */
static inline void ws_set_comparison(WsEmuWarp *warp, const WsEmuOp *op, uint32_t first, uint32_t second) {
  second = ws_combine(warp, op, second);
  ws_set_result(warp, op, 0, ws_combine(warp, op, first));
  ws_set_result(warp, op, 1, second);
}

static inline uint32_t ws_outcome(unsigned comparison, uint32_t less, uint32_t equal, uint32_t greater) {
  return (comparison & WS_LESS ? less : 0) | (comparison & WS_EQUAL ? equal : 0) |
         (comparison & WS_GREATER ? greater : 0) |
         (comparison & WS_UNORDERED ? ~(less | equal | greater) : 0);
}

/* The lanes in which the arrays `a` and `b` satisfy the operation's comparison, as `name`. */
#define WS_COMPARE(name, a, b) \
  WS_LANES_WHERE(name##_less, (a)[lane] < (b)[lane]); \
  WS_LANES_WHERE(name##_equal, (a)[lane] == (b)[lane]); \
  WS_LANES_WHERE(name##_greater, (a)[lane] > (b)[lane]); \
  uint32_t name = ws_outcome(op->comparison, name##_less, name##_equal, name##_greater)

/* IEEE minimum or maximum as the GPU has them: a number beats a NaN unless `keep_nan`, and -0 is below +0. */
static inline double ws_extreme(double a, double b, bool minimum, bool keep_nan) {
  if (isnan(a) || isnan(b))
    return keep_nan ? NAN : isnan(a) ? b : a;
  return (a == b ? signbit(a) != 0 : a < b) == minimum ? a : b;
}

/* The same for all lanes, with the operation's modifiers, into `a`. `minimum` is a mask of lanes. .XORSIGN
 * compares magnitudes and multiplies the signs. */
WS_INLINE void ws_extremes(const WsEmuOp *op, float *restrict a, const float *b, uint32_t minimum) {
  uint32_t signs = (uint32_t)WS_HAS(op, XORSIGN) << 31, keep_nan = -(uint32_t)WS_HAS(op, NAN);
  WS_EACH_LANE(lane) {
    uint32_t x = ws_raw_bits(a[lane]), y = ws_raw_bits(b[lane]), sign = (x ^ y) & signs;
    x &= ~signs;
    y &= ~signs;
    /* As integers in the order of the floats. */
    int32_t left = (int32_t)(x ^ (uint32_t)((int32_t)x >> 31) >> 1),
            right = (int32_t)(y ^ (uint32_t)((int32_t)y >> 31) >> 1);
    uint32_t x_nan = -(uint32_t)((x & INT32_MAX) > 0x7f800000),
             y_nan = -(uint32_t)((y & INT32_MAX) > 0x7f800000);
    uint32_t first = (~(-(uint32_t)(left < right) ^ -(uint32_t)ws_in(minimum, lane)) & ~x_nan) | y_nan;
    a[lane] = ws_float((x & first) | (y & ~first) | sign | ((x_nan | y_nan) & keep_nan));
  }
}
