#include "base/json_check.h"
#include "report/page.h"
#include "tests/fuzz/fuzz.h"

#define DATA_STARTS "id=\"data\">"

/* A saved result is either refused, or becomes valid JSON that cannot close the element that holds it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = fuzz_file(data, size), *page = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&page, &length);
  gboolean drawn = ws_page_of_files(out, &path, 1, NULL);
  g_assert_cmpint(fclose(out), ==, 0);
  unlink(path);
  const char *start = strstr(page, DATA_STARTS) + strlen(DATA_STARTS), *end = start;
  g_assert_true(!drawn || (ws_json_skip_value(&end) && end == strchr(start, '<')));
  return 0;
}
