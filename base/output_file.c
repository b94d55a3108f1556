#define _GNU_SOURCE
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
#ifdef O_TMPFILE
  g_autofree char *folder = g_path_get_dirname(path);
  int linkable = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (linkable >= 0)
    return linkable;
#endif
  g_autofree char *name = g_strconcat(path, ".XXXXXX", NULL);
  int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0666);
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

static bool copy_contents(int source, const char *name) {
  FILE *copy = fopen(name, "wb");
  if (!copy)
    return false;
  char buffer[1 << 16];
  ssize_t size = 0;
  for (off_t offset = 0; (size = pread(source, buffer, sizeof buffer, offset)) > 0; offset += size)
    if (fwrite(buffer, 1, (size_t)size, copy) != (size_t)size)
      break;
  return fclose(copy) == 0 && size == 0;
}

/* Links the nameless file where the system can, and copies it elsewhere. */
static gboolean give_name(WsOutputFile *file, GError **error) {
  g_autofree char *name = g_strdup_printf("%s.%08x.tmp", file->path, g_random_int());
  g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fileno(file->stream));
  bool named = linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0 ||
               copy_contents(fileno(file->stream), name);
  if (named && rename(name, file->path) == 0)
    return TRUE;
  fail_to_write(file->path, error);
  unlink(name);
  return FALSE;
}

gboolean ws_output_file_flush(WsOutputFile *file, GError **error) {
  return (fflush(file->stream) == 0 && !ferror(file->stream)) || fail_to_write(file->path, error);
}

gboolean ws_output_file_commit(WsOutputFile *file, GError **error) {
  if (!ws_output_file_flush(file, error))
    return FALSE;
  if (file->direct)
    return TRUE;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  gboolean done = give_name(file, error);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return done;
}

gboolean ws_write_file(const char *path, const void *data, size_t size, GError **error) {
  g_autoptr(WsOutputFile) file = ws_output_file_new(path, error);
  return file && ws_output_file_write(file, data, size, error) && ws_output_file_commit(file, error);
}
