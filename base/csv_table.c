#include "base/csv_table.h"

#include "base/csv.h"
#include "base/error.h"

gboolean ws_table_next_line(WsTableLines *lines, GError **error) {
  do {
    lines->number++;
    lines->line = strsep(&lines->rest, "\n");
  } while (lines->line && !*lines->line);
  return !lines->line || strlen(lines->line) <= WS_MAX_TABLE_LINE_BYTES ||
         ws_fail(error, WS_ERROR_INPUT, "%s:%u: the line is longer than %u MiB; is this a table?",
                 lines->path, lines->number, WS_MAX_TABLE_LINE_BYTES >> 20);
}

GStrv ws_table_header(const char *line, const char *name, const char *other_name, char *separator) {
  g_autofree char *lower = g_ascii_strdown(line, -1);
  for (const char *candidate = ",;\t|"; *candidate && strstr(lower, name); candidate++) {
    g_auto(GStrv) names = ws_csv_split(lower, *candidate);
    if (g_strv_contains((const char **)names, name) && g_strv_contains((const char **)names, other_name)) {
      *separator = *candidate;
      return g_steal_pointer(&names);
    }
  }
  return NULL;
}

GStrv ws_table_row(const char *line, char separator) {
  g_auto(GStrv) cells = ws_csv_split(line, separator);
  if (!line[strspn(line, " \t,;|\"")] || !cells[1] || (g_str_equal(cells[0], "Total") && !*cells[1]))
    return NULL;
  for (char **cell = cells; *cell; cell++) {
    g_autofree char *pointed = g_strdelimit(g_strdup(*cell), ",", '.');
    if (separator != ',' && ws_csv_is_number(pointed))
      g_strdelimit(*cell, ",", '.');
    if (**cell == '\'' && (*cell)[1] && strchr("=+-@", (*cell)[1]))
      memmove(*cell, *cell + 1, strlen(*cell));
  }
  return g_steal_pointer(&cells);
}
