/* Caches, the interconnect and DRAM. */
#include "mem/l2/layout.h"
#include "tests/builder.h"

#define LATENCIES \
  "l1.latency=30 noc.latency=100 l2.latency=50 noc.sm_read_bytes=4096 noc.sm_write_bytes=4096 "

typedef struct {
  const char *text;
  uint32_t ctas, warps, lane_stride;
  uint64_t step;
} Stream;

/* Every warp has addresses of its own. */
static Builder make_stream(unsigned times, const void *data) {
  const Stream *stream = data;
  Builder builder = builder_new(stream->ctas, stream->warps);
  uint32_t index = declare(&builder, stream->text, NULL);
  uint64_t warps = (uint64_t)stream->ctas * stream->warps;
  for (uint64_t i = 0; i < times * warps; i++) {
    WsAccess access = strided(WS_SPACE_GLOBAL, DATA + i * stream->step, stream->lane_stride);
    builder.only_cta = i % warps / stream->warps;
    play(&builder, 1U << i % stream->warps, index, &access, sizeof access);
  }
  return builder;
}

static void test_latencies(void) {
  WsGpu gpu = test_gpu(LATENCIES "dram.latency_ns=400 dram.activate_ns=20 dram.row_cycle_ns=40");
  assert_near(slope(&gpu, make_stream, &(Stream){"LDG.E R2, [R2.64]", 1, 1, 0, 0}), 30);
  assert_near(slope(&gpu, make_stream, &(Stream){"LDG.E.STRONG.GPU R2, [R2.64]", 1, 1, 0, 0}), 30 + 200 + 50);
  assert_near(slope(&gpu, make_stream, &(Stream){"LDG.E R2, [R2.64]", 1, 1, 0, 131072}), 280 + 420);
}

static void test_clocks(void) {
  WsGpu gpu = test_gpu(LATENCIES "sm.clock_mhz=2000");
  assert_near(slope(&gpu, make_stream, &(Stream){"LDG.E.STRONG.GPU R2, [R2.64]", 1, 1, 0, 0}),
              30 + 200 + 2 * 50);
}

static void test_bandwidths(void) {
  const Stream reads = {"LDG.E.128 R4, [R2.64]", 4, 32, 16, 512};
  const Stream writes = {"STG.E.128 [R2.64], R4", 4, 32, 16, 512};
  const double bytes = 4 * 32 * 512;
  WsGpu gpu = test_gpu("dram.channels=2 dram.clock_mhz=1000 dram.channel_bits=64 dram.transfers_per_clock=2");
  assert_near(slope(&gpu, make_stream, &reads), bytes / 32);
  gpu = test_gpu("noc.gpc_read_bytes=20");
  assert_near(slope(&gpu, make_stream, &reads), bytes / 20);
  gpu = test_gpu("noc.sm_write_bytes=8");
  assert_near(slope(&gpu, make_stream, &writes), bytes / 4 / 8);
  gpu = test_gpu("l2.slices=2 l2.slice_bytes=8");
  assert_near(slope(&gpu, make_stream, &writes), bytes / 16);
}

/* Little's law: four lines in flight, each for a round trip. */
static void test_finite_misses(void) {
  WsGpu gpu = test_gpu(LATENCIES "l1.misses=4");
  assert_near(slope(&gpu, make_stream, &(Stream){"LDG.E.STRONG.GPU R4, [R2.64]", 1, 32, 0, 0}),
              32 * 250 / 4.0);
}

/* The same for L2, whose misses take 500 cycles each. */
static void test_l2_mshrs(void) {
  WsGpu gpu = test_gpu(
      "l2.slices=1 l2.misses=2 dram.latency_ns=499 dram.activate_ns=0 dram.row_cycle_ns=0 l2.fill=32");
  assert_near(slope(&gpu, make_stream, &(Stream){"LDG.E R4, [R2.64]", 1, 8, 0, 4096}), 8 * 500 / 2.0);
}

