#include "base/byte_source.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define STAGE_BYTES (1 << 16)
#define MAX_WINDOW_LOG 29
#define SNIFFED_BYTES 512

typedef enum { PLAIN, GZIP, XZ, ZSTD } Codec;

/* Bytes that one step has produced and the next has not yet taken. */
typedef struct {
  size_t start, end;
  bool finished;
  char bytes[STAGE_BYTES];
} Stage;

struct WsByteSource {
  char *path;
  int descriptor;
  Codec codec;
  bool at_boundary; /* between compressed streams, where the file may end */
  z_stream gzip;
  lzma_stream xz;
  ZSTD_DStream *zstd;
  bool is_utf16;
  GIConv utf16;
  Stage raw, unpacked;
};

typedef gssize (*Producer)(WsByteSource *source, char *buffer, size_t size, GError **error);

static size_t stage_size(const Stage *stage) {
  return stage->end - stage->start;
}

static bool stage_starts_with(const Stage *stage, const char *magic, size_t size) {
  return stage_size(stage) >= size && memcmp(stage->bytes + stage->start, magic, size) == 0;
}

static gboolean stage_fill(WsByteSource *source, Stage *stage, Producer produce, size_t wanted,
                           GError **error) {
  while (stage_size(stage) < wanted && !stage->finished) {
    memmove(stage->bytes, stage->bytes + stage->start, stage_size(stage));
    stage->end -= stage->start;
    stage->start = 0;
    gssize size = produce(source, stage->bytes + stage->end, STAGE_BYTES - stage->end, error);
    if (size < 0)
      return FALSE;
    stage->end += (size_t)size;
    stage->finished = size == 0;
  }
  return TRUE;
}

/* Hands on what the stage holds, and after that bypasses it. */
static gssize stage_drain(WsByteSource *source, Stage *stage, Producer produce, char *buffer, size_t size,
                          GError **error) {
  if (!stage_size(stage))
    return stage->finished ? 0 : produce(source, buffer, size, error);
  size = MIN(size, stage_size(stage));
  memcpy(buffer, stage->bytes + stage->start, size);
  stage->start += size;
  return (gssize)size;
}

static gssize read_file(WsByteSource *source, char *buffer, size_t size, GError **error) {
  gssize count = 0;
  do
    count = read(source->descriptor, buffer, size);
  while (count < 0 && errno == EINTR);
  if (count < 0)
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot read %s: %s", source->path, g_strerror(errno));
  return count;
}

enum { DAMAGED = -1, WINDOW_TOO_LARGE = -2 };

/* Each of the three takes input from `raw` and returns the bytes it produced, or one of the above. */
static gssize step_gzip(WsByteSource *source, char *buffer, size_t size) {
  z_stream *stream = &source->gzip;
  stream->next_in = (Bytef *)source->raw.bytes + source->raw.start;
  stream->avail_in = (uInt)stage_size(&source->raw);
  stream->next_out = (Bytef *)buffer;
  stream->avail_out = (uInt)size;
  int status = inflate(stream, Z_NO_FLUSH);
  source->raw.start = source->raw.end - stream->avail_in;
  source->at_boundary = status == Z_STREAM_END;
  if (source->at_boundary)
    status = inflateReset(stream);
  return status == Z_OK || status == Z_BUF_ERROR ? (gssize)(size - stream->avail_out) : DAMAGED;
}

static gssize step_xz(WsByteSource *source, char *buffer, size_t size) {
  lzma_stream *stream = &source->xz;
  stream->next_in = (uint8_t *)source->raw.bytes + source->raw.start;
  stream->avail_in = stage_size(&source->raw);
  stream->next_out = (uint8_t *)buffer;
  stream->avail_out = size;
  lzma_ret status = lzma_code(stream, source->raw.finished ? LZMA_FINISH : LZMA_RUN);
  source->raw.start = source->raw.end - stream->avail_in;
  source->at_boundary = status == LZMA_STREAM_END;
  bool sound = status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR;
  return sound                           ? (gssize)(size - stream->avail_out)
         : status == LZMA_MEMLIMIT_ERROR ? WINDOW_TOO_LARGE
                                         : DAMAGED;
}

static gssize step_zstd(WsByteSource *source, void *buffer, size_t size) {
  ZSTD_inBuffer in = {source->raw.bytes, source->raw.end, source->raw.start};
  ZSTD_outBuffer out = {buffer, size, 0};
  size_t status = ZSTD_decompressStream(source->zstd, &out, &in);
  source->raw.start = in.pos;
  source->at_boundary = status == 0;
  if (!ZSTD_isError(status))
    return (gssize)out.pos;
  return ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge ? WINDOW_TOO_LARGE : DAMAGED;
}

static gssize read_unpacked(WsByteSource *source, char *buffer, size_t size, GError **error) {
  if (source->codec == PLAIN)
    return stage_drain(source, &source->raw, read_file, buffer, size, error);
  for (;;) {
    if (!stage_fill(source, &source->raw, read_file, 1, error))
      return -1;
    bool at_end = !stage_size(&source->raw);
    if (at_end && source->at_boundary)
      return 0;
    gssize count = source->codec == GZIP ? step_gzip(source, buffer, size)
                   : source->codec == XZ ? step_xz(source, buffer, size)
                                         : step_zstd(source, buffer, size);
    if (count > 0)
      return count;
    if (count == WINDOW_TOO_LARGE) {
      g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                  "%s was compressed with a window over the limit of %u MiB; unpack it first", source->path,
                  1U << (MAX_WINDOW_LOG - 20));
      return -1;
    }
    if (count == DAMAGED || (at_end && !source->at_boundary)) {
      g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                  "%s: the compressed data is %s; copy or make the file again", source->path,
                  count < 0 ? "damaged" : "cut short");
      return -1;
    }
  }
}

