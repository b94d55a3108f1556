/* Streams, events, host functions and capture. */
#include "tracer/cuda/launch.h"

enum { NON_BLOCKING = 1, DISABLE_TIMING = 2, EXTERNAL = 1, SET_DEPENDENCIES = 1 };
enum { NOT_CAPTURING, CAPTURING, CAPTURE_INVALIDATED };

#define STREAM_OR_FAIL(stream, handle) \
  WsCudaStream *stream = ws_cuda_stream(cuda, handle); \
  if (!(stream)) \
  return WS_CUDA_INVALID_HANDLE

WS_BOTH(cudaStreamCreateWithPriority, cuStreamCreateWithPriority, (WsCudaStream **, stream),
        (unsigned, flags), (int, priority)) {
  return WS_GIVE(stream, ws_stream_new(&cuda->context, flags & NON_BLOCKING, priority));
}

WS_BOTH(cudaStreamCreateWithFlags, cuStreamCreate, (WsCudaStream **, stream), (unsigned, flags)) {
  return cudaStreamCreateWithPriority_body(cuda, stream, flags, 0);
}

WS_RUNTIME(cudaStreamCreate, (WsCudaStream **, stream)) {
  return cudaStreamCreateWithPriority_body(cuda, stream, 0, 0);
}

WS_BOTH(cudaStreamDestroy, cuStreamDestroy_v2, (void *, handle)) {
  if (!g_hash_table_contains(cuda->context.streams, handle))
    return WS_CUDA_INVALID_HANDLE;
  ws_stream_free(&cuda->context, handle);
  return WS_CUDA_OK;
}
WS_ALSO(cuStreamDestroy, cuStreamDestroy_v2)

WS_BOTH(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange, (int *, least), (int *, greatest)) {
  WS_PUT(least, 0);
  WS_PUT(greatest, WS_MOST_URGENT_PRIORITY);
  return WS_CUDA_OK;
}

#define QUESTION(name, driver_name, type, answer) \
  WS_BOTH(name, driver_name, (void *, handle), (type *, value)) { \
    STREAM_OR_FAIL(stream, handle); \
    return WS_GIVE(value, answer); \
  }

static int capture_status(const WsCudaStream *stream) {
  return !stream->capture ? NOT_CAPTURING : stream->capture->invalidated ? CAPTURE_INVALIDATED : CAPTURING;
}

QUESTION(cudaStreamGetPriority, cuStreamGetPriority, int, stream->priority)
QUESTION(cudaStreamGetFlags, cuStreamGetFlags, int, stream->non_blocking)
QUESTION(cudaStreamGetId, cuStreamGetId, uint64_t, stream->number + 1)
QUESTION(cudaStreamGetDevice, cuStreamGetDevice, int, 0)
QUESTION(cudaStreamIsCapturing, cuStreamIsCapturing, int, capture_status(stream))

WS_DRIVER(cuStreamGetCtx, (void *, stream), (void **, context)) {
  return WS_GIVE(context, &cuda->context);
}

WS_DRIVER(cuStreamGetCtx_v2, (void *, stream), (void **, context), (void **, green_context)) {
  WS_PUT(green_context, NULL);
  return WS_GIVE(context, &cuda->context);
}

WS_BOTH(cudaStreamSetAttribute, cuStreamSetAttribute, (void *, handle), (int, id), (const int32_t *, value)) {
  STREAM_OR_FAIL(stream, handle);
  cuda->context.approximations |= (uint32_t)(id == WS_LAUNCH_ACCESS_POLICY) << WS_PERSISTING_LINES;
  if (id == WS_LAUNCH_PRIORITY)
    stream->priority = CLAMP(*value, WS_MOST_URGENT_PRIORITY, 0);
  return WS_CUDA_OK;
}

WS_BOTH(cudaStreamGetAttribute, cuStreamGetAttribute, (void *, handle), (int, id),
        (WsAttributeValue *, value)) {
  STREAM_OR_FAIL(stream, handle);
  return WS_GIVE(value, (WsAttributeValue){{id == WS_LAUNCH_PRIORITY ? stream->priority : 0}});
}

