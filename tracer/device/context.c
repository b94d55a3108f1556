#include "tracer/device/context.h"

#include "tracer/device/buffers.h"
#include "tracer/device/images.h"
#include "tracer/device/streams.h"

void ws_context_init(WsContext *context) {
  ws_channel_open(&context->channel);
  const WsTraceSession *session = context->channel.session;
  const WsTraceOptions *options = context->options = &session->options;
  g_autoptr(GError) error = NULL;
  context->device = (WsDevice){.gpu = session->gpu,
                               .options = options->emulator,
                               .memory = ws_device_memory_new(session->gpu.dram.capacity, &error),
                               .stack_bytes = WS_DEFAULT_STACK_BYTES,
                               .hazards = options->emulator.check ? ws_warnings_new() : NULL,
                               .warnings = ws_warnings_new()};
  WsOpenOptions chosen = {.name = *session->name ? session->name : NULL,
                          .numbers = *session->numbers ? session->numbers : NULL,
                          .skip = session->skip};
  context->selection = error ? NULL : ws_selection_new(&chosen, &error);
  if (error)
    ws_stop_program("%s", error->message);
  if (options->emulator.check || options->emulator.skip_values)
    ws_device_track_writes(context->device.memory);
  context->history = options->sample ? ws_launch_history_new() : NULL;
  context->profiling = !options->waits_for_profiler;
  context->buffers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  context->new_host_buffers = g_hash_table_new(NULL, NULL);
  context->images = g_ptr_array_new();
  ws_context_init_streams(context);
}

void ws_context_reset(WsContext *context) {
  ws_context_synchronise(context);
  ws_context_free_buffers(context);
  for (unsigned i = context->images->len; i-- > 0;)
    ws_image_unload(context, context->images->pdata[i]);
  context->device.stack_bytes = WS_DEFAULT_STACK_BYTES;
  context->approximations = 0;
}

static void send_new(WsContext *context, const WsWarnings *texts, unsigned *sent, WsTraceMessageKind kind) {
  while (texts && *sent < ws_warnings_count(texts))
    ws_channel_send_text(&context->channel, kind, ws_warnings_get(texts, (*sent)++));
}

void ws_context_send_findings(WsContext *context) {
  send_new(context, context->device.warnings, &context->warnings_sent, WS_TRACE_WARNING);
  send_new(context, context->device.hazards, &context->hazards_sent, WS_TRACE_HAZARD);
}

uint32_t ws_max_shared_bytes(const WsGpu *gpu) {
  uint64_t largest = gpu->shared.carveouts.items[gpu->shared.carveouts.count - 1] * 1024ULL;
  return (uint32_t)(largest - MIN(gpu->shared.reserved, largest));
}
