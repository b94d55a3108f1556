#include "tests/fuzz/fuzz.h"

#include <glib/gstdio.h>

static const char kernel[] =
    "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (1,1,1)\n-shmem = 0\n-nregs = 8\n"
    "-binary version = 90\n0 0 0 0 0000 00000001 0 EXIT 0 0\n";

static char *write_in(const char *folder, const char *name, const void *data, size_t size) {
  char *path = g_build_filename(folder, name, NULL);
  g_assert_true(
      g_file_set_contents_full(path, size ? data : "", (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  return path;
}

/* The input is a list beside one kernel. If it starts with "@", its first line is the value of --launches. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *folder = g_dir_make_tmp("fuzz-XXXXXX", NULL);
  g_autofree char *list = write_in(folder, "kernelslist.g", data, size);
  g_autofree char *trace = write_in(folder, "kernel-1.trace", kernel, strlen(kernel));
  g_autofree char *numbers = size && *data == '@' ? g_strndup((const char *)data + 1, size - 1) : NULL;
  if (numbers)
    numbers[strcspn(numbers, "\n")] = '\0';
  g_free(fuzz_trace_at(folder, &(WsOpenOptions){.numbers = numbers}));
  g_unlink(list);
  g_unlink(trace);
  g_rmdir(folder);
  return 0;
}
