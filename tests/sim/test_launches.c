/* The front end: waves, streams, cache modes and sampling. */
#include "tests/builder.h"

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

/* Every CTA streams through data of its own. */
static WsKernel *reader(uint32_t ctas, uint64_t base) {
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
static WsResult *run_all(const WsGpu *gpu, WsRunOptions options, const WsCommand *commands, size_t count) {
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

static void expect_close(const WsResult *sampled, const WsResult *exact) {
  g_assert_true(sampled->sampled);
  g_assert_false(exact->sampled);
  g_assert_cmpfloat_with_epsilon((double)sampled->cycles / (double)exact->cycles, 1, 0.03);
  g_assert_cmpfloat_with_epsilon((double)sampled->total.counters.l2_read_sectors /
                                     (double)exact->total.counters.l2_read_sectors,
                                 1, 0.03);
}

static void test_wave_sampling(void) {
  WsGpu gpu = test_gpu("");
  g_autoptr(WsResult) exact = RUN(&gpu, (WsRunOptions){0}, KERNEL(reader(20000, DATA)));
  g_autoptr(WsResult) sampled = RUN(&gpu, (WsRunOptions){.sample = true}, KERNEL(reader(20000, DATA)));
  expect_close(sampled, exact);
}

static void test_repeats(void) {
  enum { LAUNCHES = 60 };
  WsGpu gpu = test_gpu("");
  g_autoptr(WsResult) exact = NULL;
  for (unsigned sample = 0; sample < 2; sample++) {
    WsCommand commands[LAUNCHES];
    for (unsigned i = 0; i < LAUNCHES; i++)
      commands[i] = (WsCommand)KERNEL(reader(64 + i % 2 * 64, DATA * (1 + i % 2)));
    WsResult *result = run_all(&gpu, (WsRunOptions){.sample = sample}, commands, LAUNCHES);
    if (!sample) {
      exact = result;
      continue;
    }
    expect_close(result, exact);
    unsigned reused = 0;
    for (unsigned i = 0; i < LAUNCHES; i++)
      reused += ((const WsKernelResult *)result->kernels->pdata[i])->sampled;
    g_assert_cmpuint(reused, >=, LAUNCHES - 6);
    ws_result_free(result);
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/waves", test_waves);
  g_test_add_func("/streams", test_streams);
  g_test_add_func("/cache-modes", test_cache_modes);
  g_test_add_func("/sampling/waves", test_wave_sampling);
  g_test_add_func("/sampling/repeats", test_repeats);
  return g_test_run();
}
