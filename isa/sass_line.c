#include "isa/sass_line.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

static WsSassText span(const char *start, const char *end) {
  return (WsSassText){start, (unsigned)(end - start)};
}

bool ws_sass_is(WsSassText text, const char *word) {
  return strlen(word) == text.length && (!text.length || !g_ascii_strncasecmp(text.start, word, text.length));
}

bool ws_sass_has(WsSassText dotted, const char *word) {
  size_t length = strlen(word);
  for (size_t at = 0; at + length < dotted.length; at++) {
    size_t after = at + 1 + length;
    if (dotted.start[at] == '.' && (after == dotted.length || dotted.start[after] == '.') &&
        !g_ascii_strncasecmp(dotted.start + at + 1, word, length))
      return true;
  }
  return false;
}

bool ws_sass_next_part(WsSassText *dotted, WsSassText *part) {
  if (!dotted->length)
    return false;
  const char *start = dotted->start + 1, *end = dotted->start + dotted->length;
  const char *dot = memchr(start, '.', (size_t)(end - start));
  *part = span(start, dot ? dot : end);
  *dotted = span(dot ? dot : end, end);
  return true;
}

static const char *skip_spaces(const char *at) {
  while (g_ascii_isspace(*at))
    at++;
  return at;
}

static const char *skip_word(const char *at, bool dots) {
  while (g_ascii_isalnum(*at) || *at == '_' || (dots && *at == '.'))
    at++;
  return at;
}

/* Past the parenthesis that closes the one at `at`; NULL if none does. */
static const char *skip_parentheses(const char *at) {
  for (int depth = 0; *at; at++) {
    depth += (*at == '(') - (*at == ')');
    if (!depth)
      return at + 1;
  }
  return NULL;
}

static bool at_end(const char *at) {
  return !*at || *at == ';' || (at[0] == '/' && (at[1] == '*' || at[1] == '/')) ||
         (at[0] == '(' && at[1] == '*');
}

/* Sets kind and number if `word` names a register or a predicate. */
static bool read_register(WsSassText word, WsSassKind *kind, int *number) {
  bool uniform = word.length && g_ascii_toupper(word.start[0]) == 'U';
  if (word.length < 2U + uniform || word.length > 4U + uniform)
    return false;
  char file = g_ascii_toupper(word.start[uniform]);
  WsSassText digits = span(word.start + uniform + 1, word.start + word.length);
  if (file != 'R' && file != 'P')
    return false;
  int last = file == 'R' ? WS_SASS_ZERO : WS_SASS_TRUE, value = 0;
  if (ws_sass_is(digits, file == 'R' ? "Z" : "T")) {
    value = last;
  } else {
    for (unsigned i = 0; i < digits.length; i++) {
      if (!g_ascii_isdigit(digits.start[i]))
        return false;
      value = value * 10 + digits.start[i] - '0';
    }
  }
  if (value > last)
    return false;
  *kind = file == 'R' ? (uniform ? WS_SASS_UNIFORM : WS_SASS_REGISTER)
                      : (uniform ? WS_SASS_UNIFORM_PREDICATE : WS_SASS_PREDICATE);
  *number = value;
  return true;
}

static bool is_hexadecimal(const char *at) {
  return at[0] == '0' && g_ascii_tolower(at[1]) == 'x';
}

/* Reads "[R2.64+UR4+-0x10]", whose bracket is at `at`. Returns what follows it, or NULL. */
static const char *read_brackets(const char *at, WsSassOperand *operand) {
  bool minus = false;
  for (at = skip_spaces(at + 1); *at != ']'; at = skip_spaces(at)) {
    WsSassKind kind;
    int number;
    const char *end = skip_word(at, false);
    if (*at == '+' || *at == '-') {
      minus = *at++ == '-';
    } else if (g_ascii_isdigit(*at)) {
      uint64_t value = g_ascii_strtoull(at, (char **)&at, is_hexadecimal(at) ? 16 : 10);
      operand->value = (int64_t)((uint64_t)operand->value + (minus ? -value : value));
    } else if (*at == '`' && at[1] == '(' && (end = skip_parentheses(at + 1))) {
      operand->name = span(at + 2, end - 1);
      at = end;
    } else if (end && read_register(span(at, end), &kind, &number) && kind <= WS_SASS_UNIFORM) {
      at = skip_word(end, true);
      *(kind == WS_SASS_REGISTER ? &operand->number : &operand->uniform) = number;
      if (kind == WS_SASS_REGISTER || !operand->suffix.length)
        operand->suffix = span(end, at);
    } else {
      return NULL;
    }
  }
  return at + 1;
}

/* Everything with brackets; `prefix` stands before the first, which is at `at`. */
static const char *read_bracketed(WsSassText prefix, const char *at, WsSassOperand *operand) {
  operand->kind = prefix.length ? WS_SASS_DESCRIPTOR : WS_SASS_ADDRESS;
  if (!(at = read_brackets(at, operand)))
    return NULL;
  bool constant = ws_sass_is(prefix, "c") || ws_sass_is(prefix, "cx");
  const char *second = constant ? skip_spaces(at) : at;
  if (prefix.length && *second == '[') {
    operand->kind = constant ? WS_SASS_CONSTANT : WS_SASS_ADDRESS;
    operand->bank = (int)(operand->value & 0xff);
    operand->descriptor = operand->uniform;
    operand->uniform = WS_SASS_NONE;
    operand->value = 0;
    return read_brackets(second, operand);
  }
  if (prefix.length)
    operand->name = prefix;
  return at;
}

