/* What the parts of a GPU say to each other. In each WsEvent, `node` is the SM that asks or is told, `owner`
 * the running kernel's slot, and `mask` the sectors of the 128-byte line at `address`. In a read, write or
 * atomic, `source` is the warp and `value` is made by ws_request_value(). */
#pragma once

#include "base/wheel.h"
#include "hardware/gpu.h"
#include "mem/requester.h"

#define WS_ALL_SECTORS 15U
#define WS_MAX_CLUSTER 16

/* Code, parameters and local memory get addresses above those of any program's data. */
#define WS_OWN_ADDRESSES (1ULL << 60)
#define WS_CODE_REGION WS_OWN_ADDRESSES
#define WS_CONSTANT_REGION (2 * WS_OWN_ADDRESSES)
#define WS_KERNEL_SPACING (1ULL << 28)          /* at least, within either */
#define WS_FILLER_REGION (3 * WS_OWN_ADDRESSES) /* for what stands in for writes that a sample lacks */
#define WS_LOCAL_REGION (4 * WS_OWN_ADDRESSES)

typedef enum {
  /* From an SM through its GPC's port to L2. The answer has the same kind and `token`. */
  WS_MESSAGE_READ,
  WS_MESSAGE_WRITE,  /* detail, if WS_MESSAGE_PARTIAL: ws_sector_bytes() */
  WS_MESSAGE_ATOMIC, /* detail: passes through the atomic unit, each of one sector */
  WS_MESSAGE_AWAIT,  /* `address`: a sector; `value`: releases to wait for */
  WS_MESSAGE_CODE,   /* instructions or constants, through the GPC's cache for them */

  /* From a GPC's port to L2, with no answer. */
  WS_MESSAGE_PREFETCH_LINE,

  /* To L2, untimed: a copy leaves the line there. `value`: a WsLeftBy. */
  WS_MESSAGE_COPY,

  /* Within an L2 group: the data of miss `token` has come, or DRAM has accepted a write that was waited for.
   */
  WS_MESSAGE_FILL,

  /* From an SM to its GPC's port. */
  WS_MESSAGE_TMA,      /* the WsTmaTransfer at the head of the SM's hand-over queue */
  WS_MESSAGE_TMA_STEP, /* the port's own reminder to go on with it */
  /* From the port to that SM, the first of them with the transfer's `token`. */
  WS_MESSAGE_TMA_READ, /* a store has left shared memory */
  WS_MESSAGE_TMA_DONE,

  /* To another SM of the GPC, `node`. `token` is the number of the CTA that is meant. */
  WS_MESSAGE_MBARRIER,       /* `address`: bytes << 32 | offset; `value`: arrivals */
  WS_MESSAGE_CLUSTER_ARRIVE, /* a CTA has reached the cluster barrier for the `value`th time */
  WS_MESSAGE_CLUSTER_ACCESS, /* `value`: sectors; `mask`: wavefronts; `address`: asking SM << 32 | operation
                              */
  WS_MESSAGE_CLUSTER_REPLY,  /* `token`: the operation; `value`: sectors */
  WS_MESSAGE_PAIR_WORK,      /* `address`: tensor ticks; `value`: operand ticks */

  /* Within an SM; `token` is the CTA's slot. */
  WS_MESSAGE_CTA_START,
  WS_MESSAGE_CTA_END,
  WS_MESSAGE_WRITE_TIMEOUT, /* of the oldest line in the write buffer */

  /* From the front end to an SM: the kernels that `owner` depends on have ended. */
  WS_MESSAGE_GRIDS_ENDED,

  /* From an SM to the front end. */
  WS_MESSAGE_CLAIM,         /* the cluster that runs tile `token` asks for its next */
  WS_MESSAGE_CTA_TRIGGERED, /* a CTA lets programmatic dependents start */
  WS_MESSAGE_CTA_FREED,     /* a CTA's resources are free; `value`: 1 if it had not done the above */
  WS_MESSAGE_CTAS_RETIRED,  /* `value` CTAs have ended and their writes are done; `address`: active cycles */
  WS_MESSAGE_KINDS
} WsMessageKind;

