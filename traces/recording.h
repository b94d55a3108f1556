/* What the recorder leaves behind, and the kernel that plays it back. Private to those two. */
#pragma once

#include "base/spool.h"
#include "traces/kernel.h"

/* Some of a warp's records, in the spool. */
typedef struct {
  uint64_t offset; /* with WS_PIECE_IN_TAILS, from that of its segment */
  uint32_t warp, words;
} WsPiece;

#define WS_PIECE_IN_TAILS (UINT64_C(1) << 63)

/* What a CTA recorded between being opened and closed. At `offset` lie `tail_words` words that hold each
 * warp's last piece, and then a table of `piece_count` WsPiece, by warp and in order. */
typedef struct {
  uint64_t cta, offset;
  uint32_t tail_words, piece_count;
  uint32_t fork; /* 0, or which of the recorder's forks recorded it, from 1 */
} WsSegment;

/* Where the instructions and patterns of a fork's records stand in the recording's own tables. */
typedef struct {
  GArray *instructions, *patterns; /* uint32_t; `instructions` is NULL if the fork shared the table */
} WsForkTables;

typedef struct {
  WsLaunch launch;
  GStringChunk *strings;
  WsSpool *spool;
  GArray *segments;     /* WsSegment */
  GArray *instructions; /* WsInstruction, in the order that records use */
  GArray *patterns;     /* WsLanePattern */
  GArray *awaited;      /* uint64_t */
  GArray *forks;        /* WsForkTables */
  WsWarnings *warnings;
  WsCtaRange *sample;
  uint32_t sample_ranges;
  uint64_t launch_instructions;
  uint64_t warp_instructions, stream_hash;
} WsRecording;

void ws_recording_clear(WsRecording *recording);
/* Takes over the recording's contents and leaves it empty. */
WsKernel *ws_recording_to_kernel(WsRecording *recording, uint64_t cta_count);
