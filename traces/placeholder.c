#include "traces/placeholder.h"

static void free_placeholder(WsKernel *kernel) {
  g_free((void *)kernel->launch.name);
  g_free((void *)kernel->launch.range);
  g_free((void *)kernel->call);
  g_free(kernel);
}

WsKernel *ws_placeholder_new(const WsLaunch *launch, const uint64_t *call, uint32_t call_words) {
  static const WsKernelOps ops = {.free = free_placeholder};
  WsKernel *kernel = g_new(WsKernel, 1);
  *kernel = (WsKernel){.ops = &ops,
                       .launch = *launch,
                       .call = g_memdup2(call, call_words * sizeof *call),
                       .call_words = call_words};
  g_atomic_ref_count_init(&kernel->references);
  kernel->launch.name = g_strdup(launch->name);
  kernel->launch.range = g_strdup(launch->range);
  kernel->launch.origin = NULL;
  return kernel;
}
