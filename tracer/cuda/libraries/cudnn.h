/* What the files of the stand-in for cuDNN share. A descriptor of a tensor or a filter is a WsTensor. */
#pragma once

#include "tracer/cuda/api.h"
#include "tracer/values/layers.h"

enum { WS_DNN_BAD_PARAMETER = 2000, WS_DNN_NOT_SUPPORTED = 3000, WS_DNN_EXECUTION_FAILED = 5000 };

typedef struct {
  void *stream;
} WsDnnHandle;

/* The descriptor of a convolution, a pooling, an activation or a response norm. */
typedef struct {
  WsWindow window;
  int mode, groups, math;
  double coefficients[4];
} WsDnnSettings;

/* Of a cudnnDataType_t. Ends the program for one that is not supported. */
WsFormat ws_dnn_format(int type);
/* Alpha and beta are floats, unless the tensor has doubles. */
double ws_dnn_scalar(const void *pointer, const WsTensor *tensor);
/* A window of size 1 that moves by 1. */
WsWindow ws_dnn_unit_window(void);
/* Takes the work's data. */
int ws_dnn_submit(WsCuda *cuda, const WsDnnHandle *handle, WsWork work);
int ws_dnn_convolve(WsCuda *cuda, const WsDnnHandle *handle, const WsConvolutionArguments *convolution);
