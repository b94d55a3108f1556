/* The recorder and .wst give back exactly what went in. */
#include "base/spool.h"
#include "generators/call.h"
#include "isa/decode.h"
#include "tests/traces/support.h"
#include "traces/placeholder.h"
#include "traces/recorder.h"
#include "traces/wst/writer.h"

enum { CTAS = 5, WARPS = 2, INSTRUCTIONS = 300, STEPS = 400 };

/* Blocks of 50 instructions, added in the reverse of their order in memory. */
static uint32_t pc_of(uint32_t index) {
  return 16 * (INSTRUCTIONS - 50 - index / 50 * 50 + index % 50);
}

static void record_load(WsRecorder *recorder, WsWarpRecorder *warp, uint32_t index, uint32_t mask,
                        GRand *random, GString *expected) {
  uint64_t addresses[WS_LANES], base = (uint64_t)g_rand_int(random) << 8;
  int kind = g_rand_int_range(random, 0, 4);
  g_string_append(expected, " G");
  for (uint64_t lane = 0; lane < WS_LANES; lane++) {
    addresses[lane] =
        kind == 0 ? base - 4 * lane
                  : base + (kind == 1 ? lane * lane : (uint64_t)g_rand_int(random) << 8 * (kind - 2) >> 2);
    if (mask >> lane & 1)
      g_string_append_printf(expected, " %" PRIx64, addresses[lane]);
  }
  uint32_t words[WS_MAX_ACCESS_WORDS];
  ws_record(warp, index, mask, words,
            ws_recorder_encode_access(recorder, WS_SPACE_GLOBAL, mask, addresses, words));
}

static void record_run(WsRecorder *recorder, uint32_t slot, GRand *random, GString *expected) {
  WsWarpRecorder *warp = ws_recorder_warp(recorder, slot / WARPS, slot % WARPS);
  uint32_t mask = g_rand_boolean(random) ? WS_ALL_LANES : g_rand_boolean(random) ? g_rand_int(random) : 0;
  for (uint32_t index = (uint32_t)g_rand_int_range(random, 0, INSTRUCTIONS); index < INSTRUCTIONS; index++) {
    g_string_append_printf(expected, "%u %x %x", slot % WARPS, pc_of(index), mask);
    if (index % 20 == 0 && mask)
      record_load(recorder, warp, index, mask, random, expected);
    else
      ws_record(warp, index, mask, NULL, 0);
    g_string_append_c(expected, '\n');
  }
  if (g_rand_int_range(random, 0, 20) == 0)
    ws_recorder_close_cta(recorder, slot / WARPS);
}

static WsKernel *random_kernel(GRand *random, GString *expected) {
  WsLaunch launch = {
      .name = "random", .arch = 90, .grid = {CTAS, 1, 1}, .block = {32 * WARPS, 1, 1}, .cluster = {1, 1, 1}};
  WsRecorder *recorder = ws_recorder_new(&launch, NULL);
  for (uint32_t i = 0; i < INSTRUCTIONS; i++) {
    WsInstruction instruction = {.pc = pc_of(i),
                                 .control = ws_control_from_encoding((uint64_t)g_rand_int(random) << 32)};
    g_assert_true(ws_decode_sass(i % 20 ? "FADD R0, R1, R2" : "LDG.E R0, [R2.64]", &instruction, NULL));
    instruction.flags |= WS_FLAG_CONTROL;
    ws_recorder_add_instruction(recorder, &instruction);
  }
  GString *streams[CTAS * WARPS];
  for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
    streams[i] = g_string_new(NULL);
  for (int step = 0; step < STEPS; step++) {
    /* The last CTA stays empty. */
    uint32_t slot = (uint32_t)g_rand_int_range(random, 0, (CTAS - 1) * WARPS);
    record_run(recorder, slot, random, streams[slot]);
  }
  for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
    g_string_append(expected, streams[i]->str);
    g_string_free(streams[i], TRUE);
  }
  return ws_recorder_finish(recorder, CTAS, NULL);
}

static void test_round_trip(void) {
  for (guint32 seed = 1; seed <= 5; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) expected = g_string_new(NULL);
    g_autoptr(WsKernel) kernel = random_kernel(random, expected);
    g_autoptr(WsWorkload) workload = ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, kernel}, 1);
    g_autofree char *path = scratch_file("random.wst", "", 0);
    g_assert_true(ws_wst_write(workload, path, NULL));
    g_autofree char *text = dump_sound_trace(path);
    g_assert_true(g_str_equal(text, expected->str));

    g_autoptr(WsWorkload) stored = ws_workload_open(path, NULL, NULL);
    WsCommand command;
    g_assert_true(stored->next(stored, &command, NULL));
    g_autoptr(WsKernel) loaded = command.kernel;
    g_assert_cmpuint(loaded->warp_instructions, ==, kernel->warp_instructions);
    for (uint32_t i = 0; i < INSTRUCTIONS; i++) {
      g_assert_cmpuint(loaded->instructions[i].pc, ==, 16 * i);
      g_assert_cmphex(loaded->instructions[i].flags, ==, WS_FLAG_CONTROL);
      g_assert_cmpmem(&loaded->instructions[i].control, sizeof(WsControl), &kernel->instructions[i].control,
                      sizeof(WsControl));
    }
  }
}

