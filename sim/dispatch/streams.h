/* Stream order: which of the kernels and copies that have been read may start. */
#pragma once

#include "traces/workload.h"

/* Start from zero. */
typedef struct {
  GQueue pending; /* unfinished kernels, unmet waits and copies not yet made, in the program's order */
} WsStreams;

void ws_streams_clear(WsStreams *streams);

/* `key` names the kernel in the calls below. `launch` must stay valid until it has ended. */
void ws_streams_add_kernel(WsStreams *streams, const void *key, const WsLaunch *launch);
/* A WS_COMMAND_WAIT, or a WS_COMMAND_COPY of a known kind. */
void ws_streams_add(WsStreams *streams, const WsCommand *command);

bool ws_streams_may_start(const WsStreams *streams, const void *key);
/* A programmatic dependent of this kernel may now start. */
void ws_streams_trigger(WsStreams *streams, const void *key);
/* Whether the kernel is first in its stream, as a programmatic dependent is not when it starts early. */
bool ws_streams_is_first(const WsStreams *streams, const void *key);
void ws_streams_end(WsStreams *streams, const void *key);
/* Takes a copy whose turn has come. */
bool ws_streams_take_copy(WsStreams *streams, WsCommand *copy);

/* Whether the kernel overlaps no other: the legacy default stream of a trace without explicit order. */
static inline bool ws_launch_is_exclusive(const WsLaunch *launch) {
  return launch->stream == 0 && !(launch->order & WS_ORDER_EXPLICIT);
}
