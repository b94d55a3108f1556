#include "sm_models/core/mio.h"

#include "sm_models/core/readiness.h"

static WsMemoryQueue *queue_for(const WsWarp *warp, const WsStep *step) {
  return &warp->sub_core->queues[step->pipe == WS_PIPE_GLOBAL];
}

uint32_t ws_mio_enter(const WsSm *sm, WsWarp *warp, uint64_t leave_time) {
  WsMemoryQueue *queue = queue_for(warp, warp->step);
  uint32_t entry = queue->next;
  queue->leave_times[entry] = leave_time;
  queue->next = entry + 1 == sm->gpu->sm.memory_queue ? 0 : entry + 1;
  uint64_t free = warp->sub_core->pipes[warp->step->pipe].free = queue->leave_times[queue->next];
  if (free > sm->now)
    ws_table_delay_pipe(&warp->sub_core->waits, warp->step->pipe, free);
  return entry;
}

uint64_t ws_mio_take_turn(WsSm *sm, WsWarp *warp, unsigned wavefronts) {
  uint64_t duration = MAX(wavefronts, sm->gpu->sm.address_wavefronts) * sm->sub_core_lsu_ticks;
  uint64_t tick = ws_port_reserve(&warp->sub_core->pipes[WS_PIPE_SHARED].port, ws_ticks(sm->now), duration);
  ws_counters_of(sm, warp)->busy_ticks[WS_UNIT_mio_bus] += duration;
  ws_counters_of(sm, warp)->busy_ticks[WS_UNIT_lsu] += sm->lsu_ticks;
  return ws_later(tick, ws_port_reserve(&sm->lsu, ws_ticks(sm->now), sm->lsu_ticks));
}

uint64_t ws_mio_use_banks(WsSm *sm, WsCounters *counters, uint64_t tick, unsigned wavefronts) {
  counters->shared_wavefronts += wavefronts;
  return ws_cycle_of(ws_later(tick, ws_use_data_port(sm, counters, ws_ticks(wavefronts))));
}

uint64_t ws_mio_use_shared(WsSm *sm, WsWarp *warp, unsigned wavefronts) {
  uint64_t start =
      ws_mio_use_banks(sm, ws_counters_of(sm, warp), ws_mio_take_turn(sm, warp, wavefronts), wavefronts);
  ws_mio_enter(sm, warp, start);
  ws_sources_read(warp, start + sm->gpu->sm.source_latency);
  return start + ws_mio_bus_cycles(sm, wavefronts);
}

void ws_mio_leave(WsSm *sm, uint32_t operation_index, uint64_t cycle) {
  const WsOperation *operation = ws_operation_at(sm, operation_index);
  WsWarp *warp = operation->warp;
  WsMemoryQueue *queue = queue_for(warp, operation->step);
  queue->leave_times[operation->queue_entry] = cycle;
  if (queue->next == operation->queue_entry) {
    warp->sub_core->pipes[operation->step->pipe].free = cycle;
    ws_scan_candidates(warp->sub_core, sm->now);
  }
  ws_settle_sources(sm, warp, operation->step, cycle + sm->gpu->sm.source_latency);
}
