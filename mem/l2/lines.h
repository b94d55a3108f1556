/* The lines of a slice: their arrival, their writes, and when those go to DRAM.
 *
 * A sector that is dirty but not valid is partly written, and DRAM must complete it before it can be read or
 * written back. Only a line's home holds it dirty. A set's marks count its dirty lines and its partly written
 * ones. */
#pragma once

#include "mem/l2/state.h"

/* A line's note holds, from the top: the miss that brings it or else the cycle of its latest data; which
 * of the two; and a detail (see ws_sector_bytes()) of how much of each partly written sector there is. */
#define WS_NOTE_PENDING (1ULL << WS_DETAIL_BITS)
#define WS_NOTE_SHIFT (WS_DETAIL_BITS + 1)

/* A line of one slice. */
typedef struct {
  unsigned side;
  WsSet *set;
  WsLine *line;  /* NULL if it is absent... */
  bool bypassed; /* ...and is to stay so */
} WsL2Line;

static inline WsCacheRequest ws_l2_cache_request(const WsL2Visit *visit) {
  return (WsCacheRequest){&visit->request, visit->counters};
}

static inline WsL2Line ws_l2_find(const WsL2Visit *visit, unsigned side) {
  WsCache *cache = &ws_l2_slice(visit, side)->cache;
  WsSet *set = ws_cache_set(cache, visit->set);
  WsCacheRequest request = ws_l2_cache_request(visit);
  WsLine *line = ws_cache_find(cache, set, request);
  bool by_sm = visit->request.kind != WS_MESSAGE_COPY;
  return (WsL2Line){
      side, set, line,
      by_sm && ws_bypasses(&ws_l2_slice(visit, side)->bypass, request, line, ws_cycle_of(visit->tick))};
}

/* Takes the visit's line in, and writes back the one that it replaces. */
void ws_l2_allocate(WsL2Visit *visit, WsL2Line *at);
/* The sectors become valid, with data that will be there when the visit is done, or at the fill that it
 * awaits. */
void ws_l2_validate(const WsL2Visit *visit, const WsL2Line *at, unsigned sectors);
/* Makes the visit wait for the line's data. */
void ws_l2_await_data(WsL2Visit *visit, const WsLine *line, uint64_t delay);
/* In the home slice. `detail` says which of the sectors are only partly written. */
void ws_l2_make_dirty(WsL2Visit *visit, const WsL2Line *at, unsigned sectors, uint32_t detail);
/* The same for a write that no line keeps. */
void ws_l2_write_around(WsL2Visit *visit, unsigned sectors, uint32_t detail);
