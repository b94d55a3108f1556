#include "cli/trace.h"

#include "cli/commands.h"
#include "cli/run_flags.h"
#include "cli/trace_flags.h"
#include "isa/cuda_tools.h"

#include <glib/gstdio.h>

char **ws_split_program(int *argc, char **argv) {
  for (int i = 1; i + 1 < *argc; i++) {
    if (g_str_equal(argv[i], "--")) {
      *argc = i;
      argv[i] = NULL;
      return argv + i + 1;
    }
  }
  return NULL;
}

WsTemporaryTrace *ws_trace_temporarily(const WsGpu *gpu, char **command, gboolean skip_tensor_math,
                                       gboolean keep_stdout_clean, GError **error) {
  g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
  g_autoptr(WsTemporaryTrace) path = ws_cuda_tool_input(nothing, error);
  WsTraceRequest request = {
      gpu, {skip_tensor_math, WS_DEFAULT_MAX_INSTRUCTIONS}, .output_to_stderr = keep_stdout_clean};
  return path && ws_trace_program(&request, command, path, error) ? g_steal_pointer(&path) : NULL;
}

void ws_temporary_trace_free(WsTemporaryTrace *path) {
  g_unlink(path);
  g_free(path);
}

/* "X", "X,Y" or "XxYxZ"; `text` may be NULL. */
static gboolean read_shape(const char *flag, const char *text, WsDim3 *shape, GError **error) {
  g_auto(GStrv) parts = g_strsplit_set(text ? text : "", ",x", 3);
  guint64 sizes[3] = {1, 1, 1};
  for (unsigned i = 0; parts[i]; i++)
    if (!g_ascii_string_to_unsigned(parts[i], 10, 1, INT32_MAX, &sizes[i], NULL))
      return ws_fail(error, WS_ERROR_USAGE, "%s takes one to three positive numbers, as in 64,8; not '%s'",
                     flag, text);
  if (text)
    *shape = (WsDim3){(uint32_t)sizes[0], (uint32_t)sizes[1], (uint32_t)sizes[2]};
  return TRUE;
}

/* Says what is in the trace and what was approximated. */
static void summarise(const char *path) {
  g_autoptr(WsWorkload) workload =
      g_file_test(path, G_FILE_TEST_IS_REGULAR) ? ws_workload_open(path, NULL, NULL) : NULL;
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  uint64_t kernels = 0, instructions = 0;
  for (WsCommand command;
       workload && workload->next(workload, &command, NULL) && command.kind != WS_COMMAND_END;) {
    g_autoptr(WsKernel) kernel = command.kind == WS_COMMAND_KERNEL ? command.kernel : NULL;
    kernels += kernel != NULL;
    instructions += kernel ? kernel->warp_instructions : 0;
    ws_warnings_merge(warnings, kernel ? kernel->warnings : NULL);
  }
  for (unsigned i = 0; i < ws_warnings_count(warnings); i++)
    g_printerr("warpsim: warning: %s\n", ws_warnings_get(warnings, i));
  if (workload)
    g_printerr("warpsim: %s: %" G_GUINT64_FORMAT " kernel%s, %" G_GUINT64_FORMAT " warp instructions\n", path,
               kernels, kernels == 1 ? "" : "s", instructions);
}

gboolean ws_trace_main(int argc, char **argv, GError **error) {
  g_auto(WsRunFlags) flags = {0};
  g_auto(WsTraceFlags) chosen = {0};
  g_autofree char *output = NULL;
  g_autofree char *grid = NULL;
  g_autofree char *block = NULL;
  g_autofree char *cluster = NULL;
  g_auto(GStrv) arguments = NULL;
  gboolean skip = FALSE;
  gint64 limit = WS_DEFAULT_MAX_INSTRUCTIONS;
  int shared = 0;
  const GOptionEntry entries[] = {
      {"gpu", 0, 0, G_OPTION_ARG_FILENAME, &flags.gpu, "The GPU that the program sees", "GPU"},
      {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.settings, "Change a key of its config", "KEY=VALUE"},
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The trace to write", "OUT.wst"},
      {"kernel", 0, 0, G_OPTION_ARG_FILENAME, &chosen.name, "Record only kernels whose name contains a match",
       "REGEX"},
      {"launches", 0, 0, G_OPTION_ARG_FILENAME, &chosen.numbers,
       "Record only these launches: 3, 2-5,9 or 10-", "LIST"},
      {"skip-tensor-math", 0, 0, G_OPTION_ARG_NONE, &skip,
       "Do not compute tensor-core products: quick, but results are wrong", NULL},
      {"max-instructions", 0, 0, G_OPTION_ARG_INT64, &limit,
       "Give up on a launch after so many warp instructions", "N"},
      {"cubin", 0, 0, G_OPTION_ARG_FILENAME, &chosen.cubin, "Trace one kernel of this cubin, not a program",
       "FILE"},
      {"grid", 0, 0, G_OPTION_ARG_FILENAME, &grid, "Its grid", "X,Y,Z"},
      {"block", 0, 0, G_OPTION_ARG_FILENAME, &block, "Its block, unless the cubin states one", "X,Y,Z"},
      {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &cluster, "Its cluster", "X,Y,Z"},
      {"shared", 0, 0, G_OPTION_ARG_INT, &shared, "Its dynamic shared memory", "BYTES"},
      {"arg", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments,
       "Its next argument: 42, 0.5, zeros:BYTES, in:FILE or out:BYTES:FILE", "VALUE"},
      {NULL}};
  g_autoptr(GOptionContext) context =
      g_option_context_new("--gpu GPU -o OUT.wst -- PROGRAM [ARGS] - trace a CUDA program with no GPU");
  g_option_context_add_main_entries(context, entries, NULL);
  char **command = ws_split_program(&argc, argv);
  if (!ws_parse_flags(context, &argc, &argv, error))
    return FALSE;
  if (argc > 1 || !output || !command == !chosen.cubin || !chosen.cubin != !grid || limit < 1 || shared < 0)
    return ws_fail(error, WS_ERROR_USAGE,
                   "give -o OUT.wst, and either `-- PROGRAM [ARGS]` or `--cubin FILE --grid X,Y,Z`; sizes "
                   "and limits cannot be negative");
  WsGpu gpu = {0};
  WsTraceRequest request = {
      &gpu, {skip, (uint64_t)limit}, ws_trace_flags_options(&chosen, 1), g_str_equal(output, "-")};
  WsCubinLaunch bare = {chosen.cubin, {.shared_bytes = (uint32_t)shared}, arguments};
  if (!ws_run_flags_load_gpu(&flags, &gpu, error) || !read_shape("--grid", grid, &bare.launch.grid, error) ||
      !read_shape("--block", block, &bare.launch.block, error) ||
      !read_shape("--cluster", cluster, &bare.launch.cluster, error) ||
      !(command ? ws_trace_program(&request, command, output, error)
                : ws_trace_cubin(&request, &bare, output, error)))
    return FALSE;
  summarise(output);
  return TRUE;
}
