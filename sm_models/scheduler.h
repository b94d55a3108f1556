/* A warp scheduling policy: which of a sub-core's ready warps issues. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Warps are numbered within their sub-core, from 0 to 63. */
typedef struct {
  uint64_t ready;          /* a bit for each warp that could issue; at least two are set */
  unsigned last;           /* the warp that issued last */
  bool last_yielded;       /* its instruction asked for a switch */
  const uint64_t *arrival; /* by warp: smaller is older */
  unsigned group_size;     /* sm.scheduler_group */
  const void *context;     /* the policy's */
} WsSchedulerView;

typedef struct {
  const char *name;
  /* Returns a ready warp. Called from several threads, so it must be a pure function. */
  unsigned (*pick)(const WsSchedulerView *view);
  const void *context;
} WsSchedulerPolicy;

extern const WsSchedulerPolicy ws_scheduler_greedy_youngest, ws_scheduler_gto, ws_scheduler_lrr,
    ws_scheduler_two_level;

/* The first of `warps`, which is not empty, after `last`, going round. */
static inline unsigned ws_next_in_turn(uint64_t warps, unsigned last) {
  uint64_t later = warps & UINT64_MAX << last << 1;
  return (unsigned)__builtin_ctzll(later ? later : warps);
}
