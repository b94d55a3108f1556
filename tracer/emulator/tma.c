/* The tensor memory accelerator: bulk copies and tiled tensor copies. An operand [URn] starts a run of
 * uniform registers that the text does not list. */
#include "tracer/emulator/polling.h"
#include "tracer/emulator/tensor_map.h"

enum { LOAD, STORE, REDUCE, PREFETCH, BETWEEN_CTAS };

static const uint32_t *run_of(const WsEmuWarp *warp, const WsEmuOp *op, unsigned source) {
  return &warp->uniforms[op->sources[source].uniform];
}

/* In a CTA pair, each receiver signals whichever of its own pair the address names. */
static void signal_receivers(WsEmuWarp *warp, const WsEmuOp *op, const WsTransfer *transfer) {
  if (!transfer->receivers)
    ws_emu_mbarrier_update(warp, transfer->mbarrier, 0, -(int32_t)transfer->bytes);
  WS_EACH_BIT(rank, transfer->receivers) {
    uint32_t signalled = WS_HAS(op, 2CTA) ? (rank & ~1U) | (transfer->mbarrier >> WS_RANK_SHIFT & 1) : rank;
    ws_emu_mbarrier_update(warp, ws_in_rank(transfer->mbarrier, signalled), 0, -(int32_t)transfer->bytes);
  }
}

