/* A missing option reads as NAN, which spreads through the arithmetic; a key whose value is NAN stays as it
 * is. */
#include "hardware/accelsim/mapping.h"

#include "base/error.h"

#include <math.h>

#define MAX_SOURCES 6
#define SIMPLE_DRAM "gpgpu_simple_dram_model"

typedef struct {
  WsAccelsimOptions *options;
  WsAccelsimImport *import;
  WsAccelsimOption *sources[MAX_SOURCES]; /* read since the last key was set */
  unsigned source_count;
  GError *fault; /* the first */
} Mapper;

static WsAccelsimOption *find(Mapper *mapper, const char *name) {
  WsAccelsimOption *option = g_hash_table_lookup(mapper->options->by_name, name);
  for (unsigned i = 0; i < mapper->source_count; i++)
    if (mapper->sources[i] == option)
      return option;
  if (option && mapper->source_count < MAX_SOURCES)
    mapper->sources[mapper->source_count++] = option;
  return option;
}

static double to_number(Mapper *mapper, const WsAccelsimOption *option, const char *text) {
  char *end = NULL;
  double value = text ? g_ascii_strtod(text, &end) : NAN;
  if (text && end != text && !*end && isfinite(value) && value >= 0)
    return value;
  if (!mapper->fault)
    g_set_error(&mapper->fault, WS_ERROR, WS_ERROR_INPUT, "%s: -%s is '%.80s', in which %s%.20s%s",
                option->place, option->name, option->value, text ? "'" : "a field", text ? text : "",
                text ? "' should be a number" : " is missing");
  return NAN;
}

/* Fields are separated by colons, and parts (of a cache's description, or a list) by commas. */
static char *field_text(const WsAccelsimOption *option, unsigned part, unsigned field) {
  g_auto(GStrv) parts = g_strsplit(option->value, ",", -1);
  g_auto(GStrv) fields = g_strsplit(part < g_strv_length(parts) ? parts[part] : "", ":", -1);
  return field < g_strv_length(fields) ? g_strdup(fields[field]) : NULL;
}

static double field(Mapper *mapper, const char *name, unsigned part, unsigned index) {
  const WsAccelsimOption *option = find(mapper, name);
  if (!option || g_ascii_strcasecmp(option->value, "none") == 0)
    return NAN;
  g_autofree char *text = field_text(option, part, index);
  return to_number(mapper, option, text);
}

static double number(Mapper *mapper, const char *name) {
  const WsAccelsimOption *option = find(mapper, name);
  return option ? to_number(mapper, option, option->value) : NAN;
}

static double number_or(Mapper *mapper, const char *name, double usual) {
  return find(mapper, name) ? number(mapper, name) : usual;
}

/* `text` may be NULL. */
static void set_text(Mapper *mapper, const char *name, const char *text) {
  unsigned count = mapper->source_count;
  mapper->source_count = 0;
  if (!text || !count || mapper->fault)
    return;
  const WsConfigKey *key = ws_config_find(ws_gpu_keys(NULL), name, NULL);
  g_autoptr(GString) names = g_string_new(NULL);
  for (unsigned i = 0; i < count; i++) {
    mapper->sources[i]->used = true;
    g_string_append_printf(names, "%s-%s", i ? ", " : "", mapper->sources[i]->name);
  }
  if (!ws_config_set(key, &mapper->import->gpu, text, &mapper->fault))
    g_prefix_error(&mapper->fault, "%s: from %s: ", mapper->sources[0]->place, names->str);
  char **source = &mapper->import->sources[key - ws_gpu_keys(NULL)->keys];
  g_free(*source);
  *source = g_strdup(names->str);
}

static void set(Mapper *mapper, const char *name, double value) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  bool real = ws_config_find(ws_gpu_keys(NULL), name, NULL)->type == WS_CONFIG_REAL;
  set_text(mapper, name,
           isnan(value)
               ? NULL
               : g_ascii_formatd(text, sizeof text, real ? "%.7g" : "%.15g", real ? value : round(value)));
}

