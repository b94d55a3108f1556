#include "base/sort.h"

int ws_compare_uint64(const void *a, const void *b) {
  uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
  return (first > second) - (first < second);
}

void ws_sort_unique(GArray *numbers) {
  g_array_sort(numbers, ws_compare_uint64);
  guint kept = 0;
  for (guint i = 0; i < numbers->len; i++)
    if (!kept || g_array_index(numbers, uint64_t, i) != g_array_index(numbers, uint64_t, kept - 1))
      g_array_index(numbers, uint64_t, kept++) = g_array_index(numbers, uint64_t, i);
  g_array_set_size(numbers, kept);
}

int ws_compare_strings(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}