typedef enum {
  WS_MESSAGE_EVICT_FIRST = 1 << 0,
  WS_MESSAGE_WHOLE_LINE = 1 << 1, /* a miss in L2 fetches all four sectors */
  WS_MESSAGE_RETURNS = 1 << 2,    /* an atomic whose old values are wanted */
  WS_MESSAGE_RELEASES = 1 << 3,   /* its sectors are awaited */
  WS_MESSAGE_FROM_TMA = 1 << 4,
  WS_MESSAGE_PREFETCH = 1 << 5, /* the data stops in L2 */
  WS_MESSAGE_CONSTANT = 1 << 6,
  WS_MESSAGE_ANSWER = 1 << 7,
  WS_MESSAGE_MULTICAST = 1 << 8,    /* its answer already has several receivers, and takes on no more */
  WS_MESSAGE_PARTIAL = 1 << 9,      /* it writes only part of some sector, and so carries a byte mask */
  WS_MESSAGE_FLOAT = 1 << 10,       /* an atomic on floating-point numbers */
  WS_MESSAGE_DOUBLE = 1 << 11,      /* those have 64 bits */
  WS_MESSAGE_SPECULATIVE = 1 << 12, /* a read by L1's prefetcher */
} WsMessageFlag;

#define WS_DETAIL_BITS 20
#define WS_SECTOR_BYTES_BITS 5

static inline uint32_t ws_request_value(uint32_t instruction, uint32_t detail) {
  return instruction << WS_DETAIL_BITS | detail;
}

static inline uint32_t ws_request_detail(const WsEvent *request) {
  return request->value % (1U << WS_DETAIL_BITS);
}

/* How much of a sector a detail covers; 0 for all or nothing. */
static inline unsigned ws_sector_bytes(uint64_t detail, unsigned sector) {
  return detail >> sector * WS_SECTOR_BYTES_BITS & (WS_SECTOR_BYTES - 1);
}

static inline WsRequester ws_requester_of(const WsEvent *request) {
  return (WsRequester){.sm = request->node,
                       .instruction = (uint16_t)(request->value >> WS_DETAIL_BITS),
                       .warp = request->source,
                       .writes = request->kind == WS_MESSAGE_WRITE || request->kind == WS_MESSAGE_ATOMIC,
                       .streaming = request->flags & WS_MESSAGE_EVICT_FIRST,
                       .prefetch = request->flags & (WS_MESSAGE_PREFETCH | WS_MESSAGE_SPECULATIVE)};
}

static inline unsigned ws_sector_count(unsigned mask) {
  return 0x4332322132212110ULL >> (mask * 4) & 15;
}

/* The sectors that `bytes` bytes from `offset` cover; they lie within one line. */
static inline unsigned ws_sectors_of(unsigned offset, unsigned bytes) {
  return (2U << ((offset + bytes - 1) / WS_SECTOR_BYTES)) - (1U << (offset / WS_SECTOR_BYTES));
}

/* The host cannot pass narrow writes on to a wider read, which waits until all earlier writes have reached
 * its cache. So a message that is copied on at once is written and read as four words, by these two. */
typedef uint64_t __attribute__((may_alias)) WsEventWord;
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static inline void ws_message_write(WsEvent *to, WsEvent from) {
  WsEventWord *words = (WsEventWord *)to;
  words[0] = from.time;
  words[1] = from.address;
  words[2] = from.token | (uint64_t)from.value << 32;
  words[3] = from.node | (uint64_t)from.flags << 16 | (uint64_t)from.owner << 32 |
             (uint64_t)from.source << 40 | (uint64_t)from.kind << 48 | (uint64_t)from.mask << 56;
}

static inline void ws_message_copy(WsEvent *to, const WsEvent *from) {
  for (size_t i = 0; i < sizeof *to / sizeof(WsEventWord); i++)
    ((WsEventWord *)to)[i] = ((const volatile WsEventWord *)from)[i];
}

static inline void ws_post(WsQueue *mailbox, const WsEvent *message) {
  *ws_queue_push(mailbox, WsEvent) = *message;
}

/* The sectors of data that a write or an atomic carries to L2. */
static inline unsigned ws_carried_sectors(const WsEvent *request) {
  return request->kind == WS_MESSAGE_ATOMIC ? ws_request_detail(request) : ws_sector_count(request->mask);
}

/* The line of any address that a prefetcher names. A tag has no room for the top bit. */
static inline uint64_t ws_prefetched_line(uint64_t address) {
  return address & (UINT64_MAX >> 1) & ~(WS_LINE_BYTES - 1ULL);
}
