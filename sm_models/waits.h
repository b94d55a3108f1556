/* What each warp of a CTA spent its time on, and who kept it waiting at barriers. Summed over CTAs. */
#pragma once

#include "hardware/counters.h"
#include "isa/instruction.h"

typedef enum { WS_NAMED_BARRIER, WS_MBARRIER, WS_CLUSTER_BARRIER } WsBarrierKind;

#define WS_NO_WARP UINT16_MAX

/* What completed a barrier. */
typedef struct {
  uint16_t warp;  /* its number in its CTA; WS_NO_WARP for the data of a copy, or if unknown */
  uint8_t op;     /* WsOp */
  uint8_t remote; /* it came from another CTA */
} WsArrival;

typedef struct {
  uint32_t instruction; /* the one that waits */
  uint32_t barrier;     /* a named barrier's number, or an mbarrier's offset */
  uint16_t warp;        /* the one that waits */
  uint16_t kind;        /* WsBarrierKind */
  WsArrival last;
  uint64_t cycles; /* the fields above are its key */
} WsBarrierWait;

typedef struct {
  uint64_t stalls[WS_STALL_COUNT];
  uint64_t ops; /* a bit for each WsOp that it issued with an active lane; loads and stores if global */
} WsWarpTime;

struct WsWaits {
  GHashTable *waits; /* a set of WsBarrierWait */
  uint32_t warp_count;
  WsWarpTime warps[];
};

WsWaits *ws_waits_new(uint32_t warp_count);
void ws_waits_free(WsWaits *waits);
void ws_waits_add(WsWaits *waits, const WsBarrierWait *wait);
void ws_waits_merge(WsWaits *into, const WsWaits *from);
