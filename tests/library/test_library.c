/* The public API, through the shared library. */
#include "tests/scratch.h"

#include <warpsim/warpsim.h>

#define ASSERT_REFUSED(call, pattern) \
  do { \
    WarpsimError *error = NULL; \
    g_assert_false(call); \
    if (!g_pattern_match_simple(pattern, warpsim_error_message(error))) \
      g_error("'%s' does not match '%s'", warpsim_error_message(error), pattern); \
    warpsim_error_free(error); \
  } while (0)

static WarpsimGpu *toy(void) {
  WarpsimGpu *gpu = warpsim_gpu_load("toy", NULL);
  g_test_queue_destroy((GDestroyNotify)warpsim_gpu_free, gpu);
  return gpu;
}

static WarpsimWorkload *kernel(const char *text) {
  g_autofree char *path = scratch_file("probe.wsk", text, -1);
  WarpsimWorkload *workload = warpsim_trace_open(path, NULL);
  g_test_queue_destroy((GDestroyNotify)warpsim_workload_free, workload);
  return workload;
}

static double measure(const WarpsimSimulator *simulator, const WarpsimGpu *gpu,
                      const WarpsimWorkload *workload, const char *counter) {
  WarpsimResult *result = warpsim_run(simulator, gpu, workload, NULL);
  double value = -1;
  g_assert_true(result && warpsim_result_get(result, counter, &value, NULL));
  warpsim_result_free(result);
  return value;
}

static void test_keys(void) {
  WarpsimGpu *gpu = toy();
  double value = 0;
  g_assert_true(warpsim_gpu_set(gpu, "l2.size", "2MiB", NULL) &&
                warpsim_gpu_get(gpu, "l2.size", &value, NULL));
  g_assert_cmpfloat(value, ==, 2 << 20);
  size_t count = 0;
  for (const char *key; (key = warpsim_gpu_key(count)); count++) {
    char *text = warpsim_gpu_get_text(gpu, key, NULL);
    g_assert_true(warpsim_gpu_set(gpu, key, text, NULL));
    free(text);
  }
  g_assert_cmpuint(count, >, 100);
}

static void test_counters(void) {
  WarpsimResult *result = warpsim_run(NULL, toy(), kernel("ctas = 3\nLDG R1, [4 * thread]"), NULL);
  double total = 0, own = 0;
  g_assert_true(warpsim_result_get(result, "dram_read_bytes", &total, NULL));
  g_assert_cmpfloat(total, ==, 3 * 128);
  for (size_t i = 0; warpsim_result_counter(result, i); i++)
    g_assert_true(warpsim_result_kernel_get(result, 0, warpsim_result_counter(result, i), &own, NULL));
  g_assert_true(warpsim_result_kernel_get(result, 0, "ctas", &own, NULL));
  g_assert_cmpfloat(own, ==, 3);
  g_assert_cmpstr(warpsim_result_kernel_name(result, 0), ==, "probe");
  g_assert_null(warpsim_result_kernel_name(result, 1));
  g_assert_nonnull(strstr(warpsim_result_warning(result, 0), "not been validated"));
  ASSERT_REFUSED(warpsim_result_get(result, "cycels", &total, &error), "*nearest is 'cycles'");
  ASSERT_REFUSED(warpsim_result_kernel_get(result, 1, "cycles", &total, &error), "*no kernel 1*");
  warpsim_result_free(result);
}

static void test_gemm(void) {
  WarpsimWorkload *gemm = warpsim_gemm_new(128, 256, 512, NULL);
  g_assert_true(warpsim_workload_set(gemm, "type", "tf32", NULL) &&
                warpsim_workload_set(gemm, "type", "s8", NULL));
  ASSERT_REFUSED(warpsim_workload_set(gemm, "type", "f7", &error), "*f7*");
  ASSERT_REFUSED(warpsim_workload_set(gemm, "colour", "red", &error), "*no option 'colour'*");
  g_assert_cmpfloat(measure(NULL, toy(), gemm, "tensor_fmas"), ==, 128 * 256 * 512);
  WarpsimResult *result = warpsim_run(NULL, toy(), gemm, NULL);
  g_autofree char *path = scratch_file("result.json", "", 0), *json = NULL;
  FILE *file = fopen(path, "w");
  g_assert_true(warpsim_result_write_json(result, file, NULL) &&
                g_file_get_contents(path, &json, NULL, NULL));
  g_assert_nonnull(strstr(json, "\"s8\""));
  (void)fclose(file);
  warpsim_result_free(result);
  warpsim_workload_free(gemm);
}

static unsigned next_in_turn(const WarpsimWarps *warps, void *calls) {
  g_atomic_int_inc((int *)calls);
  unsigned warp = warpsim_warps_last(warps);
  do
    warp = (warp + 1) % 64;
  while (!(warpsim_warps_ready(warps) >> warp & 1));
  return warp;
}

