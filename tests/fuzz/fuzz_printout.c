#include "generators/gemm/printout.h"
#include "tests/fuzz/fuzz.h"

/* What cutlass_profiler printed is either refused with a message, or gives requests. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = fuzz_file(data, size);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsPrintout) printout = ws_printout_read(path, &error);
  unlink(path);
  g_assert_true(!printout != !error);
  for (unsigned i = 0; printout && i < printout->gemms->len; i++) {
    const GArray *options = g_array_index(printout->gemms, WsProfiledGemm, i).options;
    g_autoptr(GError) refusal = NULL;
    gboolean valid =
        ws_gemm_apply_options(&(WsGemmRequest){0}, (const void *)options->data, options->len, NULL, &refusal);
    g_assert_true(valid == !refusal);
  }
  return 0;
}
