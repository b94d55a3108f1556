/* The instructions that commit groups of asynchronous copies and wait for them. */
#include "sm_models/core/groups.h"
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

static void commit(WsSm *sm, WsWarp *warp) {
  warp->closed_groups++;
  ws_defer_results(warp);
  ws_defer_sources(warp);
  ws_group_close(sm, warp, (WsCopyGroup){.commit = warp->step});
}

static void arrive(WsSm *sm, WsWarp *warp) {
  const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)warp->payload;
  for (size_t i = 0; i < warp->payload_words * sizeof(uint32_t) / sizeof *updates; i++)
    ws_group_close(sm, warp, (WsCopyGroup){.arrival = updates[i]});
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

static void wait_for_groups(WsSm *sm, WsWarp *warp) {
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

const WsSmUnit ws_unit_copy_groups = {
    .issue =
        {[WS_OP_ASYNC_COMMIT] = commit, [WS_OP_ASYNC_ARRIVE] = arrive, [WS_OP_ASYNC_WAIT] = wait_for_groups},
};
