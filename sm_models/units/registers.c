/* setmaxnreg: warps hand registers to each other through their CTA's pool. */
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

static bool try_resize(WsWarp *warp, uint32_t registers) {
  if (registers > warp->registers + warp->cta->spare_registers)
    return false;
  warp->cta->spare_registers += warp->registers - registers;
  warp->registers = registers;
  return true;
}

static void serve_waiters(WsSm *sm, WsCta *cta) {
  for (uint32_t i = 0; i < cta->warp_count; i++)
    if (cta->warps[i]->block == WS_BLOCK_REGISTERS &&
        try_resize(cta->warps[i], (uint32_t)cta->warps[i]->awaited))
      ws_warp_resume(sm, cta->warps[i], sm->now + sm->gpu->sm.special_latency, WS_STALL_sleeping);
}

static void resize(WsSm *sm, WsWarp *warp) {
  uint32_t registers = (uint32_t)CLAMP(ws_instruction_of(warp)->immediate, 0, 256);
  ws_results_ready(warp, sm->now + sm->gpu->sm.special_latency, WS_STALL_short_scoreboard);
  warp->cta->resizes_registers = true;
  if (try_resize(warp, registers)) {
    serve_waiters(sm, warp->cta);
  } else {
    warp->block = WS_BLOCK_REGISTERS;
    warp->awaited = registers;
  }
}

static void release(WsSm *sm, WsWarp *warp) {
  try_resize(warp, 0);
  if (warp->cta->resizes_registers)
    serve_waiters(sm, warp->cta);
}

static bool describe_wait(const WsWarp *warp, GString *text) {
  if (warp->block != WS_BLOCK_REGISTERS)
    return false;
  g_string_append_printf(text, "%u registers a thread, with %u spare in its CTA", (unsigned)warp->awaited,
                         warp->cta->spare_registers);
  return true;
}

const WsSmUnit ws_unit_registers = {
    .issue[WS_OP_SET_REGISTERS] = resize, .warp_exited = release, .describe_wait = describe_wait};
