/* Which lines of which files a page quotes. */
#include "report/sources.h"
#include "tests/scratch.h"

static char *quote(const WsInstruction *instruction) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  ws_json_sources(&(WsJson){.out = out, .one_line = true},
                  &(WsKernel){.instructions = instruction, .instruction_count = 1});
  fclose(out);
  return text;
}

static void test_lines_around_the_outermost_call(void) {
  g_autofree char *path = scratch_file("k.cu", "\xef\xbb\xbfone\r\ntwo\r\nthree\r\nfour\r\nfive\r\n", -1);
  g_autofree char *call = g_strconcat(path, ":1", NULL);
  g_autofree char *text =
      quote(&(WsInstruction){.source_file = "absent.h", .source_line = 9, .inlined_at = call});
  g_assert_nonnull(strstr(text, "{\"1\": \"one\", \"2\": \"two\", \"3\": \"three\", \"4\": \"four\"}"));
}

static void test_only_source_files(void) {
  g_autofree char *path = scratch_file("notes.txt", "private\n", -1);
  g_autofree char *text = quote(&(WsInstruction){.source_file = path, .source_line = 1});
  g_assert_null(strstr(text, "private"));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/sources/lines-around-the-outermost-call", test_lines_around_the_outermost_call);
  g_test_add_func("/sources/only-source-files", test_only_source_files);
  return g_test_run();
}
