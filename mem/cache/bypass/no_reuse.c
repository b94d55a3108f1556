/* Reads are not kept if their instruction's lines have not been used again (after Tian et al., "Adaptive GPU
 * cache bypassing", GPGPU 2015). It learns from tags of its own, so a line need not be kept to show its
 * reuse. */
#include "mem/cache/bypass/bypass.h"

enum { INSTRUCTIONS = 4096, MOST_TAGS = 4096, MOST_EVIDENCE = 15, ENOUGH_EVIDENCE = 8 };

typedef struct {
  struct {
    uint64_t address; /* 0 if it is empty */
    uint16_t instruction;
    bool reused;
  } tags[MOST_TAGS];
  uint8_t unused_lines[INSTRUCTIONS];
} ReuseHistory;

static bool bypasses(WsInstance *self, const WsCacheEvent *access) {
  ReuseHistory *history = self->state;
  unsigned instruction = access->requester.instruction % INSTRUCTIONS;
  unsigned index = (unsigned)(access->address * 0x9e3779b97f4a7c15ULL >> 40) % (unsigned)self->keys[0];
  uint8_t *evidence = &history->unused_lines[history->tags[index].instruction];
  if (history->tags[index].address == access->address) {
    history->tags[index].reused = true;
    *evidence /= 2;
  } else {
    *evidence += history->tags[index].address && !history->tags[index].reused && *evidence < MOST_EVIDENCE;
    history->tags[index].address = access->address;
    history->tags[index].instruction = instruction;
    history->tags[index].reused = false;
  }
  bool bypassed = access->outcome == WS_CACHE_MISS && !access->requester.writes &&
                  history->unused_lines[instruction] >= ENOUGH_EVIDENCE;
  self->counters[0] += bypassed;
  return bypassed;
}

static const WsMechanismKey keys[] = {
    {"no_reuse.tags", 1024, 1, MOST_TAGS, "lines",
     "Recent lines among which the no-reuse bypass looks for reuse", "assumed: half of a large L1"},
    {0},
};
static const WsMechanismCounter counters[] = {{"bypassed", "lines that were not kept"}, {0}};

WS_MECHANISM(no_reuse, .kind = WS_KIND_BYPASS, .name = "no-reuse",
             .help = "Learns which loads bring lines that are never used again",
             .ops = &(const WsBypassOps){bypasses}, .state_bytes = sizeof(ReuseHistory), .keys = keys,
             .counters = counters);
