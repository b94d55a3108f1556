#include "report/detail.h"

#include "report/format.h"
#include "report/sources.h"

char *ws_span_opcode(const WsKernelDetail *detail, const WsSpan *span) {
  const char *text = span->instruction < detail->kernel->instruction_count
                         ? detail->kernel->instructions[span->instruction].text
                         : NULL;
  if (!text)
    return g_strdup("?");
  if (*text == '@')
    text += strcspn(text, " ");
  text += strspn(text, " ");
  return g_strndup(text, strcspn(text, " ;"));
}

static void write_listing(WsJson *json, const WsKernelDetail *detail) {
  ws_json_begin_array(json, "instructions");
  for (uint32_t i = 0; i < detail->kernel->instruction_count; i++) {
    const WsInstruction *instruction = &detail->kernel->instructions[i];
    ws_json_begin_object(json, NULL);
    ws_json_count(json, "pc", instruction->pc);
    ws_json_string(json, "text", instruction->text);
    if (instruction->source_line)
      ws_json_count(json, "line", instruction->source_line);
    if (instruction->source_file)
      ws_json_string(json, "file", instruction->source_file);
    if (instruction->inlined_at)
      ws_json_string(json, "inlined_at", instruction->inlined_at);
    ws_json_counts(json, "stalls", detail->instructions[i].warp_stalls, WS_STALL_COUNT);
    ws_json_end_object(json);
  }
  ws_json_end_array(json);
}

/* Utilisation in thousandths, in each interval. Work is counted when it is queued, so what does not fit in
 * its interval is done in the next ones. */
static void write_activity(WsJson *json, const WsKernelDetail *detail) {
  const GArray *activity = detail->activity;
  const WsActivitySample *samples = (void *)activity->data;
  g_autofree uint64_t *values = g_new(uint64_t, activity->len);
  ws_json_begin_object(json, "activity");
  for (unsigned i = 0; i < activity->len; i++)
    values[i] = samples[i].end_cycle;
  ws_json_counts(json, "end_cycle", values, activity->len);
  for (unsigned unit = 0; unit < WS_UNIT_COUNT; unit++) {
    double queued = 0;
    for (unsigned i = 0; i < activity->len; i++) {
      double cycles = (double)MAX(samples[i].end_cycle - (i ? samples[i - 1].end_cycle : 0), 1);
      queued += detail->utilisation_per_tick[unit] * (double)ws_unit_ticks(samples[i].busy_ticks, unit);
      double done = MIN(queued, cycles);
      queued -= done;
      values[i] = (uint64_t)(1000 * done / cycles + 0.5);
    }
    ws_json_counts(json, ws_unit_names[unit], values, activity->len);
  }
  ws_json_end_object(json);
}

static void write_spans(WsJson *json, const GArray *timeline) {
  g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
  for (unsigned i = 0; timeline && i < timeline->len; i++) {
    const WsSpan *span = &g_array_index(timeline, WsSpan, i);
    const uint64_t fields[] = {span->start,       MAX(span->end, span->start) - span->start,
                               span->instruction, span->warp,
                               span->kind,        span->stall};
    g_array_append_vals(numbers, fields, G_N_ELEMENTS(fields));
  }
  ws_json_counts(json, "spans", (void *)numbers->data, numbers->len);
}

void ws_report_detail_json(WsJson *json, const WsKernelDetail *detail) {
  ws_json_begin_object(json, "detail");
  ws_json_begin_array(json, "stall_names");
  for (unsigned i = 0; i < WS_STALL_COUNT; i++)
    ws_json_string(json, NULL, ws_stall_names[i]);
  ws_json_end_array(json);
  write_listing(json, detail);
  ws_json_sources(json, detail->kernel);
  write_activity(json, detail);
  write_spans(json, detail->timeline);
  ws_json_bool(json, "spans_truncated", detail->timeline_truncated);
  ws_json_end_object(json);
}
