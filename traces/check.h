/* Checks on launches and streams that come from a file. */
#pragma once

#include "traces/kernel.h"

#define WS_MAX_BLOCK_THREADS 8192U
#define WS_MAX_CLUSTER_CTAS 32U
#define WS_MAX_TRANSFER_BYTES (1U << 24)
#define WS_NAMED_BARRIERS 16

/* The message says what is out of range; the caller adds where. */
gboolean ws_launch_check(const WsLaunch *launch, GError **error);

/* Whether the record's payload is one that its instruction may carry, with everything in range. */
bool ws_payload_is_valid(const WsKernel *kernel, const WsRecord *record);
/* Like ws_record_read() for words that may be anything: NULL unless a whole record of table entries lies
 * before `end`. */
const uint32_t *ws_record_read_checked(const WsKernel *kernel, const uint32_t *words, const uint32_t *end,
                                       WsRecord *record);
