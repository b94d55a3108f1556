/* Streams and events: the order of work, and its capture into graphs. */
#pragma once

#include "tracer/device/work.h"

#define WS_MOST_URGENT_PRIORITY (-5)

struct WsCudaStream {
  uint64_t number; /* in the trace; 0 for the legacy default stream */
  int32_t priority;
  bool non_blocking;
  bool polled;           /* a query has said that its present work is not ready */
  WsStreamClock *clock;  /* what its next work follows */
  WsStreamClock *stated; /* as much of that as the trace says already */
  GPtrArray *branches;   /* WsCudaStream, for the parallel nodes of graphs */
  WsGraph *capture;      /* NULL unless it is capturing */
  GPtrArray *tails;      /* WsGraphNode: those on which the next captured node depends */
};

struct WsCudaEvent {
  uint32_t flags;
  bool recorded, polled;
  uint64_t time; /* of the emulator's clock */
  WsStreamClock *clock;
  uint64_t capture; /* the number of the capture that it was last recorded in, or 0 */
  GPtrArray *tails;
};

void ws_context_init_streams(WsContext *context);
WsCudaStream *ws_stream_new(WsContext *context, bool non_blocking, int32_t priority);
void ws_stream_free(WsContext *context, WsCudaStream *stream);
WsCudaEvent *ws_event_new(WsContext *context, uint32_t flags);
WsCudaEvent *ws_event_ref(WsCudaEvent *event);
void ws_event_unref(WsCudaEvent *event);

/* Does the work or, during a capture, adds a copy of it to the graph. `stream` is NULL for a bad handle. */
WsStatus ws_stream_submit(WsContext *context, WsCudaStream *stream, const WsWork *work);
/* During a capture these two make edges, where the work of the same name makes a node. */
WsStatus ws_stream_record_event(WsContext *context, WsCudaStream *stream, WsCudaEvent *event);
WsStatus ws_stream_wait_event(WsContext *context, WsCudaStream *stream, WsCudaEvent *event);

/* The host waits. A query first answers "not ready", and waits if it is asked again, as a polling loop does.
 */
WsStatus ws_stream_synchronise(WsContext *context, WsCudaStream *stream, bool is_query);
WsStatus ws_event_synchronise(WsContext *context, WsCudaEvent *event, bool is_query);
void ws_context_synchronise(WsContext *context);

/* Captures into `graph`, or into a new one if that is NULL. */
WsStatus ws_stream_begin_capture(WsContext *context, WsCudaStream *stream, WsGraph *graph);
WsStatus ws_stream_end_capture(WsContext *context, WsCudaStream *stream, WsGraph **graph);

/* Writes the command to the trace, after the waits that its stream needs. */
void ws_stream_record(WsContext *context, WsCudaStream *stream, WsCommand command);

WsStreamClock *ws_stream_clock_new(void);
/* Makes `clock` follow all that `other` does. */
void ws_stream_clock_join(const WsContext *context, WsStreamClock *clock, const WsStreamClock *other);
