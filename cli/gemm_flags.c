#include "cli/gemm_flags.h"

#include "cli/commands.h"
#include "hardware/power.h"

static const char help[] =
    "The problem:\n"
    "  -m M -n N -k K          D (M by N) = A (M by K) times B (K by N)\n"
    "  --type TYPE             f64, f32, tf32, f16 (the default), bf16, s8, s4, e4m3, mxfp8 or nvfp4\n"
    "  --output-type TYPE      f64, f32, s32, f16, bf16, s8 or e4m3\n"
    "  --accumulator f16       In place of 32 bits\n"
    "  --sparse                A is 2:4 sparse\n"
    "  --layout tnt            t (row-major) or n (column-major) for A, B and D\n"
    "  --batch N               So many GEMMs in one launch\n"
    "  --beta B                If it is not 0, C is read and added\n"
    "  --bias                  A vector is added to each row\n"
    "  --activation KIND       relu or gelu, applied to D\n"
    "  --operand-sets N        The timing loop takes N sets of matrices in turns\n"
    "  --dirty-l2              With --cache cold: L2 was flushed by writing, as with a memset\n"
    "\nThe kernel; what is left out is chosen as a library would:\n"
    "  --kernel NAME           A cutlass_profiler kernel name, 2.x or 3.x\n"
    "  --family FAMILY         mma.sync, wgmma or tcgen05\n"
    "  --simt                  No tensor cores, as f32 always has it\n"
    "  --schedule SCHEDULE     multistage, cooperative or pingpong\n"
    "  --tile MxNxK  --warp-tile MxN  --instruction MxNxK  --stages S  --cluster XxY  --cta-group 1|2\n"
    "  --split-k N  --stream-k  --alignment ELEMENTS  --raster along_m|along_n  --swizzle N\n"
    "\ncutlass_profiler's flags work too: --m=512 --kernels=NAME --A=s8:row --cta_m=256 --inst_k=64 ...\n";

void ws_gemm_flags_clear(WsGemmFlags *flags) {
  g_clear_pointer(&flags->options, g_array_unref);
  g_clear_pointer(&flags->texts, g_ptr_array_unref);
  g_free((void *)flags->rest);
  g_free(flags->power_limit);
  g_free(flags->power_mode);
}

/* A pasted line may hold the profiler's own path, and backslashes from where it was wrapped. */
static void add_words(GPtrArray *words, const char *argument) {
  bool pasted = g_regex_match_simple("^(\\s*-|\\S*cutlass_profiler\\s|\\s*Arguments:).*\\s--?\\w", argument,
                                     G_REGEX_RAW | G_REGEX_DOTALL, 0);
  g_auto(GStrv) parts = g_strsplit_set(argument, pasted ? " \t\r\n\\" : "", -1);
  if (!*argument)
    g_ptr_array_add(words, g_strdup(""));
  for (char **part = parts; *part; part++)
    if (**part && !g_str_has_suffix(*part, "cutlass_profiler") && !g_str_equal(*part, "Arguments:"))
      g_ptr_array_add(words, g_strdup(*part));
}

static gboolean take_options(WsGemmFlags *flags, int *argc, char **argv, GError **error) {
  GPtrArray *words = flags->texts = g_ptr_array_new_with_free_func(g_free);
  for (int i = 0; i < *argc; i++)
    add_words(words, argv[i]);
  flags->options = g_array_new(FALSE, FALSE, sizeof(WsGemmOption));
  flags->rest = g_new0(char *, words->len + 1);
  *argc = 0;
  for (unsigned i = 0; i < words->len; i++) {
    char *word = words->pdata[i], *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word, equals ? (gsize)(equals - word) : strlen(word));
    WsGemmOptionKind kind = *word == '-' ? ws_gemm_option_kind(name) : WS_OPTION_UNKNOWN;
    /* The profiler's --output names its report, not a trace. */
    if (g_str_equal(name, "--output") && equals && !g_str_has_suffix(word, ".wst"))
      continue;
    if (kind == WS_OPTION_UNKNOWN) {
      flags->rest[(*argc)++] = word;
      continue;
    }
    if (!equals && kind == WS_OPTION_VALUE && i + 1 == words->len)
      return ws_fail(error, WS_ERROR_USAGE, "%s needs a value", word);
    if (equals)
      *equals = '\0';
    WsGemmOption option = {word, equals ? equals + 1 : kind == WS_OPTION_VALUE ? words->pdata[++i] : "true"};
    g_array_append_val(flags->options, option);
  }
  return TRUE;
}

