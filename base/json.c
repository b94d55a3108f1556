#include "base/json.h"

#include <glib.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

/* `<` is escaped, so that the text can sit in a <script>. */
static int put_escaped(const char *text, size_t length, void *out) {
  for (const char *bracket; (bracket = memchr(text, '<', length)); text = bracket + 1) {
    fprintf(out, "%.*s\\u003c", (int)(bracket - text), text);
    length -= (size_t)(bracket + 1 - text);
  }
  return fwrite(text, 1, length, out) == length ? 0 : -1;
}

static void put_quoted(FILE *out, const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  json_auto_t *string = json_string_nocheck(valid);
  json_dump_callback(string, put_escaped, out, JSON_ENCODE_ANY);
}

static void begin_value(WsJson *json, const char *key) {
  if (json->one_line)
    fputs(json->has_items && json->depth ? ", " : "", json->out);
  else if (json->depth)
    fprintf(json->out, "%s\n%*s", json->has_items ? "," : "", (int)json->depth * 2, "");
  json->has_items = true;
  if (key) {
    put_quoted(json->out, key);
    fputs(": ", json->out);
  }
}

static void begin_group(WsJson *json, const char *key, char bracket) {
  begin_value(json, key);
  fputc(bracket, json->out);
  json->depth++;
  json->has_items = false;
}

static void end_group(WsJson *json, char bracket) {
  json->depth--;
  if (json->has_items && !json->one_line)
    fprintf(json->out, "\n%*s", (int)json->depth * 2, "");
  fputc(bracket, json->out);
  json->has_items = true;
  if (!json->depth)
    fputc('\n', json->out);
}

void ws_json_begin_object(WsJson *json, const char *key) {
  begin_group(json, key, '{');
}

void ws_json_end_object(WsJson *json) {
  end_group(json, '}');
}

void ws_json_begin_array(WsJson *json, const char *key) {
  begin_group(json, key, '[');
}

void ws_json_end_array(WsJson *json) {
  end_group(json, ']');
}

void ws_json_string(WsJson *json, const char *key, const char *value) {
  begin_value(json, key);
  if (value)
    put_quoted(json->out, value);
  else
    fputs("null", json->out);
}

void ws_json_count(WsJson *json, const char *key, uint64_t value) {
  begin_value(json, key);
  fprintf(json->out, "%" PRIu64, value);
}

void ws_json_real(WsJson *json, const char *key, double value) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  begin_value(json, key);
  fputs(isfinite(value) ? g_ascii_formatd(text, sizeof text, "%.10g", value) : "null", json->out);
}

void ws_json_bool(WsJson *json, const char *key, bool value) {
  begin_value(json, key);
  fputs(value ? "true" : "false", json->out);
}

void ws_json_counts(WsJson *json, const char *key, const uint64_t *values, size_t count) {
  begin_value(json, key);
  fputc('[', json->out);
  for (size_t i = 0; i < count; i++)
    fprintf(json->out, "%s%" PRIu64, i ? "," : "", values[i]);
  fputc(']', json->out);
}

void ws_json_verbatim(WsJson *json, const char *key, const char *text, size_t length) {
  begin_value(json, key);
  put_escaped(text, length, json->out);
}
