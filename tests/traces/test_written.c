#include "tests/scratch.h"
#include "traces/check.h"
#include "traces/open.h"
#include "traces/walk.h"
#include "traces/written/script.h"

static WsKernel *open_kernel(const char *text, const char *settings, GError **error) {
  g_autofree char *path = scratch_file("k.wsk", text, -1), *name = g_strconcat(path, settings, NULL);
  g_autoptr(WsWorkload) workload = ws_workload_open(name, NULL, error);
  WsCommand command = {0};
  return workload && workload->next(workload, &command, error) ? command.kernel : NULL;
}

/* Each instruction as INDEX, then /MASK unless all lanes run, then @ and its last active lane's address. */
static void describe(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                     void *text) {
  g_assert_true(ws_payload_is_valid(kernel, record));
  for (uint32_t i = 0; i < record->count; i++) {
    g_string_append_printf(text, " %u", record->index + i);
    if (record->mask != WS_ALL_LANES)
      g_string_append_printf(text, "/%x", record->mask);
    if (i == 0 && record->payload_words >= sizeof(WsAccess) / 4) {
      uint64_t addresses[WS_LANES];
      ws_access_expand((const WsAccess *)record->payload, record->mask, kernel->patterns, addresses);
      g_string_append_printf(text, "@%llu", (unsigned long long)addresses[g_bit_storage(record->mask) - 1]);
    }
  }
}

static void assert_runs(const char *text, const char *settings, const char *expected) {
  g_autoptr(GError) error = NULL;
  g_autoptr(WsKernel) kernel = open_kernel(text, settings, &error);
  g_assert_no_error(error);
  g_autoptr(GString) found = g_string_new(NULL);
  for (uint64_t cta = 0; cta < kernel->cta_count; cta++)
    g_assert_true(ws_walk_cta(kernel, cta, describe, found, NULL));
  g_assert_cmpstr(found->str + 1, ==, expected);
}

static void assert_refused(const char *text, const char *settings, const char *pattern) {
  g_autoptr(GError) error = NULL;
  g_assert_null(open_kernel(text, settings, &error));
  if (!g_pattern_match_simple(pattern, error->message))
    g_error("'%s' does not match '%s'", error->message, pattern);
}

