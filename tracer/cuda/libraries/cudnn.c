/* cuDNN: handles and descriptors. */
#include "tracer/cuda/libraries/cudnn.h"

/* Later than any that a program was built with, as programs refuse an older one. */
#define VERSION 99900

enum { CHANNELS_LAST = 1 };

static const uint8_t FORMATS[] = {
    WS_F32, WS_F64, WS_F16, WS_S8, WS_S32, [6] = WS_U8, [9] = WS_BF16, [12] = WS_E4M3, WS_E5M2};

WsFormat ws_dnn_format(int type) {
  if ((unsigned)type >= G_N_ELEMENTS(FORMATS) || !FORMATS[type])
    ws_cuda_unsupported(g_strdup_printf("cudnnDataType_t %d", type));
  return FORMATS[type];
}

double ws_dnn_scalar(const void *pointer, const WsTensor *tensor) {
  return ws_scalar_value((WsScalar){0, (uintptr_t)pointer, tensor->format == WS_F64 ? WS_F64 : WS_F32});
}

WsWindow ws_dnn_unit_window(void) {
  return (WsWindow){{1, 1, 1}, {0}, {1, 1, 1}, {1, 1, 1}};
}

int ws_dnn_submit(WsCuda *cuda, const WsDnnHandle *handle, WsWork work) {
  g_autoptr(GBytes) data G_GNUC_UNUSED = work.data;
  return !handle                                       ? WS_DNN_BAD_PARAMETER
         : ws_cuda_submit(cuda, handle->stream, &work) ? WS_DNN_EXECUTION_FAILED
                                                       : 0;
}

int ws_dnn_convolve(WsCuda *cuda, const WsDnnHandle *handle, const WsConvolutionArguments *convolution) {
  return ws_convolution_is_valid(convolution)
             ? ws_dnn_submit(cuda, handle, ws_convolution_work(cuda->name, convolution))
             : WS_DNN_BAD_PARAMETER;
}

#define CONSTANT(name, value) \
  WS_EXPORT size_t name(void); \
  size_t name(void) { \
    return value; \
  }

CONSTANT(cudnnGetVersion, VERSION)
CONSTANT(cudnnGetCudartVersion, WS_CUDA_VERSION)
CONSTANT(cudnnGetMaxDeviceVersion, 1210)
WS_IDLE(cudnnGraphVersionCheck)
WS_IDLE(cudnnOpsVersionCheck)
WS_IDLE(cudnnCnnVersionCheck)
WS_IDLE(cudnnAdvVersionCheck)
WS_IDLE(cudnnSetCallback)

WS_LIBRARY(cudnnGetProperty, (int, part), (int *, value)) {
  return WS_GIVE(value, VERSION / (part == 0 ? 10000 : part == 1 ? 100 : 1) % 100);
}

WS_EXPORT const char *cudnnGetErrorString(int status);
const char *cudnnGetErrorString(int status) {
  switch (status) {
  case 0: return "CUDNN_STATUS_SUCCESS";
  case WS_DNN_BAD_PARAMETER: return "CUDNN_STATUS_BAD_PARAM";
  case WS_DNN_NOT_SUPPORTED: return "CUDNN_STATUS_NOT_SUPPORTED";
  default: return "CUDNN_STATUS_EXECUTION_FAILED";
  }
}

WS_LIBRARY(cudnnGetLastErrorString, (char *, text), (size_t, size)) {
  g_strlcpy(text, "", size);
  return 0;
}

WS_LIBRARY(cudnnCreate, (WsDnnHandle **, handle)) {
  cuda->is_active = true;
  return WS_GIVE(handle, g_new0(WsDnnHandle, 1));
}

WS_LIBRARY(cudnnDestroy, (void *, object)) {
  g_free(object);
  return 0;
}

WS_LIBRARY(cudnnSetStream, (WsDnnHandle *, handle), (void *, stream)) {
  return WS_GIVE(&handle->stream, stream);
}

WS_LIBRARY(cudnnGetStream, (const WsDnnHandle *, handle), (void **, stream)) {
  return WS_GIVE(stream, handle->stream);
}