/* Adds a row to the record, as part of the last box where it continues that. */
static void record_row(WsEmuWarp *warp, uint64_t address, uint32_t bytes) {
  GArray *payload = warp->run->payload;
  if (payload->len > sizeof(WsTransfer) / 4) {
    WsTransferBox *box = (WsTransferBox *)&g_array_index(payload, uint32_t, payload->len - sizeof *box / 4);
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

static uint32_t destinations(const WsTransfer *transfer, uint32_t shared_address) {
  return transfer->receivers ? transfer->receivers : 1U << (shared_address >> WS_RANK_SHIFT & 31);
}

/* The last operand has the size in 16-byte units and, above it, the receivers. */
static void run_bulk(WsEmuWarp *warp, const WsEmuOp *op) {
  bool inward = op->variant == LOAD || op->variant == BETWEEN_CTAS;
  const uint32_t *to = run_of(warp, op, 0), *from = run_of(warp, op, op->variant != PREFETCH);
  uint32_t size = ws_read_scalar(warp, &op->sources[op->variant == PREFETCH ? 1 : 2]);
  WsTransfer transfer = {inward ? to[1] : WS_NO_MBARRIER, WS_HAS(op, MULTICAST) ? size >> 16 : 0,
                         (size & 0xffff) * 16};
  if (op->variant == BETWEEN_CTAS)
    transfer.receivers = destinations(&transfer, to[0]);
  uint64_t address = ws_little_endian((const uint8_t *)(inward ? from : to), 8);
  if (!transfer.bytes)
    return;
  ws_add_payload(warp, &transfer, sizeof transfer);
  if (op->variant != BETWEEN_CTAS)
    record_row(warp, address, transfer.bytes);
  if (op->variant == PREFETCH)
    return;
  uint8_t *source = op->variant == LOAD
                        ? ws_global_range(warp, address, transfer.bytes)
                        : ws_cluster_range(warp, ws_in_rank(from[0], warp->cta->rank), transfer.bytes);
  WS_EACH_BIT(rank, inward ? destinations(&transfer, to[0]) : 1) {
    uint8_t *target = inward ? ws_cluster_range(warp, ws_in_rank(to[0], rank), transfer.bytes)
                             : ws_global_range(warp, address, transfer.bytes);
    if (!source || !target)
      return;
    if (op->variant == REDUCE)
      ws_reduce(op, op->format_count ? op->formats[0] : WS_U32, target, source, transfer.bytes);
    else
      memmove(target, source, transfer.bytes);
  }
  ws_note_progress(warp);
  if (inward)
    signal_receivers(warp, op, &transfer);
}

typedef struct {
  WsTensorMap map;
  WsTransfer transfer;
  int64_t corner[WS_TENSOR_MAX_RANK];
  uint32_t shared;          /* the cluster address of the box */
  uint32_t bits, row_bytes; /* of an element, and of a row of the box */
  uint32_t chunk_bytes;     /* what fills 16 bytes of shared memory: less where narrow elements are padded */
  uint32_t pitch, rows;     /* in shared memory */
  uint32_t first, last;     /* the bytes of a row that are inside the tensor */
} TensorTile;

#define MAX_ROW_BYTES (256 * 8)

/* The global address of the row's first byte inside the tensor; 0 if there is none. */
static uint64_t row_address(const TensorTile *tile, uint32_t row) {
  const WsTensorMap *map = &tile->map;
  uint64_t address = map->address + (uint64_t)(tile->corner[0] * tile->bits / 8 + tile->first);
  for (unsigned i = 1; i < map->rank; i++) {
    uint32_t count = (map->box[i] + map->steps[i] - 1) / map->steps[i];
    uint64_t index = (uint64_t)(tile->corner[i] + (int64_t)(row % count) * map->steps[i]);
    if (index >= map->sizes[i])
      return 0;
    address += index * map->strides[i];
    row /= count;
  }
  return tile->first < tile->last ? address : 0;
}

/* Copies a row between `bytes` and one CTA's shared memory. */
static void move_row(WsEmuWarp *warp, const TensorTile *tile, uint32_t rank, uint32_t row, uint8_t *bytes,
                     bool inward) {
  uint32_t address = tile->shared + row * tile->pitch;
  for (uint32_t at = 0; at < tile->row_bytes; at += tile->chunk_bytes, address += 16) {
    uint8_t *chunk = ws_cluster_range(warp, ws_in_rank(ws_swizzle(address, tile->map.swizzle), rank), 16);
    if (chunk)
      memcpy(inward ? chunk : bytes + at, inward ? bytes + at : chunk, 16);
  }
}

static void load_row(WsEmuWarp *warp, const TensorTile *tile, uint32_t row, const uint8_t *global) {
  uint32_t words[MAX_ROW_BYTES / 4];
  uint8_t *bytes = (uint8_t *)words;
  memset(bytes, tile->map.fills_nan ? 0xff : 0, tile->row_bytes);
  if (global)
    memcpy(bytes + tile->first, global, tile->last - tile->first);
  if (tile->map.element_type == WS_ELEMENT_TF32 || tile->map.element_type == WS_ELEMENT_TF32_FTZ)
    for (uint32_t i = 0; i < tile->row_bytes / 4; i++)
      words[i] = ws_format_round(WS_TF32, ws_float(words[i]), WS_NEAREST, false);
  WS_EACH_BIT(rank, destinations(&tile->transfer, tile->shared))
    move_row(warp, tile, rank, row, bytes, true);
}

static void store_row(WsEmuWarp *warp, const WsEmuOp *op, const TensorTile *tile, uint32_t row,
                      uint8_t *global) {
  uint8_t bytes[MAX_ROW_BYTES];
  move_row(warp, tile, warp->cta->rank, row, bytes, false);
  if (op->variant == REDUCE)
    ws_reduce(op, ws_tensor_map_format(&tile->map), global, bytes + tile->first, tile->last - tile->first);
  else
    memcpy(global, bytes + tile->first, tile->last - tile->first);
}

/* The first run is the shared address, for a load the mbarrier, and the coordinates. */
static bool read_tile(WsEmuWarp *warp, const WsEmuOp *op, TensorTile *tile) {
  const uint32_t *run = run_of(warp, op, 0);
  const uint8_t *bytes =
      ws_global_range(warp, ws_uniform_pair(warp, op->sources[1].uniform), WS_TENSOR_MAP_BYTES);
  if (!bytes)
    return false;
  *tile = (TensorTile){.map = ws_tensor_map_decode(bytes), .shared = run[0], .rows = 1};
  const WsTensorMap *map = &tile->map;
  tile->bits = ws_format_bits(ws_tensor_map_format(map));
  tile->row_bytes = map->box[0] * tile->bits / 8;
  tile->chunk_bytes = map->element_type > WS_ELEMENT_NIBBLES ? 2 * tile->bits : 16;
  if (map->rank != op->k || !tile->row_bytes || tile->row_bytes % tile->chunk_bytes)
    ws_fault(warp, WS_ERROR_INPUT,
             "this is no valid tensor map of rank %u. Make it with cuTensorMapEncodeTiled", op->k);
  if (map->interleave)
    ws_unsupported(warp, "interleaved tensor maps");
  for (unsigned i = 0; i < op->k; i++) {
    tile->corner[i] = (int32_t)run[i + (op->variant == LOAD || op->variant == PREFETCH ? 2 : 1)];
    tile->rows *= i ? (map->box[i] + map->steps[i] - 1) / map->steps[i] : 1;
  }
  tile->pitch = MAX(tile->row_bytes / tile->chunk_bytes * 16, 16U << map->swizzle);
  tile->first = (uint32_t)CLAMP(-tile->corner[0], 0, map->box[0]) * tile->bits / 8;
  tile->last = (uint32_t)CLAMP((int64_t)map->sizes[0] - tile->corner[0], 0, map->box[0]) * tile->bits / 8;
  uint32_t receivers = WS_HAS(op, MULTICAST) ? ws_read_scalar(warp, &op->sources[2]) : 0;
  tile->transfer = (WsTransfer){op->variant == LOAD ? run[1] : WS_NO_MBARRIER,
                                warp->run->launch.arch >= 100 ? receivers & 0xffff : receivers >> 16,
                                tile->rows * tile->row_bytes};
  return !warp->run->error;
}

static void run_tensor(WsEmuWarp *warp, const WsEmuOp *op) {
  TensorTile tile;
  if (!read_tile(warp, op, &tile))
    return;
  ws_add_payload(warp, &tile.transfer, sizeof tile.transfer);
  for (uint32_t row = 0; row < tile.rows && !warp->run->error; row++) {
    uint64_t address = row_address(&tile, row);
    uint8_t *global =
        address && op->variant != PREFETCH ? ws_global_range(warp, address, tile.last - tile.first) : NULL;
    if (address)
      record_row(warp, address, tile.last - tile.first);
    if (op->variant == LOAD)
      load_row(warp, &tile, row, global);
    else if (global)
      store_row(warp, op, &tile, row, global);
  }
  ws_note_progress(warp);
  if (op->variant == LOAD)
    signal_receivers(warp, op, &tile.transfer);
}

/* Leaves the tensor's rank in `k`. */
static bool prepare_tensor(WsEmuOp *op, const WsSassLine *line) {
  for (op->k = 1; op->k <= WS_TENSOR_MAX_RANK; op->k++)
    if (ws_sass_has(line->modifiers, (char[]){(char)('0' + op->k), 'D', '\0'}))
      return true;
  return false;
}

#define RANKS "1D 2D 3D 4D 5D "
#define REDUCTIONS "ADD MIN MAX INC DEC AND OR XOR "

const WsOpcodeSemantics ws_tma_semantics[] = {
    {"UTMALDG", run_tensor, WS_STORES, RANKS "MULTICAST 2CTA", LOAD, prepare_tensor},
    {"UTMASTG", run_tensor, WS_STORES, RANKS, STORE, prepare_tensor},
    {"UTMAREDG", run_tensor, WS_STORES, RANKS REDUCTIONS, REDUCE, prepare_tensor},
    {"UTMAPF.L2", run_tensor, 0, RANKS, PREFETCH, prepare_tensor},
    {"UBLKCP.S.G", run_bulk, WS_STORES, "MULTICAST", LOAD},
    {"UBLKCP.G.S", run_bulk, WS_STORES, NULL, STORE},
    {"UBLKCP.S.S", run_bulk, WS_STORES, NULL, BETWEEN_CTAS},
    {"UBLKRED.G.S", run_bulk, WS_STORES, REDUCTIONS "<type> RN", REDUCE},
    {"UBLKPF.L2", run_bulk, 0, NULL, PREFETCH},
    {"UTMACCTL", ws_run_nothing, WS_ANY_MODIFIER},
    {"UTMACMDFLUSH", ws_run_nothing},
    {0},
};
