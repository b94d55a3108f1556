#include "isa/decode.h"

#include "isa/modifiers.h"

#define NO_SLOT 3
#define PREDICATES 7

typedef struct {
  const WsSassLine *line;
  const WsOpcode *opcode;
  WsSpans spans;
  WsInstruction *instruction;
} Decoder;

static bool is_predicate(const WsSassOperand *operand) {
  return operand->kind == WS_SASS_PREDICATE || operand->kind == WS_SASS_UNIFORM_PREDICATE;
}

static bool is_register(const WsSassOperand *operand) {
  return operand->kind == WS_SASS_REGISTER || operand->kind == WS_SASS_UNIFORM;
}

/* Has no registers for RZ, PT and an absent one, and stops at the end of its file. */
static WsRegisterRange range_of(WsSassKind kind, int number, unsigned count, unsigned slot) {
  static const uint16_t bases[] = {[WS_SASS_REGISTER] = WS_REGISTER_R0,
                                   [WS_SASS_UNIFORM] = WS_REGISTER_UR0,
                                   [WS_SASS_PREDICATE] = WS_REGISTER_P0,
                                   [WS_SASS_UNIFORM_PREDICATE] = WS_REGISTER_UP0};
  int limit = kind == WS_SASS_REGISTER || kind == WS_SASS_UNIFORM ? WS_SASS_ZERO : WS_SASS_TRUE;
  if (number < 0 || number >= limit)
    return (WsRegisterRange){0};
  return (WsRegisterRange){bases[kind] + number, MIN(count, (unsigned)(limit - number)),
                           kind == WS_SASS_REGISTER ? slot : NO_SLOT};
}

static void add_read(WsInstruction *instruction, WsSassKind kind, int number, unsigned count, unsigned slot) {
  WsRegisterRange range = range_of(kind, number, count, MIN(slot, NO_SLOT));
  if (range.count && instruction->read_count < WS_MAX_READS)
    instruction->reads[instruction->read_count++] = range;
}

static void add_write(WsInstruction *instruction, WsSassKind kind, int number, unsigned count) {
  WsRegisterRange range = range_of(kind, number, count, 0);
  if (range.count && instruction->write_count < WS_MAX_WRITES)
    instruction->writes[instruction->write_count++] = range;
}

static unsigned count_results(const Decoder *decoder) {
  const WsSassOperand *operands = decoder->line->operands;
  unsigned total = decoder->line->operand_count, count = 0;
  if (decoder->opcode->result == WS_RESULT_NONE)
    return 0;
  /* A predicate that comes last is an input, as in VOTE.ANY P0, P1. */
  while (count < MIN(total, 2) && is_predicate(&operands[count]) && (count == 0 || count + 1 < total))
    count++;
  if (decoder->opcode->result == WS_RESULT_PREDICATE || count == total || !is_register(&operands[count]))
    return count;
  count++;
  bool two_groups =
      decoder->instruction->width == 32 || (decoder->opcode->span == WS_SPAN_TEXTURE && total > 3);
  if (two_groups && count < total && is_register(&operands[count]))
    count++;
  while (count + 1 < total && is_predicate(&operands[count]))
    count++;
  return count;
}

static bool is_tma(WsOp op) {
  return op >= WS_OP_TMA_LOAD && op <= WS_OP_TMA_PREFETCH;
}

/* The first operand of a TMA copy starts a run: shared address, mbarrier (loads), then the coordinates. */
static unsigned tma_run(const Decoder *decoder) {
  static const char *const ranks[] = {"1D", "2D", "3D", "4D", "5D"};
  for (unsigned i = 0; i < G_N_ELEMENTS(ranks); i++)
    if (ws_sass_has(decoder->line->modifiers, ranks[i]))
      return i + (decoder->instruction->op == WS_OP_TMA_LOAD ? 3 : 2);
  return 2;
}

static void read_address(const Decoder *decoder, const WsSassOperand *operand, unsigned slot) {
  WsInstruction *instruction = decoder->instruction;
  bool extended =
      ws_sass_has(decoder->line->modifiers, "E") && !(instruction->op == WS_OP_ASYNC_COPY && slot == 0);
  bool pair = ws_sass_has(operand->suffix, "64") || (extended && !ws_sass_has(operand->suffix, "U32"));
  unsigned uniforms = !is_tma(instruction->op) ? 1U + extended : slot == 0 ? tma_run(decoder) : 2;
  add_read(instruction, WS_SASS_REGISTER, operand->number, pair ? 2 : 1, slot);
  add_read(instruction, WS_SASS_UNIFORM, operand->uniform, uniforms, slot);
  add_read(instruction, WS_SASS_UNIFORM, operand->descriptor, 2, slot);
}

static void read_constant(WsInstruction *instruction, const WsSassOperand *operand, unsigned slot) {
  instruction->constant = (uint32_t)(operand->bank & 31) << 16 | (uint32_t)(operand->value & 0xffff);
  instruction->flags |= WS_FLAG_CONSTANT_OPERAND;
  add_read(instruction, WS_SASS_REGISTER, operand->number, 1, slot);
  add_read(instruction, WS_SASS_UNIFORM, operand->uniform, 1, slot);
}

