/* The B200's tcgen05.mma issue intervals, against those that SemiAnalysis measured. */
#include "base/csv.h"
#include "base/text_file.h"
#include "isa/decode.h"
#include "sim/simulate.h"
#include "traces/recorder.h"

#include <math.h>

#define MBARRIER 0x400

enum { FORMAT, A_FROM, CTA_GROUP, M, N, K, PER_COMMIT, CYCLES_PER_MMA, COLUMNS };

static uint32_t add(WsRecorder *recorder, uint32_t index, const char *text) {
  WsInstruction instruction = {.pc = 16 * index};
  g_assert_true(ws_decode_sass(text, &instruction, NULL));
  return ws_recorder_add_instruction(recorder, &instruction);
}

/* The first CTA issues `count` instructions, commits them and waits; its partner only stays. */
static WsKernel *make_kernel(const char *mma_text, WsTcShape shape, uint32_t ctas, uint32_t count) {
  WsLaunch launch = {.name = "mma",
                     .id = 1,
                     .arch = 100,
                     .grid = {ctas, 1, 1},
                     .block = {32, 1, 1},
                     .cluster = {ctas, 1, 1},
                     .registers = 32};
  WsRecorder *recorder = ws_recorder_new(&launch, NULL);
  uint32_t init = add(recorder, 0, "SYNCS.EXCH.64 URZ, [UR8], UR4"), mma = add(recorder, 1, mma_text);
  uint32_t commit = add(recorder, 2, "UTCBAR [UR8], URZ");
  uint32_t wait = add(recorder, 3, "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR8], RZ"),
           end = add(recorder, 4, "@P0 EXIT");
  for (uint32_t rank = 0; rank < ctas; rank++) {
    WsWarpRecorder *warp = ws_recorder_warp(recorder, rank, 0);
    uint32_t mbarrier = rank << WS_RANK_SHIFT | MBARRIER;
    ws_record(warp, init, 1, &(WsMbarrierUpdate){mbarrier, 1}, sizeof(WsMbarrierUpdate) / 4);
    for (uint32_t i = 0; rank == 0 && i < count; i++)
      ws_record(warp, mma, 1, &shape, sizeof shape / 4);
    if (rank == 0)
      ws_record(warp, commit, 1, &(WsTcCommit){mbarrier, (1U << ctas) - 1}, sizeof(WsTcCommit) / 4);
    ws_record(warp, wait, 1, &(WsMbarrierWait){mbarrier, 0}, sizeof(WsMbarrierWait) / 4);
    ws_record(warp, end, WS_ALL_LANES, NULL, 0);
  }
  return ws_recorder_finish(recorder, ctas, NULL);
}

static double cycles_of(const WsGpu *gpu, char **cells, uint32_t count) {
  uint32_t numbers[COLUMNS];
  for (unsigned i = 0; i < COLUMNS; i++)
    numbers[i] = (uint32_t)g_ascii_strtoull(cells[i], NULL, 10);
  /* Every instruction is 32 bytes deep. */
  WsType type = numbers[K] == 16 ? WS_TYPE_BF16 : numbers[K] == 32 ? WS_TYPE_FP8 : WS_TYPE_FP4;
  g_autofree char *text = g_strdup_printf(
      "UTCHMMA%s %s[UR4], gdesc[UR6], tmem[UR10], tmem[UR12], idesc[UR13], UPT",
      numbers[CTA_GROUP] == 2 ? ".2CTA" : "", g_str_equal(cells[A_FROM], "tmem") ? "tmem" : "gdesc");
  g_autoptr(WsKernel) kernel =
      make_kernel(text, (WsTcShape){numbers[M], numbers[N], numbers[K], type}, numbers[CTA_GROUP], count);
  g_autoptr(WsWorkload) workload = ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, kernel}, 1);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsResult) result = ws_simulate(gpu, workload, &(WsRunOptions){.cache = WS_CACHE_WARM}, &error);
  g_assert_no_error(error);
  return (double)result->cycles;
}

static void test_issue_intervals(void) {
  WsGpu gpu;
  g_assert_true(ws_gpu_load(&gpu, "b200", NULL));
  gpu.sm.count = 2;
  gpu.l2.size = 1 << 20;
  g_autofree char *path =
      g_build_filename(g_getenv("WS_SOURCE_DIR"), "validation/data/b200_tcgen05_mma_cycles.csv", NULL);
  g_autofree char *text = ws_read_text_file(path, NULL);
  g_auto(GStrv) lines = g_strsplit(g_strstrip(text), "\n", -1);
  double sum = 0, worst = 0;
  unsigned rows = 0;
  for (char **line = lines + 1; *line; line++) {
    g_auto(GStrv) cells = ws_csv_split(*line, ',');
    if (!*cells[CYCLES_PER_MMA])
      continue;
    /* As measured: a batch with its commit and wait, less the launch around it. */
    uint32_t count = (uint32_t)g_ascii_strtoull(cells[PER_COMMIT], NULL, 10);
    double simulated = (cycles_of(&gpu, cells, count) - cycles_of(&gpu, cells, 0) + gpu.tcgen05.latency +
                        gpu.sm.mbarrier_latency) /
                       count;
    double error = fabs(simulated / g_ascii_strtod(cells[CYCLES_PER_MMA], NULL) - 1);
    sum += error;
    worst = MAX(worst, error);
    rows++;
  }
  g_test_message("%u shapes: mean error %.2f%%, worst %.1f%%", rows, 100 * sum / rows, 100 * worst);
  g_assert_cmpuint(rows, >, 200);
  g_assert_cmpfloat(sum / rows, <, 0.03);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/tcgen05/issue-intervals", test_issue_intervals);
  return g_test_run();
}
