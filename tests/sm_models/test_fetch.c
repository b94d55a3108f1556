/* The instruction caches. A line of 128 bytes holds eight instructions. */
#include "tests/builder.h"

#define CACHES "fetch.l0_size=1024 fetch.l1_size=4096 fetch.l1_latency=20 gpc.code_cache_latency=100 "

/* One warp runs straight through `lines` lines, again and again. */
static Builder make_loop(unsigned times, const void *lines) {
  Builder builder = builder_new(1, 1);
  unsigned count = 8 * *(const unsigned *)lines;
  for (unsigned i = 0; i < count; i++)
    declare(&builder, "NOP", NULL);
  for (unsigned i = 0; i < times * count; i++)
    play(&builder, 1, i % count, NULL, 0);
  return builder;
}

static void test_fits_the_sub_core(void) {
  WsGpu gpu = test_gpu(CACHES "fetch.prefetch=0");
  assert_near(slope(&gpu, make_loop, &(unsigned){8}), 64);
}

/* Only the jump back waits for the SM's cache: a stream buffer hides it from straight code. */
static void test_fits_the_sm(void) {
  WsGpu gpu = test_gpu(CACHES "fetch.prefetch=0");
  assert_near(slope(&gpu, make_loop, &(unsigned){32}), 256 + 20);
}

/* Every line comes from the GPC's cache. It is asked for as the last instruction before it issues. */
static void test_misses_the_sm(void) {
  WsGpu gpu = test_gpu(CACHES "fetch.prefetch=0");
  assert_near(slope(&gpu, make_loop, &(unsigned){64}), 64 * (7 + 100));
  Builder builder = make_loop(3, &(unsigned){64});
  g_assert_cmpuint(run(&gpu, &builder).counters.instruction_misses, ==, 3ULL * 64);
}

/* Thirteen lines take longer to issue than one takes to come, so only the first of a pass is waited for. */
static void test_prefetch(void) {
  WsGpu gpu = test_gpu(CACHES "fetch.prefetch=13");
  assert_near(slope(&gpu, make_loop, &(unsigned){64}), 64 * 8 + 99);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/fits-the-sub-core", test_fits_the_sub_core);
  g_test_add_func("/fits-the-sm", test_fits_the_sm);
  g_test_add_func("/misses-the-sm", test_misses_the_sm);
  g_test_add_func("/prefetch", test_prefetch);
  return g_test_run();
}
