#include "isa/listed.h"

#include "isa/modifiers.h"

#define RZ (WS_REGISTER_R0 + WS_SASS_ZERO)
#define URZ (WS_REGISTER_UR0 + WS_SASS_ZERO)
#define NONE 0U /* R0 is never a guess */
#define CARRY (WS_REGISTER_P0 + 6)
#define CARRY_REACH 24

/* Guessed registers that have been written and not yet read, oldest first. They are handed out in turn. */
typedef struct {
  unsigned first, size;
  unsigned written, read;
} PendingPredicates;

/* An instruction with what the rules have added to it. */
typedef struct {
  const WsListed *listed;
  const WsOpcode *opcode;
  WsSassText modifiers;
  WsOp op;
  unsigned result;
  bool has_result;
  const uint16_t *sources;
  unsigned source_count;
  unsigned guard, predicate_out, predicate_in, uniform_in;
  bool constant, commit;
} Guess;

static unsigned write_next(PendingPredicates *pending) {
  pending->read = MAX(pending->read + pending->size, pending->written + 1) - pending->size;
  return pending->first + pending->written++ % pending->size;
}

static unsigned newest(const PendingPredicates *pending) {
  return pending->written ? pending->first + (pending->written - 1) % pending->size : NONE;
}

/* The compiler hoists producers above their consumers in order, so the oldest unread one is the best match.
 */
static unsigned read_oldest(PendingPredicates *pending) {
  return pending->read < pending->written ? pending->first + pending->read++ % pending->size
                                          : newest(pending);
}

static bool is_named(const Guess *guess, const char *name) {
  return g_str_equal(guess->opcode->name, name);
}

static bool has(const Guess *guess, const char *modifier) {
  return ws_sass_has(guess->modifiers, modifier);
}

static bool is_uniform(const Guess *guess) {
  return guess->op == WS_OP_UNIFORM || is_named(guess, "S2UR") || is_named(guess, "LDCU");
}

/* The tracer calls the first operand the destination if it is a register, and all others sources. */
static Guess sort_operands(const WsListed *listed) {
  unsigned length = (unsigned)strcspn(listed->opcode, ".");
  bool known = false;
  Guess guess = {.listed = listed,
                 .opcode = ws_opcode_find((WsSassText){listed->opcode, length}, &known),
                 .modifiers = {listed->opcode + length, (unsigned)strlen(listed->opcode) - length},
                 .sources = listed->registers,
                 .source_count = listed->result_count + listed->source_count};
  WsInstruction decoded = {0};
  ws_decode_modifiers(guess.opcode, guess.modifiers, &decoded);
  guess.op = decoded.op;
  bool after_predicate = is_named(&guess, "SHFL") || is_named(&guess, "LOP3") || is_named(&guess, "MATCH") ||
                         guess.op == WS_OP_ATOMIC || (guess.op == WS_OP_LOAD && guess.source_count > 1);
  if (guess.source_count && guess.opcode->result != WS_RESULT_NONE &&
      (listed->result_count
           ? guess.opcode->result == WS_RESULT_VALUE || listed->registers[0] >= WS_REGISTER_P0
           : after_predicate)) {
    guess.has_result = true;
    guess.result = *guess.sources++;
    guess.source_count--;
  }
  return guess;
}

static void guess_carry(Guess *code, size_t at) {
  for (size_t i = at; i-- > 0 && at - i <= CARRY_REACH;) {
    bool adds = is_named(&code[i], "IADD3") || (is_named(&code[i], "LEA") && !has(&code[i], "HI"));
    if (adds && code[i].has_result && code[i].result + 1 == code[at].result) {
      code[i].predicate_out = code[at].predicate_in = CARRY;
      return;
    }
  }
}

static void guess_predicates(Guess *code, size_t at, PendingPredicates *predicates) {
  Guess *guess = &code[at];
  bool jumps = is_named(guess, "BRA") || guess->op == WS_OP_EXIT;
  if (jumps && (guess->listed->ever_off || predicates->read < predicates->written))
    guess->guard = newest(predicates);
  else if (guess->listed->ever_off && guess->result != RZ)
    guess->guard = read_oldest(predicates);
  if (jumps)
    predicates->read = predicates->written;
  if (is_uniform(guess))
    return;
  bool combines = guess->opcode->result == WS_RESULT_PREDICATE && (has(guess, "OR") || has(guess, "EX"));
  if (combines || is_named(guess, "SEL") || is_named(guess, "FSEL"))
    guess->predicate_in = read_oldest(predicates);
  else if (has(guess, "X") && guess->has_result)
    guess_carry(code, at);
  bool tests = (guess->opcode->result == WS_RESULT_PREDICATE && !guess->has_result) ||
               guess->op == WS_OP_MBARRIER_WAIT || (is_named(guess, "LOP3") && !guess->listed->result_count);
  if (tests && guess->op != WS_OP_SET_REGISTERS)
    guess->predicate_out = write_next(predicates);
}

