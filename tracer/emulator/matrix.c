#include "tracer/emulator/matrix.h"

#include "tracer/emulator/tensor_map.h"

void ws_name_mma_formats(WsEmuOp *op) {
  if (op->variant == WS_S8 || op->variant == WS_U1)
    memcpy(op->formats, (uint8_t[]){WS_S32, op->formats[0], op->formats[1], 0}, sizeof op->formats);
  op->formats[1] = op->formats[1] ? op->formats[1] : op->variant;
  op->formats[2] = op->formats[2] ? op->formats[2] : op->formats[1];
}

/* A register holds 8 rows of 16 bytes. Registers go down the rows first, then along K. */
void ws_read_a_fragment(WsEmuRun *run, const WsLanes *registers, WsFormat format, unsigned rows, unsigned k,
                        float *a) {
  size_t chunks = k * ws_slot_bits(format) / 128, groups = rows / 8;
  uint32_t *packed = run->matrices->packed;
  for (size_t chunk = 0; chunk < chunks; chunk++) {
    for (size_t group = 0; group < groups; group++) {
      const uint32_t *from = registers[chunk * groups + group];
      uint32_t *to = packed + 4 * (8 * group * chunks + chunk);
      for (size_t row = 0; row < 8; row++)
        memcpy(to + 4 * row * chunks, from + 4 * row, 16);
    }
  }
  run->program->vectors->unpack(format, packed, rows * k, a);
}

void ws_expand_sparse(WsMatrices *matrices, unsigned slot_bits, unsigned rows, unsigned k) {
  /* A tf32 is two units, and is placed by the first. */
  size_t elements = slot_bits == 4 ? 2 : 1, units = slot_bits == 32 ? 2 : 1;
  memset(matrices->a, 0, sizeof(float) * rows * k);
  for (size_t row = 0; row < rows; row++) {
    for (size_t i = 0; i < k / 2; i++) {
      size_t unit = i / elements * units, dense = unit / 2 * 4 + matrices->places[row][unit];
      matrices->a[row * k + dense / units * elements + i % elements] = matrices->kept[row * k / 2 + i];
    }
  }
}

/* Lanes of each row's quad, chosen by the selector, hold two bits for each kept unit. */
void ws_expand_sparse_fragment(WsMatrices *matrices, const WsEmuOp *op, const WsLanes metadata,
                               unsigned selector) {
  unsigned bits = ws_slot_bits(op->formats[1]), units = op->k / 2U * bits / (bits < 16 ? 8 : 16);
  for (unsigned row = 0; row < 16; row++) {
    for (unsigned unit = 0; unit < units; unit++) {
      unsigned lane = selector * units / 8 + (bits < 16 ? unit / 16 * 2 + row / 8 : unit / 8);
      unsigned field = bits < 16 ? unit % 16 : row / 8 * 8 + unit % 8;
      matrices->places[row][unit] = metadata[row % 8 * 4 + lane % 4] >> 2 * field & 3;
    }
  }
  ws_expand_sparse(matrices, bits, 16, op->k);
}

WsSharedMatrix ws_shared_matrix(uint64_t descriptor, uint32_t rank, WsFormat format, bool transposed) {
  static const uint8_t swizzles[] = {0, 3, 2, 1};
  uint32_t atom = descriptor >> 61 == 1;
  return (WsSharedMatrix){.rank = rank,
                          .start = (descriptor & 0x3fff) << 4,
                          .leading = (descriptor >> 16 & 0x3fff) << 4,
                          .stride = (descriptor >> 32 & 0x3fff) << 4,
                          .swizzle = atom ? 3 : swizzles[descriptor >> 62],
                          .atom = atom,
                          .base_offset = descriptor >> 49 & 7,
                          .format = format,
                          .transposed = transposed};
}

/* Memory holds groups of 8 rows, or 4 with 32-byte atoms, each row as long as the swizzle is wide. */
uint32_t ws_shared_chunk(const WsSharedMatrix *matrix, unsigned row, unsigned chunk) {
  bool swapped = matrix->transposed && !matrix->swizzle;
  uint32_t down = swapped ? matrix->leading : matrix->stride,
           across = swapped ? matrix->stride : matrix->leading;
  uint32_t group_bits = 3 - matrix->atom, skew = matrix->base_offset << 7;
  uint32_t address = matrix->start + (row >> group_bits) * down +
                     ((row & ((1U << group_bits) - 1)) * 16 << matrix->swizzle) +
                     (chunk >> matrix->swizzle) * across + (chunk & ((1U << matrix->swizzle) - 1)) * 16;
  return ws_in_rank(ws_swizzle(address - skew, matrix->swizzle, matrix->atom) + skew, matrix->rank);
}

/* Copies `lines` that run along memory to `packed`, one after the other. */
static bool gather(WsEmuWarp *warp, const WsSharedMatrix *from, unsigned first_line, unsigned lines,
                   unsigned first_chunk, unsigned chunks, uint8_t *packed) {
  const WsSharedMatrix matrix = *from;
  const uint8_t *shared = ws_cluster_range(warp, ws_in_rank(0, matrix.rank), 16);
  uint32_t limit = warp->run->shared_limit;
  bool observes = warp->run->checks;
  for (unsigned line = 0; shared && line < lines; line++) {
    for (unsigned chunk = 0; chunk < chunks; chunk++, packed += 16) {
      uint32_t address = ws_shared_chunk(&matrix, first_line + line, first_chunk + chunk),
               offset = address & WS_SHARED_OFFSET_MASK;
      if (offset >= limit)
        return ws_cluster_range(warp, address, 16) != NULL;
      if (matrix.padded)
        ws_widen_to_bytes(shared + offset, ws_format_bits(matrix.format), packed);
      else
        memcpy(packed, shared + offset, 16);
      if (observes)
        ws_races_shared(warp, address, 16, WS_READ);
    }
  }
  return shared != NULL;
}

bool ws_read_shared_matrix(WsEmuWarp *warp, const WsSharedMatrix *matrix, unsigned first, unsigned rows,
                           unsigned k, float *values, unsigned step) {
  WsMatrices *matrices = warp->run->matrices;
  const WsVectorSet *vectors = warp->run->program->vectors;
  bool turned = matrix->transposed;
  unsigned per_chunk = matrix->padded ? 16 : 128 / ws_slot_bits(matrix->format);
  unsigned lines = turned ? k : rows, chunks = ((turned ? rows : k) + per_chunk - 1) / per_chunk,
           length = chunks * per_chunk;
  uint8_t *packed = (uint8_t *)matrices->packed;
  if (!gather(warp, matrix, turned ? 0 : first, lines, turned ? first / per_chunk : 0, chunks, packed))
    return false;
  /* Two bits up in a byte, an e2m1 has the value of an e2m3. */
  bool shifts = matrix->padded && matrix->format == WS_E2M1;
  for (size_t i = 0; shifts && i < (size_t)lines * length; i++)
    packed[i] <<= 2;
  bool direct = turned ? step == length : !step;
  vectors->unpack(shifts ? WS_E2M3 : matrix->format, packed, lines * length,
                  direct ? values : matrices->unpacked);
  if (!direct && turned && step)
    for (size_t line = 0; line < lines; line++)
      memcpy(values + line * step, matrices->unpacked + line * length, rows * sizeof(float));
  else if (!direct)
    vectors->transpose(matrices->unpacked, lines, length, values, step ? step : k);
  return true;
}
