/* TMA's copies of a box of a tensor: tiled, im2col, or four rows gathered or scattered. */
#include "tracer/emulator/tensor_map.h"
#include "tracer/emulator/tma.h"

#define MAX_ROW_BYTES (256 * 8)

typedef struct {
  WsTransfer transfer;
  uint32_t shared; /* the cluster address of the box */
  uint32_t row_bytes,
      chunk_bytes;      /* a chunk fills 16 bytes of shared memory: less where elements are padded */
  uint32_t pitch, rows; /* in shared memory */
  uint32_t first, last; /* the bytes of a row that are inside the tensor */
  uint32_t swizzle, atom;
  WsFormat format;
  bool fills_nan, rounds_to_tf32;
  uint64_t addresses[]; /* of each row's first byte inside the tensor; 0 if there is none */
} TensorBox;

static uint32_t steps_in_box(const WsTensorMap *map, unsigned dimension) {
  return (map->box[dimension] + map->steps[dimension] - 1) / map->steps[dimension];
}

/* Moves `place` to the next row of a tiled box that starts at `corner`. */
static void next_tiled(const WsTensorMap *map, const int32_t *corner, int64_t *place) {
  for (unsigned i = 1; i < map->rank; i++) {
    place[i] += map->steps[i];
    if (place[i] - corner[i] < map->box[i])
      return;
    place[i] = corner[i];
  }
}

/* Pixels follow each other through the bounding box, and then through the next image. */
static void next_pixel(const WsTensorMap *map, int64_t *place) {
  for (unsigned i = 1; i + 1 < map->rank; i++) {
    place[i] += map->steps[i];
    if (place[i] < (int64_t)map->sizes[i] + map->upper[i - 1])
      return;
    place[i] = map->lower[i - 1];
  }
  place[map->rank - 1]++;
}

/* `offsets` are those of an im2col filter: 16 bits shared between the spatial dimensions. */
static void find_rows(const WsEmuOp *op, const WsTensorMap *map, const int32_t *corner, uint32_t offsets,
                      TensorBox *box) {
  int64_t place[WS_TENSOR_MAX_RANK] = {0}, shifts[WS_TENSOR_MAX_RANK] = {0};
  for (unsigned i = 1; i < map->rank; i++) {
    unsigned bits = map->im2col && i + 1 < map->rank ? 16 / (map->rank - 2) : 0;
    place[i] = corner[i];
    shifts[i] = offsets >> bits * (i - 1) & ((1U << bits) - 1);
  }
  uint64_t start =
      map->address + (uint64_t)((int64_t)corner[0] * ws_format_bits(box->format) / 8 + box->first);
  for (uint32_t row = 0; row < box->rows; row++) {
    uint64_t address = start;
    bool inside = box->first < box->last;
    if (WS_HAS(op, GATHER4) || WS_HAS(op, SCATTER4))
      place[1] = corner[1 + row];
    for (unsigned i = 1; i < map->rank; i++) {
      uint64_t index = (uint64_t)(place[i] + shifts[i]);
      inside &= index < map->sizes[i];
      address += index * map->strides[i];
    }
    box->addresses[row] = inside ? address : 0;
    if (map->im2col)
      next_pixel(map, place);
    else
      next_tiled(map, corner, place);
  }
}

/* Copies a row between `bytes` and one CTA's shared memory. Returns whether what it read is undefined. */
static bool move_row(WsEmuWarp *warp, const TensorBox *box, uint32_t rank, uint32_t row, uint8_t *bytes,
                     WsUse use, bool undefined) {
  uint8_t *shared = warp->cta->cluster->ctas[rank].shared;
  uint32_t offset = (box->shared & WS_SHARED_OFFSET_MASK) + row * box->pitch;
  for (uint32_t at = 0; at < box->row_bytes; at += box->chunk_bytes, offset += 16) {
    uint32_t swizzled = ws_swizzle(offset, box->swizzle, box->atom);
    if (use == WS_WRITE) {
      memcpy(shared + swizzled, bytes + at, 16);
      ws_observe_shared_write(warp, ws_in_rank(swizzled, rank), 16, undefined);
    } else {
      memcpy(bytes + at, shared + swizzled, 16);
      undefined |=
          ws_observe_shared_read(warp, ws_in_rank(swizzled, rank), 16) && at >= box->first && at < box->last;
    }
  }
  return undefined;
}

