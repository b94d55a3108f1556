/* The instruction side of the TMA unit. The transfer itself is made by mem/noc/tma_engine.c. */
#include "sm_models/core/cta.h"
#include "sm_models/core/operation.h"
#include "sm_models/core/warp.h"
#include "sm_models/requests.h"
#include "sm_models/units/units.h"

static WsTmaKind kind_of(WsOp op) {
  switch (op) {
  case WS_OP_TMA_STORE: return WS_TMA_STORE;
  case WS_OP_TMA_REDUCE: return WS_TMA_REDUCE;
  case WS_OP_TMA_PREFETCH: return WS_TMA_PREFETCH;
  default: return WS_TMA_LOAD;
  }
}

static bool list_receivers(WsSm *sm, const WsWarp *warp, const WsTransfer *request, WsTmaTransfer *transfer) {
  const WsCta *cta = warp->cta;
  uint32_t size = warp->program->cluster_size;
  unsigned named_rank = request->mbarrier == WS_NO_MBARRIER ? cta->rank : request->mbarrier >> WS_RANK_SHIFT;
  uint32_t receivers = request->receivers ? request->receivers : 1U << cta->rank;
  bool pair = ws_instruction_of(warp)->flags & WS_FLAG_CTA_PAIR;
  if (receivers & (receivers - 1) && !sm->gpu->tma.multicast) {
    ws_sm_fail(sm, warp, "%s has no TMA multicast; ask what if with --set tma.multicast=true", sm->gpu->name);
    return false;
  }
  for (; receivers; receivers &= receivers - 1) {
    unsigned rank = (unsigned)__builtin_ctz(receivers);
    unsigned signalled = rank;
    if (pair)
      signalled = (rank & ~1U) | (named_rank & 1);
    else if (!request->receivers)
      rank = signalled = named_rank;
    if (MAX(rank, signalled) >= size) {
      ws_sm_fail(sm, warp, "it names rank %u of a cluster of %u", MAX(rank, signalled), size);
      return false;
    }
    transfer->receivers[transfer->receiver_count++] = (WsTmaReceiver){
        cta->cluster_sms[rank], cta->cluster_sms[signalled], (uint32_t)(cta->number - cta->rank + signalled)};
  }
  return true;
}

static bool check_size(WsSm *sm, const WsWarp *warp, const WsTransfer *request, const WsTransferBox *boxes,
                       uint32_t count) {
  if (request->bytes <= WS_MAX_TRANSFER_BYTES && ws_boxes_are_plausible(boxes, count))
    return true;
  ws_sm_fail(sm, warp, "it moves more than the %llu bytes that one transfer may", WS_MAX_TRANSFER_BYTES);
  return false;
}

static void issue(WsSm *sm, WsWarp *warp) {
  const WsTransfer *request = ws_payload(warp, WsTransfer);
  ws_sources_read(warp, sm->now + sm->gpu->sm.mbarrier_latency);
  if (!request)
    return;
  uint32_t box_count;
  const WsTransferBox *boxes = ws_transfer_boxes(warp->payload, warp->payload_words, &box_count);
  WsTmaTransfer transfer = {
      .kind = kind_of(warp->step->op),
      .kernel = warp->owner,
      .bytes = request->bytes,
      .mbarrier = request->mbarrier == WS_NO_MBARRIER ? WS_NO_MBARRIER : request->mbarrier & WS_OFFSET_MASK,
      .boxes = box_count};
  if (!check_size(sm, warp, request, boxes, transfer.boxes) ||
      (transfer.kind == WS_TMA_LOAD && !list_receivers(sm, warp, request, &transfer)))
    return;
  bool stores = transfer.kind == WS_TMA_STORE || transfer.kind == WS_TMA_REDUCE;
  transfer.token = ws_operation_begin(sm, warp, stores ? WS_FOR_COPY : WS_FOR_TMA_LOAD, 1);
  if (stores)
    ws_use_data_port(sm, ws_counters_of(sm, warp), ws_ticks(request->bytes) / (sm->gpu->shared.banks * 4ULL));
  sm->residences[warp->owner].writes++;
  *ws_queue_push(&sm->link.transfers, WsTmaTransfer) = transfer;
  for (uint32_t i = 0; i < transfer.boxes; i++)
    *ws_queue_push(&sm->link.boxes, WsTransferBox) = boxes[i];
  ws_sm_send(sm, &(WsEvent){.time = sm->now + sm->gpu->tma.latency,
                            .kind = WS_MESSAGE_TMA,
                            .node = sm->index,
                            .owner = warp->owner});
}

/* A store's operation ends when it has left shared memory, a load's when it is done. */
static void hear(WsSm *sm, const WsEvent *message) {
  if (message->token != WS_NONE)
    ws_operation_answer(sm, message->token, sm->now);
  if (message->kind == WS_MESSAGE_TMA_DONE)
    ws_write_acknowledged(sm, message->owner);
}

const WsSmUnit ws_unit_tma = {
    .issue = {[WS_OP_TMA_LOAD] = issue,
              [WS_OP_TMA_STORE] = issue,
              [WS_OP_TMA_REDUCE] = issue,
              [WS_OP_TMA_PREFETCH] = issue},
    .hear = {[WS_MESSAGE_TMA_READ] = hear, [WS_MESSAGE_TMA_DONE] = hear},
};