static bool lacks_operand(const Guess *guess) {
  /* The immediate of these is a truth table or a shift, which takes no register's place. */
  bool extra = is_named(guess, "LOP3") || is_named(guess, "LEA");
  return guess->source_count + (guess->listed->immediate && !extra) < guess->opcode->sources;
}

static void guess_missing_operand(Guess *guess, unsigned arch, bool lists_uniforms,
                                  PendingPredicates *uniforms) {
  if (guess->op == WS_OP_CONSTANT || is_named(guess, "ULDC")) {
    guess->constant = true;
  } else if (lacks_operand(guess)) {
    if (uniforms->read < uniforms->written)
      guess->uniform_in = read_oldest(uniforms);
    else /* From sm_90 on the compiler loads constants into registers first. */
      guess->constant = arch < 90 && !is_uniform(guess);
  }
  bool loads = is_named(guess, "S2UR") || is_named(guess, "R2UR") || (guess->constant && !has(guess, "64"));
  if (loads && is_uniform(guess) && !lists_uniforms) {
    guess->has_result = true;
    guess->result = write_next(uniforms);
  }
}

/* Where the trace does not say, the last wgmma before a wait or a fence is taken to close its group. */
static void guess_commits(Guess *code, size_t count) {
  bool closes = true;
  for (size_t i = count; i-- > 0;) {
    if (code[i].op == WS_OP_WGMMA)
      code[i].commit = code[i].listed->commit < 0 ? closes : code[i].listed->commit;
    closes = is_named(&code[i], "WARPGROUP") || (closes && code[i].op != WS_OP_WGMMA);
  }
}

void ws_append_register(GString *text, unsigned number) {
  static const struct {
    unsigned first;
    const char *prefix;
  } files[] = {
      {WS_REGISTER_UP0, "UP"}, {WS_REGISTER_P0, "P"}, {WS_REGISTER_UR0, "UR"}, {WS_REGISTER_R0, "R"}};
  size_t file = 0;
  while (number < files[file].first)
    file++;
  g_string_append(text, files[file].prefix);
  if (number == RZ || number == URZ)
    g_string_append_c(text, 'Z');
  else
    g_string_append_printf(text, "%u", number - files[file].first);
}

static void add_operand(GString *text, const char *before, unsigned number, const char *after) {
  g_string_append(text, before);
  ws_append_register(text, number);
  g_string_append_printf(text, "%s, ", after);
}

static void add_guess(GString *text, unsigned number) {
  if (number != NONE)
    add_operand(text, "", number, "");
}

static void add_constant(GString *text, const Guess *guess, unsigned arch) {
  /* A kernel starts by loading its stack pointer; most other constants are its parameters. */
  bool stack = guess->has_result && guess->result == 1 && guess->listed->pc <= 0x10;
  unsigned offset = arch >= 100 ? 0x380 : stack ? 0x28 : arch >= 90 ? 0x210 : 0x160;
  g_string_append(text, "c[0x0][");
  if (guess->op == WS_OP_CONSTANT && guess->source_count && guess->sources[0] < RZ)
    g_string_append_printf(text, "R%u+", guess->sources[0]);
  g_string_append_printf(text, "0x%x], ", offset);
}

