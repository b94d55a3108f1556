#include "sm_models/core/tensor_array.h"

#include "sm_models/core/cta.h"
#include "sm_models/core/observe.h"

WsTensorWork ws_tensor_math(const WsGpu *gpu, WsFamily family, uint32_t rows, uint32_t n, uint32_t k,
                            WsType type, bool sparse) {
  double rate = ws_asynchronous_rate(gpu, family, type) * (sparse ? 2 : 1);
  uint64_t fmas = (uint64_t)rows * n * k;
  return (WsTensorWork){
      .math_ticks = ws_ticks_of((double)fmas / rate), .fmas = fmas, .bits = ws_type_bits(type) >> sparse};
}

static uint64_t read_ticks(const WsSm *sm, uint32_t bytes) {
  return ws_ticks(bytes) / (sm->gpu->shared.banks * 4ULL);
}

static void count(WsSm *sm, unsigned owner, uint64_t math_ticks, uint64_t operand_ticks) {
  WsCounters *counters = &sm->tallies[owner].counters;
  counters->busy_ticks[WS_UNIT_tensor] += math_ticks * sm->sub_core_count;
  counters->busy_ticks[WS_UNIT_shared] += operand_ticks;
  counters->tensor_operand_wavefronts += ws_cycle_of(operand_ticks);
}

uint64_t ws_tensor_run(WsSm *sm, const WsWarp *warp, const WsTensorWork *work) {
  uint64_t operand_ticks = read_ticks(sm, work->a_bytes + work->b_bytes);
  uint64_t first_read = ws_port_reserve(&sm->operands, ws_ticks(sm->now), operand_ticks);
  uint64_t start = ws_port_reserve(&sm->tensor, first_read + read_ticks(sm, work->a_bytes), work->math_ticks);
  uint64_t end = ws_cycle_of(ws_later(start + work->math_ticks, first_read + operand_ticks));
  count(sm, warp->owner, work->math_ticks, operand_ticks);
  ws_counters_of(sm, warp)->tensor_fmas += work->fmas;
  ws_counters_of(sm, warp)->tensor_fma_bits += work->fmas * work->bits;
  ws_warp_mark(sm, warp, WS_SPAN_TENSOR, ws_cycle_of(start), end);
  return end;
}

/* The peer's ports are taken a little late, and what it finds there does not slow the pair: the two SMs run
 * the same code, so the leader meets the same contention itself. */
void ws_tensor_share(WsSm *sm, const WsWarp *warp, const WsTensorWork *work) {
  WsEvent message = ws_cta_message(warp->cta, warp->cta->rank ^ 1, WS_MESSAGE_PAIR_WORK, sm->now);
  message.address = work->math_ticks;
  message.value = (uint32_t)read_ticks(sm, work->a_bytes + work->b_bytes);
  ws_counters_of(sm, warp)->tensor_fmas += work->fmas;
  ws_counters_of(sm, warp)->tensor_fma_bits += work->fmas * work->bits;
  ws_sm_send(sm, &message);
}

void ws_tensor_hear(WsSm *sm, const WsEvent *message) {
  uint64_t issued = ws_ticks(sm->now - sm->gpu->gpc.sm_to_sm_latency);
  ws_port_reserve(&sm->operands, issued, message->value);
  ws_port_reserve(&sm->tensor, issued, message->address);
  count(sm, message->owner, message->address, message->value);
}
