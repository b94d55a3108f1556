#include "report/journal.h"
#include "tests/fuzz/fuzz.h"

/* Returns how many kernels the file gave, or -1. */
static int resume(const char *path) {
  g_autoptr(GPtrArray) kernels = g_ptr_array_new_with_free_func((GDestroyNotify)ws_kernel_result_free);
  g_autoptr(GError) error = NULL;
  WsJournalTitle title = {WS_JOURNAL_VERSION};
  g_autoptr(WsJournal) journal =
      ws_journal_read(path, &title, kernels, &error) ? ws_journal_open(path, title, kernels, &error) : NULL;
  g_assert_true(!journal != !error);
  return journal ? (int)kernels->len : -1;
}

/* The file of --results is either refused with a message, or written again with every row that was read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = fuzz_file(data, size);
  int rows = resume(path);
  g_assert_cmpint(resume(path), ==, rows);
  unlink(path);
  return 0;
}
