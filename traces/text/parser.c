#include "traces/text/parser.h"

#include "base/error.h"
#include "traces/check.h"
#include "traces/text/payloads.h"

#define MARKER "0000 ffffffff 0 REPLAY_"
#define MASK_DIGITS 8
#define MAX_COLUMNS 14

static WsTextParser parser_for(const WsTextHeader *header, WsRecorder *recorder, uint32_t max_instructions) {
  return (WsTextParser){.header = header,
                        .recorder = recorder,
                        .code = ws_code_table_new(recorder, max_instructions),
                        .payload = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                        .columns = -1,
                        .cluster = {1, 1, 1},
                        .rank = WS_RANK_UNSTATED};
}

gboolean ws_text_parser_init(WsTextParser *parser, const WsTextHeader *header, GError **error) {
  WsRecorder *recorder = ws_recorder_new(&header->launch, error);
  if (recorder)
    *parser = parser_for(header, recorder, WS_MAX_TEXT_INSTRUCTIONS);
  return recorder != NULL;
}

WsTextParser ws_text_parser_fork(const WsTextParser *parser, uint32_t max_instructions) {
  WsTextParser fork = parser_for(parser->header, ws_recorder_fork(parser->recorder), max_instructions);
  fork.columns = parser->columns;
  fork.has_source_lines = parser->has_source_lines;
  return fork;
}

gboolean ws_text_parser_join(WsTextParser *parser, WsTextParser *fork, GError **error) {
  g_autoptr(GArray) indices = ws_code_table_merge(parser->code, fork->code, error);
  if (!indices)
    return FALSE;
  ws_recorder_join(parser->recorder, g_steal_pointer(&fork->recorder), indices);
  ws_text_note_cluster_place(parser, (WsDim3){fork->cluster.x - 1, fork->cluster.y - 1, fork->cluster.z - 1});
  parser->lost |= fork->lost;
  parser->has_global_access |= fork->has_global_access;
  parser->has_address |= fork->has_address;
  parser->ranks |= fork->ranks;
  parser->exited_threads += fork->exited_threads;
  return TRUE;
}

void ws_text_parser_clear(WsTextParser *parser) {
  g_clear_pointer(&parser->code, ws_code_table_free);
  g_clear_pointer(&parser->recorder, ws_recorder_free);
  g_clear_pointer(&parser->payload, g_array_unref);
  g_free(parser->steps);
}

gboolean ws_text_find_columns(WsTextParser *parser, WsFields fields, GError **error) {
  /* The header does not always say which columns there are, so count up to the mask. */
  for (int before = -1; before <= MAX_COLUMNS && *fields.at; before++) {
    if (ws_field_skip(&fields) == MASK_DIGITS && before >= 0 && fields.at[0] && ws_ends_field(fields.at[1])) {
      parser->columns = before;
      /* Block and warp are 4 columns, the cluster 7, and the SM 2. */
      parser->has_source_lines = before % 2 == (before < 11);
      return TRUE;
    }
  }
  return ws_fail(error, WS_ERROR_INPUT,
                 "expected an instruction: a pc, a mask of 8 hex digits, registers and an opcode");
}

void ws_text_end_warp(WsTextWarp *warp) {
  if (warp->held)
    ws_record(warp->recorder, warp->held->index, warp->held_mask, warp->held_words, warp->held_count);
  warp->held = NULL;
}

static gboolean fail_fields(const WsCodeEntry *entry, uint32_t mask, GError **error) {
  return ws_fail(error, WS_ERROR_INPUT,
                 "the fields after %s (%d active lanes) are cut short or malformed; make the trace again",
                 entry->listed.opcode, __builtin_popcount(mask));
}

/* An instruction's first line is read to its end; after that, only what changes. */
static void read_immediates(WsCodeEntry *entry, WsFields *fields) {
  entry->has_immediates = true;
  WsFields rest = *fields;
  if (ws_field_number(&rest) == 0 && (entry->op < WS_OP_TMA_LOAD || entry->op > WS_OP_TMA_PREFETCH))
    for (int i = 0; i < 2 && ws_field_is_number(&rest); i++)
      entry->immediates[i] = (int64_t)ws_field_number(&rest);
  entry->listed.immediate = entry->immediates[0];
  fields->bad |= rest.bad;
}

static void record_access(WsTextParser *parser, WsTextWarp *warp, WsCodeEntry *entry, uint32_t mask,
                          WsFields *fields) {
  uint32_t words[2 * WS_MAX_ACCESS_WORDS];
  bool addressed = ws_field_number(fields) && mask;
  uint32_t count = addressed ? ws_text_read_access(parser, entry->space, mask, fields, words) : 0;
  if (entry->op != WS_OP_ASYNC_COPY) {
    ws_record(warp->recorder, entry->index, mask, words, count);
  } else if (!warp->held) {
    warp->held = entry;
    warp->held_mask = mask;
    warp->held_count = count;
    memcpy(warp->held_words, words, count * sizeof *words);
  } else {
    /* The first of two lines had the shared address, which was read as a global one. */
    if (count && warp->held_count && mask == warp->held_mask) {
      WsAccess *shared = memcpy(words + count, warp->held_words, warp->held_count * sizeof *words);
      shared->kind = ws_access_form(shared) | WS_SPACE_SHARED << 8;
      shared->base = ws_address_of(ws_address_get(shared->base) % (1U << WS_RANK_SHIFT));
      count += warp->held_count;
    }
    ws_record(warp->recorder, entry->index, mask, words, count);
    warp->held = NULL;
  }
}

