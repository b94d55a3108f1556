/* Runs a workload on a GPU. Independent simulations may run on different threads at once. */
#pragma once

#include "hardware/registry.h"
#include "sim/result.h"
#include "traces/workload.h"

typedef enum {
  WS_CACHE_KEEP, /* a real program: L2 carries over and streams overlap */
  WS_CACHE_COLD, /* as under a profiler: one kernel at a time, empty caches, the full launch cost */
  WS_CACHE_WARM, /* each kernel as one launch of a back-to-back loop: it is run twice, the first time unseen
                  */
} WsCacheMode;

extern const char *const ws_cache_mode_names[WS_CACHE_WARM + 1];
gboolean ws_cache_mode_parse(const char *name, WsCacheMode *mode, GError **error);

typedef struct {
  uint64_t kernels_done, kernel_count; /* the count is 0 if unknown */
  double kernel_fraction;              /* of the oldest running kernel */
  uint64_t cycles, warp_instructions;
} WsProgress;

#define WS_DEFAULT_SPANS 150000

typedef struct {
  WsCacheMode cache;
  unsigned threads;         /* 0 means 1; the result does not depend on it */
  bool sample;              /* simulate a part of large kernels, and reuse the results of repeated ones */
  double effort;            /* with `sample`: about how many seconds a kernel may take; 0 for the default */
  unsigned warm_up_kernels; /* the first so many run unseen, for what they leave in the caches */
  bool detail;              /* keep a WsKernelDetail for each kernel */
  bool waits; /* with `detail`: time the waits at barriers, and keep the longest kernels' only */
  uint32_t timeline_sm;
  uint32_t timeline_spans;    /* with `detail`: the most to keep for a kernel; 0 for no timeline */
  const WsPolicies *policies; /* NULL for the built-in ones alone */

  /* Both are optional and called on the calling thread. Returning FALSE, with `error` set, ends the run. */
  gboolean (*on_progress)(const WsProgress *progress, void *data, GError **error);
  /* Called for each kernel, in launch order, as soon as it and those before it have ended. */
  gboolean (*on_kernel)(const WsKernelResult *kernel, void *data, GError **error);
  void *data;
  bool discard_kernels; /* leave WsResult.kernels empty */
} WsRunOptions;

WsResult *ws_simulate(const WsGpu *gpu, WsWorkload *workload, const WsRunOptions *options, GError **error);
