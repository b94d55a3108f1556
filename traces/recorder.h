/* Builds a kernel from instructions as they are executed or read, warps in any interleaving, in bounded
 * memory: full chunks go to an unlinked temporary file. */
#pragma once

#include "traces/kernel.h"

typedef struct WsRecorder WsRecorder;

typedef struct {
  WsRecorder *recorder;
  uint32_t *words;
  uint32_t count, capacity;
  /* The last record, which the next instruction extends if it has this index and mask. */
  uint32_t run_header, run_index, run_mask, run_room;
  uint32_t number;
  uint64_t hash, instructions;
  GArray *pieces; /* WsPiece; NULL until the first chunk is full */
} WsWarpRecorder;

/* Copies `launch` and its strings. */
WsRecorder *ws_recorder_new(const WsLaunch *launch, GError **error);
void ws_recorder_free(WsRecorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsRecorder, ws_recorder_free)

/* Copies the instruction and its strings, and returns its index. Any order of pcs will do. */
uint32_t ws_recorder_add_instruction(WsRecorder *recorder, const WsInstruction *instruction);
/* Replaces an entry, for what is only learnt later. Payloads already recorded must suit the new one. */
void ws_recorder_set_instruction(WsRecorder *recorder, uint32_t index, const WsInstruction *instruction);
/* The recorder's copy. Anything but its strings and `block` may be changed until the end. */
WsLaunch *ws_recorder_launch(WsRecorder *recorder);

/* `cta` counts in dispatch order (see WsKernel). Valid until that CTA is closed. */
WsWarpRecorder *ws_recorder_warp(WsRecorder *recorder, uint64_t cta, uint32_t warp);
/* Optional: frees the CTA's buffers. Asking for one of its warps again continues that warp's stream. */
void ws_recorder_close_cta(WsRecorder *recorder, uint64_t cta);
void ws_recorder_close_all(WsRecorder *recorder);
/* For a source that learns the dispatch order last: closes all CTAs and gives each the number that
 * `renumber` returns for its present one. */
void ws_recorder_renumber(WsRecorder *recorder, uint64_t (*renumber)(uint64_t cta, void *data), void *data);
/* Reports a failure to write early, for a source that would rather not go on. */
gboolean ws_recorder_check(const WsRecorder *recorder, GError **error);

/* A recorder with tables of its own, into which another thread can record other CTAs of the same launch. */
WsRecorder *ws_recorder_fork(const WsRecorder *recorder);

/* The same with the instructions of `recorder`, whose table must not change meanwhile. */
WsRecorder *ws_recorder_fork_code(const WsRecorder *recorder);

/* Consumes the fork and takes over its CTAs. `indices` gives, as uint32_t, the index in `recorder` of each of
 * the fork's instructions; it is NULL for a fork that shares them. */
void ws_recorder_join(WsRecorder *recorder, WsRecorder *fork, GArray *indices);

/* The part of ws_record() that starts a new record. */
void ws_record_apart(WsWarpRecorder *warp, uint32_t index, uint32_t mask, const void *payload,
                     uint32_t payload_words);

/* Appends one executed instruction. `payload` is NULL or `payload_words` words laid out as stream.h says. */
static inline void ws_record(WsWarpRecorder *warp, uint32_t index, uint32_t mask, const void *payload,
                             uint32_t payload_words) {
  warp->instructions++;
  if (!payload || !mask)
    payload_words = 0;
  if (payload_words || !warp->run_room || index != warp->run_index || mask != warp->run_mask) {
    ws_record_apart(warp, index, mask, payload, payload_words);
    return;
  }
  warp->words[warp->run_header] += WS_MAX_INSTRUCTIONS;
  warp->run_index++;
  warp->run_room--;
}

#define WS_MAX_ACCESS_WORDS (sizeof(WsAccess) / 4 + 2 * WS_LANES)

/* Writes the shortest [access] for `addresses[lane]` to `words` and returns its length. `mask` is not 0. */
uint32_t ws_recorder_encode_access(WsRecorder *recorder, WsSpace space, uint32_t mask,
                                   const uint64_t addresses[WS_LANES], uint32_t *words);

WsWarnings *ws_recorder_warnings(WsRecorder *recorder);
/* Says that the CTAs recorded are only these of the launch: see WsKernel.recorded. Copies them. */
void ws_recorder_set_sample(WsRecorder *recorder, const WsCtaRange *ranges, uint32_t count,
                            uint64_t launch_instructions);

/* Consumes the recorder, and reports any earlier failure to write. CTAs never mentioned are empty; `awaited`
 * is collected from the payloads. */
WsKernel *ws_recorder_finish(WsRecorder *recorder, uint64_t cta_count, GError **error);
