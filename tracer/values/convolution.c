/* Convolutions and pooling. A convolution is a product with a matrix of the input's windows (im2col). */
#include "tracer/values/layers.h"

WsTensor ws_tensor_as_volume(WsTensor tensor) {
  for (; tensor.rank < 5; tensor.rank++) {
    memmove(tensor.sizes + 3, tensor.sizes + 2, 3 * sizeof *tensor.sizes);
    memmove(tensor.strides + 3, tensor.strides + 2, 3 * sizeof *tensor.strides);
    tensor.sizes[2] = 1;
  }
  return tensor;
}

static int64_t volume_of(const int64_t sizes[3]) {
  return sizes[0] * sizes[1] * sizes[2];
}

int32_t *ws_window_positions(const WsWindow *window, const WsTensor *x, const WsTensor *y) {
  int64_t taps = volume_of(window->size), count = volume_of(y->sizes + 2) * taps;
  int32_t *positions = g_new0(int32_t, count + 1);
  for (int64_t i = 0; i < count; i++) {
    int64_t output = i / taps, tap = i % taps, position = 0, step = 1;
    bool inside = true;
    for (int axis = 2; axis >= 0; axis--) {
      int64_t at = output % y->sizes[2 + axis] * window->stride[axis] - window->padding[axis] +
                   tap % window->size[axis] * window->dilation[axis];
      inside &= at >= 0 && at < x->sizes[2 + axis];
      position += at * step;
      step *= x->sizes[2 + axis];
      output /= y->sizes[2 + axis];
      tap /= window->size[axis];
    }
    positions[i] = inside ? (int32_t)position : -1;
  }
  return positions;
}

bool ws_convolution_is_valid(const WsConvolutionArguments *convolution) {
  const WsTensor *x = &convolution->x, *filter = &convolution->filter, *y = &convolution->y;
  return x->rank >= 3 && x->rank <= 5 && filter->rank == x->rank && y->rank == x->rank &&
         ws_tensor_elements(x) > 0 && ws_tensor_elements(filter) > 0 && ws_tensor_elements(y) > 0 &&
         x->sizes[0] == y->sizes[0] && filter->sizes[0] == y->sizes[1] &&
         x->sizes[1] % filter->sizes[1] == 0 && y->sizes[1] % (x->sizes[1] / filter->sizes[1]) == 0;
}

static WsTensor sample_of(WsTensor tensor, int64_t sample) {
  tensor.address += (uint64_t)(sample * tensor.strides[0] * ws_format_bits(tensor.format) / 8);
  tensor.sizes[0] = 1;
  return tensor;
}

static void store_output(WsContext *context, const WsConvolutionArguments *convolution, const WsTensor *y,
                         int64_t sample, double *values) {
  WsTensor addend = sample_of(convolution->addend, sample);
  g_autofree double *added =
      convolution->addend.address && convolution->beta ? ws_tensor_load(context, &addend) : NULL;
  g_autofree double *bias = convolution->bias.address ? ws_tensor_load(context, &convolution->bias) : NULL;
  if (!convolution->addend.address && !bias && !convolution->rectifies) {
    ws_tensor_store(context, y, values, convolution->alpha, convolution->beta);
    return;
  }
  for (int64_t i = 0, count = ws_tensor_elements(y), pixels = count / y->sizes[1]; i < count; i++) {
    values[i] = convolution->alpha * values[i] + (added ? convolution->beta * added[i] : 0) +
                (bias ? bias[i / pixels] : 0);
    values[i] = convolution->rectifies ? fmax(values[i], 0) : values[i];
  }
  ws_tensor_store(context, y, values, 1, 0);
}

/* One group of one sample. `windows` has a row for each output position, of its channels' taps. */
typedef struct {
  int64_t channels, filters, taps, inputs, outputs;
  const int32_t *positions;
  double *windows;
} ConvolutionGroup;

