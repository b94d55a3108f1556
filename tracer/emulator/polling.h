/* Waiting on memory. A trace records what a polling loop awaited, never the passes that it made. */
#pragma once

#include "tracer/emulator/access.h"
#include "tracer/emulator/grid.h"

/* Before a load or atomic with `op->loop` takes effect. True if the lanes were parked to try again. */
bool ws_polling_read(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access);
/* After its [access]: appends the [await], if one is due. */
void ws_polling_await(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access);
/* Before a global atomic or strong store. True if other clusters must look first; it will be tried again. */
bool ws_polling_defers(WsEmuWarp *warp, const WsEmuAccess *access);
/* After one, or after any store or atomic on shared memory if the CTA counts its releases. */
void ws_polling_release(WsEmuWarp *warp, const WsEmuAccess *access);

void ws_polling_hold(WsEmuWarp *warp, uint32_t index, uint32_t mask);
/* What the warp has done since the last wait was no polling: records it. */
void ws_polling_flush(WsEmuWarp *warp);

static inline void ws_polling_end(WsEmuWarp *warp) {
  if (warp->polling.first)
    ws_polling_flush(warp);
}

/* The warp changes something that another could be waiting for. */
static inline void ws_note_progress(WsEmuWarp *warp) {
  warp->run->last_progress = warp->run->executed;
  ws_polling_end(warp);
}

/* Records operation `index` with the current payload. */
static inline void ws_emit_record(WsEmuWarp *warp, uint32_t index, uint32_t mask) {
  if (warp->polling.first)
    ws_polling_hold(warp, index, mask);
  else if (warp->recorder)
    ws_record(warp->recorder, index, mask, warp->run->payload, warp->run->payload_words);
}
