/* warpsim report: a page from saved results. */
#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/run_flags.h"
#include "report/page.h"

gboolean ws_report_main(int argc, char **argv, GError **error) {
  g_autofree char *output = NULL;
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The page; by default report.html", "FILE"},
      {"html", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &output},
      {NULL}};
  g_autoptr(GOptionContext) context =
      g_option_context_new("RUN.json | BEFORE.json AFTER.json | SWEEP.csv - write a page");
  g_option_context_add_main_entries(context, entries, NULL);
  g_option_context_set_description(context,
                                   "Save a run with `--json --detail` to get its listing and timeline too.");
  if (!ws_parse_flags(context, &argc, &argv, error))
    return FALSE;
  if (argc < 2 || argc > 3)
    return ws_fail(error, WS_ERROR_USAGE, "name one result of --json, two to compare, or a sweep's table");
  const char *path = output ? output : "report.html";
  if (!ws_protect_inputs(NULL, (const char **)argv + 1, (size_t)argc - 1, &path, 1, error))
    return FALSE;
  g_autoptr(WsOutputFile) file = ws_output_file_new(path, error);
  if (!file || !ws_page_of_files(ws_output_file_stream(file), argv + 1, (unsigned)argc - 1, error) ||
      !ws_output_file_commit(file, error))
    return FALSE;
  if (!output)
    puts("Wrote report.html");
  return TRUE;
}