/* `pairs` holds their names and ours in turns, and ends with NULL. */
static void set_choice(Mapper *mapper, const char *key, const char *name, unsigned part,
                       const char *const *pairs) {
  const WsAccelsimOption *option = find(mapper, name);
  g_autofree char *text = option ? field_text(option, part, 0) : NULL;
  while (*pairs && !(text && g_ascii_strcasecmp(text, *pairs) == 0))
    pairs += 2;
  set_text(mapper, key, *pairs ? pairs[1] : NULL);
}

static double stated_arch(Mapper *mapper) {
  return 10 * number(mapper, "gpgpu_compute_capability_major") +
         number_or(mapper, "gpgpu_compute_capability_minor", 0);
}

unsigned ws_accelsim_arch(WsAccelsimOptions *options) {
  Mapper mapper = {options};
  double arch = stated_arch(&mapper);
  g_clear_error(&mapper.fault);
  return arch < 1000 ? (unsigned)arch : 0;
}

static void map_pipe(Mapper *mapper, const char *unit, const char *lanes_key, const char *latency_key) {
  g_autofree char *timing = g_strconcat("trace_opcode_latency_initiation_", unit, NULL);
  g_autofree char *units = g_strconcat("gpgpu_num_", unit, "_units", NULL);
  double lanes = WS_LANES * number(mapper, units) / field(mapper, timing, 1, 0);
  /* With no unit of its own, the work runs on another pipe. */
  set(mapper, lanes_key, lanes > 0 && isfinite(lanes) ? lanes : NAN);
  if (latency_key)
    set(mapper, latency_key, field(mapper, timing, 0, 0));
}

static void map_sm(Mapper *mapper) {
  const WsGpu *gpu = &mapper->import->gpu;
  double arch = stated_arch(mapper);
  set(mapper, "gpu.arch", arch < WS_OLDEST_MODELLED_ARCH ? WS_OLDEST_MODELLED_ARCH : arch);
  /* Turing has integer tensor instructions, which the Volta that it inherits from lacks. */
  static const struct {
    const char *key;
    double rate;
  } turing[] = {{"mma.s8_rate", 1024}, {"mma.s4_rate", 2048}, {"mma.b1_rate", 8192}};
  for (size_t i = 0; i < G_N_ELEMENTS(turing); i++)
    set(mapper, turing[i].key, stated_arch(mapper) == 75 ? turing[i].rate : NAN);
  set(mapper, "sm.count",
      number(mapper, "gpgpu_n_clusters") * number_or(mapper, "gpgpu_n_cores_per_cluster", 1));
  set(mapper, "sm.clock_mhz", field(mapper, "gpgpu_clock_domains", 0, 0));
  set(mapper, "power.rated_clock_mhz", field(mapper, "gpgpu_clock_domains", 0, 0));
  set(mapper, "sm.registers", number(mapper, "gpgpu_shader_registers"));
  set(mapper, "sm.max_warps", field(mapper, "gpgpu_shader_core_pipeline", 0, 0) / WS_LANES);
  set(mapper, "sm.max_ctas", number(mapper, "gpgpu_shader_cta"));
  set(mapper, "sm.schedulers", number(mapper, "gpgpu_num_sched_per_core"));
  set_choice(mapper, "sm.scheduler", "gpgpu_scheduler", 0,
             (const char *[]){"gto", "gto", "lrr", "lrr", "two_level_active", "two-level", NULL});
  if (g_str_equal(gpu->sm.scheduler, "two-level"))
    set(mapper, "sm.scheduler_group", field(mapper, "gpgpu_scheduler", 0, 1));
  map_pipe(mapper, "sp", "sm.fp32_lanes", "sm.alu_latency");
  if (gpu->sm.imad_lanes > gpu->sm.fp32_lanes)
    map_pipe(mapper, "sp", "sm.imad_lanes", NULL);
  map_pipe(mapper, "int", "sm.alu_lanes", NULL);
  map_pipe(mapper, "dp", "sm.fp64_lanes", "sm.fp64_latency");
  map_pipe(mapper, "sfu", "sm.sfu_lanes", "sm.sfu_latency");
  set(mapper, "launch.cold_ns", number(mapper, "gpgpu_kernel_launch_latency") * 1000 / gpu->sm.clock_mhz);
  set(mapper, "launch.back_to_back_ns",
      number(mapper, "gpgpu_kernel_launch_latency") * 1000 / gpu->sm.clock_mhz);
  double concurrent = number(mapper, "gpgpu_concurrent_kernel_sm");
  set(mapper, "launch.max_kernels", concurrent == 0 ? 1 : concurrent > 0 ? gpu->launch.max_kernels : NAN);
}