#define DESCRIPTOR(name, type, ...) \
  WS_LIBRARY(cudnnCreate##name##Descriptor, (void **, descriptor)) { \
    return WS_GIVE(descriptor, g_memdup2(&(type){__VA_ARGS__}, sizeof(type))); \
  } \
  WS_SYNONYM(cudnnDestroy##name##Descriptor, cudnnDestroy)

DESCRIPTOR(Tensor, WsTensor, 0)
DESCRIPTOR(Filter, WsTensor, 0)
DESCRIPTOR(Convolution, WsDnnSettings, ws_dnn_unit_window(), .groups = 1)
DESCRIPTOR(Pooling, WsDnnSettings, ws_dnn_unit_window())
DESCRIPTOR(Activation, WsDnnSettings, ws_dnn_unit_window())
DESCRIPTOR(LRN, WsDnnSettings, ws_dnn_unit_window())

WS_LIBRARY(cudnnSetTensorNdDescriptor, (WsTensor *, tensor), (int, type), (unsigned, rank),
           (const int *, sizes), (const int *, strides)) {
  if (!tensor || rank - 1 >= WS_MAX_RANK)
    return WS_DNN_BAD_PARAMETER;
  *tensor = (WsTensor){0, ws_dnn_format(type), rank};
  for (unsigned i = 0; i < rank; i++) {
    if (sizes[i] < 1)
      return WS_DNN_BAD_PARAMETER;
    tensor->sizes[i] = sizes[i];
    tensor->strides[i] = strides ? strides[i] : 0;
  }
  return 0;
}

WS_LIBRARY(cudnnSetTensorNdDescriptorEx, (WsTensor *, tensor), (int, layout), (int, type), (unsigned, rank),
           (const int *, sizes)) {
  if (layout > CHANNELS_LAST)
    ws_cuda_unsupported("cudnnTensorFormat_t with vectors of channels");
  int status = rank < 2 ? WS_DNN_BAD_PARAMETER
                        : cudnnSetTensorNdDescriptor_body(cuda, tensor, type, rank, sizes, NULL);
  int64_t step = 1;
  for (unsigned place = rank; !status && place-- > 0;) {
    unsigned axis = layout != CHANNELS_LAST || !place ? place : place == rank - 1 ? 1 : place + 1;
    tensor->strides[axis] = step;
    step *= sizes[axis];
  }
  return status;
}

#define SIZES (int, n), (int, c), (int, h), (int, w)

WS_LIBRARY(cudnnSetTensor4dDescriptor, (WsTensor *, tensor), (int, layout), (int, type), SIZES) {
  return cudnnSetTensorNdDescriptorEx_body(cuda, tensor, layout, type, 4, (int[]){n, c, h, w});
}

WS_LIBRARY(cudnnSetTensor4dDescriptorEx, (WsTensor *, tensor), (int, type), SIZES, (int, n_step),
           (int, c_step), (int, h_step), (int, w_step)) {
  return cudnnSetTensorNdDescriptor_body(cuda, tensor, type, 4, (int[]){n, c, h, w},
                                         (int[]){n_step, c_step, h_step, w_step});
}

WS_LIBRARY(cudnnSetFilterNdDescriptor, (WsTensor *, filter), (int, type), (int, layout), (unsigned, rank),
           (const int *, sizes)) {
  return cudnnSetTensorNdDescriptorEx_body(cuda, filter, layout, type, rank, sizes);
}

WS_LIBRARY(cudnnSetFilter4dDescriptor, (WsTensor *, filter), (int, type), (int, layout), SIZES) {
  return cudnnSetTensor4dDescriptor_body(cuda, filter, layout, type, n, c, h, w);
}

WS_LIBRARY(cudnnGetTensorNdDescriptor, (const WsTensor *, tensor), (unsigned, room), (int *, type),
           (int *, rank), (int *, sizes), (int *, strides)) {
  const uint8_t *format = memchr(FORMATS, (int)tensor->format, sizeof FORMATS);
  WS_PUT(type, format ? (int)(format - FORMATS) : 0);
  WS_PUT(rank, (int)tensor->rank);
  for (unsigned i = 0; i < MIN(room, tensor->rank); i++) {
    sizes[i] = (int)tensor->sizes[i];
    if (strides)
      strides[i] = (int)tensor->strides[i];
  }
  return 0;
}

WS_LIBRARY(cudnnGetFilterNdDescriptor, (const WsTensor *, filter), (unsigned, room), (int *, type),
           (int *, layout), (int *, rank), (int *, sizes)) {
  WS_PUT(layout, ws_is_channels_last(filter));
  return cudnnGetTensorNdDescriptor_body(cuda, filter, room, type, rank, sizes, NULL);
}

static int give_four(const int values[4], int *n, int *c, int *h, int *w) {
  WS_PUT(n, values[0]);
  WS_PUT(c, values[1]);
  WS_PUT(h, values[2]);
  WS_PUT(w, values[3]);
  return 0;
}

#define SIZE_PLACES (int *, n), (int *, c), (int *, h), (int *, w)

WS_LIBRARY(cudnnGetTensor4dDescriptor, (const WsTensor *, tensor), (int *, type), SIZE_PLACES,
           (int *, n_step), (int *, c_step), (int *, h_step), (int *, w_step)) {
  int sizes[4] = {0}, strides[4] = {0};
  cudnnGetTensorNdDescriptor_body(cuda, tensor, 4, type, NULL, sizes, strides);
  give_four(strides, n_step, c_step, h_step, w_step);
  return give_four(sizes, n, c, h, w);
}

WS_LIBRARY(cudnnGetTensorSizeInBytes, (const WsTensor *, tensor), (size_t *, bytes)) {
  int64_t span = 1;
  for (unsigned i = 0; i < tensor->rank; i++)
    span += (tensor->sizes[i] - 1) * tensor->strides[i];
  return WS_GIVE(bytes, (size_t)span * ws_format_bits(tensor->format) / 8);
}

WS_LIBRARY(cudnnDeriveBNTensorDescriptor, (WsTensor *, parameter), (const WsTensor *, x), (int, is_spatial)) {
  int sizes[WS_MAX_RANK] = {1};
  for (unsigned i = 1; i < x->rank; i++)
    sizes[i] = is_spatial && i > 1 ? 1 : (int)x->sizes[i];
  return cudnnSetTensorNdDescriptorEx_body(cuda, parameter, 0, x->format == WS_F64, x->rank, sizes);
}

static int set_window(WsDnnSettings *settings, int mode, unsigned count, const int *size, const int *padding,
                      const int *stride, const int *dilation) {
  if (count - 1 > 2)
    return WS_DNN_NOT_SUPPORTED;
  WsWindow *window = &settings->window;
  *window = ws_dnn_unit_window();
  settings->mode = mode;
  for (unsigned i = 0, axis = 3 - count; i < count; i++, axis++) {
    window->size[axis] = size ? size[i] : 1;
    window->padding[axis] = padding[i];
    window->stride[axis] = stride[i];
    window->dilation[axis] = dilation ? dilation[i] : 1;
    if (padding[i] < 0 || stride[i] < 1 || window->size[axis] < 1 || window->dilation[axis] < 1)
      return WS_DNN_BAD_PARAMETER;
  }
  return 0;
}

#define PAIR(name) (int, name##_h), (int, name##_w)
#define BOTH(name) \
  (int[]) { \
    name##_h, name##_w \
  }

WS_LIBRARY(cudnnSetConvolutionNdDescriptor, (WsDnnSettings *, settings), (unsigned, count),
           (const int *, padding), (const int *, stride), (const int *, dilation), (int, mode)) {
  return set_window(settings, mode, count, NULL, padding, stride, dilation);
}

WS_LIBRARY(cudnnSetConvolution2dDescriptor, (WsDnnSettings *, settings), PAIR(padding), PAIR(stride),
           PAIR(dilation), (int, mode)) {
  return set_window(settings, mode, 2, NULL, BOTH(padding), BOTH(stride), BOTH(dilation));
}

WS_LIBRARY(cudnnSetPoolingNdDescriptor, (WsDnnSettings *, settings), (int, mode), (int, nan),
           (unsigned, count), (const int *, size), (const int *, padding), (const int *, stride)) {
  return set_window(settings, mode, count, size, padding, stride, NULL);
}

WS_LIBRARY(cudnnSetPooling2dDescriptor, (WsDnnSettings *, settings), (int, mode), (int, nan), PAIR(size),
           PAIR(padding), PAIR(stride)) {
  return set_window(settings, mode, 2, BOTH(size), BOTH(padding), BOTH(stride), NULL);
}

#define SETTING(name, member) \
  WS_LIBRARY(cudnnSetConvolution##name, (WsDnnSettings *, settings), (int, value)) { \
    return WS_GIVE(&settings->member, value); \
  } \
  WS_LIBRARY(cudnnGetConvolution##name, (const WsDnnSettings *, settings), (int *, value)) { \
    return WS_GIVE(value, settings->member); \
  }

SETTING(GroupCount, groups)
SETTING(MathType, math)

WS_LIBRARY(cudnnSetActivationDescriptor, (WsDnnSettings *, settings), (int, mode), (int, nan),
           (double, coefficient)) {
  *settings = (WsDnnSettings){.mode = mode, .coefficients = {mode == WS_LAYER_SWISH ? 1 : coefficient}};
  return (unsigned)mode > WS_LAYER_SWISH ? WS_DNN_BAD_PARAMETER : 0;
}

WS_LIBRARY(cudnnSetActivationDescriptorSwishBeta, (WsDnnSettings *, settings), (double, beta)) {
  return WS_GIVE(&settings->coefficients[0], beta);
}

WS_LIBRARY(cudnnSetLRNDescriptor, (WsDnnSettings *, settings), (unsigned, width), (double, alpha),
           (double, beta), (double, k)) {
  *settings = (WsDnnSettings){.coefficients = {width, alpha, beta, k}};
  return width ? 0 : WS_DNN_BAD_PARAMETER;
}

/* `filter` is NULL for a pooling. */
WS_LIBRARY(cudnnGetConvolutionNdForwardOutputDim, (const WsDnnSettings *, settings), (const WsTensor *, x),
           (const WsTensor *, filter), (unsigned, rank), (int *, sizes)) {
  if (rank != x->rank || rank < 3 || rank > 5)
    return WS_DNN_BAD_PARAMETER;
  const WsWindow *window = &settings->window;
  sizes[0] = (int)x->sizes[0];
  sizes[1] = (int)(filter ? filter->sizes[0] : x->sizes[1]);
  for (unsigned i = 2, axis = 5 - rank; i < rank; i++, axis++) {
    int64_t reach = ((filter ? filter->sizes[i] : window->size[axis]) - 1) * window->dilation[axis] + 1;
    sizes[i] = (int)((x->sizes[i] + 2 * window->padding[axis] - reach) / window->stride[axis] + 1);
  }
  return 0;
}

WS_LIBRARY(cudnnGetConvolution2dForwardOutputDim, (const WsDnnSettings *, settings), (const WsTensor *, x),
           (const WsTensor *, filter), SIZE_PLACES) {
  int sizes[4] = {0},
      status = cudnnGetConvolutionNdForwardOutputDim_body(cuda, settings, x, filter, 4, sizes);
  return status ? status : give_four(sizes, n, c, h, w);
}

WS_LIBRARY(cudnnGetPoolingNdForwardOutputDim, (const WsDnnSettings *, settings), (const WsTensor *, x),
           (unsigned, rank), (int *, sizes)) {
  return cudnnGetConvolutionNdForwardOutputDim_body(cuda, settings, x, NULL, rank, sizes);
}

WS_LIBRARY(cudnnGetPooling2dForwardOutputDim, (const WsDnnSettings *, settings), (const WsTensor *, x),
           SIZE_PLACES) {
  return cudnnGetConvolution2dForwardOutputDim_body(cuda, settings, x, NULL, n, c, h, w);
}
