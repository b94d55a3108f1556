#include "cli/commands.h"
#include "cli/run_flags.h"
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

/* An export writes a list and kernel files under the usual names, which a text trace's own folder has. */
static gboolean protect_inputs(const char *trace, const WsOpenOptions *selection, const char *output,
                               bool to_text, GError **error) {
  WsJob job = ws_job_new(trace);
  job.selection.cubin = selection->cubin;
  if (!to_text)
    return ws_protect_inputs(&job, NULL, 0, &output, 1, error);
  g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
  ws_job_list_files(&job, inputs, NULL);
  for (guint i = 0; i < inputs->len; i++) {
    g_autofree char *name = g_path_get_basename(inputs->pdata[i]),
                    *twin = g_build_filename(output, name, NULL);
    if (g_str_has_prefix(name, "kernel") &&
        !ws_protect_inputs(NULL, (const char **)&inputs->pdata[i], 1, (const char **)&twin, 1, error))
      return FALSE;
  }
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
  if (!protect_inputs(path, &options, output, to_text, error))
    return FALSE;
  g_autoptr(WsWorkload) workload = ws_workload_open(path, &options, error);
  return workload && convert(workload, output, to_text, error);
}
