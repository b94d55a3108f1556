#include "report/gemm.h"

#include "report/explanation.h"
#include "report/format.h"
#include "report/json.h"

#define STEP_INDENT 42

static const WsGemmResult *best_of(const WsGemmReport *report) {
  return report->ranking->pdata[0];
}

static const char *kernel_name(const WsGemmResult *gemm) {
  return ((const WsKernelResult *)gemm->result->kernels->pdata[0])->launch.name;
}

static const char *rate_unit(const WsGemmResult *gemm) {
  return ws_gemm_is_integer(gemm->plan.problem.type) ? "TOPS" : "TFLOP/s";
}

static double measured_tflops(const WsGemmReport *report) {
  return best_of(report)->tflops * best_of(report)->time_us / report->measured_us;
}

static double error_percent(const WsGemmReport *report) {
  return 100 * (best_of(report)->time_us / report->measured_us - 1);
}

static void print_summary(FILE *out, const WsGemmReport *report) {
  const WsGemmResult *gemm = best_of(report);
  const WsGemmProblem *problem = &gemm->plan.problem;
  const WsResult *result = gemm->result;
  fprintf(out, "%s, %u SMs at %.0f MHz: %ux%ux%u", result->gpu.name, result->gpu.sm.count,
          result->gpu.sm.clock_mhz, problem->m, problem->n, problem->k);
  if (problem->batch > 1)
    fprintf(out, " in a batch of %u", problem->batch);
  fprintf(out, ", %s%s to %s\n\n", problem->sparse ? "2:4 sparse " : "", ws_gemm_input_name(problem),
          ws_gemm_output_names[problem->output]);
  fprintf(out, "  %-11s %s\n  %-11s %s\n", "Kernel", kernel_name(gemm), "As flags", gemm->flags);
  if (report->measured_us > 0)
    fprintf(out, "  %-11s %.2f us, %.1f %s; the simulated time is %+.1f%% from it\n", "Measured",
            report->measured_us, measured_tflops(report), rate_unit(gemm), error_percent(report));
  fprintf(out, "  %-11s %.2f us, %.1f %s, %s cycles%s\n", "Simulated", gemm->time_us, gemm->tflops,
          rate_unit(gemm), ws_format_count(result->cycles).text,
          ws_format_sampling(&result->total, result->sampled).text);
  fprintf(out, "  %-11s %.1f %s; the peak for this GEMM at this clock is %.1f, of which it reaches %.0f%%\n",
          "Advertised", gemm->advertised_tflops, rate_unit(gemm), gemm->peak_tflops,
          100 * gemm->tflops / gemm->peak_tflops);
  fprintf(out, "  %-11s %.4g mJ at %.0f W%s\n", "Energy", 1000 * gemm->energy.total, gemm->watts,
          result->gpu.power.calibrated ? "" : " (estimated)");
}

static void print_explanation(FILE *out, const WsGemmResult *gemm) {
  fprintf(out, "\nFrom the advertised rate to the simulated one, in %s\n", rate_unit(gemm));
  for (unsigned i = 0; i < gemm->steps->len; i++) {
    const WsGemmStep *step = &g_array_index(gemm->steps, WsGemmStep, i);
    char factor[16] = "";
    if (i)
      g_snprintf(factor, sizeof factor, "x %.3f", step->factor);
    fprintf(out, "  %-18s %-8s %10.*f  ", step->name, factor, step->tflops < 10 ? 3 : 1, step->tflops);
    ws_print_wrapped(out, step->text, STEP_INDENT);
  }
  ws_print_wrapped(out, gemm->advice, fprintf(out, "\nWhat would help most: ") - 1);
}

static void print_ranking(FILE *out, const GPtrArray *ranking) {
  fprintf(out, "Candidates, the fastest first\n  %12s %10s  %s\n", "us", rate_unit(ranking->pdata[0]),
          "kernel");
  for (unsigned i = 0; i < ranking->len; i++) {
    const WsGemmResult *gemm = ranking->pdata[i];
    fprintf(out, "  %12.2f %10.1f  %s\n", gemm->time_us, gemm->tflops, gemm->flags);
  }
  fputc('\n', out);
}

static void print_comparison(FILE *out, const WsGemmReport *reports, unsigned count) {
  fprintf(out, "%s: measured and simulated times, and rates in TFLOP/s or TOPS\n\n",
          best_of(reports)->result->gpu.name);
  fprintf(out, "%12s %12s %7s %9s %9s %10s  %-18s %s\n", "measured us", "simulated us", "error", "measured",
          "simulated", "advertised", "m x n x k", "kernel");
  for (const WsGemmReport *report = reports; report < reports + count; report++) {
    const WsGemmResult *gemm = best_of(report);
    g_autofree char *size =
        g_strdup_printf("%ux%ux%u", gemm->plan.problem.m, gemm->plan.problem.n, gemm->plan.problem.k);
    fprintf(out, "%12.2f %12.2f %+6.1f%% %9.1f %9.1f %10.1f  %-18s %s\n", report->measured_us, gemm->time_us,
            error_percent(report), measured_tflops(report), gemm->tflops, gemm->advertised_tflops, size,
            kernel_name(gemm));
  }
}