static void test_scheduler(void) {
  WarpsimWorkload *phases = kernel("ctas = 4\nwarps = 8\nfor i < 9\nrepeat 30\nFADD R2, R0, 1\nend\nLDG R0, "
                                   "[4 * (thread + i * threads)]\nend");
  WarpsimGpu *gpu = toy();
  warpsim_gpu_set(gpu, "sm.scheduler", "gto", NULL);
  double greedy = measure(NULL, gpu, phases, "cycles");
  warpsim_gpu_set(gpu, "sm.scheduler", "lrr", NULL);
  double round_robin = measure(NULL, gpu, phases, "cycles");
  g_assert_cmpfloat(greedy, !=, round_robin);

  int calls = 0;
  WarpsimSimulator *simulator = warpsim_simulator_new();
  warpsim_simulator_add_scheduler(simulator, "mine", next_in_turn, &calls);
  warpsim_gpu_set(gpu, "sm.scheduler", "mine", NULL);
  g_assert_true(warpsim_simulator_set(simulator, "threads", "2", NULL));
  g_assert_cmpfloat(measure(simulator, gpu, phases, "cycles"), ==, round_robin);
  g_assert_cmpint(calls, >, 0);
  ASSERT_REFUSED(warpsim_run(NULL, gpu, phases, &error), "*sm.scheduler*mine*");
  warpsim_simulator_free(simulator);
}

static unsigned fixed_way(WarpsimSet *set, void *way) {
  g_assert_cmpuint(*(unsigned *)way, <, warpsim_set_ways(set));
  return *(unsigned *)way;
}

/* A loop over twice L2's size never hits under LRU. A policy that always evicts one way keeps the other 15.
 */
static void test_replacement(void) {
  WarpsimWorkload *loop = kernel("repeat 2\nfor i < 4096\nLDG R1, [128 * i + 4 * lane]\nend\nend");
  WarpsimGpu *gpu = toy();
  g_assert_cmpfloat(measure(NULL, gpu, loop, "l2_read_sector_hits"), ==, 0);
  unsigned way = 3;
  WarpsimSimulator *simulator = warpsim_simulator_new();
  warpsim_simulator_add_replacement(simulator, "fixed", NULL, NULL, fixed_way, &way);
  warpsim_gpu_set(gpu, "l2.replacement", "fixed", NULL);
  g_assert_cmpfloat_with_epsilon(measure(simulator, gpu, loop, "l2_read_sector_hits"), 8192.0 * 15 / 16, 64);
  warpsim_simulator_free(simulator);
}

static void test_refusals(void) {
  WarpsimGpu *gpu = toy();
  WarpsimWorkload *workload = kernel("NOP");
  WarpsimSimulator *simulator = warpsim_simulator_new();
  double value = 0;
  ASSERT_REFUSED(warpsim_gpu_load("h10", &error), "unknown GPU*");
  ASSERT_REFUSED(warpsim_gpu_set(gpu, "sm.count", "0", &error), "sm.count is '0'*");
  ASSERT_REFUSED(warpsim_gpu_get(gpu, "sm.scheduler", &value, &error), "*not a number*");
  ASSERT_REFUSED(warpsim_trace_open("missing.wst", &error), "*missing.wst*");
  ASSERT_REFUSED(warpsim_gemm_new(1, 1ULL << 40, 1, &error), "*1099511627776*");
  ASSERT_REFUSED(warpsim_simulator_set(simulator, "threads", "0", &error), "threads is '0'*");
  ASSERT_REFUSED(warpsim_simulator_set(simulator, "cache", "hot", &error), "*hot*");
  g_assert_true(warpsim_workload_set(workload, "kernel", "absent", NULL));
  ASSERT_REFUSED(warpsim_run(simulator, gpu, workload, &error), "*probe.wsk*");
  g_assert_true(warpsim_gpu_set(gpu, "l2.fill", "33", NULL));
  ASSERT_REFUSED(warpsim_run(simulator, gpu, workload, &error), "l2.fill*power of two");
  warpsim_simulator_free(simulator);
}

static bool stop_at_once(double done G_GNUC_UNUSED, double total, void *seen) {
  *(double *)seen = total;
  return false;
}

static void test_sweep(void) {
  g_autofree char *path = scratch_file("chain.wsk", "repeat 1000\nFADD R1, R1, 1\nend", -1);
  const char *flags[][2] = {
      {"gpu", "toy"}, {"trace", path}, {"vary", "sm.alu_latency=4,8"}, {"no-cache", "true"}};
  WarpsimSweep *sweep = warpsim_sweep_new();
  for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
    warpsim_sweep_add(sweep, flags[i][0], flags[i][1]);
  WarpsimTable *table = warpsim_sweep_run(sweep, NULL);
  g_assert_cmpstr(warpsim_table_cell(table, 0, 3), ==, "cycles");
  g_assert_cmpfloat_with_epsilon(g_ascii_strtod(warpsim_table_cell(table, 2, 3), NULL), 8000, 50);
  g_assert_true(!warpsim_table_cell(table, 3, 0) && !warpsim_table_cell(table, 0, 1000));
  warpsim_table_free(table);
  double points = 0;
  warpsim_sweep_watch(sweep, stop_at_once, &points);
  ASSERT_REFUSED(warpsim_sweep_run(sweep, &error), "interrupted");
  g_assert_cmpfloat(points, ==, 2);
  warpsim_sweep_add(sweep, "tune", "perhaps");
  ASSERT_REFUSED(warpsim_sweep_run(sweep, &error), "tune is 'perhaps'*");
  warpsim_sweep_free(sweep);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/library/keys", test_keys);
  g_test_add_func("/library/counters", test_counters);
  g_test_add_func("/library/gemm", test_gemm);
  g_test_add_func("/library/scheduler", test_scheduler);
  g_test_add_func("/library/replacement", test_replacement);
  g_test_add_func("/library/sweep", test_sweep);
  g_test_add_func("/library/refusals", test_refusals);
  return g_test_run();
}
