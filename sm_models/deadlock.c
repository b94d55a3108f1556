/* Says what the warps of a stuck SM are waiting for. */
#include "sm_models/state.h"

static void describe_wait(const WsWarp *warp, GString *text) {
  const WsCta *cta = warp->cta;
  if (ws_mbarrier_describe(warp, text))
    return;
  switch ((WsBlock)warp->block) {
  case WS_BLOCK_BARRIER: {
    uint32_t expected = cta->barriers[warp->awaited].expected;
    g_string_append_printf(text, "barrier %u, which %u of %u warps have reached", (unsigned)warp->awaited,
                           cta->barriers[warp->awaited].arrived, expected ? expected : cta->live_warps);
    break;
  }
  case WS_BLOCK_CLUSTER: g_string_append(text, "the other CTAs at the cluster barrier"); break;
  case WS_BLOCK_WARPGROUP:
    g_string_append(text, "the other warps of its warpgroup to issue their wgmma");
    break;
  case WS_BLOCK_REGISTERS:
    g_string_append_printf(text, "%u registers a thread, with %u spare in its CTA", (unsigned)warp->awaited,
                           cta->spare_registers);
    break;
  case WS_BLOCK_TMEM: g_string_append_printf(text, "%u free TMEM columns", (unsigned)warp->awaited); break;
  default:
    /* Every other wait ends by itself, but for one on global memory or on a wgmma that never starts. */
    if (cta->warpgroups)
      g_string_append(text, "a wgmma that the rest of its warpgroup has not issued, or ");
    g_string_append(text, "another CTA to write the global address that it polls");
    break;
  }
}

unsigned ws_sm_describe_waits(const WsSm *sm, GString *text, unsigned *budget) {
  unsigned count = 0;
  for (uint32_t slot = 0; slot < sm->gpu->sm.max_ctas; slot++) {
    const WsCta *cta = &sm->ctas[slot];
    for (uint32_t i = 0; cta->streams && i < cta->warp_count; i++) {
      const WsWarp *warp = cta->warps[i];
      if (warp->block == WS_BLOCK_DONE)
        continue;
      count++;
      if (!*budget)
        continue;
      --*budget;
      g_string_append_printf(text, "\n  SM %u, CTA %" G_GUINT64_FORMAT ", warp %u at 0x%04x (%s) waits for ",
                             sm->index, cta->number, i, ws_instruction_of(warp)->pc,
                             ws_instruction_of(warp)->text);
      describe_wait(warp, text);
    }
  }
  return count;
}
