/* Batch norm, activations, softmax and passes over vectors. */
#include "tracer/values/layers.h"

/* A tensor's values as `outer` by `middle` by `inner`, for an operation along or across the middle. */
typedef struct {
  int64_t outer, middle, inner;
} LayerAxes;

static LayerAxes axes_of(const WsTensor *tensor, int64_t middle) {
  return (LayerAxes){tensor->sizes[0], middle,
                     ws_tensor_elements(tensor) / MAX(tensor->sizes[0] * middle, 1)};
}

/* The mean of `values`, or of their products with `factors`, for each index of the middle. */
static double *means_of(LayerAxes axes, const double *values, const double *factors) {
  double *means = g_new0(double, axes.middle + 1);
  for (int64_t row = 0; row < axes.outer * axes.middle; row++)
    for (int64_t i = row * axes.inner; i < (row + 1) * axes.inner; i++)
      means[row % axes.middle] += values[i] * (factors ? factors[i] : 1) / (double)(axes.outer * axes.inner);
  return means;
}

/* values = values * factors + terms, with one of each for every index of the middle. Either may be NULL. */
static void apply(LayerAxes axes, double *values, const double *factors, const double *terms, double sign) {
  for (int64_t row = 0; row < axes.outer * axes.middle; row++)
    for (int64_t i = row * axes.inner; i < (row + 1) * axes.inner; i++)
      values[i] = values[i] * (factors ? factors[row % axes.middle] : 1) +
                  (terms ? sign * terms[row % axes.middle] : 0);
}

static double *load_parameter(WsContext *context, const WsBatchNormArguments *norm, uint64_t address) {
  WsTensor tensor = ws_tensor_at(norm->parameter, address);
  return ws_tensor_load(context, &tensor);
}

static void store_parameter(WsContext *context, const WsBatchNormArguments *norm, uint64_t address,
                            const double *values, double alpha, double beta) {
  WsTensor tensor = ws_tensor_at(norm->parameter, address);
  if (address)
    ws_tensor_store(context, &tensor, values, alpha, beta);
}

static void compute_batch_norm(WsContext *context, const void *data) {
  const WsBatchNormArguments *norm = data;
  const WsLayerTensors *tensors = &norm->tensors;
  LayerAxes axes = axes_of(&tensors->x, ws_tensor_elements(&norm->parameter));
  double count = (double)(axes.outer * axes.inner);
  g_autofree double *x = ws_tensor_load(context, &tensors->x),
                    *scale = load_parameter(context, norm, norm->scale);
  g_autofree double *mean =
      norm->training ? means_of(axes, x, NULL) : load_parameter(context, norm, norm->mean);
  apply(axes, x, NULL, mean, -1);
  g_autofree double *spread =
      norm->training ? means_of(axes, x, x) : load_parameter(context, norm, norm->variance);
  if (norm->training) {
    store_parameter(context, norm, norm->mean, mean, norm->momentum, 1 - norm->momentum);
    store_parameter(context, norm, norm->variance, spread, norm->momentum * count / fmax(count - 1, 1),
                    1 - norm->momentum);
  }
  for (int64_t i = 0; i < axes.middle; i++)
    spread[i] = 1 / sqrt(spread[i] + norm->epsilon);
  apply(axes, x, spread, NULL, 0);
  if (!tensors->dy.address) {
    g_autofree double *bias = load_parameter(context, norm, norm->bias);
    store_parameter(context, norm, norm->saved_mean, mean, 1, 0);
    store_parameter(context, norm, norm->saved_inverse, spread, 1, 0);
    apply(axes, x, scale, bias, 1);
    ws_tensor_store(context, &tensors->y, x, tensors->alpha, tensors->beta);
    return;
  }
  g_autofree double *dy = ws_tensor_load(context, &tensors->dy);
  g_autofree double *along = means_of(axes, dy, x), *shift = means_of(axes, dy, NULL);
  store_parameter(context, norm, norm->scale_gradient, along, norm->parameter_alpha * count,
                  norm->parameter_beta);
  store_parameter(context, norm, norm->bias_gradient, shift, norm->parameter_alpha * count,
                  norm->parameter_beta);
  apply(axes, x, along, shift, 1);
  for (int64_t i = 0; i < axes.outer * axes.middle * axes.inner; i++)
    dy[i] -= x[i];
  apply(axes, dy, scale, NULL, 0);
  apply(axes, dy, spread, NULL, 0);
  ws_tensor_store(context, &tensors->dx, dy, tensors->alpha, tensors->beta);
}

