#include "tests/builder.h"
#include "tests/fuzz/fuzz.h"
#include "traces/written/script.h"

#define MAX_STEPS 2000

static void simulate(WsKernel *kernel) {
  static WsGpu gpu;
  if (!*gpu.name)
    gpu = test_gpu("sm.count=1 l2.size=64KiB l2.slices=2 dram.channels=2 tcgen05.enabled=true");
  g_autoptr(GError) error = NULL;
  g_autoptr(WsResult) result = try_run(&gpu, kernel, (WsRunOptions){0}, &error);
  g_assert_true(!result != !error);
}

/* A hand-written kernel is refused with a message, or is fit for the timing model and comes to an end there.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = g_utf8_make_valid(size ? (const char *)data : "", (gssize)size);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsScript) script = ws_script_parse("fuzz.wsk", text, NULL, &error);
  g_autoptr(WsKernel) kernel = script ? ws_script_record(script, MAX_STEPS, &error) : NULL;
  g_assert_true(!kernel != !error);
  for (uint64_t cta = 0; kernel && cta < kernel->cta_count; cta++)
    g_assert_true(ws_launch_check(&kernel->launch, NULL) &&
                  ws_walk_cta(kernel, cta, fuzz_check_record, NULL, NULL));
  if (kernel && size % 4 == 0)
    simulate(kernel);
  return 0;
}