/* Never make these fixtures again: they stand for the files that users have kept. */
static void test_version_1_opens(void) {
  static const char *const pairs[][2] = {{"cluster.v1.wst", "cluster.traceg"},
                                         {"mma_f16_256.v1.wst", "../../traces/samples/mma_f16_256"}};
  for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
    g_autofree char *stored_path = fixture_path(pairs[i][0]), *text_path = fixture_path(pairs[i][1]);
    g_autofree char *stored = dump_sound_trace(stored_path), *text = dump_sound_trace(text_path);
    g_assert_true(g_str_equal(stored, text));
  }
}

static WsKernel *next_kernel(WsWorkload *workload) {
  WsCommand command;
  g_assert_true(workload->next(workload, &command, NULL));
  return command.kernel;
}

static void test_calls_and_repeats_are_stored(void) {
  WsCall call = {WS_CALL_GEMM, WS_ELEMENT_BF16, WS_ELEMENT_F32, .gemm = {.m = 3, .b.address = 1ULL << 40}};
  g_autoptr(WsKernel) first =
      ws_call_kernel_new(&(WsLaunch){"cublasGemmEx", .id = 1, .range = "a\nb"}, &call);
  g_autoptr(WsKernel) second = ws_placeholder_new(&first->launch, NULL, 0);
  second->repeat_of = 1;
  g_autoptr(WsWorkload) written =
      ws_workload_from_commands((WsCommand[]){{WS_COMMAND_KERNEL, first}, {WS_COMMAND_KERNEL, second}}, 2);
  g_autofree char *path = scratch_file("calls.wst", "", 0);
  g_assert_true(ws_wst_write(written, path, NULL));
  g_autoptr(WsWorkload) read = ws_workload_open(path, NULL, NULL);
  g_autoptr(WsKernel) stored_call = next_kernel(read);
  g_autoptr(WsKernel) repeat = next_kernel(read);
  g_assert_cmpmem(stored_call->call, stored_call->call_words * sizeof(uint64_t), &call, sizeof call);
  g_assert_cmpstr(stored_call->launch.range, ==, "a\nb");
  g_assert_null(repeat->call);
  g_assert_cmpuint(repeat->repeat_of, ==, 1);
}

static void test_any_damage_is_an_error(void) {
  g_autofree char *path = fixture_path("cluster.v1.wst"), *bytes = NULL;
  gsize size = 0;
  g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
  for (gsize at = 0; at < size; at++) {
    g_autofree char *cut = scratch_file("cut.wst", bytes, (gssize)at);
    g_assert_null(dump_trace(cut, NULL));
    bytes[at] ^= 1 << at % 7;
    g_autofree char *flipped = scratch_file("flipped.wst", bytes, (gssize)size);
    g_assert_null(dump_trace(flipped, NULL));
    bytes[at] ^= 1 << at % 7;
  }
}

static void test_spool_spills_to_a_file(void) {
  enum { NUMBERS = 5000000 };
  g_autoptr(WsSpool) spool = ws_spool_new();
  for (uint32_t i = 0; i < NUMBERS; i++)
    ws_spool_append(spool, &i, sizeof i);
  g_autofree uint32_t *numbers = g_new(uint32_t, NUMBERS);
  g_assert_true(ws_spool_check(spool, NULL));
  g_assert_true(ws_spool_read(spool, sizeof *numbers, numbers, (NUMBERS - 1) * sizeof *numbers, NULL));
  for (uint32_t i = 1; i < NUMBERS; i++)
    g_assert_cmpuint(numbers[i - 1], ==, i);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/storage/spool-spills-to-a-file", test_spool_spills_to_a_file);
  g_test_add_func("/storage/round-trip", test_round_trip);
  g_test_add_func("/storage/calls-and-repeats-are-stored", test_calls_and_repeats_are_stored);
  g_test_add_func("/storage/version-1-opens", test_version_1_opens);
  g_test_add_func("/storage/any-damage-is-an-error", test_any_damage_is_an_error);
  return g_test_run();
}
