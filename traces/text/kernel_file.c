#include "traces/text/kernel_file.h"

#include "base/error.h"
#include "traces/text/containers.h"
#include "traces/text/list.h"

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
  if (parser->has_global_access && !parser->has_address)
    ws_warn(
        warnings,
        "%s: every global access starts at address 0, so nearly all hit in the caches; the tracer probably "
        "failed to record addresses.",
        launch->origin);
  if (blocks < ws_dim3_volume(launch->grid))
    ws_warn(warnings,
            "%s: the trace holds only %" G_GUINT64_FORMAT " of the grid's %" G_GUINT64_FORMAT
            " blocks, and only those are simulated; it may be cut short.",
            launch->origin, blocks, ws_dim3_volume(launch->grid));
}

/* Returns how many blocks there are, or 0 with `error` set. */
static uint64_t read_blocks(WsTextParser *parser, WsLineReader *reader, const char *path, unsigned threads,
                            WsTextLine *line, GError **error) {
  /* A .tracez has a NUL after its header. */
  bool tracez = line->text && !line->text[0], raw = line->text && g_ascii_isdigit(line->text[0]);
  uint64_t listed = 0, blocks = 0;
  if (tracez ? !ws_read_tracez(parser, path, error)
      : raw  ? !ws_read_raw(parser, reader, path, line, error)
             : !ws_read_grouped(parser, reader, path, threads, line, &listed, error)) {
    if (!tracez && !parser->read_past_fault && ws_line_reader_ended_in_line(reader) &&
        !ws_is_cut_short(error ? *error : NULL)) {
      g_clear_error(error);
      g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s: the file ends within a line: " WS_CUT_SHORT, path);
    }
    return 0;
  }
  if (!ws_text_order_blocks(parser, &blocks, error))
    return ws_fail_at(path, line->number, error);
  uint64_t launched = blocks * ws_dim3_volume(parser->header->launch.block);
  if (!blocks)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "no instruction follows the header: " WS_CUT_SHORT);
  else if (listed > blocks)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "a thread block appears more than once");
  else if (raw && parser->exited_threads < launched)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                "%" G_GUINT64_FORMAT " threads have not reached an EXIT: " WS_CUT_SHORT,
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

typedef struct {
  const char *path;
  WsLineReader *reader;
  WsTextHeader header;
  WsTextLine line; /* the first after the header */
} KernelFile;

static void kernel_file_clear(KernelFile *file) {
  g_clear_pointer(&file->reader, ws_line_reader_free);
  ws_text_header_clear(&file->header);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KernelFile, kernel_file_clear)

static gboolean read_header(KernelFile *file, uint32_t number, const WsTextOptions *options, GError **error) {
  file->reader = ws_line_reader_open(file->path, options->threads > 1, error);
  if (!file->reader || !ws_text_header_read(file->reader, file->path, &file->header, &file->line, error))
    return FALSE;
  file->header.launch.id = number;
  return TRUE;
}

/* `*alone` says whether to parse on one thread, and is set if the kernel turns out to need that. */
static WsKernel *read_body(KernelFile *file, const WsTextOptions *options, bool *alone, GError **error) {
  g_auto(WsTextParser) parser = {0};
  if (!ws_text_parser_init(&parser, &file->header, error))
    return NULL;
  parser.alone = *alone;
  uint64_t blocks = read_blocks(&parser, file->reader, file->path, options->threads, &file->line, error);
  *alone = parser.alone;
  if (!blocks || !finish_code(&parser, options->compiled, error))
    return NULL;
  warn_of_losses(&parser, blocks);
  return ws_recorder_finish(g_steal_pointer(&parser.recorder), blocks, error);
}

gboolean ws_text_read_kernel(const char *path, uint32_t number, const WsTextOptions *options,
                             WsKernel **kernel, GError **error) {
  *kernel = NULL;
  g_auto(KernelFile) file = {path};
  if (!read_header(&file, number, options, error))
    return FALSE;
  if (!ws_selection_take(options->selection, file.header.launch.name))
    return TRUE;
  if (options->known && (*kernel = ws_known_kernels_find(options->known, path, &file.header.launch)))
    return TRUE;
  bool alone = false;
  *kernel = read_body(&file, options, &alone, error);
  if (alone && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
    g_auto(KernelFile) again = {path};
    g_clear_error(error);
    *kernel = read_header(&again, number, options, error) ? read_body(&again, options, &alone, error) : NULL;
  }
  if (*kernel && options->known)
    ws_known_kernels_add(options->known, path, *kernel);
  return *kernel != NULL;
}
