/* Stores, from the SM's write buffer to DRAM. */
#include "tests/builder.h"

/* One set of 32 lines. */
#define ONE_SET "l2.size=4096 l2.slices=1 l2.ways=32 "
#define STORE "STG.E [R2.64], R0"

/* Each lane stores the `fields` words of a struct of eight, with `gap` dependent additions after each. */
static WsCounters store_fields(const char *settings, unsigned fields, unsigned gap) {
  WsGpu gpu = test_gpu(settings);
  Builder builder = builder_new(1, 1);
  for (unsigned field = 0; field < fields; field++) {
    sweep(&builder, 1, 1, STORE, strided(WS_SPACE_GLOBAL, DATA + 4ULL * field, 32), 0);
    repeat(&builder, 1, gap, "FADD R8, R8, R8");
  }
  return run(&gpu, &builder).counters;
}

static void test_write_buffer(void) {
  WsCounters merged = store_fields("l1.write_buffer=8", 8, 0);
  g_assert_cmpuint(merged.l2_write_sectors, ==, 32);
  g_assert_cmpuint(merged.l1_merged_writes, ==, 7ULL * 32);
  g_assert_cmpuint(store_fields("l1.write_buffer=7", 8, 0).l2_write_sectors, ==, 8ULL * 32);
  g_assert_cmpuint(store_fields("l1.write_buffer=0", 8, 0).l2_write_sectors, ==, 8ULL * 32);
  g_assert_cmpuint(store_fields("l1.write_timeout=300", 8, 50).l2_write_sectors, ==, 32);
  g_assert_cmpuint(store_fields("l1.write_timeout=100", 8, 50).l2_write_sectors, ==, 8ULL * 32);
}

static Builder make_stores(unsigned times, const void *lane_stride) {
  Builder builder = builder_new(1, 1);
  sweep(&builder, 1, times, STORE, strided(WS_SPACE_GLOBAL, DATA, *(const uint32_t *)lane_stride), 256);
  return builder;
}

static void test_byte_masks_take_the_link(void) {
  WsGpu gpu = test_gpu("noc.sm_write_bytes=4 noc.partial_sector_cost=1.5");
  assert_near(slope(&gpu, make_stores, &(uint32_t){4}), 4 * 8);
  assert_near(slope(&gpu, make_stores, &(uint32_t){8}), 8 * 8 * 1.5);
}

static void test_partly_written_sectors(void) {
  /* Of eight lines, two may stay partly written. */
  const char *settings = ONE_SET "l2.partial_share=0.0625 l1.write_buffer=0";
  WsCounters counters = store_fields(settings, 1, 0);
  g_assert_cmpuint(counters.l2_partial_fills, ==, 6ULL * 4);
  g_assert_cmpuint(counters.dram_read_sectors - counters.l2_code_sectors, ==, 6ULL * 4);
  /* Stores that complete a sector between them need no read, even when it is written back. */
  g_assert_cmpuint(store_fields(ONE_SET "l2.partial_share=1 l1.write_buffer=0", 8, 0).l2_partial_fills, ==,
                   0);

  for (unsigned lanes = 4; lanes <= 8; lanes *= 2) {
    WsGpu gpu = test_gpu("l2.fill=32 l1.write_buffer=0");
    Builder builder = builder_new(1, 1);
    builder.mask = (1U << lanes) - 1;
    sweep(&builder, 1, 1, STORE, strided(WS_SPACE_GLOBAL, DATA, 4), 0);
    sweep(&builder, 1, 1, "LDG.E.STRONG.GPU R4, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 4), 0);
    g_assert_cmpuint(run(&gpu, &builder).counters.l2_read_sector_hits, ==, lanes == 8);
  }
}

static WsCounters fill_twice(const char *settings, unsigned lines) {
  WsGpu gpu = test_gpu(settings);
  Builder builder = builder_new(1, 1);
  for (unsigned pass = 0; pass < 2; pass++)
    sweep(&builder, 1, lines, STORE, strided(WS_SPACE_GLOBAL, DATA, 4), 128);
  sweep(&builder, 1, lines, "LDG.E.STRONG.GPU R4, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 4), 128);
  return run(&gpu, &builder).counters;
}

static void test_write_policies(void) {
  g_assert_cmpuint(fill_twice(ONE_SET "l2.dirty_share=1", 20).dram_write_sectors, ==, 0);
  g_assert_cmpuint(fill_twice(ONE_SET "l2.dirty_share=0.5", 16).dram_write_sectors, ==, 0);
  /* Every line is cleaned before it is written again, and the last 16 stay dirty. */
  WsCounters early = fill_twice(ONE_SET "l2.dirty_share=0.5", 20);
  g_assert_cmpuint(early.dram_write_sectors, ==, (40ULL - 16) * 4);
  g_assert_cmpuint(early.l2_early_writebacks, ==, early.dram_write_sectors);
  g_assert_cmpuint(early.l2_read_sector_hits, ==, 20ULL * 4);
  WsCounters through = fill_twice(ONE_SET "l2.write_through=true", 20);
  g_assert_cmpuint(through.dram_write_sectors, ==, 40ULL * 4);
  g_assert_cmpuint(through.l2_read_sector_hits, ==, 20ULL * 4);
}

static void test_dram_holds_stores_back(void) {
  WsGpu gpu =
      test_gpu(ONE_SET "l1.writes=8 noc.latency=8 dram.channels=1 dram.clock_mhz=250 dram.channel_bits=32 "
                       "dram.transfers_per_clock=2 dram.queue=16 dram.bank_group_interval=1");
  assert_near(slope(&gpu, make_stores, &(uint32_t){4}), 128 / 2.0);
}

static void test_last_store_overlaps_the_fence(void) {
  uint64_t cycles[2];
  for (unsigned i = 0; i < 2; i++) {
    WsGpu gpu = test_gpu("launch.back_to_back_ns=2000 launch.drain_latency=1000");
    gpu.l2.latency = 50 + 300 * i;
    gpu.launch.code_preload = 0;
    Builder builder = builder_new(1, 1), empty = builder_new(1, 1);
    sweep(&builder, 1, 1, STORE, strided(WS_SPACE_GLOBAL, DATA, 4), 0);
    repeat(&empty, 1, 1, "NOP");
    cycles[i] = run(&gpu, &builder).cycles - run(&gpu, &empty).cycles;
  }
  g_assert_cmpuint(cycles[0], ==, cycles[1]);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/write-buffer", test_write_buffer);
  g_test_add_func("/byte-masks", test_byte_masks_take_the_link);
  g_test_add_func("/partial-sectors", test_partly_written_sectors);
  g_test_add_func("/write-policies", test_write_policies);
  g_test_add_func("/back-pressure", test_dram_holds_stores_back);
  g_test_add_func("/fence", test_last_store_overlaps_the_fence);
  return g_test_run();
}
