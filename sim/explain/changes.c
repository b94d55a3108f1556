#include "sim/explain/changes.h"

#include "hardware/catalog.h"
#include "hardware/registry.h"
#include "sm_models/core/mma.h"

#define LISTED_KEYS 6
/* A unit that is less busy than this is not what a saturated one waits for. */
#define SLACK 0.5

/* The keys that set each unit's rate, and others that act only while it works. */
static const struct {
  const char *rates, *others;
} unit_keys[WS_UNIT_COUNT] = {
    [WS_UNIT_issue] = {"sm.schedulers"},
    [WS_UNIT_fp32] = {"sm.fp32_lanes"},
    [WS_UNIT_imad] = {"sm.imad_lanes"},
    [WS_UNIT_fp16] = {"sm.fp16_lanes sm.bf16_share", "sm.fp16_latency"},
    [WS_UNIT_alu] = {"sm.alu_lanes"},
    [WS_UNIT_fp64] = {"sm.fp64_lanes", "sm.fp64_latency"},
    [WS_UNIT_sfu] = {"sm.sfu_lanes", "sm.sfu_latency"},
    [WS_UNIT_uniform] = {"sm.uniform_interval", "sm.uniform_latency"},
    [WS_UNIT_branch] = {"sm.branch_interval"},
    [WS_UNIT_tensor] = {"mma.*_rate wgmma.f16_rate tcgen05.f16_rate", "mma.* wgmma.* tcgen05.* power.fma_pj"},
    [WS_UNIT_lsu] = {"sm.memory_interval", "sm.memory_queue sm.source_latency"},
    [WS_UNIT_tags] = {"l1.tags_per_cycle",
                      "l1.ways l1.replacement l1.bypass l1.prefetcher l1.latency l1.misses l1.write*"},
    [WS_UNIT_shared] = {"shared.banks", "shared.latency"},
    [WS_UNIT_tma] = {"tma.line_interval tma.unaligned_bytes", "tma.*"},
    [WS_UNIT_tmem] = {"tmem.*_bytes", "tmem.*"},
    [WS_UNIT_sm_read] = {"noc.sm_read_bytes"},
    [WS_UNIT_sm_write] = {"noc.sm_write_bytes", "noc.partial_sector_cost"},
    [WS_UNIT_gpc_read] = {"noc.gpc_read_bytes"},
    [WS_UNIT_gpc_write] = {"noc.gpc_write_bytes"},
    [WS_UNIT_l2] = {"l2.slices l2.slice_bytes"},
    [WS_UNIT_l2_write] = {"l2.slices l2.slice_bytes", "l2.write_through l2.dirty_share l2.partial_share"},
    [WS_UNIT_fabric] = {"l2.fabric_bytes", "l2.fabric_latency noc.topology"},
    [WS_UNIT_dram] = {"dram.channels dram.channel_bits dram.clock_mhz dram.transfers_per_clock",
                      "dram.*_ns dram.queue dram.scheduler dram.page_policy dram.hash dram.row_size"},
    [WS_UNIT_l2_atomic] = {"l2.*atomic_*"},
    [WS_UNIT_dram_activate] = {"dram.activate_interval_ns"},
    [WS_UNIT_dram_bank] = {"dram.banks dram.row_cycle_ns"},
    [WS_UNIT_texture] = {"l1.texture_interval", "l1.texture_latency l1.filter_latency"},
    [WS_UNIT_host_read] = {"host_link.to_gpu_rate"},
    [WS_UNIT_host_write] = {"host_link.to_host_rate host_link.request_ns"},
    [WS_UNIT_dram_bank_group] = {"dram.bank_groups dram.bank_group_interval"},
    [WS_UNIT_mma_issue] = {"mma.min_interval"},
    [WS_UNIT_mio_bus] = {"sm.sub_core_memory_interval sm.*_wavefronts"},
    [WS_UNIT_barrier] = {"sm.barrier_interval", "sm.barrier_latency"},
    [WS_UNIT_constant] = {"fetch.constant_interval"},
    [WS_UNIT_tma_start] = {"tma.interval"},
    [WS_UNIT_warp_launch] = {"launch.warp_interval"},
    [WS_UNIT_dispatch] = {"launch.cta_interval"},
    [WS_UNIT_l1_misses] = {"l1.misses"},
    [WS_UNIT_l1_writes] = {"l1.writes"},
    [WS_UNIT_tma_lines] = {"tma.lines_in_flight"},
    [WS_UNIT_l2_misses] = {"l2.misses"},
};

