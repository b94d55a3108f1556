/* What must hold for any kernel on any GPU, tried on seeded random ones. */
#include "sim/caveats.h"
#include "sim/dispatch/streams.h"
#include "tests/builder.h"
#include "tests/scratch.h"
#include "traces/open.h"
#include "traces/sample.h"
#include "traces/text/export.h"
#include "traces/walk.h"
#include "traces/written/script.h"
#include "traces/wst/writer.h"

#include <math.h>

enum {
  SEEDS = 60,
  SAMPLED_SEEDS = 8,
  KERNELS = 3,
  MOST_COMMANDS = 2 * KERNELS + 1,
  MOST_WARPS = 8,
  MBARRIER = 0x400
};

static const char *any_of(GRand *random, const char *const *choices, size_t count) {
  return choices[g_rand_int_range(random, 0, (gint32)count)];
}

/* Makes any one number of the config up to eight times larger or smaller, if that leaves a GPU for our
 * kernels. */
static void scale_any_key(WsGpu *gpu, GRand *random) {
  const WsConfigKey *key =
      &ws_gpu_keys(NULL)->keys[g_rand_int_range(random, 0, (gint32)ws_gpu_keys(NULL)->count)];
  double value = ldexp(ws_config_get_number(key, gpu), g_rand_int_range(random, -3, 4));
  if (key->type == WS_CONFIG_FLAG || isnan(value))
    return;
  value = CLAMP(key->type == WS_CONFIG_REAL ? value : ceil(value), key->minimum, key->maximum);
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  WsGpu changed = *gpu;
  WsOccupancy occupancy;
  g_assert_true(ws_config_set(key, &changed, g_ascii_dtostr(text, sizeof text, value), NULL));
  if (ws_gpu_check(&changed, NULL) &&
      ws_occupancy(&changed, &(WsCtaNeeds){MOST_WARPS * WS_LANES, 32}, &occupancy, NULL)) {
    g_test_message("%s=%s", key->name, text);
    *gpu = changed;
  }
}

/* Any that exists, so that a new mechanism is tried with no change here. */
static void choose_any_mechanism(GString *settings, GRand *random) {
  const GPtrArray *all = ws_built_in_registry()->mechanisms;
  WsRole role = g_rand_int_range(random, 0, WS_ROLE_COUNT);
  const WsMechanism *mechanism = NULL;
  while (!mechanism || mechanism->kind != ws_role_kind(role))
    mechanism = all->pdata[g_rand_int_range(random, 0, (gint32)all->len)];
  g_string_append_printf(settings, "%s=%s ", ws_role_key(role), mechanism->name);
}

static void choose_dies(GString *settings, GRand *random) {
  unsigned dies = 1U << g_rand_int_range(random, 1, 4);
  g_string_append_printf(settings,
                         "l2.partitions=%u sm.count=%u gpc.sizes=2 l2.slices=%u dram.channels=%u "
                         "l2.remote_copies=%s dram.page_size=4096 ",
                         dies, 2 * dies, 2 * dies, dies, g_rand_boolean(random) ? "true" : "false");
}

