/* `run --sample` against exact runs, on kernels that each mislead a simple sampler. */
#include "sim/sampling/warming.h"
#include "tests/sim/commands.h"
#include "traces/placeholder.h"
#include "traces/sample.h"

#define SMALL_L2 "l2.size=2MiB l2.slices=4 dram.channels=2"

/* A wave of the test GPU is 128 CTAs of one or two warps. */
enum { CTAS = 20000 };

static void access_own_data(Builder *builder, const char *text, uint64_t base, uint32_t lane_bytes) {
  uint32_t index = declare(builder, text, NULL);
  for (uint32_t cta = 0; cta < builder->ctas; cta++) {
    WsAccess access = strided(WS_SPACE_GLOBAL, base + 32ULL * lane_bytes * cta, lane_bytes);
    ws_record(ws_recorder_warp(builder->recorder, cta, 0), index, WS_ALL_LANES, &access, sizeof access / 4);
  }
}

/* Slows down once L2 is full and has to write back. */
static WsKernel *copier(void) {
  Builder builder = builder_new(CTAS, 1);
  access_own_data(&builder, "LDG.E.128 R4, [R2.64]", DATA, 16);
  access_own_data(&builder, "STG.E.128 [R2.64], R4", 2 * DATA, 16);
  return finish(&builder);
}

/* Its work grows with the square of the CTA's number. */
static WsKernel *ramp(void) {
  Builder builder = builder_new(CTAS, 1);
  uint32_t index = declare(&builder, "MUFU.SQRT R0, R0", NULL);
  for (uint32_t cta = 0; cta < CTAS; cta++)
    for (uint64_t i = 0; i <= 10 + 60ULL * cta * cta / CTAS / CTAS; i++)
      ws_record(ws_recorder_warp(builder.recorder, cta, 0), index, WS_ALL_LANES, NULL, 0);
  return finish(&builder);
}

static WsKernel *long_reader(void) {
  return reader(CTAS, DATA);
}

static WsKernel *writer(uint32_t lane_bytes) {
  Builder builder = builder_new(CTAS, 1);
  access_own_data(&builder, lane_bytes == 16 ? "STG.E.128 [R2.64], R4" : "STG.E.U8 [R2.64], R4", DATA,
                  lane_bytes);
  return finish(&builder);
}

static void expect_within(uint64_t sampled, uint64_t exact, double share) {
  g_assert_cmpfloat_with_epsilon((double)sampled, (double)exact, share * (double)exact + 0.5);
}

static void expect_close(const WsResult *sampled, const WsResult *exact) {
  const WsCounters *counters = &sampled->total.counters;
  g_assert_true(sampled->sampled);
  g_assert_false(exact->sampled);
  expect_within(sampled->cycles, exact->cycles, 0.03);
  expect_within(counters->l2_read_sectors, exact->total.counters.l2_read_sectors, 0.03);
  expect_within(counters->dram_write_sectors, exact->total.counters.dram_write_sectors, 0.05);
  expect_within(counters->thread_instructions, exact->total.counters.thread_instructions, 0.01);
  expect_within(counters->active_slots, exact->total.counters.active_slots, 0.1);
}

static void test_waves(void) {
  WsKernel *(*const kernels[])(void) = {long_reader, copier, ramp};
  WsGpu gpu = test_gpu(SMALL_L2);
  for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
    g_autoptr(WsResult) exact = RUN(&gpu, (WsRunOptions){0}, KERNEL(kernels[i]()));
    g_autoptr(WsResult) sampled = RUN(&gpu, (WsRunOptions){.sample = true}, KERNEL(kernels[i]()));
    g_autoptr(WsResult) threaded =
        RUN(&gpu, ((WsRunOptions){.sample = true, .threads = 3}), KERNEL(kernels[i]()));
    expect_close(sampled, exact);
    g_assert_cmpuint(threaded->cycles, ==, sampled->cycles);
  }
}

static void test_few_waves_run_in_full(void) {
  WsGpu gpu = test_gpu("");
  g_autoptr(WsResult) result = RUN(&gpu, (WsRunOptions){.sample = true}, KERNEL(reader(14 * 128, DATA)));
  g_assert_false(result->sampled);
}

static uint64_t dram_reads_after(uint32_t lane_bytes, uint64_t offset) {
  WsGpu gpu = test_gpu(SMALL_L2);
  g_autoptr(WsResult) result = RUN(&gpu, (WsRunOptions){.sample = true}, KERNEL(writer(lane_bytes)),
                                   KERNEL(reader(512, DATA + offset)));
  g_assert_true(((const WsKernelResult *)result->kernels->pdata[0])->sampled);
  return ((const WsKernelResult *)result->kernels->pdata[1])->counters.dram_read_sectors;
}