static bool load_row(WsEmuWarp *warp, const TensorBox *box, uint32_t rank, uint32_t row) {
  uint32_t words[MAX_ROW_BYTES / 4 + 4], length = box->last - box->first;
  uint64_t address = box->addresses[row];
  const uint8_t *global = address ? ws_global_range(warp, address, length, WS_READ) : NULL;
  if (address && !global)
    return false;
  if (!address || length < box->row_bytes || box->chunk_bytes < 16)
    for (uint32_t i = 0; i < box->row_bytes / 4 + 4; i++)
      words[i] = box->fills_nan ? WS_OUT_OF_BOUNDS_NAN * 0x10001 : 0;
  if (global)
    memcpy((uint8_t *)words + box->first, global, length);
  for (uint32_t i = box->first / 4; global && box->rounds_to_tf32 && i < box->last / 4; i++)
    words[i] = ws_format_round(WS_TF32, ws_float(words[i]), WS_NEAREST, false);
  move_row(warp, box, rank, row, (uint8_t *)words, WS_WRITE,
           global && ws_observe_global_read(warp, address, length));
  return true;
}

/* Whether the whole box is in that CTA's shared memory. A swizzle stays within 128 bytes, as that memory
 * does. */
static bool fits(WsEmuWarp *warp, const TensorBox *box, uint32_t rank) {
  return ws_cluster_range(warp, ws_in_rank(box->shared, rank),
                          (box->rows - 1) * box->pitch + box->row_bytes / box->chunk_bytes * 16) != NULL;
}

static void land_load(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  const TensorBox *box = (const void *)pending->data;
  WS_EACH_BIT(rank, ws_tma_receivers(&box->transfer, box->shared)) {
    uint32_t mbarrier = ws_tma_mbarrier(op, &box->transfer, rank);
    if (!fits(warp, box, rank))
      return;
    ws_races_act_for_mbarrier(warp, mbarrier);
    for (uint32_t row = 0; row < box->rows; row++)
      if (!load_row(warp, box, rank, row))
        return;
    ws_emu_mbarrier_update(warp, mbarrier, 0, -(int32_t)box->transfer.bytes);
  }
}

static void land_store(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  const TensorBox *box = (const void *)pending->data;
  uint32_t length = box->last - box->first;
  if (!fits(warp, box, warp->cta->rank))
    return;
  for (uint32_t row = 0; row < box->rows; row++) {
    uint8_t bytes[MAX_ROW_BYTES + 16];
    uint8_t *global =
        box->addresses[row] ? ws_global_range(warp, box->addresses[row], length, WS_WRITE) : NULL;
    if (!global)
      continue;
    ws_observe_global_write(warp, box->addresses[row], length,
                            move_row(warp, box, warp->cta->rank, row, bytes, WS_READ, false));
    if (op->variant == WS_TMA_REDUCE)
      ws_reduce(op, box->format, global, bytes + box->first, length);
    else
      memcpy(global, bytes + box->first, length);
  }
}

/* Sets all but the addresses, `shared` and the transfer's mbarrier and receivers. */
static bool measure(WsEmuWarp *warp, const WsEmuOp *op, const WsTensorMap *map, int32_t start,
                    TensorBox *box) {
  uint32_t width = map->im2col ? map->channels : map->box[0],
           bits = ws_format_bits(ws_tensor_map_format(map));
  uint64_t rows = 1;
  for (unsigned i = 1; i < MIN(map->rank, WS_TENSOR_MAX_RANK); i++)
    rows *= steps_in_box(map, i);
  rows = map->im2col ? map->pixels : WS_HAS(op, GATHER4) || WS_HAS(op, SCATTER4) ? 4 : rows;
  *box =
      (TensorBox){.row_bytes = width * bits / 8,
                  .chunk_bytes = map->element_type > WS_ELEMENT_NIBBLES ? 2 * bits : 16,
                  .rows = (uint32_t)rows,
                  .first = (uint32_t)CLAMP(-(int64_t)start, 0, width) * bits / 8,
                  .last = (uint32_t)CLAMP((int64_t)map->sizes[0] - start, 0, width) * bits / 8,
                  .swizzle = map->swizzle,
                  .atom = map->swizzle == 3 ? (map->swizzle_atom + 1) / 2 : 0,
                  .format = ws_tensor_map_format(map),
                  .fills_nan = map->fills_nan,
                  .rounds_to_tf32 = map->element_type == WS_MAP_TF32 || map->element_type == WS_MAP_TF32_FTZ};
  box->pitch = MAX(box->row_bytes / box->chunk_bytes * 16, 16U << map->swizzle);
  box->transfer.bytes = box->rows * box->row_bytes;
  if (map->rank != op->k || map->im2col != WS_HAS(op, IM2COL) || !box->row_bytes ||
      box->row_bytes > MAX_ROW_BYTES || box->row_bytes % box->chunk_bytes ||
      rows * box->pitch > WS_SHARED_OFFSET_MASK)
    ws_fault(warp, WS_ERROR_INPUT, "this is no valid tensor map of rank %u. Make it with cuTensorMapEncode%s",
             op->k, WS_HAS(op, IM2COL) ? "Im2col" : "Tiled");
  if (map->interleave || map->swizzle_atom == 2)
    ws_unsupported(warp, map->interleave ? "interleaved tensor maps" : "the swizzle that flips 8 bytes");
  return !warp->run->error;
}

