#include "cli/commands.h"
#include "cli/trace_flags.h"
#include "report/trace_info.h"

gboolean ws_info_main(int argc, char **argv, GError **error) {
  g_auto(WsTraceFlags) flags = {0};
  gboolean json = FALSE, code = FALSE;
  const GOptionEntry entries[] = {
      {"code", 0, 0, G_OPTION_ARG_NONE, &code, "List each kernel's instructions and how often they ran",
       NULL},
      {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object and nothing else", NULL},
      {NULL}};
  g_autoptr(GOptionContext) context = g_option_context_new("TRACE - check and summarise a trace");
  g_option_context_add_main_entries(context, entries, NULL);
  ws_trace_flags_add(&flags, context);
  const char *path =
      ws_parse_flags(context, &argc, &argv, error) ? ws_trace_argument(argc, argv, error) : NULL;
  WsOpenOptions options = ws_trace_flags_options(&flags, g_get_num_processors());
  g_autoptr(WsWorkload) workload = path ? ws_workload_open(path, &options, error) : NULL;
  return workload && ws_report_trace_info(stdout, workload, &(WsInfoOptions){json, code}, error);
}
