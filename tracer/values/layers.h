/* The layers of cuDNN, and passes over vectors. A tensor's dimensions are N, C and then its spatial ones.
 * Each function gives the call that does the work; unref its data. */
#pragma once

#include "tracer/values/gemm.h"

/* A window that slides over up to three dimensions; those that a tensor lacks come first, with size 1. */
typedef struct {
  int64_t size[3], padding[3], stride[3], dilation[3];
} WsWindow;

/* The tensor with three spatial dimensions. */
WsTensor ws_tensor_as_volume(WsTensor tensor);

static inline bool ws_is_channels_last(const WsTensor *tensor) {
  return tensor->strides[1] == 1 && tensor->sizes[1] > 1;
}

/* For each output position and each tap of the window, in that order, the input position under it, or -1 in
 * the padding. `x` and `y` are volumes. */
int32_t *ws_window_positions(const WsWindow *window, const WsTensor *x, const WsTensor *y);

/* result = activation(alpha convolution + beta addend + bias), the result being y, x or the filter by the
 * pass. */
typedef struct {
  WsPass pass;
  WsTensor x, filter, y;
  WsTensor addend, bias; /* without an addend, beta scales the old result */
  WsWindow window;
  double alpha, beta;
  bool flips, rectifies, allows_tf32;
} WsConvolutionArguments;

bool ws_convolution_is_valid(const WsConvolutionArguments *convolution);
WsWork ws_convolution_work(const char *name, const WsConvolutionArguments *given);

/* Where a gradient is computed, `dy` has an address. */
typedef struct {
  WsTensor x, y, dy, dx;
  double alpha, beta;
} WsLayerTensors;

typedef struct {
  WsLayerTensors tensors;
  WsTensor parameter; /* the shape of each of the following */
  uint64_t scale, bias, mean, variance, saved_mean, saved_inverse, scale_gradient, bias_gradient;
  double momentum, epsilon, parameter_alpha, parameter_beta;
  bool training;
} WsBatchNormArguments;

WsWork ws_batch_norm_work(const char *name, const WsBatchNormArguments *norm);

typedef struct {
  WsLayerTensors tensors;
  WsWindow window;
  bool averages, counts_padding;
} WsPoolingArguments;

WsWork ws_pooling_work(const char *name, const WsPoolingArguments *pooling);

typedef enum {
  /* These are numbered as cudnnActivationMode_t. */
  WS_LAYER_SIGMOID,
  WS_LAYER_RELU,
  WS_LAYER_TANH,
  WS_LAYER_CLIPPED_RELU,
  WS_LAYER_ELU,
  WS_LAYER_IDENTITY,
  WS_LAYER_SWISH,
  /* Across the channels, or with `whole_sample` across all but N. */
  WS_LAYER_SOFTMAX,
  WS_LAYER_LOG_SOFTMAX,
  WS_LAYER_RESPONSE_NORM,
  WS_LAYER_SUM, /* to the shape of y */
} WsLayerKind;

typedef struct {
  WsLayerTensors tensors;
  WsLayerKind kind;
  double coefficients[4]; /* an activation's one; the width, alpha, beta and k of a response norm */
  bool whole_sample;
} WsLayerArguments;

WsWork ws_layer_work(const char *name, const WsLayerArguments *layer);

typedef enum {
  WS_VECTOR_COMBINE,
  WS_VECTOR_DOT,
  WS_VECTOR_NORM,
  WS_VECTOR_ABSOLUTE_SUM,
  WS_VECTOR_LARGEST,
  WS_VECTOR_SMALLEST
} WsVectorKind;

/* result = alpha x + beta y, where y may be absent; or a reduction to one value, which may be on the host. */
typedef struct {
  WsVectorKind kind;
  WsTensor x, y, result;
  WsScalar alpha, beta;
  bool result_on_host;
} WsVectorArguments;

WsWork ws_vector_work(const char *name, const WsVectorArguments *vector);