static void print_list(FILE *out, const WsGemmReport *reports, unsigned count) {
  fprintf(out, "%s\n\n%12s %10s  %-18s %s\n", best_of(reports)->result->gpu.name, "us",
          rate_unit(best_of(reports)), "m x n x k", "kernel");
  for (const WsGemmReport *report = reports; report < reports + count; report++) {
    const WsGemmResult *gemm = best_of(report);
    g_autofree char *size =
        g_strdup_printf("%ux%ux%u", gemm->plan.problem.m, gemm->plan.problem.n, gemm->plan.problem.k);
    fprintf(out, "%12.2f %10.1f  %-18s %s\n", gemm->time_us, gemm->tflops, size, gemm->flags);
  }
}

void ws_report_gemms_text(FILE *out, const WsGemmReport *reports, unsigned count) {
  if (count > 1) {
    (reports->measured_us > 0 ? print_comparison : print_list)(out, reports, count);
  } else {
    if (reports->tuned)
      print_ranking(out, reports->ranking);
    print_summary(out, reports);
    print_explanation(out, best_of(reports));
    ws_print_explanations(out, best_of(reports)->result, true);
  }
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  for (unsigned i = 0; i < count; i++)
    ws_warnings_merge(warnings, best_of(&reports[i])->result->warnings);
  if (ws_warnings_count(warnings))
    fputc('\n', out);
  ws_print_warnings(out, warnings);
}

static void write_problem(WsJson *json, const WsGemmProblem *problem) {
  ws_json_begin_object(json, "problem");
  ws_json_count(json, "m", problem->m);
  ws_json_count(json, "n", problem->n);
  ws_json_count(json, "k", problem->k);
  ws_json_count(json, "batch", problem->batch);
  ws_json_string(json, "type", ws_gemm_input_name(problem));
  ws_json_string(json, "output_type", ws_gemm_output_names[problem->output]);
  ws_json_bool(json, "sparse", problem->sparse);
  ws_json_end_object(json);
}

static void write_explanation(WsJson *json, const WsGemmResult *gemm) {
  const WsGemmStep *steps = &g_array_index(gemm->steps, WsGemmStep, 0);
  ws_json_begin_array(json, "explanation");
  for (const WsGemmStep *step = steps; step < steps + gemm->steps->len; step++) {
    g_autofree char *line = g_strdup_printf("%s: %.1f %s (x %.3f): %s", step->name, step->tflops,
                                            rate_unit(gemm), step->factor, step->text);
    ws_json_string(json, NULL, line);
  }
  g_autofree char *advice = g_strconcat("What would help most: ", gemm->advice, NULL);
  ws_json_string(json, NULL, advice);
  ws_json_end_array(json);
  ws_json_begin_array(json, "steps");
  for (const WsGemmStep *step = steps; step < steps + gemm->steps->len; step++) {
    ws_json_begin_object(json, NULL);
    ws_json_string(json, "name", step->name);
    ws_json_real(json, "factor", step->factor);
    ws_json_real(json, "tflops", step->tflops);
    ws_json_string(json, "text", step->text);
    ws_json_end_object(json);
  }
  ws_json_end_array(json);
}

void ws_report_gemm_members(WsJson *json, const WsGemmResult *gemm) {
  ws_report_json_members(json, gemm->result);
  write_problem(json, &gemm->plan.problem);
  ws_json_string(json, "flags", gemm->flags);
  if (gemm->cold_time_us > 0)
    ws_json_real(json, "cold_time_us", gemm->cold_time_us);
  ws_json_real(json, "tflops", gemm->tflops);
  ws_json_real(json, "peak_tflops", gemm->peak_tflops);
  ws_json_real(json, "advertised_tflops", gemm->advertised_tflops);
  ws_json_bool(json, "power_limited", gemm->limit_watts > 0);
  write_explanation(json, gemm);
}

static void write_report(WsJson *json, const WsGemmReport *report) {
  ws_report_gemm_members(json, best_of(report));
  if (report->measured_us > 0) {
    ws_json_real(json, "measured_time_us", report->measured_us);
    ws_json_real(json, "measured_tflops", measured_tflops(report));
  }
  if (!report->tuned)
    return;
  ws_json_begin_array(json, "candidates");
  for (unsigned i = 0; i < report->ranking->len; i++) {
    const WsGemmResult *gemm = report->ranking->pdata[i];
    ws_json_begin_object(json, NULL);
    ws_json_string(json, "name", kernel_name(gemm));
    ws_json_string(json, "flags", gemm->flags);
    ws_json_real(json, "time_us", gemm->time_us);
    ws_json_real(json, "tflops", gemm->tflops);
    ws_json_end_object(json);
  }
  ws_json_end_array(json);
}

void ws_report_gemms_json(FILE *out, const WsGemmReport *reports, unsigned count) {
  WsJson json = {.out = out};
  ws_json_begin_object(&json, NULL);
  write_report(&json, reports);
  if (reports->measured_us > 0 || count > 1) {
    ws_json_begin_array(&json, "results");
    for (unsigned i = 0; i < count; i++) {
      ws_json_begin_object(&json, NULL);
      write_report(&json, &reports[i]);
      ws_json_end_object(&json);
    }
    ws_json_end_array(&json);
  }
  ws_json_end_object(&json);
}
