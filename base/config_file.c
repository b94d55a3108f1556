#include "base/config_file.h"

#include "base/config_tree.h"
#include "base/error.h"
#include "base/text_file.h"

#include <string.h>

#define INHERIT "inherit"

typedef struct {
  const WsConfigReader *reader;
  const char *path;
  GPtrArray *lines;
  void *config;
} File;

static const char *line_comment(const File *file, unsigned line) {
  char *mark = line >= 1 && line <= file->lines->len ? strstr(file->lines->pdata[line - 1], " # ") : NULL;
  return mark ? g_strchomp(mark + 3) : "";
}

static gboolean apply_value(const File *file, const char *name, const config_setting_t *setting,
                            GError **error) {
  const WsConfigReader *reader = file->reader;
  unsigned line = config_setting_source_line(setting);
  const WsConfigKey *key = ws_config_find(reader->schema, name, error);
  g_autofree char *text = ws_setting_text(setting);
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

static gboolean apply_parent(const File *file, const config_setting_t *inherit, unsigned depth,
                             GError **error) {
  unsigned line = config_setting_source_line(inherit);
  g_autofree char *name = ws_setting_text(inherit);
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

/* The lines point into `text`. */
static GPtrArray *split_lines(char *text) {
  GPtrArray *lines = g_ptr_array_new();
  while (text)
    g_ptr_array_add(lines, strsep(&text, "\n"));
  return lines;
}

static gboolean read_file(const WsConfigReader *reader, const char *path, void *config, unsigned depth,
                          GError **error) {
  /* A config may be read twice, and a pipe would then be taken for an empty one. */
  if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
    return ws_fail(error, WS_ERROR_INPUT, "%s: not a regular file", path);
  g_autofree char *text = ws_read_text_file_up_to(path, WS_CONFIG_MAX_FILE_BYTES, error);
  if (!text)
    return FALSE;
  g_auto(config_t) tree;
  config_init(&tree);
  if (!ws_config_parse(&tree, text, path, "l2 = { size = \"32MiB\"; ways = 16; };", error))
    return FALSE;

  g_autoptr(GPtrArray) lines = split_lines(text);
  File file = {reader, path, lines, config};
  const config_setting_t *root = config_root_setting(&tree);
  if (!depth && !config_setting_length(root))
    return ws_fail(error, WS_ERROR_INPUT, "%s sets nothing; start it with a line such as inherit = \"h100\";",
                   path);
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