static bool matches(const char *patterns, const char *key) {
  g_auto(GStrv) each = g_strsplit(patterns ? patterns : "", " ", -1);
  for (char **pattern = each; *pattern; pattern++)
    if (g_pattern_match_simple(*pattern, key))
      return true;
  return false;
}

char *ws_describe_limit(WsUnit unit, double utilisation) {
  return g_strdup_printf("%s, %.0f%% busy (%s)", ws_unit_help[unit], 100 * MIN(utilisation, 1),
                         unit_keys[unit].rates);
}

static double busy(const WsResult *result, WsUnit unit) {
  return ws_unit_load(&result->gpu, &result->total, unit);
}

/* The busiest of the units whose rate the key sets, or else that it acts on; WS_UNIT_COUNT if there is none.
 */
static WsUnit unit_of(const WsResult *result, const char *key, bool rates) {
  WsUnit found = WS_UNIT_COUNT;
  for (WsUnit unit = 0; unit < WS_UNIT_COUNT; unit++)
    if (matches(rates ? unit_keys[unit].rates : unit_keys[unit].others, key) &&
        (found == WS_UNIT_COUNT || busy(result, unit) > busy(result, found)))
      found = unit;
  return found;
}

static bool uses_rate(const WsUses *uses, const char *key) {
  for (WsType type = 0; type < WS_TYPE_COUNT; type++)
    for (unsigned half = 0; half < 2; half++)
      if (uses->mma[type][half] && g_strcmp0(ws_mma_rate_key(type, half), key) == 0)
        return true;
  return false;
}

/* Why the key is not read at all, or NULL. */
static const char *reason_unread(const WsResult *result, const char *key) {
  const WsGpu *gpu = &result->gpu;
  const WsUses *uses = &result->uses;
  const WsCounters *counters = &result->total.counters;
  bool copies = result->to_gpu.count || result->to_host.count, is_switch = matches("*.enabled", key);
  const struct {
    const char *keys;
    bool unread;
    const char *reason;
  } rules[] = {
      {"wgmma.*", !gpu->wgmma.enabled && !is_switch, "wgmma.enabled is false"},
      {"tcgen05.* tmem.*", !gpu->tcgen05.enabled && !is_switch, "tcgen05.enabled is false"},
      {"dram.type dram.capacity power.calibrated power.modes", true, "no timing depends on it"},
      {"dram.page_size", g_ascii_strcasecmp(gpu->dram.placement, "interleaved") == 0,
       "dram.placement is \"interleaved\""},
      {"noc.topology", gpu->l2.partitions <= 2, "one or two l2.partitions are linked alike in any topology"},
      {"sm.alu_latency sm.fp16_latency sm.predicate_latency sm.uniform_latency", !uses->scoreboard,
       "the compiler's control bits hold these latencies; sm.control_bits=false ignores them"},
      {"sm.control_bits", !uses->control_bits, "this workload has no control bits"},
      {"gpc.singletons", !uses->wide_clusters, "this workload has no cluster of over two CTAs"},
      {"launch.max_kernels", result->kernel_count == 1, "this workload has one kernel"},
      {"mma.*_rate", !gpu->mma.same_cores && !uses_rate(uses, key),
       "this workload has no mma.sync of that type"},
      {"mma.sparse_speedup", !uses->sparse_mma, "this workload has no sparse mma.sync"},
      {"mma.same_cores", !counters->tensor_operand_wavefronts, "this workload has no wgmma or tcgen05"},
      {"host_link.latency_ns", !uses->host_memory, "no kernel reaches the host's memory"},
      {"host_link.copy_ns", !copies, "this workload copies nothing to or from the host"},
      {"host_link.shares_memory", !copies && !uses->host_memory,
       "this workload does not use the host's memory"}};
  for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
    if (rules[i].unread && matches(rules[i].keys, key))
      return rules[i].reason;
  return NULL;
}

