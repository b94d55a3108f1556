/* One launch: a static instruction table and a stream for each warp. The timing model sees every source
 * (text trace, .wst, generator, tracer) through this and cannot tell them apart. */
#pragma once

#include "base/warnings.h"
#include "traces/stream.h"

typedef struct {
  uint32_t x, y, z;
} WsDim3;

static inline uint64_t ws_dim3_volume(WsDim3 dim) {
  return (uint64_t)dim.x * dim.y * dim.z;
}

/* How a launch is ordered after earlier ones, as bits. */
enum {
  /* Only its stream and WS_COMMAND_WAIT order it. Otherwise stream 0 waits for all others, and they for it.
   */
  WS_ORDER_EXPLICIT = 1,
  /* Programmatic dependent launch: it may start before the kernel ahead of it in its stream has ended. */
  WS_ORDER_PROGRAMMATIC = 2,
};

typedef struct {
  const char *name;
  const char *origin; /* "file:line" or the like, for messages; may be NULL */
  uint32_t id;        /* the launch's number, from 1 */
  uint32_t arch;      /* the SM version it was compiled for */
  uint64_t stream;
  WsDim3 grid, block;
  WsDim3 cluster;           /* (1,1,1) without clusters */
  uint32_t registers;       /* a thread */
  uint32_t shared_bytes;    /* a CTA, static and dynamic, without what the system reserves */
  int32_t carveout_percent; /* the program's preference; 0 for none, else 1 to 100 */
  const char *range; /* the NVTX ranges around it, outermost first, with "\n" between them; may be NULL */
  int32_t priority;  /* CUDA's: 0 by default, and lower is more urgent */
  uint32_t order;    /* WS_ORDER_* */
  const char *stands_for; /* of a generated kernel: the library call, as an interned string; else NULL */
  uint32_t barriers;      /* named ones that a CTA uses; 0 if unknown */
  uint64_t copied_bytes;  /* of a generated kernel that is a copy or memset, and no launch of the program */
} WsLaunch;

typedef struct {
  uint64_t first, count;
} WsCtaRange;

/* Whole records. An empty chunk ends the warp. */
typedef struct {
  const uint32_t *words;
  size_t count;
} WsChunk;

typedef struct WsKernel WsKernel;

/* Different CTAs may be opened, read and closed on different threads at once. */
typedef struct {
  /* `cta` is below `cta_count`. Returns the state that the next two take, or NULL with `error` set. */
  void *(*open_cta)(const WsKernel *kernel, uint64_t cta, GError **error);
  /* The warp's next chunk, valid until the next call for that warp. Its records have been checked: indices,
   * patterns and payload lengths are in range. Keep chunks to a few KiB, as every resident warp holds one. */
  gboolean (*next_chunk)(const WsKernel *kernel, void *cta, uint32_t warp, WsChunk *chunk, GError **error);
  void (*close_cta)(const WsKernel *kernel, void *cta);
  void (*free)(WsKernel *kernel);
} WsKernelOps;

/* A source embeds this as its first member. All of it is read-only once handed out. */
struct WsKernel {
  const WsKernelOps *ops;
  gatomicrefcount references;
  WsLaunch launch;
  /* The CTAs that run, in dispatch order: cluster after cluster, by rank within each. A multiple of the
   * cluster's size; below the grid's where CTAs took over the work of others. */
  uint64_t cta_count;
  const WsInstruction *instructions; /* by ascending pc; all or none have WS_FLAG_CONTROL */
  uint32_t instruction_count;
  const WsLanePattern *patterns;
  uint32_t pattern_count;
  const uint64_t *awaited; /* sectors that a WsAwait names, ascending */
  uint32_t awaited_count;
  uint64_t warp_instructions; /* over all streams; 0 if the source does not know */
  uint64_t code_hash;         /* equal for launches of the same code, which share instruction caches */
  uint64_t content_hash;      /* equal for launches with the same code and streams; 0 if unknown */
  uint64_t shape_hash;        /* equal for launches that differ at most in addresses and data; 0 if unknown */
  WsWarnings *warnings;       /* what the source had to approximate; may be NULL */

  /* Where the source holds only a sample: the launch's CTAs that the `cta_count` here are, in order. The last
   * range ends with the launch's last CTA. */
  const WsCtaRange *recorded;
  uint32_t recorded_ranges;     /* 0 if all CTAs are here */
  uint64_t launch_instructions; /* of all the launch's CTAs, if the others were executed too; else 0 */
  /* A launch with either of these has no CTAs. */
  uint32_t repeat_of;   /* the id of an earlier launch whose result stands for this one, or 0 */
  const uint64_t *call; /* a library call (generators/call.h), or NULL */
  uint32_t call_words;
};

static inline WsKernel *ws_kernel_ref(WsKernel *kernel) {
  g_atomic_ref_count_inc(&kernel->references);
  return kernel;
}

static inline void ws_kernel_unref(WsKernel *kernel) {
  if (kernel && g_atomic_ref_count_dec(&kernel->references))
    kernel->ops->free(kernel);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsKernel, ws_kernel_unref)

/* Whether any sector in the `bytes` from `address` is awaited. */
static inline bool ws_kernel_awaits(const WsKernel *kernel, uint64_t address, uint64_t bytes) {
  uint32_t low = 0;
  for (uint32_t high = kernel->awaited_count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (kernel->awaited[middle] < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low < kernel->awaited_count && kernel->awaited[low] - address < bytes;
}

static inline uint32_t ws_launch_warps(const WsLaunch *launch) {
  return (uint32_t)((ws_dim3_volume(launch->block) + WS_LANES - 1) / WS_LANES);
}
