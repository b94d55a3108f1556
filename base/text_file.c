#include "base/text_file.h"

#include "base/byte_source.h"
#include "base/error.h"

static gboolean read_all(WsByteSource *source, const char *path, GString *text, GError **error) {
  char buffer[1 << 14];
  gssize size = 0;
  while ((size = ws_byte_source_read(source, buffer, sizeof buffer, error)) > 0) {
    if (memchr(buffer, '\0', (size_t)size))
      return ws_fail(error, WS_ERROR_INPUT, "%s is not a text file", path);
    if (text->len + (size_t)size > WS_MAX_TEXT_FILE_BYTES)
      return ws_fail(error, WS_ERROR_INPUT, "%s is over the limit of %u MiB for this kind of file", path,
                     WS_MAX_TEXT_FILE_BYTES >> 20);
    g_string_append_len(text, buffer, size);
  }
  return size == 0;
}

static void unify_line_ends(char *text) {
  char *out = text;
  for (const char *in = text; *in; in++)
    if (*in != '\r' || in[1] != '\n')
      *out++ = (char)(*in == '\r' ? '\n' : *in);
  *out = '\0';
}

char *ws_read_text_file(const char *path, GError **error) {
  g_autoptr(WsByteSource) source = ws_byte_source_open(path, error);
  g_autoptr(GString) text = g_string_new(NULL);
  if (!source || !read_all(source, path, text, error))
    return NULL;
  unify_line_ends(text->str);
  char *converted = g_utf8_validate(text->str, -1, NULL)
                        ? NULL
                        : g_convert(text->str, -1, "UTF-8", "CP1252", NULL, NULL, NULL);
  return converted ? converted : g_utf8_make_valid(text->str, -1);
}
