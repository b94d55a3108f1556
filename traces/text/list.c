#include "traces/text/list.h"

#include "base/csv.h"
#include "base/error.h"
#include "traces/text/containers.h"
#include "traces/text/files.h"
#include "traces/text/kernel_file.h"

#define MAX_LIST_LINES (1U << 22)

typedef struct {
  WsCommand command;
  const char *path; /* of a kernel */
} Item;

typedef struct {
  WsWorkload workload;
  char *path;
  WsTextOptions options;
  GArray *items;
  GStringChunk *paths;
  GPtrArray *files; /* lists and kernels, out of `paths` */
  guint played;
  uint32_t launches, launches_played;
  uint64_t wanted;
} TextWorkload;

/* `path` points into `paths`. */
static void add_kernel(TextWorkload *text, const char *path) {
  Item item = {{WS_COMMAND_KERNEL}, path};
  g_array_append_val(text->items, item);
  g_ptr_array_add(text->files, (char *)item.path);
  text->wanted += ws_selection_wants_number(text->options.selection, ++text->launches);
}

/* Whether the cell holds one field, which `read` takes. */
static bool read_cell(const char *cell, uint64_t (*read)(WsFields *), uint64_t *value) {
  WsFields fields = {cell, cell + strlen(cell), false};
  *value = read(&fields);
  return !fields.bad && !*fields.at;
}

/* Cells are kept apart, so that a spreadsheet's "4,096" is not taken for 4. */
static gboolean add_copy(TextWorkload *text, const char *line, GError **error) {
  const char *separator = strpbrk(line, ",;\t");
  g_auto(GStrv) cells = ws_csv_split(line, separator ? *separator : ' ');
  Item item = {{WS_COMMAND_COPY}};
  if (g_strv_length(cells) < 3 || !read_cell(cells[1], ws_field_hex, &item.command.address) ||
      !read_cell(cells[2], ws_field_number, &item.command.bytes) || item.command.bytes > G_MAXINT64)
    return ws_fail(error, WS_ERROR_INPUT,
                   "expected MemcpyHtoD,0xADDRESS,BYTES, with the bytes in plain digits");
  g_array_append_val(text->items, item);
  return TRUE;
}

static bool starts_with(const char *line, const char *word) {
  return g_ascii_strncasecmp(line, word, strlen(word)) == 0;
}

typedef struct {
  const char *path;
  char *folder;
  char *last_name; /* a list may name one file over and over */
  const char *last_found;
  bool warned;
} List;

