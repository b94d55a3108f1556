/* The inside of an L2 group, for the files that make it up. */
#pragma once

#include "mem/cache/cache.h"
#include "mem/dram/dram.h"
#include "mem/l2/l2.h"
#include "mem/l2/policy.h"
#include "mem/l2/releases.h"

typedef struct {
  WsCache cache;                /* a line's note is the tick at which its data is there */
  WsPort reads, writes, atomic; /* fills count as writes */
  WsPort fabric;                /* towards this slice from its twin */
  uint64_t last_atomic;         /* its line | its sectors */
  uint32_t insertions;
} WsL2Slice;

/* Apart, so that two threads never write one cache line. */
typedef struct {
  WsQueue requests, answers;
  char padding[16];
} WsL2Mailboxes;

struct WsL2Group {
  WsWheel inbox;
  const WsAddressMap *map;
  const uint16_t *gpc_of_sm;
  unsigned gpcs;
  WsL2Mailboxes *mailboxes;
  WsL2Slice *slices;       /* pair << side_shift | side */
  WsDramChannel *channels; /* likewise */
  unsigned slice_count, channel_count;
  WsDramTiming dram;
  uint64_t sector_ticks, latency_ticks, fabric_sector_ticks, fabric_latency_ticks, atomic_ticks;
  uint64_t cycle_ticks, atomic_latency_ticks, spread_ticks;
  uint64_t slice_bytes;
  unsigned fill_sectors;
  WsL2Policy policy;
  WsReleases *releases;
  WsQueue woken;   /* WsEvent: waits that a release has ended */
  WsQueue untimed; /* WsEvent */
};

/* One request on its way through the group. */
typedef struct {
  WsL2Group *group;
  WsCounters *counters;
  uint64_t address;
  uint64_t tick; /* of its arrival */
  WsPlace place;
  unsigned side; /* the partition that it enters by */
  unsigned flags;
  bool timed; /* if not, it changes tags and counts sectors, but takes no port */
} WsL2Visit;