WS_IDLE(cudaStreamCopyAttributes)
WS_IDLE(cuStreamCopyAttributes)

WS_BOTH(cudaStreamSynchronize, cuStreamSynchronize, (void *, stream)) {
  return ws_stream_synchronise(&cuda->context, ws_cuda_stream(cuda, stream), false);
}

WS_BOTH(cudaStreamQuery, cuStreamQuery, (void *, stream)) {
  return ws_stream_synchronise(&cuda->context, ws_cuda_stream(cuda, stream), true);
}

WS_BOTH(cudaLaunchHostFunc, cuLaunchHostFunc, (void *, stream), (WsHostFunction, function), (void *, data)) {
  return ws_cuda_submit(cuda, stream, &(WsWork){WS_WORK_HOST, .host = {function, data}});
}

typedef void (*StreamCallback)(void *stream, int status, void *data);

WS_BOTH(cudaStreamAddCallback, cuStreamAddCallback, (void *, handle), (StreamCallback, function),
        (void *, data)) {
  STREAM_OR_FAIL(stream, handle);
  if (stream->capture)
    return WS_CUDA_CAPTURE_UNSUPPORTED;
  function(handle, WS_CUDA_OK, data);
  return WS_CUDA_OK;
}

WS_BOTH(cudaEventCreateWithFlags, cuEventCreate, (WsCudaEvent **, event), (unsigned, flags)) {
  return WS_GIVE(event, ws_event_new(&cuda->context, flags));
}

WS_RUNTIME(cudaEventCreate, (WsCudaEvent **, event)) {
  return cudaEventCreateWithFlags_body(cuda, event, 0);
}

WS_BOTH(cudaEventDestroy, cuEventDestroy_v2, (WsCudaEvent *, event)) {
  return g_hash_table_remove(cuda->context.events, event) ? WS_CUDA_OK : WS_CUDA_INVALID_HANDLE;
}
WS_ALSO(cuEventDestroy, cuEventDestroy_v2)

static bool is_event(const WsCuda *cuda, const WsCudaEvent *event) {
  return g_hash_table_contains(cuda->context.events, event);
}

WS_BOTH(cudaEventRecordWithFlags, cuEventRecordWithFlags, (WsCudaEvent *, event), (void *, stream),
        (unsigned, flags)) {
  if (!is_event(cuda, event))
    return WS_CUDA_INVALID_HANDLE;
  return flags & EXTERNAL ? ws_cuda_submit(cuda, stream, &(WsWork){WS_WORK_RECORD_EVENT, .event = event})
                          : ws_stream_record_event(&cuda->context, ws_cuda_stream(cuda, stream), event);
}

WS_BOTH(cudaEventRecord, cuEventRecord, (WsCudaEvent *, event), (void *, stream)) {
  return cudaEventRecordWithFlags_body(cuda, event, stream, 0);
}

WS_BOTH(cudaStreamWaitEvent, cuStreamWaitEvent, (void *, stream), (WsCudaEvent *, event), (unsigned, flags)) {
  if (!is_event(cuda, event))
    return WS_CUDA_INVALID_HANDLE;
  return flags & EXTERNAL ? ws_cuda_submit(cuda, stream, &(WsWork){WS_WORK_WAIT_EVENT, .event = event})
                          : ws_stream_wait_event(&cuda->context, ws_cuda_stream(cuda, stream), event);
}

WS_BOTH(cudaEventSynchronize, cuEventSynchronize, (WsCudaEvent *, event)) {
  return is_event(cuda, event) ? ws_event_synchronise(&cuda->context, event, false) : WS_CUDA_INVALID_HANDLE;
}

WS_BOTH(cudaEventQuery, cuEventQuery, (WsCudaEvent *, event)) {
  return is_event(cuda, event) ? ws_event_synchronise(&cuda->context, event, true) : WS_CUDA_INVALID_HANDLE;
}

