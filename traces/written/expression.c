#include "traces/written/expression.h"

#include "base/error.h"
#include "base/mix.h"

/* X(name, spelling, precedence as in C, value of a and b). A spelling comes before those that it starts with.
 */
// clang-format off
#define OPERATORS(X) \
  X(EITHER, "||", 1, a || b) \
  X(BOTH, "&&", 2, a && b) \
  X(OR, "|", 3, a | b) \
  X(XOR, "^", 4, a ^ b) \
  X(AND, "&", 5, a & b) \
  X(EQUAL, "==", 6, a == b) \
  X(UNEQUAL, "!=", 6, a != b) \
  X(LEFT, "<<", 8, (uint64_t)a << (b & 63)) \
  X(RIGHT, ">>", 8, a >> (b & 63)) \
  X(AT_MOST, "<=", 7, a <= b) \
  X(AT_LEAST, ">=", 7, a >= b) \
  X(LESS, "<", 7, a < b) \
  X(MORE, ">", 7, a > b) \
  X(ADD, "+", 9, (uint64_t)a + (uint64_t)b) \
  X(SUBTRACT, "-", 9, (uint64_t)a - (uint64_t)b) \
  X(MULTIPLY, "*", 10, (uint64_t)a * (uint64_t)b) \
  X(DIVIDE, "/", 10, b == 0 || b == -1 ? (int64_t)-(uint64_t)a : a / b) \
  X(REMAINDER, "%", 10, b == 0 || b == -1 ? 0 : a % b)
// clang-format on

#define OPERATOR_KIND(name, spelling, precedence, value) name,
typedef enum { OPERATORS(OPERATOR_KIND) CONSTANT, VARIABLE, RANDOM } TermKind;

#define OPERATOR_ROW(name, spelling, precedence, value) {spelling, precedence},
static const struct {
  const char *spelling;
  int precedence;
} operators[] = {OPERATORS(OPERATOR_ROW)};

typedef struct {
  TermKind kind;
  int64_t value;
} Term;

struct WsExpression {
  unsigned count;
  Term terms[]; /* in postfix order */
};

typedef struct {
  const char *next;
  WsNameResolver *resolve;
  void *data;
  GError **error;
  unsigned count, depth;
  Term terms[WS_MAX_EXPRESSION_TERMS];
} ExpressionParser;

static gboolean fail_too_long(ExpressionParser *parser) {
  return ws_fail(parser->error, WS_ERROR_INPUT, "an expression has at most %d terms; name parts of it first",
                 WS_MAX_EXPRESSION_TERMS);
}

static gboolean fail_expecting(ExpressionParser *parser, const char *wanted) {
  return *parser->next
             ? ws_fail(parser->error, WS_ERROR_INPUT, "expected %s at '%.40s'", wanted, parser->next)
             : ws_fail(parser->error, WS_ERROR_INPUT, "expected %s, but the expression ends", wanted);
}

static gboolean emit(ExpressionParser *parser, TermKind kind, int64_t value) {
  if (parser->count == WS_MAX_EXPRESSION_TERMS)
    return fail_too_long(parser);
  parser->terms[parser->count++] = (Term){kind, value};
  return TRUE;
}

static bool peek(ExpressionParser *parser, const char *text) {
  while (g_ascii_isspace(*parser->next))
    parser->next++;
  return g_ascii_strncasecmp(parser->next, text, strlen(text)) == 0;
}

static bool take(ExpressionParser *parser, const char *text) {
  bool found = peek(parser, text);
  parser->next += found ? strlen(text) : 0;
  return found;
}

static gboolean parse_number(ExpressionParser *parser) {
  char *end = NULL;
  guint64 value = g_ascii_strtoull(parser->next, &end, peek(parser, "0x") ? 16 : 10);
  parser->next = end;
  unsigned shift = take(parser, "KiB") ? 10 : take(parser, "MiB") ? 20 : take(parser, "GiB") ? 30 : 0;
  if (value > (guint64)G_MAXINT64 >> shift)
    return ws_fail(parser->error, WS_ERROR_INPUT, "a number does not fit in 64 bits");
  return emit(parser, CONSTANT, (int64_t)(value << shift));
}

static gboolean parse_operations(ExpressionParser *parser, int least_precedence);

static gboolean parse_parenthesised(ExpressionParser *parser) {
  return parse_operations(parser, 0) && (take(parser, ")") || fail_expecting(parser, "')'"));
}

