/* Asynchronous copies, mbarriers, clusters, wgmma and tcgen05. */
#include "tests/builder.h"

#define BLACKWELL "tcgen05.enabled=true tcgen05.f16_rate=4096"
#define INIT "SYNCS.EXCH.64 URZ, [UR4], UR6"
#define ARRIVE "SYNCS.ARRIVE.TRANS64 RZ, [UR4], R0"
#define WAIT "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R0"

enum { MBARRIER = 0x400, SLOW = 20000 };

typedef struct {
  WsTransfer transfer;
  WsTransferBox box;
} Tile;

static void in_clusters(Builder *builder, uint32_t size) {
  ws_recorder_launch(builder->recorder)->cluster.x = size;
}

static void wait_for(Builder *builder, uint32_t warps, uint32_t parity) {
  line(builder, warps, WAIT, WsMbarrierWait, MBARRIER, parity);
  repeat(builder, warps, 1, "@!P0 BRA 0x0");
}

/* With n groups allowed to stay pending, n + 1 trips to DRAM overlap. */
static Builder make_pipeline(unsigned times, const void *data) {
  Builder builder = builder_new(1, 1);
  declare(&builder, "LDGSTS.E.BYPASS.128 [R0], [R2.64]", NULL);
  declare(&builder, "LDGDEPBAR", NULL);
  declare(&builder, data, NULL);
  for (unsigned i = 0; i < times; i++) {
    WsAccess access = strided(WS_SPACE_GLOBAL, DATA + i * 512ULL, 16);
    play(&builder, 1, 0, &access, sizeof access);
    play(&builder, 1, 1, NULL, 0);
    play(&builder, 1, 2, NULL, 0);
  }
  return builder;
}

static void test_copy_groups(void) {
  WsGpu gpu = test_gpu("dram.latency_ns=5000");
  double one_at_a_time = slope(&gpu, make_pipeline, "DEPBAR.LE SB0, 0x0");
  g_assert_cmpfloat(one_at_a_time, >, 5000);
  assert_near(slope(&gpu, make_pipeline, "DEPBAR.LE SB0, 0x3"), one_at_a_time / 4);
}

static Builder make_tma(unsigned rows, const void *data G_GNUC_UNUSED) {
  Builder builder = builder_new(1, 1);
  line(&builder, 1, INIT, WsMbarrierUpdate, MBARRIER, 1, 0);
  line(&builder, 1, ARRIVE, WsMbarrierUpdate, MBARRIER, 1, (int32_t)rows * 1024);
  line(&builder, 1, "UTMALDG.2D [UR8], [UR4]", Tile, {MBARRIER, 0, rows * 1024},
       {{DATA, 0}, 1024, rows, {4096, 0}});
  wait_for(&builder, 1, 0);
  return builder;
}

static void test_tma_bandwidth(void) {
  WsGpu gpu = test_gpu("noc.sm_read_bytes=16");
  assert_near(slope(&gpu, make_tma, NULL), 1024.0 / 16);
}

static void test_multicast(void) {
  WsGpu gpu = test_gpu("");
  Builder builder = builder_new(2, 1);
  in_clusters(&builder, 2);
  for (uint32_t rank = builder.only_cta = 0; rank < 2; builder.only_cta = ++rank) {
    line(&builder, 1, INIT, WsMbarrierUpdate, rank << WS_RANK_SHIFT | MBARRIER, 1, 0);
    line(&builder, 1, ARRIVE, WsMbarrierUpdate, rank << WS_RANK_SHIFT | MBARRIER, 1, 8192);
  }
  builder.only_cta = UINT32_MAX;
  repeat(&builder, 1, 1, "UCGABAR_ARV");
  repeat(&builder, 1, 1, "UCGABAR_WAIT");
  builder.only_cta = 0; /* half of the tile is out of bounds */
  line(&builder, 1, "UTMALDG.2D.MULTICAST [UR8], [UR4], UR6", Tile, {MBARRIER, 3, 8192},
       {{DATA, 0}, 128, 32, {4096, 0}});
  builder.only_cta = UINT32_MAX;
  wait_for(&builder, 1, 0);
  WsCounters counters = run(&gpu, &builder).counters;
  g_assert_cmpuint(counters.l2_read_sectors, ==, 4096 / 32);
  g_assert_cmpuint(counters.multicast_sectors, ==, 4096 / 32);
}

static void test_missing_bytes(void) {
  WsGpu gpu = test_gpu("");
  Builder builder = builder_new(1, 1);
  line(&builder, 1, INIT, WsMbarrierUpdate, MBARRIER, 1, 0);
  line(&builder, 1, ARRIVE, WsMbarrierUpdate, MBARRIER, 1, 640);
  wait_for(&builder, 1, 0);
  expect_refusal(&gpu, &builder, WS_ERROR_DEADLOCK, "*phase 0 of the mbarrier at 0x400*640 bytes*");
}

