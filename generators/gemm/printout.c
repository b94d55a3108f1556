#include "generators/gemm/printout.h"

#include "base/csv_table.h"
#include "base/error.h"
#include "base/text_file.h"

#include <math.h>
#include <string.h>

typedef struct {
  WsPrintout *printout;
  WsTableLines lines;
  WsProfiledGemm gemm; /* being read; it has no options between two */
  bool other_provider;
  bool unmeasured; /* the table is a plain list of problems */
  GStrv header;
  char separator;
  GHashTable *seen;
} PrintoutReader;

static void clear_gemm(void *gemm) {
  g_clear_pointer(&((WsProfiledGemm *)gemm)->options, g_array_unref);
}

static void add_option(PrintoutReader *reader, const char *name, const char *value) {
  if (!*value || !ws_gemm_option_kind(name))
    return;
  if (!reader->gemm.options)
    reader->gemm = (WsProfiledGemm){reader->lines.number, g_array_new(FALSE, FALSE, sizeof(WsGemmOption)),
                                    reader->gemm.runtime_us};
  WsGemmOption option = {g_string_chunk_insert_const(reader->printout->texts, name),
                         g_string_chunk_insert_const(reader->printout->texts, value)};
  g_array_append_val(reader->gemm.options, option);
}

static char *identity(const WsProfiledGemm *gemm) {
  static const char *const names[] = {"kernel", "m", "n", "k", "split_k_slices", "batch_count", NULL};
  GString *text = g_string_new(NULL);
  for (unsigned i = 0; i < gemm->options->len; i++) {
    const WsGemmOption *option = &g_array_index(gemm->options, WsGemmOption, i);
    if (g_strv_contains(names, option->name) && !g_str_equal(option->value, "1"))
      g_string_append_printf(text, "%s=%s ", option->name, option->value);
  }
  g_string_append_printf(text, "%.6g", gemm->runtime_us);
  return g_string_free(text, FALSE);
}

static void end_gemm(PrintoutReader *reader) {
  if (!reader->gemm.options) {
    reader->gemm.runtime_us = 0;
    return;
  }
  bool usable = (reader->gemm.runtime_us > 0 || reader->unmeasured) && !reader->other_provider;
  reader->printout->skipped += !usable;
  if (usable && (reader->unmeasured || g_hash_table_add(reader->seen, identity(&reader->gemm))))
    g_array_append_val(reader->printout->gemms, reader->gemm);
  else
    clear_gemm(&reader->gemm);
  reader->gemm = (WsProfiledGemm){0};
  reader->other_provider = false;
}

/* In milliseconds, with a decimal point or comma. */
static gboolean read_runtime(PrintoutReader *reader, const char *value, GError **error) {
  g_autofree char *text = g_strdelimit(g_strdup(value), ",", '.');
  char *end = NULL;
  double milliseconds = g_ascii_strtod(text, &end);
  g_strstrip(end);
  if ((*end && g_ascii_strcasecmp(end, "ms") != 0) || !isfinite(milliseconds) || milliseconds < 0)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%u: the Runtime is '%.40s', but must be a number of milliseconds", reader->lines.path,
                   reader->lines.number, value);
  reader->gemm.runtime_us = 1000 * milliseconds;
  return TRUE;
}

/* A column of the CSV, or a "Label: value" line. */
static gboolean read_field(PrintoutReader *reader, const char *name, const char *value, GError **error) {
  if (g_str_equal(name, "runtime"))
    return read_runtime(reader, value, error);
  if (g_str_equal(name, "provider"))
    reader->other_provider = *value && g_ascii_strcasecmp(value, "CUTLASS") != 0;
  else
    add_option(reader, g_str_equal(name, "operation") ? "kernel" : name, value);
  return TRUE;
}

static void read_arguments(PrintoutReader *reader, const char *line) {
  g_auto(GStrv) words = g_strsplit_set(line, " \t\\", -1);
  for (char **word = words; *word; word++) {
    char *equals = strchr(*word, '=');
    if (g_str_has_prefix(*word, "--") && equals) {
      *equals = '\0';
      add_option(reader, *word + 2, equals + 1);
    }
  }
}

