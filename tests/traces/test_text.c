#include "tests/traces/support.h"

#include <zstd.h>

#define HEADER(grid, version) \
  "-kernel name = k\n-grid dim = (" grid ")\n-block dim = (4,1,1)\n-shmem = 0\n-nregs = 8\n" \
  "-binary version = 120\n-shmem base_addr = 0x7f0001000000\n-local mem base_addr = 0x7f0000000000\n" \
  "-accelsim tracer version = " version "\n"
#define ONE_WARP(lines) \
  HEADER("1,1,1", "5") "#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = " lines "#END_TB\n"
#define EXIT "0f00 0000000f 0 EXIT 0 0 0\n"

static void assert_reads_as(const char *content, const char *expected) {
  g_autofree char *path = scratch_file("kernel-1.traceg", content, -1), *text = dump_sound_trace(path);
  g_assert_cmpstr(text, ==, expected);
}

static void assert_refused(const char *content, const char *pattern) {
  g_autofree char *path = scratch_file("kernel-1.traceg", content, -1);
  g_autoptr(GError) error = NULL;
  g_assert_null(dump_trace(path, &error));
  g_test_message("%s", error->message);
  g_assert_true(g_pattern_match_simple(pattern, error->message));
}

static void test_address_forms(void) {
  assert_reads_as(ONE_WARP("7\n"
                           "0000 00000005 1 R0 LDG.E 1 R2 4 0 0x100 0x7f5500000000 0\n"
                           "0010 0000000e 1 R0 LDG.E 1 R2 4 1 0x100 -4 0\n"
                           "0020 0000000b 1 R0 LDG.E 1 R2 4 2 0x100 8 -64 7\n"
                           "0020 0000000b 1 R0 LDG.E 1 R2 4 2 0x200 8 -64 7\n"
                           "0030 00000000 1 R0 LDG.E 1 R2 4 1 0x0 0 0\n"
                           "0040 00000001 1 R0 LD.E 1 R2 4 2 0x7f0001000020 0\n"
                           "0040 00000001 1 R0 LD.E 1 R2 4 2 0x7f0000000030 0\n"),
                  "0 0 5 G 100 7f5500000000\n0 10 e G 100 fc f8\n0 20 b G 100 108 c8\n0 20 b G 200 208 1c8\n"
                  "0 30 0\n0 40 1 S 20\n0 40 1 L 30\n");
}

static void test_raw_pairs_copies(void) {
  assert_reads_as(HEADER("2,1,1", "5") "1 0 0 0 17 0010 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x400 0\n"
                                       "0 0 0 0 17 0010 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x9000 0\n"
                                       "1 0 0 0 17 0010 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x8000 0\n"
                                       "1 0 0 0 18 " EXIT "0 0 0 0 18 " EXIT,
                  "0 10 1 G 9000\n0 f00 f\n0 10 1 G 8000 S 400\n0 f00 f\n");
}

static void test_unknown_opcode(void) {
  assert_reads_as(
      ONE_WARP("2\n0000 0000000f 1 R0 FNEW.X 1 R2 0 0\n0010 0000000f 1 R0 FNEW 0 0 0\n"),
      "0 0 f\n0 10 f\nUnknown opcode FNEW (2 warp instructions) is timed as its nearest known class.\n");
}

static void test_faults(void) {
  assert_refused(ONE_WARP("1\n0000 0000000f 1 R0 LDG.E 1 R2 4 2 0x100 4 4 0\n"),
                 "*traceg:14: *LDG.E*cut short*");
  assert_refused(ONE_WARP("2\n" EXIT), "*traceg:15: warp 0 lacks 1 *");
  assert_refused(ONE_WARP("1\n0000 0000000f 1 R300 MOV 0 0 0\n"), "*traceg:14: expected a count*");
  assert_refused(HEADER("1,1,1", "5") "#BEGIN_TB\nthread block = 1,0,0\n", "*traceg:11: *outside*");
  assert_refused(HEADER("0,1,1", "5"), "*traceg:2: a grid of*");
  assert_refused(HEADER("1,1,1", "5"), "*cut short");
  assert_refused(HEADER("1,1,1", "5") "0 0 0 0 0000 0000000f 0 NOP 0 0 0\n",
                 "*traceg:10: 4 threads*cut short");
  assert_refused(ONE_WARP("1\n0000\u00a0ffffffff 0 NOP 0 0 0\n"), "*traceg:14: column 5 has a byte*");
  assert_refused(ONE_WARP("1\n" EXIT "warp = 0\n"), "*traceg:15: warp 0 appears twice*");
  assert_refused("", "*traceg:1: the header has no*");
}

