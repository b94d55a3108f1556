#include "generators/gemm/request.h"

#include "base/error.h"
#include "generators/gemm/cutlass_name.h"

#include <stddef.h>
#include <string.h>

#define BIAS_ADDRESS 0x7e0000000000ULL

typedef struct {
  WsGemmRequest request;
  /* cutlass_profiler's flags select among its kernels, so they only fill what a kernel's name leaves open. */
  WsGemmShape cta, cluster, warps, instruction;
  uint32_t min_cc, swizzle;
  bool serial_split, bias;
  uint32_t input_types; /* a bit for each WsType that --A or --B names */
} OptionReader;

typedef struct Option Option;
typedef gboolean OptionParser(OptionReader *reader, const Option *option, const char *value, GError **error);

struct Option {
  const char *name;
  OptionParser *parse;
  size_t offset;
  const char *const *choices;
};

static void *field(OptionReader *reader, const Option *option) {
  return (char *)reader + option->offset;
}

static gboolean refuse(const Option *option, const char *value, const char *expected, GError **error) {
  g_autofree char *name = g_strdelimit(g_strdup(option->name), "_", '-');
  return ws_fail(error, WS_ERROR_USAGE, "%s%s takes %s, not '%.60s'", name[1] ? "--" : "-", name, expected,
                 value);
}

static gboolean parse_count(OptionReader *reader, const Option *option, const char *value, GError **error) {
  char *end = NULL;
  double number = g_ascii_strtod(value, &end);
  if (end == value || *end)
    return refuse(option, value,
                  strpbrk(value, ":,") ? "one number (`warpsim sweep` takes ranges)" : "a whole number",
                  error);
  if (!(number >= 0 && number <= WS_GEMM_MAX_EXTENT) || number != (uint32_t)number)
    return ws_fail(error, WS_ERROR_INPUT, "%s is %.40s, but must be a whole number from 1 to %u",
                   option->name, value, WS_GEMM_MAX_EXTENT);
  *(uint32_t *)field(reader, option) = (uint32_t)number;
  return TRUE;
}

static gboolean parse_positive(OptionReader *reader, const Option *option, const char *value,
                               GError **error) {
  return parse_count(reader, option, value, error) &&
         (*(uint32_t *)field(reader, option) ||
          ws_fail(error, WS_ERROR_INPUT, "%s is 0, but must be at least 1", option->name));
}

/* MxNxK or MxN. */
static gboolean parse_shape(OptionReader *reader, const Option *option, const char *value, GError **error) {
  g_auto(GStrv) parts = g_strsplit_set(value, "xX,", 4);
  guint64 sides[3] = {0};
  unsigned count = g_strv_length(parts);
  gboolean valid = count == 2 || count == 3;
  for (unsigned i = 0; valid && i < count; i++)
    valid = g_ascii_string_to_unsigned(parts[i], 10, 0, G_MAXUINT32, &sides[i], NULL);
  if (!valid)
    return refuse(option, value, "a shape such as 128x256x64 or 2x1", error);
  if (!sides[0] || !sides[1] || (count == 3 && !sides[2]))
    return ws_fail(error, WS_ERROR_INPUT, "the %s is %s, but each side must be at least 1", option->name,
                   value);
  *(WsGemmShape *)field(reader, option) =
      (WsGemmShape){(uint32_t)sides[0], (uint32_t)sides[1], (uint32_t)sides[2]};
  return TRUE;
}

static gboolean parse_choice(OptionReader *reader, const Option *option, const char *value, GError **error) {
  g_autofree char *plain = g_strdelimit(g_ascii_strdown(value, -1), "-", '_');
  const char *wanted = g_str_equal(plain, "heuristic")   ? "auto"
                       : g_str_equal(plain, "ping_pong") ? "pingpong"
                                                         : plain;
  for (int i = 0; option->choices[i]; i++) {
    if (g_str_equal(option->choices[i], wanted)) {
      *(int *)field(reader, option) = i;
      return TRUE;
    }
  }
  g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
  return refuse(option, value, choices, error);
}