static void test_too_many_arrivals(void) {
  WsGpu gpu = test_gpu("");
  Builder builder = builder_new(1, 1);
  line(&builder, 1, INIT, WsMbarrierUpdate, MBARRIER, 1, 0);
  line(&builder, 1, ARRIVE, WsMbarrierUpdate, MBARRIER, 2, 640);
  expect_refusal(&gpu, &builder, WS_ERROR_INPUT, "*more than the 1 arrivals*faulty*");
}

static void be_slow(Builder *builder, uint32_t warps) {
  line(builder, warps, "NANOSLEEP R0", int32_t, SLOW);
}

/* In these, one party is slow before a hand-over and the other after it: the two delays must add up. */
static void expect_both_delays(const char *settings, Builder *builder) {
  WsGpu gpu = test_gpu(settings);
  uint64_t cycles = run(&gpu, builder).cycles;
  g_assert_cmpuint(cycles, >, 2ULL * SLOW);
  g_assert_cmpuint(cycles, <, 2ULL * SLOW + 4000);
}

static void test_cluster_barrier(void) {
  Builder builder = builder_new(2, 2);
  in_clusters(&builder, 2);
  builder.only_cta = 0;
  be_slow(&builder, 2);
  builder.only_cta = UINT32_MAX;
  repeat(&builder, ALL_WARPS, 1, "UCGABAR_ARV");
  repeat(&builder, ALL_WARPS, 1, "UCGABAR_WAIT");
  builder.only_cta = 1;
  be_slow(&builder, 1);
  expect_both_delays("", &builder);
}

static void test_global_wait(void) {
  typedef struct {
    WsAccess access;
    WsAwait await;
  } Poll;
  Builder builder = builder_new(2, 1);
  builder.only_cta = 1;
  sweep(&builder, 1, 1, "REDG.E.ADD.STRONG.GPU [R2.64], R0", strided(WS_SPACE_GLOBAL, DATA, 0), 0);
  be_slow(&builder, 1);
  sweep(&builder, 1, 1, "STG.E.STRONG.GPU [R2.64], R0", strided(WS_SPACE_GLOBAL, DATA, 0), 0);
  builder.only_cta = 0;
  line(&builder, 1, "LDG.E.STRONG.GPU R0, [R2.64]", Poll, strided(WS_SPACE_GLOBAL, DATA, 0), {{DATA, 0}, 2});
  be_slow(&builder, 1);
  expect_both_delays("", &builder);
}

static void test_register_hand_over(void) {
  Builder builder = builder_new(1, 2);
  be_slow(&builder, 1);
  repeat(&builder, 1, 1, "USETMAXREG.DEALLOC.CTAPOOL 0x18");
  repeat(&builder, 2, 1, "USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0x28");
  be_slow(&builder, 2);
  expect_both_delays("", &builder);
}

static void test_tmem_limits_residents(void) {
  Builder builder = builder_new(2, 1);
  line(&builder, 1, "UTCATOMSWS.FIND_AND_SET.ALIGN UP0, UR4, UR4", int32_t, 512);
  be_slow(&builder, 1);
  expect_both_delays(BLACKWELL " sm.count=1", &builder);
}

static Builder make_wgmma(unsigned times, const void *data) {
  Builder builder = builder_new(1, 4);
  repeat(&builder, ALL_WARPS, times, data);
  return builder;
}

static void test_wgmma(void) {
  WsGpu gpu = test_gpu("wgmma.f16_rate=2048");
  assert_near(slope(&gpu, make_wgmma, "HGMMA.64x256x16.F32 R24, gdesc[UR4], R24"), 128);
  assert_near(slope(&gpu, make_wgmma, "QGMMA.64x256x32.F32.E4M3.E4M3 R24, gdesc[UR4], R24"), 128);
  /* Shared memory decides: 2 KiB of A and 1 KiB of B, at 128 bytes a cycle. Not so with A in registers. */
  assert_near(slope(&gpu, make_wgmma, "HGMMA.64x32x16.F32 R24, gdesc[UR4], R24"), 24);
  assert_near(slope(&gpu, make_wgmma, "HGMMA.64x32x16.F32 R24, R4, gdesc[UR4], R24"), 16);
}