/* The reader takes 512 KiB: all of it from L2, or its 16,384 sectors from DRAM, besides a line of code. */
static void test_next_kernel_finds_what_was_skipped(void) {
  g_assert_cmpuint(dram_reads_after(1, 0), <=, 4);
  g_assert_cmpuint(dram_reads_after(16, 512 * CTAS - (1 << 20)), <=, 4);
  g_assert_cmpuint(dram_reads_after(16, 1 << 20), >=, 16384);
}

static void test_warming_counts_every_kind_of_access(void) {
  Builder builder = builder_new(1, 1);
  sweep(&builder, 1, 3, "LDG.E R0, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 4), 128);
  sweep(&builder, 1, 1, "LDG.E R0, [R2.64]", strided(WS_SPACE_GLOBAL, DATA, 64), 0);
  sweep(&builder, 1, 1, "LDS R0, [R2]", strided(WS_SPACE_SHARED, 0, 4), 0);
  sweep(&builder, 1, 1, "STG.E [R2.64], R0", strided(WS_SPACE_GLOBAL, 2 * DATA, 4), 0);
  sweep(&builder, 1, 1, "REDG.E.ADD [R2.64], R0", strided(WS_SPACE_GLOBAL, 2 * DATA, 0), 0);
  struct {
    WsTransfer transfer;
    WsTransferBox box;
  } tile = {{WS_NO_MBARRIER, 0, 640}, {ws_address_of(3 * DATA), 64, 10, ws_address_of(4096)}};
  play(&builder, 1, declare(&builder, "UTMALDG.2D [UR8], [UR4]", NULL), &tile, sizeof tile);
  g_autoptr(WsKernel) kernel = finish(&builder);
  WsGpu gpu = test_gpu("l2.fill=32");
  WsMachine *machine = ws_machine_new(&gpu, NULL, 1, NULL);
  WsCounters counters = {0};
  ws_warm_l2(machine, kernel, 0, 1, &counters);
  g_assert_true(machine->next_time == WS_NEVER);
  ws_machine_free(machine);
  g_assert_cmpuint(counters.l2_read_sectors, ==, 12 + 32 + 20);
  g_assert_cmpuint(counters.l2_read_sector_hits, ==, 6);
  g_assert_cmpuint(counters.dram_read_sectors, ==, 12 + 26 + 20);
  g_assert_cmpuint(counters.l2_write_sectors, ==, 4);
  g_assert_cmpuint(counters.l2_atomic_sectors, ==, 1);
}

static void test_repeats(void) {
  enum { LAUNCHES = 60 };
  WsGpu gpu = test_gpu("");
  g_autoptr(WsResult) exact = NULL;
  for (unsigned sample = 0; sample < 2; sample++) {
    WsCommand commands[LAUNCHES];
    for (unsigned i = 0; i < LAUNCHES; i++)
      commands[i] = (WsCommand)KERNEL(reader(64 + i % 2 * 64, DATA * (1 + i % 2)));
    WsResult *result = run_all(&gpu, (WsRunOptions){.sample = sample}, commands, LAUNCHES);
    if (!sample) {
      exact = result;
      continue;
    }
    expect_close(result, exact);
    unsigned reused = 0;
    for (unsigned i = 0; i < LAUNCHES; i++)
      reused += ((const WsKernelResult *)result->kernels->pdata[i])->sampled;
    g_assert_cmpuint(reused, ==, LAUNCHES - 4);
    ws_result_free(result);
  }
}

static WsResult *run_loop(const WsGpu *gpu, bool sample, uint32_t ctas, unsigned disturbed_launch) {
  enum { LAUNCHES = 20 };
  WsCommand commands[LAUNCHES];
  for (unsigned i = 0; i < LAUNCHES; i++)
    commands[i] = (WsCommand)KERNEL(i == disturbed_launch ? reader(1900, 2 * DATA) : reader(ctas, DATA));
  return run_all(gpu, (WsRunOptions){.sample = sample}, commands, LAUNCHES);
}

/* With data that fits in L2, that nearly does and that does not, and with a kernel in between that evicts it.
 */
static void test_repeats_follow_the_cache(void) {
  static const uint32_t sizes[] = {256, 1000, 1900};
  WsGpu gpu = test_gpu("l2.size=1MiB l2.slices=4 dram.channels=2");
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(sizes); i++) {
    unsigned disturbed = i % 2 ? 10 : UINT_MAX;
    g_autoptr(WsResult) exact = run_loop(&gpu, false, sizes[i / 2], disturbed);
    g_autoptr(WsResult) sampled = run_loop(&gpu, true, sizes[i / 2], disturbed);
    expect_close(sampled, exact);
    g_assert_true(((const WsKernelResult *)sampled->kernels->pdata[3])->sampled);
    g_assert_cmpint(((const WsKernelResult *)sampled->kernels->pdata[11])->sampled, ==, i % 2 == 0);
  }
}

