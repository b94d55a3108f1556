#include "hardware/accelsim/import.h"
#include "tests/fuzz/fuzz.h"

static void check_config_loads(WsAccelsimOptions *options, const char *path) {
  g_autoptr(WsAccelsimImport) import = ws_accelsim_import(options, NULL, NULL);
  if (!import)
    return;
  FILE *file = fopen(path, "w");
  ws_accelsim_import_write(file, import);
  (void)fclose(file);
  WsGpu gpu;
  g_autoptr(GError) error = NULL;
  ws_gpu_load(&gpu, path, &error);
  g_assert_no_error(error);
}

/* Options are either refused with a message, or give a config file that loads. Loading takes far longer than
 * importing, so few inputs go that far. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static WsGpu kept;
  g_autofree char *path = fuzz_file(data, size);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsAccelsimOptions) options = ws_accelsim_options_new();
  g_autoptr(WsAccelsimImport) import =
      ws_accelsim_options_read(options, path, &error)
          ? ws_accelsim_import_onto(options, "a100", fuzz_gpu(&kept, "a100"), &error)
          : NULL;
  g_assert_true(!import != !error);
  if (import && size % 16 == 0)
    check_config_loads(options, path);
  unlink(path);
  return 0;
}
