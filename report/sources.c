#include "report/sources.h"

#include "base/text_file.h"

#define MAX_SOURCE_BYTES (4U << 20)
#define CONTEXT_LINES 3

/* A page is passed on, so a trace must not be able to put just any file of its reader's into it. */
static bool is_source(const char *path) {
  static const char *const endings[] = {".cu", ".cuh", ".h",   ".hh", ".hpp", ".hxx", ".inl", ".c",
                                        ".cc", ".cpp", ".cxx", ".py", ".ptx", ".wsk", NULL};
  const char *ending = strrchr(path, '.');
  return ending && g_strv_contains(endings, ending) && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static void note_line(GTree *files, const char *path, guint line) {
  GHashTable *lines = g_tree_lookup(files, path);
  if (!lines)
    g_tree_insert(files, g_strdup(path), lines = g_hash_table_new(NULL, NULL));
  for (guint i = 0; i <= 2 * CONTEXT_LINES; i++)
    g_hash_table_add(lines, GUINT_TO_POINTER(line + i - CONTEXT_LINES));
}

static gboolean write_file(gpointer path, gpointer wanted, gpointer json) {
  g_autofree char *text = is_source(path) ? ws_read_text_file_up_to(path, MAX_SOURCE_BYTES, NULL) : NULL;
  if (!text)
    return FALSE;
  g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
  ws_json_begin_object(json, path);
  for (guint i = 0; lines[i]; i++) {
    char number[16];
    g_snprintf(number, sizeof number, "%u", i + 1);
    if (g_hash_table_contains(wanted, GUINT_TO_POINTER(i + 1)))
      ws_json_string(json, number, lines[i]);
  }
  ws_json_end_object(json);
  return FALSE;
}

static int compare_paths(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED) {
  return strcmp(a, b);
}

void ws_json_sources(WsJson *json, const WsKernel *kernel) {
  g_autoptr(GTree) files = g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)g_hash_table_unref);
  for (uint32_t i = 0; i < kernel->instruction_count; i++) {
    const WsInstruction *instruction = &kernel->instructions[i];
    const char *colon = instruction->inlined_at ? strrchr(instruction->inlined_at, ':') : NULL;
    g_autofree char *caller =
        colon ? g_strndup(instruction->inlined_at, (gsize)(colon - instruction->inlined_at)) : NULL;
    if (caller)
      note_line(files, caller, (guint)g_ascii_strtoull(colon + 1, NULL, 10));
    else if (instruction->source_file)
      note_line(files, instruction->source_file, instruction->source_line);
  }
  ws_json_begin_object(json, "sources");
  g_tree_foreach(files, write_file, json);
  ws_json_end_object(json);
}
