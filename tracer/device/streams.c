#include "tracer/device/streams.h"

#include "tracer/device/graphs.h"

typedef struct {
  uint64_t stream;
  uint32_t launch;
} ClockEntry;

WsStreamClock *ws_stream_clock_new(void) {
  return g_array_new(FALSE, FALSE, sizeof(ClockEntry));
}

static ClockEntry *entry_at(const WsStreamClock *clock, unsigned index) {
  return &g_array_index(clock, ClockEntry, index);
}

static bool follows(const WsContext *context, const WsStreamClock *clock, ClockEntry entry) {
  for (unsigned i = 0; i < clock->len; i++)
    if (entry_at(clock, i)->stream == entry.stream && entry_at(clock, i)->launch >= entry.launch)
      return true;
  return entry.launch <= context->synchronised;
}

static bool follows_all(const WsContext *context, const WsStreamClock *clock, const WsStreamClock *other) {
  for (unsigned i = 0; i < other->len; i++)
    if (!follows(context, clock, *entry_at(other, i)))
      return false;
  return true;
}

/* Entries from before the last full synchronisation say nothing, and are dropped to keep clocks short. */
static void advance(const WsContext *context, WsStreamClock *clock, ClockEntry entry) {
  if (follows(context, clock, entry))
    return;
  for (unsigned i = clock->len; i-- > 0;)
    if (entry_at(clock, i)->stream == entry.stream || entry_at(clock, i)->launch <= context->synchronised)
      g_array_remove_index(clock, i);
  g_array_append_val(clock, entry);
}

void ws_stream_clock_join(const WsContext *context, WsStreamClock *clock, const WsStreamClock *other) {
  for (unsigned i = 0; i < other->len; i++)
    advance(context, clock, *entry_at(other, i));
}

void ws_context_init_streams(WsContext *context) {
  context->streams = g_hash_table_new(NULL, NULL);
  context->events = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)ws_event_unref, NULL);
  context->capturing = g_ptr_array_new();
  context->host_clock = ws_stream_clock_new();
  context->blocking_clock = ws_stream_clock_new();
  context->device_clock = ws_stream_clock_new();
  context->legacy_stream = ws_stream_new(context, false, 0);
}

WsCudaStream *ws_stream_new(WsContext *context, bool non_blocking, int32_t priority) {
  WsCudaStream *stream = g_new(WsCudaStream, 1);
  *stream = (WsCudaStream){.number = context->stream_count++,
                           .priority = CLAMP(priority, WS_MOST_URGENT_PRIORITY, 0),
                           .non_blocking = non_blocking,
                           .clock = ws_stream_clock_new(),
                           .stated = ws_stream_clock_new(),
                           .branches = g_ptr_array_new(),
                           .tails = g_ptr_array_new()};
  g_hash_table_add(context->streams, stream);
  return stream;
}

void ws_stream_free(WsContext *context, WsCudaStream *stream) {
  for (unsigned i = 0; i < stream->branches->len; i++)
    ws_stream_free(context, stream->branches->pdata[i]);
  g_hash_table_remove(context->streams, stream);
  g_ptr_array_remove(context->capturing, stream);
  g_array_unref(stream->clock);
  g_array_unref(stream->stated);
  g_ptr_array_unref(stream->branches);
  g_ptr_array_unref(stream->tails);
  g_free(stream);
}

WsCudaEvent *ws_event_new(WsContext *context, uint32_t flags) {
  WsCudaEvent *event = g_rc_box_new(WsCudaEvent);
  *event = (WsCudaEvent){flags, .clock = ws_stream_clock_new(), .tails = g_ptr_array_new()};
  g_hash_table_add(context->events, event);
  return event;
}

WsCudaEvent *ws_event_ref(WsCudaEvent *event) {
  return g_rc_box_acquire(event);
}

static void clear_event(void *data) {
  g_array_unref(((WsCudaEvent *)data)->clock);
  g_ptr_array_unref(((WsCudaEvent *)data)->tails);
}

void ws_event_unref(WsCudaEvent *event) {
  g_rc_box_release_full(event, clear_event);
}

/* The legacy stream waits for the blocking streams, and they for it. */
static void catch_up(WsContext *context, WsCudaStream *stream) {
  ws_stream_clock_join(context, stream->clock, context->host_clock);
  if (!stream->non_blocking)
    ws_stream_clock_join(context, stream->clock,
                         stream->number ? context->legacy_stream->clock : context->blocking_clock);
}

