/* What an instruction asks of global memory, apart from when. */
#pragma once

#include "mem/message.h"
#include "traces/stream.h"

/* No tile or bulk copy is larger than shared memory; this only keeps a damaged trace from running for ever.
 */
#define WS_MAX_TRANSFER_BYTES (1ULL << 26)

static inline unsigned ws_lane_bytes(const WsInstruction *instruction) {
  return CLAMP(instruction->width, 1, WS_SECTOR_BYTES);
}

/* Sets the kind of the instruction's requests, and the flags that steer the caches. */
static inline void ws_describe_request(WsEvent *request, const WsInstruction *instruction) {
  WsOp op = instruction->op;
  request->kind = op == WS_OP_STORE || op == WS_OP_TMA_STORE     ? WS_MESSAGE_WRITE
                  : op == WS_OP_ATOMIC || op == WS_OP_TMA_REDUCE ? WS_MESSAGE_ATOMIC
                                                                 : WS_MESSAGE_READ;
  request->flags = (instruction->flags & WS_FLAG_EVICT_FIRST ? WS_MESSAGE_EVICT_FIRST : 0) |
                   (instruction->flags & WS_FLAG_PREFETCH_128 ? WS_MESSAGE_WHOLE_LINE : 0);
}

/* `payload` begins with a WsTransfer. */
static inline const WsTransferBox *ws_transfer_boxes(const uint32_t *payload, uint32_t words,
                                                     uint32_t *count) {
  *count = (uint32_t)((words * sizeof *payload - sizeof(WsTransfer)) / sizeof(WsTransferBox));
  return (const WsTransferBox *)((const WsTransfer *)payload + 1);
}

static inline bool ws_boxes_are_plausible(const WsTransferBox *boxes, uint32_t count) {
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < count && bytes <= WS_MAX_TRANSFER_BYTES; i++)
    bytes += (uint64_t)boxes[i].rows * boxes[i].row_bytes;
  return bytes <= WS_MAX_TRANSFER_BYTES;
}
