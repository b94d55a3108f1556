/* Simulates a part of a large kernel, on the machine as it is configured, and extends the result to the
 * whole.
 *
 * Its first and last waves run, and intervals spread evenly between them; the gaps are estimated by
 * intervals.h. Where even a few waves are too long, the early rounds of each unit's loop are left out too,
 * and take the pace of those that run (pace.h). What is left out passes through L2's tags as far as later
 * accesses could tell. */
#pragma once

#include "sim/machine.h"
#include "sim/result.h"

/* The seconds of an ordinary host that a kernel's sample aims for. */
#define WS_DEFAULT_EFFORT 1.0
/* A sample grows, as far as it can, until its error is below this share. */
#define WS_WANTED_ERROR 0.03

typedef struct WsSampler WsSampler;

/* NULL if the kernel runs in full. With `effort` 0, only what the kernel's source has left out is estimated.
 * A `warm_up` gets the least that warms the instruction caches. */
WsSampler *ws_sampler_new(const WsMachine *machine, WsKernel *kernel, double effort, bool warm_up);
void ws_sampler_free(WsSampler *sampler);
/* What runs in the kernel's place; it has the same instructions and launch. */
WsKernel *ws_sampler_kernel(const WsSampler *sampler);

/* Call before placing each cluster, which could start at `time`. Returns how many CTAs to skip from
 * `next_cta` on. */
uint64_t ws_sampler_skip(WsSampler *sampler, WsMachine *machine, const WsProgram *program, uint64_t next_cta,
                         uint64_t time);
/* Call after each window. */
void ws_sampler_watch(WsSampler *sampler, WsMachine *machine, const WsProgram *program);
/* Adds what was left out to the result of what was simulated. */
void ws_sampler_extend(WsSampler *sampler, WsKernelResult *result);
/* The whole kernel, if L2 may lack some of what it would have left there; else NULL. */
WsKernel *ws_sampler_unwarmed(const WsSampler *sampler);

/* How many times `effort` the whole kernel would take; 0 if it is too small to say. */
double ws_efforts_for_whole(const WsGpu *gpu, WsKernel *kernel, double effort);
