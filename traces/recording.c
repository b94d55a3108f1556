#include "traces/recording.h"

#include "base/hash.h"
#include "base/sort.h"

/* Where a recorded index went when the table was sorted by pc, and how many after it stayed its neighbours.
 */
typedef struct {
  uint32_t index, run;
} Move;

typedef struct {
  WsKernel kernel;
  WsRecording recording;
  Move *moves; /* NULL if the table was in order */
} RecordedKernel;

typedef struct {
  uint32_t segment, piece; /* the next to look at */
  uint32_t *words;
  size_t capacity;
} Cursor;

typedef struct {
  const WsSegment *segment;
  uint32_t *tails; /* NULL in a large segment, whose tails are read as they are needed */
  WsPiece *pieces;
} OpenSegment;

typedef struct {
  OpenSegment *segments;
  uint32_t segment_count;
  GArray *unsorted; /* scratch for words whose indices have yet to be moved */
  Cursor cursors[];
} OpenCta;

#define PRELOADED_TAIL_WORDS 8192

void ws_recording_clear(WsRecording *recording) {
  g_clear_pointer(&recording->strings, g_string_chunk_free);
  g_clear_pointer(&recording->spool, ws_spool_free);
  g_clear_pointer(&recording->segments, g_array_unref);
  g_clear_pointer(&recording->instructions, g_array_unref);
  g_clear_pointer(&recording->patterns, g_array_unref);
  g_clear_pointer(&recording->awaited, g_array_unref);
  g_clear_pointer(&recording->warnings, ws_warnings_free);
}

static void close_cta(const WsKernel *kernel, void *state) {
  OpenCta *cta = state;
  for (uint32_t warp = 0; warp < ws_launch_warps(&kernel->launch); warp++)
    g_free(cta->cursors[warp].words);
  for (uint32_t i = 0; i < cta->segment_count; i++) {
    g_free(cta->segments[i].tails);
    g_free(cta->segments[i].pieces);
  }
  g_clear_pointer(&cta->unsorted, g_array_unref);
  g_free(cta->segments);
  g_free(cta);
}

