/* The runtime's state, its start and end, errors, streams and events. */
#include "tracer/cuda/runtime.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The CUDA API has no context argument, so this one object is global. */
static WsRuntime the_runtime;

static char *file_path(const char *name) {
  return g_build_filename(the_runtime.folder, name, NULL);
}

void ws_runtime_stop(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  if (!the_runtime.folder || !g_file_set_contents(file_path(WS_ERROR_FILE), message, -1, NULL))
    g_printerr("warpsim: %s\n", message);
  (void)fflush(stdout);
  _exit(1);
}

void ws_runtime_unsupported(const char *call) {
  ws_runtime_stop("the tracer does not support %s (called after %u launches). Avoid it, or trace this "
                  "program on a GPU with NVBit (docs/tracing.md)",
                  call, the_runtime.launches);
}

__attribute__((constructor)) static void load(void) {
  the_runtime.folder = g_strdup(g_getenv(WS_TRACE_FOLDER_VARIABLE));
  if (the_runtime.folder)
    ws_runtime_redirect();
}

static void start(WsRuntime *runtime) {
  g_autoptr(GError) error = NULL;
  g_autofree WsTraceSettings *settings = NULL;
  gsize size = 0;
  if (!runtime->folder)
    runtime->folder = g_strdup(g_getenv(WS_TRACE_FOLDER_VARIABLE));
  g_autofree char *path = runtime->folder ? file_path(WS_SETTINGS_FILE) : NULL;
  if (!path || !g_file_get_contents(path, (char **)&settings, &size, NULL) || size != sizeof *settings)
    ws_runtime_stop("this library works only under the `warpsim trace` that was built with it");
  runtime->device =
      (WsDevice){settings->gpu, settings->options, ws_device_memory_new(settings->gpu.dram.capacity, &error),
                 WS_DEFAULT_STACK_BYTES};
  WsOpenOptions chosen = {.name = *settings->name ? settings->name : NULL,
                          .numbers = *settings->numbers ? settings->numbers : NULL};
  runtime->selection = error ? NULL : ws_selection_new(&chosen, &error);
  if (error)
    ws_runtime_stop("%s", error->message);
  runtime->registered = g_hash_table_new(NULL, NULL);
}

WsRuntime *ws_runtime_enter(void) {
  g_rec_mutex_lock(&the_runtime.lock);
  if (!the_runtime.registered)
    start(&the_runtime);
  return &the_runtime;
}

void ws_runtime_leave(WsRuntime *runtime) {
  g_rec_mutex_unlock(&runtime->lock);
}

