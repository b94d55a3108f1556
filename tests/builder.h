/* Small kernels for tests of the timing model, written as SASS. */
#pragma once

#include "base/error.h"
#include "isa/decode.h"
#include "sim/simulate.h"
#include "traces/recorder.h"

#define ALL_WARPS UINT32_MAX
#define DATA 0x10000000ULL

typedef struct {
  WsRecorder *recorder;
  uint32_t ctas, warps, next_pc;
  uint32_t only_cta; /* lines are for this CTA alone, unless it is UINT32_MAX */
  uint32_t mask;
} Builder;

static inline Builder builder_new(uint32_t ctas, uint32_t warps) {
  WsLaunch launch = {.name = "test",
                     .arch = 90,
                     .grid = {ctas, 1, 1},
                     .block = {32 * warps, 1, 1},
                     .cluster = {1, 1, 1},
                     .registers = 32};
  return (Builder){ws_recorder_new(&launch, NULL), ctas, warps, 0, UINT32_MAX, WS_ALL_LANES};
}

static inline uint32_t declare(Builder *builder, const char *text, const WsControl *control) {
  WsInstruction instruction = {0};
  g_autoptr(GError) error = NULL;
  ws_decode_sass(text, &instruction, &error);
  g_assert_no_error(error);
  g_assert_false(instruction.flags & WS_FLAG_UNKNOWN);
  instruction.pc = builder->next_pc;
  builder->next_pc += 16;
  if (control) {
    instruction.control = *control;
    instruction.flags |= WS_FLAG_CONTROL;
  }
  return ws_recorder_add_instruction(builder->recorder, &instruction);
}

/* `warps` is a mask. */
static inline void play(Builder *builder, uint32_t warps, uint32_t index, const void *payload, size_t bytes) {
  for (uint32_t cta = 0; cta < builder->ctas; cta++)
    for (uint32_t warp = 0; warp < builder->warps; warp++)
      if (warps >> warp & 1 && (builder->only_cta == UINT32_MAX || builder->only_cta == cta))
        ws_record(ws_recorder_warp(builder->recorder, cta, warp), index, builder->mask, payload, bytes / 4);
}

static inline void repeat(Builder *builder, uint32_t warps, unsigned times, const char *text) {
  uint32_t index = declare(builder, text, NULL);
  for (unsigned i = 0; i < times; i++)
    play(builder, warps, index, NULL, 0);
}

#define line(builder, warps, text, Type, ...) \
  play(builder, warps, declare(builder, text, NULL), &(Type){__VA_ARGS__}, sizeof(Type))

static inline WsAccess strided(WsSpace space, uint64_t base, uint32_t stride) {
  return (WsAccess){WS_FORM_STRIDE | space << 8, stride, ws_address_of(base)};
}

/* The nth of `times` accesses starts at base + n * step. */
static inline void sweep(Builder *builder, uint32_t warps, unsigned times, const char *text, WsAccess first,
                         uint64_t step) {
  uint32_t index = declare(builder, text, NULL);
  for (unsigned i = 0; i < times; i++) {
    WsAccess access = first;
    access.base = ws_address_of(ws_address_get(first.base) + i * step);
    play(builder, warps, index, &access, sizeof access);
  }
}

static inline WsKernel *finish(Builder *builder) {
  g_autoptr(GError) error = NULL;
  WsKernel *kernel = ws_recorder_finish(builder->recorder, builder->ctas, &error);
  g_assert_no_error(error);
  return kernel;
}

/* An H100 with all clocks alike and nothing that varies by chance, then `settings`, separated by spaces. */
static inline WsGpu test_gpu(const char *settings) {
  g_autofree char *all =
      g_strconcat("sm.count=4 gpc.sizes=4 gpc.singletons=0 sm.clock_mhz=1000 l2.clock_mhz=1000 "
                  "l2.partitions=1 l2.latency_spread=0 dram.refresh_ns=0 ",
                  settings, NULL);
  g_auto(GStrv) assignments = g_strsplit(g_strstrip(all), " ", -1);
  g_autoptr(GError) error = NULL;
  WsGpu gpu;
  ws_gpu_load(&gpu, "h100", &error);
  for (char **assignment = assignments; *assignment && !error; assignment++)
    ws_gpu_set(&gpu, *assignment, &error);
  g_assert_no_error(error);
  return gpu;
}

static inline WsResult *try_run(const WsGpu *gpu, WsKernel *kernel, WsRunOptions options, GError **error) {
  g_autoptr(WsWorkload) workload = ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, kernel}, 1);
  return ws_simulate(gpu, workload, &options, error);
}

/* Consumes the builder. The result's name is gone. */
static inline WsKernelResult run(const WsGpu *gpu, Builder *builder) {
  g_autoptr(WsKernel) kernel = finish(builder);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsResult) result = try_run(gpu, kernel, (WsRunOptions){0}, &error);
  g_assert_no_error(error);
  return result->total;
}

/* Consumes the builder, whose kernel must be refused with a message that matches `pattern`. */
static inline void expect_refusal(const WsGpu *gpu, Builder *builder, WsErrorCode code, const char *pattern) {
  g_autoptr(WsKernel) kernel = finish(builder);
  g_autoptr(GError) error = NULL;
  g_assert_null(try_run(gpu, kernel, (WsRunOptions){0}, &error));
  g_assert_error(error, WS_ERROR, (int)code);
  if (!g_pattern_match_simple(pattern, error->message))
    g_error("\"%s\" does not match \"%s\"", error->message, pattern);
}

/* The cycles that one more unit of work takes: everything that is paid once drops out. */
static inline double slope(const WsGpu *gpu, Builder (*make)(unsigned units, const void *data),
                           const void *data) {
  enum { UNITS = 200 };
  Builder few = make(UNITS, data);
  Builder many = make(2 * UNITS, data);
  double before = (double)run(gpu, &few).cycles;
  return ((double)run(gpu, &many).cycles - before) / UNITS;
}

#define assert_near(value, expected) g_assert_cmpfloat_with_epsilon(value, expected, 0.01 * (expected))
