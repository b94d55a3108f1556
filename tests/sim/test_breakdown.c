/* Where the time went: names, ranges, copies, and all of it again after --resume. */
#include "base/demangle.h"
#include "generators/call.h"
#include "library/resume.h"
#include "report/breakdown.h"

#include <glib/gstdio.h>

static void test_names(void) {
  static const char *const cases[][2] = {
      {"f", "f"},
      {"_Z", "_Z"},
      {"_Z3addPfi", "add"},
      {"_ZN2at6native12_GLOBAL__N_14fillILi4ENS0_3AddIfEEEEvi", "fill<4, Add<float> >"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *name = ws_short_name(cases[i][0]);
    g_assert_cmpstr(name, ==, cases[i][1]);
  }
  g_autofree char *whole = ws_demangle("_Z3addPfi");
  g_assert_cmpstr(whole, ==, "add(float*, int)");
}

/* Four launches between two copies. A batch norm in training is two kernels. */
static WsJobResult *run_layers(WsJob *job, const char *gpu) {
  static const char *const ranges[] = {"net\nfirst\naten::norm, seq = 1, op_id = 1\naten::inner, op_id = 2",
                                       "net\nfirst\naten::norm, seq = 1, op_id = 1",
                                       "net\nsecond\naten::norm, seq = 2, op_id = 3", NULL};
  WsCall call = {WS_CALL_VECTOR, WS_ELEMENT_F32, WS_ELEMENT_F32,
                 .vector = {.elements = 1 << 12, .inputs = {1 << 20}, .output = 2 << 20}};
  WsCall norm = {WS_CALL_BATCH_NORM,
                 .batch_norm = {WS_PASS_FORWARD, true, 2, 8, 256, false, 1 << 20, 2 << 20}};
  WsCommand commands[] = {{WS_COMMAND_COPY, .address = 1 << 20, .bytes = 1 << 20, .copy = WS_COPY_FROM_HOST},
                          {WS_COMMAND_COPY, .address = 1 << 20, .bytes = 64, .copy = WS_COPY_FILL},
                          [6] = {WS_COMMAND_READ_BACK, .bytes = 4, .copy = WS_COPY_TO_HOST}};
  for (unsigned i = 0; i < G_N_ELEMENTS(ranges); i++)
    commands[2 + i] = (WsCommand){
        WS_COMMAND_KERNEL,
        ws_call_kernel_new(&(WsLaunch){"call", .id = i + 1, .range = ranges[i]}, i % 2 ? &call : &norm)};
  g_autoptr(WsWorkload) workload = ws_workload_from_commands(commands, G_N_ELEMENTS(commands));
  for (unsigned i = 0; i < G_N_ELEMENTS(ranges); i++)
    ws_kernel_unref(commands[2 + i].kernel);
  *job = ws_job_new("layers");
  job->workload = workload;
  g_assert_true(ws_gpu_load(&job->gpu, gpu, NULL));
  return ws_job_run(job, NULL);
}

static void expect_group(const GPtrArray *shares, const char *name, uint64_t calls) {
  double total = 0;
  uint64_t found = 0;
  for (guint i = 0; i < shares->len; i++) {
    const WsTimeShare *share = shares->pdata[i];
    total += share->share;
    found += g_str_equal(share->name, name) && share->stand_in ? share->calls : 0;
  }
  g_assert_cmpuint(found, ==, calls);
  g_assert_cmpfloat_with_epsilon(total, 1, 1e-9);
}

static void test_groups_and_copies(void) {
  WsJob job;
  g_autoptr(WsJobResult) shared = run_layers(&job, "orin-nano"), card = run_layers(&job, "a100");
  g_autoptr(GPtrArray) operators = ws_time_shares(card->result, WS_BY_OPERATOR),
                       modules = ws_time_shares(card->result, WS_BY_MODULE);
  expect_group(operators, "aten::norm", 2);
  expect_group(operators, "(outside any range)", 1);
  expect_group(modules, "net/second", 1);
  g_assert_cmpuint(card->result->to_gpu.bytes, ==, 1 << 20);
  g_assert_cmpfloat_with_epsilon(card->result->to_gpu.time_us * 1000,
                                 job.gpu.host_link.copy_ns + (1 << 20) / job.gpu.host_link.to_gpu_rate, 1);
  g_assert_cmpuint(card->result->to_host.count, ==, 1);
  g_assert_cmpfloat(shared->result->to_gpu.time_us, ==, 0);
}

static void test_resume_repeats_an_unfinished_call(void) {
  WsJob job;
  g_autoptr(WsJobResult) done = run_layers(&job, "orin-nano");
  g_assert_cmpuint(done->result->kernels->len, ==, 6);
  g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(folder, "rows", NULL);
  char *kept = NULL;
  WsGpuChoice choice = {"orin-nano"};
  WsJournal *journal = ws_job_open_results(&job, &choice, path, NULL, &kept, NULL);
  for (guint i = 0; i < 4; i++)
    g_assert_true(ws_journal_add(journal, done->result->kernels->pdata[i], NULL));
  ws_journal_free(journal);
  g_autoptr(WsResult) earlier = ws_result_new(&job.gpu);
  ws_journal_free(ws_job_open_results(&job, &choice, path, earlier, &kept, NULL));
  g_assert_cmpuint(earlier->kernels->len, ==, 3);
  g_assert_cmpuint(ws_launches_done(earlier), ==, 2);
  g_autoptr(GPtrArray) operators = ws_time_shares(earlier, WS_BY_OPERATOR);
  expect_group(operators, "aten::norm", 1);
  g_assert_cmpint(g_unlink(path) | g_rmdir(folder), ==, 0);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/breakdown/names", test_names);
  g_test_add_func("/breakdown/groups-and-copies", test_groups_and_copies);
  g_test_add_func("/breakdown/resume-repeats-an-unfinished-call", test_resume_repeats_an_unfinished_call);
  return g_test_run();
}
