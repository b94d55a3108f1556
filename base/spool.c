#include "base/spool.h"

#include "base/error.h"

#include <errno.h>
#include <unistd.h>

#define MEMORY_BYTES (16U << 20)
#define WRITE_BYTES (1U << 20)

struct WsSpool {
  GByteArray *tail; /* what follows the file's bytes */
  uint64_t file_bytes;
  int descriptor, failure;
};

WsSpool *ws_spool_new(void) {
  WsSpool *spool = g_new(WsSpool, 1);
  *spool = (WsSpool){.tail = g_byte_array_new(), .descriptor = -1};
  return spool;
}

void ws_spool_free(WsSpool *spool) {
  if (!spool)
    return;
  if (spool->descriptor >= 0)
    close(spool->descriptor);
  g_byte_array_unref(spool->tail);
  g_free(spool);
}

static void spill(WsSpool *spool) {
  if (spool->descriptor < 0 && !spool->failure) {
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "warpsim-XXXXXX", NULL);
    spool->descriptor = g_mkstemp(name);
    if (spool->descriptor < 0)
      spool->failure = errno;
    else
      unlink(name);
  }
  for (size_t done = 0; done < spool->tail->len && !spool->failure;) {
    ssize_t size = write(spool->descriptor, spool->tail->data + done, spool->tail->len - done);
    if (size >= 0)
      done += (size_t)size;
    else if (errno != EINTR)
      spool->failure = errno;
  }
  spool->file_bytes += spool->tail->len;
  g_byte_array_unref(spool->tail);
  spool->tail = g_byte_array_sized_new(WRITE_BYTES);
}

uint64_t ws_spool_append(WsSpool *spool, const void *data, size_t size) {
  if (spool->tail->len + size > (spool->file_bytes ? WRITE_BYTES : MEMORY_BYTES))
    spill(spool);
  uint64_t offset = spool->file_bytes + spool->tail->len;
  g_byte_array_append(spool->tail, data, (guint)size);
  return offset;
}

static gboolean fail(int code, GError **error) {
  return ws_fail(error, WS_ERROR_IO,
                 "cannot use a temporary file in %s: %s; set TMPDIR to a folder with room", g_get_tmp_dir(),
                 g_strerror(code));
}

gboolean ws_spool_check(const WsSpool *spool, GError **error) {
  return !spool->failure || fail(spool->failure, error);
}

gboolean ws_spool_read(const WsSpool *spool, uint64_t offset, void *data, size_t size, GError **error) {
  size_t in_file = offset < spool->file_bytes ? MIN(size, spool->file_bytes - offset) : 0;
  if (in_file < size)
    memcpy((char *)data + in_file, spool->tail->data + (offset + in_file - spool->file_bytes),
           size - in_file);
  return ws_read_at(spool->descriptor, offset, data, in_file) || fail(errno, error);
}

gboolean ws_read_at(int descriptor, uint64_t offset, void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    errno = 0;
    ssize_t count = pread(descriptor, (char *)data + done, size - done, (off_t)(offset + done));
    if (count > 0)
      done += (size_t)count;
    else if (errno != EINTR)
      return FALSE;
  }
  return TRUE;
}
