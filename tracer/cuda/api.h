/* The stand-in for CUDA's runtime and driver. It declares the ABI itself, so that it builds without CUDA.
 * Where the two APIs agree but for a function's name, as they do for streams, events and graphs, one body
 * serves both. A body may leave out the last parameters if it does not read them. */
#pragma once

#include "tracer/device/buffers.h"
#include "tracer/device/graphs.h"

#include <pthread.h>

#define WS_CUDA_VERSION 13000
#define WS_EXPORT __attribute__((visibility("default")))

/* What CUDA keeps for each thread. */
typedef struct {
  int last_error;
  int capture_mode;
  WsCudaStream *stream;   /* its default stream; NULL until it is used */
  GArray *configurations; /* pushed by <<<>>> */
  GPtrArray *contexts;    /* the driver's stack, of handles that all mean the one context */
  GString *ranges;        /* of NVTX, one a line */
} WsCudaThread;

/* The state of the process. */
typedef struct {
  WsContext context;
  GRecMutex lock;
  pthread_key_t thread_key;
  GHashTable *entries; /* from a host address, and from its own, to a WsEntry */
  WsMemoryPool default_pool, *pool;
  uint64_t limits[8]; /* by cudaLimit; 0 for the default */
  int flags, cache_preference;
  bool is_active;       /* the primary context has been used */
  GHashTable *textures; /* from a handle to the descriptions that it was made with */

  /* Of the call in progress. */
  WsCudaThread *thread;
  const char *name;
  bool is_driver, per_thread;
} WsCuda;

enum { WS_FROM_RUNTIME, WS_FROM_DRIVER = 1, WS_FROM_PER_THREAD = 2, WS_FROM_LIBRARY = 4 };

/* Returns the process's state, locked. */
WsCuda *ws_cuda_enter(const char *name, unsigned from);
/* Returns `status`, which a runtime call also keeps for cudaGetLastError(). */
int ws_cuda_leave(WsCuda *cuda, unsigned from, int status);

/* Ends the program. `what` is a function's name, and perhaps the use of it that is lacking. */
G_NORETURN void ws_cuda_unsupported(const char *what);
/* NULL if the handle is not valid. */
WsCudaStream *ws_cuda_stream(WsCuda *cuda, void *handle);
WsStatus ws_cuda_submit(WsCuda *cuda, void *stream, const WsWork *work);
/* The kernel or variable that a handle or a host address names; NULL if there is none. */
WsEntry *ws_cuda_entry(WsCuda *cuda, const void *handle);
/* The same for a kernel, which it loads. */
WsEntry *ws_cuda_kernel(WsCuda *cuda, const void *handle);
/* Our function of that name, as a program of that major version of CUDA sees it; NULL if there is none. */
void *ws_cuda_entry_point(const char *name, unsigned major);

/* Stores a result, unless the program gave no place for it. */
#define WS_PUT(place, value) ((place) ? (void)(*(place) = (value)) : (void)0)
/* The same for a result that is required, as a status. */
#define WS_GIVE(place, value) ((place) ? (*(place) = (value), WS_CUDA_OK) : WS_CUDA_INVALID_VALUE)

/* Parameters are written as pairs, (type, name), so that the exported functions can pass them on. */
// clang-format off
#define WS_EACH_1(F, first) F first
#define WS_EACH_2(F, first, ...) F first, WS_EACH_1(F, __VA_ARGS__)
#define WS_EACH_3(F, first, ...) F first, WS_EACH_2(F, __VA_ARGS__)
#define WS_EACH_4(F, first, ...) F first, WS_EACH_3(F, __VA_ARGS__)
#define WS_EACH_5(F, first, ...) F first, WS_EACH_4(F, __VA_ARGS__)
#define WS_EACH_6(F, first, ...) F first, WS_EACH_5(F, __VA_ARGS__)
#define WS_EACH_7(F, first, ...) F first, WS_EACH_6(F, __VA_ARGS__)
#define WS_EACH_8(F, first, ...) F first, WS_EACH_7(F, __VA_ARGS__)
#define WS_EACH_9(F, first, ...) F first, WS_EACH_8(F, __VA_ARGS__)
#define WS_EACH_10(F, first, ...) F first, WS_EACH_9(F, __VA_ARGS__)
#define WS_EACH_11(F, first, ...) F first, WS_EACH_10(F, __VA_ARGS__)
#define WS_EACH_12(F, first, ...) F first, WS_EACH_11(F, __VA_ARGS__)
#define WS_EACH_13(F, first, ...) F first, WS_EACH_12(F, __VA_ARGS__)
#define WS_EACH_14(F, first, ...) F first, WS_EACH_13(F, __VA_ARGS__)
#define WS_EACH_15(F, first, ...) F first, WS_EACH_14(F, __VA_ARGS__)
#define WS_EACH_16(F, first, ...) F first, WS_EACH_15(F, __VA_ARGS__)
#define WS_EACH_17(F, first, ...) F first, WS_EACH_16(F, __VA_ARGS__)
#define WS_EACH_18(F, first, ...) F first, WS_EACH_17(F, __VA_ARGS__)
#define WS_EACH_19(F, first, ...) F first, WS_EACH_18(F, __VA_ARGS__)
#define WS_EACH_20(F, first, ...) F first, WS_EACH_19(F, __VA_ARGS__)
#define WS_EACH_21(F, first, ...) F first, WS_EACH_20(F, __VA_ARGS__)
#define WS_EACH_22(F, first, ...) F first, WS_EACH_21(F, __VA_ARGS__)
#define WS_EACH_23(F, first, ...) F first, WS_EACH_22(F, __VA_ARGS__)
#define WS_EACH_24(F, first, ...) F first, WS_EACH_23(F, __VA_ARGS__)
#define WS_EACH_25(F, first, ...) F first, WS_EACH_24(F, __VA_ARGS__)
#define WS_EACH_26(F, first, ...) F first, WS_EACH_25(F, __VA_ARGS__)
#define WS_EACH_27(F, first, ...) F first, WS_EACH_26(F, __VA_ARGS__)
#define WS_EACH_28(F, first, ...) F first, WS_EACH_27(F, __VA_ARGS__)
#define WS_EACH_29(F, first, ...) F first, WS_EACH_28(F, __VA_ARGS__)
#define WS_EACH_30(F, first, ...) F first, WS_EACH_29(F, __VA_ARGS__)
#define WS_EACH_PICK(p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15, p16, p17, p18, \
  p19, p20, p21, p22, p23, p24, p25, p26, p27, p28, p29, p30, count, ...) WS_EACH_##count
