#include "report/gpus.h"

#include "base/json.h"
#include "hardware/catalog.h"
#include "hardware/peak.h"

#include <string.h>

#define KEY_WIDTH 28
#define GPUS_SCHEMA 1

void ws_print_gpu_list(FILE *out, const WsGpu *gpus, unsigned count) {
  fprintf(out, "%-19s %-6s %4s %5s %7s %6s %11s  %-8s  %-11s  %s\n", "GPU", "arch", "SMs", "MHz", "L2 MiB",
          "GB/s", "f16 TFLOP/s", "tensor", "validation", "description");
  for (const WsGpu *gpu = gpus; gpu < gpus + count; gpu++) {
    double rate = ws_family_rate(gpu, WS_FAMILY_ANY, WS_TYPE_F16, false);
    fprintf(out, "%-19s sm_%-3u %4u %5.0f %7.4g %6.0f %11.0f  %-8s  %-11s  %s\n", gpu->name, gpu->gpu.arch,
            gpu->sm.count, gpu->sm.clock_mhz, (double)gpu->l2.size / (1 << 20),
            ws_gpu_dram_bytes_per_second(gpu) / 1e9, ws_gpu_tflops(gpu, rate, ws_gpu_rated_clock_mhz(gpu)),
            ws_family_names[ws_best_family(gpu, WS_TYPE_F16)], gpu->gpu.validation, gpu->gpu.description);
  }
  fputs("\nTFLOP/s are dense, with f32 accumulators, at the data sheet's clock.\nAliases:", out);
  for (const WsGpuAlias *alias = ws_gpu_aliases; alias->alias; alias++)
    fprintf(out, " %s=%s", alias->alias, alias->gpu);
  fputc('\n', out);
}

static gboolean same_value(const WsConfigKey *key, const WsGpu *a, const WsGpu *b) {
  g_autofree char *text_a = ws_config_get(key, a), *text_b = ws_config_get(key, b);
  return g_str_equal(text_a, text_b);
}

static int column_width(const WsGpu *gpu) {
  size_t width = strlen(gpu->name);
  for (size_t i = 0; i < ws_gpu_schema.count; i++) {
    g_autofree char *text = ws_config_get(&ws_gpu_schema.keys[i], gpu);
    width = MAX(width, strlen(text));
  }
  return (int)width;
}

void ws_print_gpu_comparison(FILE *out, const WsGpu *gpus, unsigned count) {
  g_autofree int *widths = g_new0(int, count);
  fprintf(out, "%-*s", KEY_WIDTH, "key");
  for (unsigned i = 0; i < count; i++) {
    widths[i] = column_width(&gpus[i]);
    fprintf(out, "  %-*s", widths[i], gpus[i].name);
  }
  fputs("  unit\n", out);
  for (const WsConfigKey *key = ws_gpu_schema.keys; key < ws_gpu_schema.keys + ws_gpu_schema.count; key++) {
    gboolean same = TRUE;
    for (unsigned i = 1; i < count; i++)
      same = same && same_value(key, gpus, &gpus[i]);
    if (same)
      continue;
    fprintf(out, "%-*s", KEY_WIDTH, key->name);
    for (unsigned i = 0; i < count; i++) {
      g_autofree char *text = ws_config_get(key, &gpus[i]);
      fprintf(out, "  %-*s", widths[i], text);
    }
    fprintf(out, "  %s\n", key->unit);
  }
}

static void write_value(WsJson *json, const WsConfigKey *key, const WsGpu *gpu) {
  double number = ws_config_get_number(key, gpu);
  g_autofree char *text = ws_config_get(key, gpu);
  switch (key->type) {
  case WS_CONFIG_COUNT:
  case WS_CONFIG_BYTES: ws_json_count(json, key->name, (uint64_t)number); break;
  case WS_CONFIG_REAL: ws_json_real(json, key->name, number); break;
  case WS_CONFIG_FLAG: ws_json_bool(json, key->name, number != 0); break;
  default: ws_json_string(json, key->name, text); break;
  }
}

void ws_print_gpus_json(FILE *out, const WsGpu *gpus, unsigned count) {
  WsJson json = {.out = out};
  ws_json_begin_object(&json, NULL);
  ws_json_count(&json, "schema", GPUS_SCHEMA);
  ws_json_begin_array(&json, "gpus");
  for (const WsGpu *gpu = gpus; gpu < gpus + count; gpu++) {
    ws_json_begin_object(&json, NULL);
    ws_json_string(&json, "name", gpu->name);
    for (size_t i = 0; i < ws_gpu_schema.count; i++)
      write_value(&json, &ws_gpu_schema.keys[i], gpu);
    ws_json_end_object(&json);
  }
  ws_json_end_array(&json);
  ws_json_end_object(&json);
}

static char *libconfig_value(const WsConfigKey *key, const WsGpu *gpu) {
  g_autofree char *text = ws_config_get(key, gpu);
  if (key->type == WS_CONFIG_LIST)
    return g_strdup_printf("[%s]", text);
  if (key->type != WS_CONFIG_TEXT && key->type != WS_CONFIG_BYTES)
    return g_steal_pointer(&text);
  g_autoptr(GString) escaped = g_string_new(text);
  g_string_replace(escaped, "\\", "\\\\", 0);
  g_string_replace(escaped, "\"", "\\\"", 0);
  return g_strdup_printf("\"%s\"", escaped->str);
}

static int group_length(const WsConfigKey *key) {
  return (int)strcspn(key->name, ".");
}

static gboolean opens_group(const WsConfigKey *key) {
  return key == ws_gpu_schema.keys || strncmp(key[-1].name, key->name, group_length(key) + 1) != 0;
}

void ws_print_gpu(FILE *out, const WsGpu *gpu, const WsGpu *loaded, const WsKeyOrigin *origins) {
  for (size_t i = 0; i < ws_gpu_schema.count; i++) {
    const WsConfigKey *key = &ws_gpu_schema.keys[i];
    if (opens_group(key))
      fprintf(out, "%s%.*s = {\n", i ? "};\n\n" : "", group_length(key), key->name);
    g_autofree char *value = libconfig_value(key, gpu);
    g_autofree char *setting = g_strdup_printf("%s = %s;", key->name + group_length(key) + 1, value);
    g_autofree char *file = g_filename_display_basename(origins[i].path);
    if (same_value(key, gpu, loaded))
      fprintf(out, "  %-36s # %s [%s]\n", setting, origins[i].comment, file);
    else
      fprintf(out, "  %-36s # from --set\n", setting);
  }
  fputs("};\n", out);
}

void ws_print_key_reference(FILE *out) {
  fputs(
      "# Config keys\n\nGenerated by `warpsim gpus keys`. [config.md](config.md) describes the files; cycles "
      "are SM cycles unless the unit says otherwise.\n",
      out);
  for (const WsConfigKey *key = ws_gpu_schema.keys; key < ws_gpu_schema.keys + ws_gpu_schema.count; key++) {
    if (opens_group(key))
      fprintf(out, "\n## %.*s\n\n| key | unit | takes | meaning |\n|---|---|---|---|\n", group_length(key),
              key->name);
    g_autofree char *range = ws_config_describe_range(key);
    fprintf(out, "| `%s` | %s | %s | %s |\n", key->name, key->unit, range, key->help);
  }
}