static WsResult *run_on_streams(bool sample, unsigned streams) {
  enum { LAUNCHES = 24 };
  WsGpu gpu = test_gpu("");
  WsCommand commands[LAUNCHES];
  for (unsigned i = 0; i < LAUNCHES; i++) {
    commands[i] = (WsCommand)KERNEL(reader(32, DATA));
    commands[i].kernel->launch.stream = 7 + (i == LAUNCHES - 1 ? streams - 1 : 0);
  }
  return run_all(&gpu, (WsRunOptions){.sample = sample}, commands, LAUNCHES);
}

/* A program may keep to one stream that is not the default. A kernel of another stream ends the reuse. */
static void test_repeats_on_a_stream(void) {
  for (unsigned streams = 1; streams <= 2; streams++) {
    g_autoptr(WsResult) exact = run_on_streams(false, streams);
    g_autoptr(WsResult) sampled = run_on_streams(true, streams);
    expect_close(sampled, exact);
    g_assert_true(((const WsKernelResult *)sampled->kernels->pdata[2])->sampled);
    g_assert_cmpint(((const WsKernelResult *)sampled->kernels->pdata[23])->sampled, ==, streams == 1);
  }
}

/* One wave, whose warps load, compute and meet at a barrier in every round. Later CTAs go round more often.
 */
static WsKernel *long_loop(uint32_t extra_rounds) {
  Builder builder = builder_new(8, 2);
  uint32_t first = declare(&builder, "MOV R0, RZ", NULL), load = declare(&builder, "LDG.E R4, [R2.64]", NULL),
           add = declare(&builder, "FADD R0, R0, R4", NULL), barrier = declare(&builder, "BAR.SYNC 0", NULL);
  for (uint32_t i = 0; i < 2 * builder.ctas; i++) {
    WsWarpRecorder *warp = ws_recorder_warp(builder.recorder, i / 2, i % 2);
    ws_record(warp, first, WS_ALL_LANES, NULL, 0);
    for (uint32_t round = 0; round < 1000 + i / 2 * extra_rounds; round++) {
      WsAccess access = strided(WS_SPACE_GLOBAL, DATA + 128 * (16ULL * round + i), 4);
      ws_record(warp, load, WS_ALL_LANES, &access, sizeof access / 4);
      ws_record(warp, add, WS_ALL_LANES, NULL, 0);
      ws_record(warp, barrier, WS_ALL_LANES, NULL, 0);
    }
  }
  return finish(&builder);
}

/* Two full waves and one CTA more. The two CTAs of an SM share a pipe, and one starts its loop late. */
static WsKernel *contending_loop(void) {
  Builder builder = builder_new(17, 4);
  ws_recorder_launch(builder.recorder)->shared_bytes = 100000;
  uint32_t root = declare(&builder, "MUFU.SQRT R1, R0", NULL);
  for (uint32_t i = 0; i < 6; i++)
    declare(&builder, "MUFU.SQRT RZ, R0", NULL);
  uint32_t delay = declare(&builder, "MOV R9, R9", NULL);
  for (uint32_t i = 0; i < 4 * builder.ctas; i++) {
    WsWarpRecorder *warp = ws_recorder_warp(builder.recorder, i / 4, i % 4);
    for (uint32_t step = 0; step <= i / 16 % 2 * 550; step++)
      ws_record(warp, delay, WS_ALL_LANES, NULL, 0);
    for (uint32_t step = 0; step < 7 * 1000; step++)
      ws_record(warp, root + step % 7, WS_ALL_LANES, NULL, 0);
  }
  return finish(&builder);
}

