#include "report/format.h"

#include "base/csv.h"
#include "base/demangle.h"

#include <inttypes.h>

#define LINE_WIDTH 118
#define NAME_COLUMNS 60
#define MAX_COUNT_DIGITS 19

#define NAME_OF(name, ...) #name,
const char *const ws_stall_names[WS_STALL_COUNT] = {WS_STALLS(NAME_OF)};
const char *const ws_unit_names[WS_UNIT_COUNT] = {WS_UNITS(NAME_OF)};

WsShortText ws_format_count(uint64_t count) {
  char digits[24];
  WsShortText result = {""};
  char *out = result.text;
  for (int i = 0, length = g_snprintf(digits, sizeof digits, "%" PRIu64, count); i < length; i++) {
    if (i && (length - i) % 3 == 0)
      *out++ = ',';
    *out++ = digits[i];
  }
  return result;
}

WsShortText ws_format_sampling(const WsKernelResult *kernel, bool sampled) {
  WsShortText result = {""};
  if (sampled)
    g_snprintf(result.text, sizeof result.text, " (sampled, +/-%.1f%%)", 100 * ws_sampling_error(kernel));
  return result;
}

WsShortText ws_format_dim3(WsDim3 dim) {
  WsShortText result;
  g_snprintf(result.text, sizeof result.text, "%ux%ux%u", dim.x, dim.y, dim.z);
  while (g_str_has_suffix(result.text, "x1"))
    result.text[strlen(result.text) - 2] = '\0';
  return result;
}

WsShortText ws_format_name(const char *mangled) {
  g_autofree char *name = ws_short_name(mangled);
  WsShortText result = {""};
  size_t length = 0;
  for (; name[length] && length < NAME_COLUMNS; length++)
    result.text[length] = (char)(g_ascii_isprint(name[length]) ? name[length] : '?');
  if (name[length])
    g_strlcat(result.text, "...", sizeof result.text);
  return result;
}

void ws_print_line(FILE *out, const char *text) {
  for (; *text; text++)
    fputc(g_ascii_iscntrl(*text) ? ' ' : *text, out);
  fputc('\n', out);
}

void ws_print_warnings(FILE *out, const WsWarnings *warnings) {
  for (unsigned i = 0; i < ws_warnings_count(warnings); i++) {
    fputs("warning: ", out);
    ws_print_line(out, ws_warnings_get(warnings, i));
  }
}

void ws_json_warnings(WsJson *json, const WsWarnings *warnings) {
  ws_json_begin_array(json, "warnings");
  for (unsigned i = 0; i < ws_warnings_count(warnings); i++)
    ws_json_string(json, NULL, ws_warnings_get(warnings, i));
  ws_json_end_array(json);
}

static void json_dim3(WsJson *json, const char *key, WsDim3 dim) {
  ws_json_begin_array(json, key);
  ws_json_count(json, NULL, dim.x);
  ws_json_count(json, NULL, dim.y);
  ws_json_count(json, NULL, dim.z);
  ws_json_end_array(json);
}

void ws_json_launch(WsJson *json, const WsLaunch *launch) {
  g_autofree char *demangled = ws_demangle(launch->name), *short_name = ws_short_name(launch->name);
  ws_json_string(json, "name", launch->name);
  ws_json_string(json, "demangled", demangled);
  ws_json_string(json, "short_name", short_name);
  if (launch->stands_for)
    ws_json_string(json, "stands_for", launch->stands_for);
  ws_json_count(json, "launch", launch->id);
  ws_json_count(json, "stream", launch->stream);
  ws_json_count(json, "arch", launch->arch);
  json_dim3(json, "grid", launch->grid);
  json_dim3(json, "block", launch->block);
  json_dim3(json, "cluster", launch->cluster);
  ws_json_count(json, "registers", launch->registers);
  ws_json_count(json, "shared_bytes", launch->shared_bytes);
}

void ws_json_config(WsJson *json, const WsGpu *gpu) {
  WS_FOR_EACH_KEY(key, gpu) {
    double number = ws_config_get_number(key, gpu);
    g_autofree char *text = ws_config_get(key, gpu);
    switch (key->type) {
    case WS_CONFIG_COUNT:
    case WS_CONFIG_BYTES: ws_json_count(json, key->name, (uint64_t)number); break;
    case WS_CONFIG_REAL: ws_json_real(json, key->name, number); break;
    case WS_CONFIG_FLAG: ws_json_bool(json, key->name, number != 0); break;
    default: ws_json_string(json, key->name, text); break;
    }
  }
}

bool ws_is_name_column(const char *column) {
  return g_str_equal(column, "workload") || g_str_equal(column, "gpu");
}

static void json_cell(WsJson *json, const char *column, const char *cell) {
  bool is_number = ws_csv_is_number(cell), is_true = g_ascii_strcasecmp(cell, "true") == 0;
  if (ws_is_name_column(column) || !(is_number || is_true || g_ascii_strcasecmp(cell, "false") == 0))
    ws_json_string(json, column, *cell ? cell : NULL);
  else if (!is_number)
    ws_json_bool(json, column, is_true);
  else if (!cell[strspn(cell, "0123456789")] && strlen(cell) <= MAX_COUNT_DIGITS)
    ws_json_count(json, column, g_ascii_strtoull(cell, NULL, 10));
  else
    ws_json_real(json, column, g_ascii_strtod(cell, NULL));
}

void ws_json_row(WsJson *json, char **names, char **cells) {
  ws_json_begin_object(json, NULL);
  for (; *names && *cells; names++, cells++)
    if (**names)
      json_cell(json, *names, *cells);
  ws_json_end_object(json);
}

void ws_print_wrapped(FILE *out, const char *text, int indent) {
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  int column = indent;
  for (char **word = words; *word; word++) {
    for (char *c = *word; *c; c++)
      *c = g_ascii_iscntrl(*c) ? '?' : *c;
    if (column > indent && column + 1 + (int)strlen(*word) > LINE_WIDTH)
      column = fprintf(out, "\n%*s", indent, "") - 1;
    column += fprintf(out, "%s%s", column > indent ? " " : "", *word);
  }
  fputc('\n', out);
}
