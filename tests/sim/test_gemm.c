/* Generated GEMMs, simulated: what must be conserved, what must follow from the hardware, and sampling. */
#include "generators/gemm/choose.h"
#include "generators/gemm/cutlass_name.h"
#include "sim/gemm/gemm.h"

#include <math.h>
#include <string.h>

/* A sanitizer slows the simulator tenfold, so it gets a third of the random cases. */
#ifdef __SANITIZE_ADDRESS__
static const unsigned random_rounds = 1;
#else
static const unsigned random_rounds = 3;
#endif

/* A few SMs keep the tests quick. `settings` are separated by spaces. */
static WsGpu small_gpu(const char *name, const char *settings) {
  WsGpu gpu;
  g_assert_true(ws_gpu_load(&gpu, name, NULL));
  gpu.sm.count = 4;
  g_auto(GStrv) assignments = g_strsplit(settings, " ", -1);
  for (char **assignment = assignments; *assignment; assignment++)
    g_assert_true(ws_gpu_set(&gpu, *assignment, NULL));
  gpu.clock_pinned = true;
  return gpu;
}

static WsGemmRequest request_of(const char *text) {
  WsGemmRequest request = {0};
  g_auto(GStrv) words = g_strsplit_set(text, " =", -1);
  g_autoptr(GError) error = NULL;
  ws_gemm_apply_options(&request, (const WsGemmOption *)words, g_strv_length(words) / 2, NULL, &error);
  g_assert_no_error(error);
  return request;
}

static WsGemmResult *simulate(const WsGpu *gpu, const WsGemmRequest *request, WsCacheMode cache,
                              bool sample) {
  g_autoptr(GError) error = NULL;
  WsGemmResult *result =
      ws_gemm_simulate(gpu, request, &(WsRunOptions){.cache = cache, .sample = sample}, &error);
  g_assert_no_error(error);
  return result;
}

static double tflops_of(const WsGpu *gpu, const char *text) {
  WsGemmRequest request = request_of(text);
  g_autoptr(WsGemmResult) gemm = simulate(gpu, &request, WS_CACHE_WARM, true);
  return gemm->tflops;
}

#define PICK(random, ...) \
  ((const uint32_t[]){__VA_ARGS__}[g_rand_int_range(random, 0, G_N_ELEMENTS(((uint32_t[]){__VA_ARGS__})))])

static WsGemmRequest random_request(GRand *random) {
  WsGemmProblem problem = {.m = PICK(random, 1, 40, 128, 257, 520),
                           .n = PICK(random, 8, 100, 256, 391),
                           .k = PICK(random, 16, 100, 256, 704),
                           .batch = PICK(random, 1, 1, 3),
                           .type = PICK(random, WS_TYPE_F16, WS_TYPE_BF16, WS_TYPE_TF32, WS_TYPE_S8,
                                        WS_TYPE_S4, WS_TYPE_FP8, WS_TYPE_MXFP8, WS_TYPE_FP4, WS_TYPE_F64),
                           .output = g_rand_int_range(random, 0, WS_OUTPUT_E4M3 + 1),
                           .sparse = PICK(random, 0, 0, 1),
                           .half_accumulator = PICK(random, 0, 0, 0, 1),
                           .a_column_major = PICK(random, 0, 0, 1),
                           .b_row_major = PICK(random, 0, 0, 1),
                           .d_column_major = PICK(random, 0, 1),
                           .reads_c = PICK(random, 0, 0, 1),
                           .simt = PICK(random, 0, 0, 0, 1),
                           .bias = PICK(random, 0, 1 << 20),
                           .activation = g_rand_int_range(random, 0, WS_ACTIVATION_GELU + 1)};
  WsGemmDesign design = {.schedule = g_rand_int_range(random, 0, WS_SCHEDULE_PINGPONG + 1),
                         .tile = {PICK(random, 0, 48, 64, 128, 256), PICK(random, 0, 24, 64, 128, 256)},
                         .cluster = {PICK(random, 0, 0, 1, 2, 4), PICK(random, 1, 1, 2)},
                         .stages = PICK(random, 0, 0, 2, 3),
                         .cta_group = PICK(random, 0, 0, 1, 2),
                         .split_k = PICK(random, 0, 1, 3),
                         .swizzle = PICK(random, 0, 2, 3),
                         .stream_k = PICK(random, 0, 0, 1)};
  return (WsGemmRequest){problem, design};
}

