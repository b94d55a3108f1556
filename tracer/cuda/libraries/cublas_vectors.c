/* cuBLAS: vectors, products with one, and copies. */
#include "tracer/cuda/copies.h"
#include "tracer/cuda/libraries/cublas.h"

/* With a negative step, BLAS starts at the far end. */
static WsTensor vector_of(uint64_t address, WsFormat format, int count, int step) {
  count = MAX(count, 0);
  uint64_t before =
      step < 0 && count ? (uint64_t)(count - 1) * (uint64_t) - (int64_t)step * ws_format_bits(format) / 8 : 0;
  return (WsTensor){address + before, format, 1, {count}, {step}};
}

static WsScalar scalar_of(const WsBlasHandle *handle, const void *pointer, WsFormat format) {
  return ws_blas_scalar(handle->scalars_on_device, pointer, format);
}

static int combine(WsCuda *cuda, const WsBlasHandle *handle, WsScalar alpha, WsTensor x, WsScalar beta,
                   WsTensor y, WsTensor result) {
  WsVectorArguments vector = {WS_VECTOR_COMBINE, x, y, result, alpha, beta};
  return ws_tensor_elements(&x) > 0
             ? ws_blas_submit(cuda, handle->stream, ws_vector_work(cuda->name, &vector))
             : 0;
}

/* A result on the host is there when the call returns. */
static int reduce(WsCuda *cuda, const WsBlasHandle *handle, WsVectorKind kind, WsTensor x, WsTensor y,
                  uint64_t result, WsFormat format) {
  WsVectorArguments vector = {
      kind, x, y, {result, format, 1, {1}, {1}}, .result_on_host = !handle->scalars_on_device};
  if (vector.result_on_host)
    memset(ws_device_pointer(result), 0, ws_format_bits(format) / 8);
  int status = ws_blas_submit(cuda, handle->stream, ws_vector_work(cuda->name, &vector));
  if (vector.result_on_host)
    ws_stream_synchronise(&cuda->context, ws_cuda_stream(cuda, handle->stream), false);
  return status;
}

static WsBlasOperand column_of(WsTensor vector, bool as_row) {
  return (WsBlasOperand){vector.address, vector.format, as_row ? 1 : vector.strides[0],
                         as_row ? vector.strides[0] : vector.sizes[0]};
}

static int multiply(WsCuda *cuda, const WsBlasHandle *handle, int m, int n, int k, WsScalar alpha,
                    WsBlasOperand a, WsBlasOperand b, WsScalar beta, WsBlasOperand c) {
  return ws_blas_submit_gemm(cuda, handle->stream,
                             &(WsGemmArguments){m, n, k, 1, a, b, c, c, .alpha = alpha, .beta = beta});
}

static WsTensor matrix_of(uint64_t address, WsFormat format, int m, int n, int leading, bool transposed) {
  return (WsTensor){address, format, 2, {n, m}, {transposed ? 1 : leading, transposed ? leading : 1}};
}

#define HANDLE (const WsBlasHandle *, handle)
#define VECTOR(name) (uint64_t, name), (int, name##_step)
#define OF(name, format) vector_of(name, format, n, name##_step)
#define ONE ((WsScalar){1})
#define NONE ((WsTensor){0})

#define REDUCTION(name, kind, format, result_format) \
  WS_LIBRARY(name, HANDLE, (int, n), VECTOR(x), (uint64_t, result)) { \
    return reduce(cuda, handle, kind, OF(x, format), NONE, result, result_format); \
  }

