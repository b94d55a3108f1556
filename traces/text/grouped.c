#include "traces/text/grouped.h"

#include "base/error.h"
#include "traces/text/containers.h"
#include "traces/text/list.h"

static gboolean end_block(WsGrouped *grouped, GError **error) {
  ws_recorder_close_cta(grouped->parser->recorder, grouped->block);
  grouped->blocks += grouped->has_lines;
  grouped->in_block = grouped->has_lines = false;
  grouped->warp.recorder = NULL;
  memset(grouped->seen, 0, sizeof grouped->seen);
  return ws_recorder_check(grouped->parser->recorder, error);
}

static gboolean begin_warp(WsGrouped *grouped, const char *value, GError **error) {
  guint64 number = 0;
  uint32_t warps = ws_launch_warps(&grouped->parser->header->launch);
  if (!g_ascii_string_to_unsigned(value, 10, 0, warps - 1, &number, NULL))
    return ws_fail(error, WS_ERROR_INPUT, "the header's block has warps 0 to %u, not \"%.40s\"", warps - 1,
                   value);
  if (grouped->seen[number])
    return ws_fail(error, WS_ERROR_INPUT, "warp %u appears twice in this block", (unsigned)number);
  grouped->seen[number] = true;
  grouped->warp.recorder = ws_recorder_warp(grouped->parser->recorder, grouped->block, (uint32_t)number);
  grouped->warp.in_spin_loop = false;
  grouped->warp_number = (uint32_t)number;
  return TRUE;
}

static gboolean read_structure(WsGrouped *grouped, const char *text, GError **error) {
  const char *value = NULL;
  WsDim3 dim;
  guint64 count = 0;
  if (grouped->in_block && (value = ws_text_value_of(text, "warp")))
    return begin_warp(grouped, value, error);
  if (grouped->warp.recorder && (value = ws_text_value_of(text, "insts")) &&
      g_ascii_string_to_unsigned(value, 10, 0, G_MAXUINT64, &count, NULL)) {
    grouped->lines_left = count;
    grouped->has_lines |= count > 0;
    return TRUE;
  }
  if (text[0] == '#')
    return g_ascii_strcasecmp(text, "#END_TB") != 0 || end_block(grouped, error);
  if (!grouped->in_block && (value = ws_text_value_of(text, "thread block")) && ws_parse_dim3(value, &dim)) {
    grouped->in_block = true;
    return ws_text_block_number(grouped->parser, dim, &grouped->block, error);
  }
  if ((value = ws_text_value_of(text, "cluster cta")) && ws_parse_dim3(value, &dim)) {
    ws_text_note_cluster_place(grouped->parser, dim);
    return TRUE;
  }
  if ((value = ws_text_value_of(text, "cluster rank"))) {
    grouped->parser->rank = (uint32_t)g_ascii_strtoull(value, NULL, 10);
    return TRUE;
  }
  if (ws_text_value_of(text, "cluster id"))
    return TRUE;
  g_autofree char *shown = g_utf8_make_valid(text, (gssize)MIN(strlen(text), 60));
  return ws_fail(error, WS_ERROR_INPUT, "expected %s, not \"%s\"",
                 grouped->in_block ? "\"warp = N\", \"insts = N\" or #END_TB" : "\"thread block = X,Y,Z\"",
                 shown);
}

static gboolean fail_short_warp(const WsGrouped *grouped, GError **error) {
  return ws_fail(error, WS_ERROR_INPUT,
                 "warp %u lacks %" G_GUINT64_FORMAT
                 " of the lines that its \"insts\" announces: " WS_CUT_SHORT,
                 grouped->warp_number, grouped->lines_left);
}

static gboolean read_line(WsGrouped *grouped, const WsTextLine *line, GError **error) {
  if (!grouped->lines_left)
    return ws_text_count_idle_line(&grouped->idle_lines, error) && read_structure(grouped, line->text, error);
  if (line->text[0] == '#' && g_ascii_strcasecmp(line->text, "#END_TB") != 0)
    return ws_text_count_idle_line(&grouped->idle_lines, error);
  if (line->text[0] == '#' || line->text[0] == 'w')
    return fail_short_warp(grouped, error);
  grouped->idle_lines = 0;
  WsFields fields = {line->text, line->text + line->length, false};
  if (!ws_text_parse_line(grouped->parser, &grouped->warp, &fields, 0, error))
    return FALSE;
  if (--grouped->lines_left == 0)
    ws_text_end_warp(&grouped->warp);
  return TRUE;
}

gboolean ws_grouped_read_line(WsGrouped *grouped, const WsTextLine *line, GError **error) {
  return read_line(grouped, line, error) || ws_fail_in_line(grouped->path, line, error);
}

gboolean ws_grouped_read_lines(WsGrouped *grouped, WsLines *lines, GError **error) {
  for (WsTextLine line; ws_lines_next(lines, &line);) {
    if (!ws_grouped_read_line(grouped, &line, error))
      return FALSE;
    if (grouped->lines_left && !grouped->idle_lines)
      grouped->lines_left -= ws_text_take_expected_lines(&grouped->warp, lines, grouped->lines_left - 1);
  }
  return TRUE;
}

gboolean ws_grouped_end(const WsGrouped *grouped, uint64_t last_line, GError **error) {
  if (grouped->lines_left)
    fail_short_warp(grouped, error);
  else if (grouped->in_block)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "the last block has no #END_TB: " WS_CUT_SHORT);
  return !grouped->in_block || ws_fail_at(grouped->path, last_line, error);
}
