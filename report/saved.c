/* Pages from files that `--json` and `warpsim sweep` wrote. */
#include "base/csv.h"
#include "base/csv_table.h"
#include "base/demangle.h"
#include "base/error.h"
#include "base/text_file.h"
#include "report/format.h"
#include "report/page.h"

#include <jansson.h>

#define MAX_SAVED_BYTES (500U << 20)
#define ONLY_RUNS "only results of `run --json` or `gemm --json` can be compared"
#define EXPECTED "expected what `run --json`, `gemm --json` or `sweep` writes"

static const char *skip_blanks(const char *text) {
  return text + strspn(text, " \t\n");
}

/* Parses the object at `start`, and sets `end` past it and its blanks. */
static json_t *read_object(const char *path, const char *text, const char *start, const char **end,
                           GError **error) {
  json_error_t fault;
  json_t *object =
      json_loads(start, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
  *end = skip_blanks(start + fault.position);
  if (object)
    return object;
  for (const char *c = text; c < start; c++)
    fault.line += *c == '\n';
  g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s:%d: the JSON is %s (%s); " EXPECTED, path, fault.line,
              json_error_code(&fault) == json_error_premature_end_of_input ? "cut short" : "not valid",
              fault.text);
  return NULL;
}

/* Results of the first release have only mangled names. */
static void note_names(GHashTable *mangled, const json_t *kernels) {
  for (size_t i = 0; i < json_array_size(kernels); i++) {
    const json_t *kernel = json_array_get(kernels, i);
    const char *name = json_string_value(json_object_get(kernel, "name"));
    if (name && !json_object_get(kernel, "short_name"))
      g_hash_table_add(mangled, g_strdup(name));
  }
}

static void write_short_name(gpointer name, gpointer value G_GNUC_UNUSED, gpointer json) {
  g_autofree char *short_name = ws_short_name(name);
  ws_json_string(json, name, short_name);
}

/* Copies one run, or a sweep's rows. `begun` says whether the array that holds them is open. */
static gboolean copy_objects(WsJson *json, const char *path, const char *text, bool compared, bool begun,
                             GHashTable *mangled, GError **error) {
  for (const char *start = skip_blanks(text), *end = NULL; *start; start = end, begun = true) {
    json_auto_t *object = read_object(path, text, start, &end, error);
    if (!object)
      return FALSE;
    bool run = json_object_get(object, "clock_mhz") && json_is_array(json_object_get(object, "kernels"));
    if (!run && compared)
      return ws_fail(error, WS_ERROR_INPUT, "%s: " ONLY_RUNS, path);
    if (run ? *end || start != skip_blanks(text)
            : !json_object_get(object, "workload") || !json_object_get(object, "time_us"))
      return ws_fail(error, WS_ERROR_INPUT, "%s: the JSON is not valid; " EXPECTED, path);
    if (!begun)
      ws_json_begin_array(json, run ? "runs" : "rows");
    note_names(mangled, json_object_get(object, "kernels"));
    ws_json_verbatim(json, NULL, start, (size_t)(end - start));
  }
  return TRUE;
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

static gboolean copy_row(WsJson *json, const WsTableLines *lines, char **names, char **cells,
                         GError **error) {
  if (g_strv_length(cells) != g_strv_length(names))
    return ws_fail(error, WS_ERROR_INPUT, "%s:%u: %u cells, but the header has %u", lines->path,
                   lines->number, g_strv_length(cells), g_strv_length(names));
  const char *bad = find_bad_number(names, cells);
  if (bad)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%u: %s is not a plain number; save it without units or thousands separators",
                   lines->path, lines->number, bad);
  ws_json_row(json, names, cells);
  return TRUE;
}

static gboolean copy_csv(WsJson *json, WsTableLines lines, GError **error) {
  g_auto(GStrv) names = NULL;
  char separator = ',';
  unsigned rows = 0;
  ws_json_begin_array(json, "rows");
  while (ws_table_next_line(&lines, error)) {
    if (!lines.line)
      return rows || ws_fail(error, WS_ERROR_INPUT,
                             "%s: no rows under a header with workload and time_us; " EXPECTED, lines.path);
    g_auto(GStrv) cells = names ? ws_table_row(lines.line, separator) : NULL;
    if (cells && !copy_row(json, &lines, names, cells, error))
      return FALSE;
    rows += cells != NULL;
    names = names ? names : ws_table_header(lines.line, "time_us", "workload", &separator);
  }
  return FALSE;
}

gboolean ws_page_of_files(FILE *out, char **paths, unsigned count, GError **error) {
  WsJson json = ws_page_begin(out);
  g_autoptr(GHashTable) mangled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  ws_json_begin_array(&json, "names");
  for (unsigned i = 0; i < count; i++)
    ws_json_string(&json, NULL, paths[i]);
  ws_json_end_array(&json);
  for (unsigned i = 0; i < count; i++) {
    g_autofree char *text = ws_read_text_file_up_to(paths[i], MAX_SAVED_BYTES, error);
    if (!text)
      return FALSE;
    bool table = *skip_blanks(text) != '{';
    if (table && count > 1)
      return ws_fail(error, WS_ERROR_INPUT, "%s: " ONLY_RUNS, paths[i]);
    if (!(table ? copy_csv(&json, (WsTableLines){paths[i], text}, error)
                : copy_objects(&json, paths[i], text, count > 1, i > 0, mangled, error)))
      return FALSE;
  }
  ws_json_end_array(&json);
  ws_json_begin_object(&json, "short_names");
  g_hash_table_foreach(mangled, write_short_name, &json);
  ws_json_end_object(&json);
  ws_page_end(&json);
  return TRUE;
}
