#include "isa/modifiers.h"

#define MAX_SPAN 128U
#define MAX_EXTENT 1024U
#define WARP_BITS (32U * WS_LANES)

typedef struct {
  const char *word;
  unsigned value;
} Meaning;

/* The value of the first entry that is among the modifiers; the list ends with {NULL, the default}. */
static unsigned look_up(WsSassText modifiers, const Meaning *meanings) {
  while (meanings->word && !ws_sass_has(modifiers, meanings->word))
    meanings++;
  return meanings->value;
}

static unsigned take_number(WsSassText *text) {
  unsigned value = 0;
  for (; text->length && g_ascii_isdigit(*text->start); text->start++, text->length--)
    value = MIN(value * 10 + (unsigned)(*text->start - '0'), 1U << 20);
  return value;
}

static bool take_prefix(WsSassText *text, const char *prefix) {
  unsigned length = (unsigned)strlen(prefix);
  if (text->length < length || g_ascii_strncasecmp(text->start, prefix, length) != 0)
    return false;
  *text = (WsSassText){text->start + length, text->length - length};
  return true;
}

static unsigned access_bytes(WsSassText modifiers) {
  static const Meaning sizes[] = {{"256", 32},   {"128", 16},    {"64", 8},    {"U64", 8},   {"S64", 8},
                                  {"F64", 8},    {"F32x4", 16},  {"F32x2", 8}, {"F16x4", 8}, {"BF16x4", 8},
                                  {"F16x8", 16}, {"BF16x8", 16}, {"U16", 2},   {"S16", 2},   {"U8", 1},
                                  {"S8", 1},     {NULL, 4}};
  return look_up(modifiers, sizes);
}

static WsOp exact_op(const WsOpcode *opcode, WsSassText modifiers) {
  static const Meaning syncs[] = {{"EXCH", WS_OP_MBARRIER_INIT},
                                  {"PHASECHK", WS_OP_MBARRIER_WAIT},
                                  {"ARRIVE", WS_OP_MBARRIER_ARRIVE},
                                  {NULL, WS_OP_NOP}};
  switch (opcode->op) {
  case WS_OP_MBARRIER_ARRIVE: return look_up(modifiers, syncs);
  case WS_OP_ATOMIC: return ws_sass_has(modifiers, "ARRIVE") ? WS_OP_MBARRIER_ARRIVE : WS_OP_ATOMIC;
  case WS_OP_NOP: return ws_sass_has(modifiers, "DEPBAR") ? WS_OP_WGMMA_WAIT : WS_OP_NOP;
  case WS_OP_SLEEP: return ws_sass_has(modifiers, "SYNCS") ? WS_OP_NOP : WS_OP_SLEEP;
  case WS_OP_TMA_REDUCE: return ws_sass_has(modifiers, "S.S") ? WS_OP_TMA_LOAD : WS_OP_TMA_REDUCE;
  case WS_OP_TMA_LOAD: return ws_sass_has(modifiers, "G.S") ? WS_OP_TMA_STORE : WS_OP_TMA_LOAD;
  default: return opcode->op;
  }
}

static uint32_t flags_of(WsOp op, WsSassText modifiers) {
  static const Meaning flags[] = {{"BYPASS", WS_FLAG_BYPASS_L1},
                                  {"CG", WS_FLAG_BYPASS_L1},
                                  {"STRONG.GPU", WS_FLAG_BYPASS_L1 | WS_FLAG_STRONG},
                                  {"STRONG.SYS", WS_FLAG_BYPASS_L1 | WS_FLAG_STRONG},
                                  {"EF", WS_FLAG_EVICT_FIRST},
                                  {"ARV", WS_FLAG_ARRIVE_ONLY},
                                  {"OPTOUT", WS_FLAG_DROP},
                                  {"SP", WS_FLAG_SPARSE},
                                  {"2CTA", WS_FLAG_CTA_PAIR},
                                  {"LTC128B", WS_FLAG_PREFETCH_128},
                                  {"LTC256B", WS_FLAG_PREFETCH_128},
                                  {"CAS", WS_FLAG_COMPARE_SWAP},
                                  {"CAST", WS_FLAG_COMPARE_SWAP},
                                  {"POPC.INC", WS_FLAG_COUNT_LANES}};
  uint32_t found = op == WS_OP_MEMBAR && !ws_sass_has(modifiers, "CTA") && !ws_sass_has(modifiers, "ASYNC")
                       ? WS_FLAG_STRONG
                       : 0;
  for (size_t i = 0; op > WS_OP_UNIFORM && i < G_N_ELEMENTS(flags); i++)
    if (ws_sass_has(modifiers, flags[i].word))
      found |= flags[i].value;
  return found;
}