void ws_stream_record(WsContext *context, WsCudaStream *stream, WsCommand command) {
  for (unsigned i = 0; i < stream->clock->len; i++) {
    ClockEntry entry = *entry_at(stream->clock, i);
    if (entry.stream != stream->number && !follows(context, stream->stated, entry)) {
      ws_channel_send(&context->channel, &(WsCommand){WS_COMMAND_WAIT, .stream = stream->number,
                                                      .awaited = entry.stream, .launch = entry.launch});
      advance(context, stream->stated, entry);
    }
  }
  command.stream = stream->number;
  ws_channel_send(&context->channel, &command);
  if (command.kernel) {
    advance(context, stream->clock, (ClockEntry){stream->number, command.kernel->launch.id});
    advance(context, context->device_clock, (ClockEntry){stream->number, command.kernel->launch.id});
    stream->polled = false;
  }
}

static void stamp(WsContext *context, const WsCudaStream *stream, WsCudaEvent *event) {
  ws_stream_clock_join(context, g_array_set_size(event->clock, 0), stream->clock);
  event->time = ++context->device.clock;
  event->recorded = true;
  event->polled = false;
  event->capture = 0;
}

static void run(WsContext *context, WsCudaStream *stream, const WsWork *work) {
  catch_up(context, stream);
  switch (work->kind) {
  case WS_WORK_KERNEL:
  case WS_WORK_CALL: ws_run_launch(context, stream, work); break;
  case WS_WORK_COPY:
  case WS_WORK_FILL: ws_run_copy(context, stream, work); break;
  case WS_WORK_HOST: work->host.function(work->host.data); break;
  case WS_WORK_GRAPH: ws_graph_run(context, stream, work->graph); break;
  case WS_WORK_WAIT_EVENT: ws_stream_clock_join(context, stream->clock, work->event->clock); break;
  case WS_WORK_RECORD_EVENT: stamp(context, stream, work->event); break;
  default: break;
  }
  if (!stream->non_blocking)
    ws_stream_clock_join(context, context->blocking_clock, stream->clock);
}

static WsStatus spoil_capture(WsGraph *graph, WsStatus status) {
  graph->invalidated = true;
  return status;
}

WsStatus ws_stream_submit(WsContext *context, WsCudaStream *stream, const WsWork *work) {
  if (!stream)
    return WS_CUDA_INVALID_HANDLE;
  if ((work->kind == WS_WORK_COPY || work->kind == WS_WORK_FILL) && ws_copy_has_null(work)) {
    ws_warn(context->device.warnings,
            "A copy or memset was given a null pointer, and failed as it does on a GPU.");
    return WS_CUDA_INVALID_VALUE;
  }
  if (stream->capture) {
    if (stream->capture->invalidated)
      return WS_CUDA_CAPTURE_INVALIDATED;
    WsGraphNode *node =
        ws_graph_add(stream->capture, (WsGraphNode **)stream->tails->pdata, stream->tails->len, work);
    if (work->kind == WS_WORK_KERNEL && !work->kernel.has_priority)
      node->work.kernel.priority = stream->priority;
    g_ptr_array_set_size(stream->tails, 0);
    g_ptr_array_add(stream->tails, node);
    return WS_CUDA_OK;
  }
  for (unsigned i = 0; !stream->number && i < context->capturing->len; i++) {
    const WsCudaStream *other = context->capturing->pdata[i];
    if (!other->non_blocking)
      return spoil_capture(other->capture, WS_CUDA_CAPTURE_IMPLICIT);
  }
  run(context, stream, work);
  return WS_CUDA_OK;
}

WsStatus ws_stream_record_event(WsContext *context, WsCudaStream *stream, WsCudaEvent *event) {
  if (!stream || !stream->capture)
    return ws_stream_submit(context, stream, &(WsWork){WS_WORK_RECORD_EVENT, .event = event});
  event->capture = stream->capture->capture_number;
  g_ptr_array_set_size(event->tails, 0);
  g_ptr_array_extend(event->tails, stream->tails, NULL, NULL);
  return WS_CUDA_OK;
}

static void join_capture(WsContext *context, WsCudaStream *stream, WsGraph *graph) {
  stream->capture = graph;
  g_ptr_array_set_size(stream->tails, 0);
  g_ptr_array_add(context->capturing, stream);
}

