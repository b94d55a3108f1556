/* Programmatic dependent launch: griddepcontrol.launch_dependents (PREEXIT) and .wait (ACQBULK). */
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

static void launch_dependents(WsSm *sm, WsWarp *warp) {
  if (warp->cta->triggered)
    return;
  warp->cta->triggered = true;
  ws_sm_send(
      sm,
      &(WsEvent){.time = sm->now, .kind = WS_MESSAGE_CTA_TRIGGERED, .node = sm->index, .owner = warp->owner});
}

static void await_grids(WsSm *sm, WsWarp *warp) {
  if (warp->program->prerequisites_end == WS_NEVER)
    warp->block = WS_BLOCK_GRID;
  else
    ws_warp_hold(sm, warp, warp->program->prerequisites_end, WS_STALL_sleeping);
}

static void release_warps(WsSm *sm, const WsEvent *message) {
  for (WsCta *cta = sm->ctas; cta < sm->ctas + sm->gpu->sm.max_ctas; cta++)
    for (uint32_t i = 0; cta->streams && cta->program->owner == message->owner && i < cta->warp_count; i++)
      if (cta->warps[i]->block == WS_BLOCK_GRID)
        ws_warp_resume(sm, cta->warps[i], sm->now, WS_STALL_sleeping);
}

static bool describe_wait(const WsWarp *warp, GString *text) {
  if (warp->block == WS_BLOCK_GRID)
    g_string_append(text, "the kernel before it in its stream to end");
  return warp->block == WS_BLOCK_GRID;
}

const WsSmUnit ws_unit_grid_dependency = {.issue[WS_OP_GRID_TRIGGER] = launch_dependents,
                                          .issue[WS_OP_GRID_WAIT] = await_grids,
                                          .hear[WS_MESSAGE_GRIDS_ENDED] = release_warps,
                                          .describe_wait = describe_wait};