static gssize read_utf16(WsByteSource *source, char *buffer, size_t size, GError **error) {
  Stage *stage = &source->unpacked;
  if (!stage_fill(source, stage, read_unpacked, 4, error))
    return -1;
  char *in = stage->bytes + stage->start;
  gsize in_left = stage_size(stage), out_left = size;
  g_iconv(source->utf16, &in, &in_left, &buffer, &out_left);
  stage->start = stage->end - in_left;
  if (out_left == size && in_left) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s: damaged UTF-16 text; save it as UTF-8", source->path);
    return -1;
  }
  return (gssize)(size - out_left);
}

static gboolean detect_codec(WsByteSource *source, GError **error) {
  if (!stage_fill(source, &source->raw, read_file, 6, error))
    return FALSE;
  bool ready = true;
  if (stage_starts_with(&source->raw, "\x1f\x8b", 2)) {
    source->codec = GZIP;
    ready = inflateInit2(&source->gzip, 16 + MAX_WBITS) == Z_OK;
  } else if (stage_starts_with(&source->raw, "\3757zXZ", 6)) {
    source->codec = XZ;
    ready = lzma_stream_decoder(&source->xz, 1U << MAX_WINDOW_LOG, LZMA_CONCATENATED) == LZMA_OK;
  } else if (stage_starts_with(&source->raw, "\x28\xb5\x2f\xfd", 4) ||
             stage_starts_with(&source->raw, "\x50\x2a\x4d\x18", 4)) { /* as pzstd starts a file */
    source->codec = ZSTD;
    source->zstd = ZSTD_createDStream();
    ready = source->zstd &&
            !ZSTD_isError(ZSTD_DCtx_setParameter(source->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG));
  }
  return ready || ws_fail(error, WS_ERROR_IO, "%s: no memory to decompress it", source->path);
}

/* Traces are passed around in these. */
static gboolean refuse_archives(WsByteSource *source, GError **error) {
  static const struct {
    size_t offset;
    const char *magic, *kind;
  } archives[] = {
      {257, "ustar", "tar"}, {0, "PK\3\4", "zip"}, {4, "1AY&SY", "bzip2"}, {0, "7z\xbc\xaf", "7z"}};
  Stage *stage = &source->unpacked;
  if (!stage_fill(source, stage, read_unpacked, SNIFFED_BYTES, error))
    return FALSE;
  /* All of them have a byte that text does not. */
  bool binary = !g_utf8_validate(stage->bytes, (gssize)MIN(stage->end, SNIFFED_BYTES), NULL);
  for (size_t i = 0; binary && i < G_N_ELEMENTS(archives); i++)
    if (memcmp(stage->bytes + archives[i].offset, archives[i].magic, strlen(archives[i].magic)) == 0)
      return ws_fail(error, WS_ERROR_INPUT, "%s is a %s archive; unpack it first", source->path,
                     archives[i].kind);
  return TRUE;
}

static gboolean detect_encoding(WsByteSource *source, GError **error) {
  Stage *stage = &source->unpacked;
  if (!stage_fill(source, stage, read_unpacked, 4, error))
    return FALSE;
  const char *first = stage->bytes, *encoding = NULL;
  if (stage_starts_with(stage, "\xef\xbb\xbf", 3)) {
    stage->start += 3;
  } else if (stage_starts_with(stage, "\xff\xfe", 2) || stage_starts_with(stage, "\xfe\xff", 2)) {
    encoding = first[0] == '\xff' ? "UTF-16LE" : "UTF-16BE";
    stage->start += 2;
  } else if (stage_size(stage) >= 4 && !first[0] == !first[2] && !first[1] == !first[3] &&
             !first[0] != !first[1]) {
    encoding = first[0] ? "UTF-16LE" : "UTF-16BE";
  }
  if (!encoding)
    return TRUE;
  source->utf16 = g_iconv_open("UTF-8", encoding);
  source->is_utf16 = (gintptr)source->utf16 != -1;
  return source->is_utf16 || ws_fail(error, WS_ERROR_INPUT, "%s is UTF-16; save it as UTF-8", source->path);
}

WsByteSource *ws_byte_source_open(const char *path, GError **error) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot open %s: %s", path, g_strerror(errno));
    return NULL;
  }
  g_autoptr(WsByteSource) source = g_new0(WsByteSource, 1);
  source->path = g_strdup(path);
  source->descriptor = descriptor;
  return detect_codec(source, error) && refuse_archives(source, error) && detect_encoding(source, error)
             ? g_steal_pointer(&source)
             : NULL;
}

void ws_byte_source_free(WsByteSource *source) {
  if (!source)
    return;
  if (source->codec == GZIP)
    inflateEnd(&source->gzip);
  lzma_end(&source->xz);
  ZSTD_freeDStream(source->zstd);
  if (source->is_utf16)
    g_iconv_close(source->utf16);
  close(source->descriptor);
  g_free(source->path);
  g_free(source);
}

gssize ws_byte_source_read(WsByteSource *source, char *buffer, size_t size, GError **error) {
  return source->is_utf16 ? read_utf16(source, buffer, size, error)
                          : stage_drain(source, &source->unpacked, read_unpacked, buffer, size, error);
}