WsWork ws_batch_norm_work(const char *name, const WsBatchNormArguments *norm) {
  const WsLayerTensors *tensors = &norm->tensors;
  LayerAxes axes = axes_of(&tensors->x, ws_tensor_elements(&norm->parameter));
  bool backward = tensors->dy.address;
  WsBatchNormCall problem = {.pass = backward ? WS_PASS_DATA_GRADIENT : WS_PASS_FORWARD,
                             .training = norm->training,
                             .n = axes.outer,
                             .c = axes.middle,
                             .pixels = axes.inner,
                             .channels_last = ws_is_channels_last(&tensors->x) || axes.inner == 1,
                             .x = tensors->x.address,
                             .y = backward ? tensors->dy.address : tensors->y.address,
                             .dx = tensors->dx.address};
  WsElement element = ws_element_of(tensors->x.format, false);
  return (WsWork){
      WS_WORK_CALL, g_bytes_new(norm, sizeof *norm),
      .call = {name, {WS_CALL_BATCH_NORM, element, element, .batch_norm = problem}, compute_batch_norm}};
}

/* An activation's value, or its slope. */
static double activation(const WsLayerArguments *layer, double x, bool slope) {
  double coefficient = layer->coefficients[0],
         sigmoid = 1 / (1 + exp(layer->kind == WS_LAYER_SWISH ? -coefficient * x : -x));
  switch (layer->kind) {
  case WS_LAYER_SIGMOID: return slope ? sigmoid * (1 - sigmoid) : sigmoid;
  case WS_LAYER_RELU: return slope ? x > 0 : fmax(x, 0);
  case WS_LAYER_TANH: return slope ? 1 - tanh(x) * tanh(x) : tanh(x);
  case WS_LAYER_CLIPPED_RELU: return slope ? x > 0 && x < coefficient : fmin(fmax(x, 0), coefficient);
  case WS_LAYER_ELU: return x > 0 ? (slope ? 1 : x) : coefficient * (slope ? exp(x) : expm1(x));
  case WS_LAYER_SWISH: return slope ? sigmoid * (1 + coefficient * x * (1 - sigmoid)) : x * sigmoid;
  default: return slope ? 1 : x;
  }
}

/* These work on `count` values that are `step` apart. A gradient takes the softmax's output as `x`. */
static void softmax(bool logarithm, int64_t count, int64_t step, const double *x, const double *dy,
                    double *result) {
  double largest = -INFINITY, sum = 0;
  for (int64_t i = 0; i < count * step; i += step)
    largest = fmax(largest, x[i]);
  for (int64_t i = 0; i < count * step; i += step)
    sum += !dy ? exp(x[i] - largest) : logarithm ? dy[i] : dy[i] * x[i];
  for (int64_t i = 0; i < count * step; i += step) {
    if (dy)
      result[i] = logarithm ? dy[i] - exp(x[i]) * sum : x[i] * (dy[i] - sum);
    else
      result[i] = logarithm ? x[i] - largest - log(sum) : exp(x[i] - largest) / sum;
  }
}

static void response_norm(const double coefficients[4], int64_t count, int64_t step, const double *x,
                          double *result) {
  int64_t width = (int64_t)coefficients[0];
  for (int64_t i = 0; i < count; i++) {
    double squares = 0;
    for (int64_t near = MAX(i - (width - 1) / 2, 0); near <= MIN(i + width / 2, count - 1); near++)
      squares += x[near * step] * x[near * step];
    result[i * step] =
        x[i * step] * pow(coefficients[3] + coefficients[1] / (double)width * squares, -coefficients[2]);
  }
}

static void compute_layer(WsContext *context, const void *data) {
  const WsLayerArguments *layer = data;
  const WsLayerTensors *tensors = &layer->tensors;
  int64_t count = ws_tensor_elements(&tensors->x);
  LayerAxes axes =
      axes_of(&tensors->x, layer->whole_sample ? count / MAX(tensors->x.sizes[0], 1) : tensors->x.sizes[1]);
  g_autofree double *x = ws_tensor_load(context, &tensors->x),
                    *dy = tensors->dy.address ? ws_tensor_load(context, &tensors->dy) : NULL;
  bool sums = layer->kind == WS_LAYER_SUM;
  g_autofree double *result = sums ? means_of(axes, x, NULL) : g_new0(double, count + 1);
  for (int64_t i = 0; layer->kind < WS_LAYER_SOFTMAX && i < count; i++)
    result[i] = dy ? dy[i] * activation(layer, x[i], true) : activation(layer, x[i], false);
  for (int64_t line = 0; layer->kind >= WS_LAYER_SOFTMAX && !sums && line < axes.outer * axes.inner; line++) {
    int64_t at = line / axes.inner * axes.middle * axes.inner + line % axes.inner;
    if (layer->kind == WS_LAYER_RESPONSE_NORM)
      response_norm(layer->coefficients, axes.middle, axes.inner, x + at, result + at);
    else
      softmax(layer->kind == WS_LAYER_LOG_SOFTMAX, axes.middle, axes.inner, x + at, dy ? dy + at : NULL,
              result + at);
  }
  ws_tensor_store(context, dy ? &tensors->dx : &tensors->y, result,
                  tensors->alpha * (sums ? (double)(axes.outer * axes.inner) : 1), tensors->beta);
}

