/* cuBLASLt. There is one algorithm, as the kernel is chosen when the call is simulated. */
#include "tracer/cuda/libraries/cublas.h"

/* cublasLtMatrixLayoutAttribute_t */
enum { TYPE, ORDER, ROWS, COLUMNS, LEADING, BATCH, BATCH_STEP, BATCH_MODE = 8 };
/* cublasLtMatmulDescAttributes_t */
enum {
  COMPUTE_TYPE,
  SCALE_TYPE,
  POINTER_MODE,
  TRANSPOSE_A,
  TRANSPOSE_B,
  EPILOGUE = 7,
  BIAS,
  BIAS_BATCH_STEP = 10,
  AUXILIARY,
  AUXILIARY_LEADING,
  AUXILIARY_BATCH_STEP,
  A_SCALES = 17,
  B_SCALES,
  C_SCALES,
  D_SCALES,
  LARGEST,
  AUXILIARY_TYPE,
  BIAS_TYPE = 26,
  A_SCALE_MODE = 31,
  B_SCALE_MODE,
  D_OUTPUT_SCALES = 36,
  ATTRIBUTE_COUNT = 48
};
#define SAME_AS_OUTPUT UINT32_MAX

/* Any descriptor: its attributes by number. Each kind uses no more of it than cuBLASLt's opaque struct has,
 * which a program may allocate itself; so the late ones of a product are stored in 32 bits. */
typedef union {
  uint64_t layout[8];
  struct {
    uint64_t early[AUXILIARY_TYPE];
    uint32_t late[A_SCALE_MODE + 4 - AUXILIARY_TYPE];
  };
} LtDescriptor;

/* cublasLtMatmulHeuristicResult_t */
typedef struct {
  uint64_t algorithm[8], workspace_bytes;
  int status;
  float waves;
  int reserved[4];
} LtHeuristic;

WS_EXPORT size_t cublasLtGetVersion(void);
size_t cublasLtGetVersion(void) {
  return WS_CUBLAS_VERSION;
}

WS_EXPORT size_t cublasLtGetCudartVersion(void);
size_t cublasLtGetCudartVersion(void) {
  return WS_CUDA_VERSION;
}
WS_SYNONYM(cublasGetCudartVersion, cublasLtGetCudartVersion)

WS_LIBRARY(cublasLtMatrixLayoutInit_internal, (LtDescriptor *, layout), (size_t, size), (uint32_t, type),
           (uint64_t, rows), (uint64_t, columns), (uint64_t, leading)) {
  memcpy(layout, (uint64_t[8]){type, 0, rows, columns, leading, 1}, sizeof layout->layout);
  return 0;
}

WS_LIBRARY(cublasLtMatrixLayoutCreate, (LtDescriptor **, layout), (uint32_t, type), (uint64_t, rows),
           (uint64_t, columns), (uint64_t, leading)) {
  return cublasLtMatrixLayoutInit_internal_body(cuda, *layout = g_new0(LtDescriptor, 1), 0, type, rows,
                                                columns, leading);
}

WS_LIBRARY(cublasLtMatmulDescInit_internal, (LtDescriptor *, product), (size_t, size), (uint32_t, compute),
           (uint32_t, scale_type)) {
  *product = (LtDescriptor){.early = {compute, scale_type, [EPILOGUE] = 1},
                            .late = {SAME_AS_OUTPUT, [BIAS_TYPE - AUXILIARY_TYPE] = SAME_AS_OUTPUT}};
  return 0;
}

WS_LIBRARY(cublasLtMatmulDescCreate, (LtDescriptor **, product), (uint32_t, compute),
           (uint32_t, scale_type)) {
  return cublasLtMatmulDescInit_internal_body(cuda, *product = g_new(LtDescriptor, 1), 0, compute,
                                              scale_type);
}

WS_LIBRARY(cublasLtMatmulPreferenceCreate, (LtDescriptor **, preference)) {
  return WS_GIVE(preference, g_new0(LtDescriptor, 1));
}

WS_LIBRARY(cublasLtMatmulDescDestroy, (LtDescriptor *, descriptor)) {
  g_free(descriptor);
  return 0;
}
WS_SYNONYM(cublasLtMatrixLayoutDestroy, cublasLtMatmulDescDestroy)
WS_SYNONYM(cublasLtMatmulPreferenceDestroy, cublasLtMatmulDescDestroy)
WS_IDLE(cublasLtMatmulPreferenceInit_internal)
WS_IDLE(cublasLtMatmulPreferenceSetAttribute)
WS_IDLE(cublasLtMatmulAlgoInit)
WS_IDLE(cublasLtMatmulAlgoConfigSetAttribute)

