#include "report/detail.h"
#include "report/format.h"

/* A track's number is its group's times this, plus its lane. Units come before warps. */
#define LANES (1U << 16)
#define WARP_GROUP (WS_SPAN_TMEM + 1)

typedef struct {
  WsJson *json;
  const WsKernelResult *kernel;
  unsigned process;
  double clock_mhz;
  GArray *lane_ends[WARP_GROUP + 1]; /* slices on one track must not overlap */
} TrackWriter;

static void write_name(const TrackWriter *writer, const char *what, unsigned track, const char *name) {
  WsJson *json = writer->json;
  ws_json_begin_object(json, NULL);
  ws_json_string(json, "ph", "M");
  ws_json_string(json, "name", what);
  ws_json_count(json, "pid", writer->process);
  ws_json_count(json, "tid", track);
  ws_json_begin_object(json, "args");
  ws_json_string(json, "name", name);
  ws_json_end_object(json);
  ws_json_end_object(json);
}

static unsigned track_number(const TrackWriter *writer, unsigned group, unsigned lane) {
  return (writer->process * (WARP_GROUP + 1) + group) * LANES + lane;
}

/* Finds a free lane, and returns its track. A warp has just one, so there `start` may be moved up. */
static unsigned take_track(TrackWriter *writer, const WsSpan *span, uint64_t *start) {
  static const char *const names[] = {
      [WS_SPAN_CTA] = "CTA",   [WS_SPAN_TENSOR] = "tensor core", [WS_SPAN_ASYNC_LOAD] = "async load",
      [WS_SPAN_LOAD] = "load", [WS_SPAN_STORE] = "store",        [WS_SPAN_TMEM] = "TMEM",
      [WARP_GROUP] = "warp"};
  unsigned group = span->kind <= WS_SPAN_STALL ? WARP_GROUP : span->kind,
           lane = group == WARP_GROUP ? span->warp : 0;
  GArray *ends = writer->lane_ends[group];
  while (group != WARP_GROUP && lane < ends->len && g_array_index(ends, uint64_t, lane) > *start)
    lane++;
  g_array_set_size(ends, MAX(ends->len, lane + 1));
  uint64_t *end = &g_array_index(ends, uint64_t, lane);
  if (!*end) {
    g_autofree char *name = g_strdup_printf("%s %u", names[group], lane);
    write_name(writer, "thread_name", track_number(writer, group, lane), name);
  }
  *start = MAX(*start, *end);
  *end = MAX(*end, span->end);
  return track_number(writer, group, lane);
}

/* Whole nanoseconds, as Perfetto keeps them, so that rounding makes no neighbours overlap. */
static double nanoseconds(const TrackWriter *writer, uint64_t cycle) {
  return (double)(uint64_t)(1000 * (double)(writer->kernel->start_cycle + cycle) / writer->clock_mhz);
}

static void write_span(TrackWriter *writer, const WsSpan *span) {
  const WsKernelDetail *detail = writer->kernel->detail;
  WsJson *json = writer->json;
  uint64_t start = span->start;
  unsigned track = span->end > start ? take_track(writer, span, &start) : 0;
  if (span->end <= start)
    return;
  g_autofree char *name = span->kind == WS_SPAN_CTA     ? g_strdup_printf("CTA %u", span->instruction)
                          : span->kind == WS_SPAN_STALL ? g_strdup(ws_stall_names[span->stall])
                                                        : ws_span_opcode(detail, span);
  ws_json_begin_object(json, NULL);
  ws_json_string(json, "ph", "X");
  ws_json_string(json, "name", name);
  ws_json_count(json, "pid", writer->process);
  ws_json_count(json, "tid", track);
  ws_json_real(json, "ts", nanoseconds(writer, start) / 1000);
  ws_json_real(json, "dur", (nanoseconds(writer, span->end) - nanoseconds(writer, start)) / 1000);
  ws_json_begin_object(json, "args");
  ws_json_count(json, "cycle", start);
  ws_json_count(json, "cycles", span->end - start);
  if (span->kind != WS_SPAN_CTA && span->instruction < detail->kernel->instruction_count)
    ws_json_string(json, "instruction", detail->kernel->instructions[span->instruction].text);
  ws_json_end_object(json);
  ws_json_end_object(json);
}

static int compare_starts(const void *a, const void *b) {
  const WsSpan *first = a, *second = b;
  return (first->start > second->start) - (first->start < second->start);
}

static void write_kernel(TrackWriter *writer) {
  const WsKernelDetail *detail = writer->kernel->detail;
  g_autofree char *name = g_strconcat(ws_format_name(writer->kernel->launch.name).text,
                                      writer->kernel->sampled ? " (a sample)" : "",
                                      detail->timeline_truncated ? " (cut off by --spans)" : "", NULL);
  write_name(writer, "process_name", 0, name);
  g_autoptr(GArray) spans = g_array_copy(detail->timeline);
  g_array_sort(spans, compare_starts);
  for (unsigned group = 0; group <= WARP_GROUP; group++)
    writer->lane_ends[group] = g_array_new(FALSE, TRUE, sizeof(uint64_t));
  for (unsigned i = 0; i < spans->len; i++)
    write_span(writer, &g_array_index(spans, WsSpan, i));
  for (unsigned group = 0; group <= WARP_GROUP; group++)
    g_array_unref(writer->lane_ends[group]);
}

void ws_report_perfetto(FILE *out, const WsResult *result) {
  WsJson json = {.out = out, .one_line = true};
  TrackWriter writer = {.json = &json, .clock_mhz = ws_kernel_clock_mhz(&result->gpu, &result->total)};
  ws_json_begin_object(&json, NULL);
  ws_json_string(&json, "displayTimeUnit", "ns");
  ws_json_begin_array(&json, "traceEvents");
  for (unsigned i = 0; i < result->kernels->len; i++) {
    writer.kernel = result->kernels->pdata[i];
    if (writer.kernel->detail && writer.kernel->detail->timeline) {
      writer.process++;
      write_kernel(&writer);
    }
  }
  ws_json_end_array(&json);
  ws_json_end_object(&json);
}