gboolean ws_gemm_flags_parse(WsGemmFlags *flags, GOptionContext *context, int *argc, char ***argv,
                             GError **error) {
  const GOptionEntry entries[] = {{"power-limit", 0, 0, G_OPTION_ARG_FILENAME, &flags->power_limit,
                                   "In place of the board's; --clock lifts it", "WATTS"},
                                  {"power-mode", 0, 0, G_OPTION_ARG_FILENAME, &flags->power_mode,
                                   "A Jetson's mode, such as 15W or MAXN", "MODE"},
                                  {NULL}};
  g_option_context_add_main_entries(context, entries, NULL);
  g_option_context_set_description(context, help);
  if (!take_options(flags, argc, *argv, error))
    return FALSE;
  *argv = flags->rest;
  return ws_parse_flags(context, argc, argv, error);
}

static gboolean set_power_limit(WsGpu *gpu, const char *watts, GError **error) {
  char *end = NULL;
  double limit = g_ascii_strtod(watts, &end);
  if (!(limit > 0 && limit <= 1e6) || (*end && g_ascii_strcasecmp(end, "W") != 0))
    return ws_fail(error, WS_ERROR_USAGE, "--power-limit takes a number of watts, such as 300, not '%.40s'",
                   watts);
  gpu->power.limit_w = limit;
  return TRUE;
}

gboolean ws_gemm_flags_load_gpu(const WsGemmFlags *flags, WsRunFlags *run, WsGpu *gpu, WsGemmRequest *request,
                                GError **error) {
  WsGpu clocked;
  if (!ws_run_flags_load_gpu(run, &clocked, error))
    return FALSE;
  WsRunFlags unclocked = *run;
  unclocked.clock = NULL;
  if (!ws_run_flags_load_gpu(&unclocked, gpu, error))
    return FALSE;
  /* The advertised rate is that of the GPU as it is sold. */
  gpu->power.rated_clock_mhz = ws_gpu_rated_clock_mhz(gpu);
  request->full_sm_count = gpu->sm.count;
  gpu->clock_pinned = clocked.clock_pinned;
  if (flags->power_mode && !ws_gpu_set_power_mode(gpu, flags->power_mode, error))
    return FALSE;
  if (run->clock)
    gpu->sm.clock_mhz = clocked.sm.clock_mhz;
  return !flags->power_limit || set_power_limit(gpu, flags->power_limit, error);
}

static bool has_option(const WsGemmFlags *flags, const char *name) {
  for (unsigned i = 0; i < flags->options->len; i++) {
    const char *given = g_array_index(flags->options, WsGemmOption, i).name;
    if (g_ascii_strcasecmp(given + strspn(given, "-"), name) == 0)
      return true;
  }
  return false;
}

gboolean ws_gemm_flags_apply(const WsGemmFlags *flags, WsGemmRequest *request, WsWarnings *warnings,
                             GError **error) {
  const WsGemmProblem *problem = &request->problem;
  if (!ws_gemm_apply_options(request, (const WsGemmOption *)(void *)flags->options->data, flags->options->len,
                             warnings, error))
    return FALSE;
  if ((problem->m || has_option(flags, "m")) && (problem->n || has_option(flags, "n")) &&
      (problem->k || has_option(flags, "k")))
    return TRUE;
  return ws_fail(error, WS_ERROR_USAGE, "give all three sizes, as in -m 4096 -n 4096 -k 4096");
}
