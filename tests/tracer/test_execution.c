/* How launches run: late copies, hazards, host threads and samples. */
#include "sim/sampling/work.h"
#include "sim/simulate.h"
#include "tests/tracer/kernel_text.h"

#define OWN_WORD "IMAD R8, R0, 0x4, RZ;"
#define COPY OWN_WORD "LDGSTS.E [R8+0x400], [R2.64]; LDGDEPBAR;"
#define READ_BACK "LDS R4, [R8+0x400]; STG.E [R2.64+0x1000], R4"
#define EXCHANGE(between) \
  OWN_WORD "STS [R8+0x400], R0; LOP3.LUT R8, R8, 0x80, RZ, 0x3c, !PT;" between READ_BACK
/* An mbarrier at 0x400 expects one arrival, and 256 bytes are copied to 0x480 by the first warp. */
#define BULK_COPY \
  OWN_WORD "IADD3 R8, R8, 0x80, RZ; ISETP.NE.AND P1, PT, R0, RZ, PT; UMOV UR4, 0x480; UMOV UR5, 0x400; " \
           "UMOV UR6, 0x1ffffe; UMOV UR7, 0x7ffff800;" \
           "ULDC.64 UR8, c[0x0][0x210]; UMOV UR10, 0x10; MOV R9, 0x100; @!P1 SYNCS.EXCH.64 URZ, [UR5], " \
           "UR6; BAR.SYNC 0x0;" \
           "@!P1 SYNCS.ARRIVE.TRANS64 RZ, [UR5], R9; @!P1 UBLKCP.S.G [UR4], [UR8], UR10;"

static void fill(TextRun *run, unsigned words) {
  for (unsigned i = 0; i < words; i++)
    run->memory[i] = 100 + i;
  ws_device_mark_written(run->device.memory, (uintptr_t)run->memory, 4ULL * words);
}

static void test_hazards(void) {
  static const struct {
    const char *code, *hazard;
    uint32_t read; /* by thread 1 */
  } cases[] = {
      {COPY "DEPBAR.LE SB0, 0x0;" READ_BACK, NULL, 101},
      {COPY "DEPBAR.LE SB0, 0x1;" READ_BACK, "asynchronous copy", 0},
      {BULK_COPY "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR5], RZ;" READ_BACK, NULL, 101},
      {BULK_COPY READ_BACK, "asynchronous copy", 0},
      {EXCHANGE("BAR.SYNC 0x0;"), NULL, 33},
      {EXCHANGE(""), "no barrier between them", 0},
      {"MOV R4, 0x7; STS [0x400], R4", NULL, 0},
      {"STS [0x400], R0", "written twice", 0},
      {OWN_WORD "LDS R4, [R8+0x400]", NULL, 0},
      {OWN_WORD READ_BACK, "uninitialised shared memory", 0},
      {"LDG.E R4, [R2.64+0x800]", "uninitialised global memory", 0},
      {"LDG.E R4, [R2.64+0xfffc0]", "padding", 0},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_auto(TextRun) run = text_run_new((WsEmulatorOptions){.check = true}, 1, 64);
    fill(&run, 64);
    g_test_message("%s", cases[i].code);
    text_run(&run, cases[i].code);
    g_assert_no_error(run.error);
    g_assert_true(cases[i].hazard ? mentions(run.device.hazards, cases[i].hazard)
                                  : !ws_warnings_count(run.device.hazards));
    g_assert_cmpuint(run.memory[0x400 + 1], ==, cases[i].read);
  }
}

static void test_padding(void) {
  g_auto(TextRun) run = text_run_new((WsEmulatorOptions){0}, 1, 1);
  g_assert_true(text_run(&run, "LDG.E R4, [R2.64+0xfffc0]"));
  g_assert_true(mentions(run.device.warnings, "padding"));
  uint64_t large = ws_device_allocate(run.device.memory, (2 << 20) + 8, WS_MEMORY_DEVICE);
  g_assert_true(ws_device_in_padding(run.device.memory, large + (4 << 20) - 4, 4, true));
  g_assert_false(ws_device_in_padding(run.device.memory, large + (4 << 20), 4, true));
  g_assert_false(text_run(&run, "STG.E [R2.64+0xfffc0], R0"));
}

/* Lanes load in a pattern that differs from CTA to CTA, and each warp then takes a ticket. */
static void test_threads_change_nothing(void) {
  uint64_t hash = 0;
  for (uint32_t threads = 1; threads <= 5; threads += 2) {
    g_auto(TextRun) run = text_run_new((WsEmulatorOptions){.threads = threads}, 3000, 64);
    g_assert_true(text_run(&run, "IMAD R5, R1, R1, RZ; LOP3.LUT R5, R5, 0x1ff, RZ, 0xc0, !PT; LDC.64 R6, "
                                 "c[0x0][0x210]; IMAD.WIDE R8, R5, 0x4, R6;"
                                 "LDG.E R4, [R8.64+0xf0000]; MOV R5, 0x1; ATOMG.E.ADD PT, R4, "
                                 "[R6.64+0xe0000], R5; STG.E [R2.64], R4"));
    for (uint32_t i = 0; i < 3000 * 64; i++)
      g_assert_cmpuint(run.memory[i], ==, i);
    g_assert_cmpuint(run.kernel->warp_instructions, ==, 3000ULL * 2 * 14);
    g_assert_cmphex(run.kernel->content_hash, ==, hash ? hash : run.kernel->content_hash);
    hash = run.kernel->content_hash;
  }
}