static void check_conservation(const WsGemmResult *gemm) {
  const WsGemmPlan *plan = &gemm->plan;
  const WsGemmProblem *problem = &plan->problem;
  const WsCounters *counters = &((WsKernelResult *)gemm->result->kernels->pdata[0])->counters;
  uint64_t tiles = plan->items * plan->cluster_size,
           outputs = (uint64_t)problem->m * problem->n * problem->batch;
  uint64_t fmas = tiles * plan->steps * plan->cta.m * plan->cta.n * plan->cta.k;
  g_assert_cmpuint(counters->tensor_fmas, ==, problem->simt ? 0 : fmas);
  g_assert_cmpuint(counters->fp32_operations + counters->fp64_operations, >=, problem->simt ? fmas : 0);
  g_assert_cmpfloat((double)fmas, >=, ws_gemm_fmas(problem));

  double inputs = (problem->m / (problem->sparse ? 2.0 : 1.0) + problem->n) * problem->k * problem->batch *
                  ws_type_bits(problem->type) / 8;
  g_assert_cmpfloat(32.0 * (double)counters->dram_read_sectors, >=, inputs);
  uint64_t written = outputs * plan->design.split_k * (uint64_t)plan->output.bits / 8;
  g_assert_cmpuint(32 * counters->l2_write_sectors, >=, written);
  if (ws_gemm_is_persistent(plan) && !plan->shared_steps && problem->m % 32 == 0 && problem->n % 32 == 0 &&
      plan->cta.n % 32 == 0)
    g_assert_cmpuint(32 * counters->l2_write_sectors, ==, written);

  /* Up to the padding, the steps give the rate of tensor cores that never rest. */
  const WsResult *result = gemm->result;
  double busy = ws_unit_utilisation(&result->gpu, result->total.counters.busy_ticks, result->cycles,
                                    WS_UNIT_tensor),
         unresting = 0;
  for (unsigned i = 0; i < gemm->steps->len; i++) {
    const WsGemmStep *step = &g_array_index(gemm->steps, WsGemmStep, i);
    unresting = g_str_equal(step->name, "tiles") ? step->tflops : unresting;
    g_assert_cmpfloat(step->factor, >, 0);
    g_assert_true(step->factor < 1.01 || g_str_equal(step->name, "clock"));
  }
  if (!problem->simt)
    g_assert_cmpfloat_with_epsilon(unresting * busy / gemm->tflops, 1, 1e-6);
  g_assert_cmpfloat(gemm->tflops, <, gemm->peak_tflops);
}

static void check_name_reads_back(const WsGpu *gpu, const WsGemmPlan *plan) {
  /* A name without tensor cores tells only single precision from double, and two stages in a name mean no
   * cp.async. */
  if ((plan->problem.simt && ws_type_bits(plan->problem.type) < 32) ||
      (plan->design.stages == 2 && !plan->through_registers && !ws_gemm_is_persistent(plan)))
    return;
  g_autofree char *name = ws_gemm_kernel_name(plan);
  WsGemmProblem problem = {plan->problem.m, plan->problem.n, plan->problem.k,
                           .reads_c = plan->problem.reads_c};
  WsGemmDesign design = {.split_k = plan->design.split_k, .stream_k = plan->design.stream_k};
  WsGemmPlan again;
  g_autoptr(GError) error = NULL;
  if (ws_gemm_parse_kernel_name(name, &problem, &design, &error))
    ws_gemm_plan(gpu, &problem, &design, &again, &error);
  g_assert_no_error(error);
  g_autofree char *second = ws_gemm_kernel_name(&again);
  g_assert_cmpstr(second, ==, name);
}

static void test_random_kernels(void) {
  static const char *const names[] = {"v100", "a100", "h100", "b200", "rtx5090"};
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    WsGpu gpu = small_gpu(names[i], "l2.size=2MiB");
    for (unsigned done = 0; done < (g_test_thorough() ? 1500U : 20 * random_rounds);) {
      WsGemmRequest request = random_request(random);
      g_autoptr(GArray) plans = ws_gemm_candidates(&gpu, &request, 1, NULL);
      if (!plans)
        continue;
      g_autoptr(WsGemmResult) gemm = simulate(&gpu, &request, WS_CACHE_COLD, false);
      check_conservation(gemm);
      check_name_reads_back(&gpu, &gemm->plan);
      done++;
    }
  }
}

/* With next to no budget, every way of shortening is taken. */
static void test_random_samples(void) {
  static const char *const names[] = {"a100", "h100", "b200", "rtx5090"};
  g_autoptr(GRand) random = g_rand_new_with_seed(2);
  unsigned sampled = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    WsGpu gpu = small_gpu(names[i], "sm.count=18 gpc.sizes=4 gpc.singletons=0 l2.size=1MiB l2.slices=8");
    for (unsigned done = 0; done < (g_test_thorough() ? 150U : 4 * random_rounds);) {
      WsGemmRequest request = random_request(random);
      request.problem.m *= PICK(random, 1, 8, 30);
      request.problem.k *= PICK(random, 1, 16);
      request.operand_sets = PICK(random, 1, 3);
      request.effort = 1e-4;
      g_autoptr(GArray) plans = ws_gemm_candidates(&gpu, &request, 1, NULL);
      if (!plans)
        continue;
      g_autoptr(WsGemmResult) gemm =
          simulate(&gpu, &request, PICK(random, WS_CACHE_WARM, WS_CACHE_COLD), true);
      sampled += gemm->result->sampled;
      g_assert_cmpfloat(gemm->tflops, >, 0);
      g_assert_cmpfloat(gemm->tflops, <, gemm->peak_tflops);
      done++;
    }
  }
  g_assert_cmpuint(sampled, >=, 7 * random_rounds);
}

