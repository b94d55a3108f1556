/* The released C API. A function whose type has changed fails the compilation. */
#include <dlfcn.h>
#include <glib.h>
#include <warpsim/warpsim.h>

typedef unsigned PickWarp(const WarpsimWarps *, void *);
typedef void LineInserted(WarpsimSet *, unsigned, bool, void *);
typedef void LineHit(WarpsimSet *, unsigned, void *);
typedef unsigned PickVictim(WarpsimSet *, void *);

// NOLINTNEXTLINE(bugprone-macro-parentheses): `result` is a type
#define RELEASED(result, name, ...) _Generic(name, result(*)(__VA_ARGS__) : #name),

// clang-format off
static const char *const functions[] = {
  RELEASED(const char *, warpsim_version, void)
  RELEASED(const char *, warpsim_error_message, const WarpsimError *)
  RELEASED(void, warpsim_error_free, WarpsimError *)
  RELEASED(WarpsimGpu *, warpsim_gpu_load, const char *, WarpsimError **)
  RELEASED(void, warpsim_gpu_free, WarpsimGpu *)
  RELEASED(bool, warpsim_gpu_set, WarpsimGpu *, const char *, const char *, WarpsimError **)
  RELEASED(bool, warpsim_gpu_get, const WarpsimGpu *, const char *, double *, WarpsimError **)
  RELEASED(char *, warpsim_gpu_get_text, const WarpsimGpu *, const char *, WarpsimError **)
  RELEASED(const char *, warpsim_gpu_key, size_t)
  RELEASED(WarpsimWorkload *, warpsim_trace_open, const char *, WarpsimError **)
  RELEASED(WarpsimWorkload *, warpsim_gemm_new, uint64_t, uint64_t, uint64_t, WarpsimError **)
  RELEASED(void, warpsim_workload_free, WarpsimWorkload *)
  RELEASED(bool, warpsim_workload_set, WarpsimWorkload *, const char *, const char *, WarpsimError **)
  RELEASED(WarpsimSimulator *, warpsim_simulator_new, void)
  RELEASED(void, warpsim_simulator_free, WarpsimSimulator *)
  RELEASED(bool, warpsim_simulator_set, WarpsimSimulator *, const char *, const char *, WarpsimError **)
  RELEASED(uint64_t, warpsim_warps_ready, const WarpsimWarps *)
  RELEASED(unsigned, warpsim_warps_last, const WarpsimWarps *)
  RELEASED(bool, warpsim_warps_last_yielded, const WarpsimWarps *)
  RELEASED(uint64_t, warpsim_warps_arrival, const WarpsimWarps *, unsigned)
  RELEASED(void, warpsim_simulator_add_scheduler, WarpsimSimulator *, const char *, PickWarp *, void *)
  RELEASED(unsigned, warpsim_set_ways, const WarpsimSet *)
  RELEASED(uint32_t *, warpsim_set_words, WarpsimSet *)
  RELEASED(uint32_t, warpsim_set_clock, const WarpsimSet *)
  RELEASED(void, warpsim_simulator_add_replacement, WarpsimSimulator *, const char *, LineInserted *, LineHit *, PickVictim *, void *)
  RELEASED(WarpsimResult *, warpsim_run, const WarpsimSimulator *, const WarpsimGpu *, const WarpsimWorkload *, WarpsimError **)
  RELEASED(void, warpsim_result_free, WarpsimResult *)
  RELEASED(bool, warpsim_result_get, const WarpsimResult *, const char *, double *, WarpsimError **)
  RELEASED(const char *, warpsim_result_counter, const WarpsimResult *, size_t)
  RELEASED(const char *, warpsim_result_kernel_name, const WarpsimResult *, size_t)
  RELEASED(bool, warpsim_result_kernel_get, const WarpsimResult *, size_t, const char *, double *, WarpsimError **)
  RELEASED(const char *, warpsim_result_warning, const WarpsimResult *, size_t)
  RELEASED(bool, warpsim_result_write_json, const WarpsimResult *, FILE *, WarpsimError **)
};
// clang-format on

static void test_functions_are_exported(void) {
  void *program = dlopen(NULL, RTLD_NOW);
  for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
    if (!dlsym(program, functions[i]))
      g_error("libwarpsim no longer exports %s", functions[i]);
}

/* One of each kind. The rest are keys of the JSON, which test_commands.py holds. */
static void test_counter_names(void) {
  static const char *const names[] = {"cycles",          "time_us",     "clock_mhz",         "sampled",
                                      "dram_read_bytes", "stall_wait",  "l1_read_hits",      "util_dram",
                                      "tflops",          "peak_tflops", "advertised_tflops", "energy_j",
                                      "power_w"};
  WarpsimGpu *gpu = warpsim_gpu_load("toy", NULL);
  WarpsimWorkload *gemm = warpsim_gemm_new(64, 64, 64, NULL);
  WarpsimResult *result = warpsim_run(NULL, gpu, gemm, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    g_assert_true(warpsim_result_get(result, names[i], &(double){0}, NULL));
  warpsim_result_free(result);
  warpsim_workload_free(gemm);
  warpsim_gpu_free(gpu);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/released/functions-are-exported", test_functions_are_exported);
  g_test_add_func("/released/counter-names", test_counter_names);
  return g_test_run();
}