static void test_textures(void) {
  WsGpu gpu = test_gpu(LATENCIES "l1.texture_latency=70 l1.filter_latency=40 l1.texture_interval=4");
  assert_near(slope(&gpu, make_stream, &(Stream){"TLD.LZ RZ, R2, R2, UR4, 0x0, 1D, 0x1", 1, 1, 0, 0}),
              30 + 70);
  assert_near(slope(&gpu, make_stream, &(Stream){"TEX.LZ RZ, R2, R2, UR4, 0x0, 2D, 0x1", 1, 1, 0, 0}),
              30 + 70 + 40);
  assert_near(slope(&gpu, make_stream, &(Stream){"TEX.LZ RZ, R4, R2, UR4, 0x0, 2D, 0x1", 1, 32, 0, 0}),
              32 * 2 * 4);
}

static void test_atomics_on_one_word(void) {
  WsGpu gpu = test_gpu("l2.atomic_latency=3 l2.integer_atomic_latency=2");
  assert_near(slope(&gpu, make_stream, &(Stream){"REDG.E.ADD.STRONG.GPU [R2.64], R0", 4, 1, 0, 0}),
              4 * 32 * 2);
  assert_near(slope(&gpu, make_stream, &(Stream){"REDG.E.ADD.F32.FTZ.RN.STRONG.GPU [R2.64], R0", 4, 1, 0, 0}),
              4 * 32 * 3);
}

static void test_coalescing(void) {
  static const struct {
    uint64_t offset;
    uint32_t stride, sectors;
  } cases[] = {{0, 4, 4}, {4, 4, 5}, {0, 0, 1}, {0, 8, 8}, {0, 32, 32}, {0, 4096, 32}, {124, -4U, 4}};
  WsGpu gpu = test_gpu("");
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    Builder builder = builder_new(1, 1);
    sweep(&builder, 1, 2, "LDG.E R0, [R2.64]",
          strided(WS_SPACE_GLOBAL, DATA + cases[i].offset, cases[i].stride), 0);
    WsCounters counters = run(&gpu, &builder).counters;
    g_assert_cmpuint(counters.l1_read_sectors, ==, 2ULL * cases[i].sectors);
    g_assert_cmpuint(counters.l2_read_sectors, ==, cases[i].sectors);
  }
}

static void test_local_memory(void) {
  WsGpu gpu = test_gpu("");
  Builder builder = builder_new(1, 2);
  sweep(&builder, ALL_WARPS, 1, "STL [R1], R0", strided(WS_SPACE_LOCAL, 0xfff0, 0), 0);
  sweep(&builder, ALL_WARPS, 1, "LDL R0, [R1]", strided(WS_SPACE_LOCAL, 0xfff0, 0), 0);
  WsCounters counters = run(&gpu, &builder).counters;
  g_assert_cmpuint(counters.l2_write_sectors, ==, 8); /* a line for each warp */
  g_assert_cmpuint(counters.l1_write_hits, ==, 0);
  g_assert_cmpuint(counters.l1_read_hits, ==, 8);
}

