#include "traces/read_ahead.h"

#include "base/producer.h"

#define COMMANDS_AHEAD 4

typedef struct {
  WsCommand command;
  GError *error;
} Slot;

typedef struct {
  WsWorkload workload;
  WsWorkload *source;
  WsProducer *producer;
  bool ended;
} ReadAhead;

static bool read_command(void *data, void *workload) {
  Slot *slot = data;
  WsWorkload *source = workload;
  if (!source->next(source, &slot->command, &slot->error))
    slot->command = (WsCommand){WS_COMMAND_END};
  return slot->command.kind != WS_COMMAND_END;
}

static void clear_slot(void *data) {
  Slot *slot = data;
  ws_kernel_unref(slot->command.kernel);
  g_clear_error(&slot->error);
}

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error) {
  ReadAhead *ahead = (ReadAhead *)workload;
  *command = (WsCommand){WS_COMMAND_END};
  if (ahead->ended)
    return TRUE;
  Slot *slot = ws_producer_take(ahead->producer);
  Slot taken = *slot;
  *slot = (Slot){0};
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
  ws_producer_stop(ahead->producer);
  ws_workload_free(ahead->source);
  g_free(ahead);
}

WsWorkload *ws_workload_read_ahead(WsWorkload *source) {
  WsProducer *producer = ws_producer_start(
      &(WsProducerSpec){sizeof(Slot), COMMANDS_AHEAD + 1, read_command, clear_slot, source});
  if (!producer)
    return source;
  ReadAhead *ahead = g_new(ReadAhead, 1);
  *ahead = (ReadAhead){{next_command, free_read_ahead, source->kernel_count, NULL}, source, producer, false};
  return &ahead->workload;
}
