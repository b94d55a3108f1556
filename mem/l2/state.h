/* The inside of an L2 group, for the files that make it up. */
#pragma once

#include "mem/cache/cache.h"
#include "mem/dram/dram.h"
#include "mem/l2/l2.h"
#include "mem/l2/releases.h"

typedef struct {
  WsCache cache;                /* see lines.h for what its lines and sets hold */
  WsPort reads, writes, atomic; /* fills count as writes */
  uint64_t last_atomic;         /* its line | its sectors */
  WsBinding bypass;
  uint32_t insertions;
  uint32_t free_mshrs;
  WsQueue held_misses; /* those that wait for an MSHR */
  uint64_t held_since; /* tick: while there are any, they are counted up to it */
} WsL2Slice;

/* Apart, so that two threads never write one cache line. */
typedef struct {
  WsQueue requests, answers;
  char padding[16];
} WsL2Mailboxes;

/* The group's share of the link to the host. Times are in ticks, and those for a sector are the whole link's.
 */
typedef struct {
  WsPort to_gpu, to_host;
  uint64_t to_gpu_sector, to_host_sector, request, latency;
} WsHostLink;

struct WsL2Group {
  WsWheel inbox;
  const WsAddressMap *map;
  const uint16_t *gpc_of_sm;
  unsigned gpcs;
  WsL2Mailboxes *mailboxes;
  WsL2Slice *slices;       /* column * sides + side */
  WsDramChannel *channels; /* likewise */
  WsPort *fabric;          /* (column * sides + from) * sides + to */
  unsigned slice_count, channel_count;
  WsDramTiming dram;
  uint64_t next_dram_tick; /* no channel has a decision to make before it */
  uint64_t step;           /* cycles: the least from such a decision to its data */
  uint64_t sector_ticks, latency_ticks, cycle_ticks, spread_ticks;
  uint64_t fabric_sector_ticks, fabric_partial_ticks, fabric_latency_ticks;
  uint64_t atomic_ticks[2], atomic_latency_ticks[2]; /* [1]: for f64, and for any floating point */
  uint64_t slice_bytes;
  unsigned fill_sectors, dirty_ways, partial_ways;
  bool remote_copies;
  uint32_t insertion_period; /* one new line in so many is not made to leave first; 0 for none */
  WsHostLink host;
  WsPool misses, waiters; /* see misses.h */
  WsReleases *releases;
  WsQueue woken;        /* WsEvent: waits that a release has ended */
  WsQueue untimed;      /* WsEvent */
  WsQueue dram_answers; /* WsDramAnswer */
  /* How many `misses` have an address of each fingerprint, which most often spares the host a look at one. */
  uint32_t misses_like[WS_FINGERPRINTS];
};

/* One request on its way through the group. */
typedef struct {
  WsL2Group *group;
  WsCounters *counters;
  WsEvent request;
  uint64_t tick; /* of its arrival */
  WsPlace place;
  size_t set;          /* see ws_cache_locate() */
  WsL2Slice *slices;   /* its column's, by side */
  unsigned side, home; /* the partitions that it enters by, and that hold its line */
  bool timed;          /* if not, it changes tags and counts sectors, but takes no port */

  /* It is done at `done`; or, if that is later, `delay` after the fill of the miss `awaited` (or WS_NONE). */
  uint64_t done, delay;
  uint32_t awaited;
} WsL2Visit;

static inline WsL2Slice *ws_l2_slice(const WsL2Visit *visit, unsigned side) {
  return &visit->slices[side];
}

/* Takes the port from the visit's arrival, and returns when it got it. */
static inline uint64_t ws_l2_reserve(const WsL2Visit *visit, WsPort *port, uint64_t duration) {
  return visit->timed ? ws_port_reserve(port, visit->tick, duration) : 0;
}

static inline void ws_l2_not_before(WsL2Visit *visit, uint64_t tick) {
  visit->done = ws_later(visit->done, tick);
}

/* What these sectors take of a slice's read or write port. */
static inline uint64_t ws_l2_port_ticks(const WsL2Group *group, unsigned sectors) {
  return ws_later(ws_sector_count(sectors) * group->sector_ticks, group->cycle_ticks);
}
