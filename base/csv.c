#include "base/csv.h"

GStrv ws_csv_split(const char *line, char separator) {
  GPtrArray *cells = g_ptr_array_new();
  g_autoptr(GString) cell = g_string_new(NULL);
  gboolean quoted = FALSE;
  do {
    if (!*line || (*line == separator && !quoted)) {
      g_ptr_array_add(cells, g_strstrip(g_strdup(cell->str)));
      g_string_truncate(cell, 0);
    } else if (*line != '"') {
      g_string_append_c(cell, *line);
    } else if (quoted && line[1] == '"') {
      g_string_append_c(cell, *line++);
    } else {
      quoted = !quoted;
    }
  } while (*line++);
  g_ptr_array_add(cells, NULL);
  return (GStrv)g_ptr_array_free(cells, FALSE);
}
