#include "report/explanation.h"

#include "report/format.h"
#include "sim/explain/kernel.h"

#define TOPIC_COLUMNS 21

static void write_traffic(WsJson *json, const char *level, const WsTraffic *traffic) {
  ws_json_begin_object(json, level);
  ws_json_real(json, "bytes", traffic->bytes);
  ws_json_real(json, "bytes_per_second", traffic->rate);
  ws_json_real(json, "peak_bytes_per_second", traffic->peak);
  ws_json_end_object(json);
}

static void write_figures(WsJson *json, const WsRoofline *roofline, const WsWaves *waves) {
  ws_json_begin_object(json, "roofline");
  ws_json_string(json, "pipe", roofline->peak > 0 ? ws_unit_names[roofline->pipe] : NULL);
  ws_json_real(json, "flops", roofline->operations);
  ws_json_real(json, "flops_per_second", roofline->rate);
  ws_json_real(json, "peak_flops_per_second", roofline->peak);
  write_traffic(json, "dram", &roofline->dram);
  write_traffic(json, "l2", &roofline->l2);
  ws_json_end_object(json);
  ws_json_begin_object(json, "waves");
  ws_json_real(json, "count", waves->count);
  ws_json_count(json, "ctas_at_once", waves->at_once);
  ws_json_count(json, "ctas_in_last", waves->in_last);
  ws_json_real(json, "idle_share", waves->idle);
  ws_json_end_object(json);
}

static void write_role(WsJson *json, const WsWarpRole *role) {
  ws_json_begin_object(json, NULL);
  ws_json_string(json, "name", role->name);
  ws_json_real(json, "share", role->share);
  ws_json_begin_array(json, "waits");
  for (guint i = 0; i < role->waits->len; i++) {
    const WsRoleWait *wait = &g_array_index(role->waits, WsRoleWait, i);
    ws_json_begin_object(json, NULL);
    ws_json_string(json, "barrier", wait->barrier);
    ws_json_string(json, "place", wait->place);
    ws_json_string(json, "for", wait->cause);
    ws_json_real(json, "share", wait->share);
    ws_json_end_object(json);
  }
  ws_json_end_array(json);
  ws_json_begin_object(json, "stalls");
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    ws_json_real(json, ws_stall_names[stall], role->stalls[stall]);
  ws_json_end_object(json);
  ws_json_end_object(json);
}

static void write_lines(WsJson *json, const GArray *lines, const WsKernel *kernel) {
  ws_json_begin_array(json, "worst_lines");
  for (guint i = 0; i < lines->len; i++) {
    const WsLineTime *line = &g_array_index(lines, WsLineTime, i);
    ws_json_begin_object(json, NULL);
    ws_json_string(json, "place", line->place);
    ws_json_real(json, "share", line->share);
    ws_json_string(json, "stall", ws_stall_names[line->stall]);
    ws_json_count(json, "pc", kernel->instructions[line->instruction].pc);
    ws_json_end_object(json);
  }
  ws_json_end_array(json);
}

static void write_lifts(WsJson *json, const WsGpu *gpu, const WsKernelResult *kernel) {
  ws_json_begin_array(json, "lifts");
  for (guint i = 0; i < kernel->detail->lifts->len; i++) {
    const WsLift *lift = &g_array_index(kernel->detail->lifts, WsLift, i);
    if (lift->speedup <= 0)
      continue;
    ws_json_begin_object(json, NULL);
    ws_json_string(json, "limit", ws_limit_name(lift->limit));
    ws_json_string(json, "with", ws_limit_lifted(lift->limit));
    ws_json_real(json, "speedup", lift->speedup);
    if (lift->error > 0)
      ws_json_real(json, "sampling_error_pct", 100 * lift->error);
    ws_json_string(json, "remedy", ws_limit_remedy(lift->limit, gpu, kernel));
    ws_json_end_object(json);
  }
  ws_json_end_array(json);
}

void ws_json_explanation(WsJson *json, const WsGpu *gpu, const WsKernelResult *kernel) {
  g_auto(WsExplanation) explanation = ws_explain_kernel(gpu, kernel);
  ws_json_begin_array(json, "explanation");
  for (guint i = 0; i < explanation.findings->len; i++) {
    const WsFinding *finding = &g_array_index(explanation.findings, WsFinding, i);
    g_autofree char *line = g_strconcat(finding->topic, ": ", finding->text, NULL);
    ws_json_string(json, NULL, line);
  }
  ws_json_end_array(json);
  write_figures(json, &explanation.roofline, &explanation.waves);
  if (explanation.roles) {
    ws_json_begin_array(json, "roles");
    for (guint i = 0; i < explanation.roles->len; i++)
      write_role(json, &g_array_index(explanation.roles, WsWarpRole, i));
    ws_json_end_array(json);
    write_lines(json, explanation.lines, kernel->detail->kernel);
  }
  if (kernel->detail && kernel->detail->lifts)
    write_lifts(json, gpu, kernel);
}

static void print_explanation(FILE *out, const WsResult *result, const WsKernelResult *kernel,
                              const char *note, bool advise) {
  g_auto(WsExplanation) explanation = ws_explain_kernel(&result->gpu, kernel);
  fputs("\nExplanation", out);
  if (result->kernels->len > 1)
    fprintf(out, " of launch %u, %s", kernel->launch.id, ws_format_name(kernel->launch.name).text);
  fprintf(out, "%s\n", note);
  const WsFinding *findings = (void *)explanation.findings->data;
  for (guint i = 0; i + !advise < explanation.findings->len; i++) {
    bool goes_on = i && g_str_equal(findings[i].topic, findings[i - 1].topic);
    ws_print_wrapped(out, findings[i].text,
                     fprintf(out, "  %-*s", TOPIC_COLUMNS, goes_on ? "" : findings[i].topic));
  }
}

void ws_print_explanations(FILE *out, const WsResult *result, bool of_gemm) {
  bool wanted = !of_gemm;
  const WsKernelResult *longest = NULL;
  for (guint i = 0; i < result->kernels->len; i++) {
    const WsKernelResult *kernel = result->kernels->pdata[i];
    longest = !longest || kernel->cycles > longest->cycles ? kernel : longest;
    if (kernel->detail && kernel->detail->lifts) {
      print_explanation(out, result, kernel, "", !of_gemm);
      wanted = false;
    }
  }
  if (wanted && longest)
    print_explanation(out, result, longest, " (--explain adds barriers, source lines and measured gains)",
                      true);
}
