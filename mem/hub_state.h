/* The inside of a hub, for the files that make it up. */
#pragma once

#include "mem/hub.h"

/* A read on its way to L2, or one that has joined it. */
typedef struct {
  uint32_t next;  /* the next that has joined, or WS_NONE */
  uint32_t reads; /* in the first: how many its answer will serve */
  WsEvent request;
} WsMergedRead;

typedef struct {
  WsPool reads;     /* WsMergedRead */
  uint32_t *recent; /* by a hash of the line: a read in flight, or WS_NONE */
  uint32_t recent_shift;
} WsMerger;

/* Direct-mapped. */
typedef struct {
  uint64_t address; /* 0 when empty */
  bool present;
} WsCodeLine;

typedef struct {
  uint64_t address, bytes;
  uint64_t ready; /* 0 until the first request starts the fetch */
} WsPreload;

typedef struct {
  WsPreload *preloads; /* for each running kernel, its code and its parameters */
  WsCodeLine *lines;
  uint32_t line_count;
  WsQueue waiting; /* WsEvent: requests for lines on their way */
} WsCodeCache;

typedef struct {
  WsBulkTransfer transfer;
  uint32_t unanswered; /* lines; one more while requests are still being made */
  uint32_t moved_bytes;
  uint64_t arrival; /* of the latest data, in ticks */
} WsBulkJob;

typedef struct {
  WsQueue jobs; /* indices in the hub's pool; the first is making requests */
  WsTransferBox box;
  uint32_t row, offset; /* the next request's place in `box` */
  WsPort pace, starts;
  uint32_t credits;
  bool begun, step_due;
} WsBulkEngine;

typedef struct {
  uint64_t page; /* plus one */
  uint64_t ready;
} WsTlbEntry;

typedef struct {
  WsLink *link;
  WsPort in, out;
  WsBulkEngine bulk;
} WsHubPort;

struct WsHub {
  WsWheel inbox;
  const WsGpu *gpu;
  const WsAddressMap *map;
  unsigned first_sm, sms;
  WsHubPort *ports;
  WsQueue **to_l2, **from_l2; /* by group */
  WsPort in, out;
  uint64_t sm_read_ticks, sm_write_ticks, gpc_read_ticks, gpc_write_ticks; /* for a sector */
  uint64_t bulk_line_ticks;
  uint64_t next_due; /* the earliest message sent in this run */
  WsTally *tallies;
  WsMerger merger;
  WsCodeCache code;
  WsTlbEntry *tlb;
  unsigned page_shift;
  WsPool bulk_jobs; /* WsBulkJob */
  WsQueue notices;
};

static inline WsHubPort *ws_hub_port(WsHub *hub, unsigned sm) {
  return &hub->ports[sm - hub->first_sm];
}

static inline WsCounters *ws_hub_counters(WsHub *hub, unsigned kernel) {
  return &hub->tallies[kernel].counters;
}

/* hub.c. A link is reserved at `tick`, and the result is when the last of the data is on it. */
void ws_hub_deliver(WsHub *hub, const WsEvent *message, uint64_t time);
void ws_hub_send_to_l2(WsHub *hub, const WsEvent *request, uint64_t tick);
uint64_t ws_hub_enter_sm(WsHub *hub, unsigned sm, unsigned kernel, uint64_t tick, unsigned sectors);
/* Takes a request out of its SM and on to L2. Returns the tick at which it has left the SM. */
uint64_t ws_hub_request(WsHub *hub, const WsEvent *request);

/* merger.c */
void ws_merger_init(WsMerger *merger, WsArena *arena, unsigned sms);
/* Has the host fetch what the open span's reads from `start` to `end` will need. */
void ws_merger_prefetch(WsMerger *merger, const WsWheel *inbox, uint64_t start, uint64_t end);
/* Returns the token under which to ask L2, or WS_NONE if the read has joined another. */
uint32_t ws_merger_add(WsMerger *merger, const WsEvent *request, const WsGpu *gpu);
/* Takes out one read and returns the next that its answer serves, or WS_NONE. */
uint32_t ws_merger_take(WsMerger *merger, uint32_t token, WsEvent *request);

/* code_cache.c */
void ws_code_cache_request(WsHub *hub, const WsEvent *request);
void ws_code_cache_fill(WsHub *hub, const WsEvent *answer, uint64_t tick);

/* bulk.c */
void ws_bulk_accept(WsHub *hub, const WsEvent *announcement);
void ws_bulk_step(WsHub *hub, unsigned sm, uint64_t time);
/* `tick` is when the answer to `request` has entered the GPC. */
void ws_bulk_answered(WsHub *hub, const WsEvent *request, uint64_t now, uint64_t tick);
