/* The sectored, write-through L1 data cache. Requests pass it in order; one that finds no credit for the
 * interconnect holds up those behind it. */
#pragma once

#include "sm_models/core/state.h"

typedef struct {
  WsEvent message;  /* `token` is the operation; `time`, when it reaches the tags */
  WsByteMask bytes; /* of a store */
  size_t set;       /* see ws_cache_locate() */
  bool bypass, last;
  uint8_t data_cycles; /* of the data array */
} WsLineRequest;

void ws_l1_init(WsL1 *l1, WsArena *arena, const WsGpu *gpu, const WsChoices *choices);
void ws_l1_clear(WsL1 *l1);
/* Has the host fetch what the answers of the inbox's open span will need, from `start` up to `end`. */
void ws_l1_prefetch(WsSm *sm, uint64_t start, uint64_t end);
/* Serves the queued WsLineRequest for as long as there are credits. */
void ws_l1_drain(WsSm *sm);
void ws_l1_answer(WsSm *sm, const WsEvent *answer);