static void test_merging(void) {
  for (unsigned limit = 1; limit <= 4; limit *= 2) {
    WsGpu gpu = test_gpu("");
    gpu.gpc.merge_limit = limit;
    Builder builder = builder_new(4, 1);
    sweep(&builder, 1, 1, "LDG.E R0, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 4), 0);
    g_assert_cmpuint(run(&gpu, &builder).counters.l2_read_sectors, ==, 4 * 4 / limit);
  }
}

/* A loop over one line more than the cache's only set holds. */
static uint64_t hits_in_cycle(const char *policy) {
  g_autofree char *settings = g_strconcat("l2.size=4096 l2.slices=1 l2.ways=32 ", policy, NULL);
  WsGpu gpu = test_gpu(settings);
  Builder builder = builder_new(1, 1);
  for (unsigned pass = 0; pass < 10; pass++)
    sweep(&builder, 1, 33, "LDG.E.STRONG.GPU R2, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 0), 128);
  return run(&gpu, &builder).counters.l2_read_sector_hits;
}

static void test_cache_policies(void) {
  g_assert_cmpuint(hits_in_cycle("l2.replacement=lru"), ==, 0);
  g_assert_cmpuint(hits_in_cycle("l2.replacement=fifo"), ==, 0);
  g_assert_cmpuint(hits_in_cycle("l2.replacement=random"), >, 200);
  g_assert_cmpuint(hits_in_cycle("l2.insertion=lru"), >, 200);
  g_assert_cmpuint(hits_in_cycle("l2.insertion=bimodal l2.replacement=srrip"), >, 200);
  g_assert_cmpuint(hits_in_cycle("l2.replacement=random l2.bypass=reads"), ==, 0);
}

static void test_any_count_maps_evenly(void) {
  enum { BLOCKS = 4096 }; /* the range over which the hash is even */
  static const uint32_t counts[] = {1, 7, 80, 96, 144, 1000};
  for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
    WsGpu gpu = test_gpu("");
    gpu.l2.slices = gpu.dram.channels = counts[i];
    WsChoices choices;
    g_assert_true(ws_choose_mechanisms(&gpu, NULL, &choices, NULL));
    WsAddressMap map;
    WsArena *arena = ws_arena_new();
    g_assert_true(ws_address_map_init(&map, arena, &gpu, &choices, NULL));
    g_autofree uint32_t *blocks = g_new0(uint32_t, counts[i]);
    for (uint64_t block = 0; block < (uint64_t)BLOCKS * counts[i]; block++) {
      WsPlace place = ws_place_of(&map, block * gpu.l2.interleave);
      blocks[place.column * map.groups + place.group]++;
    }
    for (uint32_t slice = 0; slice < counts[i]; slice++)
      g_assert_cmpuint(blocks[slice], ==, BLOCKS);
    ws_address_map_clear(&map);
    ws_arena_free(arena);
  }
}

/* With l2.hash=modulo, even blocks live in the partition of GPC 0 and odd ones in the other. */
#define TWO_PARTITIONS LATENCIES "l2.partitions=2 l2.hash=modulo l2.fabric_latency=80 l2.atomic_interval=1 "

static double latency_of(const WsGpu *gpu, const char *text, uint64_t offset) {
  uint64_t cycles[2];
  for (unsigned i = 0; i < 2; i++) {
    Builder builder = builder_new(1, 1);
    sweep(&builder, 1, 100 << i, text, strided(WS_SPACE_GLOBAL, DATA + offset, 4), 0);
    cycles[i] = run(gpu, &builder).cycles;
  }
  return (double)(cycles[1] - cycles[0]) / 100;
}

static void test_far_partition(void) {
  WsGpu gpu = test_gpu(TWO_PARTITIONS);
  uint64_t far = gpu.l2.interleave;
  /* A read finds a copy in the near partition from its second time on. An atomic always goes to the home. */
  const char *read = "LDG.E.STRONG.GPU R2, [R2.64]", *atomic = "ATOMG.E.ADD.STRONG.GPU PT, R2, [R2.64], R0";
  assert_near(latency_of(&gpu, read, far), latency_of(&gpu, read, 0));
  assert_near(latency_of(&gpu, atomic, far) - latency_of(&gpu, atomic, 0), 80);

  for (unsigned is_far = 0; is_far < 2; is_far++) {
    Builder builder = builder_new(1, 1);
    sweep(&builder, 1, 3, read, strided(WS_SPACE_GLOBAL, DATA + is_far * far, 4), 0);
    WsCounters counters = run(&gpu, &builder).counters;
    g_assert_cmpuint(counters.dram_read_sectors - counters.l2_code_sectors, ==, 4);
    g_assert_cmpuint(counters.l2_read_sector_hits, ==, 8);
    builder = builder_new(1, 1);
    repeat(&builder, 1, 1, "NOP");
    g_assert_cmpuint(counters.l2_fabric_sectors - run(&gpu, &builder).counters.l2_fabric_sectors, ==,
                     4ULL * is_far);
  }
}

/* A chain of loads that hit in L2, round `pages` pages of which the TLB holds eight. */
static Builder make_page_walk(unsigned times, const void *pages) {
  Builder builder = builder_new(1, 1);
  uint32_t index = declare(&builder, "LDG.E.STRONG.GPU R2, [R2.64]", NULL);
  for (unsigned i = 0; i < times; i++) {
    WsAccess access = strided(WS_SPACE_GLOBAL, DATA + i % *(const unsigned *)pages * 65536ULL, 0);
    play(&builder, 1, index, &access, sizeof access);
  }
  return builder;
}

static void test_tlb(void) {
  WsGpu gpu = test_gpu(LATENCIES "tlb.reach=65536 tlb.entries=8 tlb.walk_latency=500");
  assert_near(slope(&gpu, make_page_walk, &(unsigned){8}), 280);
  /* An entry is long gone when its page comes round again. */
  assert_near(slope(&gpu, make_page_walk, &(unsigned){100}), 280 + 500);
  gpu.tlb.walk_latency = 100;
  assert_near(slope(&gpu, make_page_walk, &(unsigned){100}), 280 + 100);
}

/* The cycles of one warp that reads `lines` lines of the host's memory. */
static double read_host(const char *settings, unsigned lines, const char *load) {
  WsGpu gpu = test_gpu(settings);
  Builder builder = builder_new(1, 1);
  sweep(&builder, 1, lines, load, strided(WS_SPACE_GLOBAL, DATA, 4), WS_LINE_BYTES);
  g_autoptr(WsKernel) kernel = finish(&builder);
  const WsCommand commands[] = {{WS_COMMAND_HOST_MEMORY, .address = DATA, .bytes = 1 << 20},
                                {WS_COMMAND_KERNEL, kernel}};
  g_autoptr(WsWorkload) workload = ws_workload_from_commands(commands, G_N_ELEMENTS(commands));
  g_autoptr(WsResult) result = ws_simulate(&gpu, workload, &(WsRunOptions){0}, NULL);
  g_assert_cmpuint(result->total.counters.host_read_sectors, ==, gpu.host_link.shares_memory ? 0 : 4 * lines);
  return (double)result->cycles;
}

static void test_host_link(void) {
  const char *chase = "LDG.E R2, [R2.64]", *stream = "LDG.E RZ, [R2.64]";
  double near = read_host("host_link.latency_ns=1000", 100, chase);
  assert_near(read_host("host_link.latency_ns=1500", 100, chase) - near, 100 * 500);
  g_assert_cmpfloat(read_host("host_link.shares_memory=true", 100, chase), <, near / 2);
  /* Two bytes a cycle. */
  const char *slow = "host_link.to_gpu_rate=2 l2.slices=1 l2.size=1MiB";
  assert_near(read_host(slow, 400, stream) - read_host(slow, 200, stream), 200 * WS_LINE_BYTES / 2.0);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/latencies", test_latencies);
  g_test_add_func("/clocks", test_clocks);
  g_test_add_func("/bandwidths", test_bandwidths);
  g_test_add_func("/finite-misses", test_finite_misses);
  g_test_add_func("/l2-mshrs", test_l2_mshrs);
  g_test_add_func("/textures", test_textures);
  g_test_add_func("/atomics", test_atomics_on_one_word);
  g_test_add_func("/coalescing", test_coalescing);
  g_test_add_func("/local-memory", test_local_memory);
  g_test_add_func("/merging", test_merging);
  g_test_add_func("/cache-policies", test_cache_policies);
  g_test_add_func("/address-map", test_any_count_maps_evenly);
  g_test_add_func("/far-partition", test_far_partition);
  g_test_add_func("/host-link", test_host_link);
  g_test_add_func("/tlb", test_tlb);
  return g_test_run();
}
