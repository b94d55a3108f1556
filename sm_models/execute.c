/* Hands each instruction that is more than fixed-latency arithmetic to its unit. */
#include "sm_models/tensor.h"

static void shuffle(WsSm *sm, WsWarp *warp) {
  uint64_t cycle = ws_lsu_use_shared(sm, warp, 1);
  ws_results_ready(warp, cycle + sm->gpu->sm.shuffle_latency, WS_STALL_short_scoreboard);
}

static void go_to_sleep(WsSm *sm, WsWarp *warp) {
  enum { LONGEST_NS = 1000000 }; /* as the PTX manual states */
  const int32_t *nanoseconds = ws_payload(warp, int32_t);
  if (nanoseconds)
    ws_warp_hold(sm, warp,
                 sm->now + (uint64_t)(CLAMP(*nanoseconds, 0, LONGEST_NS) * sm->gpu->sm.clock_mhz / 1000),
                 WS_STALL_sleeping);
}

void ws_execute(WsSm *sm, WsWarp *warp) {
  static void (*const units[WS_OP_COUNT])(WsSm *, WsWarp *) = {
      [WS_OP_SLEEP] = go_to_sleep,
      [WS_OP_SHUFFLE] = shuffle,
      [WS_OP_CONSTANT] = ws_load_constant,
      [WS_OP_LOAD] = ws_lsu_access,
      [WS_OP_STORE] = ws_lsu_access,
      [WS_OP_ATOMIC] = ws_lsu_access,
      [WS_OP_MEMBAR] = ws_lsu_fence,
      [WS_OP_ASYNC_COPY] = ws_lsu_access,
      [WS_OP_ASYNC_COMMIT] = ws_group_commit,
      [WS_OP_ASYNC_WAIT] = ws_group_wait,
      [WS_OP_ASYNC_ARRIVE] = ws_group_arrive,
      [WS_OP_BARRIER] = ws_barrier_arrive,
      [WS_OP_CLUSTER_ARRIVE] = ws_cluster_arrive,
      [WS_OP_CLUSTER_WAIT] = ws_cluster_wait,
      [WS_OP_MBARRIER_INIT] = ws_mbarrier_init,
      [WS_OP_MBARRIER_ARRIVE] = ws_mbarrier_arrive,
      [WS_OP_MBARRIER_WAIT] = ws_mbarrier_wait,
      [WS_OP_TMA_LOAD] = ws_tma_issue,
      [WS_OP_TMA_STORE] = ws_tma_issue,
      [WS_OP_TMA_REDUCE] = ws_tma_issue,
      [WS_OP_TMA_PREFETCH] = ws_tma_issue,
      [WS_OP_SET_REGISTERS] = ws_registers_resize,
      [WS_OP_WGMMA] = ws_wgmma_issue,
      [WS_OP_WGMMA_WAIT] = ws_wgmma_wait,
      [WS_OP_TC_MMA] = ws_tcgen05_mma,
      [WS_OP_TC_COPY] = ws_tcgen05_copy,
      [WS_OP_TC_COMMIT] = ws_tcgen05_commit,
      [WS_OP_TMEM_ALLOC] = ws_tmem_allocate,
      [WS_OP_TMEM_LOAD] = ws_tmem_move,
      [WS_OP_TMEM_STORE] = ws_tmem_move,
  };
  if (warp->mask)
    units[warp->step->op](sm, warp);
}
