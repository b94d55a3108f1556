/* A run's options, and the adapters through which the model calls a program's policies. */
#include "library/private.h"
#include "mem/cache/replacement/replacement.h"
#include "sm_models/schedulers/scheduler.h"

typedef struct {
  WarpsimPickWarp *pick;
  WarpsimLineInserted *inserted;
  WarpsimLineHit *hit;
  WarpsimPickVictim *victim;
  void *data;
  char name[];
} Callbacks;

struct WarpsimSimulator {
  GHashTable *options; /* names and values, as ws_job_set() takes them */
  GArray *mechanisms;  /* WsMechanism */
  GPtrArray *callbacks;
  WsApiWatcher watcher;
};

WarpsimSimulator *warpsim_simulator_new(void) {
  WarpsimSimulator *simulator = g_new0(WarpsimSimulator, 1);
  simulator->options = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  simulator->mechanisms = g_array_new(FALSE, FALSE, sizeof(WsMechanism));
  simulator->callbacks = g_ptr_array_new_with_free_func(g_free);
  return simulator;
}

void warpsim_simulator_free(WarpsimSimulator *simulator) {
  if (!simulator)
    return;
  g_hash_table_unref(simulator->options);
  g_array_unref(simulator->mechanisms);
  g_ptr_array_unref(simulator->callbacks);
  g_free(simulator);
}

bool warpsim_simulator_set(WarpsimSimulator *simulator, const char *option, const char *value,
                           WarpsimError **error) {
  WsJob trial = ws_job_new(NULL);
  GError *fault = NULL;
  if (ws_job_set(&trial, option, value, &fault))
    g_hash_table_replace(simulator->options, g_strdup(option), g_strdup(value));
  return ws_library_report(fault, error);
}

void warpsim_simulator_watch(WarpsimSimulator *simulator, WarpsimProgress *progress, void *data) {
  simulator->watcher = (WsApiWatcher){progress, data};
}

gboolean ws_library_go_on(const WsApiWatcher *watcher, double done, double total, GError **error) {
  return !watcher->progress || watcher->progress(done, total, watcher->data) ||
         ws_fail(error, WS_ERROR_INTERRUPTED, "interrupted");
}

static Callbacks *add_callbacks(WarpsimSimulator *simulator, const char *name, void *data) {
  size_t size = strlen(name) + 1;
  Callbacks *callbacks = g_malloc0(sizeof *callbacks + size);
  memcpy(callbacks->name, name, size);
  callbacks->data = data;
  g_ptr_array_add(simulator->callbacks, callbacks);
  return callbacks;
}

uint64_t warpsim_warps_ready(const WarpsimWarps *warps) {
  return ((const WsSchedulerView *)warps)->ready;
}

unsigned warpsim_warps_last(const WarpsimWarps *warps) {
  return ((const WsSchedulerView *)warps)->last;
}

bool warpsim_warps_last_yielded(const WarpsimWarps *warps) {
  return ((const WsSchedulerView *)warps)->last_yielded;
}

uint64_t warpsim_warps_arrival(const WarpsimWarps *warps, unsigned warp) {
  const WsSchedulerView *view = (const WsSchedulerView *)warps;
  return warp < 64 && view->ready >> warp & 1 ? view->arrival[warp] : UINT64_MAX;
}

static unsigned call_pick(WsInstance *self, const WsSchedulerView *view) {
  const Callbacks *callbacks = self->context;
  return callbacks->pick((const WarpsimWarps *)view, callbacks->data);
}

static void add_mechanism(WarpsimSimulator *simulator, WsMechanismKind kind, const void *ops,
                          const Callbacks *callbacks) {
  WsMechanism mechanism = {WS_MECHANISM_VERSION, kind, callbacks->name, .ops = ops, .context = callbacks};
  g_array_append_val(simulator->mechanisms, mechanism);
}

void warpsim_simulator_add_scheduler(WarpsimSimulator *simulator, const char *name, WarpsimPickWarp *pick,
                                     void *data) {
  static const WsSchedulerOps ops = {.pick = call_pick};
  Callbacks *callbacks = add_callbacks(simulator, name, data);
  callbacks->pick = pick;
  add_mechanism(simulator, WS_KIND_SCHEDULER, &ops, callbacks);
}

unsigned warpsim_set_ways(const WarpsimSet *set) {
  return ((const WsSetAccess *)set)->ways;
}

uint32_t *warpsim_set_words(WarpsimSet *set) {
  return ((const WsSetAccess *)set)->words;
}

uint32_t warpsim_set_clock(const WarpsimSet *set) {
  return ((const WsSetAccess *)set)->clock;
}

static void call_inserted(WsInstance *self, const WsSetAccess *set, unsigned way) {
  const Callbacks *callbacks = self->context;
  if (callbacks->inserted)
    callbacks->inserted((WarpsimSet *)set, way, set->distant, callbacks->data);
}

static void call_hit(WsInstance *self, const WsSetAccess *set, unsigned way) {
  const Callbacks *callbacks = self->context;
  if (callbacks->hit)
    callbacks->hit((WarpsimSet *)set, way, callbacks->data);
}

static unsigned call_victim(WsInstance *self, const WsSetAccess *set) {
  const Callbacks *callbacks = self->context;
  return callbacks->victim((WarpsimSet *)set, callbacks->data);
}

void warpsim_simulator_add_replacement(WarpsimSimulator *simulator, const char *name,
                                       WarpsimLineInserted *inserted, WarpsimLineHit *hit,
                                       WarpsimPickVictim *victim, void *data) {
  static const WsReplacementOps ops = {call_inserted, call_victim, call_hit};
  Callbacks *callbacks = add_callbacks(simulator, name, data);
  callbacks->inserted = inserted;
  callbacks->hit = hit;
  callbacks->victim = victim;
  add_mechanism(simulator, WS_KIND_REPLACEMENT, &ops, callbacks);
}

static void set_option(void *option, void *value, void *job) {
  ws_job_set(job, option, value, NULL);
}

static gboolean on_progress(const WsProgress *progress, void *watcher, GError **error) {
  return ws_library_go_on(watcher, (double)progress->kernels_done + progress->kernel_fraction,
                          (double)progress->kernel_count, error);
}

WarpsimResult *warpsim_run(const WarpsimSimulator *simulator, const WarpsimGpu *gpu,
                           const WarpsimWorkload *workload, WarpsimError **error) {
  WsJob job = ws_job_new(workload->trace);
  job.gpu = gpu->gpu;
  WsPolicies policies = {0};
  if (simulator) {
    g_hash_table_foreach(simulator->options, set_option, &job);
    policies = (WsPolicies){(void *)simulator->mechanisms->data, simulator->mechanisms->len};
  }
  WsApiWatcher watcher = simulator ? simulator->watcher : (WsApiWatcher){0};
  job.options.policies = &policies;
  job.options.timeline_spans = job.options.detail ? WS_DEFAULT_SPANS : 0;
  job.options.on_progress = on_progress;
  job.options.data = &watcher;
  GError *fault = NULL;
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  bool ready = ws_library_describe(workload, &job, warnings, &fault) &&
               (!job.sustained || ws_job_sustain(&job, &fault));
  WsJobResult *done = ready ? ws_job_run(&job, &fault) : NULL;
  return ws_library_report(fault, error) ? ws_library_result(done, gpu) : NULL;
}
