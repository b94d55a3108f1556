#include "base/config_tree.h"

#include "base/error.h"

#include <stdbool.h>

/* libconfig before 1.7 wraps integers at 32 bits without a word, so long ones are passed to it as strings. */
static char *quote_long_integers(const char *text) {
  g_autoptr(GRegex) long_integer =
      g_regex_new("(?:\"(?:\\\\.|[^\"\\\\\n])*+\"|(?:#|//"
                  ").*)(*SKIP)(*F)|(?<![\\w.])(-?\\d{10,}+|0[xX][[:xdigit:]]{8,}+)L*+(?![\\w.])",
                  G_REGEX_OPTIMIZE, 0, NULL);
  return g_regex_replace(long_integer, text, -1, 0, "\"\\1\"", 0, NULL);
}

static void append_scalar(GString *text, const config_setting_t *setting) {
  char buffer[G_ASCII_DTOSTR_BUF_SIZE];
  switch (config_setting_type(setting)) {
  case CONFIG_TYPE_STRING: g_string_append(text, config_setting_get_string(setting)); break;
  case CONFIG_TYPE_BOOL: g_string_append(text, config_setting_get_bool(setting) ? "true" : "false"); break;
  case CONFIG_TYPE_FLOAT:
    g_string_append(text, g_ascii_formatd(buffer, sizeof buffer, "%.15g", config_setting_get_float(setting)));
    break;
  case CONFIG_TYPE_INT:
  case CONFIG_TYPE_INT64: g_string_append_printf(text, "%lld", config_setting_get_int64(setting)); break;
  default: g_string_append(text, "{...}"); break;
  }
}

char *ws_setting_text(const config_setting_t *setting) {
  GString *text = g_string_new(NULL);
  if (config_setting_is_array(setting) || config_setting_is_list(setting)) {
    for (int i = 0; i < config_setting_length(setting); i++) {
      g_string_append(text, i ? "," : "");
      append_scalar(text, config_setting_get_elem(setting, i));
    }
  } else {
    append_scalar(text, setting);
  }
  return g_string_free(text, FALSE);
}

static const char *next_line(const char *line) {
  const char *end = strchr(line, '\n');
  return end ? end + 1 : NULL;
}

/* libconfig's own @include ends the process if its file cannot be read. */
static gboolean refuse_includes(const char *text, const char *path, GError **error) {
  unsigned number = 1;
  for (const char *line = text; line; line = next_line(line), number++)
    if (strncmp(line + strspn(line, " \t\r"), "@include", strlen("@include")) == 0)
      return ws_fail(error, WS_ERROR_INPUT, "%s:%u: use inherit = \"FILE\"; in place of @include", path,
                     number);
  return TRUE;
}

/* libconfig compares each new name with all before it. */
static gboolean check_size(const char *text, const char *path, GError **error) {
  size_t settings = 0;
  for (; *text; text++)
    settings += *text == '=' || *text == ':';
  return settings <= WS_CONFIG_MAX_SETTINGS ||
         ws_fail(error, WS_ERROR_INPUT, "%s is over the limit of %d settings, counted by their = and :", path,
                 WS_CONFIG_MAX_SETTINGS);
}

/* libconfig drops the rest of the file after one of these, without an error. */
static gboolean refuse_unclosed(const char *text, const char *path, GError **error) {
  for (const char *at = text; *(at += strcspn(at, "\"#/"));) {
    const char *end = at;
    bool comment = g_str_has_prefix(at, "/*");
    if (*at == '"')
      for (end++; *end && *end != '"'; end++)
        end += end[0] == '\\' && end[1];
    else if (comment)
      end = strstr(at + 2, "*/");
    else if (*at == '#' || at[1] == '/')
      end += strcspn(at, "\n") - 1;
    if (!end || !*end) {
      unsigned line = 1;
      for (; text < at; text++)
        line += *text == '\n';
      return ws_fail(error, WS_ERROR_INPUT, "%s:%u: this %s is never closed", path, line,
                     comment ? "/*" : "quotation mark");
    }
    at = end + 1 + comment;
  }
  return TRUE;
}

gboolean ws_config_parse(config_t *tree, const char *text, const char *path, const char *example,
                         GError **error) {
  if (!check_size(text, path, error) || !refuse_includes(text, path, error) ||
      !refuse_unclosed(text, path, error))
    return FALSE;
  g_autofree char *quoted = quote_long_integers(text);
  g_autofree char *source = g_strconcat(quoted ? quoted : text, "\n", NULL);
  return config_read_string(tree, source) ||
         ws_fail(error, WS_ERROR_INPUT, "%s:%d: %s; settings look like %s", path, config_error_line(tree),
                 config_error_text(tree), example);
}
