/* What the stand-ins for cuBLAS and cuBLASLt share. */
#pragma once

#include "tracer/cuda/api.h"
#include "tracer/values/layers.h"

enum {
  WS_BLAS_NOT_INITIALIZED = 1,
  WS_BLAS_INVALID_VALUE = 7,
  WS_BLAS_EXECUTION_FAILED = 13,
  WS_BLAS_NOT_SUPPORTED = 15
};

#define WS_CUBLAS_VERSION 130100

typedef struct {
  void *stream;
  int scalars_on_device, math_mode, atomics_mode;
} WsBlasHandle;

/* Of a cudaDataType. Ends the program for one that is not supported. */
WsFormat ws_blas_format(const WsCuda *cuda, int type);
WsScalar ws_blas_scalar(bool on_device, const void *pointer, WsFormat format);
/* A column-major matrix, or its transpose. */
WsBlasOperand ws_blas_matrix(uint64_t address, WsFormat format, int64_t leading, bool transposed,
                             int64_t batch_step);
/* Sets what a cublasComputeType_t implies, and returns the format of alpha and beta. */
WsFormat ws_blas_set_compute(WsGemmArguments *gemm, int compute);
/* Takes the work's data. */
int ws_blas_submit(WsCuda *cuda, void *stream, WsWork work);
int ws_blas_submit_gemm(WsCuda *cuda, void *stream, const WsGemmArguments *gemm);
