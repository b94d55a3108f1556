/* A warp's groups of asynchronous copies (LDGSTS, TMA stores). A commit closes one, and they retire in order.
 */
#pragma once

#include "sm_models/core/state.h"

typedef struct {
  uint32_t unfinished;
  const WsStep *commit;     /* NULL for a group that only signals an mbarrier */
  WsMbarrierUpdate arrival; /* for that */
} WsCopyGroup;

/* Adds a copy to the open group, and returns the group's number. */
uint32_t ws_group_join(WsWarp *warp);
void ws_group_leave(WsSm *sm, WsWarp *warp, uint32_t group, uint64_t cycle);
void ws_group_close(WsSm *sm, WsWarp *warp, WsCopyGroup group);
