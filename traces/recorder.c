#include "traces/recorder.h"

#include "base/error.h"
#include "base/hash.h"
#include "traces/check.h"
#include "traces/recording.h"

#define CHUNK_WORDS 1024
#define MAX_PATTERNS 1024
#define PATTERN_SLOTS 4096

typedef struct {
  uint64_t number;
  WsWarpRecorder warps[];
} RecordingCta;

/* A set of lane offsets becomes a pattern the second time that it is seen. */
typedef struct {
  uint32_t hash;
  uint32_t pattern; /* its index plus one, or 0 */
} PatternSlot;

struct WsRecorder {
  WsRecording recording;
  GHashTable *open_ctas; /* &number to RecordingCta */
  RecordingCta *latest;
  GArray *tails, *table; /* scratch for the segment being written: its words and its WsPiece */
  PatternSlot *pattern_slots;
  GHashTable
      *pattern_places; /* for joining forks: from the first `placed_patterns` to their index plus one */
  uint32_t placed_patterns;
  uint32_t warps;
};

static const char *keep_string(WsRecorder *recorder, const char *text) {
  return text ? g_string_chunk_insert_const(recorder->recording.strings, text) : NULL;
}

static void clear_fork_tables(void *data) {
  WsForkTables *tables = data;
  g_clear_pointer(&tables->instructions, g_array_unref);
  g_array_unref(tables->patterns);
}

WsRecorder *ws_recorder_new(const WsLaunch *launch, GError **error) {
  WsDim3 block = launch->block;
  if (MAX(block.x, MAX(block.y, block.z)) > WS_MAX_BLOCK_THREADS ||
      ws_dim3_volume(block) - 1 >= WS_MAX_BLOCK_THREADS) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s: a block of (%u,%u,%u) is not within 1 to %u threads",
                launch->origin ? launch->origin : launch->name, block.x, block.y, block.z,
                WS_MAX_BLOCK_THREADS);
    return NULL;
  }
  WsRecorder *recorder = g_new0(WsRecorder, 1);
  recorder->recording = (WsRecording){.launch = *launch,
                                      .strings = g_string_chunk_new(4096),
                                      .spool = ws_spool_new(),
                                      .segments = g_array_new(FALSE, FALSE, sizeof(WsSegment)),
                                      .instructions = g_array_new(FALSE, FALSE, sizeof(WsInstruction)),
                                      .patterns = g_array_new(FALSE, FALSE, sizeof(WsLanePattern)),
                                      .awaited = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                      .forks = g_array_new(FALSE, FALSE, sizeof(WsForkTables)),
                                      .warnings = ws_warnings_new()};
  g_array_set_clear_func(recorder->recording.forks, clear_fork_tables);
  recorder->recording.launch.name = keep_string(recorder, launch->name ? launch->name : "");
  recorder->recording.launch.origin = keep_string(recorder, launch->origin);
  recorder->open_ctas = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
  recorder->tails = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  recorder->table = g_array_new(FALSE, FALSE, sizeof(WsPiece));
  recorder->warps = ws_launch_warps(launch);
  return recorder;
}

void ws_recorder_free(WsRecorder *recorder) {
  if (!recorder)
    return;
  ws_recorder_close_all(recorder);
  ws_recording_clear(&recorder->recording);
  g_hash_table_unref(recorder->open_ctas);
  g_array_unref(recorder->tails);
  g_array_unref(recorder->table);
  g_free(recorder->pattern_slots);
  g_clear_pointer(&recorder->pattern_places, g_hash_table_unref);
  g_free(recorder);
}

uint32_t ws_recorder_add_instruction(WsRecorder *recorder, const WsInstruction *instruction) {
  uint32_t index = recorder->recording.instructions->len;
  g_array_set_size(recorder->recording.instructions, index + 1);
  ws_recorder_set_instruction(recorder, index, instruction);
  return index;
}

void ws_recorder_set_instruction(WsRecorder *recorder, uint32_t index, const WsInstruction *instruction) {
  WsInstruction *kept = &g_array_index(recorder->recording.instructions, WsInstruction, index);
  *kept = *instruction;
  kept->text = keep_string(recorder, instruction->text ? instruction->text : "");
  kept->source_file = keep_string(recorder, instruction->source_file);
  kept->inlined_at = keep_string(recorder, instruction->inlined_at);
}

WsLaunch *ws_recorder_launch(WsRecorder *recorder) {
  return &recorder->recording.launch;
}

