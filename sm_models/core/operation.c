#include "sm_models/core/operation.h"

#include "sm_models/core/groups.h"
#include "sm_models/core/warp.h"

uint32_t ws_operation_begin(WsSm *sm, WsWarp *warp, WsPurpose purpose, uint32_t answers) {
  uint32_t index = ws_pool_take(&sm->operations, WsOperation);
  *ws_operation_at(sm, index) = (WsOperation){.unanswered = answers,
                                              .group = purpose == WS_FOR_COPY ? ws_group_join(warp) : 0,
                                              .start = sm->now,
                                              .step = warp->step,
                                              .program = warp->program,
                                              .warp = warp,
                                              .purpose = purpose};
  if (purpose == WS_FOR_RESULT)
    ws_defer_results(warp);
  warp->outstanding += purpose != WS_FOR_TMA_LOAD;
  return index;
}

static void mark_operation(const WsSm *sm, const WsOperation *operation) {
  WsSpanKind kind = operation->purpose == WS_FOR_RESULT ? WS_SPAN_LOAD : WS_SPAN_STORE;
  if (operation->step->op == WS_OP_ASYNC_COPY || operation->purpose == WS_FOR_TMA_LOAD)
    kind = WS_SPAN_ASYNC_LOAD;
  if (operation->missed || kind != WS_SPAN_LOAD)
    ws_sm_mark(sm, operation->program,
               (WsSpan){.start = operation->start,
                        .end = operation->done,
                        .instruction = ws_step_index(operation->program, operation->step),
                        .warp = operation->warp->index,
                        .kind = kind});
}

void ws_operation_answer(WsSm *sm, uint32_t index, uint64_t cycle) {
  WsOperation *pending = ws_operation_at(sm, index);
  pending->done = ws_later(pending->done, cycle);
  if (--pending->unanswered)
    return;
  WsOperation operation = *pending;
  ws_pool_give(&sm->operations, WsOperation, index);
  if (G_UNLIKELY(operation.program->timeline))
    mark_operation(sm, &operation);
  if (operation.step->op == WS_OP_LOAD || operation.step->op == WS_OP_ASYNC_COPY)
    ws_counters_of(sm, operation.warp)->load_latencies[ws_latency_bin(operation.done - operation.start)]++;
  switch ((WsPurpose)operation.purpose) {
  case WS_FOR_RESULT:
    ws_settle_results(sm, operation.warp, operation.step,
                      operation.done + operation.return_cycles +
                          (operation.missed ? operation.array_cycles : 0),
                      WS_STALL_long_scoreboard);
    break;
  case WS_FOR_COPY: ws_group_leave(sm, operation.warp, operation.group, operation.done); break;
  case WS_FOR_FENCE:
    /* Its one simulated request has followed the warp's stores to L2 and back, and times the other trips. */
    ws_warp_resume(sm, operation.warp,
                   operation.start + (operation.done - operation.start) * sm->gpu->sm.fence_round_trips,
                   WS_STALL_membar);
    break;
  case WS_FOR_NOTHING: break;
  case WS_FOR_TMA_LOAD: return; /* its warp need not outlive it */
  }
  ws_warp_operation_done(sm, operation.warp, operation.done);
}
