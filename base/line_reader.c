#include "base/line_reader.h"

#include "base/byte_source.h"
#include "base/error.h"
#include "base/sanitized_locks.h"

#define BLOCK_BYTES (1U << 17)
#define BLOCKS_AHEAD 8

typedef struct {
  gssize size; /* as ws_byte_source_read() returns it */
  GError *error;
  char bytes[BLOCK_BYTES];
} Block;

struct WsLineReader {
  char *path;
  WsByteSource *source;
  char *buffer;
  size_t start, end, capacity, blocks_read;
  uint64_t number;
  char line_end; /* 0 until the first has been seen */
  bool finished, read_ahead;
  GThread *thread;
  GAsyncQueue *empty, *full; /* Block; the reader itself in `empty` stops the thread */
  Block *blocks;
};

WsLineReader *ws_line_reader_open(const char *path, bool read_ahead, GError **error) {
  WsByteSource *source = ws_byte_source_open(path, error);
  if (!source)
    return NULL;
  WsLineReader *reader = g_new(WsLineReader, 1);
  *reader = (WsLineReader){.path = g_strdup(path), .source = source, .read_ahead = read_ahead};
  reader->capacity = 2 * (size_t)BLOCK_BYTES;
  reader->buffer = g_malloc(reader->capacity);
  return reader;
}

void ws_line_reader_free(WsLineReader *reader) {
  if (!reader)
    return;
  if (reader->thread) {
    g_async_queue_push_front(reader->empty, reader);
    g_thread_join(reader->thread);
    for (int i = 0; i < BLOCKS_AHEAD; i++)
      g_clear_error(&reader->blocks[i].error);
    g_async_queue_unref(reader->empty);
    g_async_queue_unref(reader->full);
    g_free(reader->blocks);
  }
  ws_byte_source_free(reader->source);
  g_free(reader->buffer);
  g_free(reader->path);
  g_free(reader);
}

static void *fill_blocks(void *data) {
  WsLineReader *reader = data;
  for (gssize size = 1; size > 0;) {
    Block *block = g_async_queue_pop(reader->empty);
    if (block == data)
      break;
    size = block->size = ws_byte_source_read(reader->source, block->bytes, BLOCK_BYTES, &block->error);
    g_async_queue_push(reader->full, block);
  }
  return NULL;
}

static void start_thread(WsLineReader *reader) {
  reader->empty = g_async_queue_new();
  reader->full = g_async_queue_new();
  reader->blocks = g_new0(Block, BLOCKS_AHEAD);
  for (int i = 0; i < BLOCKS_AHEAD; i++)
    g_async_queue_push(reader->empty, &reader->blocks[i]);
  reader->thread = g_thread_new("decompress", fill_blocks, reader);
}

static gssize read_block(WsLineReader *reader, char *bytes, GError **error) {
  if (reader->read_ahead && ++reader->blocks_read == BLOCKS_AHEAD)
    start_thread(reader);
  if (!reader->thread)
    return ws_byte_source_read(reader->source, bytes, BLOCK_BYTES, error);
  Block *block = g_async_queue_pop(reader->full);
  gssize size = block->size;
  if (size < 0)
    g_propagate_error(error, g_steal_pointer(&block->error));
  else
    memcpy(bytes, block->bytes, (size_t)size);
  g_async_queue_push(reader->empty, block);
  return size;
}

static gboolean refill(WsLineReader *reader, GError **error) {
  size_t kept = reader->end - reader->start;
  if (kept > WS_MAX_LINE_BYTES)
    return ws_fail(error, WS_ERROR_INPUT, "%s:%" G_GUINT64_FORMAT ": this line is over the limit of %u MiB",
                   reader->path, reader->number + 1, WS_MAX_LINE_BYTES >> 20);
  if (reader->start)
    memmove(reader->buffer, reader->buffer + reader->start, kept);
  if (kept + BLOCK_BYTES >= reader->capacity) {
    reader->capacity *= 2;
    reader->buffer = g_realloc(reader->buffer, reader->capacity);
  }
  gssize size = read_block(reader, reader->buffer + kept, error);
  reader->start = 0;
  reader->end = kept + (size_t)MAX(size, 0);
  reader->finished = size <= 0;
  if (!reader->line_end && memchr(reader->buffer, '\n', reader->end))
    reader->line_end = '\n';
  else if (!reader->line_end && reader->end && memchr(reader->buffer, '\r', reader->end - 1))
    reader->line_end = '\r';
  return size >= 0;
}

static bool is_blank(char c) {
  return c == ' ' || c == '\r' || c == '\t';
}

gboolean ws_line_reader_next(WsLineReader *reader, WsLine *line, GError **error) {
  for (;;) {
    char *start = reader->buffer + reader->start;
    size_t left = reader->end - reader->start;
    char *end = reader->line_end ? memchr(start, reader->line_end, left) : NULL;
    if (!end && !reader->finished) {
      if (!refill(reader, error))
        return FALSE;
      continue;
    }
    if (!left) {
      *line = (WsLine){NULL, 0, reader->number};
      return TRUE;
    }
    reader->start += end ? (size_t)(end - start) + 1 : left;
    reader->number++;
    for (end = end ? end : start + left; end > start && is_blank(end[-1]);)
      end--;
    *end = '\0';
    while (is_blank(*start))
      start++;
    if (end > start) {
      *line = (WsLine){start, (size_t)(end - start), reader->number};
      return TRUE;
    }
  }
}