static void test_last_wave_sets_no_other_pace(void) {
  WsGpu gpu = test_gpu("sm.scheduler=gto");
  WsRunOptions options = {.sample = true, .effort = 0.002};
  g_autoptr(WsResult) exact = RUN(&gpu, (WsRunOptions){0}, KERNEL(contending_loop()));
  g_autoptr(WsResult) sampled = RUN(&gpu, options, KERNEL(contending_loop()));
  g_assert_true(sampled->sampled);
  expect_within(sampled->cycles, exact->cycles, 0.1);
}

static void test_loops(void) {
  WsGpu gpu = test_gpu(SMALL_L2);
  for (uint32_t extra = 0; extra <= 100; extra += 100) {
    WsRunOptions options = {.sample = true, .effort = 0.002};
    g_autoptr(WsResult) exact = RUN(&gpu, (WsRunOptions){0}, KERNEL(long_loop(extra)));
    g_autoptr(WsResult) sampled = RUN(&gpu, options, KERNEL(long_loop(extra)));
    options.threads = 3;
    g_autoptr(WsResult) threaded = RUN(&gpu, options, KERNEL(long_loop(extra)));
    expect_close(sampled, exact);
    expect_within(sampled->cycles, exact->cycles, ws_sampling_error(&sampled->total));
    g_assert_cmpuint(threaded->cycles, ==, sampled->cycles);
  }
}

/* A round is a load and four square roots. In the last quarter of them, only `lanes` load, and only `roots`
 * are taken. */
static WsKernel *fading_loop(uint32_t lanes, uint32_t roots) {
  enum { ROUNDS = 4000, ROOTS = 4 };
  Builder builder = builder_new(8, 1);
  uint32_t load = declare(&builder, "LDG.E R0, [R2.64]", NULL);
  for (uint32_t i = 0; i < ROOTS; i++)
    declare(&builder, "MUFU.SQRT R1, R1", NULL);
  WsAccess access = strided(WS_SPACE_GLOBAL, DATA, 128);
  for (uint32_t cta = 0; cta < builder.ctas; cta++) {
    WsWarpRecorder *warp = ws_recorder_warp(builder.recorder, cta, 0);
    for (uint32_t round = 0; round < ROUNDS; round++) {
      bool late = round >= ROUNDS / 4 * 3;
      ws_record(warp, load, late ? lanes : 0xf, &access, sizeof access / 4);
      for (uint32_t i = 1; i <= (late ? roots : ROOTS); i++)
        ws_record(warp, load + i, WS_ALL_LANES, NULL, 0);
    }
  }
  return finish(&builder);
}

static void test_uneven_loop_runs_in_full(void) {
  WsGpu gpu = test_gpu("");
  WsRunOptions options = {.sample = true, .effort = 0.002};
  g_autoptr(WsResult) even = RUN(&gpu, options, KERNEL(fading_loop(0xf, 4)));
  g_autoptr(WsResult) fewer_roots = RUN(&gpu, options, KERNEL(fading_loop(0xf, 0)));
  g_autoptr(WsResult) more_lanes = RUN(&gpu, options, KERNEL(fading_loop(WS_ALL_LANES, 4)));
  g_assert_true(even->sampled);
  g_assert_false(fewer_roots->sampled);
  g_assert_false(more_lanes->sampled);
}

/* As the tracer leaves it: some CTAs of the first launch, and none of the second. */
static WsKernel *recorded_copier(const WsCtaRange *ranges, unsigned count) {
  uint32_t held = 0;
  for (unsigned i = 0; i < count; i++)
    held += (uint32_t)ranges[i].count;
  Builder builder = builder_new(held, 1);
  uint32_t steps[] = {declare(&builder, "LDG.E.128 R4, [R2.64]", NULL),
                      declare(&builder, "STG.E.128 [R2.64], R4", NULL)};
  held = 0;
  for (const WsCtaRange *range = ranges; range < ranges + count; range++) {
    for (uint64_t cta = range->first; cta < range->first + range->count; cta++, held++) {
      for (unsigned step = 0; step < 2; step++) {
        WsAccess access = strided(WS_SPACE_GLOBAL, (1 + step) * DATA + 512 * cta, 16);
        ws_record(ws_recorder_warp(builder.recorder, held, 0), steps[step], WS_ALL_LANES, &access,
                  sizeof access / 4);
      }
    }
  }
  WsKernel *kernel = finish(&builder);
  kernel->launch.grid.x = CTAS;
  kernel->recorded = ranges;
  kernel->recorded_ranges = count;
  return kernel;
}