static gboolean parse_name(ExpressionParser *parser) {
  size_t length = strspn(parser->next, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
  g_autofree char *name = g_ascii_strdown(parser->next, (gssize)length);
  parser->next += length;
  if (g_str_equal(name, "random") && take(parser, "("))
    return parse_parenthesised(parser) && emit(parser, RANDOM, 0);
  WsNamedValue operand;
  return parser->resolve(name, &operand, parser->data, parser->error) &&
         emit(parser, operand.variable ? VARIABLE : CONSTANT, operand.value);
}

static gboolean parse_operand(ExpressionParser *parser) {
  if (take(parser, "-"))
    return emit(parser, CONSTANT, 0) && parse_operand(parser) && emit(parser, SUBTRACT, 0);
  if (take(parser, "("))
    return parse_parenthesised(parser);
  if (g_ascii_isdigit(*parser->next))
    return parse_number(parser);
  if (g_ascii_isalpha(*parser->next) || *parser->next == '_')
    return parse_name(parser);
  return fail_expecting(parser, "a whole number or a name");
}

static gboolean parse_operations(ExpressionParser *parser, int least_precedence) {
  if (++parser->depth > WS_MAX_EXPRESSION_TERMS)
    return fail_too_long(parser);
  if (!parse_operand(parser))
    return FALSE;
  for (;;) {
    TermKind kind = 0;
    while (kind < CONSTANT && !peek(parser, operators[kind].spelling))
      kind++;
    if (kind == CONSTANT || operators[kind].precedence < least_precedence)
      break;
    take(parser, operators[kind].spelling);
    if (!parse_operations(parser, operators[kind].precedence + 1) || !emit(parser, kind, 0))
      return FALSE;
  }
  parser->depth--;
  return TRUE;
}

WsExpression *ws_expression_parse(const char *text, WsNameResolver *resolve, void *data, GError **error) {
  ExpressionParser parser = {text, resolve, data, error};
  if (!parse_operations(&parser, 0) || (*parser.next && !fail_expecting(&parser, "an operator")))
    return NULL;
  WsExpression *expression = g_malloc(sizeof *expression + parser.count * sizeof(Term));
  expression->count = parser.count;
  memcpy(expression->terms, parser.terms, parser.count * sizeof(Term));
  return expression;
}

bool ws_expression_is_constant(const WsExpression *expression) {
  for (unsigned i = 0; i < expression->count; i++)
    if (expression->terms[i].kind == VARIABLE)
      return false;
  return true;
}

#define OPERATOR_CASE(name, spelling, precedence, value) \
  case name: \
    for (unsigned lane = 0; lane < WS_LANES; lane++) { \
      int64_t a = left->lanes[lane], b = right->lanes[lane]; \
      left->lanes[lane] = (int64_t)(value); \
    } \
    break;

static void combine(TermKind kind, WsLaneValues *left, const WsLaneValues *right) {
  switch (kind) {
    OPERATORS(OPERATOR_CASE)
  default: g_assert_not_reached();
  }
}

static bool has_zero(const WsLaneValues *values, uint32_t mask) {
  for (; mask; mask &= mask - 1)
    if (!values->lanes[__builtin_ctz(mask)])
      return true;
  return false;
}

gboolean ws_expression_evaluate(const WsExpression *expression, const WsLaneValues *variables, uint32_t mask,
                                WsLaneValues *result, GError **error) {
  WsLaneValues stack[WS_MAX_EXPRESSION_TERMS], *top = stack;
  for (const Term *term = expression->terms; term < expression->terms + expression->count; term++) {
    if (term->kind == VARIABLE) {
      *top++ = variables[term->value];
    } else if (term->kind == CONSTANT) {
      for (unsigned lane = 0; lane < WS_LANES; lane++)
        top->lanes[lane] = term->value;
      top++;
    } else if (term->kind == RANDOM) {
      for (unsigned lane = 0; lane < WS_LANES; lane++)
        top[-1].lanes[lane] = (int64_t)(ws_mix((uint64_t)top[-1].lanes[lane] + 1) >> 1);
    } else {
      top--;
      if ((term->kind == DIVIDE || term->kind == REMAINDER) && has_zero(top, mask))
        return ws_fail(error, WS_ERROR_INPUT, "division by zero");
      combine(term->kind, top - 1, top);
    }
  }
  *result = top[-1];
  return TRUE;
}
