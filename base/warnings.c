#include "base/warnings.h"

struct WsWarnings {
  GPtrArray *texts;
  GHashTable *seen; /* borrows from `texts` */
};

WsWarnings *ws_warnings_new(void) {
  WsWarnings *warnings = g_new(WsWarnings, 1);
  warnings->texts = g_ptr_array_new_with_free_func(g_free);
  warnings->seen = g_hash_table_new(g_str_hash, g_str_equal);
  return warnings;
}

void ws_warnings_free(WsWarnings *warnings) {
  if (!warnings)
    return;
  g_hash_table_unref(warnings->seen);
  g_ptr_array_unref(warnings->texts);
  g_free(warnings);
}

void ws_warn(WsWarnings *warnings, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  if (g_hash_table_contains(warnings->seen, text)) {
    g_free(text);
    return;
  }
  g_hash_table_add(warnings->seen, text);
  g_ptr_array_add(warnings->texts, text);
}

void ws_warnings_merge(WsWarnings *into, const WsWarnings *from) {
  for (unsigned i = 0; i < ws_warnings_count(from); i++)
    ws_warn(into, "%s", ws_warnings_get(from, i));
}

unsigned ws_warnings_count(const WsWarnings *warnings) {
  return warnings ? warnings->texts->len : 0;
}

const char *ws_warnings_get(const WsWarnings *warnings, unsigned index) {
  return g_ptr_array_index(warnings->texts, index);
}
