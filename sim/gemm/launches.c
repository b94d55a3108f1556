#include "sim/gemm/launches.h"

#include "base/mix.h"
#include "mem/message.h"
#include "sim/gemm/reuse.h"

#define FILLER_ADDRESS (1ULL << 56)
#define FILLER_CHUNK_BYTES (16U << 10)
/* Lines do not spread quite evenly, so it takes more than its size to fill L2, and more room to keep them
 * all. */
#define FILLER_EXCESS 1.15
#define L2_HEADROOM 1.5
/* The L2 of a sample. */
#define L2_WAYS 32
#define FEWEST_L2_SETS 16
#define LARGEST_L2_BYTES 400e6
#define NEGLIGIBLE_SHARE 0.02
#define ALL_COPIES_BYTES (1ULL << 40)
/* A longer second kernel of split-K is all steady state. */
#define MOST_REDUCTION_WAVES 128

static void clear_command(void *command) {
  ws_kernel_unref(((WsCommand *)command)->kernel);
}

static GArray *new_commands(void) {
  GArray *commands = g_array_new(FALSE, FALSE, sizeof(WsCommand));
  g_array_set_clear_func(commands, clear_command);
  return commands;
}

/* Takes over the reference. */
static void add_kernel(GArray *commands, WsKernel *kernel) {
  WsCommand command = {WS_COMMAND_KERNEL, kernel};
  g_array_append_val(commands, command);
}

static void add_copy(GArray *commands, uint64_t address, uint64_t bytes, WsLeftBy left_by) {
  WsCommand command = {WS_COMMAND_COPY, NULL, address, bytes, left_by};
  g_array_append_val(commands, command);
}

/* Old lines, some dirty, for the sample's misses to push out. */
static void add_filler(GArray *commands, uint64_t bytes, double dirty_share) {
  for (uint64_t offset = 0; offset < bytes; offset += FILLER_CHUNK_BYTES) {
    bool dirty = ws_mix_below(offset, 1U << 20) < dirty_share * (1U << 20);
    add_copy(commands, FILLER_ADDRESS + offset, FILLER_CHUNK_BYTES,
             dirty ? WS_LEFT_BY_WRITES : WS_LEFT_BY_HOST);
  }
}

static void add_launch(GArray *commands, const WsGemmPlan *plan) {
  add_kernel(commands, ws_gemm_kernel(plan, NULL));
  if (plan->design.split_k > 1)
    add_kernel(commands, ws_gemm_reduction_kernel(plan, UINT64_MAX));
}

static WsWorkload *workload_of(const GArray *commands) {
  return ws_workload_from_commands(&g_array_index(commands, WsCommand, 0), commands->len);
}

WsWorkload *ws_gemm_workload(const WsGemmPlan *plan) {
  g_autoptr(GArray) commands = new_commands();
  add_launch(commands, plan);
  return workload_of(commands);
}

/* The same GEMM on another set of matrices, which lies right after. */
static WsGemmPlan moved(const WsGemmPlan *plan, uint32_t set) {
  WsGemmPlan copy = *plan;
  uint64_t shift = ws_gemm_copy_offset(plan, set);
  for (unsigned i = 0; i < plan->input_count; i++)
    copy.inputs[i].base += shift;
  copy.source.base += shift;
  copy.output.base += shift;
  copy.reduced.base += shift;
  return copy;
}

static WsResult *simulate(const WsGemmJob *job, const WsGpu *gpu, const GArray *commands,
                          WsRunOptions options, GError **error) {
  options.on_kernel = NULL;
  options.discard_kernels = false;
  g_autoptr(WsWorkload) workload = workload_of(commands);
  WsResult *result = ws_simulate(gpu, workload, &options, error);
  if (result)
    ws_warnings_merge(job->warnings, result->warnings);
  return result;
}

static WsKernelResult *take_last(WsResult *result) {
  return g_ptr_array_steal_index(result->kernels, result->kernels->len - 1);
}

static WsRunOptions detailed(const WsGemmJob *job, WsCacheMode cache) {
  WsRunOptions options = *job->options;
  options.cache = cache;
  options.sample = false;
  options.detail = true;
  return options;
}

/* A cold run would empty L2 again, but a first launch differs from a cold one only in its fixed cost. */
static WsResult *simulate_prepared(const WsGemmJob *job, WsGpu gpu, const GArray *commands, GError **error) {
  if (job->options->cache == WS_CACHE_COLD)
    gpu.launch.back_to_back_ns = gpu.launch.cold_ns;
  return simulate(job, &gpu, commands, detailed(job, WS_CACHE_KEEP), error);
}

