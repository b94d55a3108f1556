#include "tracer/emulator/operation.h"

#include "tracer/emulator/machine.h"

#include <stdio.h>

/* Beside those of the vector set. */
static const WsOpcodeSemantics *const FAMILIES[] = {ws_special_semantics,  ws_control_semantics,
                                                    ws_barrier_semantics,  ws_atomic_semantics,
                                                    ws_mbarrier_semantics, ws_copy_group_semantics,
                                                    ws_tma_semantics,      ws_tma_tensor_semantics,
                                                    ws_mma_semantics,      ws_wgmma_semantics,
                                                    ws_tcgen05_semantics,  ws_tmem_semantics,
                                                    ws_sampling_semantics, NULL};

#define NAME_OF(name, ...) #name,
static const char *const MODIFIER_NAMES[] = {WS_MODIFIERS(NAME_OF) NULL};
static const char *const FORMAT_NAMES[] = {WS_FORMATS(NAME_OF) NULL};
static const char *const COMPARISON_NAMES[] = {"F",   "LT",  "EQ",  "LE",  "GT",  "NE",  "GE", "NUM", "NAN",
                                               "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T",  NULL};
static const char *const ROUNDING_NAMES[] = {"RN", "RM", "RP", "RZ", "ROUND", "FLOOR", "CEIL", "TRUNC", NULL};
static const char *const PART_NAMES[] = {"H1_H0", "H0_H0", "H1_H1", "H0_H1", "H0_NH1", "F32", "LO_HI", NULL};
static const char *const BYTE_NAMES[] = {"B0", "B1", "B2", "B3", "H0", "", "H1", NULL};
static const char *const SCALE_NAMES[] = {"X1", "X2", "X4", "X8", "X16", NULL};
/* Suffixes that change no value, or that are read elsewhere. */
static const char *const PLAIN_SUFFIXES[] = {"reuse",   "SIGN",    "24",      "64",     "U32",     "ROW",
                                             "COL",     "F32x2",   "HI_LO",   "tnspA",  "tnspB",   "negA",
                                             "negB",    "A_KEEP",  "A_REUSE", "B_KEEP", "B_REUSE", "BUFFER0",
                                             "BUFFER1", "BUFFER2", "BUFFER3", NULL};

void ws_run_nothing(WsEmuWarp *warp G_GNUC_UNUSED, const WsEmuOp *op G_GNUC_UNUSED) {}

void ws_run_unsupported(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED) {
  ws_unsupported(warp, "this instruction");
}

/* .XORSIGN is written with |a| and |b|, but needs their signs. */
bool ws_prepare_extreme(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  if (!WS_HAS(op, XORSIGN))
    return true;
  bool magnitudes = op->sources[0].absolute && op->sources[1].absolute;
  op->sources[0].absolute = op->sources[1].absolute = false;
  return magnitudes;
}

static int index_in(const char *const *names, WsSassText word) {
  for (int i = 0; names[i]; i++)
    if (ws_sass_is(word, names[i]))
      return i;
  return -1;
}

static bool is_listed(const char *list, WsSassText word) {
  for (const char *at = list; *at; at += strspn(at, " ")) {
    size_t length = strcspn(at, " ");
    if (length == word.length && !g_ascii_strncasecmp(at, word.start, length))
      return true;
    at += length;
  }
  return false;
}

/* The row with the longest name that `spelling` starts with, if it is longer than that of `best`. */
static const WsOpcodeSemantics *find_row(const WsOpcodeSemantics *const *families, WsSassText spelling,
                                         uint32_t traits, const WsOpcodeSemantics *best) {
  for (; *families; families++) {
    for (const WsOpcodeSemantics *row = *families; row->name; row++) {
      size_t length = row->name[0] == spelling.start[0] ? strlen(row->name) : SIZE_MAX;
      if (length <= spelling.length && !strncmp(row->name, spelling.start, length) &&
          (length == spelling.length || spelling.start[length] == '.') && (row->traits & traits) == traits &&
          (!best || length > strlen(best->name)))
        best = row;
    }
  }
  return best;
}

/* 64x256x16, or 16816 and 884, where n is always 8. */
static bool read_shape(WsEmuOp *op, WsSassText word) {
  unsigned m, n, k;
  if (sscanf(word.start, "%3ux%3ux%3u", &m, &n, &k) != 3) { // NOLINT(cert-err34-c)
    m = word.start[0] == '8' ? 8 : 16;
    n = 8;
    if (sscanf(word.start, m == 8 ? "88%3u" : "168%3u", &k) != 1) // NOLINT(cert-err34-c)
      return false;
  }
  op->m = m;
  op->n = n;
  op->k = k;
  return m && n && k && n % 8 == 0 && n <= 256 && k <= 256;
}

