#include "traces/read_ahead.h"

#include "base/sanitized_locks.h"

#define COMMANDS_AHEAD 4

typedef struct {
  WsCommand command;
  GError *error;
} Slot;

typedef struct {
  WsWorkload workload;
  WsWorkload *source;
  GThread *thread;
  GAsyncQueue *empty, *full; /* Slot; the ReadAhead itself in `empty` stops the thread */
  Slot slots[COMMANDS_AHEAD];
  bool ended;
} ReadAhead;

static void *read_commands(void *data) {
  ReadAhead *ahead = data;
  for (bool more = true; more;) {
    Slot *slot = g_async_queue_pop(ahead->empty);
    if (slot == data)
      break;
    if (!ahead->source->next(ahead->source, &slot->command, &slot->error))
      slot->command = (WsCommand){WS_COMMAND_END};
    more = slot->command.kind != WS_COMMAND_END;
    g_async_queue_push(ahead->full, slot);
  }
  return NULL;
}

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error) {
  ReadAhead *ahead = (ReadAhead *)workload;
  *command = (WsCommand){WS_COMMAND_END};
  if (ahead->ended)
    return TRUE;
  Slot *slot = g_async_queue_pop(ahead->full);
  Slot taken = *slot;
  *slot = (Slot){0};
  g_async_queue_push(ahead->empty, slot);
  *command = taken.command;
  ahead->ended = command->kind == WS_COMMAND_END;
  if (ahead->ended)
    workload->warnings = ahead->source->warnings;
  if (taken.error)
    g_propagate_error(error, taken.error);
  return !taken.error;
}

static void free_read_ahead(WsWorkload *workload) {
  ReadAhead *ahead = (ReadAhead *)workload;
  g_async_queue_push_front(ahead->empty, ahead);
  g_thread_join(ahead->thread);
  for (Slot *slot = ahead->slots; slot < ahead->slots + COMMANDS_AHEAD; slot++) {
    ws_kernel_unref(slot->command.kernel);
    g_clear_error(&slot->error);
  }
  g_async_queue_unref(ahead->empty);
  g_async_queue_unref(ahead->full);
  ws_workload_free(ahead->source);
  g_free(ahead);
}

WsWorkload *ws_workload_read_ahead(WsWorkload *source) {
  ReadAhead *ahead = g_new(ReadAhead, 1);
  *ahead = (ReadAhead){.workload = {next_command, free_read_ahead, source->kernel_count, NULL},
                       .source = source,
                       .empty = g_async_queue_new(),
                       .full = g_async_queue_new()};
  for (int i = 0; i < COMMANDS_AHEAD; i++)
    g_async_queue_push(ahead->empty, &ahead->slots[i]);
  ahead->thread = g_thread_new("read ahead", read_commands, ahead);
  return &ahead->workload;
}