/* The first run is the shared address, for a load the mbarrier, and the coordinates. The third operand has
 * im2col's offsets and, above them, the receivers. */
static void run_tensor(WsEmuWarp *warp, const WsEmuOp *op) {
  bool loads = op->variant == WS_TMA_LOAD, prefetches = op->variant == WS_TMA_PREFETCH;
  const uint32_t *operands = ws_tma_operands(warp, op, 0);
  const int32_t *corner = (const int32_t *)operands + (loads ? 2 : !prefetches);
  const uint8_t *bytes =
      ws_global_range(warp, ws_uniform_pair(warp, op->sources[1].uniform), WS_TENSOR_MAP_BYTES, WS_READ);
  if (!bytes)
    return;
  WsTensorMap map = ws_tensor_map_decode(bytes);
  TensorBox shape;
  if (!measure(warp, op, &map, corner[0], &shape))
    return;
  size_t size = sizeof shape + shape.rows * sizeof(uint64_t);
  g_autofree TensorBox *unqueued = prefetches ? g_malloc(size) : NULL;
  TensorBox *box = prefetches ? unqueued
                              : ws_async_issue(warp, loads ? WS_TMA_ENGINE : WS_COPY_ENGINE,
                                               loads ? land_load : land_store, size);
  uint32_t third = op->sources[2].kind == WS_OPERAND_UNIFORM ? ws_read_scalar(warp, &op->sources[2]) : 0;
  *box = shape;
  box->shared = operands[0];
  box->transfer.mbarrier = loads ? operands[1] : WS_NO_MBARRIER;
  box->transfer.receivers = WS_HAS(op, MULTICAST) ? third >> 16 : 0;
  find_rows(op, &map, corner, third & 0xffff, box);
  ws_add_payload(warp, &box->transfer, sizeof box->transfer);
  for (uint32_t row = 0; warp->recorder && row < box->rows; row++)
    if (box->addresses[row])
      ws_tma_record_row(warp, box->addresses[row], box->last - box->first);
}

/* Leaves the tensor's rank in `k`. */
static bool prepare_tensor(WsEmuOp *op, const WsSassLine *line) {
  for (op->k = 1; op->k <= WS_TENSOR_MAX_RANK; op->k++)
    if (ws_sass_has(line->modifiers, (char[]){(char)('0' + op->k), 'D', '\0'}))
      return !WS_HAS(op, IM2COL) || op->k >= 3;
  return false;
}

#define RANKS "1D 2D 3D 4D 5D IM2COL "

const WsOpcodeSemantics ws_tma_tensor_semantics[] = {
    {"UTMALDG", run_tensor, WS_STORES, RANKS "GATHER4 MULTICAST 2CTA", WS_TMA_LOAD, prepare_tensor},
    {"UTMASTG", run_tensor, WS_STORES, RANKS "SCATTER4", WS_TMA_STORE, prepare_tensor},
    {"UTMAREDG", run_tensor, WS_STORES, RANKS WS_TMA_REDUCTIONS, WS_TMA_REDUCE, prepare_tensor},
    {"UTMAPF.L2", run_tensor, 0, RANKS "GATHER4", WS_TMA_PREFETCH, prepare_tensor},
    {0},
};
