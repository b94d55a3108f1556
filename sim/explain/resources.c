#include "sim/explain/resources.h"

static const struct {
  const char *name;
  const char *doubled, *halved; /* keys */
  const char *needs;            /* a key that is true where the GPU has it */
} resources[] = {
    {"nothing", ""},
    {"SMs", "sm.count gpc.sizes"},
    {"SM clock", "sm.clock_mhz"},
    {"resident warps and registers", "sm.max_warps sm.max_ctas sm.registers"},
    {"arithmetic lanes", "sm.fp32_lanes sm.imad_lanes sm.fp16_lanes sm.alu_lanes sm.fp64_lanes sm.sfu_lanes"},
    {"tensor rate",
     "mma.f16_rate mma.f16_half_rate mma.tf32_rate mma.f64_rate mma.s8_rate mma.s4_rate mma.b1_rate "
     "mma.fp8_rate mma.fp8_half_rate mma.mxfp8_rate mma.fp4_rate wgmma.f16_rate tcgen05.f16_rate",
     "mma.min_interval", "mma.enabled"},
    {"load/store rate", "l1.tags_per_cycle", "sm.memory_interval sm.sub_core_memory_interval"},
    {"shared memory banks", "shared.banks"},
    {"L1 and shared memory size", "l1.size shared.carveouts"},
    {"requests in flight", "l1.misses l1.writes tma.lines_in_flight"},
    {"TMA rate", "", "tma.line_interval tma.interval", "tma.enabled"},
    {"TMEM size", "tmem.columns", NULL, "tcgen05.enabled"},
    {"TMEM bandwidth", "tmem.load_bytes tmem.store_bytes tmem.copy_bytes", NULL, "tcgen05.enabled"},
    {"interconnect bandwidth", "noc.sm_read_bytes noc.sm_write_bytes noc.gpc_read_bytes noc.gpc_write_bytes"},
    {"L2 size", "l2.size"},
    {"L2 bandwidth", "l2.slice_bytes l2.fabric_bytes", "l2.atomic_interval"},
    {"DRAM bandwidth", "dram.channels"},
    {"memory latency (halved)", "", "noc.latency l2.latency l2.fabric_latency dram.latency_ns"},
    {"launch cost (halved)", "", "launch.cold_ns launch.back_to_back_ns launch.cta_interval"},
};

const unsigned ws_resource_count = G_N_ELEMENTS(resources);

const char *ws_resource_name(unsigned resource) {
  return resources[resource].name;
}

bool ws_resource_exists(unsigned resource, const WsGpu *gpu) {
  const char *needs = resources[resource].needs;
  return !needs || ws_config_get_number(ws_config_find(ws_gpu_keys(gpu), needs, NULL), gpu) != 0;
}

static gboolean scale(WsGpu *gpu, const char *names, bool halve, GError **error) {
  g_auto(GStrv) split = g_strsplit(names ? names : "", " ", -1);
  for (char **name = split; *name; name++) {
    const WsConfigKey *key = ws_config_find(ws_gpu_keys(gpu), *name, error);
    if (key && halve && ws_config_get_number(key, gpu) / 2 < key->minimum)
      continue;
    if (!key || !ws_config_set_or_scale(key, gpu, halve ? "0.5x" : "2x", error))
      return FALSE;
  }
  return TRUE;
}

gboolean ws_resource_double(unsigned resource, WsGpu *gpu, GError **error) {
  return scale(gpu, resources[resource].doubled, false, error) &&
         scale(gpu, resources[resource].halved, true, error);
}

gboolean ws_resources_double(const char *names, WsGpu *gpu, GError **error) {
  g_auto(GStrv) split = g_strsplit(names, ",", -1);
  for (char **name = split; *name; name++) {
    unsigned resource = 0;
    while (resource < ws_resource_count && !g_str_has_prefix(resources[resource].name, *name))
      resource++;
    if (!(resource < ws_resource_count ? ws_resource_double(resource, gpu, error)
                                       : scale(gpu, *name + (**name == '/'), **name == '/', error)))
      return FALSE;
  }
  return TRUE;
}
