/* A warp's dynamic instruction stream, as 32-bit words. Every source produces it and the SM reads it.
 *
 *   record  = header [mask] [payload_words payload...]
 *   header  = table index (22 bits) | run length - 1 (8) | has mask (1) | has payload (1)
 *
 * A record stands for a run of consecutive table entries under one lane mask (all lanes if none is given).
 * Its payload belongs to the first of them, whose WsOp says which of the layouts below it has. A payload
 * never spans chunks, and a record with mask 0 has none. */
#pragma once

#include "isa/instruction.h"

#define WS_MAX_INSTRUCTIONS (1U << 22)
#define WS_MAX_RUN 256U
#define WS_RECORD_HAS_MASK (1U << 30)
#define WS_RECORD_HAS_PAYLOAD (1U << 31)

typedef struct {
  uint32_t index, count, mask;
  uint32_t payload_words;
  const uint32_t *payload; /* NULL without one */
} WsRecord;

/* Reads the record at `words`, which must be valid, and returns the start of the next. */
static inline const uint32_t *ws_record_read(const uint32_t *words, WsRecord *record) {
  uint32_t header = *words++;
  record->index = header & (WS_MAX_INSTRUCTIONS - 1);
  record->count = (header >> 22 & (WS_MAX_RUN - 1)) + 1;
  record->mask = header & WS_RECORD_HAS_MASK ? *words++ : WS_ALL_LANES;
  record->payload_words = header & WS_RECORD_HAS_PAYLOAD ? *words++ : 0;
  record->payload = record->payload_words ? words : NULL;
  return words + record->payload_words;
}

#define WS_MAX_RECORD_HEADER_WORDS 3

/* The reverse: returns the end of what it wrote. */
static inline uint32_t *ws_record_write(uint32_t *words, const WsRecord *record) {
  bool has_mask = record->mask != WS_ALL_LANES;
  *words++ = record->index | (record->count - 1) << 22 | (has_mask ? WS_RECORD_HAS_MASK : 0) |
             (record->payload_words ? WS_RECORD_HAS_PAYLOAD : 0);
  if (has_mask)
    *words++ = record->mask;
  if (record->payload_words)
    *words++ = record->payload_words;
  for (uint32_t i = 0; i < record->payload_words; i++)
    *words++ = record->payload[i];
  return words;
}

typedef struct {
  uint32_t low, high;
} WsAddress;

static inline uint64_t ws_address_get(WsAddress address) {
  return (uint64_t)address.high << 32 | address.low;
}

static inline WsAddress ws_address_of(uint64_t address) {
  return (WsAddress){(uint32_t)address, (uint32_t)(address >> 32)};
}

/* [access]: the address of each active lane. */
typedef enum {
  WS_FORM_STRIDE,  /* base + lane * parameter (signed); base is lane 0's, active or not */
  WS_FORM_PATTERN, /* base + the kernel's patterns[parameter].offsets[lane] */
  WS_FORM_OFFSETS, /* base + one signed word for each active lane, which follow */
  WS_FORM_LIST,    /* one WsAddress for each active lane, which follow; base is unused */
} WsAccessForm;

typedef struct {
  uint32_t kind; /* WsAccessForm | WsSpace << 8 */
  uint32_t parameter;
  WsAddress base;
} WsAccess;

/* How many of them a payload of this class may start with. */
static inline unsigned ws_op_accesses(WsOp op) {
  return op == WS_OP_ASYNC_COPY ? 2 : op >= WS_OP_CONSTANT && op <= WS_OP_ATOMIC;
}

/* Lane offsets that many accesses share. The SM coalesces each once and remembers the outcome. */
typedef struct {
  int32_t offsets[WS_LANES];
} WsLanePattern;

static inline WsAccessForm ws_access_form(const WsAccess *access) {
  return (WsAccessForm)(access->kind & 0xff);
}

static inline WsSpace ws_access_space(const WsAccess *access) {
  return (WsSpace)(access->kind >> 8);
}

/* Its length, the lane list included. */
static inline uint32_t ws_access_words(const WsAccess *access, uint32_t mask) {
  WsAccessForm form = ws_access_form(access);
  uint32_t per_lane = form == WS_FORM_LIST ? 2 : form == WS_FORM_OFFSETS;
  return sizeof(WsAccess) / 4 + (per_lane ? per_lane * (uint32_t)__builtin_popcount(mask) : 0);
}

