/* Cluster launch control: a claim asks the front end for the cluster's next tile. Its answer takes the same
 * round trip as the CTA that replaces one that has ended, which is never shorter than a window. */
#include "sm_models/core/mbarriers.h"
#include "sm_models/core/mio.h"
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

static void claim(WsSm *sm, WsWarp *warp) {
  uint64_t sent = ws_mio_use_shared(sm, warp, 1), answered = sent + sm->gpu->launch.cta_latency;
  ws_results_ready(warp, sent + sm->gpu->sm.mbarrier_latency, WS_STALL_short_scoreboard);
  const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)warp->payload;
  size_t count = warp->payload_words * sizeof(uint32_t) / sizeof *updates;
  for (size_t i = 0; i < count; i++)
    ws_mbarrier_update(sm, warp->cta, updates[i], answered);
  if (!ws_claim_names_tile(warp->payload_words))
    return;
  ws_sm_send(sm, &(WsEvent){.time = sm->now,
                            .kind = WS_MESSAGE_CLAIM,
                            .node = sm->index,
                            .owner = warp->owner,
                            .token = warp->payload[warp->payload_words - 1]});
  /* With no mbarrier to tell, the warp itself waits. */
  if (!count)
    ws_warp_hold(sm, warp, answered, WS_STALL_long_scoreboard);
}

const WsSmUnit ws_unit_claims = {.issue[WS_OP_CLAIM] = claim};