static WsGpu random_gpu(GRand *random) {
  static const char *const settings[] = {"sm.count=1",
                                         "sm.count=7 gpc.sizes=3",
                                         "sm.count=24 gpc.sizes=6",
                                         "sm.schedulers=1",
                                         "sm.schedulers=3",

                                         "sm.max_ctas=2",
                                         "sm.memory_queue=1",
                                         "sm.register_banks=1",
                                         "l1.misses=1",
                                         "l1.writes=1",
                                         "l1.ways=1",

                                         "noc.latency=8",
                                         "noc.sm_read_bytes=3",
                                         "noc.gpc_write_bytes=5",
                                         "gpc.merge_window=0",
                                         "gpc.sm_to_sm_latency=9",
                                         "gpc.code_cache_size=4096",
                                         "fetch.l1_size=1024",
                                         "fetch.constant_size=256",
                                         "l2.partitions=2",
                                         "l2.size=160KiB",
                                         "l2.slices=6",
                                         "l2.ways=3",

                                         "l2.fill=128",
                                         "l2.misses=1",
                                         "l2.write_through=true",
                                         "l2.dirty_share=0",
                                         "dram.queue=1",
                                         "l1.write_buffer=1",
                                         "launch.max_kernels=1",
                                         "l2.clock_mhz=333",
                                         "l2.interleave=4096",
                                         "dram.channels=2",
                                         "dram.banks=1",
                                         "dram.refresh_ns=300",
                                         "tma.lines_in_flight=1",
                                         "wgmma.queue=1",
                                         "shared.banks=16",
                                         "launch.back_to_back_ns=0",
                                         "launch.cta_latency=8",
                                         "launch.warp_interval=0",
                                         "tlb.entries=1 tlb.reach=4096"};
  g_autoptr(GString) text = g_string_new(NULL);
  for (int count = g_rand_int_range(random, 0, 10); count > 0; count--)
    g_string_append_printf(text, "%s ", any_of(random, settings, G_N_ELEMENTS(settings)));
  for (int count = g_rand_int_range(random, 0, WS_ROLE_COUNT); count > 0; count--)
    choose_any_mechanism(text, random);
  if (g_rand_int(random) % 3 == 0)
    choose_dies(text, random);
  g_test_message("%s", text->str);
  WsGpu gpu = test_gpu(text->str);
  for (int count = g_rand_int_range(random, 0, 20); count > 0; count--)
    scale_any_key(&gpu, random);
  return gpu;
}

static void add_access(Builder *builder, GRand *random, uint32_t warps) {
  static const char *const global[] = {"LDG.E R0, [R2.64]",
                                       "LDG.E.128 R4, [R2.64]",
                                       "LDG.E.STRONG.GPU R2, [R2.64]",
                                       "STG.E.64 [R2.64], R4",
                                       "ATOMG.E.ADD PT, R1, [R2.64], R5",
                                       "REDG.E.ADD [R2.64], R5",
                                       "LDGSTS.E.BYPASS.128 [R0], [R2.64]"};
  static const char *const shared[] = {"LDS R3, [R0]", "STS.128 [R1], R4", "LDSM.16.M88.4 R8, [R0]"};
  bool is_global = g_rand_int(random) % 3;
  uint32_t index = declare(builder,
                           is_global ? any_of(random, global, G_N_ELEMENTS(global))
                                     : any_of(random, shared, G_N_ELEMENTS(shared)),
                           NULL);
  uint32_t stride = 16U << g_rand_int_range(random, 0, 6) >> 1 & ~15U;
  uint64_t cta_step = 4096ULL * (g_rand_int(random) % 3);
  builder->mask = g_rand_boolean(random) ? WS_ALL_LANES : g_rand_int(random) | 1;
  for (uint32_t cta = builder->only_cta = 0; cta < builder->ctas; builder->only_cta = ++cta) {
    WsAccess access = is_global
                          ? strided(WS_SPACE_GLOBAL, DATA + cta * cta_step + index % 5 * 4112ULL, stride)
                          : strided(WS_SPACE_SHARED, 0, stride);
    play(builder, warps, index, &access, sizeof access);
  }
  builder->only_cta = UINT32_MAX;
  builder->mask = WS_ALL_LANES;
}

static void add_tma(Builder *builder, uint32_t *phase) {
  typedef struct {
    WsTransfer transfer;
    WsTransferBox box;
  } Tile;
  repeat(builder, ALL_WARPS, 1, "BAR.SYNC 0x0");
  line(builder, 1, "SYNCS.ARRIVE.TRANS64 RZ, [UR4], R0", WsMbarrierUpdate, MBARRIER, 1, 2000);
  line(builder, 1, "UTMALDG.2D [UR8], [UR4]", Tile, {MBARRIER, 0, 2000}, {{DATA + 48, 0}, 200, 9, {1024, 0}});
  line(builder, ALL_WARPS, "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R0", WsMbarrierWait, MBARRIER,
       (*phase)++ % 2);
  repeat(builder, ALL_WARPS, 1, "@!P0 BRA 0x0");
  line(builder, 1, "UTMASTG.2D [UR8], [UR4]", Tile, {WS_NO_MBARRIER, 0, 512}, {{DATA, 0}, 128, 4, {256, 0}});
}

