/* The rules between keys. Each message names the keys it is about. */
#include "base/error.h"
#include "hardware/gpu.h"

#include <string.h>

#define LINE_BYTES 128
#define WARPS_PER_SCHEDULER 64

static gboolean one_of(const char *key, const char *value, const char *choices, GError **error) {
  g_auto(GStrv) names = g_strsplit(choices, ", ", -1);
  return g_strv_contains((const char *const *)names, value) ||
         ws_fail(error, WS_ERROR_INPUT, "%s is '%s', but must be one of: %s", key, value, choices);
}

static gboolean power_of_two(const char *key, uint64_t value, GError **error) {
  return (value & (value - 1)) == 0 ||
         ws_fail(error, WS_ERROR_INPUT, "%s is %" G_GUINT64_FORMAT ", but must be a power of two", key,
                 (guint64)value);
}

static gboolean splits_into_partitions(const WsGpu *gpu, const char *key, uint32_t value, GError **error) {
  return value % gpu->l2.partitions == 0 ||
         ws_fail(error, WS_ERROR_INPUT, "%s is %u, but must be a multiple of l2.partitions (%u)", key, value,
                 gpu->l2.partitions);
}

static gboolean check_sm(const WsGpu *gpu, GError **error) {
  if (gpu->sm.max_warps > WARPS_PER_SCHEDULER * gpu->sm.schedulers)
    return ws_fail(error, WS_ERROR_INPUT, "sm.max_warps is %u, but %u sm.schedulers hold at most %u",
                   gpu->sm.max_warps, gpu->sm.schedulers, WARPS_PER_SCHEDULER * gpu->sm.schedulers);
  const WsConfigLIST *carveouts = &gpu->shared.carveouts;
  for (uint32_t i = 1; i < carveouts->count; i++)
    if (carveouts->items[i] <= carveouts->items[i - 1])
      return ws_fail(error, WS_ERROR_INPUT, "shared.carveouts must be in ascending order");
  uint32_t largest = carveouts->items[carveouts->count - 1];
  if ((uint64_t)largest * 1024 > gpu->l1.size)
    return ws_fail(error, WS_ERROR_INPUT,
                   "shared.carveouts goes up to %u KiB, more than l1.size (%u KiB); change them together",
                   largest, (unsigned)(gpu->l1.size / 1024));
  return TRUE;
}

static gboolean check_memory(const WsGpu *gpu, GError **error) {
  if (gpu->l2.size < (uint64_t)gpu->l2.slices * gpu->l2.ways * LINE_BYTES)
    return ws_fail(error, WS_ERROR_INPUT,
                   "l2.size is too small for l2.slices (%u) of l2.ways (%u) lines each", gpu->l2.slices,
                   gpu->l2.ways);
  if (gpu->dram.refresh_ns >= gpu->dram.refresh_interval_ns)
    return ws_fail(error, WS_ERROR_INPUT, "dram.refresh_ns must be less than dram.refresh_interval_ns");
  return splits_into_partitions(gpu, "l2.slices", gpu->l2.slices, error) &&
         splits_into_partitions(gpu, "dram.channels", gpu->dram.channels, error) &&
         power_of_two("l2.interleave", gpu->l2.interleave, error) &&
         power_of_two("dram.page_size", gpu->dram.page_size, error) &&
         power_of_two("gpc.constant_fill", gpu->gpc.constant_fill, error) &&
         power_of_two("l2.fill", gpu->l2.fill, error) &&
         one_of("l2.insertion", gpu->l2.insertion, "mru, lru, bimodal", error);
}

static gboolean check_power(const WsGpu *gpu, GError **error) {
  const WsConfigLIST *clocks = &gpu->power.curve_mhz, *volts = &gpu->power.curve_mv;
  if (clocks->count != volts->count)
    return ws_fail(error, WS_ERROR_INPUT, "power.curve_mhz has %u points and power.curve_mv %u",
                   clocks->count, volts->count);
  for (uint32_t i = 1; i < clocks->count; i++)
    if (clocks->items[i] <= clocks->items[i - 1] || volts->items[i] < volts->items[i - 1])
      return ws_fail(error, WS_ERROR_INPUT, "power.curve_mhz and power.curve_mv must be in ascending order");
  return TRUE;
}

gboolean ws_gpu_check(const WsGpu *gpu, GError **error) {
  return one_of("gpu.validation", gpu->gpu.validation, "measured, published, unvalidated", error) &&
         check_sm(gpu, error) && check_memory(gpu, error) && check_power(gpu, error);
}
