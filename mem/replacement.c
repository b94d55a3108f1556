#include "mem/replacement.h"

#include "base/mix.h"

static void ignore_hit(WsCacheSet set, unsigned way) {
  (void)set;
  (void)way;
}

/* Least recently used, and first in first out: a line's word is the time of its last use or of its arrival.
 */

static void stamp(WsCacheSet set, unsigned way) {
  set.state[way] = set.clock;
}

static void stamp_arrival(WsCacheSet set, unsigned way, bool distant) {
  /* A distant line is dated before the cache began, the later the further, so that it is the oldest of all.
   */
  set.state[way] = distant ? -set.clock : set.clock;
}

static unsigned oldest(WsCacheSet set) {
  uint64_t best = 0;
  for (unsigned way = 0; way < set.ways; way++) {
    uint64_t age_and_way = (uint64_t)(set.clock - set.state[way]) << 8 | way;
    best = age_and_way > best ? age_and_way : best;
  }
  return best & 0xff;
}

const WsReplacementPolicy ws_replacement_lru = {"lru", stamp_arrival, stamp, oldest};
const WsReplacementPolicy ws_replacement_fifo = {"fifo", stamp_arrival, ignore_hit, oldest};

/* Random, but the same in every run. */

static void mark_distant(WsCacheSet set, unsigned way, bool distant) {
  set.state[way] = distant;
}

static void unmark(WsCacheSet set, unsigned way) {
  set.state[way] = 0;
}

static unsigned any(WsCacheSet set) {
  for (unsigned way = 0; way < set.ways; way++)
    if (set.state[way])
      return way;
  return ws_mix_below(set.clock, set.ways);
}

const WsReplacementPolicy ws_replacement_random = {"random", mark_distant, unmark, any};

/* Static re-reference interval prediction (Jaleel et al., ISCA 2010) with two bits. */

enum { FARTHEST = 3 };

static void predict(WsCacheSet set, unsigned way, bool distant) {
  set.state[way] = distant ? FARTHEST : FARTHEST - 1;
}

static unsigned farthest(WsCacheSet set) {
  unsigned victim = 0;
  for (unsigned way = 1; way < set.ways; way++)
    if (set.state[way] > set.state[victim])
      victim = way;
  uint32_t ageing = FARTHEST - set.state[victim];
  for (unsigned way = 0; way < set.ways; way++)
    set.state[way] += ageing;
  return victim;
}

const WsReplacementPolicy ws_replacement_srrip = {"srrip", predict, unmark, farthest};