/* "64x128x16", or "16816" for 16 by 8 by 16. */
static WsMmaShape read_shape(WsSassText modifiers, WsMmaShape shape) {
  for (WsSassText part; ws_sass_next_part(&modifiers, &part);) {
    WsSassText rest = part;
    unsigned m = take_number(&rest), n = 8;
    if (m && take_prefix(&rest, "x")) {
      n = take_number(&rest);
      take_prefix(&rest, "x");
    } else {
      rest = part;
      m = take_prefix(&rest, "168") ? 16 : take_prefix(&rest, "88") ? 8 : 0;
    }
    unsigned k = take_number(&rest);
    if (m && n && k && MAX(m, MAX(n, k)) <= MAX_EXTENT)
      return (WsMmaShape){m, n, k, shape.type};
  }
  return shape;
}

static WsType input_type(const WsOpcode *opcode, WsSassText modifiers) {
  static const Meaning floats[] = {{"BF16", WS_TYPE_BF16}, {"TF32", WS_TYPE_TF32}, {NULL, WS_TYPE_F16}};
  static const Meaning integers[] = {{"S4", WS_TYPE_S4}, {"U4", WS_TYPE_S4}, {NULL, WS_TYPE_S8}};
  switch (opcode->name[opcode->op == WS_OP_TC_MMA ? strlen("UTC") : 0]) {
  case 'I': return look_up(modifiers, integers);
  case 'Q': return ws_sass_has(modifiers, "SF") ? WS_TYPE_MXFP8 : WS_TYPE_FP8;
  case 'O': return WS_TYPE_FP4;
  case 'D': return WS_TYPE_F64;
  case 'B': return WS_TYPE_B1;
  default: return look_up(modifiers, floats);
  }
}

static WsSpans mma_spans(const WsOpcode *opcode, WsSassText modifiers, WsInstruction *instruction) {
  bool warpgroup = opcode->span == WS_SPAN_WGMMA;
  WsType type = input_type(opcode, modifiers);
  unsigned bits = ws_type_bits(type), lane_bits = WARP_BITS * (warpgroup ? 4 : 1);
  WsMmaShape shape = read_shape(modifiers, (WsMmaShape){warpgroup ? 64 : 16, 8, 256 / bits, type});
  bool half = ws_sass_has(modifiers, "F16") && !ws_sass_has(modifiers, "F32");
  instruction->flags |= half ? WS_FLAG_HALF_ACCUMULATOR : 0;
  instruction->shape = shape;
  if (type == WS_TYPE_F16 && shape.m == 8 && shape.k == 4) {
    /* Volta runs four 8x8x4 products in four steps, or in two with half accumulators. */
    instruction->shape.k = half ? 8 : 4;
    return (WsSpans){2, {2, 2, 2}};
  }
  unsigned accumulator = shape.m * shape.n * (half ? 16U : MAX(bits, 32)) / lane_bits;
  unsigned a = shape.m * shape.k * bits / lane_bits / (instruction->flags & WS_FLAG_SPARSE ? 2 : 1);
  return (WsSpans){accumulator, {a, shape.n * shape.k * bits / lane_bits, accumulator}};
}

static WsSpans conversion_spans(const WsOpcode *opcode, WsSassText modifiers, WsInstruction *instruction) {
  unsigned real = ws_sass_has(modifiers, "F64") ? 2 : 1;
  unsigned integer = ws_sass_has(modifiers, "S64") || ws_sass_has(modifiers, "U64") ? 2 : 1;
  if (real + integer > 2)
    instruction->op = WS_OP_FP64;
  if (g_str_equal(opcode->name, "I2F"))
    return (WsSpans){real, {integer}};
  if (g_str_equal(opcode->name, "F2I"))
    return (WsSpans){integer, {real}};
  bool widens = ws_sass_has(modifiers, "F64.F32") || ws_sass_has(modifiers, "F64.F16");
  bool narrows = !widens && g_str_equal(opcode->name, "F2F");
  return (WsSpans){narrows ? 1 : real, {widens ? 1 : real}};
}