static gboolean read_text_line(PrintoutReader *reader, const char *line, GError **error) {
  const char *colon = strchr(line, ':');
  g_autofree char *label = g_strstrip(g_ascii_strdown(line, colon ? colon - line : 0));
  if (g_str_equal(label, "arguments") || (g_str_has_prefix(line, "--") && reader->gemm.options)) {
    read_arguments(reader, line);
    return TRUE;
  }
  if (!colon || !g_strv_contains((const char *[]){"provider", "operation", "runtime", NULL}, label))
    return TRUE;
  if (!g_str_equal(label, "runtime"))
    end_gemm(reader);
  g_autofree char *value = g_strstrip(g_strdup(colon + 1));
  gboolean read = read_field(reader, label, value, error);
  if (g_str_equal(label, "runtime"))
    end_gemm(reader);
  return read;
}

static bool read_header(PrintoutReader *reader, const char *line) {
  GStrv names = ws_table_header(line, "k", "m", &reader->separator);
  if (!names)
    return false;
  end_gemm(reader);
  g_strfreev(reader->header);
  reader->header = names;
  reader->unmeasured = !g_strv_contains((const char **)names, "runtime");
  return true;
}

static gboolean read_row(PrintoutReader *reader, GStrv cells, GError **error) {
  bool has_runtime = false;
  for (unsigned i = 0; cells[i] && reader->header[i]; i++) {
    if (!read_field(reader, reader->header[i], cells[i], error))
      return FALSE;
    has_runtime |= g_str_equal(reader->header[i], "runtime");
  }
  if (reader->gemm.options && !has_runtime && !reader->unmeasured)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%u: the row ends before its Runtime; was the line wrapped or cut?", reader->lines.path,
                   reader->lines.number);
  end_gemm(reader);
  return TRUE;
}

static gboolean read_line(PrintoutReader *reader, const char *line, GError **error) {
  if (read_header(reader, line))
    return TRUE;
  g_auto(GStrv) cells = reader->header ? ws_table_row(line, reader->separator) : NULL;
  if (cells && g_strv_length(cells) + reader->unmeasured > 3)
    return read_row(reader, cells, error);
  /* Forums and e-mails quote with ">". */
  return read_text_line(reader, line + strspn(line, "> \t"), error);
}

static gboolean read_lines(PrintoutReader *reader, GError **error) {
  while (ws_table_next_line(&reader->lines, error)) {
    if (!reader->lines.line)
      return TRUE;
    if (!read_line(reader, reader->lines.line, error))
      return FALSE;
  }
  return FALSE;
}

WsPrintout *ws_printout_read(const char *path, GError **error) {
  g_autofree char *text = ws_read_text_file(path, error);
  if (!text)
    return NULL;
  g_autoptr(WsPrintout) printout = g_new0(WsPrintout, 1);
  printout->gemms = g_array_new(FALSE, FALSE, sizeof(WsProfiledGemm));
  g_array_set_clear_func(printout->gemms, clear_gemm);
  printout->texts = g_string_chunk_new(1 << 12);

  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  PrintoutReader reader = {.printout = printout, .lines = {path, text}, .seen = seen};
  gboolean read = read_lines(&reader, error);
  end_gemm(&reader);
  g_strfreev(reader.header);
  if (read && !printout->gemms->len)
    read =
        ws_fail(error, WS_ERROR_INPUT,
                "%s: no CUTLASS result with a Runtime; give cutlass_profiler's text report, its CSV with the "
                "header line, or a CSV with the columns m, n and k",
                path);
  return read ? g_steal_pointer(&printout) : NULL;
}

void ws_printout_free(WsPrintout *printout) {
  if (!printout)
    return;
  g_array_unref(printout->gemms);
  g_string_chunk_free(printout->texts);
  g_free(printout);
}
