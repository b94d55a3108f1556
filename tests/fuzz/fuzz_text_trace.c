#include "tests/fuzz/fuzz.h"

/* Grouped, raw and .tracez. Threads change neither the kernel nor the message; they are slow to start, so few
 * inputs get them. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = fuzz_file(data, size), *alone = fuzz_trace_at(path, NULL);
  if (size % 32 == 0) {
    g_autofree char *shared = fuzz_trace_at(path, &(WsOpenOptions){.threads = 2});
    g_assert_cmpstr(shared, ==, alone);
  }
  unlink(path);
  return 0;
}
