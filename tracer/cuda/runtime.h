/* A stand-in for the CUDA 13 runtime library. It declares the ABI itself, so that it builds without CUDA.
 * Every call is complete when it returns. */
#pragma once

#include "base/error.h"
#include "tracer/cuda/protocol.h"
#include "traces/selection.h"
#include "traces/wst/writer.h"

#include <string.h>

enum {
  WS_CUDA_OK = 0,
  WS_CUDA_INVALID_VALUE = 1,
  WS_CUDA_OUT_OF_MEMORY = 2,
  WS_CUDA_INVALID_SYMBOL = 13,
  WS_CUDA_INVALID_FUNCTION = 98,
  WS_CUDA_INVALID_DEVICE = 101,
};

#define WS_CUDA_VERSION 13000
/* Handles up to this one are CUDA's names for default streams. */
#define WS_CUDA_DEFAULT_STREAMS 2

/* Defines an entry point, with the names that --default-stream per-thread gives it too. */
#define WS_API(type, name, ...) \
  __attribute__((visibility("default"))) type name(__VA_ARGS__); \
  __attribute__((visibility("default"), alias(#name))) type name##_ptsz(__VA_ARGS__); \
  __attribute__((visibility("default"), alias(#name))) type name##_ptds(__VA_ARGS__); \
  type name(__VA_ARGS__)

/* One that does nothing but succeed. */
#define WS_API_IDLE(name) \
  WS_API(int, name, void) { \
    return WS_CUDA_OK; \
  }

typedef struct {
  const uint8_t *fatbin;
  WsModule *module; /* loaded at its first use */
} WsFatbin;

/* A kernel or a variable, as the program registered it. */
typedef struct {
  WsFatbin *fatbin;
  const char *name;
  int32_t max_dynamic_shared, carveout_percent; /* -1 unless set */
  uint32_t cluster[3];                          /* 0 unless set */
} WsRegistered;

typedef struct {
  GRecMutex lock;
  char *folder;
  WsDevice device;
  WsSelection *selection;
  WsWstWriter *writer;
  int process;
  GHashTable *registered; /* from a host address, and from its own, to a WsRegistered */
  GArray *configurations; /* pushed by <<<>>> */
  GArray *capture;        /* the graph that is being captured; NULL if none is */
  uint32_t launches;
  uint64_t last_stream, streams;
  uint32_t approximations; /* as in WsEmulation, for every launch from now on */
  bool kernel_since_sync;
  int last_error;
} WsRuntime;

/* The process's one runtime, locked. */
WsRuntime *ws_runtime_enter(void);
void ws_runtime_leave(WsRuntime *runtime);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsRuntime, ws_runtime_leave)
#define WS_ENTER g_autoptr(WsRuntime) runtime = ws_runtime_enter()

/* Ends the program, leaving the message for `warpsim trace`. */
G_NORETURN void ws_runtime_stop(const char *format, ...) G_GNUC_PRINTF(1, 2);
G_NORETURN void ws_runtime_unsupported(const char *call);
/* Returns `code`, and keeps it for cudaGetLastError(). */
int ws_runtime_fail(WsRuntime *runtime, int code);
void ws_runtime_record(WsRuntime *runtime, WsCommand command);

/* graphs.c: does a step now or, during a capture, keeps a copy of its `bytes` of data in the graph. */
typedef void WsRuntimeStep(WsRuntime *runtime, const void *data);
int ws_runtime_submit(WsRuntime *runtime, WsRuntimeStep *step, const void *data, size_t bytes);

/* modules.c: NULL if nothing is registered at `address`. */
WsRegistered *ws_runtime_find(WsRuntime *runtime, const void *address);
WsModule *ws_runtime_module(WsRuntime *runtime, WsFatbin *fatbin);

/* redirect.c: our entry point of that name, or NULL. */
void *ws_runtime_entry_point(const char *name);
/* Sends the calls of a statically linked runtime here. */
void ws_runtime_redirect(void);

/* device.c */
uint32_t ws_max_shared_bytes(const WsGpu *gpu);
