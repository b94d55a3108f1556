#include "traces/recording.h"

#include "base/hash.h"
#include "base/sort.h"

/* A recorded index's place in the kernel's table, and how many from there on are still neighbours. */
typedef struct {
  uint32_t index, run;
} TableMove;

/* From the tables that a segment was recorded with to the kernel's. */
typedef struct {
  TableMove *moves;         /* NULL if no instruction has moved */
  const uint32_t *patterns; /* NULL if none has moved */
} Translation;

typedef struct {
  WsKernel kernel;
  WsRecording recording;
  Translation translations[]; /* by a segment's `fork` */
} RecordedKernel;

typedef struct {
  uint32_t segment, piece; /* the next to look at */
  uint32_t *words;
  size_t capacity;
} PieceCursor;

typedef struct {
  const WsSegment *segment;
  uint32_t *tails; /* NULL in a large segment, whose tails are read as they are needed */
  WsPiece *pieces;
} OpenSegment;

typedef struct {
  OpenSegment *segments;
  uint32_t segment_count;
  GArray *untranslated; /* scratch */
  PieceCursor cursors[];
} ReplayedCta;

#define PRELOADED_TAIL_WORDS 8192

void ws_recording_clear(WsRecording *recording) {
  g_clear_pointer(&recording->strings, g_string_chunk_free);
  g_clear_pointer(&recording->spool, ws_spool_unref);
  g_clear_pointer(&recording->segments, g_array_unref);
  g_clear_pointer(&recording->instructions, g_array_unref);
  g_clear_pointer(&recording->patterns, g_array_unref);
  g_clear_pointer(&recording->awaited, g_array_unref);
  g_clear_pointer(&recording->forks, g_array_unref);
  g_clear_pointer(&recording->sample, g_free);
  g_clear_pointer(&recording->warnings, ws_warnings_free);
}

static void close_cta(const WsKernel *kernel, void *state) {
  ReplayedCta *cta = state;
  for (uint32_t warp = 0; warp < ws_launch_warps(&kernel->launch); warp++)
    g_free(cta->cursors[warp].words);
  for (uint32_t i = 0; i < cta->segment_count; i++) {
    g_free(cta->segments[i].tails);
    g_free(cta->segments[i].pieces);
  }
  g_clear_pointer(&cta->untranslated, g_array_unref);
  g_free(cta->segments);
  g_free(cta);
}

