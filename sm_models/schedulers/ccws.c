/* Cache-conscious wavefront scheduling (Rogers, O'Connor and Aamodt, MICRO 2012). A warp that misses on a
 * line that it had brought into L1 itself has lost locality, and its score jumps. Warps are stacked by score,
 * and those that the stack pushes over a cutoff may not load, which leaves the cache to the others. Scores
 * decay by one a cycle. */
#include "sm_models/schedulers/scheduler.h"

enum { THROTTLE, BASE_SCORE, VICTIM_TAGS };
enum { LOST_LINES, HELD_LOADS };
enum { WARPS = 256, MOST_VICTIM_TAGS = 64, OWNERS = 8192, RECHECK_CYCLES = 32 };

typedef struct {
  uint64_t age;     /* 0 unless it is running */
  uint64_t base_at; /* the cycle by which its score has decayed to the base */
  uint64_t victims[MOST_VICTIM_TAGS];
  unsigned next_victim;
} CcwsWarp;

typedef struct {
  CcwsWarp warps[WARPS];
  uint8_t
      owners[OWNERS]; /* by a hash of the line: the warp that brought it, which hardware keeps with its tag */
  uint64_t started, lost_lines, issued;
  unsigned running, used_slots;
} Ccws;

static void hear_warp(WsInstance *self, unsigned warp, bool running) {
  Ccws *ccws = self->state;
  ccws->running += running - (ccws->warps[warp].age != 0);
  ccws->warps[warp] = (CcwsWarp){.age = running ? ++ccws->started : 0};
  ccws->used_slots = warp < ccws->used_slots ? ccws->used_slots : warp + 1;
}

static void hear_l1(WsInstance *self, const WsCacheEvent *event) {
  Ccws *ccws = self->state;
  unsigned tags = (unsigned)self->keys[VICTIM_TAGS];
  uint8_t *owner = &ccws->owners[event->address / 128 * 0x9e3779b97f4a7c15ULL >> 40 & (OWNERS - 1)];
  if (event->outcome == WS_CACHE_EVICTION) {
    CcwsWarp *warp = &ccws->warps[*owner];
    warp->victims[warp->next_victim++ % tags] = event->address;
  } else if (event->outcome == WS_CACHE_MISS) {
    *owner = event->requester.warp;
    CcwsWarp *warp = &ccws->warps[*owner];
    for (unsigned i = 0; i < tags; i++) {
      if (warp->victims[i] != event->address)
        continue;
      warp->victims[i] = 0;
      self->counters[LOST_LINES]++;
      double cutoff = ccws->running * self->keys[BASE_SCORE];
      double score = (double)++ccws->lost_lines / (double)(ccws->issued + 1) * self->keys[THROTTLE] * cutoff;
      warp->base_at =
          event->cycle + (score > self->keys[BASE_SCORE] ? (uint64_t)(score - self->keys[BASE_SCORE]) : 0);
    }
  }
}

static uint64_t excess_of(const CcwsWarp *warp, uint64_t cycle) {
  return warp->base_at > cycle ? warp->base_at - cycle : 0;
}

static unsigned hold_load(WsInstance *self, const WsPendingLoad *load) {
  Ccws *ccws = self->state;
  ccws->issued = load->issued;
  const CcwsWarp *own = &ccws->warps[load->warp];
  uint64_t base = (uint64_t)self->keys[BASE_SCORE], own_excess = excess_of(own, load->cycle), below = 0;
  for (const CcwsWarp *other = ccws->warps; other < ccws->warps + ccws->used_slots; other++) {
    uint64_t excess = excess_of(other, load->cycle);
    if (other->age && (excess > own_excess || (excess == own_excess && other->age < own->age)))
      below += base + excess;
  }
  bool held = below && below >= ccws->running * base;
  self->counters[HELD_LOADS] += held;
  return held ? RECHECK_CYCLES : 0;
}

static const WsMechanismKey keys[] = {
    {"ccws.throttle", 8, 0, 1024, "", "How strongly lost locality holds other warps back",
     "assumed: as in the paper", true},
    {"ccws.base_score", 100, 1, 1e6, "", "The score of a warp that has lost no locality",
     "assumed: as in the paper"},
    {"ccws.victim_tags", 16, 1, MOST_VICTIM_TAGS, "lines", "Evicted lines that each warp remembers",
     "assumed: as in the paper"},
    {0},
};
static const WsMechanismCounter counters[] = {
    {"lost_lines", "misses on a line that the warp itself had brought"},
    {"held_loads", "times that a load was held back"},
    {0},
};

WS_MECHANISM(ccws, .kind = WS_KIND_SCHEDULER, .name = "ccws",
             .help = "Greedy then oldest, but holds loads back while warps evict each other's lines",
             .ops = &(const WsSchedulerOps){ws_greedy_then_oldest, hear_warp, hear_l1, hold_load},
             .state_bytes = sizeof(Ccws), .keys = keys, .counters = counters);
