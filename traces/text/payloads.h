/* The part of a line after its registers, as a payload of stream.h. Faults are left in `fields->bad`. */
#pragma once

#include "traces/text/parser.h"

/* Reads an address mode and the addresses of `mask`, which is not 0. */
void ws_text_read_addresses(WsFields *fields, uint32_t mask, uint64_t addresses[WS_LANES]);
/* The same, as an [access]. Returns its length. */
uint32_t ws_text_read_access(WsTextParser *parser, WsSpace space, uint32_t mask, WsFields *fields,
                             uint32_t *words);

/* For barriers, mbarriers, TMA and sleeps; `fields` is at the width. Fills `parser->payload`, or leaves it
 * empty where the line says too little: a wait that nothing ends would deadlock. */
void ws_text_read_synchronisation(WsTextParser *parser, const WsTextWarp *warp, const WsCodeEntry *entry,
                                  uint32_t mask, WsFields *fields);
