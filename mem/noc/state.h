/* The inside of a GPC's port, for the files that make it up. */
#pragma once

#include "mem/cache/prefetch/prefetcher.h"
#include "mem/noc/gpc_port.h"

/* A read on its way to L2, or one that has joined it: what its answer does not bring back. */
typedef struct {
  uint32_t next;   /* the next that has joined, or WS_NONE */
  uint32_t recent; /* its number among the recent reads; no longer once it has been answered */
  uint32_t token;
  uint16_t node, flags;
} WsMergedRead;

/* A read that others may still join. */
typedef struct {
  uint64_t sectors; /* its line | its mask */
  uint64_t end;     /* the cycle from which none may */
  uint32_t read;    /* in the pool */
  uint16_t reads;   /* how many its answer will serve */
  uint8_t owner;
} WsRecentRead;

typedef struct {
  WsPool reads;     /* WsMergedRead */
  WsQueue recent;   /* WsRecentRead */
  uint32_t *latest; /* by a hash of the sectors: a number in `recent`, which may have left it */
  uint32_t hash_shift;
  uint32_t window, limit;
} WsMerger;

/* Direct-mapped. */
typedef struct {
  uint64_t address; /* 0 when empty */
  bool present;
} WsCodeCacheLine;

typedef struct {
  uint64_t address, bytes;
  uint64_t ready; /* 0 until the first request starts the fetch */
} WsPreload;

typedef struct {
  WsPreload *preloads; /* for each running kernel, its code and its parameters */
  WsCodeCacheLine *lines;
  uint32_t line_count;
  WsQueue waiting; /* WsEvent: requests for lines on their way */
} WsCodeCache;

typedef struct {
  WsTmaTransfer transfer;
  uint32_t unanswered; /* lines; one more while requests are still being made */
  uint32_t moved_bytes;
  uint64_t arrival; /* of the latest data, in ticks */
} WsTmaJob;

typedef struct {
  WsQueue jobs; /* indices in the port's pool; the first is making requests */
  WsTransferBox box;
  uint32_t row, offset; /* the next request's place in `box` */
  WsPort pace, starts;
  uint32_t credits;
  uint64_t blocked_since; /* when it ran out of them with work left; 0 if it has not */
  bool begun, step_due;
} WsTmaEngine;

typedef struct {
  uint64_t page; /* plus one */
  uint64_t ready;
} WsTlbEntry;

typedef struct {
  WsLink *link;
  WsPort in, out;
  WsTmaEngine tma;
  WsBinding prefetcher; /* L2's */
} WsSmPort;

struct WsGpcPort {
  WsWheel inbox;
  const WsGpu *gpu;
  const WsAddressMap *map;
  unsigned first_sm, sms;
  WsSmPort *sm_ports;
  WsQueue **to_l2, **from_l2; /* by group */
  WsPort in, out;
  uint64_t sm_read_ticks, sm_write_ticks, gpc_read_ticks, gpc_write_ticks; /* for a sector */
  uint64_t sm_partial_ticks, tma_line_ticks;
  uint64_t now;
  uint64_t next_due; /* the earliest message sent in this run */
  bool prefetches;
  WsTally *tallies;
  WsMerger merger;
  WsCodeCache code;
  WsTlbEntry *tlb;
  unsigned page_shift;
  WsPool tma_jobs; /* WsTmaJob */
  WsQueue notices, first_touches;
};

static inline WsSmPort *ws_sm_port(WsGpcPort *port, unsigned sm) {
  return &port->sm_ports[sm - port->first_sm];
}

static inline WsCounters *ws_gpc_counters(WsGpcPort *port, unsigned kernel) {
  return &port->tallies[kernel].counters;
}
