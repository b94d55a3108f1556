/* cuDNN's functions for single layers. A convolution has one algorithm, and nothing needs a workspace. */
#include "tracer/cuda/libraries/cudnn.h"

enum { CROSS_CORRELATION = 1, FMA_MATH = 3, AVERAGE_WITH_PADDING = 1, AVERAGE = 2, LOG_SOFTMAX = 2 };

#define HANDLE (const WsDnnHandle *, handle)
#define TENSOR(name) (const WsTensor *, name##_shape), (uint64_t, name)
#define AT(name) (name##_shape ? ws_tensor_at(*name##_shape, name) : (WsTensor){0})
#define SCALAR(name) (const void *, name)
#define SETTINGS (const WsDnnSettings *, settings)
#define ALGORITHM SETTINGS, (int, algorithm), (void *, workspace), (size_t, workspace_bytes)

static WsConvolutionArguments convolution_of(WsPass pass, const WsDnnSettings *settings, WsTensor x,
                                             WsTensor filter, WsTensor y, const void *alpha,
                                             const void *beta) {
  return (WsConvolutionArguments){pass,
                                  x,
                                  filter,
                                  y,
                                  .window = settings->window,
                                  .alpha = ws_dnn_scalar(alpha, &x),
                                  .beta = ws_dnn_scalar(beta, &x),
                                  .flips = settings->mode != CROSS_CORRELATION,
                                  .allows_tf32 = settings->math != FMA_MATH};
}

/* cudnnConvolutionFwdAlgoPerf_t and its two siblings */
typedef struct {
  int algorithm, status;
  float milliseconds;
  size_t workspace_bytes;
  int is_deterministic, math, reserved[3];
} AlgorithmResult;

/* Number 1 is an implicit GEMM in each of the three lists. */
static int give_algorithm(const WsDnnSettings *settings, int wanted, int *count, AlgorithmResult *results) {
  WS_PUT(count, 1);
  return wanted < 1 ? WS_DNN_BAD_PARAMETER
                    : WS_GIVE(results, ((AlgorithmResult){1, .is_deterministic = 1, .math = settings->math}));
}

