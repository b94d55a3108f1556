#include "base/demangle.h"

#include <glib.h>
#include <stdlib.h>

/* Of the C++ runtime, whose header is not for C. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

#define UNNAMED_NAMESPACE "(anonymous namespace)::"

char *ws_demangle(const char *name) {
  /* Without the prefix, a kernel called "f" would be read as the type float. */
  char *plain = g_str_has_prefix(name, "_Z") ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
  char *copy = g_strdup(plain ? plain : name);
  free(plain);
  return copy;
}

/* The runtime gives up on very long names, such as CUTLASS's. Their function is the last of the leading
 * names. */
static char *function_of(const char *name) {
  if (!g_str_has_prefix(name, "_Z"))
    return g_strdup(name);
  const char *at = name + strspn(name, "_ZNL"), *last = NULL;
  while (g_ascii_isdigit(*at)) {
    char *start = NULL;
    guint64 length = g_ascii_strtoull(at, &start, 10);
    if (!length || length > strlen(start))
      return g_strdup(name);
    last = start;
    at = start + length;
  }
  return last ? g_strdup_printf("%.*s%s", (int)(at - last), last, *at == 'I' ? "<...>" : "") : g_strdup(name);
}

char *ws_short_name(const char *name) {
  g_autofree char *whole = ws_demangle(name);
  if (g_str_equal(whole, name))
    return function_of(name);
  GString *text = g_string_new(NULL);
  gsize word = 0; /* where the identifier being copied starts */
  int depth = 0;
  for (const char *at = whole + (g_str_has_prefix(whole, "void ") ? strlen("void ") : 0); *at;) {
    if (g_str_has_prefix(at, UNNAMED_NAMESPACE)) {
      at += strlen(UNNAMED_NAMESPACE);
    } else if (g_str_has_prefix(at, "::") && word < text->len) {
      g_string_truncate(text, word);
      at += strlen("::");
    } else if (*at == '(' && depth == 0) {
      break;
    } else {
      depth += (*at == '<') - (*at == '>');
      g_string_append_c(text, *at);
      word = g_ascii_isalnum(*at) || *at == '_' ? word : text->len;
      at++;
    }
  }
  return g_string_free(text, FALSE);
}
