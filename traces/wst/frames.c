#include "traces/wst/frames.h"

#include "base/error.h"
#include "base/sanitized_locks.h"
#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

/* Most frames are no longer, and then take one read. */
#define FIRST_READ_BYTES 1024
/* A lone section up to this size is read whole, so that many kernels need not keep a descriptor each. */
#define SMALL_SECTION_BYTES (1 << 20)

typedef struct {
  ZSTD_DCtx *zstd;
  GByteArray *packed;
} Unpacker;

struct WsWstFile {
  char *path;
  int descriptor;
  uint64_t size;
  GAsyncQueue *unpackers; /* those that no thread is using */
  uint64_t version;
  WsWstFile *whole; /* of a section: the file that holds it at `start` */
  uint64_t start;
  uint8_t *contents; /* in place of the descriptor; may be NULL */
};

bool ws_wst_file_read(const WsWstFile *file, uint64_t offset, void *data, size_t bytes) {
  if (offset > file->size || bytes > file->size - offset)
    return false;
  if (file->contents)
    memcpy(data, file->contents + offset, bytes);
  return file->contents || ws_read_at(file->descriptor, file->start + offset, data, bytes);
}

uint64_t ws_wst_file_version(const WsWstFile *file) {
  return file->version;
}

uint64_t ws_wst_file_size(const WsWstFile *file) {
  return file->size;
}

uint32_t ws_wst_checksum(uint64_t offset, const WsWstFrame *frame, const void *packed) {
  uLong sum = crc32(0, (const Bytef *)&offset, sizeof offset);
  sum = crc32(sum, (const Bytef *)frame, offsetof(WsWstFrame, checksum));
  return (uint32_t)crc32(sum, packed, frame->packed_bytes);
}

static void free_unpacker(void *data) {
  Unpacker *unpacker = data;
  ZSTD_freeDCtx(unpacker->zstd);
  g_byte_array_unref(unpacker->packed);
  g_free(unpacker);
}

static void clear_file(void *data) {
  WsWstFile *file = data;
  if (file->whole)
    ws_wst_file_unref(file->whole);
  else if (!file->contents)
    close(file->descriptor);
  g_free(file->contents);
  g_async_queue_unref(file->unpackers);
  g_free(file->path);
}

WsWstFile *ws_wst_file_ref(WsWstFile *file) {
  return g_atomic_rc_box_acquire(file);
}

void ws_wst_file_unref(WsWstFile *file) {
  g_atomic_rc_box_release_full(file, clear_file);
}

const char *ws_wst_file_path(const WsWstFile *file) {
  return file->path;
}

gboolean ws_wst_fail_damaged(const WsWstFile *file, uint64_t offset, GError **error) {
  return ws_fail(error, WS_ERROR_INPUT,
                 "%s is damaged or cut short near byte %" G_GUINT64_FORMAT "; copy or make it again",
                 file->path, file->start + offset);
}

static gboolean check_ends(WsWstFile *file, uint64_t *index, GError **error) {
  WsWstHeader header;
  WsWstTrailer trailer;
  if (!ws_wst_file_read(file, 0, &header, sizeof header) ||
      memcmp(header.magic, WS_WST_MAGIC, sizeof header.magic) != 0 || !header.version)
    return ws_wst_fail_damaged(file, 0, error);
  if (header.version > WS_WST_VERSION)
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "%s has format version %" G_GUINT64_FORMAT
                   " and this warpsim reads up to %d; use a newer one",
                   file->path, header.version, WS_WST_VERSION);
  if (!ws_wst_file_read(file, file->size - sizeof trailer, &trailer, sizeof trailer) ||
      memcmp(trailer.magic, WS_WST_MAGIC, sizeof trailer.magic) != 0)
    return ws_wst_fail_damaged(file, file->size, error);
  file->version = header.version;
  *index = trailer.index;
  return TRUE;
}

static WsWstFile *open_file(const char *path, const char *name, GError **error) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot open %s: %s", path, g_strerror(errno));
    return NULL;
  }
  WsWstFile *file = g_atomic_rc_box_new(WsWstFile);
  *file = (WsWstFile){g_strdup(name), descriptor, (uint64_t)lseek(descriptor, 0, SEEK_END),
                      g_async_queue_new_full(free_unpacker), WS_WST_VERSION};
  return file;
}