static void test_skipped_values(void) {
  enum { CTAS = 150000 };
  for (unsigned skips = 0; skips < 2; skips++) {
    g_auto(TextRun) run = text_run_new((WsEmulatorOptions){.skip_values = skips}, CTAS, 1);
    run.sample = true;
    run.launch.shared_bytes = 0;
    g_assert_true(text_run(&run, "LDG.E R4, [R2.64]; IADD3 R4, R4, 0x1, RZ; STG.E [R2.64], R4; .L:; IADD3 "
                                 "R5, R5, 0x1, RZ; ISETP.LT.AND P0, PT, R5, 0x28, PT; @P0 BRA `(.L)"));
    uint64_t executed = 0;
    for (unsigned i = 0; i < CTAS; i++)
      executed += run.memory[i];
    g_assert_cmpuint(run.kernel->cta_count, <, CTAS);
    g_assert_cmpuint(run.kernel->warp_instructions, ==, (9 + 3 * 40) * run.kernel->cta_count);
    g_assert_cmpuint(executed, ==, skips ? run.kernel->cta_count : CTAS);
    g_assert_false(mentions(run.kernel->warnings, "never computed"));
    run.launch.grid.x = 1;
    run.launch.shared_bytes = 4;
    g_assert_true(text_run(
        &run,
        "LDG.E R4, [R2.64]; STS [0x400], R4; LDS R5, [0x400]; IMAD.WIDE R2, R5, 0x4, R2; LDG.E R4, [R2.64]"));
    g_assert_cmpint(mentions(run.kernel->warnings, "takes an address from memory that was never computed"),
                    ==, skips);
  }
}

static void test_shared_spin_is_an_await(void) {
  g_auto(TextRun) run = text_run_new((WsEmulatorOptions){0}, 1, 64);
  g_assert_true(text_run(&run, "ISETP.GE.AND P0, PT, R0, 0x20, PT; @P0 BRA `(.W); .L:; LDS R4, [0x408]; "
                               "ISETP.EQ.AND P1, PT, R4, RZ, PT;"
                               "@P1 BRA `(.L); EXIT; .W:; STS [0x408], R0"));
  g_assert_cmpuint(run.kernel->awaited_count, ==, 1);
  g_assert_cmphex(run.kernel->awaited[0], ==, 0x408);
}

/* After the barrier each warp reads the other's word, and overwrites its own some 60 instructions later. */
static void test_warps_leave_a_barrier_together(void) {
  g_auto(TextRun) run = text_run_new((WsEmulatorOptions){0}, 1, 64);
  g_assert_true(text_run(&run, OWN_WORD
                         "STS [R8+0x400], R0; LOP3.LUT R9, R8, 0x80, RZ, 0x3c, !PT; BAR.SYNC 0x0;"
                         "LDS R4, [R9+0x400]; .L:; IADD3 R5, R5, 0x1, RZ; ISETP.LT.AND P0, PT, R5, 0x14, PT;"
                         "@P0 BRA `(.L); STS [R8+0x400], RZ; STG.E [R2.64], R4"));
  for (uint32_t thread = 0; thread < 64; thread++)
    g_assert_cmpuint(run.memory[thread], ==, thread ^ 32);
}

static void test_uncomputed_values_are_easy_to_divide(void) {
  for (unsigned skips = 0; skips < 2; skips++) {
    g_auto(TextRun) run = text_run_new((WsEmulatorOptions){.skip_values = skips}, 1, 1);
    g_assert_true(text_run(
        &run, "LDG.E R4, [R2.64+0x100]; MOV R5, 0x40400000; FCHK P0, R4, R5; @P0 STG.E [R2.64], R5"));
    g_assert_cmpint(run.memory[0] == 0, ==, skips);
  }
}