WsWork ws_layer_work(const char *name, const WsLayerArguments *layer) {
  enum { OPERATIONS_OF_A_FUNCTION = 8 }; /* assumed, for one that needs exp() or pow() */
  const WsLayerTensors *tensors = &layer->tensors;
  bool is_simple = layer->kind == WS_LAYER_RELU || layer->kind == WS_LAYER_CLIPPED_RELU ||
                   layer->kind == WS_LAYER_IDENTITY || layer->kind == WS_LAYER_SUM;
  uint64_t output = layer->kind == WS_LAYER_SUM ? 0
                    : tensors->dy.address       ? tensors->dx.address
                                                : tensors->y.address;
  WsVectorCall problem = {(uint64_t)ws_tensor_elements(&tensors->x),
                          {tensors->x.address, tensors->dy.address, tensors->beta ? output : 0},
                          output,
                          is_simple ? 1 : OPERATIONS_OF_A_FUNCTION};
  WsElement element = ws_element_of(tensors->x.format, false);
  return (WsWork){WS_WORK_CALL, g_bytes_new(layer, sizeof *layer),
                  .call = {name, {WS_CALL_VECTOR, element, element, .vector = problem}, compute_layer}};
}

static double reduce(WsVectorKind kind, int64_t count, const double *x, const double *y) {
  double sum = 0;
  int64_t best = 0;
  for (int64_t i = 0; i < count; i++) {
    sum += y ? x[i] * y[i] : kind == WS_VECTOR_NORM ? x[i] * x[i] : fabs(x[i]);
    best = (kind == WS_VECTOR_LARGEST ? fabs(x[i]) > fabs(x[best]) : fabs(x[i]) < fabs(x[best])) ? i : best;
  }
  return kind >= WS_VECTOR_LARGEST ? (double)MIN(best + 1, count) : kind == WS_VECTOR_NORM ? sqrt(sum) : sum;
}

static void compute_vector(WsContext *context, const void *data) {
  const WsVectorArguments *vector = data;
  int64_t count = ws_tensor_elements(&vector->x);
  double alpha = ws_scalar_value(vector->alpha), beta = ws_scalar_value(vector->beta);
  bool combines = vector->kind == WS_VECTOR_COMBINE;
  g_autofree double *x = combines && !alpha ? g_new0(double, count + 1) : ws_tensor_load(context, &vector->x);
  g_autofree double *y =
      vector->y.address && (beta || !combines) ? ws_tensor_load(context, &vector->y) : NULL;
  for (int64_t i = 0; combines && i < count; i++)
    x[i] = alpha * x[i] + (y ? beta * y[i] : 0);
  if (!combines)
    x[0] = reduce(vector->kind, count, x, y);
  if (vector->result_on_host)
    memcpy(ws_device_pointer(vector->result.address),
           &(uint64_t){ws_bits_of_value(vector->result.format, x[0])},
           ws_format_bits(vector->result.format) / 8);
  else
    ws_tensor_store(context, &vector->result, x, 1, 0);
}

/* An input that is repeated over the result is small, and is left out of the problem. */
static uint64_t streamed(const WsTensor *tensor, bool is_read) {
  for (unsigned i = 0; i < tensor->rank; i++)
    is_read &= tensor->sizes[i] == 1 || tensor->strides[i];
  return is_read ? tensor->address : 0;
}

WsWork ws_vector_work(const char *name, const WsVectorArguments *vector) {
  bool combines = vector->kind == WS_VECTOR_COMBINE;
  WsVectorCall problem = {(uint64_t)MAX(ws_tensor_elements(&vector->x), 1),
                          {streamed(&vector->x, true),
                           streamed(&vector->y, !combines || vector->beta.address || vector->beta.value)},
                          combines ? vector->result.address : 0,
                          1};
  WsCall call = {WS_CALL_VECTOR, ws_element_of(vector->x.format, false),
                 ws_element_of(combines ? vector->result.format : vector->x.format, false),
                 .vector = problem};
  return (WsWork){WS_WORK_CALL, g_bytes_new(vector, sizeof *vector), .call = {name, call, compute_vector}};
}
