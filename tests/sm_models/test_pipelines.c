/* Issue, pipes, barriers and shared memory: each figure can be worked out on paper from the config. */
#include "sm_models/schedulers/scheduler.h"
#include "tests/builder.h"

typedef struct {
  const char *name, *settings;
  unsigned warps;
  const char *body[3]; /* repeated */
  double cycles;       /* for each time round */
} Loop;

static const Loop loops[] = {
    {"dependent", "sm.alu_latency=7", 1, {"FFMA R0, R0, R1, R2"}, 7},
    {"independent", "", 1, {"FADD R0, R1, R2"}, 1},
    {"latency-hidden-by-warps", "sm.alu_latency=6", 12, {"FADD R0, R0, R1"}, 6},
    {"issue-bound", "sm.alu_latency=4", 32, {"FADD R0, R0, R1"}, 8},
    {"half-rate-pipe", "sm.alu_lanes=64", 4, {"LOP3.LUT R0, R1, R2, RZ, 0xc0, !PT"}, 2},
    {"two-pipes-overlap", "", 4, {"LOP3.LUT R0, R1, R2, RZ, 0xc0, !PT", "FADD R3, R4, R5"}, 2},
    {"multiplies-share-fp32-lanes", "sm.fp32_lanes=64", 4, {"IMAD R0, R1, R2, RZ", "FADD R3, R4, R5"}, 4},
    {"fp64", "sm.fp64_lanes=2", 4, {"DADD R0, R2, R4"}, 64},
    {"bf16", "sm.fp16_lanes=32 sm.bf16_share=0.5", 4, {"HFMA2.BF16_V2 R0, R1, R2, R4"}, 8},
    {"sfu", "sm.sfu_lanes=16", 4, {"MUFU.EX2 R0, R1"}, 8},
    {"bank-conflict", "", 1, {"FFMA R1, R2, R4, R6", "FFMA R3, R8, R10, R12"}, 6},
    {"guard", "sm.predicate_latency=13", 1, {"ISETP.NE.AND P0, PT, R1, RZ, PT", "@P0 FADD R2, R3, R4"}, 14},
    {"shuffle", "sm.shuffle_latency=31", 1, {"SHFL.BFLY PT, R0, R0, 0x1, 0x1f"}, 31},
    {"barrier", "sm.barrier_latency=12 sm.barrier_interval=2", 8, {"BAR.SYNC 0x0"}, 12 + 7 * 2},
    {"mma-rate", "mma.f16_rate=1024", 4, {"HMMA.16816.F32 R0, R8, R12, RZ"}, 8},
    {"mma-half-accumulator", "mma.f16_half_rate=512", 4, {"HMMA.16816.F16 R0, R8, R12, RZ"}, 16},
    {"mma-sparse",
     "mma.f16_rate=1024 mma.sparse_speedup=2",
     4,
     {"HMMA.SP.16832.F32 R0, R8, R12, RZ, R20, 0x0"},
     8},
    {"mma-small-shape",
     "mma.s8_rate=2048 mma.min_interval=4",
     4,
     {"IMMA.8816.S8.S8 R0, R8.ROW, R12.COL, RZ"},
     4},
    /* A read of the last register of a fragment waits like one of the first. */
    {"mma-fragment",
     "mma.f16_rate=1024 mma.latency=20",
     1,
     {"HMMA.16816.F32 R0, R8, R12, RZ", "FADD R11, R3, R3"},
     28 + 4},
};

static Builder make_loop(unsigned times, const void *data) {
  const Loop *loop = data;
  Builder builder = builder_new(1, loop->warps);
  unsigned length = 0;
  for (; length < G_N_ELEMENTS(loop->body) && loop->body[length]; length++)
    declare(&builder, loop->body[length], NULL);
  for (unsigned i = 0; i < times * length; i++)
    play(&builder, ALL_WARPS, i % length, NULL, 0);
  return builder;
}

static void test_loop(gconstpointer data) {
  const Loop *loop = data;
  WsGpu gpu = test_gpu(loop->settings);
  assert_near(slope(&gpu, make_loop, loop), loop->cycles);
}

static Builder make_controlled(unsigned times, const void *data G_GNUC_UNUSED) {
  Builder builder = builder_new(1, 1);
  declare(&builder, "MUFU.EX2 R0, R1",
          &(WsControl){.stall = 2, .write_counter = 3, .read_counter = WS_NO_COUNTER});
  declare(
      &builder, "FADD R5, R6, R7",
      &(WsControl){
          .stall = 9, .write_counter = WS_NO_COUNTER, .read_counter = WS_NO_COUNTER, .wait_mask = 1 << 3});
  for (unsigned i = 0; i < 2 * times; i++)
    play(&builder, ALL_WARPS, i % 2, NULL, 0);
  return builder;
}

/* The two share no register, so only the control bits can make one wait for the other. */
static void test_control_bits(void) {
  WsGpu gpu = test_gpu("sm.sfu_latency=17 sm.sfu_lanes=128");
  assert_near(slope(&gpu, make_controlled, NULL), 17 + 9);
  gpu.sm.control_bits = false;
  assert_near(slope(&gpu, make_controlled, NULL), 2);
}

typedef struct {
  const char *text;
  uint32_t stride, wavefronts;
} SharedCase;

static Builder make_shared(unsigned times, const void *data) {
  const SharedCase *access = data;
  Builder builder = builder_new(1, 32);
  sweep(&builder, ALL_WARPS, times, access->text, strided(WS_SPACE_SHARED, 0, access->stride), 0);
  return builder;
}

