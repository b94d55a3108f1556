/* Strided tensors in device memory, for the host code that computes what library calls return. */
#pragma once

#include "tracer/device/context.h"
#include "tracer/emulator/formats.h"

#define WS_MAX_RANK 8

typedef struct {
  uint64_t address; /* 0 if there is none */
  WsFormat format;
  unsigned rank;
  int64_t sizes[WS_MAX_RANK], strides[WS_MAX_RANK]; /* in elements */
} WsTensor;

/* A factor such as alpha: its value, or where on the device it is read when the call runs. */
typedef struct {
  double value;
  uint64_t address;
  WsFormat format;
} WsScalar;

static inline double ws_scalar_value(WsScalar scalar) {
  return scalar.address ? ws_format_value(scalar.format, ws_little_endian(ws_device_pointer(scalar.address),
                                                                          ws_format_bits(scalar.format) / 8))
                        : scalar.value;
}

static inline WsTensor ws_tensor_at(WsTensor tensor, uint64_t address) {
  tensor.address = address;
  return tensor;
}

/* Rounded to nearest; integers and 8-bit floats saturate. */
uint64_t ws_bits_of_value(WsFormat format, double value);

int64_t ws_tensor_elements(const WsTensor *tensor);
/* `tensor` with the sizes of `shape`: a dimension of size 1 is repeated. */
WsTensor ws_tensor_broadcast(WsTensor tensor, const WsTensor *shape);

/* These end the program if the tensor does not lie in device memory. Values are packed, with the last
 * dimension running fastest. */
void ws_tensor_read(WsContext *context, const WsTensor *tensor, void *values, bool as_doubles);
/* A new array of them. */
double *ws_tensor_load(WsContext *context, const WsTensor *tensor);
/* tensor = alpha values + beta tensor */
void ws_tensor_store(WsContext *context, const WsTensor *tensor, const double *values, double alpha,
                     double beta);

/* c = a b + beta c by OpenBLAS, on packed row-major floats or doubles. `a` is m by k and `b` k by n, unless
 * they are stored transposed. */
void ws_host_gemm(WsContext *context, bool doubles, bool a_transposed, bool b_transposed, int64_t m,
                  int64_t n, int64_t k, const void *a, const void *b, double beta, void *c);