static gboolean parse_switch(OptionReader *reader, const Option *option, const char *value, GError **error) {
  bool on = g_ascii_strcasecmp(value, "true") == 0 || g_str_equal(value, "1");
  *(bool *)field(reader, option) = on;
  return on || g_ascii_strcasecmp(value, "false") == 0 || g_str_equal(value, "0") ||
         refuse(option, value, "true or false", error);
}

static gboolean parse_type(OptionReader *reader, const Option *option G_GNUC_UNUSED, const char *value,
                           GError **error) {
  g_autofree char *lower = g_ascii_strdown(value, -1);
  bool single = g_strv_contains((const char *[]){"f32", "fp32", "float", "float32", NULL}, lower);
  reader->request.problem.simt |= single;
  return ws_gemm_parse_type(single ? "tf32" : value, &reader->request.problem.type, error);
}

static gboolean parse_output(OptionReader *reader, const Option *option G_GNUC_UNUSED, const char *value,
                             GError **error) {
  return ws_gemm_parse_output(value, &reader->request.problem.output, error);
}

static gboolean parse_accumulator(OptionReader *reader, const Option *option, const char *value,
                                  GError **error) {
  WsGemmOutput type = WS_OUTPUT_AUTO;
  if (!g_str_equal(value, "*") &&
      (!ws_gemm_parse_output(value, &type, NULL) || (type > WS_OUTPUT_F16 && type != WS_OUTPUT_F64)))
    return refuse(option, value, "f32, s32 or f16", error);
  reader->request.problem.half_accumulator = type == WS_OUTPUT_F16;
  return TRUE;
}

static gboolean parse_layout(OptionReader *reader, const Option *option, const char *value, GError **error) {
  g_autofree char *letters = g_ascii_strdown(value, -1);
  size_t length = strlen(letters);
  if (length < 2 || length > 3 || strspn(letters, "nt") != length)
    return refuse(option, value, "t (row-major) or n (column-major) for each of A, B and perhaps D, as in tn",
                  error);
  reader->request.problem.a_column_major = letters[0] == 'n';
  reader->request.problem.b_row_major = letters[1] == 't';
  reader->request.problem.d_column_major = letters[2] == 'n';
  return TRUE;
}

static gboolean parse_beta(OptionReader *reader, const Option *option, const char *value, GError **error) {
  char *end = NULL;
  reader->request.problem.reads_c = g_ascii_strtod(value, &end) != 0;
  return (end != value && !*end) || refuse(option, value, "a number", error);
}

static gboolean parse_tensor_type(OptionReader *reader, char matrix, const char *type, GError **error) {
  WsGemmProblem *problem = &reader->request.problem;
  if (g_str_equal(type, "*") || g_str_equal(type, "void"))
    return TRUE;
  if (matrix >= 'c')
    return ws_gemm_parse_output(type, &problem->output, error);
  /* The kernel's name, not these flags, tells of block scales. */
  if (problem->type == WS_TYPE_MXFP8)
    return TRUE;
  if (!ws_gemm_parse_cutlass_type(type, &problem->type, error))
    return FALSE;
  reader->input_types |= 1U << problem->type;
  return TRUE;
}

/* "f16:row", for A, B, C or D. */
static gboolean parse_tensor(OptionReader *reader, const Option *option, const char *value, GError **error) {
  g_autofree char *type = g_ascii_strdown(value, -1);
  char *layout = strchr(type, ':'), matrix = option->name[0];
  if (layout)
    *layout++ = '\0';
  if (layout && !g_str_equal(layout, "*")) {
    bool row = g_strv_contains((const char *[]){"row", "t", NULL}, layout);
    if (!row && !g_strv_contains((const char *[]){"column", "col", "n", NULL}, layout))
      return refuse(option, value, "TYPE:row or TYPE:column", error);
    *(bool *)field(reader, option) = matrix == 'b' ? row : !row;
  }
  return parse_tensor_type(reader, matrix, type, error);
}