/* The next kernel finds what the CTAs that were never recorded would have written. */
static void test_unrecorded_ctas_pass_through_l2(void) {
  static const WsCtaRange ranges[] = {{0, 512}, {8192, 256}, {CTAS - 288, 288}};
  WsGpu gpu = test_gpu("l2.size=64MiB");
  g_autoptr(WsResult) result =
      RUN(&gpu, (WsRunOptions){0}, KERNEL(recorded_copier(ranges, G_N_ELEMENTS(ranges))),
          KERNEL(reader(CTAS / 2, 2 * DATA)));
  const WsCounters *second = &((const WsKernelResult *)result->kernels->pdata[1])->counters;
  g_assert_cmpuint(second->l2_read_sectors, >=, CTAS * 16);
  g_assert_cmpuint(second->dram_read_sectors, <, 64);
}

static void test_partly_recorded(void) {
  WsGpu gpu = test_gpu("");
  WsKernel *whole = reader(CTAS, DATA);
  WsCtaRange ranges[WS_MAX_CTA_RANGES];
  unsigned count = ws_sample_ctas(&gpu, &whole->launch, CTAS, 2, ranges);
  uint32_t held = 0;
  for (unsigned i = 0; i < count; i++)
    held += (uint32_t)ranges[i].count;
  g_assert_cmpuint(held, <, CTAS / 2);
  WsKernel *part = reader(held, DATA);
  part->launch.grid = whole->launch.grid;
  part->launch.id = 1;
  part->recorded = ranges;
  part->recorded_ranges = count;
  part->shape_hash = 1;
  WsKernel *repeat = ws_placeholder_new(&part->launch, NULL, 0);
  repeat->repeat_of = repeat->launch.id++;
  g_autoptr(WsResult) exact = RUN(&gpu, (WsRunOptions){0}, KERNEL(whole), KERNEL(reader(CTAS, 2 * DATA)));
  g_autoptr(WsResult) sampled = RUN(&gpu, (WsRunOptions){0}, KERNEL(part), KERNEL(repeat));
  expect_close(sampled, exact);
}

static WsResult *run_layers(bool sample) {
  enum { LAUNCHES = 24 };
  WsGpu gpu = test_gpu("");
  WsCommand commands[LAUNCHES];
  for (unsigned i = 0; i < LAUNCHES; i++)
    commands[i] = (WsCommand)KERNEL(reader(256 + i % 2 * 256, DATA + ((uint64_t)i << 20)));
  return run_all(&gpu, (WsRunOptions){.sample = sample}, commands, LAUNCHES);
}

static void test_repeats_at_other_addresses(void) {
  g_autoptr(WsResult) exact = run_layers(false), sampled = run_layers(true);
  expect_close(sampled, exact);
  g_assert_true(((const WsKernelResult *)sampled->kernels->pdata[12])->sampled);
}

static void test_placement_turns_sampling_off(void) {
  static const char *const settings[] = {"launch.dispatcher=contiguous",
                                         "l2.partitions=2 dram.placement=first-touch"};
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
    WsGpu gpu = test_gpu(settings[i]);
    g_autoptr(WsResult) result = RUN(&gpu, (WsRunOptions){.sample = true}, KERNEL(reader(CTAS / 4, DATA)));
    g_assert_false(result->sampled);
    g_assert_cmpuint(result->total.counters.ctas, ==, CTAS / 4);
  }
  WsGpu gpu = test_gpu("");
  g_autoptr(WsResult) usual = RUN(&gpu, (WsRunOptions){.sample = true}, KERNEL(reader(CTAS / 4, DATA)));
  g_assert_true(usual->sampled);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/waves", test_waves);
  g_test_add_func("/few-waves", test_few_waves_run_in_full);
  g_test_add_func("/placement", test_placement_turns_sampling_off);
  g_test_add_func("/unrecorded", test_unrecorded_ctas_pass_through_l2);
  g_test_add_func("/last-wave", test_last_wave_sets_no_other_pace);
  g_test_add_func("/loops", test_loops);
  g_test_add_func("/loops/uneven", test_uneven_loop_runs_in_full);
  g_test_add_func("/partly-recorded", test_partly_recorded);
  g_test_add_func("/repeats/other-addresses", test_repeats_at_other_addresses);
  g_test_add_func("/next-kernel", test_next_kernel_finds_what_was_skipped);
  g_test_add_func("/warming", test_warming_counts_every_kind_of_access);
  g_test_add_func("/repeats/alternating", test_repeats);
  g_test_add_func("/repeats/cache-state", test_repeats_follow_the_cache);
  g_test_add_func("/repeats/streams", test_repeats_on_a_stream);
  return g_test_run();
}