static bool read_modifier(WsEmuOp *op, const WsOpcodeSemantics *row, WsSassText word) {
  const char *accepted = row->modifiers ? row->modifiers : "";
  bool listed = is_listed(accepted, word) || row->traits & WS_ANY_MODIFIER;
  int comparison = strstr(accepted, "<compare>") ? index_in(COMPARISON_NAMES, word) : -1;
  int rounding = strstr(accepted, "<round>") ? index_in(ROUNDING_NAMES, word) : -1;
  int format = index_in(FORMAT_NAMES, word), flag = index_in(MODIFIER_NAMES, word);
  if (comparison >= 0) {
    op->comparison = comparison;
  } else if (rounding >= 0) {
    op->rounding = rounding % 4;
  } else if (format > 0 && op->format_count < G_N_ELEMENTS(op->formats)) {
    op->formats[op->format_count++] = format;
    return listed || strstr(accepted, "<type>");
  } else if (!listed) {
    return strstr(accepted, "<shape>") && read_shape(op, word);
  } else if (flag >= 0) {
    op->modifiers[flag / 64] |= 1ULL << flag % 64;
  }
  return true;
}

static bool read_suffix(WsEmuOperand *operand, WsSassText suffix) {
  operand->narrow = ws_sass_has(suffix, "U32");
  for (WsSassText word; ws_sass_next_part(&suffix, &word);) {
    int part = index_in(PART_NAMES, word), byte = index_in(BYTE_NAMES, word),
        scale = index_in(SCALE_NAMES, word);
    if (part >= 0)
      operand->part = part;
    else if (byte >= 0 || scale >= 0)
      operand->shift = byte >= 0 ? byte % 4 * 8 : scale;
    else if (index_in(PLAIN_SUFFIXES, word) < 0)
      return false;
  }
  return true;
}

typedef struct {
  uint64_t encoding;
  WsResolve *resolve;
  const void *context;
} Decoding;

/* A label, a symbol, or what a relocation makes of them: "32@lo(name)", "32@hi((name + .L_x_1@srel))". */
static bool evaluate(const Decoding *decoding, WsSassText text, uint64_t *value) {
  g_autofree char *copy = g_strndup(text.start, text.length);
  bool low = g_str_has_prefix(copy, "32@lo"), high = g_str_has_prefix(copy, "32@hi");
  g_auto(GStrv) terms = g_strsplit_set(copy + (low || high ? 5 : 0), "()+ ", -1);
  bool relative = strstr(copy, "@srel") != NULL;
  for (char **term = terms; *term; term++) {
    /* A label's address already includes its function's. */
    if (!**term || (relative && !g_str_has_suffix(*term, "@srel")) || !strcmp(*term, "fun@fdesc"))
      continue;
    (*term)[strcspn(*term, "@")] = '\0';
    uint64_t address = g_ascii_strtoull(*term, NULL, 0);
    if (!g_ascii_isdigit(**term) &&
        !(decoding->resolve && decoding->resolve(decoding->context, *term, &address)))
      return false;
    *value += address;
  }
  *value = high ? *value >> 32 : low ? (uint32_t)*value : *value;
  return true;
}

static bool read_operand(const Decoding *decoding, const WsSassOperand *from, WsEmuOperand *operand) {
  *operand = (WsEmuOperand){.value = (uint64_t)from->value,
                            .number = from->number < 0 ? WS_SASS_ZERO : from->number,
                            .uniform = from->uniform < 0 ? WS_SASS_ZERO : from->uniform,
                            .bank = from->bank,
                            .negate = from->negate,
                            .absolute = from->absolute,
                            .invert = from->invert};
  switch (from->kind) {
  case WS_SASS_REGISTER: operand->kind = WS_OPERAND_REGISTER; break;
  case WS_SASS_UNIFORM: operand->kind = WS_OPERAND_UNIFORM; break;
  case WS_SASS_DESCRIPTOR: operand->kind = WS_OPERAND_ADDRESS; break;
  case WS_SASS_DECIMAL:
    /* The same 32 bits are a float, the upper half of a double, or two halves. */
    operand->value = decoding->encoding ? decoding->encoding >> 32 : ws_float_bits((float)from->real);
    operand->decimal = true;
    return true;
  case WS_SASS_CONSTANT:
  case WS_SASS_ADDRESS:
    operand->kind = from->kind == WS_SASS_CONSTANT ? WS_OPERAND_CONSTANT : WS_OPERAND_ADDRESS;
    if (from->bank >= WS_CONSTANT_BANKS || (from->kind == WS_SASS_CONSTANT && from->descriptor >= 0) ||
        (from->name.length && !evaluate(decoding, from->name, &operand->value)))
      return false;
    break;
  case WS_SASS_LABEL: return evaluate(decoding, from->name, &operand->value);
  case WS_SASS_NAME:
    if (memchr(from->name.start, '@', from->name.length))
      return evaluate(decoding, from->name, &operand->value);
    /* B3 and the like stand for their number. */
    operand->value = g_ascii_strtoull(from->name.start + 1, NULL, 10);
    return true;
  default: break;
  }
  return read_suffix(operand, from->suffix);
}