static gboolean parse_operation(OptionReader *reader, const Option *option, const char *value,
                                GError **error) {
  g_autofree char *kind = g_ascii_strdown(value, -1);
  if (g_str_has_prefix(kind, "sp"))
    reader->request.problem.sparse = true;
  if ((strstr(kind, "gemm") && !strstr(kind, "grouped")) ||
      g_strv_contains((const char *[]){"universal", "sparse", NULL}, kind))
    return TRUE;
  return ws_fail(error, WS_ERROR_UNSUPPORTED, "%s is %.40s, but only gemm and spgemm can be generated",
                 option->name, value);
}

static gboolean parse_class(OptionReader *reader, const Option *option G_GNUC_UNUSED, const char *value,
                            GError **error G_GNUC_UNUSED) {
  reader->request.problem.simt |= g_ascii_strcasecmp(value, "simt") == 0;
  return TRUE;
}

static gboolean parse_split_mode(OptionReader *reader, const Option *option G_GNUC_UNUSED, const char *value,
                                 GError **error G_GNUC_UNUSED) {
  reader->serial_split = g_ascii_strcasecmp(value, "serial") == 0;
  return TRUE;
}

static gboolean parse_kernel(OptionReader *reader, const Option *option G_GNUC_UNUSED, const char *value,
                             GError **error) {
  reader->request.design.stream_k =
      g_regex_match_simple("stream_?k", value, G_REGEX_RAW | G_REGEX_CASELESS, 0);
  return ws_gemm_parse_kernel_name(value, &reader->request.problem, &reader->request.design, error);
}

#define PROBLEM(member) offsetof(OptionReader, request.problem.member)
#define DESIGN(member) offsetof(OptionReader, request.design.member)
#define PROFILER(member) offsetof(OptionReader, member)

static const char *const activation_names[] = {"none", "relu", "gelu", NULL};

static const Option known[] = {
    {"m", parse_count, PROBLEM(m)},
    {"n", parse_count, PROBLEM(n)},
    {"k", parse_count, PROBLEM(k)},
    {"batch", parse_positive, PROBLEM(batch)},
    {"type", parse_type},
    {"output_type", parse_output},
    {"accumulator", parse_accumulator},
    {"sparse", parse_switch, PROBLEM(sparse)},
    {"layout", parse_layout},
    {"beta", parse_beta},
    {"simt", parse_switch, PROBLEM(simt)},
    {"bias", parse_switch, PROFILER(bias)},
    {"activation", parse_choice, PROBLEM(activation), activation_names},
    {"stream_k", parse_switch, DESIGN(stream_k)},
    {"kernel", parse_kernel},
    {"family", parse_choice, DESIGN(family), ws_family_names},
    {"schedule", parse_choice, DESIGN(schedule), ws_gemm_schedule_names},
    {"tile", parse_shape, DESIGN(tile)},
    {"warp_tile", parse_shape, DESIGN(warp)},
    {"instruction", parse_shape, DESIGN(instruction)},
    {"cluster", parse_shape, DESIGN(cluster)},
    {"stages", parse_positive, DESIGN(stages)},
    {"cta_group", parse_positive, DESIGN(cta_group)},
    {"split_k", parse_positive, DESIGN(split_k)},
    {"alignment", parse_positive, DESIGN(alignment)},
    {"raster", parse_choice, DESIGN(raster), ws_gemm_raster_names},
    {"swizzle", parse_positive, DESIGN(swizzle)},
    {"operand_sets", parse_positive, offsetof(OptionReader, request.operand_sets)},
    {"dirty_l2", parse_switch, offsetof(OptionReader, request.dirty_l2)},

    {"kernels", parse_kernel},
    {"operation", parse_operation},
    {"gemm_kind", parse_operation},
    {"op_class", parse_class},
    {"a", parse_tensor, PROBLEM(a_column_major)},
    {"b", parse_tensor, PROBLEM(b_row_major)},
    {"c", parse_tensor, PROBLEM(d_column_major)},
    {"d", parse_tensor, PROBLEM(d_column_major)},
    {"accum", parse_accumulator},
    {"accumulator_type", parse_accumulator},
    {"batch_count", parse_positive, PROBLEM(batch)},
    {"split_k_slices", parse_positive, DESIGN(split_k)},
    {"split_k_mode", parse_split_mode},
    {"raster_order", parse_choice, DESIGN(raster), ws_gemm_raster_names},
    {"swizzle_size", parse_count, PROFILER(swizzle)},
    {"workspace_count", parse_count, offsetof(OptionReader, request.operand_sets)},
    {"cta_m", parse_count, PROFILER(cta.m)},
    {"cta_n", parse_count, PROFILER(cta.n)},
    {"cta_k", parse_count, PROFILER(cta.k)},
    {"cluster_m", parse_count, PROFILER(cluster.m)},
    {"cluster_n", parse_count, PROFILER(cluster.n)},
    {"warps_m", parse_count, PROFILER(warps.m)},
    {"warps_n", parse_count, PROFILER(warps.n)},
    {"inst_m", parse_count, PROFILER(instruction.m)},
    {"inst_n", parse_count, PROFILER(instruction.n)},
    {"inst_k", parse_count, PROFILER(instruction.k)},
    {"min_cc", parse_count, PROFILER(min_cc)},
};

