#include "base/line_reader.h"

#include "base/byte_source.h"
#include "base/error.h"
#include "base/producer.h"

#define BLOCK_BYTES (1U << 17)
#define BLOCKS_AHEAD 8

typedef struct {
  gssize size; /* as ws_byte_source_read() returns it */
  GError *error;
  char bytes[BLOCK_BYTES];
} ReadBlock;

struct WsLineReader {
  bool ended_in_line;
  char *path;
  WsByteSource *source;
  WsProducer *producer; /* of ReadBlock; NULL while this thread reads */
  WsLines lines;        /* in `buffer`; its `line_end` is 0 until the first has been seen */
  char *buffer;
  size_t partial_bytes; /* the start of a line, which follows `lines` */
  size_t capacity, blocks_read, blank_bytes;
  bool finished, read_ahead;
};

/* In runs so short that a byte holds their count, which lets the compiler compare many at once. */
static uint64_t count_bytes(const char *text, size_t size, char wanted) {
  enum { RUN = 128 };
  uint64_t count = 0;
  for (; size >= RUN; text += RUN, size -= RUN) {
    uint8_t in_run = 0;
    for (unsigned i = 0; i < RUN; i++)
      in_run += text[i] == wanted;
    count += in_run;
  }
  for (size_t i = 0; i < size; i++)
    count += text[i] == wanted;
  return count;
}

void ws_lines_skip_to(WsLines *lines, char *next) {
  lines->number += count_bytes(lines->at, (size_t)(next - lines->at), lines->line_end);
  lines->at = next;
}

WsLineReader *ws_line_reader_open(const char *path, bool read_ahead, GError **error) {
  WsByteSource *source = ws_byte_source_open(path, error);
  if (!source)
    return NULL;
  WsLineReader *reader = g_new(WsLineReader, 1);
  *reader = (WsLineReader){.path = g_strdup(path), .source = source, .read_ahead = read_ahead};
  reader->capacity = 2 * (size_t)BLOCK_BYTES;
  reader->buffer = reader->lines.at = reader->lines.end = g_malloc(reader->capacity);
  return reader;
}

void ws_line_reader_free(WsLineReader *reader) {
  if (!reader)
    return;
  g_clear_pointer(&reader->producer, ws_producer_stop);
  ws_byte_source_free(reader->source);
  g_free(reader->buffer);
  g_free(reader->path);
  g_free(reader);
}

static bool fill_block(void *slot, void *source) {
  ReadBlock *block = slot;
  block->size = ws_byte_source_read(source, block->bytes, BLOCK_BYTES, &block->error);
  return block->size > 0;
}

static void clear_block(void *slot) {
  g_clear_error(&((ReadBlock *)slot)->error);
}

static gssize read_block(WsLineReader *reader, char *bytes, GError **error) {
  if (reader->read_ahead && ++reader->blocks_read == BLOCKS_AHEAD)
    reader->producer = ws_producer_start(
        &(WsProducerSpec){sizeof(ReadBlock), BLOCKS_AHEAD, fill_block, clear_block, reader->source});
  if (!reader->producer)
    return ws_byte_source_read(reader->source, bytes, BLOCK_BYTES, error);
  ReadBlock *block = ws_producer_take(reader->producer);
  if (block->size < 0)
    g_propagate_error(error, g_steal_pointer(&block->error));
  else
    memcpy(bytes, block->bytes, (size_t)block->size);
  return block->size;
}

/* Sets `lines` to the whole ones in the buffer, of which none ends in its first `kept` bytes. */
static void find_lines(WsLineReader *reader, size_t kept, size_t filled) {
  WsLines *lines = &reader->lines;
  char *text = reader->buffer;
  if (!lines->line_end) {
    /* A CR that comes last may yet be followed by an LF. */
    kept -= kept > 0;
    bool has_lf = memchr(text + kept, '\n', filled - kept);
    if (!has_lf && filled > kept && memchr(text + kept, '\r', filled - kept - 1))
      lines->line_end = '\r';
    else if (has_lf || reader->finished)
      lines->line_end = '\n';
  }
  if (reader->finished && filled)
    text[filled++] = lines->line_end;
  size_t whole = lines->line_end ? filled : kept;
  while (whole > kept && text[whole - 1] != lines->line_end)
    whole--;
  lines->at = text;
  lines->end = whole > kept ? text + whole : text;
  reader->partial_bytes = filled - (size_t)(lines->end - text);
}

static bool is_all_blank(const char *text, size_t size) {
  while (size && g_ascii_isspace(text[size - 1]))
    size--;
  return !size;
}

static gboolean refill(WsLineReader *reader, GError **error) {
  size_t kept = reader->partial_bytes;
  if (MAX(kept, reader->blank_bytes) > WS_MAX_LINE_BYTES) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "this %s is over the limit of %u MiB",
                kept > WS_MAX_LINE_BYTES ? "line" : "run of blank lines", WS_MAX_LINE_BYTES >> 20);
    return ws_fail_at(reader->path, reader->lines.number + 1, error);
  }
  if (reader->lines.end > reader->buffer)
    memmove(reader->buffer, reader->lines.end, kept);
  if (kept + BLOCK_BYTES >= reader->capacity) {
    reader->capacity *= 2;
    reader->buffer = g_realloc(reader->buffer, reader->capacity);
  }
  gssize status = read_block(reader, reader->buffer + kept, error);
  size_t size = (size_t)MAX(status, 0);
  reader->finished = !size;
  reader->ended_in_line = status == 0 && !is_all_blank(reader->buffer, kept);
  reader->blank_bytes = is_all_blank(reader->buffer + kept, size) ? reader->blank_bytes + size : 0;
  find_lines(reader, kept, kept + size);
  return status >= 0;
}

bool ws_line_reader_ended_in_line(const WsLineReader *reader) {
  return reader->ended_in_line;
}

WsLines *ws_line_reader_peek(WsLineReader *reader, GError **error) {
  while (reader->lines.at == reader->lines.end && !reader->finished)
    if (!refill(reader, error))
      return NULL;
  return &reader->lines;
}

gboolean ws_line_reader_next(WsLineReader *reader, WsTextLine *line, GError **error) {
  while (!ws_lines_next(&reader->lines, line)) {
    if (reader->finished) {
      *line = (WsTextLine){NULL, 0, reader->lines.number};
      break;
    }
    if (!refill(reader, error))
      return FALSE;
  }
  return TRUE;
}