static WsKernel *random_kernel(GRand *random, uint32_t id) {
  static const char *const free_running[] = {"FFMA R0, R1, R2, R3",
                                             "IMAD.WIDE R2, R0, R4, R2",
                                             "DFMA R4, R4, R6, R8",
                                             "MUFU.RCP R5, R0",
                                             "S2R R0, SR_TID.X",
                                             "FADD R1, R4, c[0x3][0x800]",
                                             "LDC R6, c[0x0][0x210]",
                                             "SHFL.BFLY PT, R1, R1, 0x1, 0x1f",
                                             "LDGDEPBAR",
                                             "DEPBAR.LE SB0, 0x1",
                                             "HMMA.16816.F32 R12, R8, R4, R12",
                                             "MEMBAR.SC.GPU",
                                             "BRA 0x0"};
  static const char *const collective[] = {"BAR.SYNC 0x0", "HGMMA.64x16x16.F32 R24, gdesc[UR4], R24, gsb0",
                                           "WARPGROUP.DEPBAR.LE gsb0, 0x0"};
  Builder builder = builder_new(g_rand_int_range(random, 1, 40), g_rand_int_range(random, 1, MOST_WARPS + 1));
  WsLaunch *launch = ws_recorder_launch(builder.recorder);
  launch->id = id;
  launch->stream = g_rand_int(random) % 3;
  launch->priority = -g_rand_int_range(random, 0, 2);
  launch->order = g_rand_int(random) % 4;
  line(&builder, 1, "SYNCS.EXCH.64 URZ, [UR4], UR6", WsMbarrierUpdate, MBARRIER, 1, 0);
  uint32_t phase = 0;
  for (int length = g_rand_int_range(random, 0, 40); length > 0; length--) {
    uint32_t warps = g_rand_boolean(random) ? ALL_WARPS : g_rand_int(random);
    unsigned kind = g_rand_int(random) % 16;
    builder.next_pc += kind == 1 ? 8192 : 0;
    if (kind < 7)
      repeat(&builder, warps, g_rand_int_range(random, 1, 4),
             any_of(random, free_running, G_N_ELEMENTS(free_running)));
    else if (kind < 13)
      add_access(&builder, random, warps);
    else if (kind < 15)
      repeat(&builder, ALL_WARPS, 1, any_of(random, collective, G_N_ELEMENTS(collective)));
    else
      add_tma(&builder, &phase);
  }
  return finish(&builder);
}

static uint64_t sum(const uint64_t stalls[WS_STALL_COUNT]) {
  uint64_t total = 0;
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    total += stalls[stall];
  return total;
}

static void count_record(const WsKernel *kernel G_GNUC_UNUSED, uint32_t warp G_GNUC_UNUSED,
                         const WsRecord *record, void *data) {
  WsCounters *traced = data;
  traced->warp_instructions += record->count;
  traced->thread_instructions += (uint64_t)record->count * (unsigned)__builtin_popcount(record->mask);
}

static void check_kernel(const WsKernel *kernel, const WsKernelResult *result) {
  const WsCounters *counters = &result->counters;
  WsCounters traced = {0};
  for (uint64_t cta = 0; cta < kernel->cta_count; cta++)
    g_assert_true(ws_walk_cta(kernel, cta, count_record, &traced, NULL));
  g_assert_cmpuint(counters->warp_instructions, ==, traced.warp_instructions);
  g_assert_cmpuint(counters->thread_instructions, ==, traced.thread_instructions);
  g_assert_cmpuint(counters->ctas, ==, kernel->cta_count);
  g_assert_cmpuint(sum(counters->warp_stalls), ==, counters->warp_cycles);
  uint64_t executed = 0;
  for (uint32_t i = 0; i < kernel->instruction_count; i++)
    executed += result->detail->instructions[i].warp_stalls[WS_STALL_selected];
  g_assert_cmpuint(executed, ==, kernel->warp_instructions);
  /* A kernel may end while a prefetch is on its way. */
  uint64_t demanded = counters->l1_read_sectors - counters->l1_read_hits + counters->tma_read_sectors;
  uint64_t served = counters->l2_read_sectors + counters->merged_sectors;
  g_assert_cmpuint(served, >=, demanded);
  g_assert_cmpuint(served, <=, demanded + counters->l1_prefetched_sectors);
  g_assert_cmpuint(counters->l1_write_sectors + counters->tma_write_sectors, ==,
                   counters->l2_write_sectors + counters->l2_atomic_sectors + counters->l1_merged_writes);
}