/* ".16dp256bit.x4" moves 4 times 16 rows of 256 bits; the default shape is 32 rows of 32. */
static unsigned tmem_registers(WsSassText modifiers) {
  static const Meaning shapes[] = {{"16dp256bit", 4}, {"16dp128bit", 2}, {NULL, 1}};
  unsigned registers = look_up(modifiers, shapes);
  for (WsSassText part; ws_sass_next_part(&modifiers, &part);)
    if (take_prefix(&part, "x"))
      return registers * take_number(&part);
  return registers;
}

static WsSpans all_of(unsigned registers) {
  return (WsSpans){registers, {registers, registers, registers}};
}

static WsSpans spans_of(const WsOpcode *opcode, WsSassText modifiers, WsInstruction *instruction) {
  static const Meaning matrices[] = {{"4", 4}, {"2", 2}, {NULL, 1}};
  bool wide = ws_sass_has(modifiers, "WIDE");
  switch (opcode->span) {
  case WS_SPAN_TWO: return all_of(2);
  /* A 256-bit access names two groups of four registers. */
  case WS_SPAN_SIZED: return all_of(MIN(access_bytes(modifiers) / 4, 4));
  case WS_SPAN_WIDE:
    if (!wide && !ws_sass_has(modifiers, "HI"))
      return all_of(1);
    instruction->flags |= opcode->op == WS_OP_IMAD ? WS_FLAG_HALF_RATE : 0;
    return (WsSpans){wide ? 2 : 1, {1, 1, 2}};
  case WS_SPAN_CONVERT: return conversion_spans(opcode, modifiers, instruction);
  case WS_SPAN_PAIRED:
    instruction->flags |= opcode->op == WS_OP_FP32 ? WS_FLAG_HALF_RATE : 0;
    return (WsSpans){ws_sass_has(modifiers, "32") ? 1 : 2};
  case WS_SPAN_MATRIX:
    instruction->flags |= WS_FLAG_MATRIX;
    return all_of(look_up(modifiers, matrices) << ws_sass_has(modifiers, "MT1616"));
  case WS_SPAN_MMA:
  case WS_SPAN_WGMMA: return mma_spans(opcode, modifiers, instruction);
  case WS_SPAN_TMEM: return all_of(tmem_registers(modifiers));
  default: return all_of(1);
  }
}

WsSpans ws_decode_modifiers(const WsOpcode *opcode, WsSassText modifiers, WsInstruction *instruction) {
  WsOp op = exact_op(opcode, modifiers);
  instruction->op = op;
  instruction->space = opcode->space;
  instruction->flags |= flags_of(op, modifiers);
  if (opcode->span == WS_SPAN_TEXTURE || g_str_has_prefix(opcode->name, "SU"))
    instruction->flags |= WS_FLAG_TEXTURE;
  if (op == WS_OP_TC_MMA)
    instruction->shape.type = input_type(opcode, modifiers);
  WsSpans spans = spans_of(opcode, modifiers, instruction);
  spans.result = CLAMP(spans.result, 1, MAX_SPAN);
  for (size_t slot = 0; slot < G_N_ELEMENTS(spans.sources); slot++)
    spans.sources[slot] = CLAMP(spans.sources[slot], 1, MAX_SPAN);
  if (opcode->span == WS_SPAN_MATRIX || opcode->span == WS_SPAN_TMEM)
    instruction->width = 4 * spans.result;
  else if (op == WS_OP_CONSTANT || op == WS_OP_LOAD || op == WS_OP_STORE || op == WS_OP_ATOMIC ||
           op == WS_OP_ASYNC_COPY || opcode->space == WS_SPACE_SHARED)
    instruction->width = access_bytes(modifiers);
  return spans;
}
