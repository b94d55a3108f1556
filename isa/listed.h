/* From the register lists of an NVBit trace back to SASS. Those lists have no predicates, no constant
 * operands and, before version 6, no uniform registers; rules put back what they can, and ws_decode_sass()
 * does the rest. */
#pragma once

#include "isa/instruction.h"

#define WS_MAX_LISTED 8

typedef struct {
  const char *opcode; /* with its modifiers */
  uint32_t pc;
  uint8_t result_count, source_count;
  uint16_t registers[2 * WS_MAX_LISTED]; /* results first; numbered as in instruction.h, with RZ as R255 */
  int64_t immediate;                     /* 0 if unknown */
  int8_t commit;                         /* of a wgmma: 1, 0, or -1 if unknown */
  bool ever_off;                         /* it was seen with no active lane */
} WsListed;

/* Returns the SASS text of each of `code`, which is in pc order, as a NULL-terminated array. */
char **ws_listed_spell(unsigned arch, const WsListed *const *code, size_t count);

/* "R4", "UR4", "P0" or "UP0" for a register's number. */
void ws_append_register(GString *text, unsigned number);
