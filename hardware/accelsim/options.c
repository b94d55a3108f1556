#include "hardware/accelsim/options.h"

#include "base/error.h"
#include "base/text_file.h"

#define BLANKS " \t\n\v\f"

static void free_option(void *data) {
  WsAccelsimOption *option = data;
  g_free(option->name);
  g_free(option->value);
  g_free(option->place);
  g_free(option);
}

WsAccelsimOptions *ws_accelsim_options_new(void) {
  WsAccelsimOptions *options = g_new(WsAccelsimOptions, 1);
  *options = (WsAccelsimOptions){g_ptr_array_new_with_free_func(free_option),
                                 g_hash_table_new(g_str_hash, g_str_equal)};
  return options;
}

void ws_accelsim_options_free(WsAccelsimOptions *options) {
  g_hash_table_unref(options->by_name);
  g_ptr_array_unref(options->all);
  g_free(options);
}

void ws_accelsim_options_set(WsAccelsimOptions *options, const char *name, const char *value,
                             const char *place) {
  g_autofree char *key = g_ascii_strdown(name, -1);
  WsAccelsimOption *option = g_hash_table_lookup(options->by_name, key);
  if (!option) {
    option = g_new0(WsAccelsimOption, 1);
    option->name = g_steal_pointer(&key);
    g_ptr_array_add(options->all, option);
    g_hash_table_insert(options->by_name, option->name, option);
  }
  g_free(option->value);
  g_free(option->place);
  option->value = g_strdup(value);
  option->place = g_strdup(place);
}

typedef struct {
  const char *next;
  unsigned line;
} Scanner;

static void skip_comment(Scanner *scanner) {
  if (*scanner->next == '#')
    scanner->next += strcspn(scanner->next, "\n");
}

/* Returns whether anything is left. */
static bool skip_blanks(Scanner *scanner) {
  for (skip_comment(scanner); g_ascii_isspace(*scanner->next); skip_comment(scanner))
    scanner->line += *scanner->next++ == '\n';
  return *scanner->next;
}

static bool at_name(const Scanner *scanner) {
  return scanner->next[0] == '-' && g_ascii_isalpha(scanner->next[1]);
}

/* A quoted word may span lines, and loses its blanks. NULL if its quote is never closed. */
static char *take_word(Scanner *scanner) {
  if (*scanner->next != '"') {
    size_t length = strcspn(scanner->next, BLANKS "#");
    scanner->next += length;
    return g_strndup(scanner->next - length, length);
  }
  g_autoptr(GString) word = g_string_new(NULL);
  for (scanner->next++; skip_blanks(scanner); scanner->next++) {
    if (*scanner->next == '"') {
      scanner->next++;
      return g_string_free(g_steal_pointer(&word), FALSE);
    }
    g_string_append_c(word, *scanner->next);
  }
  return NULL;
}

gboolean ws_accelsim_options_read(WsAccelsimOptions *options, const char *path, GError **error) {
  g_autofree char *text = ws_read_text_file_up_to(path, WS_ACCELSIM_MAX_FILE_BYTES, error);
  if (!text)
    return FALSE;
  Scanner scanner = {text, 1};
  while (skip_blanks(&scanner)) {
    g_autofree char *place = g_strdup_printf("%s:%u", path, scanner.line);
    if (!at_name(&scanner))
      return ws_fail(error, WS_ERROR_INPUT, "%s: expected -name value, or a # comment, at '%.*s'", place,
                     (int)MIN(strcspn(scanner.next, "\n"), 40), scanner.next);
    g_autofree char *name = take_word(&scanner);
    /* A switch may stand alone. */
    g_autofree char *value = skip_blanks(&scanner) && !at_name(&scanner) ? take_word(&scanner) : g_strdup("");
    if (!value)
      return ws_fail(error, WS_ERROR_INPUT, "%s: the quote after %.60s is never closed", place, name);
    ws_accelsim_options_set(options, name + 1, value, place);
  }
  return TRUE;
}
