/* What a simulation found. */
#pragma once

#include "hardware/counters.h"
#include "hardware/occupancy.h"
#include "hardware/power.h"
#include "sm_models/timeline.h"
#include "sm_models/waits.h"
#include "traces/workload.h"

typedef struct {
  uint64_t end_cycle; /* from the kernel's start; a sample begins where the one before ends */
  uint64_t busy_ticks[WS_UNIT_COUNT];
} WsActivitySample;

/* Kept only when the options ask for it. */
typedef struct {
  WsKernel *kernel;      /* a reference, for the listing */
  WsKernel *source;      /* likewise: the whole kernel, if that one is a sample */
  WsWaits *waits;        /* may be NULL */
  GArray *lifts;         /* WsLift (explain/lifts.h); may be NULL */
  uint64_t cycles_alone; /* what their speed-ups are over, if that is far from its time in the run; else 0 */
  WsInstructionCounters *instructions; /* one for each of the kernel's */
  GArray *activity;                    /* WsActivitySample: a few hundred at most */
  GArray *timeline;                    /* WsSpan on one SM, in cycles from the kernel's start */
  bool timeline_truncated;
  double utilisation_per_tick[WS_UNIT_COUNT]; /* of one cycle, on */
} WsKernelDetail;

typedef struct {
  WsLaunch launch; /* owns `name` and `range`; `origin` is NULL */
  WsOccupancy occupancy;
  uint64_t start_cycle;   /* from the first launch */
  uint64_t cycles;        /* launch to end */
  uint64_t launch_cycles; /* the part of them that is the launch's fixed cost */
  uint64_t early_cycles;  /* the part that overlaps the kernel before it in its stream */
  uint64_t active_cycles; /* of the SM that was active longest */
  double slowed_us; /* what it takes longer than `cycles` at sm.clock_mhz, as tensor work lowers the clock */
  WsEnergy slowed_energy; /* if `slowed_us` is not 0 */
  WsCounters counters;
  bool sampled;
  uint64_t error_cycles;  /* how far an exact run may be from a sampled one, 19 times in 20 */
  WsKernelDetail *detail; /* may be NULL */
} WsKernelResult;

typedef struct {
  uint64_t count, bytes;
  double time_us;
} WsCopyTally;

/* What any of the kernels has, which tells the config keys that cannot matter. */
typedef struct {
  bool control_bits, scoreboard, wide_clusters, sparse_mma, host_memory;
  bool mma[WS_TYPE_COUNT][2]; /* mma.sync by type; [1]: with half accumulators */
} WsUses;

typedef struct {
  WsGpu gpu;       /* as simulated, the clock included */
  uint64_t cycles; /* first launch to last end */
  uint64_t kernel_count;
  WsKernelResult total;        /* all kernels' counters added up, over `cycles` */
  GPtrArray *kernels;          /* WsKernelResult, in launch order; empty if the options stream them instead */
  WsCopyTally to_gpu, to_host; /* over the link to the host; their time is no part of `cycles` */
  WsCopyTally on_gpu;          /* copies and memsets between kernels, whose time is */
  WsWarnings *warnings;
  const char *cache; /* the name of the job's cache mode; may be NULL */
  bool sampled;
  WsUses uses;
} WsResult;

WsResult *ws_result_new(const WsGpu *gpu);
void ws_result_free(WsResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsResult, ws_result_free)
void ws_kernel_result_drop_detail(WsKernelResult *kernel);
/* Adds the kernel to `detailed`, and drops the detail of all but the few longest there. A kernel's shorter
 * launches lose theirs first. */
void ws_keep_longest_details(GPtrArray *detailed, WsKernelResult *kernel);
void ws_kernel_result_free(WsKernelResult *kernel);
/* Finds how far the kernel is slowed, counts it in the totals, and extends `cycles` to its end. */
void ws_result_count_kernel(WsResult *result, WsKernelResult *kernel);
void ws_result_count_copy_kernel(WsResult *result, const WsKernelResult *copy);
/* Counts the command if it is a copy from or to the host. */
void ws_result_count_copy(WsResult *result, const WsCommand *command);

static inline double ws_kernel_us(const WsGpu *gpu, const WsKernelResult *kernel) {
  return (double)kernel->cycles / gpu->sm.clock_mhz + kernel->slowed_us;
}

/* The mean over its time. */
static inline double ws_kernel_clock_mhz(const WsGpu *gpu, const WsKernelResult *kernel) {
  return kernel->slowed_us ? (double)kernel->cycles / ws_kernel_us(gpu, kernel) : gpu->sm.clock_mhz;
}

static inline double ws_sampling_error(const WsKernelResult *kernel) {
  return (double)kernel->error_cycles / (double)MAX(kernel->cycles, 1);
}

/* into += weight * from, never below zero: the way a sample is extended over what was skipped. */
void ws_counters_add_scaled(WsCounters *into, const WsCounters *from, double weight);
/* The share of `cycles` in which the unit's instances were busy, from 0 to 1. */
double ws_unit_utilisation(const WsGpu *gpu, const uint64_t busy_ticks[WS_UNIT_COUNT], uint64_t cycles,
                           WsUnit unit);

/* The same for the kernel's time after its launch. */
double ws_unit_load(const WsGpu *gpu, const WsKernelResult *kernel, WsUnit unit);
extern const char *const ws_unit_help[WS_UNIT_COUNT], *const ws_stall_help[WS_STALL_COUNT];
bool ws_unit_is_in_sm(WsUnit unit);
/* A unit that is busy for this share of the time has no more to give. */
#define WS_SATURATED 0.8
WsUnit ws_busiest_unit(const WsGpu *gpu, const WsKernelResult *kernel);
/* In cycles; 0 without loads. */
double ws_load_latency_percentile(const WsCounters *counters, double percent);
/* With the whole board's background power while it runs, which kernels that overlap each count. */
WsEnergy ws_kernel_energy(const WsGpu *gpu, const WsKernelResult *kernel);
double ws_kernel_watts(const WsGpu *gpu, const WsKernelResult *kernel);

/* Figures derived from the counters, named as Nsight Compute's columns where it has them.
 * Returns FALSE past the last. */
typedef struct {
  const char *name;
  double value;
  bool whole; /* a count */
} WsMetric;
gboolean ws_kernel_metric(const WsGpu *gpu, const WsKernelResult *kernel, unsigned index, WsMetric *metric);