static void measure(WsKernelResult *kernel, WsGemmMeasurement *measurement) {
  *measurement = (WsGemmMeasurement){kernel};
  uint32_t first = 0, end = 0;
  ws_gemm_main_loop(kernel->detail->kernel, &first, &end);
  for (uint32_t i = first; i < end; i++)
    for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
      measurement->loop_stalls[stall] += (double)kernel->detail->instructions[i].warp_stalls[stall];
}

void ws_gemm_measurement_clear(WsGemmMeasurement *measurement) {
  g_clear_pointer(&measurement->kernel, ws_kernel_result_free);
}

gboolean ws_gemm_run_whole(const WsGemmJob *job, WsGemmMeasurement *measurement, WsKernelResult **reduction,
                           GError **error) {
  bool loops = job->options->cache == WS_CACHE_WARM;
  g_autoptr(GArray) commands = new_commands();
  for (uint32_t set = 0; loops && set < job->operand_sets; set++) {
    WsGemmPlan plan = moved(job->plan, set);
    add_launch(commands, &plan);
  }
  if (job->dirty_l2)
    add_filler(commands, job->gpu->l2.size, 1);
  add_launch(commands, job->plan);
  g_autoptr(WsResult) result =
      loops || job->dirty_l2 ? simulate_prepared(job, *job->gpu, commands, error)
                             : simulate(job, job->gpu, commands, detailed(job, job->options->cache), error);
  if (!result)
    return FALSE;
  if (job->plan->design.split_k > 1)
    *reduction = take_last(result);
  measure(take_last(result), measurement);
  return TRUE;
}

static void add_box(GArray *commands, const WsTransferBox *box, uint32_t rows) {
  uint64_t base = ws_address_get(box->base), pitch = ws_address_get(box->pitch);
  if (pitch == box->row_bytes)
    add_copy(commands, base, rows * pitch, WS_LEFT_BY_READS);
  else
    for (uint32_t row = 0; row < rows; row++)
      add_copy(commands, base + row * pitch, box->row_bytes, WS_LEFT_BY_READS);
}

typedef struct {
  double preloaded, fetched; /* bytes */
} Footprint;

static double box_bytes(WsTransferBox box) {
  return (double)box.rows * box.row_bytes;
}

/* The share of each of the slice's panels that is to miss. Those miss that really do, as it matters how many
 * CTAs wait for a panel. The slice fetches its share of the wave's misses; the rest of the wave does the
 * others. */
static double *miss_shares(const WsGemmPlan *plan, const WsGemmSampleRun *sample_run, uint32_t index,
                           const GArray *panels) {
  uint64_t wave = sample_run->sample.waves[index];
  double *shares = g_new0(double, panels->len), found = 0;
  g_autofree double *bytes = g_new0(double, panels->len);
  for (unsigned i = 0; i < panels->len; i++) {
    const WsGemmPanel *panel = &g_array_index(panels, WsGemmPanel, i);
    bytes[i] = box_bytes(ws_gemm_panel_box(plan, panel, plan->steps));
    shares[i] = ws_gemm_panel_miss_share(sample_run->reuse, plan, wave, panel);
    found += shares[i] * bytes[i];
  }
  double wanted = sample_run->missed[index] * ws_gemm_slice_items(plan, sample_run->sample.slice, wave) /
                  ws_gemm_slice_items(plan, (WsGemmSlice){plan->wave_size}, wave);
  double owed = wanted;
  for (unsigned i = 0; found > 0 && i < panels->len; i++) {
    shares[i] = MIN(shares[i] * wanted / found, 1);
    owed -= shares[i] * bytes[i];
  }
  /* What those cannot take falls on the panels that the wave comes to last. */
  for (unsigned i = panels->len; owed > 0 && i-- > 0;) {
    double more = MIN(owed / bytes[i], 1 - shares[i]);
    shares[i] += more;
    owed -= more * bytes[i];
  }
  return shares;
}

static void preload_wave(const WsGemmPlan *plan, const WsGemmSampleRun *sample_run, uint32_t index,
                         GArray *commands, Footprint *footprint) {
  const WsGemmSample *sample = &sample_run->sample;
  uint64_t wave = sample->waves[index];
  g_autoptr(GArray) panels = ws_gemm_wave_panels(plan, sample->slice, wave);
  g_autofree double *shares = miss_shares(plan, sample_run, index, panels);
  double owed = 0; /* bytes, as only whole rows miss */
  for (unsigned i = 0; i < panels->len; i++) {
    WsGemmPanel panel = g_array_index(panels, WsGemmPanel, i);
    panel.tile.offset = ws_gemm_copy_offset(plan, index);
    WsTransferBox box = ws_gemm_panel_box(plan, &panel, sample->steps);
    owed += shares[i] * box_bytes(box);
    uint32_t missing = shares[i] > 0 ? (uint32_t)CLAMP(owed / box.row_bytes + 0.5, 0, box.rows) : 0;
    add_box(commands, &box, box.rows - missing);
    owed -= (double)missing * box.row_bytes;
    footprint->fetched += (double)missing * box.row_bytes;
    footprint->preloaded += (double)(box.rows - missing) * box.row_bytes;
  }
  double ctas = (double)ws_gemm_slice_items(plan, sample->slice, wave) * plan->cluster_size;
  footprint->fetched += ctas * plan->cta.m * plan->cta.n * plan->output.bits / 8;
}