static void test_version_6(void) {
  g_autofree char *grouped_path = fixture_path("cluster.traceg"), *raw_path = fixture_path("cluster.trace");
  g_autofree char *grouped = dump_sound_trace(grouped_path), *raw = dump_sound_trace(raw_path);
  g_assert_cmpstr(grouped, ==, raw);
  /* Rank 1: one arrival expected; it arrives and expects 24 bytes; two rows of 8 bytes, 1024 apart, and 8 of
   * fill. */
  g_assert_cmpstr(
      strstr(grouped, "0 0 1 1000400"), ==,
      "0 0 1 1000400 1 0\n0 10 ffffffff\n0 20 ffffffff\n0 30 1 1000400 1 18\n"
      "0 40 1 1000400 0 18 1000 7f00 8 2 400 0\n0 50 ffffffff 1000400 0\n0 60 ffffffff\n0 70 ffffffff\n"
      "0 80 ffffffff 3 20\n0 90 d G 7f0000100000 7f0000100008 7f00000fffc8\n0 a0 ffffffff\n");
}

static void test_cluster_order(void) {
  g_autoptr(GString) trace = g_string_new(HEADER("2,2,1", "5"));
  for (int block = 0; block < 4; block++)
    g_string_append_printf(trace, "%d %d 0 0 %d 0 0 0 %d 0 %d 00%d0 0000000f 0 EXIT 0 0 0 0\n", block % 2,
                           block / 2, block % 2, block / 2, block / 2, block + 1);
  assert_reads_as(trace->str, "0 10 f\n0 30 f\n0 20 f\n0 40 f\n");
}

/* Both blocks load from rank 0's shared memory and then from rank 1's. */
static void test_generic_addresses_in_a_cluster(void) {
  g_autoptr(GString) trace = g_string_new(HEADER("2,1,1", "6"));
  for (int rank = 0; rank < 2; rank++)
    g_string_append_printf(trace,
                           "#BEGIN_TB\nthread block = %d,0,0\ncluster cta = %d,0,0\ncluster rank = %d\n"
                           "warp = 0\ninsts = 2\n0000 00000001 1 R0 LD.E 1 R2 4 2 0x7f0001000020 0\n"
                           "0000 00000001 1 R0 LD.E 1 R2 4 2 0x7f0002000020 0\n#END_TB\n",
                           rank, rank, rank);
  assert_reads_as(trace->str, "0 0 1 S 20\n0 0 1 C 1000020\n0 0 1 C 20\n0 0 1 S 20\n");
}

enum { LONG_BLOCKS = 14, LONG_BLOCK_LINES = 17000, HEADER_LINES = 9, BLOCK_FRAME_LINES = 5 };

/* Two blocks make a parser's turn. Each meets instructions and lane patterns in an order of its own, and has
 * an opcode that is unknown. */
static GString *long_trace(GString *expected) {
  GString *trace = g_string_new(HEADER("14,1,1", "5"));
  for (int block = 0; block < LONG_BLOCKS; block++) {
    g_string_append_printf(trace, "#BEGIN_TB\nthread block = %d,0,0\nwarp = 0\ninsts = %d\n", block,
                           LONG_BLOCK_LINES);
    for (int i = 0; i < LONG_BLOCK_LINES - 1; i++) {
      int pc = 16 * (block + (i + 5 * block) % 40), step = 8 + 4 * ((i + block) % 7);
      g_string_append_printf(trace, "%04x 00000007 1 R0 ", pc);
      g_string_append_printf(expected, "0 %x 7", pc);
      if (pc % 128 == 0) {
        g_string_append_printf(trace, "LDG.E 1 R2 4 2 0x%x 4 %d 0\n", i, step);
        g_string_append_printf(expected, " G %x %x %x\n", i, i + 4, i + 4 + step);
      } else {
        g_string_append(trace, "MOV 0 0 0\n");
        g_string_append_c(expected, '\n');
      }
    }
    g_string_append(trace, "0f00 0000000f 0 FNEW 0 0 0\n#END_TB\n");
    g_string_append(expected, "0 f00 f\n");
  }
  g_string_append(expected,
                  "Unknown opcode FNEW (14 warp instructions) is timed as its nearest known class.\n");
  return trace;
}

static void test_long_trace_on_any_threads(void) {
  g_autoptr(GString) expected = g_string_new(NULL), trace = long_trace(expected);
  g_autofree char *path = scratch_file("kernel-1.traceg", trace->str, -1);
  for (unsigned threads = 1; threads <= 5; threads += 2) {
    g_autofree char *text = dump_trace_on(threads, path, NULL);
    g_assert_true(g_strcmp0(text, expected->str) == 0);
  }
}

static void test_first_fault_on_any_threads(void) {
  g_autoptr(GString) expected = g_string_new(NULL), trace = long_trace(expected);
  /* The last line of one turn, and the first of the next, which another thread meets sooner. */
  strstr(trace->str, "#END_TB\n#BEGIN_TB\nthread block = 8,")[-4] = 'x';
  *strstr(trace->str, "thread block = 8,") = 'x';
  g_autofree char *path = scratch_file("kernel-1.traceg", trace->str, -1);
  g_autofree char *place =
      g_strdup_printf("traceg:%d: ", HEADER_LINES + 8 * (LONG_BLOCK_LINES + BLOCK_FRAME_LINES) - 1);
  for (unsigned threads = 1; threads <= 4; threads++) {
    g_autoptr(GError) error = NULL;
    g_assert_null(dump_trace_on(threads, path, &error));
    g_assert_nonnull(strstr(error->message, place));
  }
}

