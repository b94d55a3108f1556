/* The GPU as a program sees it. The context owns allocations, modules, streams, events and graphs, and the
 * CUDA APIs are translations onto it. Work is executed when it is submitted, and the order that streams and
 * events give it is recorded for the simulation.
 *
 * A mistake that CUDA reports is returned as a WsStatus. One that too few programs check for, and whatever
 * the tracer cannot do, ends the program with a message. */
#pragma once

#include "tracer/device/channel.h"
#include "traces/sample.h"
#include "traces/selection.h"

/* Numbered as in both the runtime and the driver API. */
typedef enum {
  WS_CUDA_OK = 0,
  WS_CUDA_INVALID_VALUE = 1,
  WS_CUDA_OUT_OF_MEMORY = 2,
  WS_CUDA_INVALID_SYMBOL = 13,
  WS_CUDA_INVALID_CHANNELS = 20,
  WS_CUDA_INVALID_FUNCTION = 98,
  WS_CUDA_INVALID_DEVICE = 101,
  WS_CUDA_INVALID_IMAGE = 200,
  WS_CUDA_INVALID_CONTEXT = 201,
  WS_CUDA_UNSUPPORTED_LIMIT = 215,
  WS_CUDA_INVALID_PTX = 218,
  WS_CUDA_FILE_NOT_FOUND = 301,
  WS_CUDA_INVALID_HANDLE = 400,
  WS_CUDA_ILLEGAL_STATE = 401,
  WS_CUDA_NOT_FOUND = 500,
  WS_CUDA_NOT_READY = 600,
  WS_CUDA_ALREADY_REGISTERED = 712,
  WS_CUDA_NOT_REGISTERED = 713,
  WS_CUDA_NOT_SUPPORTED = 801,
  WS_CUDA_CAPTURE_UNSUPPORTED = 900,
  WS_CUDA_CAPTURE_INVALIDATED = 901,
  WS_CUDA_CAPTURE_MERGE = 902,
  WS_CUDA_CAPTURE_UNMATCHED = 903,
  WS_CUDA_CAPTURE_UNJOINED = 904,
  WS_CUDA_CAPTURE_IMPLICIT = 906,
  WS_CUDA_CAPTURED_EVENT = 907,
  WS_CUDA_GRAPH_UPDATE_FAILURE = 910,
} WsStatus;

/* A vector clock: a GArray that holds, for some streams, the last recorded launch that is known to have
 * ended.
 */
typedef GArray WsStreamClock;

typedef struct WsCudaStream WsCudaStream;

typedef struct {
  WsDevice device; /* the emulator's side */
  WsChannel channel;
  const WsTraceOptions *options;

  GHashTable *buffers;                       /* from an address to its WsBuffer */
  GHashTable *new_host_buffers;              /* the addresses of those that the trace does not have yet */
  uint64_t buffer_count;                     /* so far */
  uint64_t physical_bytes, next_reservation; /* of the virtual memory calls */
  GPtrArray *images;                         /* WsImage, once loaded */

  GHashTable *streams, *events; /* the handles that are valid */
  GPtrArray *capturing;         /* WsCudaStream */
  WsCudaStream *legacy_stream;
  uint64_t stream_count, capture_count;
  /* What the host has waited for; the work of all streams that the legacy stream waits for; all work. */
  WsStreamClock *host_clock, *blocking_clock, *device_clock;
  uint32_t synchronised; /* the last launch before a WS_COMMAND_SYNC */

  WsSelection *selection;
  WsLaunchHistory *history; /* NULL unless sampling */
  bool profiling;
  uint32_t approximations; /* as in WsEmulation, for every launch from now on */
  const char *range;       /* the NVTX ranges of the thread that is calling; may be NULL */
  const char *call;        /* the library function whose values are being computed */
  void *host_blas;         /* NULL until it is needed */
  unsigned warnings_sent, hazards_sent;
} WsContext;

void ws_context_init(WsContext *context);
/* Frees all memory, unloads all modules and restores the limits, as cudaDeviceReset does. */
void ws_context_reset(WsContext *context);
/* Passes on what is new in the device's warnings and hazards. */
void ws_context_send_findings(WsContext *context);

/* The most shared memory that a CTA can ask for. */
uint32_t ws_max_shared_bytes(const WsGpu *gpu);
