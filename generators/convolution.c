/* Convolutions as cuDNN runs them: an implicit GEMM over NHWC tensors, with transforms around it for NCHW or
 * for channels that TMA and cp.async cannot take, and a direct kernel for groups of very few channels. */
#include "base/error.h"
#include "generators/stand_ins.h"

#define ALIGNMENT_BYTES 16
#define STEP_CHANNELS 32
#define FEWEST_GROUP_CHANNELS 8
/* With so few f32 input channels, padding them for the tensor cores does not pay. */
#define MOST_UNPADDED_CHANNELS 4

enum { X, FILTER, Y, TENSORS };

/* As the GEMM sees it: `pixels` rows of `channels`. A filter has a row for each of its taps. */
typedef struct {
  uint64_t address, pixels, channels;
} Tensor;

static unsigned written_tensor(const WsConvolutionCall *call) {
  return call->pass == WS_PASS_FORWARD ? Y : call->pass == WS_PASS_DATA_GRADIENT ? X : FILTER;
}

static WsStreamedArray array_of(Tensor tensor, double bytes, bool written) {
  return (WsStreamedArray){tensor.address,
                           (uint64_t)((double)tensor.pixels * (double)tensor.channels * bytes), written};
}

static void stand_in_direct(WsStandIns *stand_ins, const WsCall *call, const Tensor *tensors) {
  static const char *const names[] = {"direct_convolution", "direct_convolution_data_gradient",
                                      "direct_convolution_filter_gradient"};
  const WsConvolutionCall *conv = &call->convolution;
  WsStreamingPass pass = {names[conv->pass],
                          .operations = (double)tensors[Y].pixels * (double)tensors[FILTER].pixels *
                                        (double)tensors[FILTER].channels,
                          .doubles = call->input == WS_ELEMENT_F64,
                          .reduces = conv->pass == WS_PASS_FILTER_GRADIENT};
  for (unsigned i = 0; i < TENSORS; i++)
    pass.arrays[i] = array_of(tensors[i], ws_element_bytes(call->input), i == written_tensor(conv));
  /* A thread slides along a row in its registers, and reads each row once for every row of the filter. */
  pass.arrays[conv->pass == WS_PASS_DATA_GRADIENT ? Y : X].rereads =
      (uint32_t)ws_ceil_div(conv->r, conv->stride_h) - 1;
  ws_stand_in_pass(stand_ins, &pass);
}

static void stand_in_transform(WsStandIns *stand_ins, const WsCall *call, Tensor from, Tensor to,
                               bool generic) {
  double bytes = ws_element_bytes(call->input), count = (double)to.pixels * (double)to.channels;
  bool transposes = !call->convolution.channels_last;
  ws_stand_in_pass(stand_ins, &(WsStreamingPass){generic      ? "generic_transform"
                                                 : transposes ? "transpose_channels"
                                                              : "pad_channels",
                                                 {array_of(from, bytes, false), array_of(to, bytes, true)},
                                                 4 * count,
                                                 .transposes = transposes && !generic,
                                                 .generic = generic});
}

/* Each image is one GEMM of a batch, whose pixels are contiguous. */
static void describe_pointwise_nchw(const WsConvolutionCall *conv, WsGemmProblem *problem) {
  uint64_t pixels = conv->h * conv->w;
  bool forward = conv->pass == WS_PASS_FORWARD;
  WsGemmOperand x = {conv->x, pixels, conv->c * pixels}, y = {conv->y, pixels, conv->k * pixels};
  problem->m = (uint32_t)(forward ? conv->k : conv->c);
  problem->n = (uint32_t)pixels;
  problem->k = (uint32_t)(forward ? conv->c : conv->k);
  problem->batch = (uint32_t)conv->n;
  problem->a_column_major = !forward;
  problem->b_row_major = true;
  problem->a = (WsGemmOperand){conv->filter, conv->c};
  problem->b = forward ? x : y;
  problem->d = forward ? y : x;
}

/* A step on the tensor cores takes channels of one tap only, except in the kernels for very few channels. */
static uint64_t channels_in_steps(const WsGemmProblem *problem, uint64_t channels, uint64_t taps) {
  return problem->simt || taps == 1 || channels <= STEP_CHANNELS / 2
             ? channels
             : ws_ceil_div(channels, STEP_CHANNELS) * STEP_CHANNELS;
}

