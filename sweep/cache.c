#include "sweep/cache.h"

#include "base/error.h"
#include "base/output_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>

/* A file this young could change again without its times changing. */
#define SETTLING_SECONDS 2

char *ws_cache_default_folder(void) {
  const char *chosen = g_getenv("WARPSIM_CACHE");
  return chosen && *chosen ? g_strdup(chosen) : g_build_filename(g_get_user_cache_dir(), "warpsim", NULL);
}

gboolean ws_cache_make_folder(const char *folder, GError **error) {
  return g_mkdir_with_parents(folder, 0777) == 0 ||
         ws_fail(error, WS_ERROR_IO, "cannot make %s: %s; name another --cache-dir", folder,
                 g_strerror(errno));
}

void ws_digest_text(GChecksum *digest, const char *text) {
  text = text ? text : "";
  g_checksum_update(digest, (const guchar *)text, (gssize)strlen(text) + 1);
}

static char *entry_path(const char *cache, const char *key) {
  return g_strdup_printf("%s/%.2s/%s", cache, key, key + 2);
}

/* An entry is its cells, a line each, and then their checksum. */
GStrv ws_cache_load(const char *cache, const char *key, unsigned count) {
  g_autofree char *path = entry_path(cache, key), *text = NULL;
  const char *last = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, '\n') : NULL;
  if (!last)
    return NULL;
  g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, last + 1 - text);
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  if (!g_str_equal(last + 1, checksum) || g_strv_length(lines) != count + 1)
    return NULL;
  GStrv cells = g_new0(char *, count + 1);
  for (unsigned i = 0; i < count; i++)
    cells[i] = g_strcompress(lines[i]);
  return cells;
}

gboolean ws_cache_store(const char *cache, const char *key, char **cells, GError **error) {
  g_autofree char *path = entry_path(cache, key), *folder = g_path_get_dirname(path);
  if (!ws_cache_make_folder(folder, error))
    return FALSE;
  g_autoptr(GString) text = g_string_new(NULL);
  for (; *cells; cells++) {
    g_autofree char *line = g_strescape(*cells, NULL);
    g_string_append_printf(text, "%s\n", line);
  }
  g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
  g_string_append(text, checksum);
  return ws_write_file(path, text->str, text->len, error);
}

static char *read_digest(const char *path, GError **error) {
  g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
  FILE *file = fopen(path, "rb");
  guchar buffer[1 << 16];
  for (size_t size = 0; file && (size = fread(buffer, 1, sizeof buffer, file)) > 0;)
    g_checksum_update(digest, buffer, (gssize)size);
  gboolean read =
      (file && !ferror(file)) || ws_fail(error, WS_ERROR_IO, "cannot read %s: %s", path, g_strerror(errno));
  if (file)
    (void)fclose(file);
  return read ? g_strdup(g_checksum_get_string(digest)) : NULL;
}

/* The change time cannot be set back, unlike the modification time. Device numbers differ between nodes. */
char *ws_file_stamp(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return NULL;
#ifdef __APPLE__
  struct timespec changed = status.st_ctimespec;
#else
  struct timespec changed = status.st_ctim;
#endif
  g_autofree char *full_path = g_canonicalize_filename(path, NULL);
  return g_strdup_printf("file %llu %lld %lld %lld.%ld %s", (unsigned long long)status.st_ino,
                         (long long)status.st_size, (long long)status.st_mtime, (long long)changed.tv_sec,
                         changed.tv_nsec, full_path);
}

gboolean ws_digest_file(GChecksum *digest, const char *cache, const char *path, GError **error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return ws_fail(error, WS_ERROR_IO, "cannot read %s: %s", path, g_strerror(errno));
  if (!S_ISREG(status.st_mode))
    return ws_fail(error, WS_ERROR_INPUT, "%s is not a regular file, and a sweep reads it many times", path);
  g_autofree char *stamp = ws_file_stamp(path);
  g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, stamp ? stamp : "", -1);
  gboolean remember = cache && time(NULL) - status.st_ctime >= SETTLING_SECONDS;
  g_auto(GStrv) known = remember ? ws_cache_load(cache, key, 1) : NULL;
  g_autofree char *content = known ? g_strdup(known[0]) : read_digest(path, error);
  g_autofree char *stamp_after = ws_file_stamp(path);
  if (content && remember && !known && g_strcmp0(stamp, stamp_after) == 0)
    ws_cache_store(cache, key, (char *[]){content, NULL}, NULL); /* only a short cut for the next time */
  ws_digest_text(digest, content);
  return content != NULL;
}
