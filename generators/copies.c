#include "generators/copies.h"

#include "generators/streaming.h"

/* So many commands with no kernel among them are set-up again. */
enum { MOST_HELD = 4096 };

typedef struct {
  WsWorkload workload;
  WsWorkload *source;
  const WsGpu *gpu;
  GQueue held;      /* WsCommand, up to the next kernel */
  uint32_t last_id; /* of a launch; 0 before the first */
  bool timed;       /* the copies among `held` */
} CopyWorkload;

static bool is_on_gpu(const WsCommand *command) {
  return command->kind == WS_COMMAND_COPY &&
         (command->copy == WS_COPY_ON_DEVICE || command->copy == WS_COPY_FILL);
}

static WsKernel *kernel_of(const WsGpu *gpu, const WsCommand *copy) {
  uint64_t bytes = MIN(copy->bytes, gpu->dram.capacity);
  WsKernel *kernel =
      ws_streaming_kernel(gpu, &(WsStreamingPass){copy->copy == WS_COPY_FILL ? "memset" : "memcpy",
                                                  {{copy->source, bytes}, {copy->address, bytes, true}}});
  kernel->launch.id = 0; /* so that every wait for its stream covers it */
  kernel->launch.stream = copy->stream;
  kernel->launch.order = WS_ORDER_EXPLICIT;
  kernel->launch.copied_bytes = bytes;
  return kernel;
}

static gboolean read_to_kernel(CopyWorkload *self, GError **error) {
  WsCommand command;
  do {
    if (!self->source->next(self->source, &command, error))
      return FALSE;
    g_queue_push_tail(&self->held, g_memdup2(&command, sizeof command));
  } while (command.kind != WS_COMMAND_KERNEL && command.kind != WS_COMMAND_END &&
           self->held.length < MOST_HELD);
  uint32_t id = command.kind == WS_COMMAND_KERNEL ? command.kernel->launch.id : 0;
  self->timed = self->last_id && id == self->last_id + 1;
  self->last_id = id;
  if (command.kind == WS_COMMAND_END)
    ws_warnings_merge(self->workload.warnings, self->source->warnings);
  return TRUE;
}

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error) {
  CopyWorkload *self = (CopyWorkload *)workload;
  if (!self->held.head && !read_to_kernel(self, error))
    return FALSE;
  g_autofree WsCommand *next = g_queue_pop_head(&self->held);
  *command = self->timed && is_on_gpu(next) && next->bytes
                 ? (WsCommand){WS_COMMAND_KERNEL, kernel_of(self->gpu, next)}
                 : *next;
  return TRUE;
}

static void free_command(void *command) {
  ws_kernel_unref(((WsCommand *)command)->kernel);
  g_free(command);
}

static void free_workload(WsWorkload *workload) {
  g_queue_clear_full(&((CopyWorkload *)workload)->held, free_command);
  ws_warnings_free(workload->warnings);
  g_free(workload);
}

WsWorkload *ws_workload_with_timed_copies(WsWorkload *source, const WsGpu *gpu) {
  CopyWorkload *self = g_new(CopyWorkload, 1);
  *self = (CopyWorkload){{next_command, free_workload, source->kernel_count, ws_warnings_new()}, source, gpu};
  return &self->workload;
}