WsWstFile *ws_wst_file_open(const char *path, uint64_t *index, GError **error) {
  WsWstFile *file = open_file(path, path, error);
  if (file && !check_ends(file, index, error))
    g_clear_pointer(&file, ws_wst_file_unref);
  return file;
}

WsWstFile *ws_wst_section_open(const char *path, const char *name, GError **error) {
  WsWstFile *file = open_file(path, name, error);
  g_autofree uint8_t *contents = file && file->size <= SMALL_SECTION_BYTES ? g_malloc(file->size) : NULL;
  if (contents && ws_wst_file_read(file, 0, contents, file->size)) {
    close(file->descriptor);
    file->contents = g_steal_pointer(&contents);
  }
  return file;
}

WsWstFile *ws_wst_file_section(WsWstFile *file, uint64_t start, uint64_t bytes, GError **error) {
  if (file->version == 1)
    return ws_wst_file_ref(file);
  if (start > file->size || bytes > file->size - start) {
    ws_wst_fail_damaged(file, start, error);
    return NULL;
  }
  WsWstFile *section = g_atomic_rc_box_new(WsWstFile);
  *section =
      (WsWstFile){g_strdup(file->path), file->descriptor,      bytes, g_async_queue_ref(file->unpackers),
                  file->version,        ws_wst_file_ref(file), start};
  return section;
}

static bool unpack(const WsWstFile *file, Unpacker *unpacker, uint64_t *offset, WsChunk dictionary,
                   GByteArray *content) {
  WsWstFrame frame;
  if (file->size < sizeof frame || *offset > file->size - sizeof frame)
    return false;
  GByteArray *packed = unpacker->packed;
  size_t first = MIN(FIRST_READ_BYTES, file->size - *offset);
  if (!ws_wst_file_read(file, *offset, g_byte_array_set_size(packed, (guint)first)->data, first))
    return false;
  memcpy(&frame, packed->data, sizeof frame);
  size_t whole = sizeof frame + frame.packed_bytes;
  if (MAX(frame.bytes, frame.packed_bytes) > WS_WST_MAX_FRAME_BYTES || whole > file->size - *offset)
    return false;
  if (whole > first &&
      !ws_wst_file_read(file, *offset + first, g_byte_array_set_size(packed, (guint)whole)->data + first,
                        whole - first))
    return false;
  const guint8 *data = packed->data + sizeof frame;
  if (ws_wst_checksum(*offset, &frame, data) != frame.checksum ||
      ZSTD_decompress_usingDict(unpacker->zstd, g_byte_array_set_size(content, frame.bytes)->data,
                                frame.bytes, data, frame.packed_bytes, dictionary.words,
                                dictionary.count * sizeof(uint32_t)) != frame.bytes)
    return false;
  *offset += whole;
  return true;
}

gboolean ws_wst_read_frame(WsWstFile *file, uint64_t *offset, WsChunk dictionary, GByteArray *content,
                           GError **error) {
  Unpacker *unpacker = g_async_queue_try_pop(file->unpackers);
  if (!unpacker) {
    unpacker = g_new(Unpacker, 1);
    *unpacker = (Unpacker){ZSTD_createDCtx(), g_byte_array_new()};
  }
  bool sound = unpack(file, unpacker, offset, dictionary, content);
  g_async_queue_push(file->unpackers, unpacker);
  return sound || ws_wst_fail_damaged(file, *offset, error);
}

GVariant *ws_wst_read_variant(WsWstFile *file, uint64_t offset, const char *type, GError **error) {
  g_autoptr(GByteArray) content = g_byte_array_new();
  if (!ws_wst_read_frame(file, &offset, (WsChunk){0}, content, error))
    return NULL;
  g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(g_steal_pointer(&content));
  return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE));
}

const void *ws_wst_member(GVariant *variant, unsigned member, size_t item_bytes, size_t *count) {
  g_autoptr(GVariant) child = g_variant_get_child_value(variant, member);
  *count = g_variant_get_size(child) / item_bytes;
  return g_variant_get_data(child);
}

const char **ws_wst_strings(GVariant *variant, unsigned member, size_t *count) {
  g_autoptr(GVariant) child = g_variant_get_child_value(variant, member);
  return g_variant_get_bytestring_array(child, count);
}
