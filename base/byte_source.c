#include "base/byte_source.h"

#include "base/error.h"

#include <archive.h>
#include <errno.h>
#include <zlib.h>

#define BLOCK_BYTES (1 << 16)
#define MAX_UTF16_BYTES (256U << 20)

struct WsByteSource {
  char *path;
  gzFile file; /* zlib undoes gzip, as libarchive would not check its checksum */
  struct archive *archive;
  const char *next; /* bytes that are ready to be handed on */
  size_t left;
  char *converted; /* the whole of a UTF-16 file */
  char block[BLOCK_BYTES];
};

static la_ssize_t read_file(struct archive *archive, void *data, const void **block) {
  WsByteSource *source = data;
  int size = gzread(source->file, source->block, BLOCK_BYTES), code = Z_OK;
  gzerror(source->file, &code);
  *block = source->block;
  if (size > 0 || code == Z_OK)
    return size;
  archive_set_error(archive, code == Z_ERRNO ? errno : -1, "gzip");
  return -1;
}

static gboolean fail_to_read(const WsByteSource *source, GError **error) {
  int code = Z_OK;
  gzerror(source->file, &code);
  if (code == Z_ERRNO)
    return ws_fail(error, WS_ERROR_IO, "cannot read %s: %s", source->path, g_strerror(errno));
  return ws_fail(error, WS_ERROR_INPUT,
                 "%s: the compressed data is damaged or cut short (%s); copy or make the file again",
                 source->path, archive_error_string(source->archive));
}

/* Leaves `left` at 0 at the end. */
static gboolean next_block(WsByteSource *source, GError **error) {
  la_int64_t offset = 0;
  int status = source->converted ? ARCHIVE_EOF
                                 : archive_read_data_block(source->archive, (const void **)&source->next,
                                                           &source->left, &offset);
  source->left = status == ARCHIVE_OK ? source->left : 0;
  return status >= ARCHIVE_OK || fail_to_read(source, error);
}

static gboolean convert_utf16(WsByteSource *source, GError **error) {
  g_autoptr(GString) text = g_string_new(NULL);
  while (source->left && text->len <= MAX_UTF16_BYTES) {
    g_string_append_len(text, source->next, (gssize)source->left);
    if (!next_block(source, error))
      return FALSE;
  }
  if (!source->left)
    source->next = source->converted =
        g_convert(text->str, (gssize)text->len, "UTF-8", "UTF-16", NULL, &source->left, NULL);
  return source->converted ||
         ws_fail(error, WS_ERROR_INPUT,
                 "%s is UTF-16 that is damaged or over the limit of %u MiB; save it as UTF-8", source->path,
                 MAX_UTF16_BYTES >> 20);
}

static bool starts_with(const WsByteSource *source, const char *mark) {
  return source->left >= strlen(mark) && memcmp(source->next, mark, strlen(mark)) == 0;
}

static gboolean start_reading(WsByteSource *source, GError **error) {
  static int (*const supported[])(struct archive *) = {
      archive_read_support_filter_xz,  archive_read_support_filter_zstd,  archive_read_support_filter_bzip2,
      archive_read_support_format_raw, archive_read_support_format_empty, archive_read_support_format_tar,
      archive_read_support_format_zip};
  for (size_t i = 0; i < G_N_ELEMENTS(supported); i++)
    supported[i](source->archive);
  struct archive_entry *entry = NULL;
  int status = archive_read_open(source->archive, source, NULL, read_file, NULL);
  if (status != ARCHIVE_OK || (status = archive_read_next_header(source->archive, &entry)) < ARCHIVE_WARN)
    return fail_to_read(source, error);
  if (status == ARCHIVE_EOF)
    return (source->converted = g_strdup("")) != NULL;
  int format = archive_format(source->archive);
  if (format != ARCHIVE_FORMAT_RAW)
    return ws_fail(error, WS_ERROR_INPUT, "%s is a %s archive; unpack it first", source->path,
                   format == ARCHIVE_FORMAT_ZIP ? "zip" : "tar");
  if (!next_block(source, error))
    return FALSE;
  size_t mark = starts_with(source, "\xef\xbb\xbf") ? 3 : 0;
  source->next += mark;
  source->left -= mark;
  return !(starts_with(source, "\xff\xfe") || starts_with(source, "\xfe\xff")) ||
         convert_utf16(source, error);
}

WsByteSource *ws_byte_source_open(const char *path, GError **error) {
  gzFile file = gzopen(path, "rbe");
  if (!file) {
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot open %s: %s", path, g_strerror(errno));
    return NULL;
  }
  g_autoptr(WsByteSource) source = g_new0(WsByteSource, 1);
  source->path = g_strdup(path);
  source->file = file;
  source->archive = archive_read_new();
  return start_reading(source, error) ? g_steal_pointer(&source) : NULL;
}

void ws_byte_source_free(WsByteSource *source) {
  if (!source)
    return;
  archive_read_free(source->archive);
  gzclose(source->file);
  g_free(source->converted);
  g_free(source->path);
  g_free(source);
}

gssize ws_byte_source_read(WsByteSource *source, char *buffer, size_t size, GError **error) {
  if (!source->left && !next_block(source, error))
    return -1;
  size = MIN(size, source->left);
  if (size) {
    memcpy(buffer, source->next, size);
    source->next += size;
    source->left -= size;
  }
  return (gssize)size;
}