static void convolve(WsContext *context, const WsConvolutionArguments *convolution,
                     const ConvolutionGroup *group, double *x, double *filter, double *y) {
  int64_t taps = group->taps, depth = group->channels * taps;
  bool scatters = convolution->pass == WS_PASS_DATA_GRADIENT;
  if (scatters)
    ws_host_gemm(context, true, true, false, group->outputs, depth, group->filters, y, filter, 0,
                 group->windows);
  double *cell = group->windows;
  for (int64_t output = 0; output < group->outputs; output++) {
    for (int64_t channel = 0; channel < group->channels; channel++) {
      for (int64_t tap = 0; tap < taps; tap++, cell++) {
        int32_t position = group->positions[output * taps + (convolution->flips ? taps - 1 - tap : tap)];
        if (!scatters)
          *cell = position < 0 ? 0 : x[channel * group->inputs + position];
        else if (position >= 0)
          x[channel * group->inputs + position] += *cell;
      }
    }
  }
  if (convolution->pass == WS_PASS_FORWARD)
    ws_host_gemm(context, true, false, true, group->filters, group->outputs, depth, filter, group->windows, 0,
                 y);
  else if (!scatters)
    ws_host_gemm(context, true, false, false, group->filters, depth, group->outputs, y, group->windows, 1,
                 filter);
}

static double *load_or_clear(WsContext *context, const WsTensor *tensor, bool is_result) {
  return is_result ? g_new0(double, ws_tensor_elements(tensor) + 1) : ws_tensor_load(context, tensor);
}

static void compute_convolution(WsContext *context, const void *data) {
  const WsConvolutionArguments *convolution = data;
  WsPass pass = convolution->pass;
  WsTensor x = ws_tensor_as_volume(convolution->x), y = ws_tensor_as_volume(convolution->y);
  int64_t channels = convolution->filter.sizes[1], groups = x.sizes[1] / channels;
  g_autofree int32_t *positions = ws_window_positions(&convolution->window, &x, &y);
  ConvolutionGroup group = {channels,
                            y.sizes[1] / groups,
                            volume_of(convolution->window.size),
                            volume_of(x.sizes + 2),
                            volume_of(y.sizes + 2),
                            positions};
  g_autofree double *windows = group.windows = g_new0(double, group.outputs *channels *group.taps);
  g_autofree double *filter = load_or_clear(context, &convolution->filter, pass == WS_PASS_FILTER_GRADIENT);
  for (int64_t sample = 0; sample < x.sizes[0]; sample++) {
    WsTensor one_x = sample_of(x, sample), one_y = sample_of(y, sample);
    g_autofree double *inputs = load_or_clear(context, &one_x, pass == WS_PASS_DATA_GRADIENT);
    g_autofree double *outputs = load_or_clear(context, &one_y, pass == WS_PASS_FORWARD);
    for (int64_t i = 0; i < groups; i++)
      convolve(context, convolution, &group, inputs + i * channels * group.inputs,
               filter + i * group.filters * channels * group.taps,
               outputs + i * group.filters * group.outputs);
    if (pass == WS_PASS_FORWARD)
      store_output(context, convolution, &one_y, sample, outputs);
    else if (pass == WS_PASS_DATA_GRADIENT)
      ws_tensor_store(context, &one_x, inputs, convolution->alpha, convolution->beta);
  }
  if (pass == WS_PASS_FILTER_GRADIENT)
    ws_tensor_store(context, &convolution->filter, filter, convolution->alpha, convolution->beta);
}

WsWork ws_convolution_work(const char *name, const WsConvolutionArguments *given) {
  WsConvolutionArguments convolution = *given;
  WsTensor x = ws_tensor_as_volume(given->x), filter = ws_tensor_as_volume(given->filter),
           y = ws_tensor_as_volume(given->y);
  const WsWindow *window = &convolution.window;
  memcpy(convolution.window.size, filter.sizes + 2, sizeof window->size);
  WsConvolutionCall problem = {.pass = given->pass,
                               .n = x.sizes[0],
                               .c = x.sizes[1],
                               .h = x.sizes[2] * x.sizes[3],
                               .w = x.sizes[4],
                               .k = y.sizes[1],
                               .r = filter.sizes[2] * filter.sizes[3],
                               .s = filter.sizes[4],
                               .p = y.sizes[2] * y.sizes[3],
                               .q = y.sizes[4],
                               .pad_h = window->padding[1],
                               .pad_w = window->padding[2],
                               .stride_h = window->stride[0] * window->stride[1],
                               .stride_w = window->stride[2],
                               .dilation_h = window->dilation[1],
                               .dilation_w = window->dilation[2],
                               .groups = x.sizes[1] / filter.sizes[1],
                               .channels_last = ws_is_channels_last(&x) || ws_is_channels_last(&y),
                               .x = x.address,
                               .filter = filter.address,
                               .y = y.address,
                               .accumulates = given->beta != 0,
                               .bias = given->bias.address,
                               .activation = given->rectifies ? WS_ACTIVATION_RELU : WS_ACTIVATION_NONE};
  WsCall call = {WS_CALL_CONVOLUTION, ws_element_of(x.format, given->allows_tf32),
                 ws_element_of(y.format, false), .convolution = problem};
  return (WsWork){WS_WORK_CALL, g_bytes_new(&convolution, sizeof convolution),
                  .call = {name, call, compute_convolution}};
}

