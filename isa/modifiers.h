/* What an opcode's dotted modifiers say: its exact class, flags, access width, shape and operand sizes. */
#pragma once

#include "isa/opcodes.h"

/* Registers that each operand stands for. */
typedef struct {
  unsigned result;
  unsigned sources[3]; /* by slot; any later source is one register */
} WsSpans;

/* Sets `op`, `space`, `width` and `shape`, and adds to `flags`. */
WsSpans ws_decode_modifiers(const WsOpcode *opcode, WsSassText modifiers, WsInstruction *instruction);
