#include "base/config_file.h"

#include "base/error.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <libconfig.h>
#include <string.h>

#define INHERIT "inherit"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(config_t, config_destroy)

typedef struct {
  const WsConfigReader *reader;
  const char *path;
  GPtrArray *lines;
  void *config;
} File;

static char *read_text(const char *path, GError **error) {
  GStatBuf status;
  const char *problem = NULL;
  if (g_stat(path, &status) != 0)
    problem = g_strerror(errno);
  else if (!S_ISREG(status.st_mode))
    problem = "not a regular file";
  else if (status.st_size > WS_CONFIG_MAX_FILE_BYTES)
    problem = "a config file is at most 1 MiB long";
  g_autofree char *text = NULL;
  gsize length = 0;
  if (!problem && !g_file_get_contents(path, &text, &length, error))
    return NULL;
  if (!problem && strlen(text) != length)
    problem = "not a text file; save it as UTF-8";
  if (problem) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s: %s", path, problem);
    return NULL;
  }
  return g_utf8_make_valid(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text, -1);
}

/* libconfig before 1.7 wraps integers at 32 bits without a word, so long ones are passed to it as strings. */
static char *quote_long_integers(const char *text) {
  g_autoptr(GRegex) long_integer =
      g_regex_new("(?:\"(?:\\\\.|[^\"\\\\\n])*+\"|(?:#|//"
                  ").*)(*SKIP)(*F)|(?<![\\w.])(-?\\d{10,}+|0[xX][[:xdigit:]]{8,}+)L*+(?![\\w.])",
                  0, 0, NULL);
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

static char *setting_text(const config_setting_t *setting) {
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

static const char *line_comment(const File *file, unsigned line) {
  char *mark = line >= 1 && line <= file->lines->len ? strstr(file->lines->pdata[line - 1], " # ") : NULL;
  return mark ? g_strchomp(mark + 3) : "";
}

static gboolean apply_value(const File *file, const char *name, const config_setting_t *setting,
                            GError **error) {
  const WsConfigReader *reader = file->reader;
  unsigned line = config_setting_source_line(setting);
  const WsConfigKey *key = ws_config_find(reader->schema, name, error);
  g_autofree char *text = setting_text(setting);
  if (!key || !ws_config_set(key, file->config, text, error)) {
    g_prefix_error(error, "%s:%u: ", file->path, line);
    return FALSE;
  }
  if (reader->on_value)
    reader->on_value(key, file->path, line, line_comment(file, line), reader->data);
  return TRUE;
}

static gboolean apply_group(const File *file, const config_setting_t *group, GError **error) {
  if (!config_setting_is_group(group))
    return apply_value(file, config_setting_name(group), group, error);
  for (int i = 0; i < config_setting_length(group); i++) {
    const config_setting_t *setting = config_setting_get_elem(group, i);
    g_autofree char *name = g_strconcat(config_setting_name(group), ".", config_setting_name(setting), NULL);
    if (!apply_value(file, name, setting, error))
      return FALSE;
  }
  return TRUE;
}

/* A file named like the shipped one that it inherits from does not find itself. */
static char *find_parent(const File *file, const char *name) {
  g_autofree char *self = g_canonicalize_filename(file->path, NULL);
  g_autofree char *own_folder = g_path_get_dirname(self);
  const char *folders[] = {own_folder, file->reader->library};
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(folders); i++) {
    g_autofree char *leaf = g_strconcat(name, i % 2 ? "" : ".cfg", NULL);
    g_autofree char *path = g_canonicalize_filename(leaf, folders[i / 2]);
    if (strcmp(path, self) != 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
      return g_steal_pointer(&path);
  }
  return NULL;
}

static gboolean read_file(const WsConfigReader *reader, const char *path, void *config, unsigned depth,
                          GError **error);

// NOLINTNEXTLINE(misc-no-recursion): bounded by WS_CONFIG_MAX_DEPTH
static gboolean apply_parent(const File *file, const config_setting_t *inherit, unsigned depth,
                             GError **error) {
  unsigned line = config_setting_source_line(inherit);
  g_autofree char *name = setting_text(inherit);
  g_autofree char *parent = find_parent(file, name);
  if (!parent)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%u: cannot inherit from '%s': no such file beside this one or in %s", file->path, line,
                   name, file->reader->library);
  if (depth == WS_CONFIG_MAX_DEPTH)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%u: more than %d levels of inherit; do two files inherit from each other?", file->path,
                   line, WS_CONFIG_MAX_DEPTH);
  return read_file(file->reader, parent, file->config, depth + 1, error);
}

/* libconfig's own @include ends the process if its file cannot be read. */
static gboolean refuse_includes(const File *file, GError **error) {
  for (unsigned i = 0; i < file->lines->len; i++) {
    const char *line = file->lines->pdata[i];
    if (g_str_has_prefix(line + strspn(line, " \t\r"), "@include"))
      return ws_fail(error, WS_ERROR_INPUT, "%s:%u: use inherit = \"FILE\"; in place of @include", file->path,
                     i + 1);
  }
  return TRUE;
}

static GPtrArray *split_lines(const char *text) {
  GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
  g_autofree char **pieces = g_strsplit(text, "\n", -1);
  for (char **piece = pieces; *piece; piece++)
    g_ptr_array_add(lines, *piece);
  return lines;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by WS_CONFIG_MAX_DEPTH
static gboolean read_file(const WsConfigReader *reader, const char *path, void *config, unsigned depth,
                          GError **error) {
  g_autofree char *text = read_text(path, error);
  if (!text)
    return FALSE;
  g_autoptr(GPtrArray) lines = split_lines(text);
  File file = {reader, path, lines, config};
  if (!refuse_includes(&file, error))
    return FALSE;

  g_autofree char *quoted = quote_long_integers(text);
  g_autofree char *source = g_strconcat(quoted ? quoted : text, "\n", NULL);
  g_auto(config_t) tree;
  config_init(&tree);
  if (!config_read_string(&tree, source))
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%d: %s; settings look like l2 = { size = \"32MiB\"; ways = 16; };", path,
                   config_error_line(&tree), config_error_text(&tree));

  const config_setting_t *root = config_root_setting(&tree);
  const config_setting_t *inherit = config_setting_get_member(root, INHERIT);
  if (inherit && !apply_parent(&file, inherit, depth, error))
    return FALSE;
  for (int i = 0; i < config_setting_length(root); i++) {
    const config_setting_t *group = config_setting_get_elem(root, i);
    if (group != inherit && !apply_group(&file, group, error))
      return FALSE;
  }
  return TRUE;
}

gboolean ws_config_read(const WsConfigReader *reader, const char *path, void *config, GError **error) {
  return read_file(reader, path, config, 0, error);
}