static void check_totals(const WsResult *result) {
  const WsCounters *counters = &result->total.counters;
  g_assert_cmpuint(sum(counters->slot_stalls), ==, counters->active_slots);
  g_assert_cmpuint(counters->active_slots, <=,
                   result->cycles * result->gpu.sm.count * result->gpu.sm.schedulers);
  g_assert_cmpuint(counters->l2_read_sector_hits, <=, counters->l2_read_sectors);
  /* DRAM moves only what L2 lacked or was given. A miss fetches up to a line. */
  uint64_t written = counters->l2_write_sectors + counters->l2_atomic_sectors;
  uint64_t missed =
      counters->l2_read_sectors - counters->l2_read_sector_hits + counters->l2_prefetched_sectors;
  g_assert_cmpuint(counters->dram_write_sectors, <=, written);
  g_assert_cmpuint(counters->dram_read_sectors, <=, 4 * (missed + counters->l2_code_sectors + written));
  if (result->gpu.l2.partitions == 1)
    g_assert_cmpuint(counters->dram_read_sectors, >=, missed);
  for (unsigned unit = 0; unit < WS_UNIT_COUNT; unit++)
    g_assert_cmpfloat(ws_unit_utilisation(&result->gpu, counters->busy_ticks, result->cycles, unit), <=, 1);
}

/* Whether the command at `first`, a kernel, must have ended before that at `second` starts. */
static bool must_precede(const WsCommand *first, const WsCommand *second) {
  const WsLaunch *a = &first->kernel->launch, *b = &second->kernel->launch;
  for (const WsCommand *between = first + 1; between < second; between++)
    if (between->kind == WS_COMMAND_SYNC ||
        (between->kind == WS_COMMAND_WAIT && between->stream == b->stream && between->awaited == a->stream &&
         a->id <= between->launch))
      return true;
  return a->stream == b->stream ? !(b->order & WS_ORDER_PROGRAMMATIC)
                                : ws_launch_is_exclusive(a) || ws_launch_is_exclusive(b);
}

static void check_order(const WsCommand *commands, size_t count, const WsResult *result) {
  for (const WsCommand *second = commands; second < commands + count; second++) {
    for (const WsCommand *first = commands; second->kernel && first < second; first++) {
      if (!first->kernel)
        continue;
      const WsKernelResult *a = result->kernels->pdata[first->kernel->launch.id - 1],
                           *b = result->kernels->pdata[second->kernel->launch.id - 1];
      if (must_precede(first, second))
        g_assert_cmpuint(a->start_cycle + a->cycles, <=, b->start_cycle);
      g_assert_cmpuint(MAX(a->start_cycle + a->cycles, b->start_cycle + b->cycles), <=, result->cycles);
    }
  }
}

/* Kernels, perhaps with a copy, a wait for an event or a synchronisation after each. Returns how many. */
static size_t random_commands(GRand *random, WsCommand commands[MOST_COMMANDS]) {
  size_t count = 0;
  commands[count++] = (WsCommand){WS_COMMAND_COPY, NULL, DATA, 20000};
  for (uint32_t id = 1; id <= KERNELS; id++) {
    WsKernel *kernel = random_kernel(random, id);
    commands[count++] = (WsCommand){WS_COMMAND_KERNEL, kernel};
    uint64_t stream = g_rand_int(random) % 3;
    const WsCommand choices[] = {
        {WS_COMMAND_SYNC},
        {WS_COMMAND_WAIT, .stream = stream, .awaited = kernel->launch.stream, .launch = id},
        {WS_COMMAND_COPY, NULL, DATA, 9000, .copy = WS_COPY_FROM_HOST, .stream = stream}};
    size_t choice = g_rand_int(random) % (2 * G_N_ELEMENTS(choices));
    if (choice < G_N_ELEMENTS(choices))
      commands[count++] = choices[choice];
  }
  return count;
}

