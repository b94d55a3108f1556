#include "base/nearest.h"

#include <glib.h>
#include <string.h>

#define COMPARED_LETTERS 64

/* Levenshtein's, blind to letter case. */
static unsigned edit_distance(const char *a, const char *b) {
  unsigned rows = (unsigned)strnlen(a, COMPARED_LETTERS), columns = (unsigned)strnlen(b, COMPARED_LETTERS);
  unsigned row[COMPARED_LETTERS + 1] = {0};
  for (unsigned j = 0; j <= columns; j++)
    row[j] = j;
  for (unsigned i = 1; i <= rows; i++) {
    unsigned diagonal = row[0];
    row[0] = i;
    for (unsigned j = 1; j <= columns; j++) {
      unsigned replace = diagonal + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
      unsigned insert = MIN(row[j], row[j - 1]) + 1;
      diagonal = row[j];
      row[j] = MIN(replace, insert);
    }
  }
  return row[columns];
}

void ws_nearest_offer(WsNearest *nearest, const char *name) {
  unsigned distance = edit_distance(nearest->wanted, name);
  /* A name cut short is nearer than its missing letters suggest. */
  if (strstr(name, nearest->wanted))
    distance /= 4;
  if (!nearest->best || distance < nearest->distance) {
    nearest->best = name;
    nearest->distance = distance;
  }
}
