/* One kernel from its launch to its result. */
#pragma once

#include "sim/claims/claims.h"
#include "sim/dispatch/distributor.h"
#include "sim/sampling/repeats.h"
#include "sim/sampling/sampler.h"
#include "sim/simulate.h"

typedef struct {
  WsProgram *program;
  uint64_t start, first_cta_time, end;
  uint64_t drain;   /* the part of the launch's cost that follows its last CTA */
  uint64_t drained; /* when that is over, for the CTAs that have ended so far */
  uint64_t next_cta, retired_ctas;
  uint64_t triggered_ctas; /* that have let programmatic dependents start, have ended, or were skipped */
  uint64_t *active_cycles; /* by SM */
  bool started, ended;
  bool planned; /* it is known whether it needs a warm-up run */
  bool reused;  /* its result is that of an earlier launch */
  bool warm_up; /* run only for what it leaves in the caches */
  WsRepeatKey key;
  WsSampler *sampler; /* NULL if it runs in full */
  WsClaims *claims;   /* NULL unless its tiles are handed out as it runs */
  GArray *activity;   /* WsActivitySample, as running totals; NULL without detail */
  WsKernel *source;   /* with detail: the kernel before any sampling */
  uint64_t activity_period;
  WsKernelResult *result; /* once it has ended */
} WsRunningKernel;

static inline double ws_sampling_effort(const WsRunOptions *options) {
  return !options->sample ? 0 : options->effort > 0 ? options->effort : WS_DEFAULT_EFFORT;
}

WsRunningKernel *ws_running_kernel_new(const WsGpu *gpu, WsKernel *kernel, GError **error);
void ws_running_kernel_free(WsRunningKernel *running);

/* Launches at `time`. `cost` is the launch's fixed cycles, most of which come before its first CTA. */
void ws_running_kernel_start(WsRunningKernel *running, WsMachine *machine, const WsRunOptions *options,
                             unsigned owner, uint64_t serial, uint64_t time, uint64_t cost,
                             WsWarnings *warnings);
/* Places CTAs, none before `time`, until they are all placed (TRUE) or the next does not fit. */
bool ws_running_kernel_dispatch(WsRunningKernel *running, WsMachine *machine, WsDistributor *distributor,
                                uint64_t time);
/* Takes a WS_MESSAGE_CLAIM, and returns how many CTAs need no launch any more. */
uint32_t ws_running_kernel_claim(WsRunningKernel *running, const WsEvent *notice);
/* Call after each window. */
void ws_running_kernel_watch(WsRunningKernel *running, WsMachine *machine);
/* Takes a WS_MESSAGE_CTAS_RETIRED, and returns whether the kernel has ended. */
bool ws_running_kernel_retire(WsRunningKernel *running, const WsEvent *notice);
/* Sets `result`. */
void ws_running_kernel_end(WsRunningKernel *running, WsMachine *machine, uint64_t time);