/* Four wgmma of one warpgroup take the port for 24 cycles each, and eight L1 hits of another for 4 each. */
static Builder make_wgmma_beside_hits(unsigned times, const void *data G_GNUC_UNUSED) {
  Builder builder = builder_new(1, 8);
  uint32_t wgmma = declare(&builder, "HGMMA.64x32x16.F32 R24, gdesc[UR4], R24, gsb0", NULL);
  for (unsigned i = 0; i < 4 * times; i++)
    play(&builder, 0x0f, wgmma, NULL, 0);
  repeat(&builder, 0x0f, 1, "WARPGROUP.DEPBAR.LE gsb0, 0x0");
  sweep(&builder, 0xf0, 2 * times, "LDG.E.128 R4, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 16), 0);
  return builder;
}

/* A TMA store of 1 KiB takes the port for 8 cycles, and an LDS with 32 conflicts for 32. */
static Builder make_stores_beside_lds(unsigned times, const void *data G_GNUC_UNUSED) {
  Builder builder = builder_new(1, 4);
  uint32_t store = declare(&builder, "UTMASTG.2D [UR8], [UR4]", NULL);
  uint32_t load = declare(&builder, "LDS R4, [R2]", NULL);
  WsAccess conflicts = strided(WS_SPACE_SHARED, 0, 128);
  for (unsigned i = 0; i < times; i++) {
    play(&builder, 1, store, &(WsTransfer){WS_NO_MBARRIER, 0, 1024}, sizeof(WsTransfer));
    play(&builder, ALL_WARPS, load, &conflicts, sizeof conflicts);
  }
  return builder;
}

static void test_one_data_port(void) {
  WsGpu gpu = test_gpu("wgmma.f16_rate=2048");
  assert_near(slope(&gpu, make_wgmma_beside_hits, NULL), 4 * 24 + 8 * 4);
  assert_near(slope(&gpu, make_stores_beside_lds, NULL), 8 + 4 * 32);
}

static void test_wgmma_accumulators(void) {
  WsGpu gpu = test_gpu("wgmma.latency=9000");
  Builder builder = make_wgmma(1, "HGMMA.64x64x16.F32 R24, gdesc[UR4], R24, gsb0");
  repeat(&builder, ALL_WARPS, 1, "FADD R0, R55, R55");
  g_assert_cmpuint(run(&gpu, &builder).counters.warp_stalls[WS_STALL_gmma], >, 4ULL * 9000);
}

typedef struct {
  const char *text;
  uint32_t m, n;
  double cycles;
} TcCase;

static Builder make_tcgen05(unsigned times, const void *data) {
  const TcCase *mma = data;
  Builder builder = builder_new(2, 1);
  in_clusters(&builder, 2);
  builder.only_cta = 0;
  line(&builder, 1, INIT, WsMbarrierUpdate, MBARRIER, 1, 0);
  uint32_t index = declare(&builder, mma->text, NULL);
  for (unsigned i = 0; i < times; i++)
    play(&builder, 1, index, &(WsTcShape){mma->m, mma->n, 16, WS_TYPE_BF16, 0}, sizeof(WsTcShape));
  line(&builder, 1, "UTCBAR [UR4], URZ", WsTcCommit, MBARRIER, 0);
  wait_for(&builder, 1, 0);
  return builder;
}

static void test_tcgen05(void) {
#define OPERANDS "gdesc[UR6], tmem[UR8], tmem[UR10], idesc[UR11], UPT"
  static const TcCase cases[] = {
      {"UTCHMMA gdesc[UR4], " OPERANDS, 128, 256, 128},
      {"UTCHMMA gdesc[UR4], " OPERANDS, 64, 256, 128},     /* half of the array idles */
      {"UTCHMMA gdesc[UR4], " OPERANDS, 128, 64, 48},      /* (128 + 64) rows of 32 bytes */
      {"UTCHMMA tmem[UR4], " OPERANDS, 128, 64, 32},       /* A is not read from shared memory */
      {"UTCHMMA.2CTA gdesc[UR4], " OPERANDS, 256, 64, 40}, /* each SM reads half of B */
      {"UTCHMMA.2CTA gdesc[UR4], " OPERANDS, 128, 256, 64}};
  WsGpu gpu = test_gpu(BLACKWELL);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    assert_near(slope(&gpu, make_tcgen05, &cases[i]), cases[i].cycles);
}

static Builder make_peer_loads(unsigned times, const void *data G_GNUC_UNUSED) {
  Builder builder = builder_new(2, 1);
  in_clusters(&builder, 2);
  builder.only_cta = 0;
  sweep(&builder, 1, times, "LD.E R2, [R2.64]", strided(WS_SPACE_CLUSTER, 1U << WS_RANK_SHIFT, 4), 0);
  return builder;
}

static void test_peer_latency(void) {
  WsGpu near = test_gpu("gpc.sm_to_sm_latency=100");
  WsGpu far = test_gpu("gpc.sm_to_sm_latency=400");
  assert_near(slope(&far, make_peer_loads, NULL) - slope(&near, make_peer_loads, NULL), 2 * 300);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/ldgsts/groups", test_copy_groups);
  g_test_add_func("/tma/bandwidth", test_tma_bandwidth);
  g_test_add_func("/tma/multicast", test_multicast);
  g_test_add_func("/mbarrier/missing-bytes", test_missing_bytes);
  g_test_add_func("/mbarrier/too-many-arrivals", test_too_many_arrivals);
  g_test_add_func("/cluster/barrier", test_cluster_barrier);
  g_test_add_func("/cluster/peer-latency", test_peer_latency);
  g_test_add_func("/global-wait", test_global_wait);
  g_test_add_func("/setmaxnreg", test_register_hand_over);
  g_test_add_func("/tmem/residents", test_tmem_limits_residents);
  g_test_add_func("/wgmma/intervals", test_wgmma);
  g_test_add_func("/wgmma/accumulators", test_wgmma_accumulators);
  g_test_add_func("/shared/one-data-port", test_one_data_port);
  g_test_add_func("/tcgen05/intervals", test_tcgen05);
  return g_test_run();
}
