/* Orderings. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* For qsort() and bsearch(). */
int ws_compare_uint64(const void *a, const void *b);
/* Sorts an array of uint64_t and drops repeats. */
void ws_sort_unique(GArray *numbers);

/* For an array of pointers to strings. */
int ws_compare_strings(const void *a, const void *b);
