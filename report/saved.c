/* Pages from files that `--json` and `warpsim sweep` wrote. */
#include "base/csv.h"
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

/* The column names if `line` is the header, whatever its separator and letter case. */
static GStrv as_header(const char *line, char *separator) {
  g_autofree char *lower = g_ascii_strdown(line, -1);
  for (const char *candidate = ",;\t|"; *candidate; candidate++) {
    g_auto(GStrv) names = ws_csv_split(lower, *separator = *candidate);
    if (g_strv_contains((const char **)names, "time_us") && g_strv_contains((const char **)names, "workload"))
      return g_steal_pointer(&names);
  }
  return NULL;
}

/* Spreadsheets that separate with semicolons also write decimal commas. */
static void restore_points(char **cells) {
  for (; *cells; cells++) {
    g_autofree char *pointed = g_strdelimit(g_strdup(*cells), ",", '.');
    if (ws_csv_is_number(pointed))
      g_strdelimit(*cells, ",", '.');
  }
}

/* Thousands separators show in `cycles`, which is large and whole; elsewhere they could pass for points. */
static const char *find_bad_number(char **names, char **cells) {
  for (; *names; names++, cells++)
    if (**cells &&
        (g_str_equal(*names, "cycles") ? (*cells)[strspn(*cells, "0123456789")] != 0
                                       : g_str_equal(*names, "time_us") && !ws_csv_is_number(*cells)))
      return *names;
  return NULL;
}

static gboolean copy_csv(WsJson *json, const char *path, const char *text, GError **error) {
  g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1), names = NULL;
  char separator = ',';
  unsigned rows = 0;
  for (unsigned i = 0; lines[i]; i++) {
    if (!names) {
      names = as_header(lines[i], &separator);
    } else if (lines[i][strspn(lines[i], " \t,;|\"")]) {
      g_auto(GStrv) cells = ws_csv_split(lines[i], separator);
      if (g_strv_length(cells) != g_strv_length(names))
        return ws_fail(error, WS_ERROR_INPUT, "%s:%u: %u cells, but the header has %u", path, i + 1,
                       g_strv_length(cells), g_strv_length(names));
      if (separator != ',')
        restore_points(cells);
      const char *bad = find_bad_number(names, cells);
      if (bad)
        return ws_fail(error, WS_ERROR_INPUT,
                       "%s:%u: %s is not a plain number; save it without units or thousands separators", path,
                       i + 1, bad);
      ws_json_row(json, names, cells);
      rows++;
    }
  }
  return rows || ws_fail(error, WS_ERROR_INPUT,
                         "%s: no rows under a header with workload and time_us; " EXPECTED, path);
}

static gboolean copy_rows(WsJson *json, const char *path, const char *text, GError **error) {
  if (*skip_blanks(text) != '{')
    return copy_csv(json, path, text, error);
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
