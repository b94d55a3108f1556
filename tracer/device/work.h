/* One thing that a stream or a graph's node does. */
#pragma once

#include "generators/call.h"
#include "tracer/device/images.h"

typedef struct WsGraph WsGraph;
typedef struct WsCudaEvent WsCudaEvent;

/* Numbered as CUDA's types of node. */
typedef enum {
  WS_WORK_KERNEL,
  WS_WORK_COPY,
  WS_WORK_FILL,
  WS_WORK_HOST,
  WS_WORK_GRAPH,
  WS_WORK_NOTHING,
  WS_WORK_WAIT_EVENT,
  WS_WORK_RECORD_EVENT,
  WS_WORK_ALLOCATE = 10,
  WS_WORK_FREE,
  WS_WORK_CALL = 100, /* of a library; to the program it is a kernel */
} WsWorkKind;

typedef struct {
  WsEntry *entry;
  const void *handle;          /* by which the program named it */
  WsDim3 grid, block, cluster; /* a cluster of (0,0,0) is none */
  uint64_t shared_bytes;
  int32_t carveout_percent; /* -1 for the kernel's own */
  int32_t priority;
  bool has_priority, cooperative, programmatic;
  uint32_t approximations;
} WsKernelWork;

typedef struct {
  uint64_t address, pitch, slice_pitch;
  bool on_device; /* the program says so; else the address decides */
} WsCopySide;

typedef struct {
  WsCopySide to, from;
  uint64_t width, height, depth; /* the first in bytes */
  uint32_t value, value_bytes;   /* of a fill */
} WsCopyWork;

typedef void (*WsHostFunction)(void *data);

typedef struct {
  const char *name; /* of the library's function; not copied */
  WsCall call;
  /* Computes the values from the work's `data`; may be NULL. */
  void (*compute)(WsContext *context, const void *data);
} WsCallWork;

typedef struct {
  WsWorkKind kind;
  GBytes *data; /* a kernel's parameters or a call's arguments; may be NULL */
  union {
    WsKernelWork kernel;
    WsCopyWork copy;
    WsCallWork call;
    struct {
      WsHostFunction function;
      void *data;
    } host;
    WsGraph *graph;
    WsCudaEvent *event;
    struct {
      uint64_t address, bytes;
    } memory;
  };
} WsWork;

/* The launch as the emulator takes it, without its number, stream and parameters. */
WsEmulation ws_kernel_emulation(WsContext *context, const WsKernelWork *kernel);

bool ws_copy_has_null(const WsWork *work);

/* These execute the work and record it. ws_stream_submit() is the way in. */
void ws_run_launch(WsContext *context, WsCudaStream *stream, const WsWork *work);
void ws_run_copy(WsContext *context, WsCudaStream *stream, const WsWork *work);