static void add_sources(GString *text, const Guess *guess) {
  WsOp op = guess->op;
  bool mbarrier = guess->opcode->op == WS_OP_MBARRIER_ARRIVE || op == WS_OP_ASYNC_ARRIVE || op == WS_OP_CLAIM;
  bool memory =
      (op == WS_OP_LOAD || op == WS_OP_STORE || op == WS_OP_ATOMIC) && guess->opcode->span != WS_SPAN_TEXTURE;
  unsigned addresses = op == WS_OP_ASYNC_COPY ? 2 : memory || mbarrier;
  /* An address in uniform registers is listed as R0. */
  if (op == WS_OP_CONSTANT || g_str_has_prefix(guess->opcode->name, "UTMA") ||
      g_str_has_prefix(guess->opcode->name, "UBLK"))
    return;
  for (unsigned i = 0; i < MIN(guess->source_count, WS_MAX_LISTED - 1); i++) {
    unsigned number = mbarrier && i == 0 && guess->sources[i] == 0 ? URZ : guess->sources[i];
    bool address = i < addresses && number < WS_REGISTER_P0;
    if (op == WS_OP_WGMMA &&
        i == (guess->source_count > 1 && guess->sources[0] != guess->result && guess->sources[0] < RZ))
      g_string_append(text, "gdesc[URZ], ");
    add_operand(text, address ? "[" : "", number, address ? "]" : "");
  }
}

static char *spell(const Guess *guess, unsigned arch) {
  GString *text = g_string_new(NULL);
  if (guess->guard != NONE) {
    ws_append_register(g_string_append_c(text, '@'), guess->guard);
    g_string_append_c(text, ' ');
  }
  g_string_append_c(g_string_append(text, guess->listed->opcode), ' ');
  if (guess->predicate_out != CARRY)
    add_guess(text, guess->predicate_out);
  if (guess->has_result)
    add_operand(text, "", guess->result, "");
  else if (guess->opcode->result == WS_RESULT_VALUE && guess->predicate_out == NONE)
    add_operand(text, "", is_uniform(guess) ? URZ : RZ, "");
  if (guess->predicate_out == CARRY)
    add_guess(text, CARRY);
  if (guess->opcode->result == WS_RESULT_PREDICATE && guess->predicate_out != NONE &&
      guess->opcode->op != WS_OP_SFU)
    g_string_append(text, "PT, ");
  /* What is missing of a multiply-add is nearly always its multiplier, so the last register is its addend. */
  Guess front = *guess;
  bool gap = guess->opcode->span == WS_SPAN_WIDE && guess->source_count == 2 && !has(guess, "MOV");
  front.source_count -= gap;
  add_sources(text, &front);
  add_guess(text, guess->uniform_in);
  if (guess->constant)
    add_constant(text, guess, arch);
  if (guess->op == WS_OP_ASYNC_WAIT || guess->op == WS_OP_WGMMA_WAIT || guess->commit)
    g_string_append(text, guess->op == WS_OP_ASYNC_WAIT ? "SB0, " : "gsb0, ");
  int64_t immediate = guess->listed->immediate;
  if (gap && !immediate && !guess->constant && guess->uniform_in == NONE)
    add_guess(text, URZ);
  if (immediate || guess->op == WS_OP_ASYNC_WAIT || guess->op == WS_OP_WGMMA_WAIT)
    g_string_append_printf(text, "%s0x%" G_GINT64_MODIFIER "x, ", immediate < 0 ? "-" : "",
                           immediate < 0 ? -(uint64_t)immediate : (uint64_t)immediate);
  if (gap)
    add_operand(text, "", guess->sources[1], "");
  add_guess(text, guess->predicate_in);
  return g_string_free(g_string_truncate(text, text->len - (g_str_has_suffix(text->str, ", ") ? 2 : 1)),
                       FALSE);
}

char **ws_listed_spell(unsigned arch, const WsListed *const *code, size_t count) {
  g_autofree Guess *guesses = g_new(Guess, count + 1);
  bool lists_uniforms = false, lists_predicates = false;
  for (size_t i = 0; i < count; i++) {
    guesses[i] = sort_operands(code[i]);
    for (int r = 0; r < code[i]->result_count + code[i]->source_count; r++) {
      lists_uniforms |= code[i]->registers[r] >= WS_REGISTER_UR0 && code[i]->registers[r] < WS_REGISTER_P0;
      lists_predicates |= code[i]->registers[r] >= WS_REGISTER_P0;
    }
  }
  PendingPredicates predicates = {WS_REGISTER_P0, 6}, uniforms = {WS_REGISTER_UR0 + 4, 16};
  for (size_t i = 0; i < count; i++) {
    if (!lists_predicates)
      guess_predicates(guesses, i, &predicates);
    guess_missing_operand(&guesses[i], arch, lists_uniforms, &uniforms);
  }
  guess_commits(guesses, count);
  char **texts = g_new0(char *, count + 1);
  for (size_t i = 0; i < count; i++)
    texts[i] = spell(&guesses[i], arch);
  return texts;
}