static WsPredicate read_predicate(const WsSassOperand *from) {
  return (WsPredicate){from->number + (from->kind == WS_SASS_UNIFORM_PREDICATE ? WS_UP0 : 0), from->invert};
}

static bool is_predicate(const WsSassOperand *operand) {
  return operand->kind == WS_SASS_PREDICATE || operand->kind == WS_SASS_UNIFORM_PREDICATE;
}

static bool read_condition(const Decoding *decoding, const WsSassOperand *from, WsEmuOp *op) {
  if (op->condition_count == WS_MAX_CONDITIONS)
    return false;
  uint8_t spare = WS_MAX_SOURCES - 1 - op->condition_count;
  op->conditions[op->condition_count++] =
      is_predicate(from) ? read_predicate(from) : (WsPredicate){spare, false, true};
  return is_predicate(from) || read_operand(decoding, from, &op->sources[spare]);
}

static bool read_operands(const Decoding *decoding, const WsSassLine *line, uint32_t traits, WsEmuOp *op) {
  unsigned results = 0, max_results = traits & WS_NO_RESULT ? 0 : traits & WS_ONE_RESULT ? 1 : 2;
  bool needs_destination = traits & WS_WRITES;
  for (unsigned i = 0; i < line->operand_count; i++) {
    const WsSassOperand *from = &line->operands[i];
    if (is_predicate(from) && !op->source_count && results < max_results) {
      unsigned number = read_predicate(from).number;
      op->results[results++] = number % 8 == WS_PT || number > WS_UPT ? WS_PREDICATE_SINK : number;
    } else if (is_predicate(from) || ws_sass_has(from->suffix, "SIGN")) {
      if (!read_condition(decoding, from, op))
        return false;
    } else {
      if (op->source_count == WS_MAX_SOURCES)
        return false;
      if (!read_operand(decoding, from,
                        needs_destination ? &op->destination : &op->sources[op->source_count++]))
        return false;
      needs_destination = false;
      i += traits & WS_PAIRED && from->kind == WS_SASS_DECIMAL;
    }
  }
  return true;
}

uint32_t ws_operation_decode(WsEmuOp *op, const char *text, uint64_t encoding, const WsVectorSet *set,
                             WsResolve *resolve, const void *context) {
  *op = (WsEmuOp){.run = ws_run_unsupported,
                  .guard = {WS_PT},
                  .results = {WS_PREDICATE_SINK, WS_PREDICATE_SINK},
                  .conditions = {{WS_PT, true}, {WS_PT, true}, {WS_PT, true}, {WS_PT, true}},
                  .destination = {.kind = WS_OPERAND_REGISTER, .number = WS_SASS_ZERO},
                  .text = text};
  WsSassLine line;
  if (!ws_sass_parse(text, &line, NULL))
    return 0;
  if (line.guarded)
    op->guard = read_predicate(&line.guard);
  WsSassText rest = {line.opcode.start, line.opcode.length + line.modifiers.length};
  const WsOpcodeSemantics *vector_row = find_row(set->families, rest, 0, NULL);
  const WsOpcodeSemantics *row = find_row(FAMILIES, rest, 0, vector_row);
  if (!row && rest.start[0] == 'U') {
    rest = (WsSassText){rest.start + 1, rest.length - 1};
    vector_row = find_row(set->families, rest, WS_ALSO_UNIFORM, NULL);
    row = find_row(FAMILIES, rest, WS_ALSO_UNIFORM, vector_row);
  }
  if (!row)
    return 0;
  rest = (WsSassText){rest.start + strlen(row->name), rest.length - (unsigned)strlen(row->name)};
  for (WsSassText word; ws_sass_next_part(&rest, &word);)
    if (!read_modifier(op, row, word))
      return 0;
  if (row->run != ws_run_nothing &&
      !read_operands(&(Decoding){encoding, resolve, context}, &line, row->traits, op))
    return 0;
  op->variant = row->variant;
  op->run = row->run;
  if (row->prepare && !row->prepare(op, &line))
    op->run = ws_run_unsupported;
  op->computes |= op->run == ws_run_nothing ||
                  (row == vector_row && !(row->traits & WS_ACCESSES) && op->run != ws_run_unsupported);
  return row->traits;
}
