/* The mbarrier, TMA and tcgen05 instructions of a hand-written kernel. Their SASS keeps every operand in a
 * register or a descriptor, so they are written with names like PTX's and expressions for operands. */
#pragma once

#include "traces/written/script.h"

#define WS_MAX_ASYNC_WORDS ((sizeof(WsTransfer) + sizeof(WsTransferBox)) / sizeof(uint32_t))

/* Whether the line starts as one of these instructions does. */
bool ws_is_async_line(const char *text);

/* Parses the operands into `statement`, and appends the instruction's SASS. */
gboolean ws_async_read(WsStatement *statement, const char *text, GString *sass, WsNameResolver *resolve,
                       void *data, GError **error);

/* Checks the operands' values, 0 for those that were left out, and returns the payload's length or 0. */
uint32_t ws_async_encode(const WsStatement *statement, const int64_t values[WS_MAX_OPERANDS],
                         uint32_t shared_bytes, uint32_t payload[WS_MAX_ASYNC_WORDS], GError **error);

/* Whether the instruction's payload starts with the address of an mbarrier. */
bool ws_async_names_mbarrier(const WsStatement *statement);
