/* cuBLAS: handles and matrix products. */
#include "tracer/cuda/libraries/cublas.h"

enum { TF32_MATH = 3, TENSOR_OP_MATH = 1, MATH_MODE_BITS = 15 };
/* cudaDataType, then cublasComputeType_t */
enum { REAL_32 = 0, REAL_64 = 1, REAL_16 = 2, INTEGER_32 = 10 };
enum {
  COMPUTE_16 = 64,
  COMPUTE_32 = 68,
  COMPUTE_64 = 70,
  COMPUTE_INTEGER = 72,
  FAST_16 = 74,
  FAST_TF32 = 77,
  EMULATED_64 = 79
};

WsFormat ws_blas_format(const WsCuda *cuda, int type) {
  static const uint8_t formats[] = {
      [REAL_32] = WS_F32,    WS_F64,         WS_F16,         WS_S8,   [8] = WS_U8,
      [INTEGER_32] = WS_S32, [14] = WS_BF16, [28] = WS_E4M3, WS_E5M2, [33] = WS_E2M1};
  if ((unsigned)type >= G_N_ELEMENTS(formats) || !formats[type])
    ws_cuda_unsupported(
        g_strdup_printf("%s with cudaDataType %d (a complex or 6-bit type)", cuda->name, type));
  return formats[type];
}

WsScalar ws_blas_scalar(bool on_device, const void *pointer, WsFormat format) {
  WsScalar scalar = {0, (uintptr_t)pointer, format};
  return on_device ? scalar : (WsScalar){ws_scalar_value(scalar)};
}

WsBlasOperand ws_blas_matrix(uint64_t address, WsFormat format, int64_t leading, bool transposed,
                             int64_t batch_step) {
  return (WsBlasOperand){address, format, transposed ? leading : 1, transposed ? 1 : leading, batch_step};
}

/* Old programs give a cudaDataType in its place. */
WsFormat ws_blas_set_compute(WsGemmArguments *gemm, int compute) {
  gemm->allows_tf32 |= compute >= FAST_16 && compute <= FAST_TF32;
  gemm->half_accumulator = compute == REAL_16 || (compute & ~1) == COMPUTE_16;
  if (compute == REAL_64 || (compute & ~1) == COMPUTE_64 || compute == EMULATED_64)
    return WS_F64;
  return gemm->half_accumulator                                       ? WS_F16
         : compute == INTEGER_32 || (compute & ~1) == COMPUTE_INTEGER ? WS_S32
                                                                      : WS_F32;
}

int ws_blas_submit(WsCuda *cuda, void *stream, WsWork work) {
  g_autoptr(GBytes) data G_GNUC_UNUSED = work.data;
  return ws_cuda_submit(cuda, stream, &work) ? WS_BLAS_EXECUTION_FAILED : 0;
}

int ws_blas_submit_gemm(WsCuda *cuda, void *stream, const WsGemmArguments *gemm) {
  if (MIN(MIN(gemm->m, gemm->n), MIN(gemm->k, gemm->batch)) < 0)
    return WS_BLAS_INVALID_VALUE;
  return gemm->m && gemm->n && gemm->batch ? ws_blas_submit(cuda, stream, ws_gemm_work(cuda->name, gemm)) : 0;
}

WS_LIBRARY(cublasCreate_v2, (WsBlasHandle **, handle)) {
  cuda->is_active = true;
  return WS_GIVE(handle, g_new0(WsBlasHandle, 1));
}
WS_SYNONYM(cublasLtCreate, cublasCreate_v2)

WS_LIBRARY(cublasDestroy_v2, (WsBlasHandle *, handle)) {
  g_free(handle);
  return 0;
}
WS_SYNONYM(cublasLtDestroy, cublasDestroy_v2)

#define SETTING(set, get, type, member) \
  WS_LIBRARY(set, (WsBlasHandle *, handle), (type, value)) { \
    return handle ? WS_GIVE(&handle->member, value) : WS_BLAS_NOT_INITIALIZED; \
  } \
  WS_LIBRARY(get, (const WsBlasHandle *, handle), (type *, value)) { \
    return handle ? WS_GIVE(value, handle->member) : WS_BLAS_NOT_INITIALIZED; \
  }

SETTING(cublasSetStream_v2, cublasGetStream_v2, void *, stream)
SETTING(cublasSetPointerMode_v2, cublasGetPointerMode_v2, int, scalars_on_device)
SETTING(cublasSetMathMode, cublasGetMathMode, int, math_mode)
SETTING(cublasSetAtomicsMode, cublasGetAtomicsMode, int, atomics_mode)
WS_IDLE(cublasSetWorkspace_v2)
WS_IDLE(cublasSetSmCountTarget)
WS_IDLE(cublasLoggerConfigure)

WS_LIBRARY(cublasGetVersion_v2, (void *, handle), (int *, version)) {
  return WS_GIVE(version, WS_CUBLAS_VERSION);
}

WS_LIBRARY(cublasGetProperty, (int, part), (int *, value)) {
  return WS_GIVE(value, WS_CUBLAS_VERSION / (part == 0 ? 10000 : part == 1 ? 100 : 1) % 100);
}
WS_SYNONYM(cublasLtGetProperty, cublasGetProperty)

WS_EXPORT const char *cublasGetStatusName(int status);
const char *cublasGetStatusName(int status) {
  switch (status) {
  case 0: return "CUBLAS_STATUS_SUCCESS";
  case WS_BLAS_NOT_INITIALIZED: return "CUBLAS_STATUS_NOT_INITIALIZED";
  case WS_BLAS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
  case WS_BLAS_NOT_SUPPORTED: return "CUBLAS_STATUS_NOT_SUPPORTED";
  default: return "CUBLAS_STATUS_EXECUTION_FAILED";
  }
}
WS_SYNONYM(cublasGetStatusString, cublasGetStatusName)
WS_SYNONYM(cublasLtGetStatusName, cublasGetStatusName)
WS_SYNONYM(cublasLtGetStatusString, cublasGetStatusName)

