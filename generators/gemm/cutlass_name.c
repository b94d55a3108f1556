#include "generators/gemm/cutlass_name.h"

#include "base/error.h"

#include <string.h>

#define MAX_NAME_BYTES 400

// clang-format off
static const char *const version_2 =
    "^cutlass_(?<library>\\d+_)?tensorop_(?:(?<out>[a-z0-9]+)_)?"
    "(?<sum>[ishd])(?<m>16|8)8(?<k>\\d{1,3})(?<math>tf32|fastaccum)?(?<sparse>sp)?gemm_(?:relu_)?"
    "(?:(?<in>[a-z][a-z0-9]*)_(?:e\\dm\\d_)?)?"
    "(?<tm>\\d{1,4})x(?<tn>\\d{1,4})_(?<tk>\\d{1,4})(?:x(?<stages>\\d{1,3}))?"
    "_(?<layout>[nt]{2})(?:_align(?<align>\\d{1,3}))?$";
static const char *const version_simt =
    "^cutlass_(?:\\d+_)?simt_(?<sum>[sd])gemm_(?<tm>\\d{1,4})x(?<tn>\\d{1,4})_(?<tk>\\d{1,4})x(?<stages>\\d{1,3})"
    "_(?<layout>[nt]{2})(?:_align(?<align>\\d{1,3}))?$";
static const char *const version_3 =
    "^cutlass3x_sm(?<arch>\\d{2,3})[af]?_(?:bs)?(?:sp)?tensorop_"
    "(?:[a-z]\\d+(?:x\\d+x\\d+)?)?(?:tf32)?(?<sparse>sp)?gemm_(?:block_scaled_)?"
    "(?<types>(?:[a-z][a-z0-9]*_){3,6})"
    "(?<tm>\\d{1,4})x(?<tn>\\d{1,4})x(?<tk>\\d{1,4})_(?<cm>\\d{1,2})x(?<cn>\\d{1,2})x\\d"
    "_(?<stages>\\d{1,3})_(?<layout>[nt]{2,3})_align\\d+(?<rest>\\w*)$";
// clang-format on

static uint32_t number(const GMatchInfo *match, const char *group) {
  g_autofree char *text = g_match_info_fetch_named(match, group);
  return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 0;
}

static char *word(const GMatchInfo *match, const char *group) {
  char *text = g_match_info_fetch_named(match, group);
  return text ? text : g_strdup("");
}

gboolean ws_gemm_parse_cutlass_type(const char *name, WsType *type, GError **error) {
  return ws_gemm_parse_type(g_str_equal(name, "f32") ? "tf32" : name, type, error);
}

static void read_common(const GMatchInfo *match, WsGemmProblem *problem, WsGemmDesign *design) {
  g_autofree char *layout = word(match, "layout"), *sparse = word(match, "sparse");
  problem->sparse = *sparse;
  problem->simt = false;
  problem->a_column_major = layout[0] == 'n';
  problem->b_row_major = layout[1] == 't';
  /* The 2.x library's dense kernels all have a column-major C. */
  problem->d_column_major = layout[2] ? layout[2] == 'n' : !problem->sparse;
  design->tile = (WsGemmShape){number(match, "tm"), number(match, "tn"), number(match, "tk")};
  design->stages = number(match, "stages");
}

/* A type is left out of the name where it is the accumulator's. */
static gboolean read_version_2(const GMatchInfo *match, WsGemmProblem *problem, WsGemmDesign *design,
                               GError **error) {
  g_autofree char *sum = word(match, "sum"), *in = word(match, "in"), *out = word(match, "out");
  const char *accumulator = *sum == 'i' ? "s32" : *sum == 'h' ? "f16" : *sum == 'd' ? "f64" : "f32";
  read_common(match, problem, design);
  problem->half_accumulator = *sum == 'h';
  design->family = WS_FAMILY_MMA_SYNC;
  design->schedule = WS_SCHEDULE_MULTISTAGE;
  design->alignment = number(match, "align");
  design->swizzle = WS_CUTLASS_2_SWIZZLE;
  problem->simt = !number(match, "k");
  /* In the names that cuBLAS gives, the same stands for plain tf32. */
  g_autofree char *math = word(match, "math"), *library = word(match, "library");
  if (!problem->simt && *sum == 's' && !*in && !*math && !*library)
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "3xTF32 is not generated; names with tf32 in them are");
  if (!problem->simt && (number(match, "k") != 4 || number(match, "m") != 8))
    design->instruction = (WsGemmShape){number(match, "m"), 8, number(match, "k")};
  return ws_gemm_parse_cutlass_type(*in ? in : accumulator, &problem->type, error) &&
         ws_gemm_parse_output(*out ? out : accumulator, &problem->output, error);
}

