/* How much L2 does a GEMM need? Builds one, and runs it on a GPU whose L2 keeps doubling.
 *
 *   cc gemm_l2_size.c $(pkg-config --cflags --libs warpsim) && ./a.out [GPU] */
#include <warpsim/warpsim.h>

static bool run_with_l2(WarpsimGpu *gpu, const WarpsimWorkload *gemm, const char *size,
                        WarpsimError **error) {
  WarpsimResult *result =
      warpsim_gpu_set(gpu, "l2.size", size, error) ? warpsim_run(NULL, gpu, gemm, error) : NULL;
  double tflops = 0, bytes = 0;
  bool done = result && warpsim_result_get(result, "tflops", &tflops, error) &&
              warpsim_result_get(result, "dram_read_bytes", &bytes, error);
  if (done)
    printf("L2 of %s: %.1f TFLOP/s, %.2f MB read from DRAM\n", size, tflops, bytes / 1e6);
  for (size_t i = 0; done && warpsim_result_warning(result, i); i++)
    fprintf(stderr, "  warning: %s\n", warpsim_result_warning(result, i));
  warpsim_result_free(result);
  return done;
}

int main(int argc, char **argv) {
  static const char *const sizes[] = {"2MiB", "4MiB", "8MiB", "16MiB"};
  WarpsimError *error = NULL;
  WarpsimGpu *gpu = warpsim_gpu_load(argc > 1 ? argv[1] : "h100", &error);
  WarpsimWorkload *gemm = gpu ? warpsim_gemm_new(1024, 1024, 512, &error) : NULL;
  bool done = gemm && warpsim_workload_set(gemm, "type", "bf16", &error);
  for (size_t i = 0; done && i < sizeof sizes / sizeof *sizes; i++)
    done = run_with_l2(gpu, gemm, sizes[i], &error);
  if (!done)
    fprintf(stderr, "%s\n", warpsim_error_message(error));
  warpsim_error_free(error);
  warpsim_workload_free(gemm);
  warpsim_gpu_free(gpu);
  return !done;
}
