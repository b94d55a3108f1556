#include "base/error.h"
#include "hardware/catalog.h"
#include "hardware/occupancy.h"
#include "tests/scratch.h"

#include <glib/gstdio.h>
#include <string.h>

static WsGpu load(const char *name) {
  WsGpu gpu;
  g_autoptr(GError) error = NULL;
  ws_gpu_load(&gpu, name, &error);
  g_assert_no_error(error);
  return gpu;
}

static char *write_config(const char *name, const char *text) {
  return scratch_file(name, text, -1);
}

static void assert_refused(const char *text, const char *pattern) {
  WsGpu gpu;
  g_autoptr(GError) error = NULL;
  g_autofree char *path = write_config("bad.cfg", text);
  g_assert_false(ws_gpu_load(&gpu, path, &error));
  if (!g_pattern_match_simple(pattern, error->message))
    g_error("'%s' does not match '%s'", error->message, pattern);
}

static void test_every_value_has_a_source(void) {
  g_autofree char *folder = ws_catalog_folder(NULL);
  g_auto(GStrv) names = ws_catalog_names(folder);
  g_assert_true(g_strv_contains((const char *const *)names, "h100"));
  for (char **name = names; *name; name++) {
    WsGpu gpu;
    g_autoptr(GArray) origins = NULL;
    g_autoptr(GError) error = NULL;
    ws_gpu_load_with(&gpu, NULL, *name, &origins, &error);
    g_assert_no_error(error);
    for (unsigned i = 0; i < origins->len; i++) {
      const WsKeyOrigin *origin = &g_array_index(origins, WsKeyOrigin, i);
      if (!g_regex_match_simple("^(documented|measured|fitted|assumed): \\S", origin->comment, 0, 0))
        g_error("%s:%u: the value has no source", origin->path, origin->line);
    }
  }
}

static void test_values_read_back(void) {
  WsGpu gpu = load("SM90a"), copy = load("h200");
  for (size_t i = 0; i < ws_gpu_keys(NULL)->count; i++) {
    const WsConfigKey *key = &ws_gpu_keys(NULL)->keys[i];
    g_autofree char *text = ws_config_get(key, &gpu);
    g_assert_true(ws_config_set(key, &copy, text, NULL));
    g_autofree char *again = ws_config_get(key, &copy);
    g_assert_cmpstr(again, ==, text);
  }
  g_assert_cmpuint(copy.l2.size, ==, 50 << 20);
}

static void test_user_file(void) {
  g_autofree char *path = write_config("h100.cfg", "\xef\xbb\xbfinherit = \"h100\";\r\n"
                                                   "l2 = { size = \"1.5 MB\"; };\r\n"
                                                   "dram = { capacity = 85899345921; }; # no newline");
  WsGpu gpu = load(path);
  g_assert_cmpuint(gpu.sm.count, ==, 132);
  g_assert_cmpuint(gpu.l2.size, ==, 3 << 19);
  g_assert_cmpuint(gpu.dram.capacity, ==, 85899345921);
}

static void test_bad_files(void) {
  assert_refused("\nl2 = { sise = 4; };", "*bad.cfg:2: unknown key 'l2.sise'*'l2.size'*");
  assert_refused("sm = {\n count = 0; };", "*bad.cfg:2: sm.count is '0'*from 1 to*");
  assert_refused("sm = { count = 4294967297; };", "*bad.cfg:1: sm.count is '4294967297'*");
  assert_refused("sm = { count = 1.5; };", "*whole number*");
  assert_refused("sm = { clock_mhz = \"nan\"; };", "*sm.clock_mhz*");
  assert_refused("\n\nsm.count = 4;", "*bad.cfg:3: syntax error*");
  assert_refused("inherit = \"nothing\";", "*bad.cfg:1: cannot inherit*");
  assert_refused("@include \".\"", "*bad.cfg:1: use inherit*");
  assert_refused("inherit = \"h100\";\nl2 = { slices = 3; };", "*bad.cfg:2: l2.slices*multiple*");
  g_autofree char *other = write_config("other.cfg", "inherit = \"bad\";");
  assert_refused("inherit = \"other\";", "*levels of inherit*");
}

static void test_gpc_sizes(void) {
  WsGpu gpu = load("h100");
  g_assert_cmpuint(ws_resident_clusters(&gpu, 1, 8), ==, 15);
  g_assert_cmpuint(ws_resident_clusters(&gpu, 1, 2), ==, 66);
  for (gpu.sm.count = 1; gpu.sm.count <= 1000; gpu.sm.count++) {
    g_autoptr(GArray) sizes = ws_gpu_gpc_sizes(&gpu);
    uint32_t total = 0;
    for (unsigned i = 0; i < sizes->len; i++) {
      g_assert_cmpuint(g_array_index(sizes, uint32_t, i), >, 0);
      total += g_array_index(sizes, uint32_t, i);
    }
    g_assert_cmpuint(total, ==, gpu.sm.count);
  }
}

/* The carve-outs are those that Nsight Compute showed on an H100. */
static void test_occupancy(void) {
  static const struct {
    WsCtaNeeds needs;
    uint32_t ctas, carveout_kib;
  } cases[] = {
      {{32, 16, 0}, 32, 32},       {{256, 16, 0}, 8, 32},       {{256, 28, 4224}, 8, 100},
      {{256, 32, 2048}, 8, 64},    {{128, 228, 65536}, 2, 132}, {{256, 226, 73728}, 1, 100},
      {{128, 255, 81920}, 2, 164},
  };
  WsGpu gpu = load("h100");
  WsOccupancy occupancy;
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_assert_true(ws_occupancy(&gpu, &cases[i].needs, &occupancy, NULL));
    g_assert_cmpuint(occupancy.ctas, ==, cases[i].ctas);
    g_assert_cmpuint(occupancy.carveout_bytes / 1024, ==, cases[i].carveout_kib);
  }
  g_autoptr(GError) error = NULL;
  g_assert_false(ws_occupancy(&gpu, &(WsCtaNeeds){1024, 128, 0}, &occupancy, &error));
  g_assert_nonnull(strstr(error->message, "sm.registers"));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/config/every-value-has-a-source", test_every_value_has_a_source);
  g_test_add_func("/config/values-read-back", test_values_read_back);
  g_test_add_func("/config/user-file", test_user_file);
  g_test_add_func("/config/bad-files", test_bad_files);
  g_test_add_func("/config/gpc-sizes", test_gpc_sizes);
  g_test_add_func("/config/occupancy", test_occupancy);
  return g_test_run();
}
