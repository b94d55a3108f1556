#include "cli/commands.h"
#include "cli/pictures.h"
#include "cli/progress.h"
#include "cli/run_flags.h"
#include "cli/trace.h"
#include "cli/trace_flags.h"
#include "library/resume.h"
#include "report/accelsim.h"
#include "report/json.h"
#include "report/text.h"
#include "traces/text/list.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
  WsResult *result;     /* the kernels of earlier attempts, then those of this one */
  uint64_t first_cycle; /* where this attempt starts */
  WsJournal *journal;   /* may be NULL */
  WsAccelsimLog *log;   /* may be NULL */
  char **program;       /* NULL for a trace */
  WsTraceRequest tracing;
  WsProgressBar bar;
  GError *cut;   /* why the trace ended early; else NULL */
  char *scratch; /* a trace of the program, where it is needed more than once */
} Run;

static void run_clear(Run *run) {
  if (run->scratch)
    (void)unlink(run->scratch);
  g_free(run->scratch);
  ws_journal_free(run->journal);
  g_clear_error(&run->cut);
  g_clear_pointer(&run->result, ws_result_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static gboolean on_progress(const WsProgress *progress, void *data, GError **error G_GNUC_UNUSED) {
  ws_progress_bar_update(&((Run *)data)->bar, progress);
  return TRUE;
}

static gboolean on_kernel(const WsKernelResult *finished, void *data, GError **error) {
  Run *run = data;
  WsKernelResult kernel = *finished;
  kernel.start_cycle += run->first_cycle;
  if (run->log) {
    ws_progress_bar_clear(&run->bar);
    ws_accelsim_log_kernel(run->log, &run->result->gpu, &kernel);
  }
  return !run->journal || ws_journal_add(run->journal, &kernel, error);
}

/* Every finished kernel is on disk already, so the signal can take its usual course. */
static void on_interrupt(int number) {
  static const char message[] = "\nwarpsim: interrupted; add --resume to go on at the next kernel\n";
  G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
  (void)signal(number, SIG_DFL);
  (void)raise(number);
}

static gboolean open_results(Run *run, const WsJob *job, const WsRunFlags *flags, const char *path,
                             bool resume, GError **error) {
  WsGpuChoice choice = {flags->gpu, flags->settings, flags->clock != NULL};
  g_autofree char *kept = NULL;
  run->journal = ws_job_open_results(job, &choice, path, resume ? run->result : NULL, &kept, error);
  if (!run->journal)
    return FALSE;
  if (kept)
    fprintf(stderr, "warpsim: the rows that %s had are now in %s; --resume would have gone on after them\n",
            path, kept);
  run->first_cycle = run->result->cycles;
  (void)signal(SIGINT, on_interrupt);
  return TRUE;
}

/* Ends where a trace is cut short, so that the kernels before that get their results. */
typedef struct {
  WsWorkload workload, *source;
  GError **cut;
  bool has_kernels;
} WholePart;

static gboolean next_of_whole_part(WsWorkload *workload, WsCommand *command, GError **error) {
  WholePart *part = (WholePart *)workload;
  if (*part->cut || !part->source->next(part->source, command, part->cut)) {
    *command = (WsCommand){WS_COMMAND_END};
    if (part->has_kernels && ws_is_cut_short(*part->cut))
      return TRUE;
    g_propagate_error(error, g_steal_pointer(part->cut));
    return FALSE;
  }
  part->has_kernels |= command->kind == WS_COMMAND_KERNEL;
  workload->warnings = part->source->warnings;
  return TRUE;
}

/* A program runs only once, so the trials play a trace of it. */
static gboolean sustain(Run *run, WsJob *job, GError **error) {
  if (run->program) {
    int descriptor = g_file_open_tmp("warpsim-XXXXXX.wst", &run->scratch, error);
    if (descriptor < 0)
      return FALSE;
    close(descriptor);
    if (!ws_trace_program(&run->tracing, g_steal_pointer(&run->program), run->scratch, error))
      return FALSE;
    job->trace = run->scratch;
    job->selection = (WsOpenOptions){0};
  }
  job->options.on_progress = on_progress;
  job->options.data = run;
  if (!ws_job_sustain(job, error))
    return FALSE;
  run->result->gpu = job->gpu;
  return TRUE;
}

static gboolean simulate(Run *run, WsJob job, GError **error) {
  job.selection.skip = ws_launches_done(run->result);
  if (run->log)
    ws_accelsim_log_begin(run->log);
  for (guint i = 0; run->log && i < run->result->kernels->len; i++)
    ws_accelsim_log_kernel(run->log, &run->result->gpu, run->result->kernels->pdata[i]);
  job.options.on_progress = on_progress;
  job.options.on_kernel = on_kernel;
  job.options.data = run;
  run->tracing.chosen.skip = job.selection.skip;
  g_autoptr(WsWorkload) workload =
      run->program ? ws_program_open(&run->tracing, run->program, error) : ws_job_open_trace(&job, error);
  WholePart part = {{next_of_whole_part, NULL, workload ? workload->kernel_count : 0}, workload, &run->cut};
  job.workload = &part.workload;
  g_autoptr(WsJobResult) done = workload ? ws_job_run(&job, error) : NULL;
  ws_progress_bar_clear(&run->bar);
  if (!done)
    return FALSE;
  WsResult *attempt = done->result;
  gsize count = 0;
  g_autofree WsKernelResult **kernels = (WsKernelResult **)g_ptr_array_steal(attempt->kernels, &count);
  for (gsize i = 0; i < count; i++) {
    kernels[i]->start_cycle += run->first_cycle;
    ws_result_count_kernel(run->result, kernels[i]);
    g_ptr_array_add(run->result->kernels, kernels[i]);
  }
  run->result->gpu = attempt->gpu;
  run->result->cache = attempt->cache;
  run->result->sampled |= attempt->sampled;
  run->result->to_gpu = attempt->to_gpu;
  run->result->on_gpu = attempt->on_gpu;
  run->result->to_host = attempt->to_host;
  ws_warnings_merge(run->result->warnings, attempt->warnings);
  if (run->cut)
    ws_warn(run->result->warnings, "These are only the kernels before the place where " WS_CUT_SHORT ".");
  return TRUE;
}

gboolean ws_run_main(int argc, char **argv, GError **error) {
  g_auto(WsRunFlags) flags = {0};
  g_auto(WsTraceFlags) trace_flags = {0};
  g_auto(WsProgramFlags) program_flags = {0};
  g_auto(WsPictures) pictures = {0};
  g_autofree char *results = NULL;
  gboolean sample = FALSE, resume = FALSE, accelsim = FALSE, sustained = FALSE;
  const GOptionEntry entries[] = {{"sample", 0, 0, G_OPTION_ARG_NONE, &sample,
                                   "Skip waves, rounds of long loops and repeated launches", NULL},
                                  {"sustained", 0, 0, G_OPTION_ARG_NONE, &sustained,
                                   "At the clock that the power limit would allow in a loop", NULL},
                                  {"results", 0, 0, G_OPTION_ARG_FILENAME, &results,
                                   "Add a tab-separated row for each kernel as it ends", "FILE"},
                                  {"resume", 0, 0, G_OPTION_ARG_NONE, &resume,
                                   "Go on after the kernels that --results already holds", NULL},
                                  {"accelsim-stats", 0, 0, G_OPTION_ARG_NONE, &accelsim,
                                   "Print the statistics that Accel-Sim's scripts parse", NULL},
                                  {NULL}};
  g_autoptr(GOptionContext) context =
      g_option_context_new("--gpu GPU (TRACE | -- PROGRAM [ARGS]) - replay a trace");
  ws_run_flags_add(&flags, context);
  ws_trace_flags_add(&trace_flags, context);
  ws_program_flags_add(&program_flags, context);
  ws_pictures_add_flags(&pictures, context);
  g_option_context_add_main_entries(context, entries, NULL);
  char **program = ws_split_program(&argc, argv);
  if (!ws_parse_flags(context, &argc, &argv, error))
    return FALSE;
  const char *path = program && argc == 1 ? program[0] : ws_trace_argument(program ? 0 : argc, argv, error);
  if (!path)
    return FALSE;
  if (resume && !results)
    return ws_fail(error, WS_ERROR_USAGE,
                   "--resume needs the --results FILE of the run that was interrupted");
  if (resume && sustained && program)
    return ws_fail(error, WS_ERROR_USAGE,
                   "--resume with --sustained needs a trace; `warpsim trace` makes one");
  if (accelsim && flags.json)
    return ws_fail(error, WS_ERROR_USAGE, "choose one of --accelsim-stats and --json");
  WsJob job = ws_job_new(path);
  job.selection = ws_trace_flags_options(&trace_flags, 0);
  job.options.sample = sample;
  const char *inputs[] = {flags.gpu, path}, *outputs[] = {results, pictures.html, pictures.timeline};
  if (!ws_run_flags_apply(&flags, &job, error) || !ws_run_flags_load_gpu(&flags, &job.gpu, error) ||
      !ws_protect_inputs(program ? NULL : &job, inputs, G_N_ELEMENTS(inputs), outputs, G_N_ELEMENTS(outputs),
                         error) ||
      !ws_protect_plugins(&flags, outputs, G_N_ELEMENTS(outputs), error) ||
      !ws_pictures_prepare(&pictures, &flags, &job, error))
    return FALSE;
  WsAccelsimLog log = {stdout};
  g_auto(Run) run = {.result = ws_result_new(&job.gpu), .log = accelsim ? &log : NULL};
  run.program = program;
  run.tracing = (WsTraceRequest){
      &job.gpu, {.emulator.threads = job.options.threads, .sample = sample}, job.selection, flags.json};
  if (!(program ? ws_program_flags_apply(&program_flags, &run.tracing, &run.bar, error)
                : ws_program_flags_refuse(&program_flags, error)) ||
      (sustained && !sustain(&run, &job, error)) ||
      (results && !open_results(&run, &job, &flags, results, resume, error)) || !simulate(&run, job, error) ||
      !ws_pictures_save(&pictures, run.result, NULL, error))
    return ws_program_flags_report(&program_flags, FALSE, error);
  if (accelsim)
    ws_accelsim_log_end(&log, run.result->warnings, stderr);
  else
    (flags.json ? ws_report_json : ws_report_text)(stdout, run.result);
  ws_pictures_print(&pictures, run.result);
  if (run.cut) {
    g_propagate_error(error, g_steal_pointer(&run.cut));
    return FALSE;
  }
  return ws_program_flags_report(&program_flags, TRUE, error);
}
