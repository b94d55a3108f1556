/* Cluster launch control: tiles are handed out in simulated time, whatever their share-out in the trace. */
#include "tests/scratch.h"
#include "tests/sim/commands.h"
#include "traces/check.h"
#include "traces/open.h"
#include "traces/wst/writer.h"

/* A step takes so long that all else is lost in rounding. */
enum { STEP_CYCLES = 200000, STAGES = 6, TILES = 12, TRACED = 4, LONG_STEPS = 20 };
enum { FULL = 0x100, EMPTY = 0x200, ANSWER = 0x300, ANSWER_BYTES = 16 };
enum { PRODUCER, CONSUMER, IDLE, WARPS };

typedef enum {
  PLAIN,
  PAIRS,        /* clusters of two, whose first CTA claims for both */
  DEAF,         /* the producer never waits for the answer */
  SHORT,        /* likewise, and it looks a stage ahead. All tiles have one step, so no ring is gone round */
  LATE_RELEASE, /* a stage is released one step later, and so the last of a tile in the next */
  UNNAMED,      /* as earlier tracers wrote it */
  STRAY_WORK,   /* the idle warp stores a tile's result */
  TWO_CLAIMS,   /* a tile is claimed twice, and another never */
  BACKWARDS,    /* the stages are used from the highest address down */
} Variant;

/* The table, in the order of the code. */
enum {
  INIT,
  SYNC,
  PRODUCER_HEAD,
  ACQUIRE,
  FILL,
  PRODUCER_READ,
  PRODUCER_BRANCH,
  CONSUMER_HEAD,
  WORK,
  AWAIT,
  RELEASE,
  MARK, /* one for each tile */
  EXPECT = MARK + TILES,
  CLAIM,
  CONSUMER_READ,
  CONSUMER_BRANCH,
  LAST_RELEASE,
  STORE,
  EXIT
};

static const char *text_of(unsigned index) {
  switch (index) {
  case INIT: return "SYNCS.EXCH.64 URZ, [UR4], UR6";
  case SYNC: return "BAR.SYNC 0x0";
  case ACQUIRE:
  case AWAIT:
  case PRODUCER_READ:
  case CONSUMER_READ: return "SYNCS.PHASECHK.TRANS64.TRYWAIT PT, [UR4], R0";
  case FILL:
  case RELEASE:
  case LAST_RELEASE:
  case EXPECT: return "SYNCS.ARRIVE.TRANS64 RZ, [UR4], R0";
  case WORK: return "NANOSLEEP R0";
  case CLAIM: return "UGETNEXTWORKID.BROADCAST [UR4], [UR5]";
  case PRODUCER_BRANCH:
  case CONSUMER_BRANCH: return "BRA 0x0";
  case STORE: return "STG.E [R2.64], R4";
  case EXIT: return "EXIT";
  default: return "NOP";
  }
}

typedef struct {
  Builder builder;
  Variant variant;
  uint32_t rank, step; /* `step` counts through the CTA's tiles */
} Pipeline;

