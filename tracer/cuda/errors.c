/* The last error, and the names and texts of errors. */
#include "tracer/cuda/api.h"

typedef struct {
  int code;
  const char *runtime_name, *driver_name, *text;
} CudaErrorText;

#define ERROR(code, runtime_name, driver_name, text) \
  { code, "cudaError" #runtime_name, "CUDA_ERROR_" #driver_name, text }

/* Those that the stand-in returns, and those that programs make up for themselves. */
static const CudaErrorText ERRORS[] = {
    {WS_CUDA_OK, "cudaSuccess", "CUDA_SUCCESS", "no error"},
    ERROR(WS_CUDA_INVALID_VALUE, InvalidValue, INVALID_VALUE, "invalid argument"),
    ERROR(WS_CUDA_OUT_OF_MEMORY, MemoryAllocation, OUT_OF_MEMORY, "out of memory"),
    ERROR(3, InitializationError, NOT_INITIALIZED, "initialization error"),
    ERROR(9, InvalidConfiguration, INVALID_VALUE, "invalid configuration argument"),
    ERROR(WS_CUDA_INVALID_SYMBOL, InvalidSymbol, NOT_FOUND, "invalid device symbol"),
    ERROR(WS_CUDA_INVALID_CHANNELS, InvalidChannelDescriptor, INVALID_VALUE, "invalid channel descriptor"),
    ERROR(WS_CUDA_INVALID_FUNCTION, InvalidDeviceFunction, INVALID_HANDLE, "invalid device function"),
    ERROR(100, NoDevice, NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(WS_CUDA_INVALID_DEVICE, InvalidDevice, INVALID_DEVICE, "invalid device ordinal"),
    ERROR(WS_CUDA_INVALID_IMAGE, InvalidKernelImage, INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(WS_CUDA_INVALID_CONTEXT, DeviceUninitialized, INVALID_CONTEXT, "invalid device context"),
    ERROR(WS_CUDA_UNSUPPORTED_LIMIT, UnsupportedLimit, UNSUPPORTED_LIMIT, "limit is not supported"),
    ERROR(WS_CUDA_INVALID_PTX, InvalidPtx, INVALID_PTX, "a PTX JIT compilation failed"),
    ERROR(WS_CUDA_FILE_NOT_FOUND, FileNotFound, FILE_NOT_FOUND, "file not found"),
    ERROR(WS_CUDA_INVALID_HANDLE, InvalidResourceHandle, INVALID_HANDLE, "invalid resource handle"),
    ERROR(WS_CUDA_ILLEGAL_STATE, IllegalState, ILLEGAL_STATE, "not possible in the present state"),
    ERROR(WS_CUDA_NOT_FOUND, SymbolNotFound, NOT_FOUND, "named symbol not found"),
    ERROR(WS_CUDA_NOT_READY, NotReady, NOT_READY, "device not ready"),
    ERROR(WS_CUDA_ALREADY_REGISTERED, HostMemoryAlreadyRegistered, HOST_MEMORY_ALREADY_REGISTERED,
          "host memory is already registered"),
    ERROR(WS_CUDA_NOT_REGISTERED, HostMemoryNotRegistered, HOST_MEMORY_NOT_REGISTERED,
          "host memory is not registered"),
    ERROR(WS_CUDA_NOT_SUPPORTED, NotSupported, NOT_SUPPORTED, "operation not supported"),
    ERROR(WS_CUDA_CAPTURE_UNSUPPORTED, StreamCaptureUnsupported, STREAM_CAPTURE_UNSUPPORTED,
          "operation not permitted when stream is capturing"),
    ERROR(WS_CUDA_CAPTURE_INVALIDATED, StreamCaptureInvalidated, STREAM_CAPTURE_INVALIDATED,
          "an earlier error invalidated the capture"),
    ERROR(WS_CUDA_CAPTURE_MERGE, StreamCaptureMerge, STREAM_CAPTURE_MERGE, "two captures would merge"),
    ERROR(WS_CUDA_CAPTURE_UNMATCHED, StreamCaptureUnmatched, STREAM_CAPTURE_UNMATCHED,
          "the capture was begun in another stream"),
    ERROR(WS_CUDA_CAPTURE_UNJOINED, StreamCaptureUnjoined, STREAM_CAPTURE_UNJOINED,
          "capturing stream has unjoined work"),
    ERROR(WS_CUDA_CAPTURE_IMPLICIT, StreamCaptureImplicit, STREAM_CAPTURE_IMPLICIT,
          "the legacy stream would depend on a capturing stream"),
    ERROR(WS_CUDA_CAPTURED_EVENT, CapturedEvent, CAPTURED_EVENT, "the event was last recorded in a capture"),
    ERROR(WS_CUDA_GRAPH_UPDATE_FAILURE, GraphExecUpdateFailure, GRAPH_EXEC_UPDATE_FAILURE,
          "the graph cannot be updated"),
    ERROR(999, Unknown, UNKNOWN, "unknown error"),
};

static const CudaErrorText *find(int code) {
  for (size_t i = 0; i < G_N_ELEMENTS(ERRORS); i++)
    if (ERRORS[i].code == code)
      return &ERRORS[i];
  return NULL;
}

WS_EXPORT const char *cudaGetErrorString(int code);
const char *cudaGetErrorString(int code) {
  return find(code) ? find(code)->text : "unrecognized error code";
}

WS_EXPORT const char *cudaGetErrorName(int code);
const char *cudaGetErrorName(int code) {
  return find(code) ? find(code)->runtime_name : "unrecognized error code";
}

WS_DRIVER(cuGetErrorString, (int, code), (const char **, text)) {
  WS_PUT(text, find(code) ? find(code)->text : NULL);
  return find(code) ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

WS_DRIVER(cuGetErrorName, (int, code), (const char **, name)) {
  WS_PUT(name, find(code) ? find(code)->driver_name : NULL);
  return find(code) ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

/* These two are defined as the driver's, so that the error that they return is not kept as a new one. */
WS_DRIVER(cudaPeekAtLastError, WS_NOTHING) {
  return cuda->thread->last_error;
}

WS_DRIVER(cudaGetLastError, WS_NOTHING) {
  int code = cuda->thread->last_error;
  cuda->thread->last_error = WS_CUDA_OK;
  return code;
}
