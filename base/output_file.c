#include "base/output_file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

struct WsOutputFile {
  char *path;
  FILE *stream;
  bool direct;
};

static gboolean fail_to_write(const char *path, GError **error) {
  return ws_fail(error, WS_ERROR_IO, "cannot write %s: %s", path, g_strerror(errno ? errno : EIO));
}

static int open_nameless(const char *path) {
  g_autofree char *name = g_strconcat(path, ".XXXXXX", NULL);
  int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
  if (descriptor >= 0)
    unlink(name);
  return descriptor;
}

WsOutputFile *ws_output_file_new(const char *path, GError **error) {
  struct stat status;
  bool is_stdout = g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout");
  bool direct = is_stdout || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
  /* Replace the target of a symbolic link, not the link. */
  g_autofree char *resolved = direct ? NULL : realpath(path, NULL);
  const char *target = resolved ? resolved : path;
  int descriptor = is_stdout ? dup(STDOUT_FILENO)
                   : direct  ? open(path, O_WRONLY | O_CLOEXEC)
                             : open_nameless(target);
  FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
  if (!stream) {
    fail_to_write(path, error);
    return NULL;
  }
  WsOutputFile *file = g_new(WsOutputFile, 1);
  *file = (WsOutputFile){.path = g_strdup(target), .stream = stream, .direct = direct};
  return file;
}

void ws_output_file_free(WsOutputFile *file) {
  if (!file)
    return;
  (void)fclose(file->stream);
  g_free(file->path);
  g_free(file);
}

FILE *ws_output_file_stream(WsOutputFile *file) {
  return file->stream;
}

gboolean ws_output_file_write(WsOutputFile *file, const void *data, size_t size, GError **error) {
  return size == 0 || fwrite(data, 1, size, file->stream) == size || fail_to_write(file->path, error);
}

gboolean ws_output_file_flush(WsOutputFile *file, GError **error) {
  return (fflush(file->stream) == 0 && !ferror(file->stream)) || fail_to_write(file->path, error);
}

gboolean ws_output_file_commit(WsOutputFile *file, GError **error) {
  if (!ws_output_file_flush(file, error))
    return FALSE;
  if (file->direct)
    return TRUE;
  g_autoptr(GError) fault = NULL;
  g_autoptr(GMappedFile) content = g_mapped_file_new_from_fd(fileno(file->stream), FALSE, &fault);
  /* GLib writes under a temporary name, which a signal would leave behind. */
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  if (content)
    g_file_set_contents(file->path, g_mapped_file_get_contents(content),
                        (gssize)g_mapped_file_get_length(content), &fault);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return !fault || ws_fail(error, WS_ERROR_IO, "cannot write %s: %s", file->path, fault->message);
}

gboolean ws_write_file(const char *path, const void *data, size_t size, GError **error) {
  g_autoptr(WsOutputFile) file = ws_output_file_new(path, error);
  return file && ws_output_file_write(file, data, size, error) && ws_output_file_commit(file, error);
}

static bool is_same_file(const char *first, const char *second) {
  struct stat a, b;
  if (stat(first, &a) == 0)
    return S_ISREG(a.st_mode) && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
  g_autofree char *first_path = g_canonicalize_filename(first, NULL),
                  *second_path = g_canonicalize_filename(second, NULL);
  return !g_str_equal(first, "-") && g_str_equal(first_path, second_path);
}

gboolean ws_check_outputs(const char *const *outputs, size_t count, const GPtrArray *inputs, GError **error) {
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; outputs[i] && j < i; j++)
      if (outputs[j] && is_same_file(outputs[i], outputs[j]))
        return ws_fail(error, WS_ERROR_USAGE, "%s is named for two outputs; give each its own file",
                       outputs[i]);
    for (guint j = 0; outputs[i] && j < inputs->len; j++)
      if (is_same_file(outputs[i], inputs->pdata[j]))
        return ws_fail(error, WS_ERROR_USAGE, "%s is an input, and would be overwritten; name another output",
                       outputs[i]);
  }
  return TRUE;
}