static WsResult *run_workload(const WsGpu *gpu, WsWorkload *workload, WsRunOptions options) {
  g_autoptr(GError) error = NULL;
  WsResult *result = ws_simulate(gpu, workload, &options, &error);
  g_assert_no_error(error);
  ws_workload_free(workload);
  return result;
}

static WsWorkload *open_trace(const char *path) {
  g_autoptr(GError) error = NULL;
  WsWorkload *workload = ws_workload_open(path, NULL, &error);
  g_assert_no_error(error);
  return workload;
}

/* Consumes `workload`, and returns the same from a file. */
static WsWorkload *through_wst(WsWorkload *workload) {
  g_autofree char *path = scratch_file("random.wst", "", 0);
  g_assert_true(ws_wst_write(workload, path, NULL));
  ws_workload_free(workload);
  return open_trace(path);
}

/* Consumes `workload`, and returns the folder. */
static char *save_as_text(WsWorkload *workload) {
  for (unsigned i = 1; i <= KERNELS; i++) {
    g_autofree char *name = g_strdup_printf("kernel-%u.traceg", i);
    g_free(scratch_file(name, "", 0));
  }
  g_autofree char *list = scratch_file("kernelslist.g", "", 0);
  char *folder = g_path_get_dirname(list);
  g_autoptr(WsWarnings) losses = ws_warnings_new();
  g_assert_true(ws_text_export(workload, folder, losses, NULL));
  ws_workload_free(workload);
  return folder;
}

/* Consumes `other`. */
static void check_same(const WsResult *result, WsResult *other) {
  g_assert_cmpuint(other->kernels->len, ==, KERNELS);
  for (unsigned i = 0; i < KERNELS; i++) {
    const WsKernelResult *a = result->kernels->pdata[i], *b = other->kernels->pdata[i];
    g_assert_cmpuint(a->start_cycle, ==, b->start_cycle);
    g_assert_cmpuint(a->cycles, ==, b->cycles);
    g_assert_cmpmem(&a->counters, sizeof a->counters, &b->counters, sizeof b->counters);
  }
  ws_result_free(other);
}

static void test_random(gconstpointer data) {
  guint32 seed = *(const guint32 *)data;
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  WsGpu gpu = random_gpu(random);
  WsCommand commands[MOST_COMMANDS];
  size_t count = random_commands(random, commands);
  WsCacheMode cache = g_rand_int_range(random, 0, 3);
  WsRunOptions plain = {.cache = cache}, threaded = {.cache = cache, .threads = 3};

  g_autoptr(WsResult) result =
      run_workload(&gpu, ws_workload_from_commands(commands, count),
                   (WsRunOptions){.cache = cache, .detail = true, .timeline_spans = 500});
  check_totals(result);
  check_order(commands, count, result);
  for (size_t i = 0; i < count; i++)
    if (commands[i].kernel)
      check_kernel(commands[i].kernel, result->kernels->pdata[commands[i].kernel->launch.id - 1]);

  /* Neither threads nor storage change the result. */
  WsWorkload *again = ws_workload_from_commands(commands, count);
  check_same(result, run_workload(&gpu, seed % 2 ? through_wst(again) : again, threaded));

  /* Text cannot hold all of a kernel, so it is compared with its own .wst. */
  if (seed % 3 == 0) {
    g_autofree char *folder = save_as_text(ws_workload_from_commands(commands, count));
    g_autoptr(WsResult) from_text = run_workload(&gpu, open_trace(folder), plain);
    check_totals(from_text);
    check_same(from_text, run_workload(&gpu, through_wst(open_trace(folder)), plain));
  }
  for (size_t i = 0; i < count; i++)
    ws_kernel_unref(commands[i].kernel);
}

/* Many waves, or a long loop, of CTAs that all do the same. */
static WsKernel *regular_kernel(GRand *random, const WsGpu *gpu, bool looped) {
  g_autofree char *text = g_strdup_printf(
      "ctas = %u\nwarps = %d\nshared = 100KiB\nfor i < %d\n"
      "LDG R1, [%d * ((thread + i * threads) %% %d)]\nrepeat %d\nFADD R2, R2, R1\nend\n%s\nend\n"
      "STG [1GiB + 4 * thread], R2",
      gpu->sm.count * (looped ? 1 : 50) + g_rand_int(random) % 7, g_rand_int_range(random, 1, 4),
      looped ? 200 : 2, 4 << g_rand_int(random) % 3, looped || g_rand_boolean(random) ? 1 << 24 : 4096,
      g_rand_int_range(random, 1, 6), g_rand_boolean(random) ? "BAR.SYNC 0" : "");
  g_test_message("%s", text);
  g_autoptr(WsScript) script = ws_script_parse("regular.wsk", text, NULL, NULL);
  return ws_script_record(script, WS_MAX_SCRIPT_STEPS, NULL);
}

