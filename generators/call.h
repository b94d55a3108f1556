/* A call of a library such as cuBLAS or cuDNN, recorded as its problem and its addresses. Its kernels are
 * chosen when it is simulated, for the GPU at hand, so that one trace serves a sweep.
 *
 * A .wst stores a WsCall as it lies in memory. So every member is a uint64_t, enum values are never
 * renumbered, and new members go at the end of their struct, with 0 for what held before. */
#pragma once

#include "traces/kernel.h"

typedef enum {
  WS_CALL_GEMM = 1,
  WS_CALL_CONVOLUTION,
  WS_CALL_BATCH_NORM,
  WS_CALL_POOLING,
  WS_CALL_VECTOR,
} WsCallKind;

typedef enum {
  WS_ELEMENT_F32,
  WS_ELEMENT_TF32, /* f32 in memory, which tensor cores may round */
  WS_ELEMENT_F64,
  WS_ELEMENT_F16,
  WS_ELEMENT_BF16,
  WS_ELEMENT_S8,
  WS_ELEMENT_S32,
  WS_ELEMENT_FP8,   /* e4m3 or e5m2, with scales for whole tensors or rows */
  WS_ELEMENT_MXFP8, /* a scale for every 32 */
  WS_ELEMENT_FP4,   /* a scale for every 16 or 32 */
  WS_ELEMENT_COUNT,
} WsElement;

typedef enum { WS_ACTIVATION_NONE, WS_ACTIVATION_RELU, WS_ACTIVATION_GELU } WsActivation;
typedef enum { WS_PASS_FORWARD, WS_PASS_DATA_GRADIENT, WS_PASS_FILTER_GRADIENT } WsPass;

typedef struct {
  uint64_t address;
  uint64_t row_major;    /* 0 or 1, after any transposition: A is m by k, B is k by n, C and D are m by n */
  uint64_t leading;      /* elements from one row (or column) to the next; 0 if they are packed */
  uint64_t batch_stride; /* elements; with 0, the whole batch shares the matrix */
} WsCallMatrix;

/* D = activation(A B + C + bias). A matrix-vector product has n = 1. For arrays of pointers, give the first
 * matrix and the mean distance between them. */
typedef struct {
  uint64_t m, n, k, batch;
  WsCallMatrix a, b, c, d; /* C's address is 0 where beta is */
  uint64_t half_accumulator;
  uint64_t bias;               /* the address of a vector along D's contiguous side, or 0 */
  uint64_t activation;         /* WsActivation */
  uint64_t a_scales, b_scales; /* the addresses of block scales, or 0 */
} WsGemmCall;

/* In two dimensions: one of one has h = 1, and one of three folds its depth into h and r. */
typedef struct {
  uint64_t pass;       /* WsPass */
  uint64_t n, c, h, w; /* the input */
  uint64_t k, r, s;    /* k filters, each of c / groups by r by s */
  uint64_t p, q;       /* the output's height and width */
  uint64_t pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w, groups;
  uint64_t channels_last; /* NHWC and not NCHW */
  uint64_t x, filter, y;  /* the addresses of the three tensors, or of their gradients */
  uint64_t accumulates;   /* beta is not 0 */
  uint64_t bias, activation;
} WsConvolutionCall;

typedef struct {
  uint64_t pass;     /* forward, or the data gradient, which includes those of scale and bias */
  uint64_t training; /* the statistics are the batch's */
  uint64_t n, c, pixels, channels_last;
  uint64_t x, y, dx; /* addresses; in the gradient, y is dy */
} WsBatchNormCall;

typedef struct {
  uint64_t pass; /* forward or the data gradient */
  uint64_t n, c, h, w, p, q, window_h, window_w, channels_last;
  uint64_t x, y, dx, dy; /* addresses; 0 for those that are not touched */
} WsPoolingCall;

#define WS_VECTOR_INPUTS 3

/* One pass over vectors: axpy, scal, copy, dot, nrm2, geam, adding a bias, an activation, a transform. */
typedef struct {
  uint64_t elements;
  uint64_t inputs[WS_VECTOR_INPUTS]; /* addresses, or 0; leave out what is small, such as a bias */
  uint64_t output;                   /* 0 for a reduction to a few values */
  uint64_t operations;               /* arithmetic instructions for an element */
} WsVectorCall;

typedef struct {
  uint64_t kind;          /* WsCallKind */
  uint64_t input, output; /* WsElement */
  union {
    WsGemmCall gemm;
    WsConvolutionCall convolution;
    WsBatchNormCall batch_norm;
    WsPoolingCall pooling;
    WsVectorCall vector;
  };
} WsCall;

/* The call as a launch without CTAs, which is written, selected and ordered like any kernel. Of `launch` it
 * takes the name (the library's function), id, stream and range, and copies the strings. */
WsKernel *ws_call_kernel_new(const WsLaunch *launch, const WsCall *call);