/* The graph that the event was recorded in, if that is still being captured. */
static WsGraph *capture_of(const WsContext *context, const WsCudaEvent *event) {
  for (unsigned i = 0; i < context->capturing->len; i++) {
    WsGraph *graph = ((const WsCudaStream *)context->capturing->pdata[i])->capture;
    if (graph->capture_number == event->capture)
      return graph;
  }
  return NULL;
}

WsStatus ws_stream_wait_event(WsContext *context, WsCudaStream *stream, WsCudaEvent *event) {
  WsGraph *graph = capture_of(context, event);
  if (!stream || (!graph && !stream->capture))
    return ws_stream_submit(context, stream, &(WsWork){WS_WORK_WAIT_EVENT, .event = event});
  if (!graph)
    return WS_CUDA_OK;
  if (!stream->number)
    return spoil_capture(graph, WS_CUDA_CAPTURE_IMPLICIT);
  if (!stream->capture)
    join_capture(context, stream, graph);
  if (stream->capture != graph)
    return spoil_capture(graph, WS_CUDA_CAPTURE_MERGE);
  for (unsigned i = 0; i < event->tails->len; i++)
    if (!g_ptr_array_find(stream->tails, event->tails->pdata[i], NULL))
      g_ptr_array_add(stream->tails, event->tails->pdata[i]);
  return WS_CUDA_OK;
}

static WsStatus await(WsContext *context, const WsStreamClock *clock, bool *polled) {
  if (polled && !*polled && !follows_all(context, context->host_clock, clock)) {
    *polled = true;
    return WS_CUDA_NOT_READY;
  }
  ws_stream_clock_join(context, context->host_clock, clock);
  WsStreamClock *all = context->device_clock;
  if (all->len && follows_all(context, context->host_clock, all)) {
    ws_channel_send(&context->channel, &(WsCommand){WS_COMMAND_SYNC});
    context->synchronised = entry_at(all, all->len - 1)->launch;
    g_array_set_size(all, 0);
  }
  return WS_CUDA_OK;
}

WsStatus ws_stream_synchronise(WsContext *context, WsCudaStream *stream, bool is_query) {
  if (!stream)
    return WS_CUDA_INVALID_HANDLE;
  if (stream->capture)
    return spoil_capture(stream->capture, WS_CUDA_CAPTURE_UNSUPPORTED);
  if (!stream->number)
    catch_up(context, stream);
  return await(context, stream->clock, is_query ? &stream->polled : NULL);
}

WsStatus ws_event_synchronise(WsContext *context, WsCudaEvent *event, bool is_query) {
  WsGraph *graph = capture_of(context, event);
  return graph ? spoil_capture(graph, WS_CUDA_CAPTURED_EVENT)
               : await(context, event->clock, is_query ? &event->polled : NULL);
}

void ws_context_synchronise(WsContext *context) {
  await(context, context->device_clock, NULL);
}

WsStatus ws_stream_begin_capture(WsContext *context, WsCudaStream *stream, WsGraph *graph) {
  if (!stream || !stream->number || stream->capture)
    return !stream           ? WS_CUDA_INVALID_HANDLE
           : stream->capture ? WS_CUDA_ILLEGAL_STATE
                             : WS_CUDA_CAPTURE_UNSUPPORTED;
  graph = graph ? graph : ws_graph_new();
  graph->capture_number = ++context->capture_count;
  graph->origin = stream;
  graph->invalidated = false;
  join_capture(context, stream, graph);
  return WS_CUDA_OK;
}

WsStatus ws_stream_end_capture(WsContext *context, WsCudaStream *stream, WsGraph **graph) {
  if (!stream || !stream->capture)
    return stream ? WS_CUDA_ILLEGAL_STATE : WS_CUDA_INVALID_HANDLE;
  WsGraph *captured = stream->capture;
  if (captured->origin != stream)
    return WS_CUDA_CAPTURE_UNMATCHED;
  g_autoptr(GHashTable) joined = ws_graph_ancestors(stream->tails);
  WsStatus status = captured->invalidated ? WS_CUDA_CAPTURE_INVALIDATED : WS_CUDA_OK;
  for (unsigned i = context->capturing->len; i-- > 0;) {
    WsCudaStream *member = context->capturing->pdata[i];
    if (member->capture != captured)
      continue;
    for (unsigned tail = 0; !status && tail < member->tails->len; tail++)
      status = g_hash_table_contains(joined, member->tails->pdata[tail]) ? status : WS_CUDA_CAPTURE_UNJOINED;
    member->capture = NULL;
    g_ptr_array_remove_index(context->capturing, i);
  }
  *graph = status ? NULL : captured;
  return status;
}
