#include "base/spool.h"

#include "base/error.h"
#include "base/sanitized_locks.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

#define MEMORY_BYTES (16U << 20)
#define WRITE_BYTES (1U << 20)

/* Small reads come nearly in order, and a system call for each would take longer than a small CTA does. */
enum { SMALL_READ_BYTES = 512, BLOCK_BYTES = 8192, KEPT_BLOCKS = 16 };

typedef struct {
  GMutex lock;
  uint64_t start, end;
  char bytes[BLOCK_BYTES + SMALL_READ_BYTES];
} KeptBlock;

struct WsSpool {
  GMutex lock;
  GByteArray *tail; /* what follows the file's bytes */
  uint64_t file_bytes;
  KeptBlock *blocks; /* NULL until there is a file */
  int descriptor, failure;
};

WsSpool *ws_spool_new(void) {
  WsSpool *spool = g_atomic_rc_box_new(WsSpool);
  *spool = (WsSpool){.tail = g_byte_array_new(), .descriptor = -1};
  g_mutex_init(&spool->lock);
  return spool;
}

static void clear_spool(void *data) {
  WsSpool *spool = data;
  if (spool->descriptor >= 0)
    close(spool->descriptor);
  for (unsigned i = 0; spool->blocks && i < KEPT_BLOCKS; i++)
    g_mutex_clear(&spool->blocks[i].lock);
  g_free(spool->blocks);
  g_byte_array_unref(spool->tail);
  g_mutex_clear(&spool->lock);
}

WsSpool *ws_spool_ref(WsSpool *spool) {
  return g_atomic_rc_box_acquire(spool);
}

void ws_spool_unref(WsSpool *spool) {
  g_atomic_rc_box_release_full(spool, clear_spool);
}

static void spill(WsSpool *spool) {
  if (spool->descriptor < 0 && !spool->failure) {
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "warpsim-XXXXXX", NULL);
    spool->blocks = g_new0(KeptBlock, KEPT_BLOCKS);
    for (unsigned i = 0; i < KEPT_BLOCKS; i++)
      g_mutex_init(&spool->blocks[i].lock);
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
  bool first = !spool->file_bytes;
  spool->file_bytes += spool->tail->len;
  /* The data is in a file from here on, so the buffer can shrink. */
  if (first)
    g_free(g_byte_array_steal(spool->tail, NULL));
  g_byte_array_set_size(spool->tail, 0);
}

uint64_t ws_spool_append(WsSpool *spool, const void *data, size_t size) {
  g_mutex_lock(&spool->lock);
  if (spool->tail->len + size > (spool->file_bytes ? WRITE_BYTES : MEMORY_BYTES))
    spill(spool);
  uint64_t offset = spool->file_bytes + spool->tail->len;
  g_byte_array_append(spool->tail, data, (guint)size);
  g_mutex_unlock(&spool->lock);
  return offset;
}

static gboolean fail(int code, GError **error) {
  return ws_fail(error, WS_ERROR_IO,
                 "cannot use a temporary file in %s: %s; set TMPDIR to a folder with room", g_get_tmp_dir(),
                 g_strerror(code));
}

gboolean ws_spool_check(WsSpool *spool, GError **error) {
  g_mutex_lock(&spool->lock);
  int failure = spool->failure;
  g_mutex_unlock(&spool->lock);
  return !failure || fail(failure, error);
}

static gboolean read_small(const WsSpool *spool, uint64_t offset, void *data, size_t size, GError **error) {
  KeptBlock *block = &spool->blocks[offset / BLOCK_BYTES % KEPT_BLOCKS];
  gboolean ok = TRUE;
  g_mutex_lock(&block->lock);
  if (offset < block->start || offset + size > block->end) {
    block->start = offset - offset % BLOCK_BYTES;
    size_t bytes = MIN(sizeof block->bytes, spool->file_bytes - block->start);
    ok = ws_read_at(spool->descriptor, block->start, block->bytes, bytes) || fail(errno, error);
    block->end = ok ? block->start + bytes : 0;
  }
  memcpy(data, block->bytes + (offset - block->start), size);
  g_mutex_unlock(&block->lock);
  return ok;
}

gboolean ws_spool_read(const WsSpool *spool, uint64_t offset, void *data, size_t size, GError **error) {
  size_t in_file = offset < spool->file_bytes ? MIN(size, spool->file_bytes - offset) : 0;
  if (in_file < size)
    memcpy((char *)data + in_file, spool->tail->data + (offset + in_file - spool->file_bytes),
           size - in_file);
  if (in_file && in_file <= SMALL_READ_BYTES)
    return read_small(spool, offset, data, in_file, error);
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