#define WS_EACH(F, ...) WS_EACH_PICK(__VA_ARGS__, \
  30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, \
  14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(F, __VA_ARGS__)
// clang-format on
#define WS_PARAMETER(type, name) type name G_GNUC_UNUSED
#define WS_ARGUMENT(type, name) name
#define WS_NOTHING (int, nothing)

/* The body of `name`, which gets `cuda` before the parameters. Others of the same file can call it. */
#define WS_BODY(name, ...) \
  static int name##_body(WsCuda *cuda G_GNUC_UNUSED, WS_EACH(WS_PARAMETER, __VA_ARGS__))
#define WS_EXPORTED(symbol, name, from, ...) \
  WS_EXPORT int symbol(WS_EACH(WS_PARAMETER, __VA_ARGS__)); \
  int symbol(WS_EACH(WS_PARAMETER, __VA_ARGS__)) { \
    WsCuda *cuda = ws_cuda_enter(#symbol, from); \
    return ws_cuda_leave(cuda, from, name##_body(cuda, WS_EACH(WS_ARGUMENT, __VA_ARGS__))); \
  }
#define WS_SYNONYM(symbol, existing) WS_EXPORT __typeof__(existing) symbol __attribute__((alias(#existing)));
/* With the names that --default-stream per-thread gives it. */
#define WS_EXPORTED_PER_THREAD(symbol, name, from, ...) \
  WS_EXPORTED(symbol, name, from, __VA_ARGS__) \
  WS_EXPORTED(symbol##_ptsz, name, (from) | WS_FROM_PER_THREAD, __VA_ARGS__) \
  WS_SYNONYM(symbol##_ptds, symbol##_ptsz)

/* Each of these starts the definition of a function of one API, or of both. */
#define WS_DEFINE(name, from, ...) \
  WS_BODY(name, __VA_ARGS__); \
  WS_EXPORTED_PER_THREAD(name, name, from, __VA_ARGS__) \
  WS_BODY(name, __VA_ARGS__)
#define WS_RUNTIME(name, ...) WS_DEFINE(name, WS_FROM_RUNTIME, __VA_ARGS__)
#define WS_DRIVER(name, ...) WS_DEFINE(name, WS_FROM_DRIVER, __VA_ARGS__)
#define WS_BOTH(name, driver_name, ...) \
  WS_BODY(name, __VA_ARGS__); \
  WS_EXPORTED_PER_THREAD(driver_name, name, WS_FROM_DRIVER, __VA_ARGS__) \
  WS_RUNTIME(name, __VA_ARGS__)
/* The same for cuBLAS and cuDNN, whose statuses are their own. */
#define WS_LIBRARY(name, ...) \
  WS_BODY(name, __VA_ARGS__); \
  WS_EXPORTED(name, name, WS_FROM_LIBRARY, __VA_ARGS__) \
  WS_BODY(name, __VA_ARGS__)

/* Another name for a runtime or driver function that is defined above. */
#define WS_ALSO(name, existing) \
  WS_SYNONYM(name, existing) WS_SYNONYM(name##_ptsz, existing##_ptsz) WS_SYNONYM(name##_ptds, existing##_ptsz)
/* A function that has nothing to do here but succeed. */
#define WS_IDLE(name) \
  WS_EXPORT int name(void); \
  int name(void) { \
    return WS_CUDA_OK; \
  } \
  WS_SYNONYM(name##_ptsz, name)