/* A matrix as the program gives it. */
typedef struct {
  uint64_t address;
  int type, leading;
  int64_t batch_step;
} BlasMatrix;

typedef struct {
  int transpose_a, transpose_b, m, n, k, batch, compute;
  const void *alpha, *beta;
  BlasMatrix a, b, c;
  bool indirect;
} BlasProduct;

static int multiply(WsCuda *cuda, const WsBlasHandle *handle, BlasProduct given) {
  if (!handle)
    return WS_BLAS_NOT_INITIALIZED;
  if (given.a.leading < MAX(given.transpose_a ? given.k : given.m, 1) || given.c.leading < MAX(given.m, 1) ||
      given.b.leading < MAX(given.transpose_b ? given.n : given.k, 1) || !given.alpha || !given.beta)
    return WS_BLAS_INVALID_VALUE;
  int math = handle->math_mode & MATH_MODE_BITS;
  WsGemmArguments gemm = {given.m,
                          given.n,
                          given.k,
                          given.batch,
                          .indirect = given.indirect,
                          .allows_tf32 = math == TF32_MATH || math == TENSOR_OP_MATH};
  gemm.a = ws_blas_matrix(given.a.address, ws_blas_format(cuda, given.a.type), given.a.leading,
                          given.transpose_a, given.a.batch_step);
  gemm.b = ws_blas_matrix(given.b.address, ws_blas_format(cuda, given.b.type), given.b.leading,
                          given.transpose_b, given.b.batch_step);
  gemm.c = gemm.d = ws_blas_matrix(given.c.address, ws_blas_format(cuda, given.c.type), given.c.leading,
                                   false, given.c.batch_step);
  WsFormat scalars = ws_blas_set_compute(&gemm, given.compute);
  gemm.alpha = ws_blas_scalar(handle->scalars_on_device, given.alpha, scalars);
  gemm.beta = ws_blas_scalar(handle->scalars_on_device, given.beta, scalars);
  return ws_blas_submit_gemm(cuda, handle->stream, &gemm);
}

#define PRODUCT \
  (const WsBlasHandle *, handle), (int, transpose_a), (int, transpose_b), (int, m), (int, n), (int, k), \
      (const void *, alpha)
#define TYPED(matrix) (uint64_t, matrix), (int, matrix##_type), (int, matrix##_leading)
#define PLAIN(matrix) (uint64_t, matrix), (int, matrix##_leading)
#define MULTIPLY(batch, compute, a_type, b_type, c_type, a_step, b_step, c_step, indirect) \
  multiply(cuda, handle, \
           (BlasProduct){transpose_a, \
                         transpose_b, \
                         m, \
                         n, \
                         k, \
                         batch, \
                         compute, \
                         alpha, \
                         beta, \
                         {a, a_type, a_leading, a_step}, \
                         {b, b_type, b_leading, b_step}, \
                         {c, c_type, c_leading, c_step}, \
                         indirect})

WS_LIBRARY(cublasGemmEx, PRODUCT, TYPED(a), TYPED(b), (const void *, beta), TYPED(c), (int, compute)) {
  return MULTIPLY(1, compute, a_type, b_type, c_type, 0, 0, 0, false);
}

WS_LIBRARY(cublasSgemmEx, PRODUCT, TYPED(a), TYPED(b), (const void *, beta), TYPED(c)) {
  return MULTIPLY(1, COMPUTE_32, a_type, b_type, c_type, 0, 0, 0, false);
}

WS_LIBRARY(cublasGemmBatchedEx, PRODUCT, TYPED(a), TYPED(b), (const void *, beta), TYPED(c), (int, batch),
           (int, compute)) {
  return MULTIPLY(batch, compute, a_type, b_type, c_type, 0, 0, 0, true);
}

WS_LIBRARY(cublasGemmStridedBatchedEx, PRODUCT, TYPED(a), (int64_t, a_step), TYPED(b), (int64_t, b_step),
           (const void *, beta), TYPED(c), (int64_t, c_step), (int, batch), (int, compute)) {
  return MULTIPLY(batch, compute, a_type, b_type, c_type, a_step, b_step, c_step, false);
}

#define PRODUCTS(name, batched_name, strided_name, type) \
  WS_LIBRARY(name, PRODUCT, PLAIN(a), PLAIN(b), (const void *, beta), PLAIN(c)) { \
    return MULTIPLY(1, type, type, type, type, 0, 0, 0, false); \
  } \
  WS_LIBRARY(batched_name, PRODUCT, PLAIN(a), PLAIN(b), (const void *, beta), PLAIN(c), (int, batch)) { \
    return MULTIPLY(batch, type, type, type, type, 0, 0, 0, true); \
  } \
  WS_LIBRARY(strided_name, PRODUCT, PLAIN(a), (int64_t, a_step), PLAIN(b), (int64_t, b_step), \
             (const void *, beta), PLAIN(c), (int64_t, c_step), (int, batch)) { \
    return MULTIPLY(batch, type, type, type, type, a_step, b_step, c_step, false); \
  }

PRODUCTS(cublasSgemm_v2, cublasSgemmBatched, cublasSgemmStridedBatched, REAL_32)
PRODUCTS(cublasDgemm_v2, cublasDgemmBatched, cublasDgemmStridedBatched, REAL_64)
PRODUCTS(cublasHgemm, cublasHgemmBatched, cublasHgemmStridedBatched, REAL_16)
