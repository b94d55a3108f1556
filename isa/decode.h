/* From an instruction's spelling to a WsInstruction. */
#pragma once

#include "isa/instruction.h"

/* Decodes one line of SASS as nvdisasm prints it, without address or semicolon. Sets every field but `pc`,
 * `control` and the source position; `instruction->text` borrows `text`. An unknown opcode is no error. */
gboolean ws_decode_sass(const char *text, WsInstruction *instruction, GError **error);
