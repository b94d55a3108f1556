#include "report/format.h"

#include "base/csv.h"

#include <inttypes.h>

#define NAME_COLUMNS 60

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

WsShortText ws_format_dim3(WsDim3 dim) {
  WsShortText result;
  g_snprintf(result.text, sizeof result.text, "%ux%ux%u", dim.x, dim.y, dim.z);
  while (g_str_has_suffix(result.text, "x1"))
    result.text[strlen(result.text) - 2] = '\0';
  return result;
}

WsShortText ws_format_name(const char *name) {
  WsShortText result = {""};
  size_t length = 0;
  for (; name[length] && length < NAME_COLUMNS; length++)
    result.text[length] = (char)(g_ascii_isprint(name[length]) ? name[length] : '?');
  if (name[length])
    g_strlcat(result.text, "...", sizeof result.text);
  return result;
}

void ws_print_warnings(FILE *out, const WsWarnings *warnings) {
  for (unsigned i = 0; i < ws_warnings_count(warnings); i++)
    fprintf(out, "warning: %s\n", ws_warnings_get(warnings, i));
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
  ws_json_string(json, "name", launch->name);
  ws_json_count(json, "launch", launch->id);
  ws_json_count(json, "stream", launch->stream);
  ws_json_count(json, "arch", launch->arch);
  json_dim3(json, "grid", launch->grid);
  json_dim3(json, "block", launch->block);
  json_dim3(json, "cluster", launch->cluster);
  ws_json_count(json, "registers", launch->registers);
  ws_json_count(json, "shared_bytes", launch->shared_bytes);
}

void ws_json_row(WsJson *json, char **names, char **cells) {
  ws_json_begin_object(json, NULL);
  for (; *names && *cells; names++, cells++) {
    if (ws_csv_is_number(*cells) && !(*cells)[strspn(*cells, "0123456789")] && strlen(*cells) < 20)
      ws_json_count(json, *names, g_ascii_strtoull(*cells, NULL, 10));
    else if (ws_csv_is_number(*cells))
      ws_json_real(json, *names, g_ascii_strtod(*cells, NULL));
    else if (g_ascii_strcasecmp(*cells, "true") == 0 || g_ascii_strcasecmp(*cells, "false") == 0)
      ws_json_bool(json, *names, g_ascii_tolower(**cells) == 't');
    else
      ws_json_string(json, *names, **cells ? *cells : NULL);
  }
  ws_json_end_object(json);
}
