/* What the three tensor-core families share: reading their operands as floats. */
#pragma once

#include "tracer/emulator/async.h"
#include "tracer/emulator/check/check.h"

#define WS_MAX_K 256
#define WS_MAX_N 256

/* Scratch space. A is [m][k], B [k][n] and the product [m][n]. */
struct WsMatrices {
  float a[WS_TMEM_LANES * WS_MAX_K / 2], b[WS_MAX_K * WS_MAX_N], product[WS_TMEM_LANES * WS_MAX_N];
  float kept[WS_TMEM_LANES * WS_MAX_K / 4]; /* a sparse A */
  float unpacked[WS_MAX_K * WS_MAX_N];
  uint32_t packed[WS_MAX_N * 32];
  uint8_t places[WS_TMEM_LANES][32]; /* by row, for each kept unit of a sparse A: its place among its four */
};

static inline WsMatrices *ws_matrices(WsEmuRun *run) {
  if (!run->matrices)
    run->matrices = g_new(WsMatrices, 1);
  return run->matrices;
}

/* True if products are not to be computed, by choice or as their operands never were. */
static inline bool ws_skips_math(WsEmuWarp *warp) {
  if (warp->run->device->options.skip_tensor_math)
    ws_approximate(warp->run, WS_SKIPPED_MATH);
  return warp->run->device->options.skip_tensor_math || ws_products_are_uncomputed(warp);
}

/* Leaves the formats of D, A and B in formats[0] to [2]; `variant` is the inputs' where none is spelled. */
void ws_name_mma_formats(WsEmuOp *op);
/* A warp's fragment of A, as a[rows][k]. */
void ws_read_a_fragment(WsEmuRun *run, const WsLanes *registers, WsFormat format, unsigned rows, unsigned k,
                        float *a);

/* A sparse A keeps two of every four units, which are pairs of bytes or, in formats narrower than 16 bits,
 * bytes. These turn `kept`, of k / 2 elements a row, into `a`: with `places`, or with a warp's register of
 * metadata. */
void ws_expand_sparse(WsMatrices *matrices, unsigned slot_bits, unsigned rows, unsigned k);
void ws_expand_sparse_fragment(WsMatrices *matrices, const WsEmuOp *op, const WsLanes metadata,
                               unsigned selector);

/* A matrix in shared memory, as a wgmma or tcgen05 descriptor gives it. */
typedef struct {
  uint32_t rank; /* of the CTA that holds it */
  uint32_t start, leading, stride;
  uint32_t swizzle, atom; /* as ws_swizzle() takes them */
  uint32_t base_offset;
  WsFormat format;
  bool transposed; /* M or N runs along memory, not K */
  bool padded;     /* 16 elements of 4 or 6 bits start each 16 bytes */
} WsSharedMatrix;

/* Reads the fields that both families keep in the same bits. */
WsSharedMatrix ws_shared_matrix(uint64_t descriptor, uint32_t rank, WsFormat format, bool transposed);
/* The address of 16-byte chunk number `chunk` of a row that runs along memory. */
uint32_t ws_shared_chunk(const WsSharedMatrix *matrix, unsigned row, unsigned chunk);
/* Reads `rows` of M or N, from `first` on. With a `step` of 0 they go to values[rows][k], else to
 * values[k][step]. */
bool ws_read_shared_matrix(WsEmuWarp *warp, const WsSharedMatrix *matrix, unsigned first, unsigned rows,
                           unsigned k, float *values, unsigned step);

#define WS_PRODUCT_VALUES "the values of this tensor-core product (--skip-tensor-math traces it)"
