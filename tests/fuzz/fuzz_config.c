#include "hardware/catalog.h"
#include "hardware/occupancy.h"
#include "hardware/power.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/libconfig_leaks.h"

static void check_values_read_back(const WsGpu *gpu, const WsGpu *before) {
  WS_FOR_EACH_KEY(key, NULL) {
    if (ws_config_get_number(key, gpu) == ws_config_get_number(key, before))
      continue;
    WsGpu copy = *before;
    g_autofree char *text = ws_config_get(key, gpu);
    g_assert_true(ws_config_set(key, &copy, text, NULL));
  }
}

static void use_gpu(WsGpu *gpu) {
  WsOccupancy occupancy;
  if (ws_occupancy(gpu, &(WsCtaNeeds){128, 32, 4096}, &occupancy, NULL))
    g_assert_cmpuint(occupancy.ctas, >, 0);
  g_assert_cmpuint(ws_resident_clusters(gpu, 1, 1), ==, gpu->sm.count);
  ws_gpu_set_power_mode(gpu, "15W", NULL);
}

/* The input is a config file, and its lines that start with "#!" are also given to --set. Either it is
 * refused with a message, or the GPU can be used and its values can be saved. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static WsGpu kept;
  const WsGpu *before = fuzz_gpu(&kept, "h100");
  WsGpu gpu = *before;
  g_autofree char *path = fuzz_file(data, size), *text = g_strndup(size ? (const char *)data : "", size);
  g_autofree char *catalog = ws_catalog_folder(NULL);
  g_autoptr(GError) error = NULL;
  gboolean valid = ws_config_read(&(WsConfigReader){ws_gpu_keys(NULL), catalog}, path, &gpu, &error);
  unlink(path);
  for (char *rest = text, *line = NULL; valid && (line = strsep(&rest, "\n"));)
    valid = !g_str_has_prefix(line, "#!") || ws_gpu_set(&gpu, line + 2, &error);
  valid = valid && ws_gpu_check(&gpu, &error);
  g_assert_true(valid == !error);
  if (valid) {
    check_values_read_back(&gpu, before);
    use_gpu(&gpu);
  }
  return 0;
}