static void test_sampled(gconstpointer data) {
  g_autoptr(GRand) random = g_rand_new_with_seed(*(const guint32 *)data);
  WsGpu gpu = random_gpu(random);
  bool looped = g_rand_boolean(random);
  g_autoptr(WsKernel) kernel = regular_kernel(random, &gpu, looped);
  if (!ws_sample_wave(&gpu, &kernel->launch)) {
    g_test_skip("no CTA fits on this GPU");
    return;
  }
  WsCommand commands[KERNELS];
  for (unsigned i = 0; i < KERNELS; i++)
    commands[i] = (WsCommand){WS_COMMAND_KERNEL, kernel};
  /* With the usual effort, only a far longer loop would be cut. */
  WsRunOptions options = {.cache = g_rand_int_range(random, 0, 3), .effort = looped ? 1e-3 : 0};
  g_autoptr(WsResult) exact = run_workload(&gpu, ws_workload_from_commands(commands, KERNELS), options);
  options.sample = true;
  g_autoptr(WsResult) sampled = run_workload(&gpu, ws_workload_from_commands(commands, KERNELS), options);
  options.threads = 3;
  check_same(sampled, run_workload(&gpu, ws_workload_from_commands(commands, KERNELS), options));

  /* A sample counts all of the work, says that it is one, and is of the right size. */
  const WsCounters *counters = &sampled->total.counters;
  g_assert_cmpuint(counters->warp_instructions, ==, exact->total.counters.warp_instructions);
  g_assert_cmpuint(counters->ctas, ==, exact->total.counters.ctas);
  g_assert_cmpuint(counters->l2_read_sector_hits, <=, counters->l2_read_sectors);
  g_assert_true(sampled->sampled || sampled->cycles == exact->cycles);
  g_test_message("cycles: %.0f exact, %.0f sampled, within %.0f", (double)exact->cycles,
                 (double)sampled->cycles, (double)sampled->total.error_cycles);
  if (!ws_learning_mechanism(&gpu))
    g_assert_cmpfloat(fabs(log2((double)sampled->cycles / (double)exact->cycles)), <, 1);
}

/* Text has no clusters, so what went to another CTA has to stay at home. */
static void test_peer_stores_as_text(void) {
  Builder builder = builder_new(2, 1);
  ws_recorder_launch(builder.recorder)->cluster = (WsDim3){2, 1, 1};
  sweep(&builder, 1, 3, "STAS [R2.64], R4", strided(WS_SPACE_CLUSTER, 1U << WS_RANK_SHIFT, 4), 0);
  g_autoptr(WsKernel) kernel = finish(&builder);
  g_autofree char *folder =
      save_as_text(ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, kernel}, 1));
  WsGpu gpu = test_gpu("");
  g_autoptr(WsResult) result = run_workload(&gpu, open_trace(folder), (WsRunOptions){0});
  g_assert_cmpuint(result->total.counters.warp_instructions, ==, kernel->warp_instructions);
}

static void add_seed(const char *group, GTestDataFunc test, guint32 seed) {
  g_autofree char *path = g_strdup_printf("/%s/%u", group, seed);
  g_test_add_data_func_full(path, g_memdup2(&seed, sizeof seed), test, g_free);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  for (guint32 seed = 1; seed <= (g_test_thorough() ? 50 * SEEDS : SEEDS); seed++)
    add_seed("random", test_random, seed);
  for (guint32 seed = 1; seed <= (g_test_thorough() ? 50 * SAMPLED_SEEDS : SAMPLED_SEEDS); seed++)
    add_seed("sampled", test_sampled, seed);
  g_test_add_func("/text/peer-stores", test_peer_stores_as_text);
  return g_test_run();
}
