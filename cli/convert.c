#include "cli/commands.h"
#include "cli/trace_flags.h"
#include "report/format.h"
#include "traces/text/export.h"
#include "traces/wst/writer.h"

static gboolean convert(WsWorkload *workload, const char *output, bool to_text, GError **error) {
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  if (!(to_text ? ws_text_export(workload, output, warnings, error) : ws_wst_write(workload, output, error)))
    return FALSE;
  ws_warnings_merge(warnings, workload->warnings);
  ws_print_warnings(stderr, warnings);
  return TRUE;
}

gboolean ws_convert_main(int argc, char **argv, GError **error) {
  g_auto(WsTraceFlags) flags = {0};
  g_autofree char *output = NULL, *format = NULL;
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The .wst file, or the folder for text", "OUT"},
      {"to", 0, 0, G_OPTION_ARG_FILENAME, &format, "wst (the default), or accelsim for grouped text",
       "FORMAT"},
      {NULL}};
  g_autoptr(GOptionContext) context = g_option_context_new("TRACE -o OUT.wst - convert a trace");
  g_option_context_add_main_entries(context, entries, NULL);
  ws_trace_flags_add(&flags, context);
  const char *path =
      ws_parse_flags(context, &argc, &argv, error) ? ws_trace_argument(argc, argv, error) : NULL;
  if (!path)
    return FALSE;
  if (!output)
    return ws_fail(error, WS_ERROR_USAGE, "name the output, as in -o trace.wst");
  bool to_text = format && g_ascii_strcasecmp(format, "accelsim") == 0;
  if (format && !to_text && g_ascii_strcasecmp(format, "wst") != 0)
    return ws_fail(error, WS_ERROR_USAGE, "--to takes wst or accelsim, not '%s'", format);
  WsOpenOptions options = ws_trace_flags_options(&flags, g_get_num_processors());
  g_autoptr(WsWorkload) workload = ws_workload_open(path, &options, error);
  return workload && convert(workload, output, to_text, error);
}
