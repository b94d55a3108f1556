/* Pages from files that `--json` and `warpsim sweep` wrote. */
#include "base/csv.h"
#include "base/csv_table.h"
#include "base/error.h"
#include "base/json_check.h"
#include "base/text_file.h"
#include "report/format.h"
#include "report/page.h"

#define EXPECTED "expected what `run --json`, `gemm --json` or `sweep` writes"

static const char *skip_blanks(const char *text) {
  return text + strspn(text, " \t\n");
}

static bool is_run(const char *text) {
  return *skip_blanks(text) == '{' && strstr(text, "\"clock_mhz\"") && strstr(text, "\"kernels\"") &&
         strstr(text, "\"utilisation\"");
}

/* Copies the text's objects, of which there may be several only if `many`. */
static gboolean copy_objects(WsJson *json, const char *path, const char *text, bool many, GError **error) {
  for (const char *start = skip_blanks(text), *end = start; *start; start = end) {
    if (*start != '{' || !ws_json_skip_value(&end) || (*end && !many)) {
      unsigned line = 1;
      for (const char *c = text; c < end; c++)
        line += *c == '\n';
      return ws_fail(error, WS_ERROR_INPUT, "%s:%u: the JSON is %s; " EXPECTED, path, line,
                     *end ? "not valid" : "cut short");
    }
    ws_json_verbatim(json, NULL, start, (size_t)(end - start));
  }
  return TRUE;
}

/* Spreadsheets that separate with semicolons also write decimal commas. */
static void restore_points(char **names, char **cells) {
  for (; *cells; names++, cells++) {
    g_autofree char *pointed = g_strdelimit(g_strdup(*cells), ",", '.');
    if (!ws_is_name_column(*names) && ws_csv_is_number(pointed))
      g_strdelimit(*cells, ",", '.');
  }
}

/* A program that has read a column with gaps as reals writes "1980.0". */
static bool is_whole(const char *cell) {
  const char *rest = cell + strspn(cell, "0123456789");
  return !*rest || (rest > cell && g_str_equal(rest, ".0"));
}

/* Thousands separators show in `cycles`, which is large and whole; elsewhere they could pass for points. */
static const char *find_bad_number(char **names, char **cells) {
  for (; *names; names++, cells++)
    if ((g_str_equal(*names, "cycles") && !is_whole(*cells)) ||
        (g_str_equal(*names, "time_us") && **cells && !ws_csv_is_number(*cells)))
      return *names;
  return NULL;
}

/* Takes off the mark with which ws_csv_write() keeps text from being a formula. */
static void unmark_formulas(char **cells) {
  for (; *cells; cells++)
    if (**cells == '\'' && (*cells)[1] && strchr("=+-@", (*cells)[1]))
      memmove(*cells, *cells + 1, strlen(*cells));
}

static gboolean copy_row(WsJson *json, const WsTableLines *lines, char **names, char separator,
                         GError **error) {
  g_auto(GStrv) cells = ws_csv_split(lines->line, separator);
  if (g_strv_length(cells) != g_strv_length(names))
    return ws_fail(error, WS_ERROR_INPUT, "%s:%u: %u cells, but the header has %u", lines->path,
                   lines->number, g_strv_length(cells), g_strv_length(names));
  if (separator != ',')
    restore_points(names, cells);
  unmark_formulas(cells);
  const char *bad = find_bad_number(names, cells);
  if (bad)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%u: %s is not a plain number; save it without units or thousands separators",
                   lines->path, lines->number, bad);
  ws_json_row(json, names, cells);
  return TRUE;
}

/* Not a row of empty cells, a line of notes, or the sums that a spreadsheet adds. */
static bool is_point(const char *line, char separator) {
  g_autofree char *total = g_strdup_printf("Total%c%c", separator, separator);
  return line[strspn(line, " \t,;|\"")] && strchr(line, separator) && !g_str_has_prefix(line, total);
}

static gboolean copy_csv(WsJson *json, WsTableLines lines, GError **error) {
  g_auto(GStrv) names = NULL;
  char separator = ',';
  unsigned rows = 0;
  while (ws_table_next_line(&lines, error)) {
    if (!lines.line)
      return rows || ws_fail(error, WS_ERROR_INPUT,
                             "%s: no rows under a header with workload and time_us; " EXPECTED, lines.path);
    if (!names) {
      names = ws_table_header(lines.line, "time_us", "workload", &separator);
    } else if (is_point(lines.line, separator)) {
      if (!copy_row(json, &lines, names, separator, error))
        return FALSE;
      rows++;
    }
  }
  return FALSE;
}

static gboolean copy_rows(WsJson *json, const char *path, char *text, GError **error) {
  if (*skip_blanks(text) != '{')
    return copy_csv(json, (WsTableLines){path, text}, error);
  return copy_objects(json, path, text, true, error) &&
         ((strstr(text, "\"workload\"") && strstr(text, "\"time_us\"")) ||
          ws_fail(error, WS_ERROR_INPUT, "%s: " EXPECTED, path));
}

gboolean ws_page_of_files(FILE *out, char **paths, unsigned count, GError **error) {
  WsJson json = ws_page_begin(out);
  ws_json_begin_array(&json, "names");
  for (unsigned i = 0; i < count; i++)
    ws_json_string(&json, NULL, paths[i]);
  ws_json_end_array(&json);
  for (unsigned i = 0; i < count; i++) {
    g_autofree char *text = ws_read_text_file(paths[i], error);
    if (!text)
      return FALSE;
    bool run = is_run(text);
    if (!run && count > 1)
      return ws_fail(error, WS_ERROR_INPUT,
                     "%s: only results of `run --json` or `gemm --json` can be compared", paths[i]);
    if (i == 0)
      ws_json_begin_array(&json, run ? "runs" : "rows");
    if (!(run ? copy_objects(&json, paths[i], text, false, error) : copy_rows(&json, paths[i], text, error)))
      return FALSE;
  }
  ws_json_end_array(&json);
  ws_page_end(&json);
  return TRUE;
}