static const char *read_number(const char *at, WsSassOperand *operand) {
  char *end;
  bool minus = operand->negate;
  operand->negate = false;
  if (is_hexadecimal(at)) {
    uint64_t value = g_ascii_strtoull(at, &end, 16);
    operand->kind = WS_SASS_INTEGER;
    operand->value = (int64_t)(minus ? -value : value);
    return end;
  }
  operand->kind = WS_SASS_DECIMAL;
  operand->real = g_ascii_strtod(at, &end) * (minus ? -1 : 1);
  operand->value = fabs(operand->real) < 0x1p62 ? (int64_t)operand->real : 0;
  return end;
}

static const char *read_named(const char *at, WsSassOperand *operand) {
  const char *end = skip_word(at, false);
  WsSassText word = span(at, end);
  if (*end == '[')
    return read_bracketed(word, end, operand);
  if (read_register(word, &operand->kind, &operand->number))
    return end;
  if (ws_sass_is(word, "INF") || ws_sass_is(word, "QNAN") || ws_sass_is(word, "SNAN") ||
      ws_sass_is(word, "NAN")) {
    operand->kind = WS_SASS_DECIMAL;
    operand->real = copysign(ws_sass_is(word, "INF") ? INFINITY : NAN, operand->negate ? -1 : 1);
    operand->negate = false;
    operand->name = word;
    return end;
  }
  end = skip_word(at, true);
  if (*end == '@' && *(end = skip_word(end + 1, false)) == '(')
    end = skip_parentheses(end);
  if (!end || end == at)
    return NULL;
  operand->kind = WS_SASS_NAME;
  operand->name = span(at, end);
  return end;
}

/* Digits also start names such as 2D and 32@lo(x). */
static bool starts_number(const char *at) {
  char *end;
  if (!g_ascii_isdigit(*at) || is_hexadecimal(at))
    return g_ascii_isdigit(*at);
  g_ascii_strtod(at, &end);
  return !g_ascii_isalpha(*end) && *end != '@';
}

static const char *read_suffix(const char *at, WsSassOperand *operand) {
  if (*at != '.')
    return at;
  WsSassText suffix = span(at, skip_word(at, true));
  operand->reuse |= ws_sass_has(suffix, "reuse");
  if (!operand->suffix.length || !ws_sass_is(suffix, ".reuse"))
    operand->suffix = suffix;
  return at + suffix.length;
}

static const char *read_operand(const char *at, WsSassOperand *operand) {
  *operand = (WsSassOperand){.number = WS_SASS_NONE, .uniform = WS_SASS_NONE, .descriptor = WS_SASS_NONE};
  for (; *at && strchr("+-!~|", *at); at++) {
    operand->negate |= *at == '-';
    operand->invert |= *at == '!' || *at == '~';
    operand->absolute |= *at == '|';
  }
  if (at[0] == '`' && at[1] == '(') {
    const char *end = skip_parentheses(at + 1);
    operand->kind = WS_SASS_LABEL;
    if (end)
      operand->name = span(at + 2, end - 1);
    return end;
  }
  if (*at == '{') {
    const char *end = strchr(at, '}');
    operand->kind = WS_SASS_NAME;
    if (end)
      operand->name = span(at, ++end);
    return end;
  }
  at = starts_number(at) ? read_number(at, operand) : read_named(at, operand);
  if (!at)
    return NULL;
  at = read_suffix(at, operand);
  return operand->absolute && *at == '|' ? read_suffix(at + 1, operand) : at;
}

gboolean ws_sass_parse(const char *text, WsSassLine *line, GError **error) {
  const char *at = skip_spaces(text);
  line->operand_count = 0;
  line->guarded = *at == '@';
  if (line->guarded) {
    at = read_operand(at + 1, &line->guard);
    if (!at || (line->guard.kind != WS_SASS_PREDICATE && line->guard.kind != WS_SASS_UNIFORM_PREDICATE))
      return ws_fail(error, WS_ERROR_INPUT, "expected a predicate such as @P0 or @!P0 in '%.200s'", text);
    at = skip_spaces(at);
  }
  if (!g_ascii_isalpha(*at))
    return ws_fail(error, WS_ERROR_INPUT, "expected an opcode in '%.200s'", text);
  const char *dot = skip_word(at, false), *end = skip_word(dot, true);
  line->opcode = span(at, dot);
  line->modifiers = span(dot, end);
  for (at = skip_spaces(end); !at_end(at); at = skip_spaces(*at == ',' ? at + 1 : at)) {
    if (line->operand_count == WS_SASS_MAX_OPERANDS)
      return ws_fail(error, WS_ERROR_INPUT, "more than %d operands in '%.200s'", WS_SASS_MAX_OPERANDS, text);
    end = read_operand(at, &line->operands[line->operand_count++]);
    if (!end)
      return ws_fail(error, WS_ERROR_INPUT, "cannot read the operand at '%.40s' in '%.200s'", at, text);
    at = skip_spaces(end);
  }
  return TRUE;
}
