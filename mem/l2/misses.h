/* L2's way to DRAM. A miss takes one of its slice's MSHRs, or waits in order for one while hits go on. The
 * requests that need its data wait on it until its fill. */
#pragma once

#include "mem/l2/state.h"

typedef struct {
  WsEvent request;          /* `time` is the tick before which it is not done */
  uint32_t delay, distance; /* ticks: from the fill until it is done, and from then to its answer */
  uint32_t next;            /* among the group's `waiters`, or WS_NONE */
  uint32_t start; /* a miss's first waiter keeps the low bits of the cycle in which it got its MSHR */
} WsL2Waiter;

/* One of the host's cache lines. */
typedef struct {
  WsL2Waiter first;
  uint64_t address;     /* WS_NEVER once it is over */
  uint32_t last_waiter; /* WS_NONE without any; meaningless while `first` is the only one */
  uint16_t slice;
  uint8_t sectors; /* none for a write that waits for room in its channel */
  uint8_t owner;
} WsL2Miss;

static inline WsL2Miss *ws_l2_miss_at(const WsL2Group *group, uint32_t index) {
  return ws_pool_at(&group->misses, WsL2Miss, index);
}

static inline bool ws_l2_miss_is_for(const WsL2Group *group, uint32_t index, uint64_t address) {
  return group->misses_like[ws_fingerprint(address) % WS_FINGERPRINTS] &&
         ws_l2_miss_at(group, index)->address == address;
}

/* Both are for the visit's own line, or for another in its home slice. The first returns the miss, or WS_NONE
 * if the visit is not timed. The second makes the visit wait if the channel has no room. */
uint32_t ws_l2_read_dram(const WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors);
void ws_l2_write_dram(WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors);

/* Makes the visit wait on its `awaited`. */
void ws_l2_wait(const WsL2Visit *visit, uint32_t distance);
/* Ends a miss, and returns when its data is in the slice. Its waiters can be read until the next miss. */
uint64_t ws_l2_fill(WsL2Group *group, uint32_t index, uint64_t tick, WsTally *tallies);
/* Runs the channels up to `end`, and queues the fills that they promise, none before it. */
void ws_l2_run_dram(WsL2Group *group, uint64_t end, WsTally *tallies);
