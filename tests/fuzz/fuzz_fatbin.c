#define _GNU_SOURCE
#include "tests/fuzz/fuzz.h"
#include "tracer/device/code.h"

/* What a program hands to cuModuleLoadData is either refused with a message, or gives code. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const names[] = {"h100", "thor"};
  static WsGpu kept[G_N_ELEMENTS(names)];
  /* PTX would go to ptxas, which is not ours to test. */
  if (memmem(data, size, ".target", strlen(".target")))
    return 0;
  g_autoptr(GBytes) code = g_bytes_new_static(data, size);
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autoptr(WsWarnings) warnings = ws_warnings_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) cubin = ws_code_for_gpu(code, fuzz_gpu(&kept[i], names[i]), false, warnings, &error);
    g_assert_true(!cubin != !error);
  }
  return 0;
}