static uint64_t attribute_of(const LtDescriptor *descriptor, unsigned attribute) {
  unsigned late = attribute - AUXILIARY_TYPE;
  return attribute < AUXILIARY_TYPE              ? descriptor->early[attribute]
         : late < G_N_ELEMENTS(descriptor->late) ? descriptor->late[late]
                                                 : 0;
}

WS_LIBRARY(cublasLtMatmulDescSetAttribute, (LtDescriptor *, descriptor), (unsigned, attribute),
           (const uint8_t *, data), (size_t, bytes)) {
  if (!descriptor || !data || bytes > sizeof(uint64_t) || attribute >= ATTRIBUTE_COUNT)
    return WS_BLAS_INVALID_VALUE;
  uint64_t value = ws_little_endian(data, (unsigned)bytes);
  if (attribute == D_OUTPUT_SCALES && value)
    ws_cuda_unsupported("cublasLtMatmul with a block-scaled output");
  if (attribute < AUXILIARY_TYPE)
    descriptor->early[attribute] = value;
  else if (attribute - AUXILIARY_TYPE < G_N_ELEMENTS(descriptor->late))
    descriptor->late[attribute - AUXILIARY_TYPE] = (uint32_t)value;
  return 0;
}

WS_LIBRARY(cublasLtMatrixLayoutSetAttribute, (LtDescriptor *, layout), (unsigned, attribute),
           (const uint8_t *, data), (size_t, bytes)) {
  /* The mode takes the place of the offset between a complex matrix's planes. */
  return attribute > BATCH_MODE
             ? WS_BLAS_INVALID_VALUE
             : cublasLtMatmulDescSetAttribute_body(cuda, layout, MIN(attribute, BATCH_MODE - 1), data, bytes);
}

WS_LIBRARY(cublasLtMatmulDescGetAttribute, (const LtDescriptor *, descriptor), (unsigned, attribute),
           (void *, data), (size_t, bytes), (size_t *, written)) {
  WS_PUT(written, MIN(bytes, sizeof(uint64_t)));
  if (data)
    memcpy(data, &(uint64_t){attribute_of(descriptor, attribute)}, MIN(bytes, sizeof(uint64_t)));
  return 0;
}

WS_LIBRARY(cublasLtMatrixLayoutGetAttribute, (const LtDescriptor *, layout), (unsigned, attribute),
           (void *, data), (size_t, bytes), (size_t *, written)) {
  return cublasLtMatmulDescGetAttribute_body(cuda, layout, MIN(attribute, BATCH_MODE - 1), data, bytes,
                                             written);
}

WS_LIBRARY(cublasLtMatmulAlgoConfigGetAttribute, (const void *, algorithm), (unsigned, attribute),
           (void *, data), (size_t, bytes), (size_t *, written)) {
  return cublasLtMatmulDescGetAttribute_body(cuda, NULL, ATTRIBUTE_COUNT, data, bytes, written);
}

#define PROBLEM (void *, handle), (void *, product), (void *, a), (void *, b), (void *, c), (void *, d)

WS_LIBRARY(cublasLtMatmulAlgoCheck, PROBLEM, (void *, algorithm), (LtHeuristic *, result)) {
  return WS_GIVE(result, (LtHeuristic){.waves = 1});
}

WS_LIBRARY(cublasLtMatmulAlgoGetHeuristic, PROBLEM, (void *, preference), (int, wanted),
           (LtHeuristic *, results), (int *, count)) {
  WS_PUT(count, 1);
  return wanted < 1 ? WS_BLAS_INVALID_VALUE : WS_GIVE(results, (LtHeuristic){.waves = 1});
}

static WsBlasOperand operand_of(const WsCuda *cuda, uint64_t address, const LtDescriptor *descriptor,
                                bool transposed) {
  const uint64_t *layout = descriptor->layout;
  if (layout[ORDER] > 1)
    ws_cuda_unsupported("cublasLtMatmul with a tiled order of elements");
  return ws_blas_matrix(address, ws_blas_format(cuda, (int)layout[TYPE]), (int64_t)layout[LEADING],
                        transposed != layout[ORDER], (int64_t)layout[BATCH_STEP]);
}

