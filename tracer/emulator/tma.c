/* TMA's copies of plain ranges of bytes (cp.async.bulk). */
#include "tracer/emulator/tma.h"

/* In a CTA pair, each receiver signals whichever of its own pair the address names. */
uint32_t ws_tma_mbarrier(const WsEmuOp *op, const WsTransfer *transfer, uint32_t rank) {
  if (!transfer->receivers)
    return transfer->mbarrier;
  return ws_in_rank(transfer->mbarrier,
                    WS_HAS(op, 2CTA) ? (rank & ~1U) | (transfer->mbarrier >> WS_RANK_SHIFT & 1) : rank);
}

/* A row that continues the last box becomes part of it. */
void ws_tma_record_row(WsEmuWarp *warp, uint64_t address, uint32_t bytes) {
  const WsEmuRun *run = warp->run;
  if (run->payload_words > sizeof(WsTransfer) / 4) {
    WsTransferBox *box = (WsTransferBox *)&run->payload[run->payload_words - sizeof *box / 4];
    uint64_t base = ws_address_get(box->base),
             pitch = box->rows > 1 ? ws_address_get(box->pitch) : address - base;
    if (box->row_bytes == bytes && address > base && address == base + box->rows * pitch) {
      box->pitch = ws_address_of(pitch);
      box->rows++;
      return;
    }
  }
  ws_add_payload(warp, &(WsTransferBox){ws_address_of(address), bytes, 1, ws_address_of(bytes)},
                 sizeof(WsTransferBox));
}

typedef struct {
  WsTransfer transfer;
  uint64_t global;
  uint32_t from, to;  /* cluster addresses */
  uint32_t byte_mask; /* of each 16 */
} BulkCopy;

static void write_range(const WsEmuOp *op, const BulkCopy *copy, uint8_t *to, const uint8_t *from) {
  uint32_t bytes = copy->transfer.bytes;
  if (op->variant == WS_TMA_REDUCE || op->k)
    ws_reduce(op, op->format_count ? op->formats[0] : WS_U32, to, from, bytes);
  else if (WS_HAS(op, DST_G_BYTE_MASK))
    for (uint32_t i = 0; i < bytes; i++)
      to[i] = copy->byte_mask >> i % 16 & 1 ? from[i] : to[i];
  else
    memmove(to, from, bytes);
}

static void land_inward(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  const BulkCopy *copy = (const void *)pending->data;
  uint32_t bytes = copy->transfer.bytes;
  bool loads = op->variant == WS_TMA_LOAD;
  const uint8_t *from =
      loads ? ws_global_range(warp, copy->global, bytes, WS_READ) : ws_cluster_range(warp, copy->from, bytes);
  WS_EACH_BIT(rank, ws_tma_receivers(&copy->transfer, copy->to)) {
    uint32_t address = ws_in_rank(copy->to, rank), mbarrier = ws_tma_mbarrier(op, &copy->transfer, rank);
    uint8_t *to = ws_cluster_range(warp, address, bytes);
    if (!from || !to)
      return;
    ws_races_act_for_mbarrier(warp, mbarrier);
    bool undefined = loads ? ws_observe_global_read(warp, copy->global, bytes)
                           : ws_observe_shared_read(warp, copy->from, bytes);
    if (op->k)
      ws_races_shared(warp, address, bytes, WS_UPDATE);
    else
      ws_observe_shared_write(warp, address, bytes, undefined);
    write_range(op, copy, to, from);
    ws_emu_mbarrier_update(warp, mbarrier, 0, -(int32_t)bytes);
  }
}

static void land_outward(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  const BulkCopy *copy = (const void *)pending->data;
  uint32_t bytes = copy->transfer.bytes;
  const uint8_t *from = ws_cluster_range(warp, copy->from, bytes);
  uint8_t *to = ws_global_range(warp, copy->global, bytes, WS_WRITE);
  if (!from || !to)
    return;
  ws_observe_global_write(warp, copy->global, bytes, ws_observe_shared_read(warp, copy->from, bytes));
  write_range(op, copy, to, from);
}

/* The last operand has the size in 16-byte units and, above it, the receivers or a mask of bytes. */
static void run_bulk(WsEmuWarp *warp, const WsEmuOp *op) {
  bool inward = op->variant == WS_TMA_LOAD || op->variant == WS_TMA_BETWEEN_CTAS,
       prefetches = op->variant == WS_TMA_PREFETCH;
  const uint32_t *to = ws_tma_operands(warp, op, 0), *from = ws_tma_operands(warp, op, !prefetches);
  uint32_t size = ws_read_scalar(warp, &op->sources[prefetches ? 1 : 2]);
  BulkCopy copy = {
      {inward ? to[1] : WS_NO_MBARRIER, WS_HAS(op, MULTICAST) ? size >> 16 : 0, (size & 0xffff) * 16},
      ws_little_endian((const uint8_t *)(inward ? from : to), 8),
      ws_in_rank(from[0], warp->cta->rank),
      to[0],
      size >> 16};
  if (op->variant == WS_TMA_BETWEEN_CTAS)
    copy.transfer.receivers = ws_tma_receivers(&copy.transfer, to[0]);
  if (!copy.transfer.bytes)
    return;
  ws_add_payload(warp, &copy.transfer, sizeof copy.transfer);
  if (op->variant != WS_TMA_BETWEEN_CTAS)
    ws_tma_record_row(warp, copy.global, copy.transfer.bytes);
  if (!prefetches)
    memcpy(ws_async_issue(warp, inward ? WS_TMA_ENGINE : WS_COPY_ENGINE, inward ? land_inward : land_outward,
                          sizeof copy),
           &copy, sizeof copy);
}

/* Sets `k` for a reduction into another CTA. */
static bool prepare_reduction(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  op->k = 1;
  return true;
}

const WsOpcodeSemantics ws_tma_semantics[] = {
    {"UBLKCP.S.G", run_bulk, WS_STORES, "MULTICAST", WS_TMA_LOAD},
    {"UBLKCP.G.S", run_bulk, WS_STORES, "DST_G_BYTE_MASK", WS_TMA_STORE},
    {"UBLKCP.S.S", run_bulk, WS_STORES, NULL, WS_TMA_BETWEEN_CTAS},
    {"UBLKRED.G.S", run_bulk, WS_STORES, WS_TMA_REDUCTIONS "<type> RN", WS_TMA_REDUCE},
    {"UBLKRED.S.S", run_bulk, WS_STORES, WS_TMA_REDUCTIONS "<type>", WS_TMA_BETWEEN_CTAS, prepare_reduction},
    {"UBLKPF.L2", run_bulk, 0, NULL, WS_TMA_PREFETCH},
    {"UTMACCTL", ws_run_nothing, WS_ANY_MODIFIER},
    {0},
};
