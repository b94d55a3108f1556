/* Reading and writing operands, all 32 lanes at once. */
#pragma once

#include "tracer/emulator/machine.h"

/* For loops that gain much from wider vectors and a fused multiply-add. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define WS_VECTORISED __attribute__((target_clones("fma", "default")))
#else
#define WS_VECTORISED
#endif

void ws_read_constant(const WsEmuWarp *warp, unsigned bank, uint32_t offset, void *value, unsigned bytes);

/* The raw bits, whatever the operand's signs say: the register itself, or a copy in `scratch`. */
const uint32_t *ws_read(WsEmuWarp *warp, const WsEmuOperand *operand, WsLanes scratch);
void ws_read_wide(WsEmuWarp *warp, const WsEmuOperand *operand, WsWideLanes values);
/* With -x and ~x applied. */
const uint32_t *ws_read_integer(WsEmuWarp *warp, const WsEmuOperand *operand, WsLanes scratch);
void ws_read_wide_integer(WsEmuWarp *warp, const WsEmuOperand *operand, WsWideLanes values);
/* With |x| and -x applied, and subnormals flushed if asked. */
void ws_read_float(WsEmuWarp *warp, const WsEmuOperand *operand, bool flush, float values[WS_LANES]);
void ws_read_double(WsEmuWarp *warp, const WsEmuOperand *operand, double values[WS_LANES]);
/* The lanes in which it is negative. */
uint32_t ws_read_signs(const WsEmuWarp *warp, const WsEmuOperand *operand);
/* The first executing lane's value. */
uint32_t ws_read_scalar(WsEmuWarp *warp, const WsEmuOperand *operand);

/* Declares `name` as source `index` of the operation. */
#define WS_RAW(name, index) \
  WsLanes name##_scratch; \
  const uint32_t *const name = ws_read(warp, &op->sources[index], name##_scratch)
#define WS_INTEGER(name, index) \
  WsLanes name##_scratch; \
  const uint32_t *const name = ws_read_integer(warp, &op->sources[index], name##_scratch)

/* Writes the executing lanes of the register `offset` after the destination. */
void ws_write_at(WsEmuWarp *warp, const WsEmuOperand *destination, unsigned offset, const WsLanes values);
void ws_write_wide(WsEmuWarp *warp, const WsEmuOp *op, const WsWideLanes values);
void ws_write_scalar(WsEmuWarp *warp, const WsEmuOp *op, uint32_t value);

static inline void ws_write(WsEmuWarp *warp, const WsEmuOp *op, const WsLanes values) {
  ws_write_at(warp, &op->destination, 0, values);
}

/* Writes `expression`, which may use `lane`, to the destination. */
#define WS_COMPUTE(expression) \
  do { \
    WsLanes computed; \
    WS_EACH_LANE(lane) \
      computed[lane] = (expression); \
    ws_write(warp, op, computed); \
  } while (0)

/* A table of each lane's bit lets loops that make or use a mask be vectorised. */
extern const WsLanes ws_lane_bits;

/* Declares `name` as the mask of lanes for which `expression` is true. */
#define WS_LANES_WHERE(name, expression) \
  uint32_t name = 0; \
  WS_EACH_LANE(lane) \
  (name) |= ws_lane_bits[lane] & -(uint32_t)(expression)

static inline bool ws_in(uint32_t mask, unsigned lane) {
  return (mask & ws_lane_bits[lane]) != 0;
}

static inline unsigned ws_first_lane(const WsEmuWarp *warp) {
  return (unsigned)__builtin_ctz(warp->mask);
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

/* What every xSETP ends with: two outcomes, each combined. The second is usually the opposite of the first.
 */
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

static inline uint64_t ws_uniform_pair(const WsEmuWarp *warp, unsigned number) {
  return (uint64_t)warp->uniforms[number + 1] << 32 | warp->uniforms[number];
}

/* IEEE minimum or maximum as the GPU has them: a number beats a NaN unless `keep_nan`, and -0 is below +0. */
static inline double ws_extreme(double a, double b, bool minimum, bool keep_nan) {
  if (isnan(a) || isnan(b))
    return keep_nan ? NAN : isnan(a) ? b : a;
  return (a == b ? signbit(a) != 0 : a < b) == minimum ? a : b;
}

/* The same with the operation's modifiers. .XORSIGN compares magnitudes and multiplies the signs. */
static inline double ws_extreme_of(const WsEmuOp *op, double a, double b, bool minimum) {
  if (!WS_HAS(op, XORSIGN))
    return ws_extreme(a, b, minimum, WS_HAS(op, NAN));
  return copysign(ws_extreme(fabs(a), fabs(b), minimum, WS_HAS(op, NAN)),
                  !signbit(a) == !signbit(b) ? 1 : -1);
}

bool ws_prepare_extreme(WsEmuOp *op, const WsSassLine *line);
