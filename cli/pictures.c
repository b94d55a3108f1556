#include "cli/pictures.h"

#include "base/error.h"
#include "cli/progress.h"
#include "report/json.h"
#include "report/page.h"

#include <unistd.h>

#define MAX_SPANS 10000000
#define DEFAULT_PIPELINE_CYCLES 180
#define MAX_PIPELINE_CYCLES 100000

void ws_pictures_clear(WsPictures *pictures) {
  g_free(pictures->html);
  g_free(pictures->timeline);
  g_free(pictures->cycles);
  ws_output_file_free(pictures->page);
  ws_output_file_free(pictures->trace);
}

void ws_pictures_add_flags(WsPictures *pictures, GOptionContext *context) {
  pictures->spans = WS_DEFAULT_SPANS;
  const GOptionEntry entries[] = {
      {"explain", 0, 0, G_OPTION_ARG_NONE, &pictures->explain,
       "Find the worst waits and lines, and what lifting each limit would gain", NULL},
      {"html", 0, 0, G_OPTION_ARG_FILENAME, &pictures->html, "Write a page that shows where the time went",
       "FILE"},
      {"timeline", 0, 0, G_OPTION_ARG_FILENAME, &pictures->timeline, "Write one SM's timeline for Perfetto",
       "FILE"},
      {"pipeline", 0, 0, G_OPTION_ARG_NONE, &pictures->pipeline, "Draw which warp issues in which cycle",
       NULL},
      {"cycles", 0, 0, G_OPTION_ARG_FILENAME, &pictures->cycles, "The cycles that --pipeline draws",
       "[FROM:]TO"},
      {"detail", 0, 0, G_OPTION_ARG_NONE, &pictures->detail,
       "Add the listing and timeline to --json, for `warpsim report`", NULL},
      {"sm", 0, 0, G_OPTION_ARG_INT, &pictures->sm, "The SM that timelines watch", "N"},
      {"spans", 0, 0, G_OPTION_ARG_INT, &pictures->spans, "The most events in a kernel's timeline", "N"},
      {NULL}};
  g_option_context_add_main_entries(context, entries, NULL);
}

static gboolean choose_view(WsPictures *pictures, GError **error) {
  pictures->view = (WsPipelineView){UINT64_MAX, DEFAULT_PIPELINE_CYCLES, ws_terminal_columns(STDOUT_FILENO)};
  if (!pictures->cycles)
    return TRUE;
  g_auto(GStrv) ends = g_strsplit(pictures->cycles, ":", 2);
  guint64 from = 0, to = 0;
  bool range = ends[0] && ends[1];
  if (!ends[0] || (range && !g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT64, &from, NULL)) ||
      !g_ascii_string_to_unsigned(ends[range], 10, from + 1, from + MAX_PIPELINE_CYCLES, &to, NULL))
    return ws_fail(error, WS_ERROR_USAGE,
                   "--cycles takes a count or a range such as 2000:2200, of at most %d cycles",
                   MAX_PIPELINE_CYCLES);
  pictures->view.from = range ? from : UINT64_MAX;
  pictures->view.cycles = (unsigned)(to - from);
  pictures->pipeline = TRUE;
  return TRUE;
}

gboolean ws_pictures_prepare(WsPictures *pictures, const WsRunFlags *flags, WsJob *job, GError **error) {
  const WsGpu *gpu = &job->gpu;
  WsRunOptions *options = &job->options;
  job->explain = pictures->explain;
  job->explain_small = pictures->html != NULL;
  if (pictures->sm < 0 || (unsigned)pictures->sm >= gpu->sm.count)
    return ws_fail(error, WS_ERROR_USAGE, "--sm takes 0 to %u on this GPU", gpu->sm.count - 1);
  if (pictures->spans < 1 || pictures->spans > MAX_SPANS)
    return ws_fail(error, WS_ERROR_USAGE, "--spans takes 1 to %d", MAX_SPANS);
  if (!choose_view(pictures, error))
    return FALSE;
  if (pictures->pipeline && flags->json)
    return ws_fail(error, WS_ERROR_USAGE, "--json prints nothing but JSON; drop it or --pipeline");
  if (pictures->detail && !flags->json)
    return ws_fail(error, WS_ERROR_USAGE, "--detail goes with --json");
  if (pictures->html || pictures->timeline || pictures->pipeline || pictures->detail) {
    options->detail = true;
    options->timeline_sm = (uint32_t)pictures->sm;
    options->timeline_spans = (uint32_t)pictures->spans;
  }
  return (!pictures->html || (pictures->page = ws_output_file_new(pictures->html, error))) &&
         (!pictures->timeline || (pictures->trace = ws_output_file_new(pictures->timeline, error)));
}

gboolean ws_pictures_save(WsPictures *pictures, const WsResult *result, const WsGemmResult *gemm,
                          GError **error) {
  if (pictures->page)
    ws_page_of_result(ws_output_file_stream(pictures->page), result, gemm);
  if (pictures->trace)
    ws_report_perfetto(ws_output_file_stream(pictures->trace), result);
  /* What is printed holds only what was asked of it. */
  for (unsigned i = 0; !pictures->detail && !pictures->pipeline && i < result->kernels->len; i++) {
    WsKernelResult *kernel = result->kernels->pdata[i];
    if (pictures->explain && kernel->detail)
      g_clear_pointer(&kernel->detail->timeline, g_array_unref);
    else
      ws_kernel_result_drop_detail(kernel);
  }
  return (!pictures->page || ws_output_file_commit(pictures->page, error)) &&
         (!pictures->trace || ws_output_file_commit(pictures->trace, error));
}

void ws_pictures_print(const WsPictures *pictures, const WsResult *result) {
  if (pictures->pipeline)
    ws_report_pipeline(stdout, result, pictures->view);
}
