#include "tracer/emulator/matrix.h"

#include "tracer/emulator/tensor_map.h"

typedef float Eight __attribute__((vector_size(32), aligned(4)));

WS_VECTORISED void ws_multiply(unsigned m, unsigned n, unsigned k, const float *a, const float *b,
                               float *product) {
  for (size_t row = 0; row < m; row += 8) {
    for (size_t column = 0; column < n; column += 8) {
      Eight sums[8] = {0};
      for (size_t i = 0; i < k; i++) {
        Eight right = *(const Eight *)&b[i * n + column];
        for (size_t j = 0; j < 8; j++)
          sums[j] += a[(row + j) * k + i] * right;
      }
      for (size_t j = 0; j < 8; j++)
        *(Eight *)&product[(row + j) * n + column] = sums[j];
    }
  }
}

void ws_name_mma_formats(WsEmuOp *op) {
  if (op->variant == WS_S8)
    memcpy(op->formats, (uint8_t[]){WS_S32, op->formats[0], op->formats[1], 0}, sizeof op->formats);
  op->formats[1] = op->formats[1] ? op->formats[1] : op->variant;
  op->formats[2] = op->formats[2] ? op->formats[2] : op->formats[1];
}

/* A register holds 8 rows of 16 bytes. Registers go down the rows first, then along K. */
void ws_read_a_fragment(const WsEmuWarp *warp, unsigned first, WsFormat format, unsigned rows, unsigned k,
                        float *a) {
  size_t width = 128 / ws_slot_bits(format), groups = rows / 8;
  for (size_t i = 0; i < groups * k / width; i++) {
    float values[8 * 32];
    ws_format_unpack(format, warp->registers[first + i], 8 * width, values);
    for (size_t row = 0; row < 8; row++)
      memcpy(&a[(i % groups * 8 + row) * k + i / groups * width], &values[row * width],
             width * sizeof(float));
  }
}

/* A lane holds two neighbouring columns of each 8 by 8 block: in two registers or, as halves, in one. */
WS_VECTORISED void ws_write_accumulators(WsEmuWarp *warp, const WsEmuOp *op, unsigned from, unsigned m,
                                         const float *product) {
  size_t n = op->n, groups = m / 8;
  WsFormat format = op->formats[0];
  bool halves = format == WS_F16, saturate = WS_HAS(op, SAT);
  for (size_t block = 0; block < groups * n / 8; block++) {
    float values[8 * 8];
    for (size_t row = 0; row < 8; row++)
      memcpy(&values[row * 8], &product[(block % groups * 8 + row) * n + block / groups * 8],
             8 * sizeof(float));
    for (unsigned column = 0; column < (halves ? 1U : 2U); column++) {
      unsigned offset = halves ? block : 2 * block + column;
      const uint32_t *old = warp->registers[from + offset];
      WsLanes sums;
      if (format == WS_F32)
        WS_EACH_LANE(lane)
          sums[lane] = ws_accumulate(WS_F32, old[lane], values[2 * lane + column], false);
      else
        WS_EACH_LANE(lane)
          sums[lane] =
              ws_accumulate(format, old[lane], values[2 * lane + column], saturate) |
              (halves ? ws_accumulate(format, old[lane] >> 16, values[2 * lane + 1], false) << 16 : 0);
      ws_write_at(warp, &op->destination, offset, sums);
    }
  }
}

WsSharedMatrix ws_shared_matrix(uint64_t descriptor, uint32_t rank, WsFormat format, bool transposed) {
  static const uint8_t swizzles[] = {0, 3, 2, 1};
  return (WsSharedMatrix){.rank = rank,
                          .start = (descriptor & 0x3fff) << 4,
                          .leading = (descriptor >> 16 & 0x3fff) << 4,
                          .stride = (descriptor >> 32 & 0x3fff) << 4,
                          .swizzle = swizzles[descriptor >> 62],
                          .format = format,
                          .transposed = transposed};
}

/* Memory holds atoms of 8 rows, each row as long as the swizzle is wide. */
uint32_t ws_shared_chunk(const WsSharedMatrix *matrix, unsigned row, unsigned chunk) {
  bool swapped = matrix->transposed && !matrix->swizzle;
  uint32_t down = swapped ? matrix->leading : matrix->stride,
           across = swapped ? matrix->stride : matrix->leading;
  uint32_t address = matrix->start + row / 8 * down + (row % 8 * 16 << matrix->swizzle) +
                     (chunk >> matrix->swizzle) * across + (chunk & ((1U << matrix->swizzle) - 1)) * 16;
  return ws_in_rank(ws_swizzle(address, matrix->swizzle), matrix->rank);
}

bool ws_read_shared_matrix(WsEmuWarp *warp, const WsSharedMatrix *matrix, unsigned first, unsigned rows,
                           unsigned k, float *values, unsigned row_step, unsigned k_step) {
  bool turned = matrix->transposed;
  unsigned per_chunk = 128 / ws_slot_bits(matrix->format), lines = turned ? k : rows,
           length = turned ? rows : k;
  size_t line_step = turned ? k_step : row_step, element_step = turned ? row_step : k_step;
  for (unsigned line = 0; line < lines; line++) {
    uint32_t words[WS_MAX_N];
    float unpacked[WS_MAX_N];
    for (size_t chunk = 0; chunk * per_chunk < length; chunk++) {
      uint32_t address =
          ws_shared_chunk(matrix, turned ? line : first + line, chunk + (turned ? first / per_chunk : 0));
      const uint8_t *from = ws_cluster_range(warp, address, 16);
      if (!from)
        return false;
      memcpy(&words[4 * chunk], from, 16);
    }
    ws_format_unpack(matrix->format, words, length, unpacked);
    for (unsigned i = 0; i < length; i++)
      values[line * line_step + i * element_step] = unpacked[i];
  }
  return true;
}
