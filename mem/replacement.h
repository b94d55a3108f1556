/* A cache replacement policy. It keeps one word for each line of a set; empty ways are filled before it is
 * asked for a victim. It is called from several threads and must touch nothing but the set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint32_t *state; /* by way */
  unsigned ways;
  uint32_t clock;      /* accesses to this set so far */
  const void *context; /* the policy's */
} WsCacheSet;

typedef struct {
  const char *name;
  /* `distant`: the insertion policy wants this line to leave first. */
  void (*insert)(WsCacheSet set, unsigned way, bool distant);
  void (*hit)(WsCacheSet set, unsigned way);
  unsigned (*victim)(WsCacheSet set);
  const void *context;
} WsReplacementPolicy;

extern const WsReplacementPolicy ws_replacement_lru, ws_replacement_fifo, ws_replacement_random,
    ws_replacement_srrip;