WsWarnings *ws_recorder_warnings(WsRecorder *recorder) {
  return recorder->recording.warnings;
}

void ws_recorder_set_sample(WsRecorder *recorder, const WsCtaRange *ranges, uint32_t count,
                            uint64_t launch_instructions) {
  recorder->recording.sample = g_memdup2(ranges, count * sizeof *ranges);
  recorder->recording.sample_ranges = count;
  recorder->recording.launch_instructions = launch_instructions;
}

WsWarpRecorder *ws_recorder_warp(WsRecorder *recorder, uint64_t cta, uint32_t warp) {
  g_assert(warp < recorder->warps);
  if (!recorder->latest || recorder->latest->number != cta)
    recorder->latest = g_hash_table_lookup(recorder->open_ctas, &cta);
  if (!recorder->latest) {
    RecordingCta *open = g_malloc(sizeof *open + recorder->warps * sizeof(WsWarpRecorder));
    open->number = cta;
    for (uint32_t i = 0; i < recorder->warps; i++)
      open->warps[i] = (WsWarpRecorder){.recorder = recorder, .number = i};
    g_hash_table_insert(recorder->open_ctas, &open->number, open);
    recorder->latest = open;
  }
  return &recorder->latest->warps[warp];
}

static void spool_piece(WsWarpRecorder *warp) {
  size_t bytes = warp->count * sizeof(uint32_t);
  WsPiece piece = {ws_spool_append(warp->recorder->recording.spool, warp->words, bytes), warp->number,
                   warp->count};
  if (!warp->pieces)
    warp->pieces = g_array_new(FALSE, FALSE, sizeof(WsPiece));
  g_array_append_val(warp->pieces, piece);
  warp->hash = ws_hash_bytes(warp->hash, warp->words, bytes);
  warp->count = 0;
}

/* Adds the warp to the segment being written, and frees its buffers. */
static void close_warp(WsWarpRecorder *warp, uint64_t cta) {
  WsRecorder *recorder = warp->recorder;
  recorder->recording.warp_instructions += warp->instructions;
  if (warp->pieces) {
    g_array_append_vals(recorder->table, warp->pieces->data, warp->pieces->len);
    g_array_unref(warp->pieces);
  }
  if (warp->count) {
    WsPiece tail = {WS_PIECE_IN_TAILS | recorder->tails->len * sizeof(uint32_t), warp->number, warp->count};
    g_array_append_val(recorder->table, tail);
    g_array_append_vals(recorder->tails, warp->words, warp->count);
    uint64_t hash = ws_hash_bytes(warp->hash, warp->words, warp->count * sizeof(uint32_t));
    /* A sum, so that the order in which CTAs close does not matter. */
    recorder->recording.stream_hash += ws_hash_word(ws_hash_word(hash, cta), warp->number);
  }
  g_free(warp->words);
}

static gboolean write_segment(void *key G_GNUC_UNUSED, void *value, void *data) {
  RecordingCta *cta = value;
  WsRecorder *recorder = data;
  GArray *words = g_array_set_size(recorder->tails, 0), *table = g_array_set_size(recorder->table, 0);
  for (uint32_t warp = 0; warp < recorder->warps; warp++)
    close_warp(&cta->warps[warp], cta->number);
  if (table->len) {
    WsSegment segment = {.cta = cta->number, .tail_words = words->len, .piece_count = table->len};
    /* In one append, as forks write to the same spool. */
    g_array_append_vals(words, table->data, table->len * (sizeof(WsPiece) / sizeof(uint32_t)));
    segment.offset = ws_spool_append(recorder->recording.spool, words->data, words->len * sizeof(uint32_t));
    g_array_append_val(recorder->recording.segments, segment);
  }
  recorder->latest = NULL;
  return TRUE;
}

void ws_recorder_close_cta(WsRecorder *recorder, uint64_t cta) {
  RecordingCta *open = g_hash_table_lookup(recorder->open_ctas, &cta);
  if (open) {
    write_segment(NULL, open, recorder);
    g_hash_table_remove(recorder->open_ctas, &cta);
  }
}

void ws_recorder_close_all(WsRecorder *recorder) {
  g_hash_table_foreach_remove(recorder->open_ctas, write_segment, recorder);
}