#define CHOICE (int, wanted), (int *, count), (AlgorithmResult *, results)
#define CONVOLUTION(name, pass, first, second, result) \
  WS_LIBRARY(cudnnConvolution##name, HANDLE, SCALAR(alpha), TENSOR(first), TENSOR(second), ALGORITHM, \
             SCALAR(beta), TENSOR(result)) { \
    WsConvolutionArguments convolution = \
        convolution_of(pass, settings, AT(x), AT(filter), AT(y), alpha, beta); \
    return ws_dnn_convolve(cuda, handle, &convolution); \
  } \
  WS_LIBRARY(cudnnGetConvolution##name##Algorithm_v7, HANDLE, (void *, first), (void *, second), SETTINGS, \
             (void *, result), CHOICE) { \
    return give_algorithm(settings, wanted, count, results); \
  } \
  WS_SYNONYM(cudnnFindConvolution##name##Algorithm, cudnnGetConvolution##name##Algorithm_v7) \
  WS_LIBRARY(cudnnFindConvolution##name##AlgorithmEx, HANDLE, TENSOR(first), TENSOR(second), SETTINGS, \
             TENSOR(result), CHOICE) { \
    return give_algorithm(settings, wanted, count, results); \
  } \
  WS_LIBRARY(cudnnGetConvolution##name##AlgorithmMaxCount, HANDLE, (int *, count)) { \
    return WS_GIVE(count, 1); \
  } \
  WS_LIBRARY(cudnnGetConvolution##name##WorkspaceSize, HANDLE, (void *, first), (void *, second), SETTINGS, \
             (void *, result), (int, algorithm), (size_t *, bytes)) { \
    return WS_GIVE(bytes, 0); \
  }

CONVOLUTION(Forward, WS_PASS_FORWARD, x, filter, y)
CONVOLUTION(BackwardData, WS_PASS_DATA_GRADIENT, filter, y, x)
CONVOLUTION(BackwardFilter, WS_PASS_FILTER_GRADIENT, x, y, filter)

WS_LIBRARY(cudnnConvolutionBiasActivationForward, HANDLE, SCALAR(alpha), TENSOR(x), TENSOR(filter), ALGORITHM,
           SCALAR(beta), TENSOR(z), TENSOR(bias), (const WsDnnSettings *, activation), TENSOR(y)) {
  if (activation->mode != WS_LAYER_RELU && activation->mode != WS_LAYER_IDENTITY)
    return WS_DNN_NOT_SUPPORTED;
  WsConvolutionArguments convolution =
      convolution_of(WS_PASS_FORWARD, settings, AT(x), AT(filter), AT(y), alpha, beta);
  convolution.addend = AT(z);
  convolution.bias = AT(bias);
  convolution.rectifies = activation->mode == WS_LAYER_RELU;
  return ws_dnn_convolve(cuda, handle, &convolution);
}

#define FORWARD_PARAMETERS SCALAR(alpha), TENSOR(x), SCALAR(beta), TENSOR(y)
#define FORWARD \
  { AT(x), AT(y), .alpha = ws_dnn_scalar(alpha, x_shape), .beta = ws_dnn_scalar(beta, x_shape) }
#define BACKWARD_PARAMETERS SCALAR(alpha), TENSOR(y), TENSOR(dy), TENSOR(x), SCALAR(beta), TENSOR(dx)
#define BACKWARD(input, output) \
  { AT(input), AT(output), AT(dy), AT(dx), ws_dnn_scalar(alpha, dx_shape), ws_dnn_scalar(beta, dx_shape) }

static int run_layer(WsCuda *cuda, const WsDnnHandle *handle, WsLayerTensors tensors, int kind,
                     const WsDnnSettings *settings, bool whole_sample) {
  WsLayerArguments layer = {tensors, (WsLayerKind)kind, .whole_sample = whole_sample};
  if (settings)
    memcpy(layer.coefficients, settings->coefficients, sizeof layer.coefficients);
  int64_t wanted = kind == WS_LAYER_SUM ? tensors.x.sizes[1] : ws_tensor_elements(&tensors.x);
  if (tensors.x.rank < 2 || ws_tensor_elements(tensors.dy.address ? &tensors.dx : &tensors.y) != wanted)
    return WS_DNN_BAD_PARAMETER;
  return ws_dnn_submit(cuda, handle, ws_layer_work(cuda->name, &layer));
}

WS_LIBRARY(cudnnConvolutionBackwardBias, HANDLE, FORWARD_PARAMETERS) {
  return run_layer(cuda, handle, (WsLayerTensors)FORWARD, WS_LAYER_SUM, NULL, false);
}

WS_LIBRARY(cudnnActivationForward, HANDLE, SETTINGS, FORWARD_PARAMETERS) {
  return run_layer(cuda, handle, (WsLayerTensors)FORWARD, settings->mode, settings, false);
}

WS_LIBRARY(cudnnActivationBackward, HANDLE, SETTINGS, BACKWARD_PARAMETERS) {
  return run_layer(cuda, handle, (WsLayerTensors)BACKWARD(x, y), settings->mode, settings, false);
}

WS_LIBRARY(cudnnLRNCrossChannelForward, HANDLE, SETTINGS, (int, mode), FORWARD_PARAMETERS) {
  return run_layer(cuda, handle, (WsLayerTensors)FORWARD, WS_LAYER_RESPONSE_NORM, settings, false);
}

WS_LIBRARY(cudnnSoftmaxForward, HANDLE, (int, algorithm), (int, by_channel), FORWARD_PARAMETERS) {
  return run_layer(cuda, handle, (WsLayerTensors)FORWARD, WS_LAYER_SOFTMAX + (algorithm == LOG_SOFTMAX), NULL,
                   !by_channel);
}

WS_LIBRARY(cudnnSoftmaxBackward, HANDLE, (int, algorithm), (int, by_channel), SCALAR(alpha), TENSOR(y),
           TENSOR(dy), SCALAR(beta), TENSOR(dx)) {
  return run_layer(cuda, handle, (WsLayerTensors)BACKWARD(y, y),
                   WS_LAYER_SOFTMAX + (algorithm == LOG_SOFTMAX), NULL, !by_channel);
}

static int pool(WsCuda *cuda, const WsDnnHandle *handle, const WsDnnSettings *settings,
                WsLayerTensors tensors) {
  bool counts_padding = settings->mode == AVERAGE_WITH_PADDING;
  WsPoolingArguments pooling = {tensors, settings->window, counts_padding || settings->mode == AVERAGE,
                                counts_padding};
  return ws_dnn_submit(cuda, handle, ws_pooling_work(cuda->name, &pooling));
}

WS_LIBRARY(cudnnPoolingForward, HANDLE, SETTINGS, FORWARD_PARAMETERS) {
  return pool(cuda, handle, settings, (WsLayerTensors)FORWARD);
}

WS_LIBRARY(cudnnPoolingBackward, HANDLE, SETTINGS, BACKWARD_PARAMETERS) {
  return pool(cuda, handle, settings, (WsLayerTensors)BACKWARD(x, y));
}

WS_LIBRARY(cudnnAddTensor, HANDLE, FORWARD_PARAMETERS) {
  WsVectorArguments sum = {WS_VECTOR_COMBINE,
                           ws_tensor_broadcast(AT(x), y_shape),
                           AT(y),
                           AT(y),
                           {ws_dnn_scalar(alpha, y_shape)},
                           {ws_dnn_scalar(beta, y_shape)}};
  return ws_dnn_submit(cuda, handle, ws_vector_work(cuda->name, &sum));
}
WS_SYNONYM(cudnnTransformTensor, cudnnAddTensor)

WS_LIBRARY(cudnnScaleTensor, HANDLE, TENSOR(y), SCALAR(alpha)) {
  return cudnnAddTensor_body(cuda, handle, alpha, y_shape, y, NULL, y_shape, y);
}

#define NORM_PARAMETERS (const WsTensor *, parameter), (uint64_t, scale), (uint64_t, bias)
#define STATISTICS \
  (double, momentum), (uint64_t, mean), (uint64_t, variance), (double, epsilon), (uint64_t, saved_mean), \
      (uint64_t, saved_inverse)
#define GRADIENT_SCALARS SCALAR(alpha), SCALAR(beta), SCALAR(parameter_alpha), SCALAR(parameter_beta)
#define GRADIENTS (uint64_t, scale_gradient), (uint64_t, bias_gradient), (double, epsilon)

static void refuse_fusion(int operations) {
  if (operations)
    ws_cuda_unsupported("cudnnBatchNormalization with a fused activation");
}

WS_LIBRARY(cudnnBatchNormalizationForwardInference, HANDLE, (int, mode), SCALAR(alpha), SCALAR(beta),
           TENSOR(x), TENSOR(y), NORM_PARAMETERS, (uint64_t, mean), (uint64_t, variance), (double, epsilon)) {
  WsBatchNormArguments norm = {FORWARD, *parameter, scale, bias, mean, variance, .epsilon = epsilon};
  return ws_dnn_submit(cuda, handle, ws_batch_norm_work(cuda->name, &norm));
}

WS_LIBRARY(cudnnBatchNormalizationForwardTraining, HANDLE, (int, mode), SCALAR(alpha), SCALAR(beta),
           TENSOR(x), TENSOR(y), NORM_PARAMETERS, STATISTICS) {
  WsBatchNormArguments norm = {FORWARD,
                               *parameter,
                               scale,
                               bias,
                               mean,
                               variance,
                               saved_mean,
                               saved_inverse,
                               .momentum = momentum,
                               .epsilon = epsilon,
                               .training = true};
  return ws_dnn_submit(cuda, handle, ws_batch_norm_work(cuda->name, &norm));
}

WS_LIBRARY(cudnnBatchNormalizationForwardTrainingEx, HANDLE, (int, mode), (int, operations), SCALAR(alpha),
           SCALAR(beta), TENSOR(x), TENSOR(z), TENSOR(y), NORM_PARAMETERS, STATISTICS) {
  refuse_fusion(operations);
  return cudnnBatchNormalizationForwardTraining_body(cuda, handle, mode, alpha, beta, x_shape, x, y_shape, y,
                                                     parameter, scale, bias, momentum, mean, variance,
                                                     epsilon, saved_mean, saved_inverse);
}

/* The saved statistics are not read, as they can be computed again. */
WS_LIBRARY(cudnnBatchNormalizationBackward, HANDLE, (int, mode), GRADIENT_SCALARS, TENSOR(x), TENSOR(dy),
           TENSOR(dx), (const WsTensor *, parameter), (uint64_t, scale), GRADIENTS) {
  WsBatchNormArguments norm = {BACKWARD(x, dy),
                               *parameter,
                               scale,
                               .scale_gradient = scale_gradient,
                               .bias_gradient = bias_gradient,
                               .epsilon = epsilon,
                               .parameter_alpha = ws_dnn_scalar(parameter_alpha, x_shape),
                               .parameter_beta = ws_dnn_scalar(parameter_beta, x_shape),
                               .training = true};
  return ws_dnn_submit(cuda, handle, ws_batch_norm_work(cuda->name, &norm));
}

WS_LIBRARY(cudnnBatchNormalizationBackwardEx, HANDLE, (int, mode), (int, operations), GRADIENT_SCALARS,
           TENSOR(x), TENSOR(y), TENSOR(dy), TENSOR(dz), TENSOR(dx), NORM_PARAMETERS, GRADIENTS) {
  refuse_fusion(operations);
  return cudnnBatchNormalizationBackward_body(cuda, handle, mode, alpha, beta, parameter_alpha,
                                              parameter_beta, x_shape, x, dy_shape, dy, dx_shape, dx,
                                              parameter, scale, scale_gradient, bias_gradient, epsilon);
}

#define NO_BYTES(name, ...) \
  WS_LIBRARY(cudnnGetBatchNormalization##name##Size, HANDLE, (int, mode), (int, operations), \
             (void *, activation), (void *, x), __VA_ARGS__) { \
    return WS_GIVE(bytes, 0); \
  }

NO_BYTES(TrainingExReserveSpace, (size_t *, bytes))
NO_BYTES(ForwardTrainingExWorkspace, (void *, z), (void *, y), (void *, parameter), (size_t *, bytes))
NO_BYTES(BackwardExWorkspace, (void *, y), (void *, dy), (void *, dz), (void *, dx), (void *, parameter),
         (size_t *, bytes))
