/* warpsim import, and the command line of accel-sim.out. */
#include "report/accelsim.h"
#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/run_flags.h"
#include "hardware/accelsim/import.h"

#define COMMAND_LINE "the command line"

static void print_unmapped(const WsAccelsimImport *import) {
  fprintf(stderr, "Values that the options do not give are those of %s.\n", import->base);
  if (import->stated_arch && import->stated_arch < WS_OLDEST_MODELLED_ARCH)
    fprintf(stderr,
            "Compute capability %u.%u is older than any that warpsim models, so its SMs run as Volta's.\n",
            import->stated_arch / 10, import->stated_arch % 10);
  if (import->unmapped->len)
    fprintf(stderr, "Not mapped (%u):\n", import->unmapped->len);
  for (unsigned i = 0; i < import->unmapped->len; i++)
    fprintf(stderr, "  %.110s\n", (const char *)import->unmapped->pdata[i]);
}

gboolean ws_import_main(int argc, char **argv, GError **error) {
  g_autofree char *output = NULL, *base = NULL;
  const GOptionEntry entries[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
                                   "Where the config goes; by default, stdout", "FILE.cfg"},
                                  {"base", 0, 0, G_OPTION_ARG_FILENAME, &base,
                                   "Gives the other values; by default, the nearest in compute capability",
                                   "GPU"},
                                  {NULL}};
  g_autoptr(GOptionContext) context =
      g_option_context_new("gpgpusim.config [trace.config...] - convert Accel-Sim's config");
  g_option_context_add_main_entries(context, entries, NULL);
  if (!ws_parse_flags(context, &argc, &argv, error))
    return FALSE;
  if (argc < 2)
    return ws_fail(error, WS_ERROR_USAGE,
                   "name the files, as in `warpsim import gpgpusim.config trace.config`");
  if (!ws_protect_inputs(NULL, (const char **)argv + 1, (size_t)argc - 1, (const char **)&output, 1, error) ||
      !ws_protect_inputs(NULL, (const char **)&base, 1, (const char **)&output, 1, error))
    return FALSE;
  g_autoptr(WsAccelsimOptions) options = ws_accelsim_options_new();
  for (int i = 1; i < argc; i++)
    if (!ws_accelsim_options_read(options, argv[i], error))
      return FALSE;
  /* The config may be written to another folder. */
  g_autofree char *base_file =
      base && g_file_test(base, G_FILE_TEST_IS_REGULAR) ? g_canonicalize_filename(base, NULL) : NULL;
  g_autoptr(WsAccelsimImport) import = ws_accelsim_import(options, base_file ? base_file : base, error);
  g_autoptr(WsOutputFile) file = import ? ws_output_file_new(output ? output : "-", error) : NULL;
  if (!file)
    return FALSE;
  ws_accelsim_import_write(ws_output_file_stream(file), import);
  if (!ws_output_file_commit(file, error))
    return FALSE;
  print_unmapped(import);
  return TRUE;
}

typedef struct {
  WsAccelsimLog log;
  const WsGpu *gpu;
} Replay;

static gboolean on_kernel(const WsKernelResult *kernel, void *data, GError **error G_GNUC_UNUSED) {
  Replay *replay = data;
  ws_accelsim_log_kernel(&replay->log, replay->gpu, kernel);
  return TRUE;
}

/* A flag is the point of an experiment, so one without effect must not get lost among the files' options. */
static gboolean check_flags(const WsAccelsimOptions *options, const WsAccelsimImport *import,
                            GError **error) {
  for (unsigned i = 0; i < options->all->len; i++) {
    const WsAccelsimOption *option = options->all->pdata[i];
    g_autofree char *start = g_strdup_printf("-%s ", option->name);
    bool given = g_str_equal(option->place, COMMAND_LINE) && !g_str_equal(option->value, "0");
    for (unsigned j = 0; given && j < import->unmapped->len; j++)
      if (g_str_has_prefix(import->unmapped->pdata[j], start))
        return ws_fail(error, WS_ERROR_UNSUPPORTED,
                       "-%.60s has no counterpart in warpsim, and would change nothing; `warpsim gpus keys` "
                       "lists what can be set",
                       option->name);
  }
  return TRUE;
}

gboolean ws_accelsim_main(int argc, char **argv, GError **error) {
  g_autoptr(WsAccelsimOptions) options = ws_accelsim_options_new();
  const char *trace = "./traces/kernelslist.g";
  for (int i = 0; i < argc; i += 2) {
    if (argv[i][0] != '-' || i + 1 == argc)
      return ws_fail(error, WS_ERROR_USAGE, "Accel-Sim's arguments are pairs of -name value, unlike '%.60s'",
                     argv[i]);
    if (g_str_equal(argv[i], "-trace"))
      trace = argv[i + 1];
    else if (!g_str_equal(argv[i], "-config"))
      ws_accelsim_options_set(options, argv[i] + 1, argv[i + 1], COMMAND_LINE);
    else if (!ws_accelsim_options_read(options, argv[i + 1], error))
      return FALSE;
  }
  g_autoptr(WsAccelsimImport) import = ws_accelsim_import(options, NULL, error);
  WsJob job = ws_job_new(trace);
  g_autoptr(WsWorkload) workload =
      import && check_flags(options, import, error) ? ws_job_open_trace(&job, error) : NULL;
  if (!workload)
    return FALSE;
  print_unmapped(import);
  Replay replay = {{stdout}, &import->gpu};
  ws_accelsim_log_begin(&replay.log);
  job.gpu = import->gpu;
  job.workload = workload;
  job.options = (WsRunOptions){.on_kernel = on_kernel, .data = &replay, .discard_kernels = true};
  g_autoptr(WsJobResult) done = ws_job_run(&job, error);
  if (done)
    ws_accelsim_log_end(&replay.log, done->result->warnings, stderr);
  return done != NULL;
}
