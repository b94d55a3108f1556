/* One line of SASS taken apart: guard, opcode, modifiers and typed operands. It knows no opcode. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WS_SASS_MAX_OPERANDS 12
#define WS_SASS_ZERO 255 /* RZ and URZ */
#define WS_SASS_TRUE 7   /* PT and UPT */
#define WS_SASS_NONE (-1)

typedef enum {
  WS_SASS_REGISTER,          /* R4 */
  WS_SASS_UNIFORM,           /* UR4 */
  WS_SASS_PREDICATE,         /* P0 */
  WS_SASS_UNIFORM_PREDICATE, /* UP0 */
  WS_SASS_INTEGER,           /* 0x10, -0x3 */
  WS_SASS_DECIMAL,           /* 1, -0.5, +INF, +QNAN: `real`, and `value` too if it is whole */
  WS_SASS_CONSTANT,          /* c[bank][number + uniform + value] */
  WS_SASS_ADDRESS,           /* [number + uniform + value], perhaps after desc[descriptor] */
  WS_SASS_DESCRIPTOR,        /* name[uniform + value], where name is desc, gdesc, idesc, tmem... */
  WS_SASS_LABEL,             /* `(name) */
  WS_SASS_NAME,              /* anything else: SR_TID.X, B0, SB1, PR, gsb0, 32@lo(table) */
} WsSassKind;

/* A piece of the parsed text; not terminated. */
typedef struct {
  const char *start;
  unsigned length;
} WsSassText;

typedef struct {
  WsSassKind kind;
  int number;     /* the register or predicate; in brackets, the general register or WS_SASS_NONE */
  int uniform;    /* in brackets, the uniform register or WS_SASS_NONE */
  int descriptor; /* the uniform register of desc[..][..], or WS_SASS_NONE */
  int bank;
  int64_t value;
  double real;
  bool negate, absolute, invert; /* -x, |x|, and !x or ~x */
  bool reuse;
  WsSassText name;
  WsSassText suffix; /* ".H0_H0.reuse"; with brackets, the register's (".64", ".X4") or what follows them */
} WsSassOperand;

typedef struct {
  bool guarded;
  WsSassOperand guard;
  WsSassText opcode;    /* "LDG" */
  WsSassText modifiers; /* ".E.64" */
  unsigned operand_count;
  WsSassOperand operands[WS_SASS_MAX_OPERANDS];
} WsSassLine;

/* `line` borrows `text`, which ends at a semicolon, a comment or its terminator. Letter case of opcodes and
 * registers is free. */
gboolean ws_sass_parse(const char *text, WsSassLine *line, GError **error);

/* These ignore letter case. */
bool ws_sass_is(WsSassText text, const char *word);
/* Whether `word`, which may have dots itself, is among the dotted parts of modifiers or a suffix. */
bool ws_sass_has(WsSassText dotted, const char *word);
/* Takes the next dotted part off the front of `dotted`; false at its end. */
bool ws_sass_next_part(WsSassText *dotted, WsSassText *part);