/* "[S:]sets:line:ways,policy:...,mshr:entries:merges,...", where older files lack the leading letter. */
static double cache_field(Mapper *mapper, const char *name, unsigned index) {
  const WsAccelsimOption *option = find(mapper, name);
  return field(mapper, name, 0, index + (option && g_ascii_isalpha(*option->value)));
}

static double cache_bytes(Mapper *mapper, const char *name) {
  return cache_field(mapper, name, 0) * cache_field(mapper, name, 1) * cache_field(mapper, name, 2);
}

static const char *const replacements[] = {"L", "lru", "F", "fifo", NULL};

static void map_l1(Mapper *mapper) {
  if (number_or(mapper, "gpgpu_adaptive_cache_config", 1) != 0 && find(mapper, "gpgpu_unified_l1d_size"))
    set(mapper, "l1.size", 1024 * number(mapper, "gpgpu_unified_l1d_size"));
  else
    set(mapper, "l1.size", cache_bytes(mapper, "gpgpu_cache:dl1") + number(mapper, "gpgpu_shmem_size"));
  const WsAccelsimOption *sizes =
      number_or(mapper, "gpgpu_adaptive_cache_config", 1) != 0 ? find(mapper, "gpgpu_shmem_option") : NULL;
  if (sizes)
    set_text(mapper, "shared.carveouts", sizes->value);
  else
    set(mapper, "shared.carveouts", floor(number(mapper, "gpgpu_shmem_size") / 1024));
  set_choice(mapper, "l1.replacement", "gpgpu_cache:dl1", 1, replacements);
  set(mapper, "l1.misses", field(mapper, "gpgpu_cache:dl1", 2, 1));
  set(mapper, "l1.tags_per_cycle", number(mapper, "gpgpu_l1_banks"));
  set(mapper, "l1.latency", number(mapper, "gpgpu_l1_latency"));
  set(mapper, "shared.latency", number(mapper, "gpgpu_smem_latency"));
  set(mapper, "shared.banks", number(mapper, "gpgpu_shmem_num_banks"));
}

static void map_l2(Mapper *mapper) {
  const WsGpu *gpu = &mapper->import->gpu;
  /* Their L2 is one flat set of slices. */
  set(mapper, "l2.partitions", isnan(number(mapper, "gpgpu_n_mem")) ? NAN : 1);
  set(mapper, "l2.slices",
      number(mapper, "gpgpu_n_mem") * number_or(mapper, "gpgpu_n_sub_partition_per_mchannel", 1));
  set(mapper, "l2.size", cache_bytes(mapper, "gpgpu_cache:dl2") * gpu->l2.slices);
  set(mapper, "l2.ways", cache_field(mapper, "gpgpu_cache:dl2", 2));
  set_choice(mapper, "l2.replacement", "gpgpu_cache:dl2", 1, replacements);
  set(mapper, "l2.clock_mhz", field(mapper, "gpgpu_clock_domains", 0, 2));
  /* Their one delay stands for the way there, the slice and the way back. */
  const char *delay =
      g_hash_table_contains(mapper->options->by_name, "rop_latency") ? "rop_latency" : "gpgpu_l2_rop_latency";
  double cycles = number(mapper, delay);
  set(mapper, "noc.latency", cycles < 32 ? 8 : cycles / 4);
  cycles = (number(mapper, delay) - 2 * gpu->noc.latency) * gpu->l2.clock_mhz / gpu->sm.clock_mhz;
  set(mapper, "l2.latency", cycles < 1 ? 1 : cycles);
  set(mapper, "l2.latency_spread", 0 * number(mapper, delay));
}

