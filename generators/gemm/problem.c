#include "generators/gemm/problem.h"

#include "base/error.h"
#include "base/hash.h"

const char *const ws_gemm_output_names[] = {"auto", "f32", "s32", "f16", "bf16", "s8", "e4m3", "f64", NULL};
const char *const ws_gemm_schedule_names[] = {"auto", "multistage", "cooperative", "pingpong", NULL};
const char *const ws_gemm_raster_names[] = {"auto", "along_m", "along_n", NULL};

/* The first spelling of each is ours. */
static const char *const type_spellings[WS_TYPE_COUNT] = {
    [WS_TYPE_F16] = "f16 fp16 half float16",
    [WS_TYPE_BF16] = "bf16 bfloat16",
    [WS_TYPE_TF32] = "tf32",
    [WS_TYPE_F64] = "f64 fp64 double float64",
    [WS_TYPE_S8] = "s8 int8 i8 u8",
    [WS_TYPE_S4] = "s4 int4 i4 u4",
    [WS_TYPE_FP8] = "e4m3 e5m2 fp8 f8 fp8_e4m3 fe4m3 fe5m2",
    [WS_TYPE_MXFP8] = "mxfp8 ue8m0xe4m3 ue8m0xe5m2",
    [WS_TYPE_FP4] = "nvfp4 fp4 e2m1 fe2m1 ue4m3xe2m1 ue4m3xf4",
};

static const char *const output_spellings[] = {
    "auto",       "f32 fp32 float tf32",       "s32 int32",       "f16 fp16 half", "bf16 bfloat16",
    "s8 int8 u8", "e4m3 e5m2 fp8 fe4m3 fe5m2", "f64 fp64 double",
};

static int find_spelling(const char *const *spellings, size_t count, const char *name) {
  g_autofree char *lower = g_ascii_strdown(name, -1);
  for (size_t i = 0; i < count; i++) {
    g_auto(GStrv) words = g_strsplit(spellings[i] ? spellings[i] : "", " ", -1);
    if (g_strv_contains((const char *const *)words, lower))
      return (int)i;
  }
  return -1;
}

const char *ws_gemm_type_name(WsType type) {
  static const char *const names[WS_TYPE_COUNT] = {"f16", "bf16", "tf32", "f64",   "s8",
                                                   "s4",  "b1",   "e4m3", "mxfp8", "nvfp4"};
  return names[type];
}

const char *ws_gemm_input_name(const WsGemmProblem *problem) {
  return problem->simt && problem->type == WS_TYPE_TF32 ? "f32" : ws_gemm_type_name(problem->type);
}

gboolean ws_gemm_parse_type(const char *name, WsType *type, GError **error) {
  int found = find_spelling(type_spellings, WS_TYPE_COUNT, name);
  if (found < 0)
    return ws_fail(error, WS_ERROR_USAGE,
                   "the input type is f64, f32, tf32, f16, bf16, s8, s4, e4m3, mxfp8 or nvfp4, not '%.40s'",
                   name);
  *type = (WsType)found;
  return TRUE;
}

gboolean ws_gemm_parse_output(const char *name, WsGemmOutput *output, GError **error) {
  int found = find_spelling(output_spellings, G_N_ELEMENTS(output_spellings), name);
  if (found < 0)
    return ws_fail(error, WS_ERROR_USAGE,
                   "the output type is f64, f32, s32, f16, bf16, s8 or e4m3, not '%.40s'", name);
  *output = (WsGemmOutput)found;
  return TRUE;
}

WsGemmOutput ws_gemm_output(const WsGemmProblem *problem) {
  if (problem->output)
    return problem->output;
  if (ws_gemm_is_integer(problem->type))
    return WS_OUTPUT_S8;
  if (problem->type == WS_TYPE_F64)
    return WS_OUTPUT_F64;
  if (problem->type == WS_TYPE_TF32)
    return WS_OUTPUT_F32;
  return problem->type == WS_TYPE_F16 ? WS_OUTPUT_F16 : WS_OUTPUT_BF16;
}

unsigned ws_gemm_output_bytes(WsGemmOutput output) {
  static const uint8_t bytes[] = {0, 4, 4, 2, 2, 1, 1, 8};
  return bytes[output];
}

/* The bits that are set in the address of any row. */
static uint64_t address_bits(const WsGemmProblem *problem, WsGemmOperand operand, uint64_t length,
                             uint64_t bits) {
  uint64_t elements =
      (operand.leading ? operand.leading : length) | (problem->batch > 1 ? operand.batch_stride : 0);
  return operand.address | ws_ceil_div(elements * bits, 8);
}

uint32_t ws_gemm_natural_alignment(const WsGemmProblem *problem) {
  uint64_t bits = ws_type_bits(problem->type);
  uint64_t a = address_bits(problem, problem->a, problem->a_column_major ? problem->m : problem->k, bits);
  uint64_t b = address_bits(problem, problem->b, problem->b_row_major ? problem->n : problem->k, bits);
  return 1U << __builtin_ctzll(a | b | 16);
}

bool ws_gemm_is_aligned(const WsGemmProblem *problem) {
  uint64_t d =
      address_bits(problem, problem->d, problem->n, 8ULL * ws_gemm_output_bytes(ws_gemm_output(problem)));
  return ws_gemm_natural_alignment(problem) == 16 && (!problem->d.address || d % 16 == 0);
}

uint64_t ws_gemm_shape_hash(const WsGemmProblem *problem) {
  const WsGemmGather *gather = &problem->gather;
  const uint64_t facts[] = {problem->m,
                            problem->n,
                            problem->k,
                            MAX(problem->batch, 1),
                            problem->type,
                            ws_gemm_output(problem),
                            problem->sparse,
                            problem->half_accumulator,
                            problem->a_column_major,
                            problem->b_row_major,
                            problem->d_column_major,
                            problem->reads_c,
                            problem->simt,
                            problem->bias != 0,
                            problem->activation,
                            problem->a.leading,
                            problem->b.leading,
                            problem->d.leading,
                            problem->a.batch_stride,
                            problem->b.batch_stride,
                            gather->channels,
                            gather->width,
                            gather->grid_width,
                            ws_gemm_natural_alignment(problem),
                            ws_gemm_is_aligned(problem)};
  return ws_hash_bytes(0, facts, sizeof facts) | 1;
}