/* The types are those of A, B, the accumulator, C and D. */
static gboolean read_version_3(const GMatchInfo *match, WsGemmProblem *problem, WsGemmDesign *design,
                               GError **error) {
  g_autofree char *list = word(match, "types"), *rest = word(match, "rest");
  g_auto(GStrv) types = g_strsplit(list, "_", -1);
  unsigned count = g_strv_length(types) - 1, arch = number(match, "arch");
  read_common(match, problem, design);
  problem->half_accumulator = g_str_equal(types[2], "f16");
  design->family = arch == 90                  ? WS_FAMILY_WGMMA
                   : arch >= 100 && arch < 120 ? WS_FAMILY_TCGEN05
                                               : WS_FAMILY_MMA_SYNC;
  design->schedule = strstr(rest, "pingpong") ? WS_SCHEDULE_PINGPONG : WS_SCHEDULE_COOPERATIVE;
  design->cta_group = strstr(rest, "2sm") ? 2 : strstr(rest, "1sm") ? 1 : 0;
  design->cluster = (WsGemmShape){number(match, "cm"), number(match, "cn"), 0};
  if (arch == 90 && (strstr(rest, "cpasync") || !(strstr(rest, "pingpong") || strstr(rest, "cooperative"))))
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "of the sm_90 kernels, only the cooperative and pingpong ones with TMA are generated");
  if (g_str_equal(types[0], "e2m1"))
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "e2m1 is generated only with block scales, as in ue4m3xe2m1");
  WsType other = WS_TYPE_F16;
  if (!ws_gemm_parse_cutlass_type(types[0], &problem->type, error) ||
      !ws_gemm_parse_cutlass_type(types[1], &other, error))
    return FALSE;
  if (other != problem->type)
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "A (%s) and B (%s) must be of one type", types[0], types[1]);
  return ws_gemm_parse_output(types[count - 1], &problem->output, error);
}

gboolean ws_gemm_parse_kernel_name(const char *name, WsGemmProblem *problem, WsGemmDesign *design,
                                   GError **error) {
  g_autofree char *valid = g_utf8_make_valid(name, (gssize)strnlen(name, MAX_NAME_BYTES));
  g_autofree char *lower = g_ascii_strdown(valid, -1);
  bool newer = g_str_has_prefix(lower, "cutlass3x");
  g_autoptr(GRegex) pattern = g_regex_new(newer                     ? version_3
                                          : strstr(lower, "_simt_") ? version_simt
                                                                    : version_2,
                                          0, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_regex_match(pattern, lower, 0, &match))
    return ws_fail(
        error, WS_ERROR_INPUT,
        "'%s' is not the full name of one CUTLASS GEMM, such as "
        "cutlass_tensorop_f16_s16816gemm_f16_256x128_32x3_tn_align8 or "
        "cutlass3x_sm90_tensorop_gemm_bf16_bf16_f32_void_bf16_128x256x64_2x1x1_0_tnt_align8_cooperative",
        valid);
  g_autoptr(GError) fault = NULL;
  return (newer ? read_version_3 : read_version_2)(match, problem, design, &fault) ||
         ws_fail(error, WS_ERROR_INPUT, "kernel %s: %s", valid, fault->message);
}

char *ws_gemm_kernel_name(const WsGemmPlan *plan) {
  const WsGemmProblem *problem = &plan->problem;
  const WsGemmDesign *design = &plan->design;
  const char *in = problem->type == WS_TYPE_FP4     ? "ue4m3xe2m1"
                   : problem->type == WS_TYPE_MXFP8 ? "ue8m0xe4m3"
                                                    : ws_gemm_type_name(problem->type);
  const char *out = ws_gemm_output_names[problem->output], *sparse = problem->sparse ? "sp" : "";
  const char *sum = ws_gemm_is_integer(problem->type) ? "s32" : problem->half_accumulator ? "f16" : "f32";
  char a = problem->a_column_major ? 'n' : 't', b = problem->b_row_major ? 't' : 'n';
  if (problem->simt)
    return g_strdup_printf("cutlass_simt_%cgemm_%ux%u_%ux%u_%c%c_align%u",
                           problem->type == WS_TYPE_F64 ? 'd' : 's', design->tile.m, design->tile.n,
                           design->tile.k, design->stages, a, b, design->alignment);
  if (!ws_gemm_is_persistent(plan))
    return g_strdup_printf("cutlass_tensorop_%s_%c%u8%u%sgemm_%s_%ux%u_%ux%u_%c%c_align%u", out,
                           *sum == 's'                    ? 'i'
                           : problem->half_accumulator    ? 'h'
                           : problem->type == WS_TYPE_F64 ? 'd'
                                                          : 's',
                           design->instruction.m, design->instruction.k, sparse, in, design->tile.m,
                           design->tile.n, design->tile.k, design->stages, a, b, design->alignment);
  bool tcgen05 = design->family == WS_FAMILY_TCGEN05;
  const char *schedule = !tcgen05                 ? ws_gemm_schedule_names[design->schedule]
                         : design->cta_group == 2 ? "2sm"
                                                  : "1sm";
  return g_strdup_printf(
      "cutlass3x_sm%u_%stensorop_%sgemm_%s_%s_%s_%s_%s_%ux%ux%u_%ux%ux1_%u_%c%c%c_align%u_%s%s",
      tcgen05                             ? 100
      : design->family == WS_FAMILY_WGMMA ? 90
                                          : 120,
      strchr(in, 'x') ? "bs" : "", sparse, in, in, sum, problem->reads_c ? out : "void", out, design->tile.m,
      design->tile.n, design->tile.k, design->cluster.m, design->cluster.n, design->stages, a, b,
      problem->d_column_major ? 'n' : 't', design->alignment, schedule, design->stream_k ? "_stream_k" : "");
}
