/* What each SASS opcode is, from Maxwell's to Blackwell's. NVIDIA has not reused a name for other work, so
 * one table serves every architecture. */
#pragma once

#include "isa/instruction.h"
#include "isa/sass_line.h"

/* Which leading operands are results. */
typedef enum {
  WS_RESULT_NONE,
  WS_RESULT_VALUE,     /* a register, and the predicates around it */
  WS_RESULT_PREDICATE, /* one or two predicates */
} WsResultKind;

/* How many registers an operand stands for. */
typedef enum {
  WS_SPAN_ONE,
  WS_SPAN_TWO,
  WS_SPAN_SIZED,   /* as a size modifier says: .64, .U64, .128 */
  WS_SPAN_WIDE,    /* IMAD: .WIDE and .HI have a 64-bit addend */
  WS_SPAN_CONVERT, /* by the result's and the source's type */
  WS_SPAN_PAIRED,  /* a 64-bit result unless .32; sources say for themselves */
  WS_SPAN_MATRIX,  /* LDSM, STSM */
  WS_SPAN_MMA,
  WS_SPAN_WGMMA,
  WS_SPAN_TMEM,
  WS_SPAN_TEXTURE,
} WsSpanRule;

typedef struct {
  const char *name;
  WsOp op; /* before modifiers are considered */
  WsResultKind result;
  WsSpanRule span;
  unsigned sources; /* of arithmetic: how many operands a register, a uniform or a constant could fill */
  WsSpace space;
} WsOpcode;

/* Never NULL: for an unknown name, `*known` is false and the entry is that of the nearest name. */
const WsOpcode *ws_opcode_find(WsSassText name, bool *known);
