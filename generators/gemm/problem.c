#include "generators/gemm/problem.h"

#include "base/error.h"

const char *const ws_gemm_output_names[] = {"auto", "f32", "s32", "f16", "bf16", "s8", "e4m3", NULL};
const char *const ws_gemm_schedule_names[] = {"auto", "multistage", "cooperative", "pingpong", NULL};
const char *const ws_gemm_raster_names[] = {"auto", "along_m", "along_n", NULL};

/* The first spelling of each is ours. */
static const char *const type_spellings[WS_TYPE_COUNT] = {
    [WS_TYPE_F16] = "f16 fp16 half float16",
    [WS_TYPE_BF16] = "bf16 bfloat16",
    [WS_TYPE_TF32] = "tf32",
    [WS_TYPE_S8] = "s8 int8 i8 u8",
    [WS_TYPE_S4] = "s4 int4 i4 u4",
    [WS_TYPE_FP8] = "e4m3 e5m2 fp8 f8 fp8_e4m3 fe4m3 fe5m2",
    [WS_TYPE_MXFP8] = "mxfp8 ue8m0xe4m3 ue8m0xe5m2",
    [WS_TYPE_FP4] = "nvfp4 fp4 e2m1 fe2m1 ue4m3xe2m1 ue4m3xf4",
};

static const char *const output_spellings[] = {
    "auto",       "f32 fp32 float tf32",       "s32 int32", "f16 fp16 half", "bf16 bfloat16",
    "s8 int8 u8", "e4m3 e5m2 fp8 fe4m3 fe5m2",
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

gboolean ws_gemm_parse_type(const char *name, WsType *type, GError **error) {
  int found = find_spelling(type_spellings, WS_TYPE_COUNT, name);
  if (found < 0)
    return ws_fail(error, WS_ERROR_USAGE,
                   "the input type is tf32, f16, bf16, s8, s4, e4m3, mxfp8 or nvfp4, not '%.40s'", name);
  *type = (WsType)found;
  return TRUE;
}

gboolean ws_gemm_parse_output(const char *name, WsGemmOutput *output, GError **error) {
  int found = find_spelling(output_spellings, G_N_ELEMENTS(output_spellings), name);
  if (found < 0)
    return ws_fail(error, WS_ERROR_USAGE, "the output type is f32, s32, f16, bf16, s8 or e4m3, not '%.40s'",
                   name);
  *output = (WsGemmOutput)found;
  return TRUE;
}

WsGemmOutput ws_gemm_output(const WsGemmProblem *problem) {
  if (problem->output)
    return problem->output;
  if (ws_gemm_is_integer(problem->type))
    return WS_OUTPUT_S8;
  if (problem->type == WS_TYPE_TF32)
    return WS_OUTPUT_F32;
  return problem->type == WS_TYPE_F16 ? WS_OUTPUT_F16 : WS_OUTPUT_BF16;
}

unsigned ws_gemm_output_bytes(WsGemmOutput output) {
  static const uint8_t bytes[] = {0, 4, 4, 2, 2, 1, 1};
  return bytes[output];
}
