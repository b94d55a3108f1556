/* Library calls, simulated: each kind does its arithmetic and touches its tensors where they are. */
#include "generators/stand_ins.h"
#include "sim/simulate.h"

#define A (1ULL << 32)
#define B (2ULL << 32)
#define D (3ULL << 32)

static WsResult *try_calls(const char *name, const WsCall *calls, unsigned count, GError **error) {
  WsGpu gpu;
  g_assert_true(ws_gpu_load(&gpu, name, NULL));
  gpu.sm.count = 4;
  WsCommand commands[2];
  for (unsigned i = 0; i < count; i++)
    commands[i] = (WsCommand){
        WS_COMMAND_KERNEL, ws_call_kernel_new(&(WsLaunch){"call", .id = i + 1, .range = "layer"}, &calls[i])};
  g_autoptr(WsWorkload) source = ws_workload_from_commands(commands, count);
  for (unsigned i = 0; i < count; i++)
    ws_kernel_unref(commands[i].kernel);
  g_autoptr(WsWorkload) workload = ws_workload_with_stand_ins(source, &gpu);
  return ws_simulate(&gpu, workload, &(WsRunOptions){0}, error);
}

static WsResult *run_calls(const char *name, const WsCall *calls, unsigned count) {
  g_autoptr(GError) error = NULL;
  WsResult *result = try_calls(name, calls, count, &error);
  g_assert_no_error(error);
  return result;
}

static const WsKernelResult *kernel_at(const WsResult *result, unsigned index) {
  return result->kernels->pdata[index];
}

static double fmas_of(const WsResult *result) {
  const WsCounters *counters = &result->total.counters;
  return (double)(counters->tensor_fmas + counters->fp32_operations + counters->fp64_operations);
}

/* Code and constants come from DRAM too, and a strided data gradient reads only some taps.
 */
static void expect_read(const WsResult *result, double bytes) {
  double read = (double)result->total.counters.dram_read_sectors * WS_SECTOR_BYTES;
  g_assert_cmpfloat(read, >=, 0.8 * bytes);
  g_assert_cmpfloat(read, <=, 1.15 * bytes + 65536);
}

static WsCall gemm_call(WsElement element, uint64_t m, uint64_t n, uint64_t k) {
  return (WsCall){WS_CALL_GEMM, element, element, .gemm = {m, n, k, 1, {A, true}, {B}, .d = {D, true}}};
}

static void test_gemms_on_every_family(void) {
  static const char *const gpus[] = {"v100", "a100", "h100", "b200", "rtx5090"};
  static const WsElement elements[] = {WS_ELEMENT_F32, WS_ELEMENT_TF32, WS_ELEMENT_F64, WS_ELEMENT_BF16};
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (size_t i = 0; i < G_N_ELEMENTS(gpus) * G_N_ELEMENTS(elements); i++) {
    WsCall call = gemm_call(elements[i % 4], i % 3 ? 200 : 1, i % 7 ? 136 : 131, 256);
    WsGemmCall *gemm = &call.gemm;
    gemm->a.row_major = g_rand_boolean(random);
    gemm->b.row_major = g_rand_boolean(random);
    gemm->d.row_major = g_rand_boolean(random);
    g_autoptr(WsResult) result = run_calls(gpus[i / 4], &call, 1);
    double bytes = ws_element_bytes(call.input);
    g_assert_cmpfloat(fmas_of(result), >=, 0.9 * (double)(gemm->m * gemm->n * gemm->k));
    g_assert_cmpfloat((double)result->total.counters.l2_write_sectors * WS_SECTOR_BYTES, >=,
                      (double)(gemm->m * gemm->n) * bytes);
    expect_read(result, (double)((gemm->m + gemm->n) * gemm->k) * bytes);
    g_assert_cmpstr(kernel_at(result, 0)->launch.stands_for, ==, "call");
    g_assert_cmpstr(kernel_at(result, 0)->launch.range, ==, "layer");
    if (call.input == WS_ELEMENT_F32)
      g_assert_cmpuint(result->total.counters.tensor_fmas, ==, 0);
  }
}

/* A batch that shares B reads it once, and rows that are far apart only where they have elements. */
static void test_strides(void) {
  WsCall call = gemm_call(WS_ELEMENT_F16, 128, 512, 512);
  call.gemm.batch = 4;
  call.gemm.a = (WsCallMatrix){A, true, 2048, 512};
  call.gemm.d.batch_stride = 128ULL * 512;
  g_autoptr(WsResult) result = run_calls("h100", &call, 1);
  expect_read(result, 2.0 * (4 * 128 + 512) * 512);
}

