#include "report/page.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

#define DATA_STARTS "id=\"data\">"

/* A saved result is either refused, or becomes valid JSON that cannot close the element that holds it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *path = fuzz_file(data, size), *page = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&page, &length);
  gboolean drawn = ws_page_of_files(out, &path, 1, NULL);
  g_assert_cmpint(fclose(out), ==, 0);
  unlink(path);
  const char *start = strstr(page, DATA_STARTS) + strlen(DATA_STARTS);
  json_auto_t *parsed =
      drawn ? json_loadb(start, strcspn(start, "<"), JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;
  g_assert_true(!drawn || parsed);
  return 0;
}
