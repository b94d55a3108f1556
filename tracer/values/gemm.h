/* Matrix products with the epilogues of cuBLASLt. */
#pragma once

#include "tracer/device/work.h"
#include "tracer/values/tensor.h"

/* cublasLtMatmulMatrixScale_t */
typedef enum { WS_SCALE_TENSOR, WS_SCALE_16, WS_SCALE_32, WS_SCALE_ROW } WsScaleMode;

/* The bits of cublasLtEpilogue_t. */
enum {
  WS_EPILOGUE_RELU = 2,
  WS_EPILOGUE_BIAS = 4,
  WS_EPILOGUE_RELU_GRADIENT = 8,
  WS_EPILOGUE_BIAS_GRADIENT = 16,
  WS_EPILOGUE_GELU = 32,
  WS_EPILOGUE_GELU_GRADIENT = 64,
  WS_EPILOGUE_AUXILIARY = 128,
  WS_EPILOGUE_SUM_A = 256,
  WS_EPILOGUE_SUM_B = 512,
};

typedef struct {
  uint64_t address; /* with `indirect`, of an array of the matrices' addresses */
  WsFormat format;
  int64_t row_step, column_step, batch_step; /* elements, after any transposition */
  uint64_t scales;                           /* 0 for none */
  WsScaleMode scale_mode;
} WsBlasOperand;

/* D = epilogue(alpha A B + beta C): A is m by k, and B k by n. A bias has a value for each row. */
typedef struct {
  int64_t m, n, k, batch;
  WsBlasOperand a, b, c, d, bias, auxiliary;
  WsScalar alpha, beta;
  bool indirect, allows_tf32, half_accumulator;
  unsigned epilogue;
  uint64_t largest; /* where the largest magnitude of D is stored, or 0 */
} WsGemmArguments;

/* The call that does this. Unref its data. */
WsWork ws_gemm_work(const char *name, const WsGemmArguments *gemm);

WsElement ws_element_of(WsFormat format, bool allows_tf32);
