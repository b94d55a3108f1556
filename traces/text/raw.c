/* Lines as the tracer wrote them, with warps interleaved: .trace. */
#include "base/error.h"
#include "traces/text/containers.h"

/* Several times what a GPU holds at once, so that few blocks are still running when they are closed. */
#define MAX_OPEN_WARPS 32768
#define LINES_BETWEEN_CHECKS 65536 /* of the room for temporary files */
#define PLACE_COLUMNS 4
#define CLUSTER_COLUMNS 7

typedef struct {
  uint64_t number, exited_threads;
  WsTextWarp warps[];
} Block;

typedef struct {
  WsTextParser *parser;
  GHashTable *blocks; /* &number to Block */
  Block *latest;
  uint32_t warps, open_warps, idle_lines;
} Raw;

/* Forgets the block unless one of its warps is in the middle of something. */
static gboolean release_block(void *key G_GNUC_UNUSED, void *value, void *data) {
  Block *block = value;
  bool idle = true;
  for (uint32_t i = 0; i < ((const Raw *)data)->warps; i++) {
    block->warps[i].recorder = NULL;
    idle &= !block->warps[i].held && !block->warps[i].in_spin_loop;
  }
  return idle;
}

static WsTextWarp *find_warp(Raw *raw, uint64_t number, uint32_t warp) {
  if (!raw->latest || raw->latest->number != number)
    raw->latest = g_hash_table_lookup(raw->blocks, &number);
  if (!raw->latest) {
    raw->open_warps += raw->warps;
    if (raw->open_warps > MAX_OPEN_WARPS) {
      ws_recorder_close_all(raw->parser->recorder);
      g_hash_table_foreach_remove(raw->blocks, release_block, raw);
      raw->open_warps = raw->warps;
    }
    raw->latest = g_malloc0(sizeof(Block) + raw->warps * sizeof(WsTextWarp));
    raw->latest->number = number;
    g_hash_table_insert(raw->blocks, &raw->latest->number, raw->latest);
  }
  WsTextWarp *state = &raw->latest->warps[warp];
  if (!state->recorder)
    state->recorder = ws_recorder_warp(raw->parser->recorder, number, warp);
  return state;
}

/* Closing is safe even if more of its lines follow. */
static void count_exits(Raw *raw, uint64_t threads) {
  Block *block = raw->latest;
  block->exited_threads += threads;
  if (block->exited_threads < ws_dim3_volume(raw->parser->header->launch.block))
    return;
  ws_recorder_close_cta(raw->parser->recorder, block->number);
  if (release_block(NULL, block, raw)) {
    raw->open_warps -= MIN(raw->open_warps, raw->warps);
    raw->latest = NULL;
    g_hash_table_remove(raw->blocks, &block->number);
  }
}

static uint32_t read_count(WsFields *fields) {
  uint64_t value = ws_field_number(fields);
  fields->bad |= value > G_MAXUINT32;
  return (uint32_t)value;
}

static WsDim3 read_dim3(WsFields *fields) {
  WsDim3 dim;
  dim.x = read_count(fields);
  dim.y = read_count(fields);
  dim.z = read_count(fields);
  return dim;
}

static gboolean read_line(Raw *raw, const WsTextLine *line, GError **error) {
  if (line->text[0] == '#')
    return ws_text_count_idle_line(&raw->idle_lines, error);
  raw->idle_lines = 0;
  WsTextParser *parser = raw->parser;
  WsFields fields = {line->text, line->text + line->length, false};
  if (parser->columns < 0 && !ws_text_find_columns(parser, fields, error))
    return FALSE;
  WsDim3 block = read_dim3(&fields);
  uint32_t warp = read_count(&fields);
  int taken = PLACE_COLUMNS;
  if (parser->columns >= PLACE_COLUMNS + CLUSTER_COLUMNS) {
    read_dim3(&fields);
    ws_text_note_cluster_place(parser, read_dim3(&fields));
    parser->rank = read_count(&fields);
    taken += CLUSTER_COLUMNS;
  }
  if (fields.bad || parser->columns < taken || warp >= raw->warps)
    return ws_fail(error, WS_ERROR_INPUT,
                   "expected #BEGIN_TB, or a raw line: block x, y, z and a warp below %u first", raw->warps);
  uint64_t number = 0, exited = parser->exited_threads;
  if (!ws_text_block_number(parser, block, &number, error) ||
      !ws_text_parse_line(parser, find_warp(raw, number, warp), &fields, taken, error))
    return FALSE;
  if (parser->exited_threads > exited)
    count_exits(raw, parser->exited_threads - exited);
  return line->number % LINES_BETWEEN_CHECKS || ws_recorder_check(parser->recorder, error);
}

static void end_block(void *key G_GNUC_UNUSED, void *value, void *data) {
  Block *block = value;
  Raw *raw = data;
  for (uint32_t i = 0; i < raw->warps; i++)
    if (block->warps[i].held)
      ws_text_end_warp(find_warp(raw, block->number, i));
}

gboolean ws_read_raw(WsTextParser *parser, WsLineReader *reader, const char *path, WsTextLine *line,
                     GError **error) {
  g_autoptr(GHashTable) blocks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
  Raw raw = {.parser = parser, .blocks = blocks, .warps = ws_launch_warps(&parser->header->launch)};
  while (line->text) {
    if (!read_line(&raw, line, error))
      return ws_fail_in_line(path, line, error);
    if (!ws_line_reader_next(reader, line, error))
      return FALSE;
  }
  g_hash_table_foreach(blocks, end_block, &raw);
  return TRUE;
}
