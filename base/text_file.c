#include "base/text_file.h"

#include "base/byte_source.h"
#include "base/error.h"

static gboolean read_all(WsByteSource *source, const char *path, size_t max_bytes, GString *text,
                         GError **error) {
  char buffer[1 << 14];
  gssize size = 0;
  while ((size = ws_byte_source_read(source, buffer, sizeof buffer, error)) > 0) {
    if (memchr(buffer, '\0', (size_t)size))
      return ws_fail(error, WS_ERROR_INPUT, "%s is not UTF-8 text", path);
    if (text->len + (size_t)size > max_bytes)
      return ws_fail(error, WS_ERROR_INPUT, "%s is over the limit of %zu MiB for this kind of file", path,
                     max_bytes >> 20);
    g_string_append_len(text, buffer, size);
  }
  return size == 0;
}

/* The length of a colour code, such as "ESC[1;32m" or the "ESC[K" that grep adds, or 0. */
static size_t colour_code_length(const char *text) {
  if (text[0] != '\033' || text[1] != '[')
    return 0;
  size_t length = 2 + strspn(text + 2, G_CSET_DIGITS ";");
  return text[length] == 'm' || text[length] == 'K' ? length + 1 : 0;
}

static char *tidy(char *text) {
  char *out = text;
  for (const char *in = text; *in;) {
    size_t colour = colour_code_length(in);
    if (colour) {
      in += colour;
    } else if (in[0] == '\r') {
      *out++ = '\n';
      in += in[1] == '\n' ? 2 : 1;
    } else if (in[0] == '\xc2' && in[1] == '\xa0') {
      *out++ = ' ';
      in += 2;
    } else {
      *out++ = *in++;
    }
  }
  *out = '\0';
  return text;
}

char *ws_read_text_file_up_to(const char *path, size_t max_bytes, GError **error) {
  g_autoptr(WsByteSource) source = ws_byte_source_open(path, error);
  g_autoptr(GString) text = g_string_new(NULL);
  if (!source || !read_all(source, path, max_bytes, text, error))
    return NULL;
  return tidy(g_utf8_validate(text->str, -1, NULL) ? g_string_free(g_steal_pointer(&text), FALSE)
                                                   : g_utf8_make_valid(text->str, -1));
}

char *ws_read_text_file(const char *path, GError **error) {
  return ws_read_text_file_up_to(path, WS_MAX_TEXT_FILE_BYTES, error);
}