static void test_large_tiles_reach_the_peak(void) {
  static const char *const names[] = {"a100", "h100", "b200", "rtx-pro-6000"};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    WsGpu gpu = small_gpu(names[i], "");
    WsGemmRequest request = request_of("m=1024 n=1024 k=4096");
    g_autoptr(WsGemmResult) gemm = simulate(&gpu, &request, WS_CACHE_WARM, true);
    g_assert_cmpfloat(gemm->tflops, >, 0.85 * gemm->peak_tflops);
  }
}

static void test_old_int8_shape_runs_at_half_rate(void) {
  WsGpu gpu = small_gpu("orin-nano-super", "");
  WsGemmRequest request =
      request_of("m=512 n=512 k=2048 kernel=cutlass_tensorop_s8_i8816gemm_s8_256x128_64x2_tn_align16");
  g_autoptr(WsGemmResult) gemm = simulate(&gpu, &request, WS_CACHE_WARM, true);
  const WsGemmStep *step = &g_array_index(gemm->steps, WsGemmStep, 3);
  g_assert_cmpstr(step->name, ==, "instruction");
  g_assert_cmpfloat_with_epsilon(step->factor, 0.5, 1e-6);
  g_assert_nonnull(strstr(gemm->advice, "16x8x32"));
}

/* The gain of a pair is in what an SM takes in: with a wide enough link it is gone. */
static void test_pairs_gain_from_the_model(void) {
  const char *one = "m=512 n=512 k=8192 tile=128x256x64 cta_group=1",
             *two = "m=512 n=512 k=8192 tile=256x256x64 cta_group=2";
  WsGpu gpu = small_gpu("b200", ""),
        wide = small_gpu("b200", "noc.sm_read_bytes=512 tma.line_interval=0.25 tma.lines_in_flight=4096");
  g_assert_cmpfloat(tflops_of(&gpu, two), >, 1.08 * tflops_of(&gpu, one));
  g_assert_cmpfloat(tflops_of(&wide, two), <, 1.03 * tflops_of(&wide, one));
}

static void test_sampling_agrees(void) {
  static const char *const cases[][3] = {
      {"h100", "l2.size=4MiB", "m=640 n=768 k=32768 tile=128x256x64"},
      {"h100", "l2.size=1MiB dram.channels=2", "m=1024 n=2048 k=512 tile=64x128x64"},
      {"thor", "l2.size=1MiB dram.channels=4", "m=1536 n=1024 k=4096 tile=256x256x64"},
      {"orin-nano", "", "m=1024 n=1280 k=2048 tile=256x128x32"},
  };
  unsigned samples = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    WsGpu gpu = small_gpu(cases[i][0], cases[i][1]);
    WsGemmRequest request = request_of(cases[i][2]);
    request.effort = WS_GEMM_QUICK_EFFORT / 4;
    g_autoptr(WsGemmResult) sampled = simulate(&gpu, &request, WS_CACHE_WARM, true),
                            exact = simulate(&gpu, &request, WS_CACHE_WARM, false);
    g_assert_false(exact->result->sampled);
    samples += sampled->result->sampled;
    g_assert_cmpfloat_with_epsilon(sampled->time_us / exact->time_us, 1, 0.03);
    g_assert_cmpfloat_with_epsilon((double)sampled->result->total.counters.l2_write_sectors /
                                       (double)exact->result->total.counters.l2_write_sectors,
                                   1, 0.05);
  }
  /* One whose sample is too uncertain ends up being simulated whole. */
  g_assert_cmpuint(samples, >=, 1);
}

/* A loop over more than L2 holds misses throughout, unless new lines leave first. */
static void test_sampling_follows_the_policy_of_l2(void) {
  WsGemmRequest request = request_of("m=128 n=2048 k=512 tile=128x128x64");
  request.effort = 1e-4;
  uint64_t reads[2];
  static const char *const settings[] = {"l2.insertion=mru", "l2.insertion=lru"};
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
    WsGpu gpu = small_gpu("orin-nano", settings[i]);
    g_autoptr(WsGemmResult) gemm = simulate(&gpu, &request, WS_CACHE_WARM, true);
    reads[i] = gemm->result->total.counters.dram_read_sectors;
  }
  g_assert_cmpuint(reads[1], <, reads[0] / 2);
}