/* Sets `addresses[lane]` for each lane in `mask`. */
static inline void ws_access_expand(const WsAccess *access, uint32_t mask, const WsLanePattern *patterns,
                                    uint64_t addresses[WS_LANES]) {
  uint64_t base = ws_address_get(access->base);
  const uint32_t *list = (const uint32_t *)(access + 1);
  switch (ws_access_form(access)) {
  case WS_FORM_STRIDE:
    for (; mask; mask &= mask - 1)
      addresses[__builtin_ctz(mask)] =
          base + (uint64_t)((int64_t)(int32_t)access->parameter * __builtin_ctz(mask));
    break;
  case WS_FORM_PATTERN:
    for (const int32_t *offsets = patterns[access->parameter].offsets; mask; mask &= mask - 1)
      addresses[__builtin_ctz(mask)] = base + (uint64_t)(int64_t)offsets[__builtin_ctz(mask)];
    break;
  case WS_FORM_OFFSETS:
    for (; mask; mask &= mask - 1)
      addresses[__builtin_ctz(mask)] = base + (uint64_t)(int64_t)(int32_t)*list++;
    break;
  default:
    for (; mask; mask &= mask - 1, list += 2)
      addresses[__builtin_ctz(mask)] = (uint64_t)list[1] << 32 | list[0];
  }
}

/* [await], after a global access: it completes only once `sector` has been released `releases` times in this
 * kernel. A release is one executed global atomic, or WS_FLAG_STRONG store, with a lane in that sector. The
 * kernel lists such sectors in `awaited`. An atomic does not wait for itself.
 *
 * After a shared access, `sector` is the cluster address of 8 bytes in the warp's own CTA. Their releases are
 * the stores and atomics with a lane in them, and the mbarrier updates that name them. */
typedef struct {
  WsAddress sector; /* a multiple of 32 */
  uint32_t releases;
} WsAwait;

/* [barrier] */
typedef struct {
  uint32_t id;      /* 0 to 15 */
  uint32_t threads; /* 0: all that have not exited */
} WsBarrier;

/* An mbarrier's address is its CTA's rank in the cluster << 24 | its offset in shared memory. */
#define WS_RANK_SHIFT 24
#define WS_OFFSET_MASK ((1U << WS_RANK_SHIFT) - 1)

/* [mbarrier updates]: one or more, with lanes that name the same mbarrier added up. */
typedef struct {
  uint32_t mbarrier;
  uint32_t arrivals;
  int32_t bytes; /* positive: expect them; negative: they have landed. In an init, 1 starts in phase 1 */
} WsMbarrierUpdate;

/* [claim]: the [mbarrier updates] that its answer makes, then a word that only the tracer records: the
 * cluster of the grid whose tile it got, or WS_NO_TILE. */
#define WS_NO_TILE 0xffffffffU

static inline bool ws_claim_names_tile(uint32_t payload_words) {
  return payload_words % (sizeof(WsMbarrierUpdate) / 4) == 1;
}

/* [mbarrier wait]: until the current phase's parity differs from `parity`. Phases start at 0. */
typedef struct {
  uint32_t mbarrier;
  uint32_t parity;
} WsMbarrierWait;

/* [transfer]: this, then any number of WsTransferBox, the in-bounds part in global memory. */
typedef struct {
  uint32_t mbarrier;  /* loads: gets `bytes`. With multicast, its offset is signalled in each receiver; with
                         WS_FLAG_CTA_PAIR, in the CTA of the receiver's pair that has this rank's low bit */
  uint32_t receivers; /* a mask of cluster ranks; 0 for this CTA alone */
  uint32_t bytes;     /* moved in or out of shared memory, out-of-bounds fill included */
} WsTransfer;

#define WS_NO_MBARRIER 0xffffffffU

typedef struct {
  WsAddress base;
  uint32_t row_bytes;
  uint32_t rows;
  WsAddress pitch; /* from one row to the next */
} WsTransferBox;

/* [tcgen05 shape]: with WS_FLAG_CTA_PAIR, m covers both CTAs and only the even one issues. */
typedef struct {
  uint32_t m, n, k;
  uint32_t type;   /* WsType */
  uint32_t sparse; /* 0 or 1; k is the dense-equivalent one */
} WsTcShape;

/* [commit]: one arrival when this CTA's earlier tcgen05 work is done. */
typedef struct {
  uint32_t mbarrier;
  uint32_t receivers; /* a mask of cluster ranks that get it at the same offset; 0 for `mbarrier` alone */
} WsTcCommit;

/* [value]: one signed word. */
