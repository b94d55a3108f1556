/* The state of the process and of its threads, and the way into and out of every call. */
#include "tracer/cuda/api.h"

/* CUDA's handles for the default streams. */
enum { LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };

/* CUDA's functions take no handle by which to find this. */
static WsCuda *the_process;

static void free_thread(void *data) {
  WsCudaThread *thread = data;
  g_array_unref(thread->configurations);
  g_ptr_array_unref(thread->contexts);
  g_string_free(thread->ranges, TRUE);
  g_free(thread);
}

static WsCuda *process(void) {
  if (g_once_init_enter(&the_process)) {
    WsCuda *cuda = g_new0(WsCuda, 1);
    ws_context_init(&cuda->context);
    g_rec_mutex_init(&cuda->lock);
    pthread_key_create(&cuda->thread_key, free_thread);
    cuda->entries = g_hash_table_new(NULL, NULL);
    cuda->textures = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    cuda->pool = &cuda->default_pool;
    g_once_init_leave(&the_process, cuda);
  }
  return the_process;
}

WsCuda *ws_cuda_enter(const char *name, unsigned from) {
  WsCuda *cuda = process();
  WsCudaThread *thread = pthread_getspecific(cuda->thread_key);
  if (!thread) {
    thread = g_new(WsCudaThread, 1);
    *thread = (WsCudaThread){.configurations = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                             .contexts = g_ptr_array_new(),
                             .ranges = g_string_new(NULL)};
    pthread_setspecific(cuda->thread_key, thread);
  }
  g_rec_mutex_lock(&cuda->lock);
  cuda->thread = thread;
  cuda->name = name;
  cuda->is_driver = from & WS_FROM_DRIVER;
  cuda->per_thread = from & WS_FROM_PER_THREAD;
  return cuda;
}

int ws_cuda_leave(WsCuda *cuda, unsigned from, int status) {
  if (status && status != WS_CUDA_NOT_READY && !(from & (WS_FROM_DRIVER | WS_FROM_LIBRARY)))
    cuda->thread->last_error = status;
  g_rec_mutex_unlock(&cuda->lock);
  return status;
}

void ws_cuda_unsupported(const char *what) {
  const char *remedy = g_str_has_prefix(what, "cudnn") ? "In PyTorch, set torch.backends.cudnn.enabled = "
                                                         "False around it, which uses PyTorch's own kernels. "
                                                         "Otherwise do this step on the CPU"
                                                       : "Do this step on the CPU";
  ws_stop_program("the tracer does not support %s (called after %" G_GUINT64_FORMAT
                  " launches). %s, or trace the program on a GPU with NVBit (docs/tracing.md)",
                  what, (uint64_t)process()->context.channel.session->all_launches, remedy);
}

WsCudaStream *ws_cuda_stream(WsCuda *cuda, void *handle) {
  WsContext *context = &cuda->context;
  uintptr_t number = handle ? (uintptr_t)handle : cuda->per_thread ? PER_THREAD_STREAM : LEGACY_STREAM;
  if (number == LEGACY_STREAM)
    return context->legacy_stream;
  if (number != PER_THREAD_STREAM)
    return g_hash_table_lookup(context->streams, handle);
  if (!cuda->thread->stream)
    cuda->thread->stream = ws_stream_new(context, false, 0);
  return cuda->thread->stream;
}

WsStatus ws_cuda_submit(WsCuda *cuda, void *stream, const WsWork *work) {
  const GString *ranges = cuda->thread->ranges;
  cuda->context.range = ranges->len ? ranges->str + 1 : NULL;
  return ws_stream_submit(&cuda->context, ws_cuda_stream(cuda, stream), work);
}

WsEntry *ws_cuda_entry(WsCuda *cuda, const void *handle) {
  return g_hash_table_lookup(cuda->entries, handle);
}

WsEntry *ws_cuda_kernel(WsCuda *cuda, const void *handle) {
  WsEntry *kernel = ws_cuda_entry(cuda, handle);
  if (kernel && !ws_entry_load(&cuda->context, kernel))
    ws_stop_program("the program names a kernel that its GPU code does not hold (%.300s); check that all its "
                    "files are built for one -arch",
                    kernel->name);
  return kernel;
}
