#include "tests/fuzz/fuzz.h"
#include "traces/written/script.h"

#define MAX_STEPS 2000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = g_utf8_make_valid(size ? (const char *)data : "", (gssize)size);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsScript) script = ws_script_parse("fuzz.wsk", text, NULL, &error);
  g_autoptr(WsKernel) kernel = script ? ws_script_record(script, MAX_STEPS, &error) : NULL;
  g_assert_true(!kernel != !error);
  for (uint64_t cta = 0; kernel && cta < kernel->cta_count; cta++)
    g_assert_true(ws_launch_check(&kernel->launch, NULL) &&
                  ws_walk_cta(kernel, cta, fuzz_check_record, NULL, NULL));
  return 0;
}
