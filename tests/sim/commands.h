/* Runs of several kernels. */
#pragma once

#include "tests/builder.h"

/* Every CTA streams through data of its own. */
static inline WsKernel *reader(uint32_t ctas, uint64_t base) {
  Builder builder = builder_new(ctas, 2);
  uint32_t load = declare(&builder, "LDG.E.128 R4, [R2.64]", NULL);
  for (uint32_t i = 0; i < 2 * ctas; i++) {
    WsAccess access = strided(WS_SPACE_GLOBAL, base + 512ULL * i, 16);
    ws_record(ws_recorder_warp(builder.recorder, i / 2, i % 2), load, WS_ALL_LANES, &access,
              sizeof access / 4);
  }
  return finish(&builder);
}

/* Takes over the commands' references. */
static inline WsResult *run_all(const WsGpu *gpu, WsRunOptions options, const WsCommand *commands,
                                size_t count) {
  g_autoptr(WsWorkload) workload = ws_workload_from_commands(commands, count);
  for (size_t i = 0; i < count; i++)
    ws_kernel_unref(commands[i].kernel);
  g_autoptr(GError) error = NULL;
  WsResult *result = ws_simulate(gpu, workload, &options, &error);
  g_assert_no_error(error);
  return result;
}

#define KERNEL(kernel) \
  { WS_COMMAND_KERNEL, kernel }
#define RUN(gpu, options, ...) \
  run_all(gpu, options, (WsCommand[]){__VA_ARGS__}, G_N_ELEMENTS(((WsCommand[]){__VA_ARGS__})))
