/* tcgen05: one thread issues for its CTA or for a pair, and learns of the end only through a commit. */
#include "sm_models/core/mbarriers.h"
#include "sm_models/core/tensor_array.h"
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

/* The issuing warp waits while the queue is full. */
static void enqueue(WsSm *sm, WsWarp *warp, const WsTensorWork *work) {
  uint64_t end = ws_tensor_run(sm, warp, work);
  if (ws_instruction_of(warp)->flags & WS_FLAG_CTA_PAIR &&
      (warp->cta->rank ^ 1) < warp->program->cluster_size) {
    ws_tensor_share(sm, warp, work);
    warp->cta->tensor_done = ws_later(warp->cta->tensor_done, end + sm->gpu->tcgen05.pair_latency);
  }
  warp->cta->tensor_done = ws_later(warp->cta->tensor_done, end);
  *ws_queue_push(&sm->tensor_queue, uint64_t) = end;
  if (ws_queue_length(&sm->tensor_queue) >= sm->gpu->tcgen05.queue) {
    ws_warp_hold(sm, warp, *ws_queue_front(&sm->tensor_queue, uint64_t), WS_STALL_gmma);
    sm->tensor_queue.head++;
  }
}

static void multiply(WsSm *sm, WsWarp *warp) {
  enum { LARGEST_EDGE = 4096 };
  const WsTcShape *shape = ws_payload(warp, WsTcShape);
  if (!shape)
    return;
  if (shape->type >= WS_TYPE_COUNT || MAX(shape->m, MAX(shape->n, shape->k)) > LARGEST_EDGE) {
    ws_sm_fail(sm, warp, "its shape or type is not one that tcgen05 has");
    return;
  }
  uint32_t flags = ws_instruction_of(warp)->flags;
  unsigned ctas = flags & WS_FLAG_CTA_PAIR ? 2 : 1;
  bool sparse = shape->sparse;
  uint32_t rows = shape->m / ctas;
  /* Alone, a short tile leaves lanes of the array idle. A pair folds it, half of N over the other lanes. */
  uint32_t lanes = MAX(rows, sm->gpu->tmem.lanes / ctas);
  WsTensorWork work =
      ws_tensor_math(sm->gpu, WS_FAMILY_TCGEN05, lanes, shape->n, shape->k, shape->type, sparse);
  work.fmas = (uint64_t)rows * shape->n * shape->k;
  uint32_t row_bytes = shape->k * ws_type_bits(shape->type) / 8;
  work.a_bytes = flags & WS_FLAG_A_NOT_SHARED ? 0 : rows * (row_bytes >> sparse);
  work.b_bytes = shape->n / ctas * row_bytes;
  enqueue(sm, warp, &work);
}

/* A copy into TMEM runs in order with the MMAs, and has the array's ports to itself meanwhile. */
static void copy(WsSm *sm, WsWarp *warp) {
  const int32_t *bytes = ws_payload(warp, int32_t);
  if (!bytes || *bytes <= 0)
    return;
  uint64_t duration = ws_ticks_of(*bytes / sm->gpu->tmem.copy_bytes);
  ws_port_reserve(&sm->tensor, ws_ticks(sm->now), duration);
  WsTensorWork work = {.b_bytes = MIN((uint32_t)*bytes, 1U << 20)};
  enqueue(sm, warp, &work);
}

static void commit_work(WsSm *sm, WsWarp *warp) {
  const WsTcCommit *commit = ws_payload(warp, WsTcCommit);
  if (!commit)
    return;
  WsCta *cta = warp->cta;
  uint64_t done = ws_later(cta->tensor_done, sm->now) + sm->gpu->tcgen05.latency;
  uint32_t offset = commit->mbarrier & WS_OFFSET_MASK;
  uint32_t receivers = commit->receivers ? commit->receivers : 1U << (commit->mbarrier >> WS_RANK_SHIFT) % 32;
  for (; receivers; receivers &= receivers - 1) {
    unsigned rank = (unsigned)__builtin_ctz(receivers);
    WsMbarrierUpdate update = {.mbarrier = rank << WS_RANK_SHIFT | offset, .arrivals = 1};
    /* The other SM of the pair sees its own half of the work end, so nothing has to travel. */
    if (rank == (cta->rank ^ 1))
      ws_mbarrier_send(sm, cta, update,
                       ws_later(done, sm->now + sm->gpu->gpc.sm_to_sm_latency) -
                           sm->gpu->gpc.sm_to_sm_latency);
    else
      ws_mbarrier_update(sm, cta, update, done);
  }
}

const WsSmUnit ws_unit_tcgen05 = {
    .issue = {[WS_OP_TC_MMA] = multiply, [WS_OP_TC_COPY] = copy, [WS_OP_TC_COMMIT] = commit_work},
    .hear[WS_MESSAGE_PAIR_WORK] = ws_tensor_hear,
};