static void test_l2_carries_over(void) {
  WsCall calls[] = {gemm_call(WS_ELEMENT_F16, 512, 512, 64),
                    {WS_CALL_VECTOR, WS_ELEMENT_F16, WS_ELEMENT_F16, .vector = {512ULL * 512, {D}, D, 1}}};
  g_autoptr(WsResult) result = run_calls("h100", calls, 2);
  const WsCounters *second = &kernel_at(result, 1)->counters;
  g_assert_cmpuint(second->l2_read_sectors, >=, 512 * 512 * 2 / WS_SECTOR_BYTES);
  g_assert_cmpuint(second->dram_read_sectors, <, 256);
}

static void test_convolutions(void) {
  /* Channels, filters, filter size, stride, groups. */
  static const uint64_t shapes[][5] = {{64, 64, 3, 1, 1}, {64, 128, 1, 1, 1}, {32, 64, 3, 2, 1},
                                       {3, 32, 5, 1, 1},  {64, 64, 3, 1, 4},  {64, 64, 3, 1, 64}};
  static const char *const gpus[] = {"h100", "a100", "b200", "rtx5090", "v100"};
  for (size_t i = 0; i < 6 * G_N_ELEMENTS(shapes); i++) {
    const uint64_t *shape = shapes[i / 6], c = shape[0], k = shape[1], r = shape[2], p = 16 / shape[3];
    WsCall call = {WS_CALL_CONVOLUTION, WS_ELEMENT_F16, WS_ELEMENT_F16,
                   .convolution = {i % 3, 4,        c,        16, 16, k,        r,         r, p, p, r / 2,
                                   r / 2, shape[3], shape[3], 1,  1,  shape[4], i / 3 % 2, A, B, D}};
    g_autoptr(WsResult) result = run_calls(gpus[i % G_N_ELEMENTS(gpus)], &call, 1);
    double taps = (double)(k * r * r * c) / (double)shape[4], fmas = (double)(4 * p * p) * taps;
    /* By the pass that writes each. */
    double bytes[] = {2.0 * (double)(4 * p * p * k), 2.0 * (double)(4 * c) * 16 * 16, 2 * taps};
    g_assert_cmpfloat(fmas_of(result), >=, 0.9 * fmas);
    if (c == 64 && shape[4] == 1)
      g_assert_cmpfloat(fmas_of(result), <=, 1.5 * fmas);
    g_assert_cmpfloat((double)result->total.counters.l2_write_sectors * WS_SECTOR_BYTES, >=, bytes[i % 3]);
    expect_read(result, bytes[0] + bytes[1] + bytes[2] - bytes[i % 3]);
  }
}

static void test_batch_norm_and_pooling(void) {
  WsCall norm = {WS_CALL_BATCH_NORM, .batch_norm = {WS_PASS_FORWARD, true, 8, 32, 1024, false, A, D}};
  g_autoptr(WsResult) normalised = run_calls("a100", &norm, 1);
  g_assert_cmpuint(normalised->kernel_count, ==, 2);
  g_assert_cmpuint(normalised->total.counters.l2_write_sectors, ==, (1 << 20) / WS_SECTOR_BYTES);
  expect_read(normalised, 1 << 20);
  WsCall pool = {WS_CALL_POOLING, .pooling = {WS_PASS_FORWARD, 8, 32, 32, 32, 16, 16, 3, 3, false, A, D}};
  g_autoptr(WsResult) pooled = run_calls("a100", &pool, 1);
  g_assert_cmpuint(pooled->total.counters.l2_write_sectors, ==, (1 << 18) / WS_SECTOR_BYTES);
  expect_read(pooled, 1 << 20);
}

static void test_refusals_name_the_call(void) {
  const WsCall calls[] = {gemm_call(WS_ELEMENT_FP4, 64, 64, 64),
                          {WS_CALL_CONVOLUTION},
                          {99},
                          {WS_CALL_GEMM, 99},
                          gemm_call(WS_ELEMENT_F16, 32768, 16384, 1 << 24)};
  for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
    g_autoptr(GError) error = NULL;
    g_assert_null(try_calls("a100", &calls[i], 1, &error));
    g_assert_true(g_str_has_prefix(error->message, "launch 1, call: "));
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/stand-ins/gemms-on-every-family", test_gemms_on_every_family);
  g_test_add_func("/stand-ins/strides", test_strides);
  g_test_add_func("/stand-ins/l2-carries-over", test_l2_carries_over);
  g_test_add_func("/stand-ins/convolutions", test_convolutions);
  g_test_add_func("/stand-ins/batch-norm-and-pooling", test_batch_norm_and_pooling);
  g_test_add_func("/stand-ins/refusals-name-the-call", test_refusals_name_the_call);
  return g_test_run();
}