void ws_runtime_record(WsRuntime *runtime, WsCommand command) {
  g_autoptr(GError) error = NULL;
  if (command.kind == WS_COMMAND_SYNC && !runtime->kernel_since_sync)
    return;
  if (runtime->process != getpid()) {
    g_autofree char *claim = file_path(WS_CLAIM_FILE);
    g_autofree char *path = file_path(WS_TRACE_FILE);
    int descriptor = open(claim, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (descriptor < 0)
      ws_runtime_stop("a second process uses the GPU; trace one process at a time");
    close(descriptor);
    runtime->process = getpid();
    runtime->writer = ws_wst_writer_new(path, &error);
  }
  if (!runtime->writer && !error)
    return; /* the program is past its end */
  if (error || !ws_wst_writer_add(runtime->writer, &command, &error))
    ws_runtime_stop("%s", error->message);
  if (command.kind != WS_COMMAND_COPY)
    runtime->kernel_since_sync = command.kind == WS_COMMAND_KERNEL;
}

__attribute__((destructor)) static void finish(void) {
  g_autoptr(GError) error = NULL;
  if (!the_runtime.launches || (the_runtime.process && the_runtime.process != getpid()))
    return;
  if (!ws_selection_check(the_runtime.selection, "the program", the_runtime.launches, &error) ||
      (the_runtime.writer && !ws_wst_writer_finish(the_runtime.writer, NULL, &error)))
    ws_runtime_stop("%s", error->message);
  g_clear_pointer(&the_runtime.writer, ws_wst_writer_free);
}

int ws_runtime_fail(WsRuntime *runtime, int code) {
  return runtime->last_error = code;
}

WS_API(int, cudaPeekAtLastError, void) {
  return the_runtime.last_error;
}

WS_API(int, cudaGetLastError, void) {
  WS_ENTER;
  int code = runtime->last_error;
  runtime->last_error = WS_CUDA_OK;
  return code;
}

static const char *describe(int code, bool as_name) {
  switch (code) {
  case WS_CUDA_OK: return as_name ? "cudaSuccess" : "no error";
  case WS_CUDA_INVALID_VALUE: return as_name ? "cudaErrorInvalidValue" : "invalid argument";
  case WS_CUDA_OUT_OF_MEMORY: return as_name ? "cudaErrorMemoryAllocation" : "out of memory";
  case WS_CUDA_INVALID_SYMBOL: return as_name ? "cudaErrorInvalidSymbol" : "invalid device symbol";
  case WS_CUDA_INVALID_FUNCTION:
    return as_name ? "cudaErrorInvalidDeviceFunction" : "invalid device function";
  case WS_CUDA_INVALID_DEVICE: return as_name ? "cudaErrorInvalidDevice" : "invalid device ordinal";
  default: return "unrecognized error code";
  }
}

WS_API(const char *, cudaGetErrorString, int code) {
  return describe(code, false);
}

WS_API(const char *, cudaGetErrorName, int code) {
  return describe(code, true);
}

static void record_sync(WsRuntime *runtime, const void *data G_GNUC_UNUSED) {
  ws_runtime_record(runtime, (WsCommand){WS_COMMAND_SYNC});
}

static int synchronise(void) {
  WS_ENTER;
  return ws_runtime_submit(runtime, record_sync, NULL, 0);
}

/* A trace knows one kind of dependence between streams: all that came before. */
#define SYNCHRONISING(name) \
  WS_API(int, name, void) { \
    return synchronise(); \
  }

SYNCHRONISING(cudaDeviceSynchronize)
SYNCHRONISING(cudaDeviceReset)
SYNCHRONISING(cudaStreamSynchronize)
SYNCHRONISING(cudaStreamWaitEvent)
SYNCHRONISING(cudaStreamQuery)
SYNCHRONISING(cudaEventSynchronize)
SYNCHRONISING(cudaEventQuery)

static int create_stream(uint64_t *stream) {
  WS_ENTER;
  *stream = WS_CUDA_DEFAULT_STREAMS + ++runtime->streams;
  return WS_CUDA_OK;
}

WS_API(int, cudaStreamCreate, uint64_t *stream) {
  return create_stream(stream);
}

WS_API(int, cudaStreamCreateWithFlags, uint64_t *stream) {
  return create_stream(stream);
}

WS_API(int, cudaStreamCreateWithPriority, uint64_t *stream) {
  return create_stream(stream);
}

typedef struct {
  void (*function)(void *);
  void *data;
} HostCall;

static void call_host(WsRuntime *runtime G_GNUC_UNUSED, const void *data) {
  const HostCall *call = data;
  call->function(call->data);
}

WS_API(int, cudaLaunchHostFunc, void *stream G_GNUC_UNUSED, void (*function)(void *), void *data) {
  WS_ENTER;
  ws_runtime_submit(runtime, call_host, &(HostCall){function, data}, sizeof(HostCall));
  return synchronise();
}

WS_API(int, cudaStreamAddCallback, void *stream, void (*function)(void *, int, void *), void *data) {
  function(stream, WS_CUDA_OK, data);
  return synchronise();
}

/* An event holds the device's clock. */
WS_API(int, cudaEventCreate, uint64_t **event) {
  *event = g_new0(uint64_t, 1);
  return WS_CUDA_OK;
}

WS_API(int, cudaEventCreateWithFlags, uint64_t **event) {
  return cudaEventCreate(event);
}

WS_API(int, cudaEventRecord, uint64_t *event) {
  WS_ENTER;
  *event = ++runtime->device.clock;
  return WS_CUDA_OK;
}

WS_API(int, cudaEventRecordWithFlags, uint64_t *event) {
  return cudaEventRecord(event);
}

WS_API(int, cudaEventElapsedTime, float *milliseconds, const uint64_t *start, const uint64_t *end) {
  *milliseconds = (float)((double)(int64_t)(*end - *start) / 1e6);
  return WS_CUDA_OK;
}

WS_API(int, cudaEventDestroy, uint64_t *event) {
  g_free(event);
  return WS_CUDA_OK;
}

WS_API_IDLE(cudaStreamDestroy)
WS_API_IDLE(cudaProfilerStart)
WS_API_IDLE(cudaProfilerStop)
