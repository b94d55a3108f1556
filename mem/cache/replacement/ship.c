/* Signature-based hit prediction (Wu et al., MICRO 2011): SRRIP, except that a line is predicted never to be
 * used again if the lines that its instruction brought before were not. */
#include "mem/cache/replacement/replacement.h"

/* A line's word holds its prediction, whether it has hit, and its instruction. */
enum { REUSED = 4, INSTRUCTION_SHIFT = 3, INSTRUCTIONS = 4096, MOST_CONFIDENCE = 6, NEVER = -1 };

typedef struct {
  int8_t confidence[INSTRUCTIONS];
} HitHistory;

static int8_t *confidence_of(const WsInstance *self, uint32_t word) {
  return &((HitHistory *)self->state)->confidence[word >> INSTRUCTION_SHIFT];
}

static void insert(WsInstance *self, const WsSetAccess *set, unsigned way) {
  uint32_t word = (uint32_t)set->requester.instruction % INSTRUCTIONS << INSTRUCTION_SHIFT;
  bool dead = *confidence_of(self, word) == NEVER;
  self->counters[0] += dead;
  set->words[way] = word | (dead || set->distant ? WS_FARTHEST : WS_FARTHEST - 1);
}

static void hit(WsInstance *self, const WsSetAccess *set, unsigned way) {
  int8_t *confidence = confidence_of(self, set->words[way]);
  *confidence = (int8_t)(*confidence + (*confidence < MOST_CONFIDENCE));
  set->words[way] = (set->words[way] & ~WS_FARTHEST) | REUSED;
}

static unsigned victim(WsInstance *self, const WsSetAccess *set) {
  unsigned way = ws_rrip_victim(self, set);
  int8_t *confidence = confidence_of(self, set->words[way]);
  *confidence = (int8_t)(*confidence - (!(set->words[way] & REUSED) && *confidence > NEVER));
  return way;
}

static const WsMechanismCounter counters[] = {{"predicted_dead", "lines inserted to leave first"}, {0}};

WS_MECHANISM(ship, .kind = WS_KIND_REPLACEMENT, .name = "ship",
             .help = "SRRIP that learns which instructions bring lines that are never used again",
             .ops = &(const WsReplacementOps){insert, victim, hit}, .state_bytes = sizeof(HitHistory),
             .counters = counters);