void ws_recorder_renumber(WsRecorder *recorder, uint64_t (*renumber)(uint64_t cta, void *data), void *data) {
  ws_recorder_close_all(recorder);
  GArray *segments = recorder->recording.segments;
  for (guint i = 0; i < segments->len; i++)
    g_array_index(segments, WsSegment, i).cta = renumber(g_array_index(segments, WsSegment, i).cta, data);
}

static void make_room(WsWarpRecorder *warp, uint32_t words) {
  if (warp->count && warp->count + words > CHUNK_WORDS)
    spool_piece(warp);
  if (warp->count + words > warp->capacity) {
    warp->capacity = MAX(warp->count + words, CLAMP(4 * warp->capacity, 64, CHUNK_WORDS));
    warp->words = g_renew(uint32_t, warp->words, warp->capacity);
  }
}

static void note_await(WsRecording *recording, const WsRecord *record) {
  WsOp op = g_array_index(recording->instructions, WsInstruction, record->index).op;
  if (op != WS_OP_LOAD && op != WS_OP_ATOMIC)
    return;
  uint32_t access_words = ws_access_words((const WsAccess *)record->payload, record->mask);
  if (record->payload_words > access_words) {
    uint64_t sector = ws_address_get(((const WsAwait *)(record->payload + access_words))->sector);
    g_array_append_val(recording->awaited, sector);
  }
}

void ws_record_apart(WsWarpRecorder *warp, uint32_t index, uint32_t mask, const void *payload,
                     uint32_t payload_words) {
  WsRecord record = {index & (WS_MAX_INSTRUCTIONS - 1), 1, mask, payload_words, payload};
  if (payload_words)
    note_await(&warp->recorder->recording, &record);
  if (warp->count + WS_MAX_RECORD_HEADER_WORDS + payload_words > warp->capacity)
    make_room(warp, WS_MAX_RECORD_HEADER_WORDS + payload_words);
  warp->run_header = warp->count;
  warp->run_index = index + 1;
  warp->run_mask = mask;
  warp->run_room = WS_MAX_RUN - 1;
  warp->count = (uint32_t)(ws_record_write(warp->words + warp->count, &record) - warp->words);
}

static bool fits_word(int64_t value) {
  return value == (int32_t)value;
}

/* Returns the pattern's index plus one, or 0 if it is not (yet) worth a place in the table. */
static uint32_t find_pattern(WsRecorder *recorder, const WsLanePattern *pattern) {
  GArray *patterns = recorder->recording.patterns;
  if (!recorder->pattern_slots)
    recorder->pattern_slots = g_new0(PatternSlot, PATTERN_SLOTS);
  uint64_t hash = ws_hash_bytes(0, pattern, sizeof *pattern);
  for (unsigned probe = 0; probe < 4; probe++) {
    PatternSlot *slot = &recorder->pattern_slots[(hash + probe) % PATTERN_SLOTS];
    if (slot->pattern) {
      if (memcmp(&g_array_index(patterns, WsLanePattern, slot->pattern - 1), pattern, sizeof *pattern) == 0)
        return slot->pattern;
      continue;
    }
    if (slot->hash == hash >> 32 && patterns->len < MAX_PATTERNS)
      slot->pattern = g_array_append_vals(patterns, pattern, 1)->len;
    slot->hash = (uint32_t)(hash >> 32);
    return slot->pattern;
  }
  return 0;
}

uint32_t ws_recorder_encode_access(WsRecorder *recorder, WsSpace space, uint32_t mask,
                                   const uint64_t addresses[WS_LANES], uint32_t *words) {
  int first = __builtin_ctz(mask), second = mask & (mask - 1) ? __builtin_ctz(mask & (mask - 1)) : first;
  uint64_t base = addresses[first];
  int64_t stride = second > first ? (int64_t)(addresses[second] - base) / (second - first) : 0;
  uint64_t unstrided = !fits_word(stride), far = 0, step = (uint64_t)stride;
  WsLanePattern pattern = {0};
  for (uint32_t rest = mask; rest; rest &= rest - 1) {
    int lane = __builtin_ctz(rest);
    int64_t offset = (int64_t)(addresses[lane] - base);
    unstrided |= (uint64_t)offset ^ step * (uint64_t)(lane - first);
    far |= ((uint64_t)offset + 0x80000000U) >> 32;
    pattern.offsets[lane] = (int32_t)offset;
  }
  bool strided = !unstrided, near = !far;
  WsAccess *access = (WsAccess *)words;
  uint32_t *list = (uint32_t *)(access + 1);
  uint32_t found = strided || !near ? 0 : find_pattern(recorder, &pattern);
  WsAccessForm form = strided ? WS_FORM_STRIDE
                      : found ? WS_FORM_PATTERN
                      : near  ? WS_FORM_OFFSETS
                              : WS_FORM_LIST;
  *access = (WsAccess){form | (uint32_t)space << 8,
                       strided ? (uint32_t)stride
                       : found ? found - 1
                               : 0,
                       ws_address_of(strided ? base - (uint64_t)(stride * first) : base)};
  for (uint32_t rest = strided || found ? 0 : mask; rest; rest &= rest - 1) {
    int lane = __builtin_ctz(rest);
    *list++ = near ? (uint32_t)pattern.offsets[lane] : (uint32_t)addresses[lane];
    if (!near)
      *list++ = (uint32_t)(addresses[lane] >> 32);
  }
  return (uint32_t)(list - words);
}