static guint first_segment_from(const GArray *segments, uint64_t cta) {
  guint low = 0, high = segments->len;
  while (low < high) {
    guint middle = low + (high - low) / 2;
    if (g_array_index(segments, WsSegment, middle).cta < cta)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static gboolean open_segment(const WsSpool *spool, const WsSegment *segment, OpenSegment *open,
                             GError **error) {
  size_t tail_bytes = segment->tail_words * sizeof(uint32_t);
  open->segment = segment;
  open->pieces = g_new(WsPiece, segment->piece_count);
  open->tails = segment->tail_words <= PRELOADED_TAIL_WORDS ? g_malloc(tail_bytes) : NULL;
  return (!open->tails || ws_spool_read(spool, segment->offset, open->tails, tail_bytes, error)) &&
         ws_spool_read(spool, segment->offset + tail_bytes, open->pieces,
                       segment->piece_count * sizeof(WsPiece), error);
}

static void *open_cta(const WsKernel *kernel, uint64_t number, GError **error) {
  const WsRecording *recording = &((const RecordedKernel *)kernel)->recording;
  guint first = first_segment_from(recording->segments, number);
  OpenCta *cta = g_malloc0(sizeof *cta + ws_launch_warps(&kernel->launch) * sizeof(Cursor));
  cta->segment_count = first_segment_from(recording->segments, number + 1) - first;
  cta->segments = g_new0(OpenSegment, cta->segment_count);
  for (uint32_t i = 0; i < cta->segment_count; i++) {
    const WsSegment *segment = &g_array_index(recording->segments, WsSegment, first + i);
    if (!open_segment(recording->spool, segment, &cta->segments[i], error)) {
      close_cta(kernel, cta);
      return NULL;
    }
  }
  return cta;
}

static const WsPiece *next_piece(const OpenCta *cta, Cursor *cursor, uint32_t warp) {
  for (; cursor->segment < cta->segment_count; cursor->segment++, cursor->piece = 0) {
    const OpenSegment *open = &cta->segments[cursor->segment];
    while (cursor->piece < open->segment->piece_count && open->pieces[cursor->piece].warp <= warp)
      if (open->pieces[cursor->piece++].warp == warp)
        return &open->pieces[cursor->piece - 1];
  }
  return NULL;
}

static void reserve(Cursor *cursor, size_t words) {
  if (words > cursor->capacity) {
    cursor->capacity = words + words / 4;
    cursor->words = g_renew(uint32_t, cursor->words, cursor->capacity);
  }
}

/* Rewrites the chunk for the sorted table, splitting runs whose instructions are no longer neighbours. */
static void move_indices(const Move *moves, Cursor *cursor, WsChunk *chunk) {
  size_t count = 0;
  for (const uint32_t *in = chunk->words, *end = in + chunk->count; in < end;) {
    WsRecord record;
    in = ws_record_read(in, &record);
    while (record.count) {
      WsRecord part = record;
      part.index = moves[record.index].index;
      part.count = MIN(record.count, moves[record.index].run);
      reserve(cursor, count + (size_t)(end - in) + WS_MAX_RECORD_HEADER_WORDS + part.payload_words);
      count = (size_t)(ws_record_write(cursor->words + count, &part) - cursor->words);
      record = (WsRecord){record.index + part.count, record.count - part.count, record.mask, 0, NULL};
    }
  }
  *chunk = (WsChunk){cursor->words, count};
}

static gboolean next_chunk(const WsKernel *kernel, void *state, uint32_t warp, WsChunk *chunk,
                           GError **error) {
  const RecordedKernel *recorded = (const RecordedKernel *)kernel;
  OpenCta *cta = state;
  Cursor *cursor = &cta->cursors[warp];
  const WsPiece *piece = next_piece(cta, cursor, warp);
  *chunk = (WsChunk){NULL, piece ? piece->words : 0};
  if (!piece)
    return TRUE;
  const OpenSegment *open = &cta->segments[cursor->segment];
  if (open->tails && piece->offset >= open->segment->offset) {
    chunk->words = open->tails + (piece->offset - open->segment->offset) / sizeof(uint32_t);
  } else {
    if (!cta->unsorted && recorded->moves)
      cta->unsorted = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    reserve(cursor, piece->words);
    void *words =
        recorded->moves ? (void *)g_array_set_size(cta->unsorted, piece->words)->data : cursor->words;
    if (!ws_spool_read(recorded->recording.spool, piece->offset, words, piece->words * sizeof(uint32_t),
                       error))
      return FALSE;
    chunk->words = words;
  }
  if (recorded->moves)
    move_indices(recorded->moves, cursor, chunk);
  return TRUE;
}

static void free_kernel(WsKernel *kernel) {
  RecordedKernel *recorded = (RecordedKernel *)kernel;
  ws_recording_clear(&recorded->recording);
  g_free(recorded->moves);
  g_free(recorded);
}

static int compare_segments(const void *a, const void *b) {
  const WsSegment *first = a, *second = b;
  int order = ws_compare_uint64(&first->cta, &second->cta);
  return order ? order : ws_compare_uint64(&first->offset, &second->offset);
}

static Move *sort_instructions(GArray *instructions) {
  guint count = instructions->len;
  g_autofree uint64_t *order = g_new(uint64_t, count + 1);
  bool sorted = true;
  for (guint i = 0; i < count; i++) {
    order[i] = (uint64_t)g_array_index(instructions, WsInstruction, i).pc << 32 | i;
    sorted &= i == 0 || order[i] > order[i - 1];
  }
  if (sorted)
    return NULL;
  qsort(order, count, sizeof *order, ws_compare_uint64);
  g_autoptr(GArray) before = g_array_copy(instructions);
  Move *moves = g_new0(Move, count);
  for (guint i = 0; i < count; i++) {
    g_array_index(instructions, WsInstruction, i) = g_array_index(before, WsInstruction, (uint32_t)order[i]);
    moves[(uint32_t)order[i]].index = i;
  }
  for (guint i = count; i-- > 0;)
    moves[i].run = i + 1 < count && moves[i + 1].index == moves[i].index + 1 ? moves[i + 1].run + 1 : 1;
  return moves;
}

static uint64_t hash_code(const WsRecording *recording) {
  /* Launches of one function run different parts of it, so its name says more than the table does. */
  const char *name = recording->launch.name;
  return ws_hash_bytes(recording->launch.arch, name, strlen(name));
}

static uint64_t hash_content(const WsRecording *recording) {
  uint64_t hash = ws_hash_word(hash_code(recording), recording->stream_hash);
  for (guint i = 0; i < recording->instructions->len; i++) {
    const WsInstruction *instruction = &g_array_index(recording->instructions, WsInstruction, i);
    hash = ws_hash_bytes(hash + instruction->pc, instruction->text, strlen(instruction->text));
    hash = ws_hash_bytes(hash, &instruction->control, sizeof instruction->control);
  }
  return ws_hash_bytes(hash, recording->patterns->data, recording->patterns->len * sizeof(WsLanePattern)) | 1;
}

WsKernel *ws_recording_to_kernel(WsRecording *recording, uint64_t cta_count) {
  static const WsKernelOps ops = {open_cta, next_chunk, close_cta, free_kernel};
  RecordedKernel *recorded = g_new(RecordedKernel, 1);
  recorded->moves = sort_instructions(recording->instructions);
  g_array_sort(recording->segments, compare_segments);
  ws_sort_unique(recording->awaited);
  recorded->kernel = (WsKernel){.ops = &ops,
                                .launch = recording->launch,
                                .cta_count = cta_count,
                                .instructions = (void *)recording->instructions->data,
                                .instruction_count = recording->instructions->len,
                                .patterns = (void *)recording->patterns->data,
                                .pattern_count = recording->patterns->len,
                                .awaited = (void *)recording->awaited->data,
                                .awaited_count = recording->awaited->len,
                                .warp_instructions = recording->warp_instructions,
                                .code_hash = hash_code(recording),
                                .content_hash = hash_content(recording),
                                .warnings = recording->warnings};
  g_atomic_ref_count_init(&recorded->kernel.references);
  recorded->recording = *recording;
  *recording = (WsRecording){0};
  return &recorded->kernel;
}
