/* The front end: waves, streams and cache modes. */
#include "generators/copies.h"
#include "tests/sim/commands.h"

enum { SLEEP = 50000 };

static WsKernel *sleeper(uint32_t ctas, uint64_t stream, uint32_t cluster) {
  Builder builder = builder_new(ctas, 1);
  WsLaunch *launch = ws_recorder_launch(builder.recorder);
  launch->stream = stream;
  launch->cluster.x = cluster;
  launch->shared_bytes = 200000; /* one to an SM */
  line(&builder, 1, "NANOSLEEP R0", int32_t, SLEEP);
  return finish(&builder);
}

static uint64_t sleeps(WsResult *result) {
  uint64_t count = result->cycles / SLEEP;
  ws_result_free(result);
  return count;
}

static void test_waves(void) {
  const WsRunOptions keep = {0};
  WsGpu gpu = test_gpu("");
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(4, 0, 1)))), ==, 1);
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(5, 0, 1)))), ==, 2);
  gpu = test_gpu("sm.count=1000 gpc.sizes=20");
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(2000, 0, 1)))), ==, 2);
  /* Clusters of 8 can use only 120 of an H100's SMs. */
  g_assert_true(ws_gpu_load(&gpu, "h100", NULL));
  gpu.sm.clock_mhz = 1000;
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(120, 0, 8)))), ==, 1);
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(128, 0, 8)))), ==, 2);
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(132, 0, 2)))), ==, 1);
}

static void test_streams(void) {
  const WsRunOptions keep = {0};
  const WsRunOptions cold = {.cache = WS_CACHE_COLD};
  WsGpu gpu = test_gpu("");
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(1, 1, 1)), KERNEL(sleeper(1, 2, 1)))), ==, 1);
  g_assert_cmpuint(
      sleeps(RUN(&gpu, keep, KERNEL(sleeper(1, 1, 1)), KERNEL(sleeper(1, 1, 1)), KERNEL(sleeper(1, 2, 1)))),
      ==, 2);
  g_assert_cmpuint(sleeps(RUN(&gpu, keep, KERNEL(sleeper(1, 0, 1)), KERNEL(sleeper(1, 2, 1)))), ==, 2);
  g_assert_cmpuint(
      sleeps(RUN(&gpu, keep, KERNEL(sleeper(1, 1, 1)), {WS_COMMAND_SYNC}, KERNEL(sleeper(1, 2, 1)))), ==, 2);
  g_assert_cmpuint(sleeps(RUN(&gpu, cold, KERNEL(sleeper(1, 1, 1)), KERNEL(sleeper(1, 2, 1)))), ==, 2);
}

/* One CTA that runs `steps`: s sleeps, t lets dependents start, and w waits for the kernels before it. */
static WsKernel *linked(const char *steps, uint32_t order) {
  Builder builder = builder_new(1, 1);
  ws_recorder_launch(builder.recorder)->order = WS_ORDER_EXPLICIT | order;
  for (; *steps; steps++) {
    int32_t nanoseconds = SLEEP;
    uint32_t index = declare(&builder,
                             *steps == 's'   ? "NANOSLEEP R0"
                             : *steps == 't' ? "PREEXIT"
                                             : "ACQBULK",
                             NULL);
    ws_record(ws_recorder_warp(builder.recorder, 0, 0), index, WS_ALL_LANES, &nanoseconds, *steps == 's');
  }
  return finish(&builder);
}

static void test_programmatic_launches(void) {
  static const struct {
    const char *first, *second, *third;
    uint32_t order;
    uint64_t sleeps;
  } cases[] = {
      {"tss", "sws", "w", 0, 4},
      {"tss", "sws", "w", WS_ORDER_PROGRAMMATIC, 3},
      {"ss", "sws", "w", WS_ORDER_PROGRAMMATIC, 4},
      {"sts", "ssws", "w", WS_ORDER_PROGRAMMATIC, 4},
      {"tss", "tws", "sssws", WS_ORDER_PROGRAMMATIC, 4},
      {"tss", "t", "ws", WS_ORDER_PROGRAMMATIC, 3},
  };
  WsGpu gpu = test_gpu("");
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    g_assert_cmpuint(sleeps(RUN(&gpu, (WsRunOptions){0}, KERNEL(linked(cases[i].first, 0)),
                                KERNEL(linked(cases[i].second, cases[i].order)),
                                KERNEL(linked(cases[i].third, cases[i].order)))),
                     ==, cases[i].sleeps);
}

static WsCommand numbered(uint32_t id) {
  WsKernel *kernel = reader(1, DATA);
  kernel->launch.id = id;
  return (WsCommand)KERNEL(kernel);
}

