#include "generators/gemm/choose.h"
#include "generators/gemm/cutlass_name.h"
#include "generators/gemm/generator.h"
#include "tests/fuzz/fuzz.h"

static void check_plan(const WsGemmPlan *plan) {
  g_autofree char *name = ws_gemm_kernel_name(plan);
  g_autoptr(GError) error = NULL;
  ws_gemm_parse_kernel_name(name, &(WsGemmProblem){0}, &(WsGemmDesign){0}, &error);
  g_assert_no_error(error);
  g_autoptr(WsKernel) kernel = ws_gemm_kernel(plan, NULL);
  g_assert_true(ws_launch_check(&kernel->launch, NULL));
  g_assert_true(ws_walk_cta(kernel, kernel->cta_count - 1, fuzz_check_record, NULL, NULL));
}

/* On a GPU of each tensor-core family, a CUTLASS name is either refused with a message, or gives a kernel
 * that is fit for the timing model and has a name that can be read again. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const names[] = {"a100", "h100", "b200", "rtx5090"};
  static WsGpu kept[G_N_ELEMENTS(names)];
  g_autofree char *name = g_strndup(size ? (const char *)data : "", size);
  WsGemmRequest request = {.problem = {.m = 160, .n = 96, .k = 256}};
  g_autoptr(GError) error = NULL;
  gboolean valid = ws_gemm_apply_options(&request, &(WsGemmOption){"kernel", name}, 1, NULL, &error);
  g_assert_true(valid == !error);
  for (size_t i = 0; valid && i < G_N_ELEMENTS(names); i++) {
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GArray) plans = ws_gemm_candidates(fuzz_gpu(&kept[i], names[i]), &request, 1, &refusal);
    g_assert_true(!plans != !refusal);
    if (plans)
      check_plan(&g_array_index(plans, WsGemmPlan, 0));
  }
  return 0;
}
