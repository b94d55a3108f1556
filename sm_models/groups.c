/* A warp's groups of asynchronous copies. They are closed by a commit and retire in order. */
#include "sm_models/state.h"

typedef struct {
  uint32_t unfinished;
  const WsStep *commit;     /* NULL for a group that only signals an mbarrier */
  WsMbarrierUpdate arrival; /* for that */
} Group;

/* The open group's number is the one that it will have in the queue. */
uint32_t ws_group_join(WsWarp *warp) {
  warp->open_copies++;
  return warp->groups.tail;
}

static void retire(WsSm *sm, WsWarp *warp) {
  uint64_t cycle = ws_later(warp->copies_done, sm->now);
  while (ws_queue_length(&warp->groups) && !ws_queue_front(&warp->groups, Group)->unfinished) {
    Group group = *ws_queue_front(&warp->groups, Group);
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
  else if (--ws_queue_at(&warp->groups, Group, group)->unfinished == 0)
    retire(sm, warp);
}

static void close_group(WsSm *sm, WsWarp *warp, Group group) {
  group.unfinished = warp->open_copies;
  warp->open_copies = 0;
  *ws_queue_push(&warp->groups, Group) = group;
  retire(sm, warp);
}

void ws_group_commit(WsSm *sm, WsWarp *warp) {
  warp->closed_groups++;
  ws_defer_results(warp);
  ws_defer_sources(warp);
  close_group(sm, warp, (Group){.commit = warp->step});
}

void ws_group_arrive(WsSm *sm, WsWarp *warp) {
  const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)warp->payload;
  for (size_t i = 0; i < warp->payload_words * sizeof(uint32_t) / sizeof *updates; i++)
    close_group(sm, warp, (Group){.arrival = updates[i]});
}

/* The compiler also uses DEPBAR on a counter of ordinary loads, to wait for all but the last few. */
static void wait_for_counter(WsSm *sm, WsWarp *warp, unsigned counter, uint32_t allowed) {
  uint64_t slot = warp->slots[counter];
  if (slot / WS_SLOT_PENDING > allowed) {
    warp->block = WS_BLOCK_COUNTER;
    warp->awaited = (uint64_t)counter << 32 | allowed;
  } else if (!allowed) {
    ws_warp_hold(sm, warp, slot >> WS_SLOT_STALL_BITS, WS_STALL_short_scoreboard);
  }
}

void ws_group_wait(WsSm *sm, WsWarp *warp) {
  const WsInstruction *instruction = ws_instruction_of(warp);
  const WsProgram *program = warp->program;
  uint32_t allowed = (uint32_t)MAX(instruction->immediate, 0);
  if (program->has_control_bits && instruction->wait_counter < program->slots &&
      !(program->group_counters >> instruction->wait_counter & 1)) {
    wait_for_counter(sm, warp, instruction->wait_counter, allowed);
  } else if (warp->closed_groups > allowed) {
    warp->block = WS_BLOCK_GROUPS;
    warp->awaited = allowed;
  } else if (warp->closed_groups == allowed) {
    ws_warp_hold(sm, warp, warp->groups_done, WS_STALL_long_scoreboard);
  }
}