/* "nbk=16:CCD=1:RRD=7:...", or the same values without names in a fixed order. */
static double dram_timing(Mapper *mapper, const char *name, unsigned position) {
  const WsAccelsimOption *option = find(mapper, "gpgpu_dram_timing_opt");
  if (!option || !strchr(option->value, '='))
    return field(mapper, "gpgpu_dram_timing_opt", 0, position);
  g_auto(GStrv) fields = g_strsplit(option->value, ":", -1);
  size_t length = strlen(name);
  for (char **each = fields; *each; each++)
    if (g_ascii_strncasecmp(*each, name, length) == 0 && (*each)[length] == '=')
      return to_number(mapper, option, *each + length + 1);
  return NAN;
}

/* It has no banks or rows: each channel moves one burst in a cycle. */
static void map_simple_dram(Mapper *mapper) {
  static const char *const delays[] = {
      "dram.activate_interval_ns", "dram.activate_ns",   "dram.row_cycle_ns", "dram.precharge_ns",
      "dram.write_recovery_ns",    "dram.turnaround_ns", "dram.refresh_ns"};
  set(mapper, "dram.transfers_per_clock",
      number(mapper, "gpgpu_dram_burst_length") * number_or(mapper, "gpgpu_simple_dram_clock_multiplier", 1));
  for (size_t i = 0; i < G_N_ELEMENTS(delays); i++)
    set(mapper, delays[i], 0 * number(mapper, SIMPLE_DRAM));
  set(mapper, "dram.bank_group_interval", 1 + 0 * number(mapper, SIMPLE_DRAM));
  set(mapper, "dram.latency_ns", number(mapper, "dram_latency") * 1000 / mapper->import->gpu.sm.clock_mhz);
}

static void map_dram(Mapper *mapper) {
  const WsGpu *gpu = &mapper->import->gpu;
  set(mapper, "dram.channels", number(mapper, "gpgpu_n_mem"));
  set(mapper, "dram.clock_mhz", field(mapper, "gpgpu_clock_domains", 0, 3));
  set(mapper, "dram.channel_bits",
      8 * number(mapper, "gpgpu_dram_buswidth") * number_or(mapper, "gpgpu_n_mem_per_ctrlr", 1));
  if (number_or(mapper, SIMPLE_DRAM, 0) > 0) {
    map_simple_dram(mapper);
    return;
  }
  set(mapper, "dram.transfers_per_clock", number(mapper, "dram_data_command_freq_ratio"));
  double cycle_ns = 1000 / gpu->dram.clock_mhz;
  set(mapper, "dram.banks", dram_timing(mapper, "nbk", 0));
  set(mapper, "dram.activate_interval_ns", dram_timing(mapper, "RRD", 2) * cycle_ns);
  set(mapper, "dram.activate_ns", dram_timing(mapper, "RCD", 3) * cycle_ns);
  set(mapper, "dram.row_cycle_ns", dram_timing(mapper, "RC", 6) * cycle_ns);
  double column_cycles = dram_timing(mapper, "CL", 7);
  set(mapper, "dram.latency_ns",
      number(mapper, "dram_latency") * 1000 / gpu->sm.clock_mhz +
          (isnan(column_cycles) ? 0 : column_cycles * cycle_ns));
}

gboolean ws_accelsim_map(WsAccelsimOptions *options, WsAccelsimImport *import, GError **error) {
  Mapper mapper = {options, import};
  map_sm(&mapper);
  map_l1(&mapper);
  map_l2(&mapper);
  map_dram(&mapper);
  if (!mapper.fault)
    return TRUE;
  g_propagate_error(error, mapper.fault);
  return FALSE;
}