static void test_long_reduction_agrees(void) {
  WsGpu gpu = small_gpu("a100", "sm.count=2 l2.size=1MiB");
  WsGemmRequest request = request_of("m=2048 n=2048 k=128 tile=128x128x32 split_k=2");
  request.effort = WS_GEMM_QUICK_EFFORT / 4;
  g_autoptr(WsGemmResult) sampled = simulate(&gpu, &request, WS_CACHE_COLD, true),
                          exact = simulate(&gpu, &request, WS_CACHE_COLD, false);
  const WsKernelResult *part = sampled->result->kernels->pdata[1], *whole = exact->result->kernels->pdata[1];
  g_assert_cmpuint(part->counters.ctas, ==, 2048 * 2048 / 1024);
  g_assert_cmpfloat_with_epsilon(
      (double)part->counters.l2_read_sectors / (double)whole->counters.l2_read_sectors, 1, 0.1);
  g_assert_cmpfloat_with_epsilon((double)part->cycles / (double)whole->cycles, 1, 0.03);
}

static void test_power_limit_sets_the_clock(void) {
  WsGpu gpu = small_gpu("h100", "power.board_w=0 power.limit_w=0");
  WsGemmRequest request = request_of("m=512 n=512 k=2048");
  gpu.clock_pinned = false;
  g_autoptr(WsGemmResult) unlimited = simulate(&gpu, &request, WS_CACHE_WARM, true);
  g_assert_cmpfloat(unlimited->result->gpu.sm.clock_mhz, ==, gpu.sm.clock_mhz);
  gpu.power.limit_w = unlimited->watts / 2;
  g_autoptr(WsGemmResult) limited = simulate(&gpu, &request, WS_CACHE_WARM, true);
  g_assert_cmpfloat_with_epsilon(limited->watts / gpu.power.limit_w, 1, 0.02);
  /* The voltage falls with the clock, so half the power gives more than half the speed. */
  g_assert_cmpfloat(limited->tflops, <, 0.95 * unlimited->tflops);
  g_assert_cmpfloat(limited->tflops, >, 0.6 * unlimited->tflops);
}

static void test_refusals_name_a_way_out(void) {
  static const char *const cases[][3] = {
      {"rtx5090", "m=64 n=64 k=64 family=tcgen05", "*no tcgen05*--set tcgen05.enabled=true"},
      {"a100", "m=64 n=64 k=64 type=nvfp4", "*no nvfp4*f16, bf16*"},
      {"a100", "m=0 n=64 k=64", "m is 0*"},
      {"a100", "m=1000000 n=1000000 k=64", "*dram.capacity*fits"},
      {"h100", "m=64 n=64 k=64 tile=128x256x64 stages=9", "*shared memory*This fits: *--stages 4*"},
      {"h100", "m=64 n=64 k=64 tile=256x256x64", "*registers*This fits: *"},
      {"b200", "m=64 n=64 k=64 tile=128x1024x64", "*tmem.columns*This fits: *"},
      {"a100", "m=64 n=64 k=64 cluster=2x1", "*gpc.max_cluster*"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    WsGpu gpu = small_gpu(cases[i][0], "");
    WsGemmRequest request = request_of(cases[i][1]);
    g_autoptr(GError) error = NULL;
    g_assert_null(ws_gemm_simulate(&gpu, &request, &(WsRunOptions){0}, &error));
    if (!g_pattern_match_simple(cases[i][2], error->message))
      g_error("'%s' does not match '%s'", error->message, cases[i][2]);
  }
  WsGpu what_if = small_gpu("rtx5090", "tcgen05.enabled=true");
  g_assert_cmpfloat(tflops_of(&what_if, "m=512 n=512 k=512 family=tcgen05"), >,
                    tflops_of(&what_if, "m=512 n=512 k=512 family=mma.sync"));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/gemm/random-kernels", test_random_kernels);
  g_test_add_func("/gemm/random-samples", test_random_samples);
  g_test_add_func("/accuracy/large-tiles-reach-the-peak", test_large_tiles_reach_the_peak);
  g_test_add_func("/accuracy/old-int8-shape-runs-at-half-rate", test_old_int8_shape_runs_at_half_rate);
  g_test_add_func("/accuracy/pairs-gain-from-the-model", test_pairs_gain_from_the_model);
  g_test_add_func("/accuracy/sampling-agrees", test_sampling_agrees);
  g_test_add_func("/accuracy/sampling-follows-the-policy-of-l2", test_sampling_follows_the_policy_of_l2);
  g_test_add_func("/accuracy/long-reduction-agrees", test_long_reduction_agrees);
  g_test_add_func("/accuracy/power-limit-sets-the-clock", test_power_limit_sets_the_clock);
  g_test_add_func("/gemm/refusals-name-a-way-out", test_refusals_name_a_way_out);
  return g_test_run();
}