static void list_clear(List *list) {
  g_free(list->folder);
  g_free(list->last_name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(List, list_clear)

static gboolean add_launch(TextWorkload *text, List *list, const char *line, GError **error) {
  /* A spreadsheet pads the line to the width of the copies. */
  g_autofree char *name = g_strchomp(g_strndup(line, strcspn(line, ",;\"\t")));
  if (g_strcmp0(name, list->last_name) != 0) {
    g_autofree char *path = ws_find_kernel_file(list->folder, name);
    list->last_found = path ? g_string_chunk_insert(text->paths, path) : NULL;
    g_free(list->last_name);
    list->last_name = g_strdup(name);
  }
  if (!list->last_found && ws_selection_wants_number(text->options.selection, text->launches + 1))
    return ws_fail(error, WS_ERROR_INPUT,
                   "there is no %.200s in %s; restore the file or take it off the list", name, list->folder);
  add_kernel(text, list->last_found ? list->last_found : g_string_chunk_insert(text->paths, name));
  return TRUE;
}

static gboolean add_line(TextWorkload *text, List *list, const WsTextLine *line, GError **error) {
  const char *command = line->text + (line->text[0] == '"');
  if (line->number > MAX_LIST_LINES)
    return ws_fail(error, WS_ERROR_INPUT, "a list is over the limit of %u lines; split it", MAX_LIST_LINES);
  if (starts_with(command, "MemcpyHtoD"))
    return add_copy(text, line->text, error);
  if (command[0] == '#' || starts_with(command, "Memcpy") || !command[strspn(command, ",;")])
    return TRUE;
  if (strstr(command, ".trace") || (starts_with(command, "kernel") && !strchr(command, ' ')))
    return add_launch(text, list, command, error);
  if (!list->warned)
    ws_warn(text->workload.warnings,
            "%s:%" G_GUINT64_FORMAT ": lines that are neither a kernel nor a copy were skipped.", list->path,
            line->number);
  list->warned = true;
  return TRUE;
}

static gboolean read_list(TextWorkload *text, const char *path, GError **error) {
  g_autoptr(WsLineReader) reader = ws_line_reader_open(path, false, error);
  g_auto(List) list = {path, g_path_get_dirname(path)};
  WsTextLine line;
  while (reader && ws_line_reader_next(reader, &line, error)) {
    if (!line.text)
      return TRUE;
    if (!add_line(text, &list, &line, error))
      return ws_fail_in_line(path, &line, error);
  }
  return FALSE;
}

static gboolean add_file(TextWorkload *text, const char *path, GError **error) {
  bool is_kernel = false;
  if (!ws_is_kernel_file(path, &is_kernel, error))
    return FALSE;
  if (is_kernel) {
    add_kernel(text, g_string_chunk_insert(text->paths, path));
    return TRUE;
  }
  g_ptr_array_add(text->files, g_string_chunk_insert(text->paths, path));
  /* Nothing orders one context against another, so each has the GPU to itself. */
  Item sync = {{WS_COMMAND_SYNC}};
  if (text->launches) {
    g_array_append_val(text->items, sync);
    ws_warn(text->workload.warnings, "The trace has several CUDA contexts; they run one after another.");
  }
  return read_list(text, path, error);
}

static gboolean add_path(TextWorkload *text, const char *path, GError **error) {
  if (!g_file_test(path, G_FILE_TEST_IS_DIR))
    return add_file(text, path, error);
  g_autofree char *inner = g_build_filename(path, "traces", NULL);
  g_autoptr(GPtrArray) files = ws_find_trace_files(path, NULL);
  if (!files)
    files = ws_find_trace_files(g_file_test(inner, G_FILE_TEST_IS_DIR) ? inner : path, error);
  for (guint i = 0; files && i < files->len; i++)
    if (!add_file(text, files->pdata[i], error))
      return FALSE;
  return files != NULL;
}

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error) {
  TextWorkload *text = (TextWorkload *)workload;
  while (text->played < text->items->len) {
    const Item *item = &g_array_index(text->items, Item, text->played++);
    *command = item->command;
    if (!item->path)
      return TRUE;
    if (ws_selection_wants_number(text->options.selection, ++text->launches_played) &&
        !ws_text_read_kernel(item->path, text->launches_played, &text->options, &command->kernel, error))
      return FALSE;
    if (command->kernel)
      return TRUE;
  }
  *command = (WsCommand){WS_COMMAND_END};
  return ws_selection_check(text->options.selection, text->path, text->launches, error);
}

static void free_text(WsWorkload *workload) {
  TextWorkload *text = (TextWorkload *)workload;
  ws_warnings_free(workload->warnings);
  ws_selection_free(text->options.selection);
  ws_compiled_code_free(text->options.compiled);
  ws_known_kernels_free(text->options.known);
  g_array_unref(text->items);
  g_ptr_array_unref(text->files);
  g_string_chunk_free(text->paths);
  g_free(text->path);
  g_free(text);
}

WsWorkload *ws_text_open(const char *path, const WsOpenOptions *options, GError **error) {
  TextWorkload *text = g_new(TextWorkload, 1);
  *text = (TextWorkload){.workload = {next_command, free_text, 0, ws_warnings_new()},
                         .path = g_strdup(path),
                         .options = {ws_selection_new(options, error), NULL, options->threads,
                                     options->repeats ? ws_known_kernels_new() : NULL},
                         .items = g_array_new(FALSE, FALSE, sizeof(Item)),
                         .files = g_ptr_array_new(),
                         .paths = g_string_chunk_new(4096)};
  g_autoptr(WsWorkload) workload = &text->workload;
  if (!text->options.selection || !add_path(text, path, error))
    return NULL;
  if (!text->launches) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                "%s names no kernel; a trace is a folder, a kernelslist(.g), a kernel's trace file or a .wst",
                path);
    return NULL;
  }
  if (options->cubin) {
    text->options.compiled = ws_compiled_code_open(options->cubin, error);
    if (!text->options.compiled)
      return NULL;
  }
  workload->kernel_count = ws_selection_expected(text->options.selection, text->wanted);
  return g_steal_pointer(&workload);
}

GStrv ws_text_files(const char *path, const WsOpenOptions *options, GError **error) {
  g_autoptr(WsWorkload) workload = ws_text_open(path, options, error);
  if (!workload)
    return NULL;
  GPtrArray *files = ((TextWorkload *)workload)->files;
  g_ptr_array_add(files, NULL);
  return g_strdupv((char **)files->pdata);
}