/* cutlass_profiler's options that do not bear on a kernel's time. */
static const char *const ignored[] = {"alpha",
                                      "e",
                                      "cluster_k",
                                      "cluster_m_fallback",
                                      "cluster_n_fallback",
                                      "cluster_k_fallback",
                                      "warps_k",
                                      "max_cc",
                                      "runtime_input_datatype_a",
                                      "runtime_input_datatype_b",
                                      "use_pdl",
                                      "enable_sm90_mixed_dtype_shuffle_test",
                                      "mode",
                                      "device",
                                      "devices",
                                      "llc_capacity",
                                      "providers",
                                      "verification_providers",
                                      "verification_enabled",
                                      "profiling_enabled",
                                      "profiling_iterations",
                                      "profiling_duration",
                                      "min_iterations",
                                      "warmup_iterations",
                                      "sleep_duration",
                                      "use_cuda_graphs",
                                      "dist",
                                      "seed",
                                      "initialization",
                                      "initialization_provider",
                                      "epsilon",
                                      "nonzero_floor",
                                      "save_workspace",
                                      "append",
                                      "junit_output",
                                      "report_not_run",
                                      "tags",
                                      "verbose",
                                      "sort_results",
                                      "ignore_kernels",
                                      "print_kernel_before_running",
                                      NULL};

static const Option *find_option(const char *name) {
  static const Option nothing = {""};
  g_autofree char *plain = g_strdelimit(g_ascii_strdown(name + strspn(name, "-"), -1), "-", '_');
  for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
    if (g_str_equal(known[i].name, plain))
      return &known[i];
  return g_strv_contains(ignored, plain) ? &nothing : NULL;
}

WsGemmOptionKind ws_gemm_option_kind(const char *name) {
  const Option *option = find_option(name);
  if (!option)
    return WS_OPTION_UNKNOWN;
  return !option->parse || option->parse == parse_switch ? WS_OPTION_SWITCH : WS_OPTION_VALUE;
}

static void fill_gap(uint32_t *value, uint32_t with) {
  *value = *value ? *value : with;
}

