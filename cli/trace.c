#include "cli/trace.h"

#include "cli/commands.h"
#include "cli/run_flags.h"
#include "cli/trace_flags.h"
#include "traces/wst/writer.h"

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

void ws_program_flags_clear(WsProgramFlags *flags) {
  g_free(flags->profile_from_start);
  ws_warnings_free(flags->hazards);
}

void ws_program_flags_add(WsProgramFlags *flags, GOptionContext *context) {
  flags->max_instructions = WS_DEFAULT_MAX_INSTRUCTIONS;
  flags->hazards = ws_warnings_new();
  const GOptionEntry entries[] = {
      {"profile-from-start", 0, 0, G_OPTION_ARG_FILENAME, &flags->profile_from_start,
       "With off, record only between cudaProfilerStart and cudaProfilerStop", "on|off"},
      {"stop", 0, 0, G_OPTION_ARG_NONE, &flags->stop, "With --launches: end the program after the last one",
       NULL},
      {"skip-values", 0, 0, G_OPTION_ARG_NONE, &flags->skip_values,
       "Execute only what is simulated: quick, but the program's results are wrong", NULL},
      {"skip-tensor-math", 0, 0, G_OPTION_ARG_NONE, &flags->skip_tensor_math,
       "Do not compute tensor-core products: the program's results are wrong", NULL},
      {"check", 0, 0, G_OPTION_ARG_NONE, &flags->check,
       "Look for races and bad accesses in the program's kernels, and fail if there is one", NULL},
      {"max-instructions", 0, 0, G_OPTION_ARG_INT64, &flags->max_instructions,
       "Give up on a launch after so many warp instructions", "N"},
      {NULL}};
  g_option_context_add_main_entries(context, entries, NULL);
}

gboolean ws_program_flags_refuse(const WsProgramFlags *flags, GError **error) {
  return !(flags->stop || flags->skip_values || flags->check || flags->profile_from_start) ||
         ws_fail(error, WS_ERROR_USAGE,
                 "--check, --stop, --skip-values and --profile-from-start are for a "
                 "program, not for a trace; end the command with -- PROGRAM [ARGS]");
}

static void show_progress(uint64_t launches, uint64_t warp_instructions, void *bar) {
  ws_progress_bar_trace(bar, launches, warp_instructions);
}

gboolean ws_program_flags_apply(const WsProgramFlags *flags, WsTraceRequest *request, WsProgressBar *bar,
                                GError **error) {
  const char *start = flags->profile_from_start ? flags->profile_from_start : "on";
  bool waits = !g_ascii_strcasecmp(start, "off") || !g_ascii_strcasecmp(start, "no");
  if (!waits && g_ascii_strcasecmp(start, "on") && g_ascii_strcasecmp(start, "yes"))
    return ws_fail(error, WS_ERROR_USAGE, "--profile-from-start takes on or off, not '%s'", start);
  if (flags->stop && !request->chosen.numbers)
    return ws_fail(error, WS_ERROR_USAGE, "--stop needs --launches, as in --launches 1-4 --stop");
  if (flags->check && flags->skip_values)
    return ws_fail(error, WS_ERROR_USAGE, "--check needs the program's values; leave out --skip-values");
  if (flags->max_instructions < 1)
    return ws_fail(error, WS_ERROR_USAGE, "--max-instructions must be at least 1");
  WsTraceOptions *options = &request->options;
  options->stop = flags->stop;
  options->waits_for_profiler = waits;
  options->emulator.skip_tensor_math = flags->skip_tensor_math;
  options->emulator.skip_values = flags->skip_values;
  options->emulator.check = flags->check;
  options->emulator.max_instructions = (uint64_t)flags->max_instructions;
  request->hazards = flags->hazards;
  request->on_progress = show_progress;
  request->data = bar;
  return TRUE;
}