/* Every 128th tile is long. Dealt in turn to the 128 resident CTAs, the first would get them all. */
static void test_claimed_tiles_go_to_the_first_that_asks(void) {
  enum { RESIDENT = 128, TILES = 8 * RESIDENT };
  g_auto(TextRun) run = text_run_new((WsEmulatorOptions){0}, TILES, 1);
  run.device.gpu.sm.count = RESIDENT;
  run.launch.shared_bytes = 200000;
  text_run(&run,
           "UMOV UR4, 0x480; UMOV UR5, 0x400; UMOV UR6, 0x1ffffe; UMOV UR7, 0x7ffff800;"
           "SYNCS.EXCH.64 URZ, [UR5], UR6; MOV R10, R1; MOV R11, RZ; IADD3 R4, R1, 0x1, RZ; MOV R9, 0x10;"
           ".L_x_0:; LDC.64 R2, c[0x0][0x210]; IMAD.WIDE R2, R10, 0x4, R2; STG.E [R2.64], R4;"
           "LOP3.LUT P0, RZ, R10, 0x7f, RZ, 0xc0, !PT; MOV R5, 0x4000; @P0 MOV R5, 0x200;"
           ".L_x_1:; IADD3 R5, R5, -0x1, RZ; ISETP.NE.AND P0, PT, R5, RZ, PT; @P0 BRA `(.L_x_1);"
           "SYNCS.ARRIVE.TRANS64 RZ, [UR5], R9; UGETNEXTWORKID.SELFCAST [UR4], [UR5];"
           ".L_x_2:; SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR5], R11; @!P0 BRA `(.L_x_2);"
           "IADD3 R11, R11, 0x80000000, RZ; LDS R10, [0x480]; LDS R6, [0x488];"
           "ISETP.NE.AND P0, PT, R6, RZ, PT; @P0 BRA `(.L_x_0)");
  g_assert_no_error(run.error);
  g_assert_cmpuint(run.kernel->cta_count, ==, RESIDENT);
  unsigned long_tiles[RESIDENT + 1] = {0};
  for (unsigned tile = 0; tile < TILES; tile++) {
    uint32_t taker = run.memory[tile];
    g_assert_true(taker >= 1 && taker <= RESIDENT);
    long_tiles[taker] += tile % RESIDENT == 0;
    g_assert_cmpuint(long_tiles[taker], <=, 1);
  }
}

/* Each CTA first tries a wait that can only time out. The one that gets past it first must not get all tiles.
 */
static void test_claims_are_recorded_for_any_gpu(void) {
  enum { RESIDENT = 4, TILES = 8 * RESIDENT };
  g_auto(TextRun) run = text_run_new((WsEmulatorOptions){0}, TILES, 1);
  run.device.gpu.sm.count = RESIDENT;
  run.launch.shared_bytes = 200000;
  text_run(
      &run,
      "UMOV UR4, 0x480; UMOV UR5, 0x400; UMOV UR6, 0x1ffffe; UMOV UR7, 0x7ffff800;"
      "SYNCS.EXCH.64 URZ, [UR5], UR6; MOV R10, R1; MOV R11, RZ; IADD3 R4, R1, 0x1, RZ; MOV R9, 0x10;"
      "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR5], R11;"
      ".L_x_0:; LDC.64 R2, c[0x0][0x210]; IMAD.WIDE R2, R10, 0x4, R2; STG.E [R2.64], R4;"
      "MOV R5, 0x100; .L_x_2:; IADD3 R5, R5, -0x1, RZ; ISETP.NE.AND P0, PT, R5, RZ, PT; @P0 BRA `(.L_x_2);"
      "SYNCS.ARRIVE.TRANS64 RZ, [UR5], R9; UGETNEXTWORKID.SELFCAST [UR4], [UR5];"
      ".L_x_1:; SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR5], R11; @!P0 BRA `(.L_x_1);"
      "IADD3 R11, R11, 0x80000000, RZ; LDS R10, [0x480]; LDS R6, [0x488];"
      "ISETP.NE.AND P0, PT, R6, RZ, PT; @P0 BRA `(.L_x_0)");
  g_assert_no_error(run.error);
  g_assert_cmpuint(run.kernel->cta_count, ==, RESIDENT);
  for (uint64_t cta = 0; cta < RESIDENT; cta++)
    g_assert_cmpuint(ws_cta_size(run.kernel, cta).lines, ==, TILES / RESIDENT);
  for (run.device.gpu.sm.count = 2; run.device.gpu.sm.count <= 8; run.device.gpu.sm.count *= 2) {
    g_autoptr(WsWorkload) workload =
        ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, run.kernel}, 1);
    g_autoptr(WsResult) result = ws_simulate(&run.device.gpu, workload, &(WsRunOptions){0}, &run.error);
    g_assert_no_error(run.error);
    g_assert_cmpuint(result->total.counters.ctas, ==, run.device.gpu.sm.count);
    g_assert_cmpuint(result->total.counters.l1_write_sectors, ==, TILES);
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/execution/hazards", test_hazards);
  g_test_add_func("/execution/padding", test_padding);
  g_test_add_func("/execution/threads", test_threads_change_nothing);
  g_test_add_func("/execution/skipped-values", test_skipped_values);
  g_test_add_func("/execution/shared-spin", test_shared_spin_is_an_await);
  g_test_add_func("/execution/barrier", test_warps_leave_a_barrier_together);
  g_test_add_func("/execution/claimed-tiles", test_claimed_tiles_go_to_the_first_that_asks);
  g_test_add_func("/execution/recorded-claims", test_claims_are_recorded_for_any_gpu);
  g_test_add_func("/execution/division", test_uncomputed_values_are_easy_to_divide);
  return g_test_run();
}