static void explain_key(WsResult *result, const WsConfigKey *key) {
  const WsMechanism *owner = ws_unselected_owner(&result->gpu, key);
  const char *reason = reason_unread(result, key->name);
  WsUnit rate = unit_of(result, key->name, true), busiest = ws_busiest_unit(&result->gpu, &result->total);
  WsUnit unit = rate < WS_UNIT_COUNT ? rate : unit_of(result, key->name, false);
  if (owner) {
    ws_warn(result->warnings, "%s has no effect: it belongs to the mechanism \"%s\", which is not selected",
            key->name, owner->name);
  } else if (reason) {
    ws_warn(result->warnings, "%s has no effect: %s", key->name, reason);
  } else if (unit < WS_UNIT_COUNT && !ws_unit_ticks(result->total.counters.busy_ticks, unit)) {
    bool is_limit = unit >= WS_FIRST_QUEUE_UNIT || unit == WS_UNIT_mma_issue;
    ws_warn(result->warnings,
            is_limit ? "%s limits nothing at this value: this workload never waits for the %s"
                     : "%s has no effect: this workload does not use the %s",
            key->name, ws_unit_help[unit]);
  } else if (rate < WS_UNIT_COUNT && busy(result, busiest) >= WS_SATURATED &&
             !matches(unit_keys[busiest].rates, key->name) &&
             (busy(result, rate) < SLACK || busiest == WS_UNIT_mma_issue)) {
    g_autofree char *limit = ws_describe_limit(busiest, busy(result, busiest));
    ws_warn(result->warnings, "%s is capped by another limit: %s", key->name, limit);
  }
}

/* A lower clock or another power limit is a way to run the same GPU. */
static bool differs(const WsConfigKey *key, const WsGpu *gpu, const WsGpu *shipped) {
  if (key->offset == offsetof(WsGpu, sm.clock_mhz))
    return gpu->sm.clock_mhz > shipped->sm.clock_mhz;
  g_autofree char *own = ws_config_get(key, gpu), *other = ws_config_get(key, shipped);
  return g_ascii_strcasecmp(own, other) != 0 &&
         !matches("gpu.description gpu.validation power.limit_w power.rated_clock_mhz", key->name);
}

/* The keys in which the GPU differs from the shipped one of its name, or else from the most similar. */
static GPtrArray *changed_keys(const WsGpu *gpu, WsGpu *nearest) {
  g_autofree char *folder = ws_catalog_folder(NULL);
  g_auto(GStrv) names = folder ? ws_catalog_names(folder) : NULL;
  bool is_shipped = names && g_strv_contains((const char *const *)names, gpu->name);
  GPtrArray *fewest = NULL;
  for (char **name = names; name && *name; name++) {
    WsGpu shipped;
    if ((is_shipped && !g_str_equal(*name, gpu->name)) ||
        !ws_gpu_load_with(&shipped, gpu->registry, *name, NULL, NULL))
      continue;
    GPtrArray *keys = g_ptr_array_new();
    WS_FOR_EACH_KEY(key, gpu)
      if (differs(key, gpu, &shipped))
        g_ptr_array_add(keys, (gpointer)key);
    bool nearer = !fewest || keys->len < fewest->len;
    g_autoptr(GPtrArray) other = nearer ? fewest : keys;
    if (nearer) {
      fewest = keys;
      *nearest = shipped;
    }
  }
  return fewest;
}

static void note_validation(WsResult *result) {
  const char *validation = result->gpu.gpu.validation;
  if (g_ascii_strcasecmp(validation, "published") == 0)
    ws_warn(result->warnings, "%s was checked only against timings that others have published",
            result->gpu.name);
  else if (g_ascii_strcasecmp(validation, "measured") != 0)
    ws_warn(result->warnings, "%s has not been validated against hardware", result->gpu.name);
}

void ws_explain_changes(WsResult *result) {
  note_validation(result);
  WsGpu shipped;
  g_autoptr(GPtrArray) keys = changed_keys(&result->gpu, &shipped);
  if (!keys || !keys->len)
    return;
  g_autoptr(GString) list = g_string_new(NULL);
  for (unsigned i = 0; i < MIN(keys->len, LISTED_KEYS); i++)
    g_string_append_printf(list, "%s%s", i ? ", " : "", ((const WsConfigKey *)keys->pdata[i])->name);
  if (keys->len > LISTED_KEYS)
    g_string_append_printf(list, " and %u more", keys->len - LISTED_KEYS);
  ws_warn(result->warnings,
          "the config was changed from %s's in %s, so this result is not validated against hardware",
          shipped.name, list->str);
  g_strlcpy(result->gpu.gpu.validation, "unvalidated", sizeof result->gpu.gpu.validation);
  /* So many changes make another GPU, not a question about a key. */
  for (unsigned i = 0; i < keys->len && keys->len <= 4 * LISTED_KEYS; i++)
    explain_key(result, keys->pdata[i]);
}
