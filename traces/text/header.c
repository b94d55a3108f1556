#include "traces/text/header.h"

#include "base/error.h"
#include "traces/check.h"
#include "traces/text/fields.h"

#define MAX_TITLE_LINES 8

void ws_text_header_clear(WsTextHeader *header) {
  g_free((char *)header->launch.name);
  g_free((char *)header->launch.origin);
}

gboolean ws_text_count_idle_line(uint32_t *count, GError **error) {
  return ++*count <= WS_MAX_IDLE_LINES ||
         ws_fail(error, WS_ERROR_INPUT, "over the limit of %u lines in a row with no instruction",
                 WS_MAX_IDLE_LINES);
}

bool ws_parse_dim3(const char *text, WsDim3 *dim) {
  uint32_t *parts[] = {&dim->x, &dim->y, &dim->z};
  for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
    text += strspn(text, "(, \t");
    char *end = NULL;
    guint64 value = g_ascii_strtoull(text, &end, 10);
    if (!g_ascii_isdigit(*text) || value > G_MAXUINT32)
      return false;
    *parts[i] = (uint32_t)value;
    text = end;
  }
  return !text[strspn(text, ") \t")];
}

const char *ws_text_value_of(const char *text, const char *key) {
  if (g_ascii_strncasecmp(text, key, strlen(key)) != 0)
    return NULL;
  text += strlen(key);
  text += strspn(text, " \t");
  return *text == '=' ? text + 1 + strspn(text + 1, " \t") : NULL;
}

static bool parse_count(const char *text, uint32_t *count) {
  guint64 value = 0;
  bool valid = g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT32, &value, NULL);
  *count = (uint32_t)value;
  return valid;
}

/* Unknown keys are no fault. */
static bool read_key(WsTextHeader *header, const WsTextLine *line) {
  WsLaunch *launch = &header->launch;
  const char *text = line->text + 1, *value = NULL;
  if ((value = ws_text_value_of(text, "grid dim")))
    return ws_parse_dim3(value, &launch->grid);
  if ((value = ws_text_value_of(text, "block dim")))
    return ws_parse_dim3(value, &launch->block);
  if ((value = ws_text_value_of(text, "shmem")))
    return parse_count(value, &launch->shared_bytes);
  if ((value = ws_text_value_of(text, "nregs")))
    return parse_count(value, &launch->registers);
  if ((value = ws_text_value_of(text, "binary version")))
    return parse_count(value, &launch->arch);
  if ((value = ws_text_value_of(text, "kernel name"))) {
    g_free((char *)launch->name);
    launch->name = g_utf8_make_valid(value, -1);
  } else if ((value = ws_text_value_of(text, "accelsim tracer version"))) {
    header->version = (uint32_t)g_ascii_strtoull(value, NULL, 10);
  }
  WsFields fields = {.end = line->text + line->length};
  if ((fields.at = ws_text_value_of(text, "cuda stream id")))
    launch->stream = ws_field_number(&fields);
  else if ((fields.at = ws_text_value_of(text, "shmem base_addr")))
    header->shared_window = ws_field_hex(&fields);
  else if ((fields.at = ws_text_value_of(text, "local mem base_addr")))
    header->local_window = ws_field_hex(&fields);
  return !fields.bad;
}

static gboolean check_complete(const WsLaunch *launch, GError **error) {
  const char *missing = !launch->name                       ? "kernel name"
                        : launch->grid.x == G_MAXUINT32     ? "grid dim"
                        : launch->block.x == G_MAXUINT32    ? "block dim"
                        : launch->shared_bytes > G_MAXINT32 ? "shmem"
                        : launch->registers > G_MAXINT32    ? "nregs"
                        : !launch->arch                     ? "binary version"
                                                            : NULL;
  return !missing ||
         ws_fail(error, WS_ERROR_INPUT,
                 "the header has no line \"-%s = ...\": this is no kernel trace, or it is cut short",
                 missing);
}

gboolean ws_text_header_read(WsLineReader *reader, const char *path, WsTextHeader *header, WsTextLine *line,
                             GError **error) {
  const uint32_t unset = G_MAXUINT32;
  *header = (WsTextHeader){.launch = {.grid = {unset, 1, 1},
                                      .block = {unset, 1, 1},
                                      .cluster = {1, 1, 1},
                                      .registers = unset,
                                      .shared_bytes = unset}};
  WsLaunch *launch = &header->launch;
  for (uint32_t idle_lines = 0;;) {
    if (!ws_line_reader_next(reader, line, error))
      return FALSE;
    if (!ws_text_count_idle_line(&idle_lines, error))
      return ws_fail_at(path, line->number, error);
    if (!line->text || g_ascii_strcasecmp(line->text, "#BEGIN_TB") == 0)
      break;
    if (line->text[0] != '-') {
      if (line->text[0] != '#' && (launch->origin || line->number > MAX_TITLE_LINES))
        break;
      continue;
    }
    if (!launch->origin)
      launch->origin = g_strdup_printf("%s:%" G_GUINT64_FORMAT, path, line->number);
    bool valid = read_key(header, line);
    if (!valid)
      g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "cannot read the value in \"%.80s\"", line->text);
    WsLaunch so_far = *launch;
    so_far.grid.x = launch->grid.x == unset ? 1 : launch->grid.x;
    so_far.block.x = launch->block.x == unset ? 1 : launch->block.x;
    if (!valid || !ws_launch_check(&so_far, error))
      return ws_fail_at(path, line->number, error);
  }
  return check_complete(launch, error) || ws_fail_at(path, MAX(line->number, 1), error);
}
