/* Copies the streams into a spool, from which any part can be read without those before it. A part is a
 * series of chunks, each after its length in words, and ends with a length of 0. */
#include "sim/claims/tiles.h"

enum { CHUNK_WORDS = 1024 };

typedef struct {
  WsTiles *tiles;
  GArray *words; /* a place for the length, then the chunk so far */
  uint32_t slot;
  uint64_t first, part, end; /* the cluster's parts, and the one that is being written */
} PartWriter;

static void write_chunk(PartWriter *writer) {
  uint32_t *words = (void *)writer->words->data;
  words[0] = writer->words->len - 1;
  uint64_t offset = ws_spool_append(writer->tiles->spool, words, writer->words->len * sizeof *words);
  g_array_set_size(writer->words, 1);
  if (writer->part < writer->end) {
    uint64_t *start = &writer->tiles->offsets[writer->part * writer->tiles->slots + writer->slot];
    *start = MIN(*start, offset);
  }
}

static void end_part(PartWriter *writer) {
  if (writer->words->len > 1)
    write_chunk(writer);
  write_chunk(writer);
  writer->part++;
}

/* Moves the first `count` instructions of the record into the part. */
static void take(PartWriter *writer, WsRecord *record, uint32_t count) {
  if (!count)
    return;
  WsRecord taken = *record;
  taken.count = count;
  GArray *words = writer->words;
  guint length = words->len;
  g_array_set_size(words, length + WS_MAX_RECORD_HEADER_WORDS + taken.payload_words);
  uint32_t *start = (void *)words->data;
  g_array_set_size(words, (guint)(ws_record_write(start + length, &taken) - start));
  if (words->len > CHUNK_WORDS)
    write_chunk(writer);
  *record = (WsRecord){record->index + count, record->count - count, record->mask};
}

static void copy_record(const WsKernel *kernel G_GNUC_UNUSED, uint32_t warp G_GNUC_UNUSED,
                        const WsRecord *whole, void *data) {
  PartWriter *writer = data;
  WsTileLoop loop = writer->tiles->loops[writer->slot];
  for (WsRecord record = *whole; record.count;) {
    bool in_tile = (writer->part - writer->first) % 2;
    uint32_t before = (in_tile ? loop.last : loop.head) - record.index;
    bool cuts = before < record.count;
    take(writer, &record, cuts ? before + in_tile : record.count);
    if (cuts)
      end_part(writer);
  }
}

static gboolean cut_warp(PartWriter *writer, void *cta, uint32_t warp, GError **error) {
  writer->part = writer->first;
  if (!ws_walk_warp(writer->tiles->kernel, cta, warp, copy_record, writer, error))
    return FALSE;
  end_part(writer);
  return writer->part == writer->end || writer->tiles->loops[writer->slot].head == WS_NONE ||
         ws_fail(error, WS_ERROR_UNSUPPORTED, "a warp does not go once round a loop for each tile");
}

gboolean ws_tiles_cut(WsTiles *tiles, GError **error) {
  const WsKernel *kernel = tiles->kernel;
  if (!ws_tiles_have_room(tiles, tiles->slots, error))
    return FALSE;
  uint64_t count = tiles->prologues[tiles->clusters] * tiles->slots;
  tiles->offsets = g_new(uint64_t, count);
  memset(tiles->offsets, 0xff, count * sizeof *tiles->offsets);
  tiles->spool = ws_spool_new();
  g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  g_array_set_size(words, 1);
  gboolean ok = TRUE;
  for (uint64_t number = 0; ok && number < (uint64_t)tiles->clusters * tiles->cluster_size; number++) {
    void *cta = kernel->ops->open_cta(kernel, number, error);
    if (!cta)
      return FALSE;
    const uint64_t *parts = &tiles->prologues[number / tiles->cluster_size];
    PartWriter writer = {tiles, words, (uint32_t)(number % tiles->cluster_size) * tiles->warps,
                         .first = parts[0], .end = parts[1]};
    for (uint32_t warp = 0; ok && warp < tiles->warps; warp++, writer.slot++)
      ok = cut_warp(&writer, cta, warp, error);
    kernel->ops->close_cta(kernel, cta);
  }
  return ok && ws_spool_check(tiles->spool, error);
}

gboolean ws_part_read(const WsTiles *tiles, uint64_t *offset, GArray *words, GError **error) {
  uint32_t length = 0;
  if (*offset != UINT64_MAX && !ws_spool_read(tiles->spool, *offset, &length, sizeof length, error))
    return FALSE;
  g_array_set_size(words, length);
  if (!length)
    return TRUE;
  uint64_t start = *offset + sizeof length;
  *offset = start + length * sizeof(uint32_t);
  return ws_spool_read(tiles->spool, start, words->data, length * sizeof(uint32_t), error);
}

gboolean ws_part_walk(const WsTiles *tiles, uint64_t part, uint32_t slot, WsRecordVisitor *visit, void *data,
                      GError **error) {
  g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  for (uint64_t offset = tiles->offsets[part * tiles->slots + slot];
       ws_part_read(tiles, &offset, words, error);) {
    if (!words->len)
      return TRUE;
    for (const uint32_t *at = (void *)words->data, *end = at + words->len; at < end;) {
      WsRecord record;
      at = ws_record_read(at, &record);
      visit(tiles->kernel, slot, &record, data);
    }
  }
  return FALSE;
}
