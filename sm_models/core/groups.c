#include "sm_models/core/groups.h"

#include "sm_models/core/mbarriers.h"
#include "sm_models/core/warp.h"

/* The open group's number is the one that it will have in the queue. */
uint32_t ws_group_join(WsWarp *warp) {
  warp->open_copies++;
  return warp->groups.tail;
}

static void retire(WsSm *sm, WsWarp *warp) {
  uint64_t cycle = ws_later(warp->copies_done, sm->now);
  while (ws_queue_length(&warp->groups) && !ws_queue_front(&warp->groups, WsCopyGroup)->unfinished) {
    WsCopyGroup group = *ws_queue_front(&warp->groups, WsCopyGroup);
    warp->groups.head++;
    if (group.commit) {
      warp->closed_groups--;
      warp->groups_done = cycle;
      ws_settle_sources(sm, warp, group.commit, cycle);
      ws_settle_results(sm, warp, group.commit, cycle, WS_STALL_long_scoreboard);
    } else {
      ws_mbarrier_update(sm, warp->cta, group.arrival, cycle);
    }
  }
  if (warp->block == WS_BLOCK_GROUPS && warp->closed_groups <= warp->awaited)
    ws_warp_resume(sm, warp, cycle, WS_STALL_long_scoreboard);
}

void ws_group_leave(WsSm *sm, WsWarp *warp, uint32_t group, uint64_t cycle) {
  warp->copies_done = ws_later(warp->copies_done, cycle);
  if (group == warp->groups.tail)
    warp->open_copies--;
  else if (--ws_queue_at(&warp->groups, WsCopyGroup, group)->unfinished == 0)
    retire(sm, warp);
}

void ws_group_close(WsSm *sm, WsWarp *warp, WsCopyGroup group) {
  group.unfinished = warp->open_copies;
  warp->open_copies = 0;
  *ws_queue_push(&warp->groups, WsCopyGroup) = group;
  retire(sm, warp);
}