static guint first_segment_from(const GArray *segments, uint64_t cta) {
  /* Most often each CTA has one. */
  const WsSegment *all = (const void *)segments->data;
  if (cta > 0 && cta < segments->len && all[cta].cta >= cta && all[cta - 1].cta < cta)
    return (guint)cta;
  guint low = 0, high = segments->len;
  while (low < high) {
    guint middle = low + (high - low) / 2;
    if (all[middle].cta < cta)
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
  ReplayedCta *cta = g_malloc0(sizeof *cta + ws_launch_warps(&kernel->launch) * sizeof(PieceCursor));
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

static const WsPiece *next_piece(const ReplayedCta *cta, PieceCursor *cursor, uint32_t warp) {
  for (; cursor->segment < cta->segment_count; cursor->segment++, cursor->piece = 0) {
    const OpenSegment *open = &cta->segments[cursor->segment];
    while (cursor->piece < open->segment->piece_count && open->pieces[cursor->piece].warp <= warp)
      if (open->pieces[cursor->piece++].warp == warp)
        return &open->pieces[cursor->piece - 1];
  }
  return NULL;
}

static void reserve(PieceCursor *cursor, size_t words) {
  if (words > cursor->capacity) {
    cursor->capacity = words + words / 4;
    cursor->words = g_renew(uint32_t, cursor->words, cursor->capacity);
  }
}

static void move_patterns(const uint32_t *patterns, WsOp op, uint32_t mask, uint32_t *payload,
                          const uint32_t *end) {
  for (unsigned left = ws_op_accesses(op); left && payload < end; left--) {
    WsAccess *access = (WsAccess *)payload;
    if (ws_access_form(access) == WS_FORM_PATTERN)
      access->parameter = patterns[access->parameter];
    payload += ws_access_words(access, mask);
  }
}

/* Rewrites the chunk for the kernel's tables, splitting runs whose instructions are no longer neighbours. */
static void translate(const WsKernel *kernel, const Translation *translation, PieceCursor *cursor,
                      WsChunk *chunk) {
  size_t count = 0;
  for (const uint32_t *in = chunk->words, *end = in + chunk->count; in < end;) {
    WsRecord record;
    in = ws_record_read(in, &record);
    while (record.count) {
      WsRecord part = record;
      part.index = translation->moves[record.index].index;
      part.count = MIN(record.count, translation->moves[record.index].run);
      reserve(cursor, count + (size_t)(end - in) + WS_MAX_RECORD_HEADER_WORDS + part.payload_words);
      uint32_t *out = ws_record_write(cursor->words + count, &part);
      if (translation->patterns && part.payload_words)
        move_patterns(translation->patterns, kernel->instructions[part.index].op, part.mask,
                      out - part.payload_words, out);
      count = (size_t)(out - cursor->words);
      record = (WsRecord){record.index + part.count, record.count - part.count, record.mask, 0, NULL};
    }
  }
  *chunk = (WsChunk){cursor->words, count};
}

/* In place: a chunk is read once, into memory of this CTA's own. */
static void renumber_patterns(const WsKernel *kernel, const uint32_t *patterns, const WsChunk *chunk) {
  for (const uint32_t *at = chunk->words, *end = at + chunk->count; at < end;) {
    WsRecord record;
    at = ws_record_read(at, &record);
    if (record.payload)
      move_patterns(patterns, kernel->instructions[record.index].op, record.mask, (uint32_t *)record.payload,
                    at);
  }
}

static void *room_for_piece(ReplayedCta *cta, PieceCursor *cursor, bool to_translate, uint32_t words) {
  if (!to_translate) {
    reserve(cursor, words);
    return cursor->words;
  }
  if (!cta->untranslated)
    cta->untranslated = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  return g_array_set_size(cta->untranslated, words)->data;
}

static gboolean next_chunk(const WsKernel *kernel, void *state, uint32_t warp, WsChunk *chunk,
                           GError **error) {
  const RecordedKernel *recorded = (const RecordedKernel *)kernel;
  ReplayedCta *cta = state;
  PieceCursor *cursor = &cta->cursors[warp];
  const WsPiece *piece = next_piece(cta, cursor, warp);
  *chunk = (WsChunk){NULL, piece ? piece->words : 0};
  if (!piece)
    return TRUE;
  const OpenSegment *open = &cta->segments[cursor->segment];
  const Translation *translation = &recorded->translations[open->segment->fork];
  bool is_tail = piece->offset & WS_PIECE_IN_TAILS;
  uint64_t offset = piece->offset & ~WS_PIECE_IN_TAILS;
  if (is_tail && open->tails) {
    chunk->words = open->tails + offset / sizeof(uint32_t);
  } else {
    void *words = room_for_piece(cta, cursor, translation->moves, piece->words);
    if (!ws_spool_read(recorded->recording.spool, offset + (is_tail ? open->segment->offset : 0), words,
                       piece->words * sizeof(uint32_t), error))
      return FALSE;
    chunk->words = words;
  }
  if (translation->moves)
    translate(kernel, translation, cursor, chunk);
  else if (translation->patterns)
    renumber_patterns(kernel, translation->patterns, chunk);
  return TRUE;
}

static void free_kernel(WsKernel *kernel) {
  RecordedKernel *recorded = (RecordedKernel *)kernel;
  for (guint i = 0; i <= recorded->recording.forks->len; i++)
    g_free(recorded->translations[i].moves);
  ws_recording_clear(&recorded->recording);
  g_free(recorded);
}

static int compare_segments(const void *a, const void *b) {
  const WsSegment *first = a, *second = b;
  int order = ws_compare_uint64(&first->cta, &second->cta);
  return order ? order : ws_compare_uint64(&first->offset, &second->offset);
}

static bool are_in_order(const GArray *segments) {
  for (guint i = 1; i < segments->len; i++)
    if (compare_segments(&g_array_index(segments, WsSegment, i - 1), &g_array_index(segments, WsSegment, i)) >
        0)
      return false;
  return true;
}

/* Sorts by pc, and returns the new place of each entry. */
static uint32_t *sort_instructions(GArray *instructions) {
  guint count = instructions->len;
  g_autofree uint64_t *order = g_new(uint64_t, count + 1);
  bool sorted = true;
  for (guint i = 0; i < count; i++) {
    order[i] = (uint64_t)g_array_index(instructions, WsInstruction, i).pc << 32 | i;
    sorted &= i == 0 || order[i] > order[i - 1];
  }
  if (!sorted) {
    qsort(order, count, sizeof *order, ws_compare_uint64);
    g_autoptr(GArray) before = g_array_copy(instructions);
    for (guint i = 0; i < count; i++)
      g_array_index(instructions, WsInstruction, i) =
          g_array_index(before, WsInstruction, (uint32_t)order[i]);
  }
  uint32_t *places = g_new(uint32_t, count + 1);
  for (guint i = 0; i < count; i++)
    places[(uint32_t)order[i]] = i;
  return places;
}

static bool changes_nothing(const uint32_t *places, guint count) {
  for (guint i = 0; i < count; i++)
    if (places[i] != i)
      return false;
  return true;
}

/* `patterns` may be NULL. */
static Translation translation_to(const uint32_t *places, guint count, const GArray *patterns) {
  Translation translation = {0};
  if (patterns && !changes_nothing((const void *)patterns->data, patterns->len))
    translation.patterns = (const void *)patterns->data;
  if (changes_nothing(places, count))
    return translation;
  TableMove *moves = translation.moves = g_new(TableMove, count);
  for (guint i = count; i-- > 0;)
    moves[i] =
        (TableMove){places[i], i + 1 < count && places[i + 1] == places[i] + 1 ? moves[i + 1].run + 1 : 1};
  return translation;
}

static void settle_tables(WsRecording *recording, Translation *translations) {
  g_autofree uint32_t *places = sort_instructions(recording->instructions);
  translations[0] = translation_to(places, recording->instructions->len, NULL);
  for (guint i = 0; i < recording->forks->len; i++) {
    const WsForkTables *tables = &g_array_index(recording->forks, WsForkTables, i);
    if (!tables->instructions) {
      translations[i + 1] = translation_to(places, recording->instructions->len, tables->patterns);
      continue;
    }
    uint32_t *indices = (void *)tables->instructions->data;
    for (guint entry = 0; entry < tables->instructions->len; entry++)
      indices[entry] = places[indices[entry]];
    translations[i + 1] = translation_to(indices, tables->instructions->len, tables->patterns);
  }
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
  RecordedKernel *recorded = g_malloc(sizeof *recorded + (recording->forks->len + 1) * sizeof(Translation));
  settle_tables(recording, recorded->translations);
  if (!are_in_order(recording->segments))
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
                                .warnings = recording->warnings,
                                .recorded = recording->sample,
                                .recorded_ranges = recording->sample_ranges,
                                .launch_instructions = recording->launch_instructions};
  g_atomic_ref_count_init(&recorded->kernel.references);
  recorded->recording = *recording;
  *recording = (WsRecording){0};
  return &recorded->kernel;
}