/* Only the copy between launches 1 and 2 is timed, and DRAM has to deliver it. */
static void test_copies_within_the_gpu(void) {
  enum { BYTES = 1 << 20 };
  WsGpu gpu = test_gpu("");
  const WsCommand copy = {WS_COMMAND_COPY,   NULL, 2 * DATA, BYTES, .copy = WS_COPY_ON_DEVICE,
                          .source = 3 * DATA};
  const WsCommand commands[] = {copy, numbered(1), copy, numbered(2), copy, numbered(9), copy};
  g_autoptr(WsWorkload) source = ws_workload_from_commands(commands, G_N_ELEMENTS(commands));
  for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
    ws_kernel_unref(commands[i].kernel);
  g_autoptr(WsWorkload) workload = ws_workload_with_timed_copies(source, &gpu);
  g_autoptr(WsResult) result = ws_simulate(&gpu, workload, &(WsRunOptions){0}, NULL);
  g_assert_cmpuint(result->kernel_count, ==, 3);
  g_assert_cmpuint(result->on_gpu.bytes, ==, BYTES);
  g_assert_cmpfloat(result->on_gpu.time_us, >, 1e6 * BYTES / ws_gpu_dram_bytes_per_second(&gpu));
  double kernels_us = 0;
  for (guint i = 0; i < result->kernels->len; i++)
    kernels_us += ws_kernel_us(&gpu, result->kernels->pdata[i]);
  g_assert_cmpfloat_with_epsilon(ws_kernel_us(&gpu, &result->total), kernels_us + result->on_gpu.time_us,
                                 1e-6);
}

static WsKernel *multiplier(void) {
  Builder builder = builder_new(1, 1);
  uint32_t index = declare(&builder, "HMMA.16816.F32 R4, R8, R12, R4", NULL);
  for (unsigned i = 0; i < 10000; i++)
    ws_record(ws_recorder_warp(builder.recorder, 0, 0), index, WS_ALL_LANES, NULL, 0);
  return finish(&builder);
}

static void test_tensor_clock(void) {
  WsGpu gpu = test_gpu("power.tensor_clock_mhz=500");
  for (unsigned pinned = 0; pinned < 2; pinned++) {
    gpu.clock_pinned = pinned;
    g_autoptr(WsResult) result = RUN(&gpu, (WsRunOptions){0}, KERNEL(multiplier()), KERNEL(sleeper(1, 0, 1)));
    const WsKernelResult *tensor = result->kernels->pdata[0], *other = result->kernels->pdata[1];
    g_assert_cmpfloat_with_epsilon(ws_kernel_clock_mhz(&gpu, tensor), pinned ? 1000 : 500, 5);
    g_assert_cmpfloat(ws_kernel_clock_mhz(&gpu, other), ==, 1000);
    g_assert_cmpfloat_with_epsilon(ws_kernel_us(&gpu, &result->total),
                                   ws_kernel_us(&gpu, tensor) + ws_kernel_us(&gpu, other), 1e-6);
    g_assert_cmpfloat_with_epsilon(
        ws_kernel_energy(&gpu, &result->total).total /
            (ws_kernel_energy(&gpu, tensor).total + ws_kernel_energy(&gpu, other).total),
        1, 0.01);
  }
}

static void test_cache_modes(void) {
  WsGpu gpu = test_gpu("");
  /* 256 sectors of data; a cold launch also reads its line of code. */
  static const uint64_t misses[][3] = {
      [WS_CACHE_KEEP] = {256, 0, 0}, [WS_CACHE_COLD] = {260, 260, 260}, [WS_CACHE_WARM] = {0, 0, 0}};
  for (unsigned mode = 0; mode < G_N_ELEMENTS(misses); mode++) {
    g_autoptr(WsResult) result =
        RUN(&gpu, (WsRunOptions){.cache = mode}, KERNEL(reader(8, DATA)), KERNEL(reader(8, DATA)),
            {WS_COMMAND_COPY, NULL, 2 * DATA, 8192}, KERNEL(reader(8, 2 * DATA)));
    uint64_t cycles = 0;
    for (unsigned i = 0; i < 3; i++) {
      const WsKernelResult *kernel = result->kernels->pdata[i];
      g_assert_cmpuint(kernel->counters.dram_read_sectors, ==, misses[mode][i]);
      g_assert_cmpuint(kernel->start_cycle, ==, cycles);
      cycles += kernel->cycles;
    }
    g_assert_cmpuint(result->cycles, ==, cycles);
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/waves", test_waves);
  g_test_add_func("/streams", test_streams);
  g_test_add_func("/programmatic-launches", test_programmatic_launches);
  g_test_add_func("/copies-within-the-gpu", test_copies_within_the_gpu);
  g_test_add_func("/tensor-clock", test_tensor_clock);
  g_test_add_func("/cache-modes", test_cache_modes);
  return g_test_run();
}