static void test_bank_conflicts(void) {
  static const SharedCase cases[] = {{"LDS R0, [R4]", 4, 1},
                                     {"LDS R0, [R4]", 0, 1},
                                     {"LDS R0, [R4]", 8, 2},
                                     {"LDS R0, [R4]", 128, 32},
                                     {"LDS R0, [R4]", 132, 1},
                                     {"LDS.64 R0, [R4]", 8, 2},
                                     {"LDS.128 R0, [R4]", 16, 4},
                                     {"LDS.128 R0, [R4]", 0, 2},
                                     {"LDSM.16.M88.4 R0, [R4]", 128, 32},
                                     {"LDSM.16.M88.2 R0, [R4]", 16, 2},
                                     {"ATOMS.ADD R0, [R4], R5", 0, 32},
                                     {"STS [R4], R0", 64, 16}};
  WsGpu gpu = test_gpu("");
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    Builder builder = make_shared(1, &cases[i]);
    g_assert_cmpuint(run(&gpu, &builder).counters.shared_wavefronts, ==, 32ULL * cases[i].wavefronts);
    assert_near(slope(&gpu, make_shared, &cases[i]), 32.0 * cases[i].wavefronts);
  }
}

static unsigned pick(const char *scheduler, const WsSchedulerView *view) {
  g_autofree char *setting = g_strconcat("sm.scheduler_group=4 sm.scheduler=", scheduler, NULL);
  WsGpu gpu = test_gpu(setting);
  WsChoices choices;
  g_assert_true(ws_choose_mechanisms(&gpu, NULL, &choices, NULL));
  WsArena *arena = ws_arena_new();
  WsBinding binding;
  ws_bind(&binding, arena, &choices.roles[WS_ROLE_SCHEDULER]);
  unsigned warp =
      ((const WsSchedulerOps *)binding.ops)->pick(ws_instance_for(&binding, &(WsCounters){0}), view);
  ws_arena_free(arena);
  return warp;
}

static void test_policies(void) {
  const uint64_t arrival[8] = {7, 6, 0, 4, 3, 2, 1, 5};
  WsSchedulerView view = {.ready = 0x65, .last = 3, .arrival = arrival}; /* 0, 2, 5 and 6 */
  g_assert_cmpuint(pick("gto", &view), ==, 2);
  g_assert_cmpuint(pick("lrr", &view), ==, 5);
  g_assert_cmpuint(pick("two-level", &view), ==, 0);
  g_assert_cmpuint(pick("greedy-youngest", &view), ==, 6);
  view.last = 5;
  g_assert_cmpuint(pick("gto", &view), ==, 5);
  g_assert_cmpuint(pick("greedy-youngest", &view), ==, 5);
  view.last_yielded = true;
  g_assert_cmpuint(pick("greedy-youngest", &view), ==, 6);
}

static void test_exit_drains(void) {
  WsGpu gpu = test_gpu("dram.latency_ns=5000");
  Builder builder = builder_new(1, 2);
  sweep(&builder, 1, 1, "LDG.E R0, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 4), 0);
  repeat(&builder, 2, 1, "BAR.SYNC 0x0"); /* passed once the other warp has exited */
  repeat(&builder, ALL_WARPS, 1, "EXIT");
  WsKernelResult result = run(&gpu, &builder);
  g_assert_cmpuint(result.counters.warp_instructions, ==, 4);
  g_assert_cmpuint(result.active_cycles, >, 5000);
}

static void test_missing_units(void) {
  static const char *const cases[][3] = {
      {"mma.enabled=false", "HMMA.16816.F32 R0, R8, R12, RZ", "*sm_90*tensor core*mma.enabled*"},
      {"", "QMMA.16832.F32.E4M3.E4M3 R0, R8, R12, RZ", "*mma.fp8_rate*"},
      {"", "LDTM.x32 R0, tmem[UR4]", "*tcgen05.enabled*"},
      {"wgmma.enabled=false", "HGMMA.64x64x16.F32 R24, gdesc[UR4], R24", "*wgmma.enabled*"},
      {"sm.count=4096 l1.size=64MiB", "NOP", "*MiB to simulate*sm.count*"},
      {"sm.max_warps=4", "NOP", "*does not fit*sm.max_warps*"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    WsGpu gpu = test_gpu(cases[i][0]);
    Builder builder = builder_new(1, 8);
    repeat(&builder, ALL_WARPS, 1, cases[i][1]);
    expect_refusal(&gpu, &builder, WS_ERROR_UNSUPPORTED, cases[i][2]);
  }
}

static void test_deadlock(void) {
  WsGpu gpu = test_gpu("");
  Builder builder = builder_new(1, 2);
  line(&builder, 1, "BAR.SYNC 0x1, 0x40", WsBarrier, 1, 64);
  line(&builder, 2, "BAR.SYNC 0x2, 0x40", WsBarrier, 2, 64);
  expect_refusal(&gpu, &builder, WS_ERROR_DEADLOCK,
                 "*deadlock*warp 0 at 0x0000*barrier 1, which 1 of 2*warp 1 at 0x0010*barrier 2*");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
    g_autofree char *path = g_strconcat("/loop/", loops[i].name, NULL);
    g_test_add_data_func(path, &loops[i], test_loop);
  }
  g_test_add_func("/control-bits", test_control_bits);
  g_test_add_func("/bank-conflicts", test_bank_conflicts);
  g_test_add_func("/policies", test_policies);
  g_test_add_func("/exit-drains", test_exit_drains);
  g_test_add_func("/missing-units", test_missing_units);
  g_test_add_func("/deadlock", test_deadlock);
  return g_test_run();
}
