/* warpsim gemm: simulates a generated GEMM, or those of a cutlass_profiler printout. */
#include "report/gemm.h"
#include "cli/commands.h"
#include "cli/gemm_flags.h"
#include "cli/pictures.h"
#include "cli/progress.h"
#include "generators/gemm/printout.h"
#include "sim/gemm/launches.h"
#include "traces/wst/writer.h"

#include <math.h>

/* cutlass_profiler rotates through enough copies of the matrices to fill L2 this many times. */
#define PROFILER_L2_FILLS 3

typedef struct {
  WsJob job; /* before the flags that describe the GEMM */
  const WsGemmFlags *flags;
  GArray *reports;
} GemmCommand;

static gboolean on_progress(const WsProgress *progress, void *bar, GError **error G_GNUC_UNUSED) {
  ws_progress_bar_update(bar, progress);
  return TRUE;
}

static void clear_report(void *report) {
  g_ptr_array_unref(((WsGemmReport *)report)->ranking);
}

static gboolean simulate(GemmCommand *command, const WsGemmRequest *request, const WsWarnings *warnings,
                         double measured_us, GError **error) {
  g_auto(WsProgressBar) bar = {0};
  WsJob job = command->job;
  job.gemm = *request;
  job.warnings = warnings;
  job.options.on_progress = on_progress;
  job.options.data = &bar;
  g_autoptr(WsJobResult) done = ws_job_run(&job, error);
  if (!done)
    return FALSE;
  /* Pictures show the first GEMM only. */
  command->job.options.timeline_spans = 0;
  command->job.options.detail = command->job.explain = command->job.explain_small = false;
  WsGemmReport report = {g_ptr_array_ref(done->ranking), job.tune, measured_us};
  g_array_append_val(command->reports, report);
  return TRUE;
}

static gboolean simulate_flags(GemmCommand *command, GError **error) {
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  WsGemmRequest request = command->job.gemm;
  return ws_gemm_flags_apply(command->flags, &request, warnings, error) &&
         simulate(command, &request, warnings, 0, error);
}

static uint32_t profiler_operand_sets(const WsGpu *gpu, const WsGemmProblem *problem) {
  double bytes = (((double)problem->m + problem->n) * problem->k * ws_type_bits(problem->type) / 8 +
                  (double)problem->m * problem->n * ws_gemm_output_bytes(ws_gemm_output(problem))) *
                 MAX(problem->batch, 1);
  return (uint32_t)MIN(1 + floor(PROFILER_L2_FILLS * (double)gpu->l2.size / MAX(bytes, 1)),
                       WS_GEMM_MAX_OPERAND_SETS);
}

static gboolean simulate_profiled(GemmCommand *command, const WsProfiledGemm *gemm, unsigned skipped,
                                  GError **error) {
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  if (skipped)
    ws_warn(warnings, "%u of the file's results were left out: they have no Runtime, or are not CUTLASS's",
            skipped);
  WsGemmRequest request = command->job.gemm;
  if (!ws_gemm_apply_options(&request, &g_array_index(gemm->options, WsGemmOption, 0), gemm->options->len,
                             warnings, error) ||
      !ws_gemm_flags_apply(command->flags, &request, warnings, error))
    return FALSE;
  if (!request.operand_sets && gemm->runtime_us > 0)
    request.operand_sets = profiler_operand_sets(&command->job.gpu, &request.problem);
  return simulate(command, &request, warnings, gemm->runtime_us, error);
}

static gboolean simulate_printout(GemmCommand *command, const char *path, GError **error) {
  g_autoptr(WsPrintout) printout = ws_printout_read(path, error);
  for (unsigned i = 0; printout && i < printout->gemms->len; i++) {
    const WsProfiledGemm *gemm = &g_array_index(printout->gemms, WsProfiledGemm, i);
    g_autoptr(GError) fault = NULL;
    if (!simulate_profiled(command, gemm, printout->skipped, &fault))
      return ws_fail(error, WS_ERROR_INPUT, "%s:%u: %s", path, gemm->line, fault->message);
  }
  return printout != NULL;
}

static gboolean save_trace(const GArray *reports, const char *path, GError **error) {
  if (reports->len > 1)
    return ws_fail(error, WS_ERROR_USAGE, "-o saves one GEMM, but the printout has %u", reports->len);
  const WsGemmResult *gemm = g_array_index(reports, WsGemmReport, 0).ranking->pdata[0];
  g_autoptr(WsWorkload) workload = ws_gemm_workload(&gemm->plan);
  return ws_wst_write(workload, path, error);
}

gboolean ws_gemm_main(int argc, char **argv, GError **error) {
  g_auto(WsRunFlags) run = {0};
  g_auto(WsGemmFlags) flags = {0};
  g_auto(WsPictures) pictures = {0};
  g_autofree char *from = NULL, *output = NULL;
  gboolean quick = FALSE, tune = FALSE;
  g_autoptr(GArray) reports = g_array_new(FALSE, FALSE, sizeof(WsGemmReport));
  g_array_set_clear_func(reports, clear_report);
  GemmCommand command = {ws_job_new(NULL), &flags, reports};
  const GOptionEntry entries[] = {
      {"tune", 0, 0, G_OPTION_ARG_NONE, &tune, "Simulate and rank the likeliest kernels", NULL},
      {"quick", 0, 0, G_OPTION_ARG_NONE, &quick, "Sample less, for a sooner and rougher answer", NULL},
      {"from", 0, 0, G_OPTION_ARG_FILENAME, &from,
       "Simulate what cutlass_profiler measured (its text or CSV)", "FILE"},
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Also save the whole trace", "FILE.wst"},
      {NULL}};
  g_autoptr(GOptionContext) context =
      g_option_context_new("--gpu GPU -m M -n N -k K - simulate a GEMM, with no trace");
  ws_run_flags_add(&run, context);
  ws_pictures_add_flags(&pictures, context);
  g_option_context_add_main_entries(context, entries, NULL);
  if (!ws_gemm_flags_parse(&flags, context, &argc, &argv, error))
    return FALSE;
  if (argc > 1)
    return ws_fail(error, WS_ERROR_USAGE, "unexpected argument '%.60s'", argv[1]);
  command.job.gemm.effort = quick ? WS_GEMM_QUICK_EFFORT : WS_GEMM_DEFAULT_EFFORT;
  command.job.tune = tune;
  const char *inputs[] = {run.gpu, from}, *outputs[] = {output, pictures.html, pictures.timeline};
  if (!ws_protect_inputs(NULL, inputs, G_N_ELEMENTS(inputs), outputs, G_N_ELEMENTS(outputs), error) ||
      !ws_protect_plugins(&run, outputs, G_N_ELEMENTS(outputs), error) ||
      !ws_run_flags_apply(&run, &command.job, error) ||
      !ws_gemm_flags_load_gpu(&flags, &run, &command.job.gpu, &command.job.gemm, error) ||
      !ws_pictures_prepare(&pictures, &run, &command.job, error) ||
      !(from ? simulate_printout(&command, from, error) : simulate_flags(&command, error)) ||
      (output && !save_trace(reports, output, error)))
    return FALSE;
  const WsGemmResult *first = g_array_index(reports, WsGemmReport, 0).ranking->pdata[0];
  if (!ws_pictures_save(&pictures, first->result, first, error))
    return FALSE;
  (run.json ? ws_report_gemms_json : ws_report_gemms_text)(stdout, &g_array_index(reports, WsGemmReport, 0),
                                                           reports->len);
  ws_pictures_print(&pictures, first->result);
  return TRUE;
}
