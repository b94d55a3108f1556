#include "base/csv.h"

#include <math.h>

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

gboolean ws_csv_is_number(const char *cell) {
  char *end = NULL;
  const char *digits = cell + (*cell == '-');
  if (!g_ascii_isdigit(digits[0]) || (digits[0] == '0' && g_ascii_isdigit(digits[1])) || strpbrk(cell, "xX"))
    return FALSE;
  const char *point = strchr(cell, '.');
  return isfinite(g_ascii_strtod(cell, &end)) && !*end && (!point || g_ascii_isdigit(point[1]));
}

void ws_csv_write(FILE *out, const char *const *cells) {
  for (; *cells; cells++) {
    const char *quote = strpbrk(*cells, ",;\"") ? "\"" : "";
    gboolean formula = **cells && strchr("=+-@\t\r\n", **cells) && !ws_csv_is_number(*cells);
    fprintf(out, "%s%s", quote, formula ? "'" : "");
    for (const char *c = *cells; *c; c++) {
      if (*c == '"')
        fputc('"', out);
      fputc(g_ascii_iscntrl(*c) ? ' ' : *c, out);
    }
    fprintf(out, "%s%c", quote, cells[1] ? ',' : '\n');
  }
}