WsRecorder *ws_recorder_fork(const WsRecorder *recorder) {
  WsRecorder *fork = ws_recorder_new(&recorder->recording.launch, NULL);
  ws_spool_unref(fork->recording.spool);
  fork->recording.spool = ws_spool_ref(recorder->recording.spool);
  return fork;
}

WsRecorder *ws_recorder_fork_code(const WsRecorder *recorder) {
  WsRecorder *fork = ws_recorder_fork(recorder);
  g_array_unref(fork->recording.instructions);
  fork->recording.instructions = g_array_ref(recorder->recording.instructions);
  return fork;
}

/* Adds those of `others` that are new, and returns the place of each. */
static GArray *merge_patterns(WsRecorder *recorder, const GArray *others) {
  GArray *patterns = recorder->recording.patterns, *places = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  if (!recorder->pattern_places)
    recorder->pattern_places =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
  for (guint i = 0; i < others->len; i++) {
    while (recorder->placed_patterns < patterns->len) {
      GBytes *key = g_bytes_new(&g_array_index(patterns, WsLanePattern, recorder->placed_patterns),
                                sizeof(WsLanePattern));
      g_hash_table_insert(recorder->pattern_places, key, GUINT_TO_POINTER(++recorder->placed_patterns));
    }
    const WsLanePattern *pattern = &g_array_index(others, WsLanePattern, i);
    g_autoptr(GBytes) key = g_bytes_new_static(pattern, sizeof *pattern);
    uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(recorder->pattern_places, key));
    place = (place ? place : g_array_append_vals(patterns, pattern, 1)->len) - 1;
    g_array_append_val(places, place);
  }
  return places;
}

static uint64_t hash_places(uint64_t hash, const GArray *places) {
  return places ? ws_hash_bytes(hash, places->data, places->len * sizeof(uint32_t)) : hash;
}

void ws_recorder_join(WsRecorder *recorder, WsRecorder *fork, GArray *indices) {
  WsRecording *into = &recorder->recording;
  const WsRecording *from = &fork->recording;
  ws_recorder_close_all(fork);
  WsForkTables tables = {indices ? g_array_ref(indices) : NULL, merge_patterns(recorder, from->patterns)};
  g_array_append_val(into->forks, tables);
  for (guint i = 0; i < from->segments->len; i++)
    g_array_index(from->segments, WsSegment, i).fork = into->forks->len;
  g_array_append_vals(into->segments, from->segments->data, from->segments->len);
  g_array_append_vals(into->awaited, from->awaited->data, from->awaited->len);
  into->warp_instructions += from->warp_instructions;
  into->stream_hash += hash_places(hash_places(from->stream_hash, tables.instructions), tables.patterns);
  ws_warnings_merge(into->warnings, from->warnings);
  ws_recorder_free(fork);
}

gboolean ws_recorder_check(const WsRecorder *recorder, GError **error) {
  if (recorder->recording.instructions->len > WS_MAX_INSTRUCTIONS)
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "%s has more than the limit of %u static instructions",
                   recorder->recording.launch.name, WS_MAX_INSTRUCTIONS);
  return ws_spool_check(recorder->recording.spool, error);
}

WsKernel *ws_recorder_finish(WsRecorder *recorder, uint64_t cta_count, GError **error) {
  ws_recorder_close_all(recorder);
  WsKernel *kernel =
      ws_recorder_check(recorder, error) ? ws_recording_to_kernel(&recorder->recording, cta_count) : NULL;
  ws_recorder_free(recorder);
  return kernel;
}
