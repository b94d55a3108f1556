#include "base/nearest.h"
#include "hardware/area.h"
#include "library/private.h"
#include "report/gemm.h"
#include "report/json.h"
#include "report/page.h"
#include "report/text.h"

#include <errno.h>

typedef struct {
  const char *name;
  double value;
} Counter;

struct WarpsimResult {
  WsResult *result;
  WsJobResult *done; /* owns `result` */
  GArray *totals;    /* Counter */
  WsRegistry **plugins;
};

static void add(GArray *counters, const char *name, double value) {
  for (unsigned i = 0; i < counters->len; i++)
    if (g_str_equal(g_array_index(counters, Counter, i).name, name))
      return;
  Counter counter = {name, value};
  g_array_append_val(counters, counter);
}

static GArray *counters_of(const WsGpu *gpu, const WsKernelResult *kernel, double copy_time_us) {
  GArray *counters = g_array_new(FALSE, FALSE, sizeof(Counter));
  add(counters, "cycles", (double)kernel->cycles);
  add(counters, "time_us", ws_kernel_us(gpu, kernel));
  add(counters, "clock_mhz", ws_kernel_clock_mhz(gpu, kernel));
  add(counters, "sampled", kernel->sampled);
  WsMetric metric;
  for (unsigned i = 0; ws_kernel_metric(gpu, kernel, i, &metric); i++)
    add(counters, metric.name, metric.value);
#define ADD_COUNTER(name, help) add(counters, #name, (double)kernel->counters.name);
  WS_COUNTERS(ADD_COUNTER)
  g_auto(GStrv) names = ws_mechanism_counter_names(gpu);
  for (unsigned i = 0; names[i]; i++)
    add(counters, g_intern_string(names[i]), (double)kernel->counters.mechanisms[i]);
#define ADD_UNIT(name, scope, help) \
  add(counters, "util_" #name, \
      ws_unit_utilisation(gpu, kernel->counters.busy_ticks, kernel->cycles, WS_UNIT_##name));
  WS_UNITS(ADD_UNIT)
  add(counters, "sampling_error_pct", 100 * ws_sampling_error(kernel));
  add(counters, "copy_time_us", copy_time_us);
  add(counters, "area_mm2", ws_area(gpu).total);
  add(counters, "energy_j", ws_kernel_energy(gpu, kernel).total);
  add(counters, "power_w", ws_kernel_watts(gpu, kernel));
  return counters;
}

WarpsimResult *ws_library_result(WsJobResult *done, const WarpsimGpu *gpu) {
  WsResult *run = done->result;
  const WsGemmResult *gemm = ws_job_gemm(done);
  GArray *totals = counters_of(&run->gpu, &run->total, run->to_gpu.time_us + run->to_host.time_us);
  if (gemm) {
    add(totals, "tflops", gemm->tflops);
    add(totals, "peak_tflops", gemm->peak_tflops);
    add(totals, "advertised_tflops", gemm->advertised_tflops);
  }
  WsRegistry **plugins = gpu->plugins ? (WsRegistry **)g_atomic_rc_box_acquire((void *)gpu->plugins) : NULL;
  return g_memdup2(&(WarpsimResult){run, done, totals, plugins}, sizeof(WarpsimResult));
}

void warpsim_result_free(WarpsimResult *result) {
  if (!result)
    return;
  ws_job_result_free(result->done);
  g_array_unref(result->totals);
  ws_library_release_plugins(result->plugins);
  g_free(result);
}

static bool look_up(const GArray *counters, const char *name, double *value, WarpsimError **error) {
  WsNearest nearest = {.wanted = name};
  for (unsigned i = 0; i < counters->len; i++) {
    const Counter *counter = &g_array_index(counters, Counter, i);
    if (g_str_equal(counter->name, name)) {
      *value = counter->value;
      return true;
    }
    ws_nearest_offer(&nearest, counter->name);
  }
  return ws_library_fail(error, "unknown counter '%.80s'; the nearest is '%s'", name, nearest.best);
}

bool warpsim_result_get(const WarpsimResult *result, const char *counter, double *value,
                        WarpsimError **error) {
  return look_up(result->totals, counter, value, error);
}

const char *warpsim_result_counter(const WarpsimResult *result, size_t index) {
  return index < result->totals->len ? g_array_index(result->totals, Counter, index).name : NULL;
}

const char *warpsim_result_kernel_name(const WarpsimResult *result, size_t kernel) {
  const GPtrArray *kernels = result->result->kernels;
  return kernel < kernels->len ? ((const WsKernelResult *)kernels->pdata[kernel])->launch.name : NULL;
}

bool warpsim_result_kernel_get(const WarpsimResult *result, size_t kernel, const char *counter, double *value,
                               WarpsimError **error) {
  const GPtrArray *kernels = result->result->kernels;
  if (kernel >= kernels->len)
    return ws_library_fail(error, "there is no kernel %zu; the result has %u, counted from 0", kernel,
                           kernels->len);
  g_autoptr(GArray) counters = counters_of(&result->result->gpu, kernels->pdata[kernel], 0);
  return look_up(counters, counter, value, error);
}

const char *warpsim_result_warning(const WarpsimResult *result, size_t index) {
  const WsWarnings *warnings = result->result->warnings;
  return index < ws_warnings_count(warnings) ? ws_warnings_get(warnings, (unsigned)index) : NULL;
}

bool ws_library_flush(FILE *out, WarpsimError **error) {
  return (fflush(out) == 0 && !ferror(out)) ||
         ws_library_fail(error, "cannot write the result: %s", g_strerror(errno));
}

bool warpsim_result_write_json(const WarpsimResult *result, FILE *out, WarpsimError **error) {
  if (result->done->ranking)
    ws_report_gemms_json(out, &(WsGemmReport){result->done->ranking}, 1);
  else
    ws_report_json(out, result->result);
  return ws_library_flush(out, error);
}

bool warpsim_result_write_text(const WarpsimResult *result, FILE *out, WarpsimError **error) {
  if (result->done->ranking)
    ws_report_gemms_text(out, &(WsGemmReport){result->done->ranking}, 1);
  else
    ws_report_text(out, result->result);
  return ws_library_flush(out, error);
}

bool warpsim_result_write_html(const WarpsimResult *result, FILE *out, WarpsimError **error) {
  ws_page_of_result(out, result->result, ws_job_gemm(result->done));
  return ws_library_flush(out, error);
}