static void test_expressions(void) {
  static const char *const cases[][2] = {
      {"2 + 3 * 4", "14"},
      {"(2 + 3) * 4", "20"},
      {"20 - 3 - 2", "15"},
      {"7 / 2 + 7 % 4", "6"},
      {"1 << 2 + 1", "8"},
      {"6 & 3 ^ 1 | 8", "11"},
      {"0x10 + 2 KiB", "2064"},
      {"- -3 * 2", "6"},
      {"1 < 2 && 2 <= 2", "1"},
      {"010", "10"},
      {"R2 + lane", "31"},
      {"R2.64", "0"},
      {"random(1) != random(2) && random(lane) >= 0", "1"},
      {"(-9223372036854775807 - 1) / -1 < 0", "1"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *text = g_strdup_printf("LDG.U8 R1, [%s]", cases[i][0]);
    g_autofree char *expected = g_strconcat("0@", cases[i][1], NULL);
    assert_runs(text, "", expected);
  }
}

static void test_blocks(void) {
  assert_runs("ctas = 2\nwarps = 2\nLDG R1, [4 * thread]", "", "0@124 0@252 0@380 0@508");
  assert_runs("for i < 2\nfor j < 2\nSTG [100 * i + 4 * j], R1\nend\nend", "", "0@0 0@4 0@100 0@104");
  assert_runs("unroll i < 3\nMOV R{i}, 1\nend\nunroll i < 0\nNOP\nend\nNOP", "", "0 1 2 3");
  assert_runs("if lane < 4\nNOP\nelse\nNOP\nend\nNOP", "", "0/f 1/fffffff0 2");
  assert_runs("if lane < 3\nrepeat lane\nNOP\nend\nend", "", "0/6 0/4");
  assert_runs("if lane >= 8\nEXIT\nend\nNOP", "", "0/ffffff00 1/ff");
  assert_runs("if lane\nLDG.U8 R1, [62 / lane]\nend", "", "0/fffffffe@2");
  assert_runs("shared = 512\nLDGSTS.128 [16 * lane], [1024 + 16 * lane]", "", "0@1520");
}

static void test_parameters(void) {
  const char *text = "n = 1\nm = 2 * n\nLDG.U8 R1, [m + threads]";
  assert_runs(text, "", "0@34");
  assert_runs(text, ":n=5", "0@42");
  assert_runs(text, ":M=1KiB:warps=2", "0@1088 0@1088");
  g_autoptr(WsKernel) kernel = open_kernel("n = 3\nLDG.128 R{10 * n + 2}, [R4 + 16]", "", NULL);
  g_assert_cmpuint(kernel->launch.registers, ==, 36);
  g_assert_cmpuint(kernel->instructions[0].reads[0].first, ==, 4);
  g_assert_cmpuint(kernel->instructions[0].source_line, ==, 2);
}

static void list_payload(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                         void *text) {
  g_assert_true(ws_payload_is_valid(kernel, record));
  for (uint32_t i = 0; i < record->payload_words; i++)
    g_string_append_printf(text, "%d%c", (int)record->payload[i], i + 1 < record->payload_words ? ',' : ' ');
}

static void test_async(void) {
  g_autoptr(WsKernel) kernel = open_kernel("shared = 1KiB\n"
                                           "MBARRIER.INIT [8], 3\n"
                                           "if lane > 4\n mbarrier.arrive.expect_tx [8], 100 * lane\n end\n"
                                           "tma.load [64], [4096], [8], 128, 4, 2048\n"
                                           "mbarrier.wait [8], 1\n"
                                           "tcgen05.alloc 64\n"
                                           "tcgen05.mma.s8 128, 64, 32\n"
                                           "tcgen05.commit [8]\n"
                                           "tcgen05.dealloc 64\n"
                                           "tma.store [256], [0], 32",
                                           "", NULL);
  g_autoptr(GString) found = g_string_new(NULL);
  g_assert_true(ws_walk_cta(kernel, 0, list_payload, found, NULL));
  g_assert_cmpstr(found->str, ==,
                  "8,3,0 8,1,500 8,0,512,4096,0,128,4,2048,0 8,1 64 128,64,32,4,0 8,0 -64 "
                  "-1,0,32,256,0,32,1,0,0 ");
}

static void test_as_people_save_it(void) {
  assert_runs("\xef\xbb\xbf// title\r\n\r\nN\xc2\xa0= 2;\r\n\tFOR I<n # twice\r\n ldg r1,[ 4*i ] ;\r\nEnd",
              "", "0@0 0@4");
}

static void test_faults(void) {
  static const char *const cases[][2] = {
      {"NOP\nFADDD R1, R2, R3", "*k.wsk:2: 'FADDD' is no opcode*"},
      {"\nLDG R1, [4 * lame]", "*k.wsk:2: unknown name 'lame'; the nearest is 'lane'"},
      {"LDG R1, R2", "*:1: LDG takes one address*"},
      {"LDG R1, [4 lane]", "*:1: expected an operator at 'lane'"},
      {"NOP\nLDG R1, [lane]", "*:2: thread 1 has the address 1, which is not a multiple of 4*"},
      {"shared = 64\nLDS R1, [4 * lane]", "*:2: thread 16 *outside the 64 bytes of shared*"},
      {"LDG R1, [4 / lane]", "*:1: division by zero"},
      {"NOP\nrepeat 2\nNOP", "*:2: the block that starts here has no `end`"},
      {"NOP\nend", "*:2: this `end` has no block*"},
      {"repeat 2\nelse\nend", "*:2: this `else` has no `if`"},
      {"for i < 2\nMOV R{i}, 1\nend", "*:2: 'i' may use only*unroll*"},
      {"n = 1\nDEPBAR.LE SB0, n", "*:2: *is written {n}"},
      {"n = warps\nwarps = 2", "*:2: 'warps' is in use already*"},
      {"warps = 0", "*:1: warps is 0, but must be from 1 to*"},
      {"version = 2", "*:1: version is 2*"},
      {"registers = 8\nMOV R20, 1", "*registers is 8, but the instructions use 21"},
      {"NOP; NOP", "*:1: write one instruction*"},
      {"BAR.SYNC 16", "*:1: BAR takes*"},
      {"UTMALDG.2D [0], [0]", "*:1: UTMALDG cannot be written by hand*"},
      {"tma.lod [0]", "*:1: there is no instruction 'tma.lod'; the nearest is 'tma.load'"},
      {"tma.store [0], [0], 16, 2", "*`tma.store [GLOBAL], [SHARED], BYTES`, perhaps with `, ROWS, PITCH`"},
      {"mbarrier.wait 0, 1", "*:1: write this as `mbarrier.wait [MBARRIER], PARITY`"},
      {"tcgen05.commit", "*:1: write this as*"},
      {"shared = 8\nmbarrier.init [0], 1\nmbarrier.wait [0], 2", "*:3: PARITY is 2, but must be from 0 to 1"},
      {"shared = 16\nmbarrier.init [0], 1\nmbarrier.wait [8], 0\nNOP", "*:3: no mbarrier.init * at 8"},
      {"mbarrier.init [0], 1", "*:1: [MBARRIER] ends at 8, outside the 0 bytes of shared*"},
      {"shared = 64\ntma.store [0], [16], 32, 2, 64", "*:2: [SHARED] ends at 80, outside*"},
      {"tma.prefetch [8], 16", "*:1: [GLOBAL] is 8, which is not a multiple of 16"},
      {"tcgen05.mma.fp8 128, 256, 16", "*:1: K is 32 for this type*"},
      {"# nothing", "*has no instruction"},
      {"NOP\nrepeat 1 << 60\nend", "*:2: *at most 33554432 steps*"},
      {"unroll i < 1 << 60\nend", "*at most 65536 lines*"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    assert_refused(cases[i][0], "", cases[i][1]);
  assert_refused("NOP", ":wraps=2", "*no parameter 'wraps'; the nearest is 'warps'");
  assert_refused("NOP", ":warps", "'warps' is not NAME=VALUE*");
  assert_refused("NOP", ":warps=two", "*in the setting warps=two: unknown name*");
  g_autofree char *brackets = g_strnfill(900, '('), *deep = g_strconcat("n = ", brackets, NULL);
  assert_refused(deep, "", "*at most 64 terms*");
  g_autoptr(GString) nested = g_string_new(NULL);
  for (int i = 0; i <= WS_MAX_SCRIPT_DEPTH; i++)
    g_string_append(nested, "repeat 1\n");
  assert_refused(nested->str, "", "*:17: blocks nest at most 16 deep");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/written/expressions", test_expressions);
  g_test_add_func("/written/blocks", test_blocks);
  g_test_add_func("/written/parameters", test_parameters);
  g_test_add_func("/written/as-people-save-it", test_as_people_save_it);
  g_test_add_func("/written/async", test_async);
  g_test_add_func("/written/faults", test_faults);
  return g_test_run();
}