static void apply_profiler_geometry(OptionReader *reader) {
  WsGemmDesign *design = &reader->request.design;
  bool asynchronous = reader->instruction.m >= 64 || design->family > WS_FAMILY_MMA_SYNC;
  /* A pair's instruction is taller than its CTAs' tiles. */
  if (!design->tile.m && reader->cta.m && reader->instruction.m == 2 * reader->cta.m)
    design->cta_group = 2;
  fill_gap(&design->tile.m, reader->cta.m ? MAX(reader->cta.m, reader->instruction.m) : 0);
  fill_gap(&design->tile.n, reader->cta.n);
  fill_gap(&design->tile.k, reader->cta.k);
  if (!design->cluster.m && (reader->cluster.m || reader->cluster.n))
    design->cluster = (WsGemmShape){MAX(reader->cluster.m, 1), MAX(reader->cluster.n, 1), 0};
  if (reader->min_cc && reader->min_cc < 90 && !design->schedule)
    design->schedule = WS_SCHEDULE_MULTISTAGE;
  /* The profiler's 2.x kernels ignore its --swizzle_size. */
  bool older = design->schedule == WS_SCHEDULE_MULTISTAGE ||
               (!design->schedule && reader->instruction.m && !asynchronous);
  fill_gap(&design->swizzle, older && reader->cta.m ? WS_CUTLASS_2_SWIZZLE : reader->swizzle);
  if (asynchronous || design->schedule > WS_SCHEDULE_MULTISTAGE)
    return;
  if (!design->warp.m && reader->warps.m && reader->warps.n)
    design->warp = (WsGemmShape){design->tile.m / reader->warps.m, design->tile.n / reader->warps.n, 0};
  /* Volta's 8x8x4 is left to the default. */
  if (!design->instruction.m && reader->instruction.k > 4)
    design->instruction =
        (WsGemmShape){reader->instruction.m ? reader->instruction.m : 16,
                      reader->instruction.n ? reader->instruction.n : 8, reader->instruction.k};
}

/* Those that are a kernel's name, or else all the others. */
static gboolean apply_some(OptionReader *reader, const WsGemmOption *options, size_t count, bool names,
                           GError **error) {
  for (size_t i = 0; i < count; i++) {
    const Option *option = find_option(options[i].name);
    if (!option)
      return ws_fail(error, WS_ERROR_USAGE, "a GEMM has no option '%.60s'", options[i].name);
    if (option->parse && (option->parse == parse_kernel) == names &&
        !option->parse(reader, option, options[i].value, error))
      return FALSE;
  }
  return TRUE;
}

static void warn_of_what_is_left_out(const OptionReader *reader, WsWarnings *warnings) {
  const WsGemmRequest *request = &reader->request;
  if (reader->serial_split && request->design.split_k > 1)
    ws_warn(warnings,
            "Serial split-K is simulated as parallel split-K, with a second kernel that adds the parts.");
  if (reader->input_types & (reader->input_types - 1))
    ws_warn(warnings, "Mixed input types are not generated: both A and B are simulated as %s.",
            ws_gemm_type_name(request->problem.type));
  if (request->design.cluster.k > 1)
    ws_warn(warnings, "Clusters along k are not generated: the cluster is simulated as %ux%u.",
            request->design.cluster.m, request->design.cluster.n);
}

gboolean ws_gemm_apply_options(WsGemmRequest *request, const WsGemmOption *options, size_t count,
                               WsWarnings *warnings, GError **error) {
  OptionReader reader = {*request};
  if (!apply_some(&reader, options, count, true, error) || !apply_some(&reader, options, count, false, error))
    return FALSE;
  if (reader.request.operand_sets > WS_GEMM_MAX_OPERAND_SETS)
    return ws_fail(error, WS_ERROR_INPUT, "there are at most %d operand sets", WS_GEMM_MAX_OPERAND_SETS);
  apply_profiler_geometry(&reader);
  if (reader.bias)
    reader.request.problem.bias = BIAS_ADDRESS;
  if (warnings)
    warn_of_what_is_left_out(&reader, warnings);
  *request = reader.request;
  return TRUE;
}
