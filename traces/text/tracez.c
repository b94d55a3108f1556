/* Accel-Sim 2.0's container: each warp's lines in zstd frames, with an index at the end. */
#include "base/error.h"
#include "base/spool.h"
#include "traces/text/containers.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#define MAX_HEADER_BYTES (1U << 20)
#define MAX_DICTIONARY_BYTES (16U << 20)
#define MAX_CHUNK_BYTES (256U << 20)
#define PIECE_BYTES (1U << 17)

typedef struct {
  WsDim3 block, cluster, place;
  uint32_t rank, warps;
} BlockEntry;

typedef struct {
  uint32_t lines, chunks;
  uint64_t position;
} WarpEntry;

typedef struct {
  WsTextParser *parser;
  int descriptor;
  uint64_t size;
  ZSTD_DCtx *zstd;
  GByteArray *packed;
  GString *text;
  uint64_t lines; /* of the present warp */
} Tracez;

static gboolean fail_damaged(const char *what, GError **error) {
  return ws_fail(error, WS_ERROR_INPUT, "%s is damaged or cut short; copy or make the file again", what);
}

static bool take(const Tracez *file, uint64_t *position, void *data, size_t size) {
  *position += size;
  return ws_read_at(file->descriptor, *position - size, data, size);
}

static bool take_packed(Tracez *file, uint64_t *position, uint32_t size, uint32_t limit) {
  return size <= MIN(limit, file->size) &&
         take(file, position, g_byte_array_set_size(file->packed, size)->data, size);
}

static bool load_dictionary(Tracez *file) {
  uint64_t position = 0;
  if (!take_packed(file, &position, (uint32_t)MIN(file->size, MAX_HEADER_BYTES), MAX_HEADER_BYTES))
    return false;
  position = strnlen((const char *)file->packed->data, file->packed->len) + 1;
  uint32_t parameters[2];
  return take(file, &position, parameters, sizeof parameters) &&
         take_packed(file, &position, parameters[0], MAX_DICTIONARY_BYTES) &&
         !ZSTD_isError(ZSTD_DCtx_loadDictionary(file->zstd, file->packed->data, file->packed->len));
}

/* Parses the whole lines in `text`, and keeps the rest. */
static gboolean parse_lines(Tracez *file, WsTextWarp *warp, GError **error) {
  char *start = file->text->str, *limit = start + file->text->len;
  for (char *end = NULL; (end = memchr(start, '\n', (size_t)(limit - start))); start = end + 1) {
    *end = '\0';
    WsFields fields = {start, end, false};
    file->lines += end > start;
    if (end > start && !ws_text_parse_line(file->parser, warp, &fields, 0, error))
      return FALSE;
  }
  g_string_erase(file->text, 0, start - file->text->str);
  return file->text->len <= WS_MAX_LINE_BYTES ||
         ws_fail(error, WS_ERROR_INPUT, "this line is over the limit of %u MiB", WS_MAX_LINE_BYTES >> 20);
}

static gboolean read_chunk(Tracez *file, uint64_t *position, WsTextWarp *warp, GError **error) {
  uint32_t size = 0;
  if (!take(file, position, &size, sizeof size) || !take_packed(file, position, size, MAX_CHUNK_BYTES))
    return fail_damaged("a chunk", error);
  ZSTD_inBuffer in = {file->packed->data, size, 0};
  for (size_t status = 1; status;) {
    size_t kept = file->text->len;
    ZSTD_outBuffer out = {g_string_set_size(file->text, kept + PIECE_BYTES)->str, kept + PIECE_BYTES, kept};
    status = ZSTD_decompressStream(file->zstd, &out, &in);
    if (ZSTD_isError(status) || (status && in.pos == in.size && out.pos < out.size))
      return fail_damaged("a chunk", error);
    g_string_append(g_string_truncate(file->text, out.pos), status ? "" : "\n");
    if (!parse_lines(file, warp, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean read_warp(Tracez *file, uint64_t *index, uint64_t block, uint32_t number, GError **error) {
  WarpEntry entry;
  file->lines = 0;
  if (!take(file, index, &entry, sizeof entry))
    return fail_damaged("the index", error);
  *index += entry.chunks * sizeof(uint32_t);
  uint64_t position = entry.position + 2 * sizeof(uint32_t);
  WsTextWarp warp = {.recorder = ws_recorder_warp(file->parser->recorder, block, number)};
  for (uint32_t i = 0; i < entry.chunks; i++)
    if (!read_chunk(file, &position, &warp, error))
      return FALSE;
  ws_text_end_warp(&warp);
  return file->lines == entry.lines || fail_damaged("the count of lines", error);
}

static gboolean read_block(Tracez *file, uint64_t *index, GError **error) {
  BlockEntry entry;
  uint64_t number = 0;
  if (!take(file, index, &entry, sizeof entry) ||
      entry.warps > ws_launch_warps(&file->parser->header->launch))
    return fail_damaged("the index", error);
  if (!ws_text_block_number(file->parser, entry.block, &number, error))
    return FALSE;
  ws_text_note_cluster_place(file->parser, entry.place);
  file->parser->rank = entry.rank;
  for (uint32_t warp = 0; warp < entry.warps; warp++) {
    if (!read_warp(file, index, number, warp, error)) {
      g_prefix_error(error, "block (%u,%u,%u), warp %u, line %" G_GUINT64_FORMAT ": ", entry.block.x,
                     entry.block.y, entry.block.z, warp, file->lines);
      return FALSE;
    }
  }
  ws_recorder_close_cta(file->parser->recorder, number);
  return ws_recorder_check(file->parser->recorder, error);
}

static gboolean read_blocks(Tracez *file, GError **error) {
  uint64_t index = 0, position = file->size - sizeof index;
  uint32_t blocks = 0;
  if (!load_dictionary(file) || !take(file, &position, &index, sizeof index) ||
      !take(file, &index, &blocks, sizeof blocks) || !blocks)
    return fail_damaged("the index", error);
  while (blocks--)
    if (!read_block(file, &index, error))
      return FALSE;
  return index == file->size - sizeof index || fail_damaged("the index", error);
}

gboolean ws_read_tracez(WsTextParser *parser, const char *path, GError **error) {
  g_autoptr(GByteArray) packed = g_byte_array_sized_new(PIECE_BYTES);
  g_autoptr(GString) text = g_string_new(NULL);
  Tracez file = {parser, open(path, O_RDONLY | O_CLOEXEC), 0, ZSTD_createDCtx(), packed, text, 0};
  file.size = (uint64_t)lseek(file.descriptor, 0, SEEK_END);
  gboolean done = read_blocks(&file, error);
  if (!done)
    g_prefix_error(error, "%s: ", path);
  if (file.descriptor >= 0)
    close(file.descriptor);
  ZSTD_freeDCtx(file.zstd);
  return done;
}