#define PUT(warp, index, ...) \
  play(&pipeline->builder, 1U << (warp), index, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void pass(Pipeline *pipeline, unsigned warp, unsigned index) {
  play(&pipeline->builder, 1U << warp, index, NULL, 0);
}

static uint32_t stage_of(const Pipeline *pipeline, uint32_t ring, uint32_t step) {
  uint32_t stage = pipeline->variant == BACKWARDS ? STAGES - 1 - step % STAGES : step % STAGES;
  return pipeline->rank << WS_RANK_SHIFT | (ring + 8 * stage);
}

static void record_tile(Pipeline *pipeline, uint32_t tile) {
  Variant variant = pipeline->variant;
  uint32_t answer = pipeline->rank << WS_RANK_SHIFT | ANSWER
  , parity = tile / TRACED % 2;
  uint32_t next = tile + TRACED >= TILES               ? WS_NO_TILE
                  : variant == TWO_CLAIMS && tile == 1 ? TRACED
                                                       : tile + TRACED;
  pass(pipeline, PRODUCER, PRODUCER_HEAD);
  pass(pipeline, CONSUMER, CONSUMER_HEAD);
  for (uint32_t left = tile % TRACED || variant == SHORT ? 1 : LONG_STEPS; left; left--) {
    uint32_t step = pipeline->step++, late = variant == LATE_RELEASE;
    PUT(PRODUCER, ACQUIRE, stage_of(pipeline, EMPTY, step), (step / STAGES + 1) % 2);
    PUT(PRODUCER, FILL, stage_of(pipeline, FULL, step), 1, 0);
    if (variant == SHORT)
      PUT(PRODUCER, ACQUIRE, stage_of(pipeline, EMPTY, step + 1), 1);
    PUT(CONSUMER, WORK, STEP_CYCLES);
    PUT(CONSUMER, AWAIT, stage_of(pipeline, FULL, step), step / STAGES % 2);
    if (step >= late)
      PUT(CONSUMER, RELEASE, stage_of(pipeline, EMPTY, step - late), 1, 0);
  }
  pass(pipeline, CONSUMER, MARK + tile);
  PUT(CONSUMER, EXPECT, answer, 1, ANSWER_BYTES);
  if (variant == UNNAMED)
    PUT(CONSUMER, CLAIM, ANSWER, 0, -ANSWER_BYTES);
  else if (variant != PAIRS)
    PUT(CONSUMER, CLAIM, ANSWER, 0, -ANSWER_BYTES, next);
  else if (!pipeline->rank)
    PUT(CONSUMER, CLAIM, ANSWER, 0, -ANSWER_BYTES, 1U << WS_RANK_SHIFT | ANSWER, 0, -ANSWER_BYTES, next);
  PUT(CONSUMER, CONSUMER_READ, answer, parity);
  if (variant != DEAF && variant != SHORT)
    PUT(PRODUCER, PRODUCER_READ, answer, parity);
  pass(pipeline, PRODUCER, PRODUCER_BRANCH);
  pass(pipeline, CONSUMER, CONSUMER_BRANCH);
}

static void record_cta(Pipeline *pipeline, uint32_t first_tile) {
  for (uint32_t stage = 0; stage < STAGES; stage++)
    PUT(IDLE, INIT, stage_of(pipeline, FULL, stage), 1, 0, stage_of(pipeline, EMPTY, stage), 1, 0);
  PUT(IDLE, INIT, pipeline->rank << WS_RANK_SHIFT | ANSWER, 1, 0);
  play(&pipeline->builder, ALL_WARPS, SYNC, NULL, 0);
  for (uint32_t tile = first_tile; tile < TILES; tile += TRACED)
    record_tile(pipeline, tile);
  if (pipeline->variant == LATE_RELEASE)
    PUT(CONSUMER, LAST_RELEASE, stage_of(pipeline, EMPTY, pipeline->step - 1), 1, 0);
  for (uint32_t step = pipeline->step; step < pipeline->step + STAGES; step++)
    PUT(PRODUCER, ACQUIRE, stage_of(pipeline, EMPTY, step), (step / STAGES + 1) % 2);
  if (pipeline->variant == STRAY_WORK)
    PUT(IDLE, STORE, WS_FORM_STRIDE, 4, DATA, 0);
  play(&pipeline->builder, ALL_WARPS, EXIT, NULL, 0);
}

/* Tiles 0, 4 and 8 have 20 steps and the others one. The trace deals them in turn to four clusters, so the
 * first has 60 steps. A CTA has its SM to itself. */
static WsKernel *uneven_tiles(Variant variant) {
  uint32_t size = variant == PAIRS ? 2 : 1;
  Builder builder = builder_new(TRACED * size, WARPS);
  WsLaunch *launch = ws_recorder_launch(builder.recorder);
  launch->grid.x = TILES * size;
  launch->cluster.x = size;
  launch->shared_bytes = 200000;
  for (unsigned index = 0; index <= EXIT; index++)
    declare(&builder, text_of(index), NULL);
  for (builder.only_cta = 0; builder.only_cta < builder.ctas; builder.only_cta++)
    record_cta(&(Pipeline){builder, variant, builder.only_cta % size}, builder.only_cta / size);
  return finish(&builder);
}

static WsGpu gpu_with(unsigned sms) {
  g_autofree char *settings = g_strdup_printf("sm.count=%u gpc.sizes=2", sms);
  return test_gpu(settings);
}

static uint64_t steps_of(uint64_t cycles) {
  return cycles / STEP_CYCLES;
}

static bool warns(const WsResult *result, const char *words) {
  for (unsigned i = 0; i < ws_warnings_count(result->warnings); i++)
    if (strstr(ws_warnings_get(result->warnings, i), words))
      return true;
  return false;
}

/* `warning` is NULL if there must be none about claims. */
static void expect(Variant variant, unsigned sms, uint64_t steps, uint64_t ctas, const char *warning) {
  WsGpu gpu = gpu_with(sms);
  g_autoptr(WsResult) result = RUN(&gpu, (WsRunOptions){.detail = true}, KERNEL(uneven_tiles(variant)));
  const WsKernelResult *kernel = result->kernels->pdata[0];
  g_assert_cmpuint(steps_of(kernel->cycles), ==, steps);
  g_assert_cmpuint(kernel->counters.ctas, ==, ctas);
  for (unsigned tile = 0; tile < TILES; tile++)
    g_assert_cmpuint(kernel->detail->instructions[MARK + tile].warp_stalls[WS_STALL_selected], ==,
                     kernel->launch.cluster.x);
  g_assert_true(warning ? warns(result, warning) : !warns(result, "claims"));
}

/* Three clusters are free after one step and get tiles 4 to 6. After two steps, tiles 7 and 8 go. */
static void test_uneven_tiles_balance(void) {
  expect(PLAIN, 4, 2 + LONG_STEPS, 4, NULL);
  expect(PAIRS, 8, 2 + LONG_STEPS, 8, NULL);
}

static void test_other_sm_counts(void) {
  expect(PLAIN, 1, 3 * LONG_STEPS + 9, 1, "and 1 of its clusters ran");
  /* One runs tiles 0 and 5 to 7, the other 1 to 4. Then tile 8 is left. */
  expect(PLAIN, 2, 2 * LONG_STEPS + 3, 2, "and 2 of its clusters ran");
  expect(PAIRS, 4, 2 * LONG_STEPS + 3, 4, "and 2 of its clusters ran");
  expect(PLAIN, 8, 1 + LONG_STEPS, 8, "and 8 of its clusters ran");
  expect(PLAIN, 16, LONG_STEPS, TILES, "and 12 of its clusters ran");
}

/* The producers run ahead and ask at once. Tile 8 is then the third of its cluster. */
static void test_warp_that_never_reads_the_answer(void) {
  expect(DEAF, 4, 2 + LONG_STEPS, 4, NULL);
}

static void test_rings_that_the_trace_never_goes_round(void) {
  expect(SHORT, 1, TILES, 1, "and 1 of its clusters ran");
}

/* On two SMs, tiles 2 and 3 wait for a launch. Tiles 0, 1 and 4 to 7 take 22 steps, and then 8 begins. */
static void test_first_tiles_that_differ_stay_first(void) {
  expect(LATE_RELEASE, 4, 2 + LONG_STEPS, 4, NULL);
  expect(LATE_RELEASE, 8, 1 + LONG_STEPS, 8, "and 8 of its clusters ran");
  expect(LATE_RELEASE, 2, 2 * LONG_STEPS + 2, 4, "4 clusters are launched where the GPU holds 2");
}

static void test_what_cannot_be_cut_is_kept_and_reported(void) {
  expect(UNNAMED, 4, 3 * LONG_STEPS, 4, "trace it again");
  expect(STRAY_WORK, 4, 3 * LONG_STEPS, 4, "a warp works without");
  expect(TWO_CLAIMS, 4, 3 * LONG_STEPS, 4, "do not run the tiles that they claim");
  expect(BACKWARDS, 4, 3 * LONG_STEPS, 4, "stay with the clusters");
}

/* One cluster makes twelve claims, one after another. */
static void test_answer_takes_a_round_trip(void) {
  WsGpu gpu = gpu_with(1);
  g_autoptr(WsResult) quick = RUN(&gpu, (WsRunOptions){0}, KERNEL(uneven_tiles(PLAIN)));
  gpu.launch.cta_latency += 1000;
  g_autoptr(WsResult) slow = RUN(&gpu, (WsRunOptions){0}, KERNEL(uneven_tiles(PLAIN)));
  g_assert_cmpuint(slow->total.cycles - quick->total.cycles, ==, TILES * 1000);
}

/* The second kernel gets SMs after 6, 20, 21 and 22 steps. Its tile 4 begins after 22, and 8 after 23. */
static void test_next_kernel_takes_the_free_sms(void) {
  WsGpu gpu = gpu_with(4);
  WsKernel *first = uneven_tiles(PLAIN), *second = uneven_tiles(PLAIN);
  first->launch.stream = 1;
  second->launch.stream = 2;
  g_autoptr(WsResult) result = RUN(&gpu, (WsRunOptions){0}, KERNEL(first), KERNEL(second));
  g_assert_cmpuint(steps_of(((WsKernelResult *)result->kernels->pdata[0])->cycles), ==, 2 + LONG_STEPS);
  g_assert_cmpuint(steps_of(result->total.cycles), ==, 2 * LONG_STEPS + 3);
}

static void test_files_and_threads_change_nothing(void) {
  WsGpu gpu = gpu_with(12);
  g_autoptr(WsKernel) kernel = uneven_tiles(PAIRS);
  g_autoptr(WsResult) direct = try_run(&gpu, kernel, (WsRunOptions){0}, NULL);
  g_autofree char *path = scratch_file("claims.wst", "", 0);
  g_autoptr(WsWorkload) workload = ws_workload_from_commands(&(WsCommand)KERNEL(kernel), 1);
  g_assert_true(ws_wst_write(workload, path, NULL));
  g_autoptr(WsWorkload) stored = ws_workload_open(path, NULL, NULL);
  g_autoptr(WsResult) replayed = ws_simulate(&gpu, stored, &(WsRunOptions){.threads = 3}, NULL);
  g_assert_cmpuint(replayed->total.counters.ctas, ==, 12);
  g_assert_cmpuint(replayed->total.cycles, ==, direct->total.cycles);
  g_assert_cmpmem(&replayed->total.counters, sizeof(WsCounters), &direct->total.counters, sizeof(WsCounters));

  uint32_t payload[] = { ANSWER, 0, -ANSWER_BYTES, TILES };
  g_assert_false(ws_payload_is_valid(kernel, &(WsRecord){CLAIM, 1, 1, G_N_ELEMENTS(payload), payload}));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/claims/uneven-tiles", test_uneven_tiles_balance);
  g_test_add_func("/claims/sm-counts", test_other_sm_counts);
  g_test_add_func("/claims/unread-answer", test_warp_that_never_reads_the_answer);
  g_test_add_func("/claims/short-trace", test_rings_that_the_trace_never_goes_round);
  g_test_add_func("/claims/first-tiles", test_first_tiles_that_differ_stay_first);
  g_test_add_func("/claims/kept", test_what_cannot_be_cut_is_kept_and_reported);
  g_test_add_func("/claims/round-trip", test_answer_takes_a_round_trip);
  g_test_add_func("/claims/two-kernels", test_next_kernel_takes_the_free_sms);
  g_test_add_func("/claims/files-and-threads", test_files_and_threads_change_nothing);
  return g_test_run();
}