#define FUNCTIONS(upper, lower, format) \
  REDUCTION(cublas##upper##nrm2_v2, WS_VECTOR_NORM, format, format) \
  REDUCTION(cublas##upper##asum_v2, WS_VECTOR_ABSOLUTE_SUM, format, format) \
  REDUCTION(cublasI##lower##amax_v2, WS_VECTOR_LARGEST, format, WS_S32) \
  REDUCTION(cublasI##lower##amin_v2, WS_VECTOR_SMALLEST, format, WS_S32) \
  WS_LIBRARY(cublas##upper##dot_v2, HANDLE, (int, n), VECTOR(x), VECTOR(y), (uint64_t, result)) { \
    return reduce(cuda, handle, WS_VECTOR_DOT, OF(x, format), OF(y, format), result, format); \
  } \
  WS_LIBRARY(cublas##upper##axpy_v2, HANDLE, (int, n), (const void *, alpha), VECTOR(x), VECTOR(y)) { \
    return combine(cuda, handle, scalar_of(handle, alpha, format), OF(x, format), ONE, OF(y, format), \
                   OF(y, format)); \
  } \
  WS_LIBRARY(cublas##upper##scal_v2, HANDLE, (int, n), (const void *, alpha), VECTOR(x)) { \
    return combine(cuda, handle, scalar_of(handle, alpha, format), OF(x, format), ONE, NONE, OF(x, format)); \
  } \
  WS_LIBRARY(cublas##upper##copy_v2, HANDLE, (int, n), VECTOR(x), VECTOR(y)) { \
    return combine(cuda, handle, ONE, OF(x, format), ONE, NONE, OF(y, format)); \
  } \
  WS_LIBRARY(cublas##upper##geam, HANDLE, (int, transpose_a), (int, transpose_b), (int, m), (int, n), \
             (const void *, alpha), VECTOR(a), (const void *, beta), VECTOR(b), VECTOR(c)) { \
    return combine(cuda, handle, scalar_of(handle, alpha, format), \
                   matrix_of(a, format, m, n, a_step, transpose_a), scalar_of(handle, beta, format), \
                   matrix_of(b, format, m, n, b_step, transpose_b), \
                   matrix_of(c, format, m, n, c_step, false)); \
  } \
  WS_LIBRARY(cublas##upper##gemv_v2, HANDLE, (int, transposed), (int, m), (int, n), (const void *, alpha), \
             VECTOR(a), VECTOR(x), (const void *, beta), VECTOR(y)) { \
    int rows = transposed ? n : m, k = transposed ? m : n; \
    return multiply(cuda, handle, rows, 1, k, scalar_of(handle, alpha, format), \
                    ws_blas_matrix(a, format, a_step, transposed, 0), \
                    column_of(vector_of(x, format, k, x_step), false), scalar_of(handle, beta, format), \
                    column_of(vector_of(y, format, rows, y_step), false)); \
  } \
  WS_LIBRARY(cublas##upper##ger_v2, HANDLE, (int, m), (int, n), (const void *, alpha), VECTOR(x), VECTOR(y), \
             VECTOR(a)) { \
    return multiply(cuda, handle, m, n, 1, scalar_of(handle, alpha, format), \
                    column_of(vector_of(x, format, m, x_step), false), column_of(OF(y, format), true), ONE, \
                    ws_blas_matrix(a, format, a_step, false, 0)); \
  }

FUNCTIONS(S, s, WS_F32)
FUNCTIONS(D, d, WS_F64)

#define TYPED(name) (uint64_t, name), (int, name##_type), (int, name##_step)
#define OF_TYPED(name) OF(name, ws_blas_format(cuda, name##_type))

WS_LIBRARY(cublasDotEx, HANDLE, (int, n), TYPED(x), TYPED(y), (uint64_t, result), (int, type)) {
  return reduce(cuda, handle, WS_VECTOR_DOT, OF_TYPED(x), OF_TYPED(y), result, ws_blas_format(cuda, type));
}

WS_LIBRARY(cublasNrm2Ex, HANDLE, (int, n), TYPED(x), (uint64_t, result), (int, type)) {
  return reduce(cuda, handle, WS_VECTOR_NORM, OF_TYPED(x), NONE, result, ws_blas_format(cuda, type));
}

WS_LIBRARY(cublasAxpyEx, HANDLE, (int, n), (const void *, alpha), (int, type), TYPED(x), TYPED(y)) {
  return combine(cuda, handle, scalar_of(handle, alpha, ws_blas_format(cuda, type)), OF_TYPED(x), ONE,
                 OF_TYPED(y), OF_TYPED(y));
}

WS_LIBRARY(cublasScalEx, HANDLE, (int, n), (const void *, alpha), (int, type), TYPED(x)) {
  return combine(cuda, handle, scalar_of(handle, alpha, ws_blas_format(cuda, type)), OF_TYPED(x), ONE, NONE,
                 OF_TYPED(x));
}

/* The addresses tell the direction, so each Get is its Set. */
WS_LIBRARY(cublasSetMatrixAsync, (int, rows), (int, columns), (int, bytes), VECTOR(from), VECTOR(to),
           (void *, stream)) {
  if (rows < 0 || columns < 0 || MIN(bytes, MIN(from_step, to_step)) < 1)
    return WS_BLAS_INVALID_VALUE;
  uint64_t size = (uint64_t)bytes;
  WsWork work = {WS_WORK_COPY,
                 .copy = {{to, to_step * size}, {from, from_step * size}, rows * size, (uint64_t)columns, 1}};
  return ws_blas_submit(cuda, stream, work);
}

WS_LIBRARY(cublasSetMatrix, (int, rows), (int, columns), (int, bytes), VECTOR(from), VECTOR(to)) {
  int status = cublasSetMatrixAsync_body(cuda, rows, columns, bytes, from, from_step, to, to_step, NULL);
  ws_stream_synchronise(&cuda->context, ws_cuda_stream(cuda, NULL), false);
  return status;
}

WS_LIBRARY(cublasSetVectorAsync, (int, n), (int, bytes), VECTOR(from), VECTOR(to), (void *, stream)) {
  return cublasSetMatrixAsync_body(cuda, 1, n, bytes, from, from_step, to, to_step, stream);
}

WS_LIBRARY(cublasSetVector, (int, n), (int, bytes), VECTOR(from), VECTOR(to)) {
  return cublasSetMatrix_body(cuda, 1, n, bytes, from, from_step, to, to_step);
}

WS_SYNONYM(cublasGetMatrixAsync, cublasSetMatrixAsync)
WS_SYNONYM(cublasGetMatrix, cublasSetMatrix)
WS_SYNONYM(cublasGetVectorAsync, cublasSetVectorAsync)
WS_SYNONYM(cublasGetVector, cublasSetVector)
