/* What is to be multiplied, and the choices that make up a kernel for it. */
#pragma once

#include "generators/call.h"
#include "hardware/peak.h"

#define WS_GEMM_MAX_EXTENT (1U << 24)

typedef enum {
  WS_OUTPUT_AUTO,
  WS_OUTPUT_F32,
  WS_OUTPUT_S32,
  WS_OUTPUT_F16,
  WS_OUTPUT_BF16,
  WS_OUTPUT_S8,
  WS_OUTPUT_E4M3,
  WS_OUTPUT_F64,
} WsGemmOutput;

/* Where a caller's matrix lies. With no address, the generator packs it at one of its own. */
typedef struct {
  uint64_t address;
  uint64_t leading; /* elements; 0 if packed */
  uint64_t batch_stride;
} WsGemmOperand;

/* An implicit GEMM reads one input from NHWC images. Its strided side runs over a grid of positions on each
 * image, and its contiguous side over the filter's taps and then the channels. */
typedef struct {
  bool of_b;
  uint64_t channels; /* 0 for a plain GEMM */
  uint64_t height, width, grid_height, grid_width, images;
  uint64_t taps_across, dilation_h, dilation_w;
} WsGemmGather;

/* D = A B (+ C), where A is m by k. Unset flags give a row-major A and D and a column-major B. */
typedef struct {
  uint32_t m, n, k;
  uint32_t batch; /* 0 means 1 */
  WsType type;
  WsGemmOutput output;
  bool sparse; /* A is 2:4 sparse; k is the dense-equivalent one */
  bool half_accumulator;
  bool a_column_major, b_row_major, d_column_major;
  bool reads_c; /* beta is not 0 */
  bool simt; /* on the FP32 or FP64 lanes, without tensor cores; `type` then gives only the elements' size */
  uint64_t bias; /* its address, or 0 */
  WsActivation activation;
  WsGemmOperand a, b, c, d;
  uint64_t scales[2], workspace; /* addresses, or 0 for the generator's own */
  WsGemmGather gather;
} WsGemmProblem;

typedef enum {
  WS_SCHEDULE_AUTO,
  WS_SCHEDULE_MULTISTAGE,  /* a CTA for each tile, whose warps all load and multiply */
  WS_SCHEDULE_COOPERATIVE, /* persistent, fed by TMA; all consumer warps share a tile */
  WS_SCHEDULE_PINGPONG,    /* the same, with two warpgroups that take tiles in turns */
} WsGemmSchedule;

typedef enum { WS_RASTER_AUTO, WS_RASTER_ALONG_M, WS_RASTER_ALONG_N } WsGemmRaster;

typedef struct {
  uint32_t m, n, k;
} WsGemmShape;

/* Whatever is 0 is left to be chosen. */
typedef struct {
  WsFamily family;
  WsGemmSchedule schedule;
  WsGemmShape tile;        /* with a CTA pair, the tile of both */
  WsGemmShape warp;        /* mma.sync; k is unused */
  WsGemmShape instruction; /* mma.sync */
  WsGemmShape cluster;     /* in CTAs; k is unused */
  uint32_t stages, cta_group, split_k;
  uint32_t alignment; /* of A's and B's rows, in elements */
  WsGemmRaster raster;
  uint32_t swizzle; /* the width, in clusters, of the bands in which tiles are handed out */
  bool stream_k;
} WsGemmDesign;

/* Each is indexed by its enum and ends with NULL. */
extern const char *const ws_gemm_output_names[], *const ws_gemm_schedule_names[],
                                                     *const ws_gemm_raster_names[];

const char *ws_gemm_type_name(WsType type);
/* The same, but f32 where no tensor core rounds it. */
const char *ws_gemm_input_name(const WsGemmProblem *problem);
/* Both take the usual other spellings too (int8, fp16, fp8...). An error lists the choices. */
gboolean ws_gemm_parse_type(const char *name, WsType *type, GError **error);
gboolean ws_gemm_parse_output(const char *name, WsGemmOutput *output, GError **error);

/* The problem's output type, with WS_OUTPUT_AUTO resolved. */
WsGemmOutput ws_gemm_output(const WsGemmProblem *problem);
unsigned ws_gemm_output_bytes(WsGemmOutput output);

static inline bool ws_gemm_is_integer(WsType type) {
  return type == WS_TYPE_S8 || type == WS_TYPE_S4;
}

/* The k of a full-size tensor-core instruction, which takes 32 bytes of each row of A. */
static inline uint32_t ws_gemm_instruction_depth(const WsGemmProblem *problem) {
  return 256 / ws_type_bits(problem->type) * (problem->sparse ? 2 : 1);
}

/* Of an accumulator. */
static inline uint32_t ws_gemm_words(const WsGemmProblem *problem) {
  return problem->type == WS_TYPE_F64 ? 2 : 1;
}

/* Equal for problems that get the same kernels and differ only in their addresses. */
uint64_t ws_gemm_shape_hash(const WsGemmProblem *problem);
/* The largest power of two, up to 16, that divides the addresses of A's and B's rows. */
uint32_t ws_gemm_natural_alignment(const WsGemmProblem *problem);
/* Whether TMA can reach all the matrices. */
bool ws_gemm_is_aligned(const WsGemmProblem *problem);

/* Useful multiply-adds, dense-equivalent. */
static inline double ws_gemm_fmas(const WsGemmProblem *problem) {
  return (double)problem->m * problem->n * problem->k * MAX(problem->batch, 1);
}

static inline uint64_t ws_ceil_div(uint64_t value, uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}
