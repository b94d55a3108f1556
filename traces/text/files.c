#include "traces/text/files.h"

#include "base/error.h"
#include "base/line_reader.h"

#define SNIFFED_LINES 10

static const char *const forms[] = {".traceg", ".tracez", ".trace"};
static const char *const compressions[] = {"", ".xz", ".gz", ".zst"};

static char *existing(const char *stem, const char *form) {
  for (size_t i = 0; i < G_N_ELEMENTS(compressions); i++) {
    g_autofree char *path = g_strconcat(stem, form, compressions[i], NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
      return g_steal_pointer(&path);
  }
  return NULL;
}

char *ws_find_kernel_file(const char *folder, const char *name) {
  g_autofree char *portable = g_strdelimit(g_strdup(name), "\\", '/');
  g_autofree char *path =
      g_path_is_absolute(portable) ? g_strdup(portable) : g_build_filename(folder, portable, NULL);
  char *found = existing(path, "");
  char *suffix = g_strrstr(path, ".trace");
  if (found || !suffix || strchr(suffix, '/'))
    return found;
  *suffix = '\0';
  for (size_t i = 0; i < G_N_ELEMENTS(forms) && !found; i++)
    found = existing(path, forms[i]);
  return found;
}

/* kernel-2 comes before kernel-10. */
static int compare_paths(const void *a, const void *b) {
  const char *first = *(char *const *)a, *second = *(char *const *)b;
  guint64 numbers[2];
  for (int i = 0; i < 2; i++) {
    const char *name = strrchr(i ? second : first, '/');
    numbers[i] = g_ascii_strtoull(name + strcspn(name, G_CSET_DIGITS), NULL, 10);
  }
  return numbers[0] != numbers[1] ? (numbers[0] > numbers[1]) - (numbers[0] < numbers[1])
                                  : strcmp(first, second);
}

static void add_if_best(GPtrArray *kernels, const char *folder, const char *name) {
  g_autofree char *stem = g_strdup(name), *path = g_build_filename(folder, name, NULL);
  *strstr(stem, ".trace") = '\0';
  g_autofree char *grouped = g_strconcat(stem, forms[0], NULL), *best = ws_find_kernel_file(folder, grouped);
  if (g_strcmp0(best, path) == 0)
    g_ptr_array_add(kernels, g_steal_pointer(&path));
}

GPtrArray *ws_find_trace_files(const char *folder, GError **error) {
  g_autoptr(GDir) directory = g_dir_open(folder, 0, error);
  if (!directory)
    return NULL;
  g_autoptr(GRegex) list_name =
      g_regex_new("^kernelslist(_ctx_\\w+)?(\\.g)?$", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
  /* In order of preference: grouped lists, raw lists, kernels. */
  GPtrArray *found[3];
  for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
    found[i] = g_ptr_array_new_with_free_func(g_free);
  for (const char *name = NULL; (name = g_dir_read_name(directory));) {
    if (g_regex_match(list_name, name, 0, NULL))
      g_ptr_array_add(found[!strchr(name, '.')], g_build_filename(folder, name, NULL));
    else if (g_str_has_prefix(name, "kernel") && strstr(name, ".trace") && !found[0]->len && !found[1]->len)
      add_if_best(found[2], folder, name);
  }
  GPtrArray *files = NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(found); i++) {
    if (!files && found[i]->len)
      files = g_ptr_array_ref(found[i]);
    g_ptr_array_unref(found[i]);
  }
  if (files)
    g_ptr_array_sort(files, compare_paths);
  else
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                "%s holds no kernelslist.g, kernelslist or kernel-N.trace file; name the folder that the "
                "tracer wrote",
                folder);
  return files;
}

gboolean ws_is_kernel_file(const char *path, bool *is_kernel, GError **error) {
  g_autofree char *name = g_path_get_basename(path);
  *is_kernel = g_file_test(path, G_FILE_TEST_EXISTS) &&
               (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || strstr(name, ".trace"));
  if (*is_kernel)
    return TRUE;
  g_autoptr(WsLineReader) reader = ws_line_reader_open(path, false, error);
  WsTextLine line = {""};
  for (int i = 0; i < SNIFFED_LINES && line.text && !*is_kernel; i++) {
    if (!reader || !ws_line_reader_next(reader, &line, error))
      return FALSE;
    *is_kernel = line.text && line.text[0] == '-' && strchr(line.text, '=');
  }
  return TRUE;
}