/* P2R and R2P name all predicates as PR, and pick some with the mask that comes last. */
static void use_predicate_file(const Decoder *decoder, WsSassKind kind, bool written) {
  const WsSassOperand *last = &decoder->line->operands[decoder->line->operand_count - 1];
  unsigned all = (1U << PREDICATES) - 1, mask = last->kind == WS_SASS_INTEGER ? last->value & all : all;
  if (!mask)
    return;
  int first = __builtin_ctz(mask);
  if (written)
    add_write(decoder->instruction, kind, first, g_bit_storage(mask >> first));
  else
    add_read(decoder->instruction, kind, first, g_bit_storage(mask >> first), NO_SLOT);
}

static void read_name(const Decoder *decoder, WsSassText name, unsigned slot) {
  WsInstruction *instruction = decoder->instruction;
  if (ws_sass_is(name, "PR") || ws_sass_is(name, "UPR"))
    use_predicate_file(decoder, name.length == 2 ? WS_SASS_PREDICATE : WS_SASS_UNIFORM_PREDICATE,
                       decoder->opcode->result == WS_RESULT_NONE && slot == 0);
  else if (instruction->op == WS_OP_WGMMA && name.length > 3 &&
           g_ascii_strncasecmp(name.start, "gsb", 3) == 0)
    instruction->flags |= WS_FLAG_COMMIT;
  else if (name.length == 3 && g_ascii_strncasecmp(name.start, "SB", 2) == 0 && name.start[2] >= '0' &&
           name.start[2] <= '5')
    instruction->wait_counter = (uint8_t)(name.start[2] - '0');
}

/* Returns the slot of the next source. */
static unsigned read_source(const Decoder *decoder, const WsSassOperand *operand, unsigned slot) {
  WsInstruction *instruction = decoder->instruction;
  bool warpgroup = instruction->op == WS_OP_WGMMA;
  if (slot == 0 && (warpgroup ? is_register(operand)
                              : instruction->op == WS_OP_TC_MMA && ws_sass_is(operand->name, "tmem")))
    instruction->flags |= WS_FLAG_A_NOT_SHARED;
  switch (operand->kind) {
  case WS_SASS_PREDICATE:
  case WS_SASS_UNIFORM_PREDICATE: add_read(instruction, operand->kind, operand->number, 1, slot); return slot;
  case WS_SASS_REGISTER:
  case WS_SASS_UNIFORM: {
    bool pair = ws_sass_has(operand->suffix, "64") || ws_sass_has(operand->suffix, "F32x2");
    unsigned span = slot < NO_SLOT ? decoder->spans.sources[slot] : 1;
    add_read(instruction, operand->kind, operand->number, MAX(span, pair ? 2U : 1U), slot);
    break;
  }
  case WS_SASS_CONSTANT: read_constant(instruction, operand, slot); break;
  case WS_SASS_ADDRESS: read_address(decoder, operand, slot); break;
  case WS_SASS_DESCRIPTOR: {
    bool pair = ws_sass_is(operand->name, "gdesc") || ws_sass_is(operand->name, "desc");
    add_read(instruction, WS_SASS_UNIFORM, operand->uniform, warpgroup ? 4 : 1U + pair, slot);
    /* One descriptor of a wgmma stands for both A and B. */
    return warpgroup ? MAX(slot + 1, 2) : slot + 1;
  }
  case WS_SASS_NAME: read_name(decoder, operand->name, slot); break;
  default: break;
  }
  return slot + 1;
}

static int32_t first_integer(const WsSassLine *line) {
  for (unsigned i = 0; i < line->operand_count; i++)
    if (line->operands[i].kind == WS_SASS_INTEGER || line->operands[i].kind == WS_SASS_DECIMAL)
      return (int32_t)line->operands[i].value;
  return 0;
}

gboolean ws_decode_sass(const char *text, WsInstruction *instruction, GError **error) {
  WsSassLine line;
  if (!ws_sass_parse(text, &line, error))
    return FALSE;
  bool known = false;
  Decoder decoder = {
      .line = &line, .opcode = ws_opcode_find(line.opcode, &known), .instruction = instruction};
  *instruction = (WsInstruction){.pc = instruction->pc,
                                 .flags = known ? 0 : WS_FLAG_UNKNOWN,
                                 .control = instruction->control,
                                 .wait_counter = WS_NO_COUNTER,
                                 .immediate = first_integer(&line),
                                 .source_line = instruction->source_line,
                                 .source_file = instruction->source_file,
                                 .inlined_at = instruction->inlined_at,
                                 .text = text};
  decoder.spans = ws_decode_modifiers(decoder.opcode, line.modifiers, instruction);
  if (line.guarded)
    read_source(&decoder, &line.guard, NO_SLOT);
  unsigned results = count_results(&decoder);
  for (unsigned i = 0, slot = 0; i < line.operand_count; i++) {
    const WsSassOperand *operand = &line.operands[i];
    if (i < results)
      add_write(instruction, operand->kind, operand->number, is_register(operand) ? decoder.spans.result : 1);
    else
      slot = read_source(&decoder, operand, slot);
  }
  return TRUE;
}
