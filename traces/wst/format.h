/* The .wst container, version 2. Numbers are little-endian.
 *
 *   file    = WsWstHeader, a section for each kernel, the index frame, WsWstTrailer
 *   section = frames, the last of them the kernel's description
 *   frame   = WsWstFrame, then one zstd frame
 *
 * Offsets within a section count from its start, so that it can be copied to another file as it is. Version 1
 * has no sections: all its offsets count from the start of the file, and it lacks what is marked "from 2".
 *
 * The trailer points to the index frame, the index to a description frame for each kernel, a description to
 * its group frames, and a group to the pieces of its long warps. A group holds consecutive CTAs: for each of
 * their warps a WsWstWarp, then the warp's first records (traces/stream.h). Its further records follow one
 * another in piece frames. Index and descriptions are serialised GVariants. */
#pragma once

#include "traces/stream.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define WS_WST_MAGIC "\x89WST\r\n\x1a\n"
#define WS_WST_VERSION 2
#define WS_WST_MAX_FRAME_BYTES (256U << 20)

typedef struct {
  char magic[8];
  uint64_t version;
} WsWstHeader;

typedef struct {
  uint64_t index;
  char magic[8];
} WsWstTrailer;

typedef struct {
  uint32_t packed_bytes, bytes;
  uint32_t checksum; /* see ws_wst_checksum() */
} WsWstFrame;

/* The index: WsWstCommand as numbers, and the workload's warnings. */
#define WS_WST_INDEX_TYPE "(ataay)"

typedef struct {
  uint64_t kind;    /* WsCommandKind */
  uint64_t address; /* of a kernel: its description's offset */
  uint64_t bytes;   /* of a kernel: its launch's number */
  /* From 2: */
  uint64_t section, section_bytes; /* of a kernel */
  uint64_t stream, awaited;
  uint32_t launch;
  uint16_t copy, pageable;
} WsWstCommand;

/* A description, by the position of each member. Version 1 has no notes. */
#define WS_WST_KERNEL_TYPE "(ayatauaayaayauatataayaua{sv})"
#define WS_WST_KERNEL_TYPE_1 "(ayatauaayaayauatataayau)"
enum {
  WS_WST_NAME,
  WS_WST_LAUNCH,       /* one WsWstLaunch */
  WS_WST_INSTRUCTIONS, /* WsWstInstruction */
  WS_WST_TEXTS,        /* one for each instruction */
  WS_WST_SOURCE_FILES, /* one for each instruction; empty if unknown */
  WS_WST_PATTERNS,
  WS_WST_AWAITED,
  WS_WST_GROUPS, /* WsWstGroup */
  WS_WST_WARNINGS,
  WS_WST_DICTIONARY, /* raw content that every piece frame of the kernel is compressed against */
  WS_WST_NOTES,      /* by name, what few launches have: see WsKernel and WsLaunch */
  WS_WST_MEMBERS,
};

typedef struct {
  uint64_t stream, cta_count, warp_instructions, code_hash, content_hash;
  uint32_t arch, grid[3], block[3], cluster[3], registers, shared_bytes, carveout_percent, unused;
} WsWstLaunch;

enum { WS_WST_HAS_CONTROL = 1, WS_WST_LISTED = 2 };

typedef struct {
  uint32_t pc, source_line, flags;
  uint32_t control; /* bits 105 to 125 of the encoding */
} WsWstInstruction;

#define WS_WST_CONTROL_SHIFT 41

typedef struct {
  uint64_t first_cta, offset;
} WsWstGroup;

typedef struct {
  uint32_t words, pieces;
  WsAddress first_piece;
} WsWstWarp;

/* The third word of a payload is the low half of most addresses. It is stored as the step from the last one
 * in the frame whose instruction has the same slot, which leaves zstd little to store. */
#define WS_WST_DELTA_WORD 2
#define WS_WST_DELTA_SLOTS 256

/* CRC-32 of the frame's offset, its two sizes and its packed bytes. */
uint32_t ws_wst_checksum(uint64_t offset, const WsWstFrame *frame, const void *packed);