static void record_with_fields(WsTextParser *parser, WsTextWarp *warp, WsCodeEntry *entry, uint32_t mask,
                               WsFields *fields) {
  if (entry->op >= WS_OP_LOAD && entry->op <= WS_OP_ASYNC_COPY) {
    record_access(parser, warp, entry, mask, fields);
    return;
  }
  if (mask)
    ws_text_read_synchronisation(parser, warp, entry, mask, fields);
  ws_record(warp->recorder, entry->index, mask, parser->payload->data, parser->payload->len);
}

static void remember_line(WsTextWarp *warp, WsCodeEntry *entry, uint32_t mask, const char *text,
                          size_t length) {
  if (warp->previous)
    warp->previous->follower = entry;
  warp->previous = entry;
  if (!entry->has_fields && entry->op != WS_OP_EXIT && length <= sizeof entry->line) {
    entry->line_length = (uint32_t)length;
    entry->line_mask = mask;
    memcpy(entry->line, text, length);
  }
}

static G_GNUC_NO_INLINE gboolean parse_fields(WsTextParser *parser, WsTextWarp *warp, WsFields *fields,
                                              int taken, GError **error) {
  const char *text = fields->at;
  if (ws_fields_start_with(fields, MARKER, strlen(MARKER))) {
    warp->in_spin_loop = fields->at[strlen(MARKER)] == 'S';
    return TRUE;
  }
  if (G_UNLIKELY(parser->columns < 0) && !ws_text_find_columns(parser, *fields, error))
    return FALSE;
  uint64_t column = 0;
  for (int i = taken; i < parser->columns; i++)
    column = ws_field_number(fields);
  uint64_t pc = ws_field_hex(fields), wide_mask = WS_ALL_LANES;
  if (ws_fields_start_with(fields, "ffffffff ", MASK_DIGITS + 1))
    ws_fields_advance(fields, fields->at + MASK_DIGITS);
  else
    wide_mask = ws_field_hex(fields);
  if (fields->bad || (pc | wide_mask) > G_MAXUINT32)
    return ws_fail(error, WS_ERROR_INPUT,
                   "expected a pc and a mask in hex after %d numbers, as in the lines before",
                   parser->columns);
  uint32_t mask = (uint32_t)wide_mask;
  WsCodeEntry *entry = ws_code_table_find(parser->code, (uint32_t)pc, fields, error);
  if (!entry)
    return FALSE;
  if (G_UNLIKELY(!entry->has_immediates)) {
    entry->source_line = parser->has_source_lines ? (uint32_t)column : 0;
    parser->lost |= entry->op >= WS_OP_TC_MMA && entry->op <= WS_OP_TMEM_ALLOC ? WS_LOST_TCGEN05 : 0;
    read_immediates(entry, fields);
  }
  remember_line(warp, entry, mask, text, (size_t)(fields->end - text));
  entry->executions++;
  entry->listed.ever_off |= !mask;
  if (entry->op == WS_OP_EXIT)
    parser->exited_threads += (unsigned)__builtin_popcount(mask);
  if (warp->held && warp->held != entry)
    ws_text_end_warp(warp);
  if (entry->has_fields) {
    record_with_fields(parser, warp, entry, mask, fields);
  } else {
    fields->bad |= !ws_field_is_number(fields);
    ws_record(warp->recorder, entry->index, mask, NULL, 0);
  }
  return !fields->bad || fail_fields(entry, mask, error);
}

/* Most lines are, letter for letter, what came after the previous instruction the last time. Returns that
 * instruction, if the `length` bytes of `text` start with its line. */
static inline WsCodeEntry *expected_entry(const WsTextWarp *warp, const char *text, size_t length) {
  WsCodeEntry *entry = warp->previous ? warp->previous->follower : NULL;
  return entry && !warp->held && entry->line_length && entry->line_length <= length &&
                 memcmp(entry->line, text, entry->line_length) == 0
             ? entry
             : NULL;
}

static inline void record_again(WsTextWarp *warp, WsCodeEntry *entry) {
  warp->previous = entry;
  entry->executions++;
  ws_record(warp->recorder, entry->index, entry->line_mask, NULL, 0);
}

gboolean ws_text_parse_line(WsTextParser *parser, WsTextWarp *warp, WsFields *fields, int taken,
                            GError **error) {
  WsCodeEntry *entry = expected_entry(warp, fields->at, (size_t)(fields->end - fields->at));
  if (!entry || entry->line_length != fields->end - fields->at)
    return parse_fields(parser, warp, fields, taken, error);
  record_again(warp, entry);
  return TRUE;
}

uint64_t ws_text_take_expected_lines(WsTextWarp *warp, WsLines *lines, uint64_t most) {
  uint64_t taken = 0;
  char *at = lines->at;
  for (WsCodeEntry *entry; taken < most && (entry = expected_entry(warp, at, (size_t)(lines->end - at)));
       taken++) {
    char *end = at + entry->line_length;
    while (*end != lines->line_end && ws_is_blank(*end))
      end++;
    if (*end != lines->line_end)
      break;
    record_again(warp, entry);
    at = end + 1;
  }
  lines->at = at;
  lines->number += taken;
  return taken;
}