/* The sample already says what L2's capacity and policies do. Here it must keep what is preloaded until it is
 * read, and be no larger than that takes, as it has to be filled. */
static void size_l2(WsGpu *gpu, Footprint footprint) {
  double room = L2_HEADROOM * gpu->l2.partitions;
  double most =
      footprint.preloaded < NEGLIGIBLE_SHARE * footprint.fetched ? (double)gpu->l2.size : LARGEST_L2_BYTES;
  double bytes =
      MIN(room * (footprint.preloaded + footprint.fetched), MAX(most, 2 * room * footprint.preloaded));
  gpu->l2.ways = L2_WAYS;
  gpu->l2.size = MAX((uint64_t)bytes, (uint64_t)gpu->l2.slices * L2_WAYS * WS_LINE_BYTES * FEWEST_L2_SETS);
  g_strlcpy(gpu->l2.replacement, "lru", sizeof gpu->l2.replacement);
  g_strlcpy(gpu->l2.insertion, "mru", sizeof gpu->l2.insertion);
}

gboolean ws_gemm_run_sample(const WsGemmJob *job, const WsGemmSampleRun *sample_run,
                            WsGemmMeasurement *measurement, GError **error) {
  g_autoptr(GArray) commands = new_commands(), preloads = new_commands();
  Footprint footprint = {0};
  for (uint32_t i = 0; i < sample_run->sample.wave_count; i++)
    preload_wave(job->plan, sample_run, i, preloads, &footprint);
  WsGpu gpu = *job->gpu;
  size_l2(&gpu, footprint);

  /* The waves' copies of the matrices must not cost TLB misses that the one real copy would not. */
  gpu.tlb.reach = ALL_COPIES_BYTES;

  if (sample_run->warm_code) {
    WsGemmPlan other = moved(job->plan, sample_run->sample.wave_count);
    add_kernel(commands, ws_gemm_kernel(
                             &other, &(WsGemmSample){sample_run->sample.slice, .steps = 1, .wave_count = 1}));
  }
  if (sample_run->reuse->dirty_share > 0)
    add_filler(commands,
               (uint64_t)(FILLER_EXCESS * (double)gpu.l2.size - gpu.l2.partitions * footprint.preloaded),
               sample_run->reuse->dirty_share);
  g_array_append_vals(commands, preloads->data, preloads->len);
  add_kernel(commands, ws_gemm_kernel(job->plan, &sample_run->sample));

  g_autoptr(WsResult) result = simulate_prepared(job, gpu, commands, error);
  if (result)
    measure(take_last(result), measurement);
  return result != NULL;
}

static void extend_to(WsKernelResult *kernel, const WsKernel *whole, double factor) {
  ws_counters_add_scaled(&kernel->counters, &kernel->counters, factor - 1);
  kernel->counters.ctas = whole->cta_count;
  kernel->launch.grid = whole->launch.grid;
  kernel->cycles += (uint64_t)((double)(kernel->cycles - kernel->launch_cycles) * (factor - 1));
  kernel->active_cycles = (uint64_t)((double)kernel->active_cycles * factor);
  kernel->sampled = true;
}

WsKernelResult *ws_gemm_run_reduction(const WsGemmJob *job, GError **error) {
  const WsGemmPlan *plan = job->plan;
  g_autoptr(GArray) commands = new_commands();
  add_copy(commands, plan->output.base, ws_gemm_output_total(plan), WS_LEFT_BY_WRITES);
  g_autoptr(WsKernel) whole = ws_gemm_reduction_kernel(plan, UINT64_MAX);
  uint64_t wave = job->gpu->sm.count * ws_ceil_div(job->gpu->sm.max_warps, ws_launch_warps(&whole->launch));
  uint64_t ctas = MIN(whole->cta_count, MOST_REDUCTION_WAVES * wave);
  add_kernel(commands, ws_gemm_reduction_kernel(plan, ctas));
  g_autoptr(WsResult) result = simulate(job, job->gpu, commands, *job->options, error);
  WsKernelResult *kernel = result ? take_last(result) : NULL;
  if (kernel && ctas < whole->cta_count)
    extend_to(kernel, whole, (double)whole->cta_count / (double)ctas);
  return kernel;
}