WS_BOTH(cudaEventElapsedTime, cuEventElapsedTime, (float *, milliseconds), (const WsCudaEvent *, start),
        (const WsCudaEvent *, end)) {
  if (!is_event(cuda, start) || !is_event(cuda, end) || !start->recorded || !end->recorded ||
      (start->flags | end->flags) & DISABLE_TIMING)
    return WS_CUDA_INVALID_HANDLE;
  return WS_GIVE(milliseconds, (float)((double)(int64_t)(end->time - start->time) / 1e6));
}
WS_ALSO(cudaEventElapsedTime_v2, cudaEventElapsedTime)
WS_ALSO(cuEventElapsedTime_v2, cuEventElapsedTime)

WS_BOTH(cudaStreamBeginCapture, cuStreamBeginCapture_v2, (void *, stream)) {
  return ws_stream_begin_capture(&cuda->context, ws_cuda_stream(cuda, stream), NULL);
}
WS_ALSO(cuStreamBeginCapture, cuStreamBeginCapture_v2)

WS_BOTH(cudaStreamEndCapture, cuStreamEndCapture, (void *, stream), (WsGraph **, graph)) {
  return ws_stream_end_capture(&cuda->context, ws_cuda_stream(cuda, stream),
                               graph ? graph : &(WsGraph *){NULL});
}

WS_BOTH(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies_v2, (void *, handle),
        (void **, nodes), (const void *, edges), (size_t, count), (unsigned, flags)) {
  STREAM_OR_FAIL(stream, handle);
  if (!stream->capture)
    return WS_CUDA_ILLEGAL_STATE;
  /* `nodes` may be the stream's own array, which cudaStreamGetCaptureInfo gave out. */
  g_autoptr(GPtrArray) old = g_steal_pointer(&stream->tails);
  stream->tails = flags & SET_DEPENDENCIES ? g_ptr_array_new() : g_ptr_array_copy(old, NULL, NULL);
  for (size_t i = 0; i < count; i++)
    g_ptr_array_add(stream->tails, nodes[i]);
  return WS_CUDA_OK;
}
WS_ALSO(cudaStreamUpdateCaptureDependencies_v2, cudaStreamUpdateCaptureDependencies)

WS_DRIVER(cuStreamUpdateCaptureDependencies, (void *, stream), (void **, nodes), (size_t, count),
          (unsigned, flags)) {
  return cudaStreamUpdateCaptureDependencies_body(cuda, stream, nodes, NULL, count, flags);
}

WS_BOTH(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph, (void *, stream), (WsGraph *, graph),
        (void **, nodes), (const void *, edges), (size_t, count)) {
  int status = ws_stream_begin_capture(&cuda->context, ws_cuda_stream(cuda, stream), graph);
  return status ? status : cudaStreamUpdateCaptureDependencies_body(cuda, stream, nodes, edges, count, 0);
}

WS_BOTH(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo_v3, (void *, handle), (int *, status),
        (uint64_t *, id), (WsGraph **, graph), (void ***, nodes), (const void **, edges), (size_t *, count)) {
  STREAM_OR_FAIL(stream, handle);
  if (stream->capture) {
    WS_PUT(id, stream->capture->capture_number);
    WS_PUT(graph, stream->capture);
    WS_PUT(nodes, stream->tails->pdata);
    WS_PUT(edges, NULL);
    WS_PUT(count, stream->tails->len);
  }
  return WS_GIVE(status, capture_status(stream));
}
WS_ALSO(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo)

WS_BOTH(cudaStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2, (void *, stream), (int *, status),
        (uint64_t *, id), (WsGraph **, graph), (void ***, nodes), (size_t *, count)) {
  return cudaStreamGetCaptureInfo_body(cuda, stream, status, id, graph, nodes, NULL, count);
}

WS_DRIVER(cuStreamGetCaptureInfo, (void *, stream), (int *, status), (uint64_t *, id)) {
  return cudaStreamGetCaptureInfo_body(cuda, stream, status, id, NULL, NULL, NULL, NULL);
}

WS_BOTH(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, (int *, mode)) {
  int previous = cuda->thread->capture_mode;
  cuda->thread->capture_mode = *mode;
  *mode = previous;
  return WS_CUDA_OK;
}