/* Pools one window of `x` into `y`, or with `dx` sends `y`, its gradient, back. */
static void pool(const WsPoolingArguments *pooling, const int32_t *positions, int64_t taps, const double *x,
                 double *y, double *dx) {
  int64_t inside = 0, largest = -1;
  double sum = 0;
  for (int64_t tap = 0; tap < taps; tap++) {
    if (positions[tap] < 0)
      continue;
    inside++;
    sum += x[positions[tap]];
    largest = largest < 0 || x[positions[tap]] > x[largest] ? positions[tap] : largest;
  }
  double count = (double)(pooling->counts_padding ? taps : MAX(inside, 1));
  if (!dx)
    *y = pooling->averages || largest < 0 ? sum / count : x[largest];
  for (int64_t tap = 0; dx && tap < taps; tap++)
    if (positions[tap] >= 0 && (pooling->averages || positions[tap] == largest))
      dx[positions[tap]] += pooling->averages ? *y / count : *y;
}

static void compute_pooling(WsContext *context, const void *data) {
  const WsPoolingArguments *pooling = data;
  const WsLayerTensors *tensors = &pooling->tensors;
  bool backward = tensors->dy.address;
  WsTensor input = ws_tensor_as_volume(backward ? tensors->dx : tensors->x),
           output = ws_tensor_as_volume(backward ? tensors->dy : tensors->y);
  g_autofree int32_t *positions = ws_window_positions(&pooling->window, &input, &output);
  g_autofree double *x =
      tensors->x.address ? ws_tensor_load(context, &tensors->x) : load_or_clear(context, &input, true);
  g_autofree double *y = load_or_clear(context, &output, !backward),
                    *dx = backward ? load_or_clear(context, &input, true) : NULL;
  int64_t taps = volume_of(pooling->window.size), inputs = volume_of(input.sizes + 2),
          outputs = volume_of(output.sizes + 2);
  for (int64_t i = 0; i < ws_tensor_elements(&output); i++)
    pool(pooling, positions + i % outputs * taps, taps, x + i / outputs * inputs, y + i,
         dx ? dx + i / outputs * inputs : NULL);
  ws_tensor_store(context, backward ? &input : &output, backward ? dx : y, tensors->alpha, tensors->beta);
}

WsWork ws_pooling_work(const char *name, const WsPoolingArguments *pooling) {
  const WsLayerTensors *tensors = &pooling->tensors;
  bool backward = tensors->dy.address;
  WsTensor x = ws_tensor_as_volume(backward ? tensors->dx : tensors->x),
           y = ws_tensor_as_volume(backward ? tensors->dy : tensors->y);
  WsPoolingCall problem = {.pass = backward ? WS_PASS_DATA_GRADIENT : WS_PASS_FORWARD,
                           .n = x.sizes[0],
                           .c = x.sizes[1],
                           .h = x.sizes[2] * x.sizes[3],
                           .w = x.sizes[4],
                           .p = y.sizes[2] * y.sizes[3],
                           .q = y.sizes[4],
                           .window_h = pooling->window.size[0] * pooling->window.size[1],
                           .window_w = pooling->window.size[2],
                           .channels_last = ws_is_channels_last(&x),
                           .x = tensors->x.address,
                           .y = tensors->y.address,
                           .dx = tensors->dx.address,
                           .dy = tensors->dy.address};
  WsElement element = ws_element_of(x.format, false);
  return (WsWork){WS_WORK_CALL, g_bytes_new(pooling, sizeof *pooling),
                  .call = {name, {WS_CALL_POOLING, element, element, .pooling = problem}, compute_pooling}};
}
