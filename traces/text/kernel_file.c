#include "traces/text/kernel_file.h"

#include "base/error.h"
#include "traces/text/containers.h"

static void warn_of_losses(const WsTextParser *parser, uint64_t blocks) {
  static const struct {
    WsLost loss;
    const char *text;
  } losses[] = {{WS_LOST_BARRIER, "the numbers of its named barriers, so warps pass those without waiting"},
                {WS_LOST_MBARRIER,
                 "the counts and phases of its mbarriers, so their polls are replayed as they were traced"},
                {WS_LOST_TRANSFER, "the sizes and addresses of its TMA copies, so they move no data"},
                {WS_LOST_TCGEN05, "the shapes of its tcgen05 instructions, so they take no time"}};
  WsWarnings *warnings = ws_recorder_warnings(parser->recorder);
  const WsLaunch *launch = &parser->header->launch;
  for (size_t i = 0; i < G_N_ELEMENTS(losses); i++)
    if (parser->lost & losses[i].loss)
      ws_warn(warnings, "The timing is approximate: the trace lacks %s.", losses[i].text);
  if (blocks < ws_dim3_volume(launch->grid))
    ws_warn(warnings,
            "%s: the trace holds only %" G_GUINT64_FORMAT " of the grid's %" G_GUINT64_FORMAT
            " blocks, and only those are simulated; it may be cut short.",
            launch->origin, blocks, ws_dim3_volume(launch->grid));
}

/* Returns how many blocks there are, or 0 with `error` set. */
static uint64_t read_blocks(WsTextParser *parser, WsLineReader *reader, const char *path, unsigned threads,
                            WsLine *line, GError **error) {
  /* A .tracez has a NUL after its header. */
  bool tracez = line->text && !line->text[0], raw = line->text && g_ascii_isdigit(line->text[0]);
  uint64_t listed = 0, blocks = 0;
  if (tracez ? !ws_read_tracez(parser, path, error)
      : raw  ? !ws_read_raw(parser, reader, path, line, error)
             : !ws_read_grouped(parser, reader, path, threads, line, &listed, error))
    return 0;
  if (!ws_text_order_blocks(parser, &blocks, error))
    return ws_fail_at(path, line->number, error);
  uint64_t launched = blocks * ws_dim3_volume(parser->header->launch.block);
  if (!blocks)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "no instruction follows the header: the trace is cut short");
  else if (listed > blocks)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "a thread block appears more than once");
  else if (raw && parser->exited_threads < launched)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                "%" G_GUINT64_FORMAT " threads have not reached an EXIT: the trace is cut short",
                launched - parser->exited_threads);
  else
    return blocks;
  return ws_fail_at(path, line->number, error);
}

static gboolean finish_code(WsTextParser *parser, WsCompiledCode *compiled, GError **error) {
  const WsLaunch *launch = &parser->header->launch;
  const WsCodeFunction *function = NULL;
  if ((compiled && !ws_compiled_code_find(compiled, launch, &function, error)) ||
      !ws_code_table_finish(parser->code, function, error)) {
    g_prefix_error(error, "%s: ", launch->origin);
    return FALSE;
  }
  if (compiled && !function)
    ws_warn(ws_recorder_warnings(parser->recorder),
            "The --cubin file has no sm_%u code for %.120s, which runs from the trace alone.", launch->arch,
            launch->name);
  return TRUE;
}

gboolean ws_text_read_kernel(const char *path, uint32_t number, const WsTextOptions *options,
                             WsKernel **kernel, GError **error) {
  *kernel = NULL;
  g_autoptr(WsLineReader) reader = ws_line_reader_open(path, options->threads > 1, error);
  g_auto(WsTextHeader) header = {0};
  g_auto(WsTextParser) parser = {0};
  WsLine line;
  if (!reader || !ws_text_header_read(reader, path, &header, &line, error))
    return FALSE;
  if (!ws_selection_take(options->selection, header.launch.name))
    return TRUE;
  header.launch.id = number;
  if (options->known && (*kernel = ws_known_kernels_find(options->known, path, &header.launch)))
    return TRUE;
  if (!ws_text_parser_init(&parser, &header, error))
    return FALSE;
  uint64_t blocks = read_blocks(&parser, reader, path, options->threads, &line, error);
  if (!blocks || !finish_code(&parser, options->compiled, error))
    return FALSE;
  warn_of_losses(&parser, blocks);
  *kernel = ws_recorder_finish(g_steal_pointer(&parser.recorder), blocks, error);
  if (*kernel && options->known)
    ws_known_kernels_add(options->known, path, *kernel);
  return *kernel != NULL;
}
