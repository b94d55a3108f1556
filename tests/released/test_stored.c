/* The readers of a results file and of a cache entry that the released program wrote. */
#include "report/journal.h"
#include "sweep/cache.h"
#include "sweep/measure.h"
#include "tests/scratch.h"

#define JOURNAL_RUN 0x2e8ae55a6455f5a9U
#define CACHE_KEY "b50a1f31760c6f00a178ac0618da63d58f16b447ef43704a987a5de55214e465"
#define RELEASED_CELLS 41

static char *released_path(const char *name) {
  return g_build_filename(g_getenv("WS_SOURCE_DIR"), "tests/released/0.1.0", name, NULL);
}

static GString *released_journal(void) {
  g_autofree char *path = released_path("results.tsv"), *text = NULL;
  g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
  return g_string_new(text);
}

static GPtrArray *resume(const GString *journal, GError **error) {
  g_autofree char *path = scratch_file("results.tsv", journal->str, -1);
  g_autoptr(GPtrArray) kernels = g_ptr_array_new_with_free_func((GDestroyNotify)ws_kernel_result_free);
  WsJournalTitle title = {0};
  gboolean read = ws_journal_read(path, &title, kernels, error);
  g_assert_cmphex(title.run, ==, JOURNAL_RUN);
  return read ? g_steal_pointer(&kernels) : NULL;
}

static void test_journal(void) {
  g_autoptr(GString) journal = released_journal();
  g_autoptr(GPtrArray) kernels = resume(journal, NULL);
  g_assert_cmpuint(kernels->len, ==, 1);
  const WsKernelResult *kernel = kernels->pdata[0];
  g_assert_cmpstr(kernel->launch.name, ==, "waves");
  g_assert_cmpstr(kernel->occupancy.limit, ==, "shared memory");
  g_assert_cmpuint(kernel->cycles, ==, 34);
  g_assert_cmpuint(kernel->counters.warp_instructions, ==, 48);
  g_assert_cmpuint(kernel->counters.warp_stalls[WS_STALL_selected], ==, 48);
}

/* As when a version adds a counter: the file has a column that we lack, and lacks one that we have. */
static void test_journal_columns_go_by_name(void) {
  g_autoptr(GString) journal = released_journal();
  g_string_replace(journal, "occupancy_limit\t", "occupancy_limit\tnew\t", 1);
  g_string_replace(journal, "shared memory\t", "shared memory\t7\t", 1);
  g_string_replace(journal, "\tthread_instructions\t", "\tretired\t", 1);
  g_autoptr(GPtrArray) kernels = resume(journal, NULL);
  g_assert_cmpuint(kernels->len, ==, 1);
  const WsKernelResult *kernel = kernels->pdata[0];
  g_assert_cmpuint(kernel->cycles, ==, 34);
  g_assert_cmpuint(kernel->counters.thread_instructions, ==, 0);
}

static void test_journal_without_its_header(void) {
  g_autoptr(GString) journal = released_journal();
  g_string_replace(journal, "name\toccupancy_limit\t", "", 1);
  g_autoptr(GError) error = NULL;
  g_assert_null(resume(journal, &error));
  g_assert_nonnull(strstr(error->message, "results.tsv:2:"));
}

static void test_cache_entry(void) {
  g_autofree char *cache = released_path("cache");
  g_auto(GStrv) cells = ws_cache_load(cache, CACHE_KEY, RELEASED_CELLS);
  g_assert_cmpstr(cells[WS_CELL_cycles], ==, "3393");
  g_assert_cmpstr(cells[WS_CELL_busiest], ==, "issue");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/released/journal", test_journal);
  g_test_add_func("/released/journal-columns-go-by-name", test_journal_columns_go_by_name);
  g_test_add_func("/released/journal-without-its-header", test_journal_without_its_header);
  g_test_add_func("/released/cache-entry", test_cache_entry);
  return g_test_run();
}