gboolean ws_program_flags_report(const WsProgramFlags *flags, gboolean done, GError **error) {
  unsigned count = ws_warnings_count(flags->hazards);
  for (unsigned i = 0; i < count; i++)
    g_printerr("warpsim: hazard: %s\n", ws_warnings_get(flags->hazards, i));
  return done && (!count ||
                  ws_fail(error, WS_ERROR_INPUT, "--check found %u hazard%s", count, count == 1 ? "" : "s"));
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
  uint64_t kernels = 0, instructions = 0, sampled = 0, repeats = 0, calls = 0;
  for (WsCommand command;
       workload && workload->next(workload, &command, NULL) && command.kind != WS_COMMAND_END;) {
    g_autoptr(WsKernel) kernel = command.kernel;
    if (!kernel)
      continue;
    kernels++;
    instructions += kernel->warp_instructions;
    sampled += kernel->recorded_ranges != 0;
    repeats += kernel->repeat_of != 0;
    calls += kernel->call != NULL;
    ws_warnings_merge(warnings, kernel->warnings);
  }
  if (!workload)
    return;
  ws_warnings_merge(warnings, workload->warnings);
  for (unsigned i = 0; i < ws_warnings_count(warnings); i++)
    g_printerr("warpsim: warning: %s\n", ws_warnings_get(warnings, i));
  g_printerr("warpsim: %s: %" G_GUINT64_FORMAT " kernel%s, %" G_GUINT64_FORMAT " warp instructions", path,
             kernels, kernels == 1 ? "" : "s", instructions);
  if (calls)
    g_printerr("; library calls among them: %" G_GUINT64_FORMAT, calls);
  if (sampled || repeats)
    g_printerr("; held as a sample of their CTAs: %" G_GUINT64_FORMAT
               ", as repeats of earlier ones: %" G_GUINT64_FORMAT,
               sampled, repeats);
  g_printerr("\n");
}

gboolean ws_trace_program(const WsTraceRequest *request, char **command, const char *output, GError **error) {
  /* The output is opened first, so that a bad path does not start the program. */
  g_autoptr(WsWstWriter) writer = ws_wst_writer_new(output, error);
  g_autoptr(WsWorkload) workload = writer ? ws_program_open(request, command, error) : NULL;
  return workload && ws_wst_writer_play(writer, workload, error);
}

gboolean ws_trace_main(int argc, char **argv, GError **error) {
  g_auto(WsRunFlags) flags = {0};
  g_auto(WsTraceFlags) chosen = {0};
  g_autofree char *output = NULL;
  g_autofree char *grid = NULL;
  g_autofree char *block = NULL;
  g_autofree char *cluster = NULL;
  g_auto(GStrv) arguments = NULL;
  g_auto(WsProgramFlags) program = {0};
  gboolean sample = FALSE;
  int shared = 0, threads = 0;
  const GOptionEntry entries[] = {
      {"gpu", 0, 0, G_OPTION_ARG_FILENAME, &flags.gpu, "The GPU that the program sees", "GPU"},
      {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.settings, "Change a key of its config", "KEY=VALUE"},
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The trace to write", "OUT.wst"},
      {"kernel", 0, 0, G_OPTION_ARG_FILENAME, &chosen.name,
       "Record only kernels whose name contains a match, or with ! first, none", "REGEX"},
      {"launches", 0, 0, G_OPTION_ARG_FILENAME, &chosen.numbers,
       "Record only these launches: 3, 2-5,9 or 10-", "LIST"},
      {"sample", 0, 0, G_OPTION_ARG_NONE, &sample,
       "Record only the CTAs and launches that `run --sample` needs", NULL},
      {"threads", 0, 0, G_OPTION_ARG_INT, &threads, "Threads of the emulator; by default one for each core",
       "N"},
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
  ws_program_flags_add(&program, context);
  char **command = ws_split_program(&argc, argv);
  if (!ws_parse_flags(context, &argc, &argv, error))
    return FALSE;
  if (argc > 1 || !output || !command == !chosen.cubin || !chosen.cubin != !grid || threads < 0 || shared < 0)
    return ws_fail(error, WS_ERROR_USAGE,
                   "give -o OUT.wst, and either `-- PROGRAM [ARGS]` or `--cubin FILE --grid X,Y,Z`; sizes "
                   "and limits cannot be negative");
  WsGpu gpu = {0};
  WsProgressBar bar = {0};
  bool interrupted = false;
  WsTraceRequest request = {&gpu,
                            {.emulator.threads = (uint32_t)threads, .sample = sample},
                            ws_trace_flags_options(&chosen, 1),
                            g_str_equal(output, "-"),
                            .interrupted = &interrupted};
  WsCubinLaunch bare = {chosen.cubin, {.shared_bytes = (uint32_t)shared}, arguments};
  gboolean done = ws_program_flags_apply(&program, &request, &bar, error) &&
                  ws_run_flags_load_gpu(&flags, &gpu, error) &&
                  read_shape("--grid", grid, &bare.launch.grid, error) &&
                  read_shape("--block", block, &bare.launch.block, error) &&
                  read_shape("--cluster", cluster, &bare.launch.cluster, error) &&
                  (command ? ws_trace_program(&request, command, output, error)
                           : ws_trace_cubin(&request, &bare, output, error));
  ws_progress_bar_clear(&bar);
  if (done)
    summarise(output);
  return ws_program_flags_report(&program, done, error) &&
         (!interrupted ||
          ws_fail(error, WS_ERROR_INTERRUPTED, "interrupted; %s has the launches that had ended", output));
}
