#include "hardware/accelsim/import.h"
#include "tests/fuzz/fuzz.h"

/* Options are either refused with a message, or give a config file that loads. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = fuzz_file(data, size);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsAccelsimOptions) options = ws_accelsim_options_new();
  g_autoptr(WsAccelsimImport) import =
      ws_accelsim_options_read(options, path, &error) ? ws_accelsim_import(options, NULL, &error) : NULL;
  g_assert_true(!import != !error);
  if (import) {
    FILE *file = fopen(path, "w");
    ws_accelsim_import_write(file, import);
    (void)fclose(file);
    WsGpu gpu;
    ws_gpu_load(&gpu, path, &error);
    g_assert_no_error(error);
  }
  unlink(path);
  return 0;
}