/* More blocks are in flight than the reader keeps open, each between the halves of a copy. */
static void test_raw_with_many_open_blocks(void) {
  enum { BLOCKS = 40000 };
  g_autoptr(GString) trace = g_string_new(HEADER("40000,1,1", "5")), expected = g_string_new(NULL);
  for (int block = 0; block < BLOCKS; block++)
    g_string_append_printf(
        trace, "%d 0 0 0 0000 0000000f 0 NOP 0 0 0\n%d 0 0 0 0010 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x400 0\n",
        block, block);
  for (int block = 0; block < BLOCKS; block++) {
    g_string_append_printf(trace, "%d 0 0 0 0010 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x%x 0\n%d 0 0 0 " EXIT,
                           block, block, block);
    g_string_append_printf(expected, "0 0 f\n0 10 1 G %x S 400\n0 f00 f\n", block);
  }
  assert_reads_as(trace->str, expected->str);
}

static void append_words(GString *file, const uint32_t *words, size_t count) {
  g_string_append_len(file, (const char *)words, (gssize)(count * sizeof *words));
}

static void test_tracez(void) {
  static const char dictionary[] = "0000000f 0 NOP 0 0 0 0 NoVal";
  static const char *const chunks[] = {"0000 0000000f 0 NOP 0 0 0 0 NoVal\n0010 0000000f 0 NOP 0 0 0 0 NoVal",
                                       "0020 0000000f 0 EXIT 0 0 0 0 NoVal"};
  g_autoptr(GString) file = g_string_append_c(g_string_new(HEADER("1,1,1", "6") "\n#traces format\n"), '\0');
  append_words(file, (uint32_t[]){sizeof dictionary, 2}, 2);
  g_string_append_len(file, dictionary, sizeof dictionary);
  uint32_t warp = (uint32_t)file->len;
  append_words(file, (uint32_t[]){3, 2}, 2);
  ZSTD_CCtx *zstd = ZSTD_createCCtx();
  for (size_t i = 0; i < G_N_ELEMENTS(chunks); i++) {
    char frame[256];
    uint32_t size = (uint32_t)ZSTD_compress_usingDict(zstd, frame, sizeof frame, chunks[i], strlen(chunks[i]),
                                                      dictionary, sizeof dictionary, 3);
    append_words(file, &size, 1);
    g_string_append_len(file, frame, size);
  }
  ZSTD_freeCCtx(zstd);
  append_words(file, (uint32_t[]){1, [11] = 1, 3, 2, warp, 0, 2, 1, (uint32_t)file->len, 0}, 20);
  g_autofree char *path = scratch_file("kernel-1.tracez", file->str, (gssize)file->len),
                  *text = dump_sound_trace(path);
  g_assert_cmpstr(text, ==, "0 0 f\n0 10 f\n0 20 f\n");
  for (gssize size = 0; size < (gssize)file->len; size++) {
    g_autofree char *cut = scratch_file("kernel-1.tracez", file->str, size);
    g_assert_null(dump_trace(cut, NULL));
  }
}

static void test_copies_between_kernels(void) {
  g_free(scratch_file("kernel-1.traceg", ONE_WARP("1\n" EXIT), -1));
  g_autofree char *path =
      scratch_file("kernelslist.g", "kernel-1.traceg.xz\nMemcpyHtoD,0x10,1\nkernel-1.traceg\n", -1);
  g_autofree char *text = dump_sound_trace(path);
  g_assert_cmpstr(text, ==, "0 f00 f\ncopy 10 1\n0 f00 f\n");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/text/address-forms", test_address_forms);
  g_test_add_func("/text/raw-pairs-copies", test_raw_pairs_copies);
  g_test_add_func("/text/unknown-opcode", test_unknown_opcode);
  g_test_add_func("/text/faults", test_faults);
  g_test_add_func("/text/version-6", test_version_6);
  g_test_add_func("/text/cluster-order", test_cluster_order);
  g_test_add_func("/text/raw-with-many-open-blocks", test_raw_with_many_open_blocks);
  g_test_add_func("/text/generic-addresses-in-a-cluster", test_generic_addresses_in_a_cluster);
  g_test_add_func("/text/long-trace-on-any-threads", test_long_trace_on_any_threads);
  g_test_add_func("/text/first-fault-on-any-threads", test_first_fault_on_any_threads);
  g_test_add_func("/text/tracez", test_tracez);
  g_test_add_func("/text/copies-between-kernels", test_copies_between_kernels);
  return g_test_run();
}
