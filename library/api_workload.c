#include "library/private.h"
#include "traces/open.h"

static WarpsimWorkload *workload_new(void) {
  WarpsimWorkload *workload = g_new0(WarpsimWorkload, 1);
  workload->gemm_options = g_array_new(FALSE, FALSE, sizeof(WsGemmOption));
  workload->strings = g_string_chunk_new(256);
  return workload;
}

void warpsim_workload_free(WarpsimWorkload *workload) {
  if (!workload)
    return;
  g_array_unref(workload->gemm_options);
  g_string_chunk_free(workload->strings);
  g_free(workload);
}

WarpsimWorkload *warpsim_trace_open(const char *path, WarpsimError **error) {
  GError *fault = NULL;
  ws_workload_free(ws_workload_open(path, NULL, &fault));
  if (!ws_library_report(fault, error))
    return NULL;
  WarpsimWorkload *workload = workload_new();
  workload->trace = g_string_chunk_insert(workload->strings, path);
  return workload;
}

WarpsimWorkload *warpsim_gemm_new(uint64_t m, uint64_t n, uint64_t k, WarpsimError **error) {
  WarpsimWorkload *workload = workload_new();
  const char *const names[] = {"m", "n", "k"};
  const uint64_t sizes[] = {m, n, k};
  for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
    g_autofree char *size = g_strdup_printf("%llu", (unsigned long long)sizes[i]);
    if (!warpsim_workload_set(workload, names[i], size, error)) {
      warpsim_workload_free(workload);
      return NULL;
    }
  }
  return workload;
}

static gboolean make_request(const WarpsimWorkload *workload, WsGemmRequest *request, WsWarnings *warnings,
                             GError **error) {
  return ws_gemm_apply_options(request, &g_array_index(workload->gemm_options, WsGemmOption, 0),
                               workload->gemm_options->len, warnings, error);
}

static bool set_gemm_option(WarpsimWorkload *workload, const char *name, const char *value,
                            WarpsimError **error) {
  if (ws_gemm_option_kind(name) == WS_OPTION_UNKNOWN)
    return ws_library_fail(error, "a GEMM has no option '%.40s'; `warpsim gemm --help` lists them", name);
  GArray *options = workload->gemm_options;
  WsGemmOption option = {g_string_chunk_insert_const(workload->strings, name),
                         g_string_chunk_insert_const(workload->strings, value)};
  g_array_append_val(options, option);
  WsGemmRequest request = {0};
  GError *fault = NULL;
  if (!make_request(workload, &request, NULL, &fault)) {
    g_array_set_size(options, options->len - 1);
    return ws_library_report(fault, error);
  }
  for (unsigned i = options->len - 1; i-- > 0;)
    if (g_array_index(options, WsGemmOption, i).name == option.name)
      g_array_remove_index(options, i);
  return true;
}

bool warpsim_workload_set(WarpsimWorkload *workload, const char *option, const char *value,
                          WarpsimError **error) {
  if (!workload->trace)
    return set_gemm_option(workload, option, value, error);
  char **field = g_str_equal(option, "kernel")     ? &workload->kernel
                 : g_str_equal(option, "launches") ? &workload->launches
                 : g_str_equal(option, "cubin")    ? &workload->cubin
                                                   : NULL;
  if (!field)
    return ws_library_fail(error, "a trace has no option '%.40s', only kernel, launches and cubin", option);
  *field = g_string_chunk_insert_const(workload->strings, value);
  return true;
}

gboolean ws_library_describe(const WarpsimWorkload *workload, WsJob *job, WsWarnings *warnings,
                             GError **error) {
  job->selection =
      (WsOpenOptions){.cubin = workload->cubin, .name = workload->kernel, .numbers = workload->launches};
  job->warnings = warnings;
  return workload->trace || make_request(workload, &job->gemm, warnings, error);
}
