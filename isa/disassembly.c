#include "isa/disassembly.h"

#include "base/hash.h"
#include "isa/cuda_tools.h"

#include <glib/gstdio.h>
#include <string.h>

typedef struct {
  WsDisassembly *disassembly;
  WsCodeFunction *function;
  const char *source_file, *inlined_at;
  bool in_position; /* no instruction has followed the last source position */
  uint32_t source_line, next_pc;
} ListingReader;

static void free_function(void *data) {
  WsCodeFunction *function = data;
  g_array_unref(function->lines);
  g_hash_table_unref(function->labels);
  g_free(function);
}

static const char *keep(ListingReader *reader, const char *text) {
  return g_string_chunk_insert_const(reader->disassembly->strings, text);
}

static void read_section(ListingReader *reader, char *line) {
  char *name = strstr(line, ".text.");
  *reader = (ListingReader){.disassembly = reader->disassembly};
  if (!name)
    return;
  name[strcspn(name, ",")] = '\0';
  reader->function = g_new(WsCodeFunction, 1);
  *reader->function =
      (WsCodeFunction){keep(reader, name + strlen(".text.")), g_array_new(FALSE, FALSE, sizeof(WsCodeLine)),
                       g_hash_table_new(g_str_hash, g_str_equal)};
  g_ptr_array_add(reader->disassembly->functions, reader->function);
}

/* `//## File "name", line 6`. Inlined code has one such line for itself, then one for each enclosing call. */
static void read_position(ListingReader *reader, char *name) {
  char *end = strstr(name, "\", line ");
  if (!end)
    return;
  *end = '\0';
  uint32_t line = (uint32_t)g_ascii_strtoull(end + strlen("\", line "), NULL, 10);
  if (reader->in_position) {
    g_autofree char *call = g_strdup_printf("%s:%u", name, line);
    reader->inlined_at = keep(reader, call);
    return;
  }
  reader->source_file = keep(reader, name);
  reader->source_line = line;
  reader->inlined_at = NULL;
  reader->in_position = true;
}

/* An instruction takes two lines: address, text and first word; then the second word alone. */
static void read_instruction(ListingReader *reader, char *line) {
  GArray *lines = reader->function->lines;
  const char *word = strstr(line, "/* 0x");
  uint64_t encoding = word ? g_ascii_strtoull(word + 3, NULL, 16) : 0;
  if (word == line) {
    if (lines->len)
      g_array_index(lines, WsCodeLine, lines->len - 1).encoding[1] = encoding;
    return;
  }
  char *text;
  uint32_t pc = (uint32_t)g_ascii_strtoull(line + 2, &text, 16);
  if (!g_str_has_prefix(text, "*/"))
    return;
  char *note = strstr(text, "(*");
  text[note ? (size_t)(note - text) : strcspn(text, ";")] = '\0';
  WsCodeLine code = {pc, reader->source_line, reader->source_file, {encoding, 0}, reader->inlined_at};
  reader->in_position = false;
  code.text = keep(reader, g_strstrip(text + 2));
  g_array_append_val(lines, code);
  reader->next_pc = pc + 16;
}

static void read_line(ListingReader *reader, char *line) {
  if (g_str_has_prefix(line, ".section") && g_ascii_isspace(line[strlen(".section")])) {
    read_section(reader, line);
  } else if (!reader->function) {
    return;
  } else if (g_str_has_prefix(line, "//## File \"")) {
    read_position(reader, line + strlen("//## File \""));
  } else if (g_str_has_prefix(line, "/*")) {
    read_instruction(reader, line);
  } else if (g_str_has_suffix(line, ":")) {
    line[strlen(line) - 1] = '\0';
    g_hash_table_insert(reader->function->labels, (char *)keep(reader, line),
                        GUINT_TO_POINTER(reader->next_pc));
  }
}

WsDisassembly *ws_disassembly_parse(char *listing) {
  ListingReader reader = {.disassembly = g_new(WsDisassembly, 1)};
  *reader.disassembly =
      (WsDisassembly){g_ptr_array_new_with_free_func(free_function), g_string_chunk_new(1 << 16)};
  for (char *line; (line = strsep(&listing, "\n"));)
    read_line(&reader, g_strstrip(line));
  return reader.disassembly;
}

/* The name depends on the cubin, the function and the version of nvdisasm. */
static char *cache_path(const WsCubin *cubin, unsigned symbol, const char *tool) {
  GStatBuf status = {0};
  g_stat(tool, &status);
  size_t size;
  const void *image = g_bytes_get_data(cubin->image, &size);
  g_autofree char *name = g_strdup_printf("%016" G_GINT64_MODIFIER "x-%zx-%u.txt",
                                          ws_hash_bytes((uint64_t)status.st_size, image, size), size, symbol);
  return g_build_filename(g_get_user_cache_dir(), "warpsim", "sass", name, NULL);
}

WsDisassembly *ws_disassemble(const WsCubin *cubin, const char *only, GError **error) {
  unsigned symbol = only ? GPOINTER_TO_UINT(g_hash_table_lookup(cubin->symbol_indices, only)) : 0;
  g_autofree char *tool = ws_cuda_tool_find("nvdisasm", error);
  if (!tool)
    return NULL;
  g_autofree char *path = cache_path(cubin, symbol, tool);
  g_autofree char *listing = NULL;
  if (g_file_get_contents(path, &listing, NULL, NULL) && *listing)
    return ws_disassembly_parse(listing);
  g_free(listing);
  g_autofree char *index = g_strdup_printf("%u", symbol);
  listing = ws_cuda_tool_run(
      (const char *[]){"nvdisasm", "-c", "-hex", "-gi", "/dev/stdin", symbol ? "-fun" : NULL, index, NULL},
      cubin->image, error);
  if (!listing)
    return NULL;
  /* A cache that cannot be written only costs time. */
  g_autofree char *folder = g_path_get_dirname(path);
  g_mkdir_with_parents(folder, 0700);
  g_file_set_contents_full(path, listing, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
  return ws_disassembly_parse(listing);
}

void ws_disassembly_free(WsDisassembly *disassembly) {
  if (!disassembly)
    return;
  g_ptr_array_unref(disassembly->functions);
  g_string_chunk_free(disassembly->strings);
  g_free(disassembly);
}

const WsCodeFunction *ws_disassembly_function(const WsDisassembly *disassembly, const char *name) {
  for (unsigned i = 0; i < disassembly->functions->len; i++) {
    const WsCodeFunction *function = disassembly->functions->pdata[i];
    if (!strcmp(function->name, name))
      return function;
  }
  return NULL;
}