/* Each group is one GEMM of a batch. */
static void describe_implicit(const WsConvolutionCall *conv, const Tensor *tensors, WsGemmProblem *problem) {
  uint64_t c = tensors[X].channels / conv->groups, k = tensors[Y].channels / conv->groups,
           taps = conv->r * conv->s;
  WsGemmOperand x = {tensors[X].address, tensors[X].channels, c},
                y = {tensors[Y].address, tensors[Y].channels, k};
  WsGemmOperand filter = {tensors[FILTER].address, taps * c, taps * c * k};
  uint64_t c_in_steps = channels_in_steps(problem, c, taps), k_in_steps = channels_in_steps(problem, k, taps);
  WsGemmGather gather = {false,   c_in_steps, conv->h, conv->w,          conv->p,
                         conv->q, conv->n,    conv->s, conv->dilation_h, conv->dilation_w};
  uint64_t sizes[3] = {tensors[Y].pixels, k, taps * c_in_steps};
  WsGemmOperand operands[3] = {x, filter, y};
  if (conv->pass == WS_PASS_DATA_GRADIENT) {
    /* With a stride, only some of the taps reach each pixel. */
    uint64_t across = ws_ceil_div(conv->s, conv->stride_w);
    gather = (WsGemmGather){false,   k_in_steps, conv->p, conv->q,          conv->h,
                            conv->w, conv->n,    across,  conv->dilation_h, conv->dilation_w};
    filter.leading = c;
    memcpy(
        sizes,
        (uint64_t[]){tensors[X].pixels, c, ws_ceil_div(taps, conv->stride_h * conv->stride_w) * k_in_steps},
        sizeof sizes);
    memcpy(operands, (WsGemmOperand[]){y, filter, x}, sizeof operands);
  } else if (conv->pass == WS_PASS_FILTER_GRADIENT) {
    gather.of_b = true;
    gather.channels = c;
    memcpy(sizes, (uint64_t[]){k, taps * c, tensors[Y].pixels}, sizeof sizes);
    memcpy(operands, (WsGemmOperand[]){y, x, filter}, sizeof operands);
  }
  problem->m = (uint32_t)MIN(sizes[0], UINT32_MAX);
  problem->n = (uint32_t)MIN(sizes[1], UINT32_MAX);
  problem->k = (uint32_t)MIN(sizes[2], UINT32_MAX);
  problem->batch = (uint32_t)conv->groups;
  problem->a_column_major = conv->pass == WS_PASS_FILTER_GRADIENT;
  problem->b_row_major = conv->pass != WS_PASS_FORWARD;
  problem->a = operands[0];
  problem->b = operands[1];
  problem->d = operands[2];
  if (taps > 1 || tensors[X].pixels != tensors[Y].pixels)
    problem->gather = gather;
}

static gboolean check_sizes(const WsConvolutionCall *conv, GError **error) {
  const uint64_t sizes[] = {conv->n,        conv->c,          conv->h,          conv->w,     conv->k,
                            conv->r,        conv->s,          conv->p,          conv->q,     conv->stride_h,
                            conv->stride_w, conv->dilation_h, conv->dilation_w, conv->groups};
  bool sound = conv->pass <= WS_PASS_FILTER_GRADIENT && conv->groups <= MIN(conv->c, conv->k);
  for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
    sound &= sizes[i] >= 1 && sizes[i] <= WS_GEMM_MAX_EXTENT;
  double images = (double)conv->n,
         area = MAX((double)conv->h * (double)conv->w, (double)conv->p * (double)conv->q);
  double largest =
      MAX(images * area, (double)conv->r * (double)conv->s * (double)conv->k) * (double)MAX(conv->c, conv->k);
  return (sound && largest <= 0x1p40) ||
         ws_fail(error, WS_ERROR_INPUT,
                 "a convolution's sizes are from 1 to %u, and its tensors have at most 2^40 elements",
                 WS_GEMM_MAX_EXTENT);
}

gboolean ws_stand_in_convolution(WsStandIns *stand_ins, const WsCall *call, GError **error) {
  const WsConvolutionCall *conv = &call->convolution;
  if (!check_sizes(conv, error))
    return FALSE;
  uint64_t taps = conv->r * conv->s, group_channels = conv->c / conv->groups;
  const Tensor given[TENSORS] = {{conv->x, conv->n * conv->h * conv->w, conv->c},
                                 {conv->filter, conv->k * taps, group_channels},
                                 {conv->y, conv->n * conv->p * conv->q, conv->k}};
  if (conv->groups > 1 && group_channels < FEWEST_GROUP_CHANNELS) {
    stand_in_direct(stand_ins, call, given);
    return TRUE;
  }
  WsGemmProblem problem = ws_stand_in_problem(stand_ins->gpu, call);
  problem.simt |= problem.type == WS_TYPE_TF32 && conv->c <= MOST_UNPADDED_CHANNELS;
  problem.reads_c = conv->accumulates;
  problem.bias = conv->bias;
  problem.activation = (WsActivation)MIN(conv->activation, WS_ACTIVATION_GELU);
  bool pointwise_nchw = !conv->channels_last && taps == 1 && conv->groups == 1 &&
                        given[X].pixels == given[Y].pixels && conv->pass != WS_PASS_FILTER_GRADIENT;
  /* Kernels without tensor cores take either layout. Their addresses are those of NHWC here. */
  bool transforms = !pointwise_nchw && !problem.simt && problem.type != WS_TYPE_F64;
  uint64_t multiple = conv->groups == 1 ? (uint64_t)(ALIGNMENT_BYTES / ws_element_bytes(call->input)) : 1;
  unsigned written = written_tensor(conv);
  Tensor used[TENSORS];
  for (unsigned i = 0; i < TENSORS; i++) {
    used[i] = given[i];
    uint64_t padded = ws_ceil_div(given[i].channels, multiple) * multiple;
    if (transforms && (padded > given[i].channels || (!conv->channels_last && (i != FILTER || taps > 1))))
      used[i] = (Tensor){ws_stand_in_workspace(1 + i), given[i].pixels, padded};
    /* cuDNN's quick transforms pad channels, but not the number of filters. */
    if (i != written && used[i].address != given[i].address)
      stand_in_transform(stand_ins, call, given[i], used[i], i == FILTER && conv->k % multiple);
  }
  if (pointwise_nchw)
    describe_pointwise_nchw(conv, &problem);
  else
    describe_implicit(conv, used, &problem);
  problem.c = problem.d;
  if (!ws_stand_in_gemm(stand_ins, &problem, error))
    return FALSE;
  if (used[written].address != given[written].address)
    stand_in_transform(stand_ins, call, used[written], given[written], false);
  return TRUE;
}
