/* What the three tensor-core families share: operands as floats, and their product. Sums are in f32 with
 * round-to-nearest, so their last bits can differ from the hardware's. */
#pragma once

#include "tracer/emulator/access.h"

#define WS_MAX_K 256
#define WS_MAX_N 256

/* product[m][n] = a[m][k] * b[k][n]; m and n are multiples of 8. */
void ws_multiply(unsigned m, unsigned n, unsigned k, const float *a, const float *b, float *product);

/* True, with a warning in the trace, if products are not to be computed. */
static inline bool ws_skips_math(WsEmuWarp *warp) {
  if (warp->run->device->options.skip_tensor_math)
    ws_approximate(warp->run, WS_SKIPPED_MATH);
  return warp->run->device->options.skip_tensor_math;
}

/* An accumulator element of f32, f16 or s32, plus a product. */
static inline uint32_t ws_accumulate(WsFormat format, uint32_t old, float product, bool saturate) {
  if (format == WS_F32)
    return ws_float_bits(ws_float(old) + product);
  if (format == WS_F16)
    return ws_format_round(WS_F16, (double)ws_half(old) + product, WS_NEAREST, false);
  int64_t sum = (int64_t)(int32_t)old + (int64_t)product;
  return (uint32_t)(saturate ? CLAMP(sum, INT32_MIN, INT32_MAX) : sum);
}

/* Leaves the formats of D, A and B in formats[0] to [2]; `variant` is the inputs' where none is spelled. */
void ws_name_mma_formats(WsEmuOp *op);
/* A warp's fragment of A from registers, as a[rows][k]. */
void ws_read_a_fragment(const WsEmuWarp *warp, unsigned first, WsFormat format, unsigned rows, unsigned k,
                        float *a);
/* Adds product[m][n] to the fragment that starts at register `from`, and writes it to the destination. */
void ws_write_accumulators(WsEmuWarp *warp, const WsEmuOp *op, unsigned from, unsigned m,
                           const float *product);

/* A matrix in shared memory, as a wgmma or tcgen05 descriptor gives it. */
typedef struct {
  uint32_t rank; /* of the CTA that holds it */
  uint32_t start, leading, stride;
  uint32_t swizzle; /* as ws_swizzle() takes it */
  WsFormat format;
  bool transposed; /* M or N runs along memory, not K */
} WsSharedMatrix;

/* Reads the fields that both families keep in the same bits. */
WsSharedMatrix ws_shared_matrix(uint64_t descriptor, uint32_t rank, WsFormat format, bool transposed);
/* The address of 16-byte chunk number `chunk` of a row that runs along memory. */
uint32_t ws_shared_chunk(const WsSharedMatrix *matrix, unsigned row, unsigned chunk);
/* Stores element (first + i, j) at values[i * row_step + j * k_step], for `rows` of M or N and `k` of K. */
bool ws_read_shared_matrix(WsEmuWarp *warp, const WsSharedMatrix *matrix, unsigned first, unsigned rows,
                           unsigned k, float *values, unsigned row_step, unsigned k_step);

#define WS_PRODUCT_VALUES "the values of this tensor-core product (--skip-tensor-math traces it)"