/* A bias or an auxiliary matrix has the output's type by default, unless that has 8 bits. */
static WsFormat side_format(const WsCuda *cuda, const WsGemmArguments *gemm, uint64_t type) {
  if (type != SAME_AS_OUTPUT)
    return ws_blas_format(cuda, (int)type);
  bool has_small_inputs = ws_format_bits(gemm->a.format) <= 8 && ws_format_is_float(gemm->a.format);
  return has_small_inputs && gemm->d.format != WS_F16 ? WS_BF16 : gemm->d.format;
}

WS_LIBRARY(cublasLtMatmul, (void *, handle), (const LtDescriptor *, product), (const void *, alpha),
           (uint64_t, a), (const LtDescriptor *, a_layout), (uint64_t, b), (const LtDescriptor *, b_layout),
           (const void *, beta), (uint64_t, c), (const LtDescriptor *, c_layout), (uint64_t, d),
           (const LtDescriptor *, d_layout), (const void *, algorithm), (void *, workspace),
           (size_t, workspace_bytes), (void *, stream)) {
  if (!product || !a_layout || !b_layout || !d_layout || !alpha)
    return WS_BLAS_INVALID_VALUE;
  const uint64_t *set = product->early;
  if (set[POINTER_MODE] > 1 ||
      MAX(attribute_of(product, A_SCALE_MODE), attribute_of(product, B_SCALE_MODE)) > WS_SCALE_ROW)
    ws_cuda_unsupported("cublasLtMatmul with a vector for alpha, or with scales for blocks of 128");
  bool transpose_a = set[TRANSPOSE_A], transpose_b = set[TRANSPOSE_B];
  WsGemmArguments gemm = {(int64_t)d_layout->layout[ROWS],
                          (int64_t)d_layout->layout[COLUMNS],
                          (int64_t)a_layout->layout[transpose_a ? ROWS : COLUMNS],
                          (int64_t)d_layout->layout[BATCH],
                          operand_of(cuda, a, a_layout, transpose_a),
                          operand_of(cuda, b, b_layout, transpose_b),
                          operand_of(cuda, c, c_layout ? c_layout : d_layout, false),
                          operand_of(cuda, d, d_layout, false),
                          .indirect = d_layout->layout[BATCH_MODE - 1],
                          .epilogue = (unsigned)set[EPILOGUE] & ~1U,
                          .largest = set[LARGEST]};
  if (a_layout->layout[transpose_a ? COLUMNS : ROWS] != (uint64_t)gemm.m ||
      b_layout->layout[transpose_b ? ROWS : COLUMNS] != (uint64_t)gemm.n ||
      b_layout->layout[transpose_b ? COLUMNS : ROWS] != (uint64_t)gemm.k ||
      (gemm.epilogue & WS_EPILOGUE_AUXILIARY && !set[AUXILIARY]))
    return WS_BLAS_INVALID_VALUE;
  ws_blas_set_compute(&gemm, (int)set[COMPUTE_TYPE]);
  WsFormat scalars = ws_blas_format(cuda, (int)set[SCALE_TYPE]);
  gemm.alpha = ws_blas_scalar(set[POINTER_MODE], alpha, scalars);
  gemm.beta = ws_blas_scalar(set[POINTER_MODE], c ? beta : NULL, scalars);
  gemm.a.scales = set[A_SCALES];
  gemm.b.scales = set[B_SCALES];
  gemm.c.scales = set[C_SCALES];
  gemm.d.scales = set[D_SCALES];
  gemm.a.scale_mode = (WsScaleMode)attribute_of(product, A_SCALE_MODE);
  gemm.b.scale_mode = (WsScaleMode)attribute_of(product, B_SCALE_MODE);
  gemm.bias = ws_blas_matrix(set[BIAS], side_format(cuda, &gemm, attribute_of(product, BIAS_TYPE)), 0, false,
                             (int64_t)set[BIAS_BATCH_STEP]);
  gemm.auxiliary =
      ws_blas_matrix(set[AUXILIARY], side_format(cuda, &gemm, attribute_of(product, AUXILIARY_TYPE)),
                     (int64_t)set[AUXILIARY_LEADING], false, (int64_t)set[AUXILIARY_BATCH_STEP]);
  return ws_blas_submit_gemm(cuda, stream, &gemm);
}
