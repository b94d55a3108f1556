#include "sweep/point.h"

#include "base/error.h"
#include "hardware/catalog.h"
#include "sim/gemm/gemm.h"
#include "sweep/cache.h"
#include "sweep/sensitivity.h"
#include "sweep/values.h"
#include "traces/text/list.h"
#include "traces/written/open.h"
#include "traces/wst/reader.h"

/* Still the running program after a rebuild has replaced its file. */
#define LINUX_SELF "/proc/self/exe"

WsOpenOptions ws_workload_open_options(const WsSweepWorkload *workload) {
  return (WsOpenOptions){.cubin = workload->cubin, .name = workload->kernel, .numbers = workload->launches};
}

static gboolean digest_trace(GChecksum *digest, const char *cache, const WsSweepWorkload *workload,
                             GError **error) {
  g_autofree char *written = ws_written_file(workload->trace);
  const char *path = written ? written : workload->trace;
  if (!g_file_test(path, G_FILE_TEST_IS_DIR) && !ws_digest_file(digest, cache, path, error))
    return FALSE;
  ws_digest_text(digest, workload->kernel);
  ws_digest_text(digest, workload->launches);
  if (workload->cubin && !ws_digest_file(digest, cache, workload->cubin, error))
    return FALSE;
  ws_digest_text(digest, workload->trace + strlen(path)); /* a hand-written kernel's settings */
  if (written || ws_is_wst(path))
    return TRUE;
  g_auto(GStrv) files = ws_text_files(path, &(WsOpenOptions){.numbers = workload->launches}, error);
  for (char **file = files; file && *file; file++)
    /* A kernel that is not selected need not be there. */
    if (g_file_test(*file, G_FILE_TEST_EXISTS) && !ws_digest_file(digest, cache, *file, error))
      return FALSE;
  return files != NULL;
}

static gboolean digest_program(GChecksum *digest, GError **error) {
  g_autofree char *path =
      g_file_test(LINUX_SELF, G_FILE_TEST_EXISTS) ? g_strdup(LINUX_SELF) : ws_executable_path();
  if (!path)
    return ws_fail(error, WS_ERROR_IO,
                   "cannot find the program's own file, which the cache needs; add --no-cache");
  return ws_digest_file(digest, NULL, path, error);
}

WsGrid *ws_grid_new(const WsSweep *sweep, const char *cache, GError **error) {
  g_autoptr(WsGrid) grid = g_new(WsGrid, 1);
  *grid = (WsGrid){sweep,
                   cache,
                   (unsigned)ws_sweep_size(sweep),
                   g_new0(WsGpu, sweep->gpus->len),
                   g_ptr_array_new_with_free_func(g_free),
                   g_ptr_array_new_with_free_func(g_free)};
  for (unsigned i = 0; i < sweep->gpus->len; i++)
    if (!ws_gpu_load(&grid->gpus[i], sweep->gpus->pdata[i], error))
      return NULL;
  g_autoptr(GChecksum) program = g_checksum_new(G_CHECKSUM_SHA256);
  if (cache && !digest_program(program, error))
    return NULL;
  for (unsigned i = 0; i < sweep->workloads->len; i++) {
    const WsSweepWorkload *workload = &g_array_index(sweep->workloads, WsSweepWorkload, i);
    g_autoptr(GChecksum) digest = g_checksum_copy(program);
    g_autoptr(GError) fault = NULL;
    if (cache && workload->trace)
      digest_trace(digest, cache, workload, &fault);
    g_ptr_array_add(grid->digests, g_strdup(g_checksum_get_string(digest)));
    g_ptr_array_add(grid->faults, fault ? g_strdup(fault->message) : NULL);
  }
  return g_steal_pointer(&grid);
}

void ws_grid_free(WsGrid *grid) {
  g_free(grid->gpus);
  g_ptr_array_unref(grid->digests);
  g_ptr_array_unref(grid->faults);
  g_free(grid);
}

WsPlace ws_grid_place(const WsGrid *grid, unsigned index) {
  const WsSweep *sweep = grid->sweep;
  unsigned resources = sweep->sensitivity ? ws_resource_count : 1;
  unsigned per_workload = grid->count / sweep->workloads->len, per_gpu = per_workload / sweep->gpus->len;
  return (WsPlace){.workload = index / per_workload,
                   .gpu = index % per_workload / per_gpu,
                   .combination = index % per_gpu / resources,
                   .resource = index % resources};
}

const char *ws_grid_value(const WsGrid *grid, WsPlace place, const WsKnob *knob) {
  unsigned rest = place.combination;
  for (unsigned axis = grid->sweep->axes; knob->axis && axis > knob->axis; axis--)
    rest /= ws_sweep_axis_length(grid->sweep, axis);
  return knob->values[rest % knob->count];
}

static gboolean turn_knob(WsPoint *point, const WsKnob *knob, const char *value, GArray *options,
                          GError **error) {
  if (knob->kind == WS_KNOB_POWER_MODE)
    return ws_gpu_set_power_mode(&point->gpu, value, error);
  point->request.pin_clock |= knob->kind == WS_KNOB_CLOCK;
  if (knob->kind != WS_KNOB_GEMM)
    return ws_set_value(knob->key, &point->gpu, value, error);
  WsGemmOption option = {knob->name, value};
  if (!point->workload->trace)
    g_array_append_val(options, option);
  return TRUE;
}

/* A power mode comes before the rest, and what is varied overrides what is set. */
typedef enum { TURN_MODES, TURN_SET, TURN_VARIED, TURN_COUNT } Turn;

static Turn turn_of(const WsKnob *knob) {
  if (knob->kind == WS_KNOB_POWER_MODE)
    return TURN_MODES;
  return knob->axis ? TURN_VARIED : TURN_SET;
}

static gboolean turn_knobs(const WsGrid *grid, WsPlace place, WsPoint *point, GArray *options,
                           GError **error) {
  const GArray *knobs = grid->sweep->knobs;
  for (Turn turn = 0; turn < TURN_COUNT; turn++) {
    for (unsigned i = 0; i < knobs->len; i++) {
      const WsKnob *knob = &g_array_index(knobs, WsKnob, i);
      if (turn_of(knob) == turn && !turn_knob(point, knob, ws_grid_value(grid, place, knob), options, error))
        return FALSE;
    }
  }
  return TRUE;
}

/* As they lie in memory, which is far quicker than as text; the digest is this very program's anyway. */
static void digest_config(GChecksum *digest, const WsGpu *gpu) {
  static const size_t sizes[] = {[WS_CONFIG_COUNT] = sizeof(WsConfigCOUNT),
                                 [WS_CONFIG_BYTES] = sizeof(WsConfigBYTES),
                                 [WS_CONFIG_REAL] = sizeof(WsConfigREAL),
                                 [WS_CONFIG_FLAG] = sizeof(WsConfigFLAG)};
  ws_digest_text(digest, gpu->name);
  for (const WsConfigKey *key = ws_gpu_schema.keys; key < ws_gpu_schema.keys + ws_gpu_schema.count; key++) {
    const void *value = (const char *)gpu + key->offset;
    if (key->type == WS_CONFIG_TEXT)
      ws_digest_text(digest, value);
    else if (key->type == WS_CONFIG_LIST)
      g_checksum_update(digest, value, (gssize)sizeof(uint32_t) * (1 + ((const WsConfigLIST *)value)->count));
    else
      g_checksum_update(digest, value, (gssize)sizes[key->type]);
  }
}

static void name_point(WsPoint *point, const char *workload_digest, const GArray *options) {
  g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
  g_autofree char *manner =
      g_strdup_printf("%s %d %d %d %d %g", workload_digest, point->options.cache, point->options.sample,
                      point->tune, point->request.pin_clock, point->request.effort);
  ws_digest_text(digest, manner);
  digest_config(digest, &point->gpu);
  for (unsigned i = 0; i < options->len; i++) {
    ws_digest_text(digest, g_array_index(options, WsGemmOption, i).name);
    ws_digest_text(digest, g_array_index(options, WsGemmOption, i).value);
  }
  g_strlcpy(point->key, g_checksum_get_string(digest), sizeof point->key);
}

/* Before any knob is turned. */
static WsPoint plain_point(const WsGrid *grid, WsPlace place) {
  const WsSweep *sweep = grid->sweep;
  const WsSweepWorkload *workload = &g_array_index(sweep->workloads, WsSweepWorkload, place.workload);
  bool gemm = !workload->trace;
  WsCacheMode usual_cache = gemm ? WS_CACHE_WARM : WS_CACHE_KEEP;
  return (WsPoint){
      .workload = workload,
      .gpu = grid->gpus[place.gpu],
      .tune = gemm && sweep->tune,
      .request = {.effort = gemm && sweep->thorough ? WS_GEMM_DEFAULT_EFFORT : WS_GEMM_QUICK_EFFORT,
                  .pin_clock = sweep->sensitivity},
      .options = {.cache = sweep->has_cache_mode ? sweep->cache_mode : usual_cache,
                  .sample = !sweep->exact && (gemm || sweep->sample)},
      .warnings = ws_warnings_new()};
}

void ws_point_clear(WsPoint *point) {
  ws_warnings_free(point->warnings);
}

bool ws_grid_has_point(const WsGrid *grid, unsigned index) {
  if (!grid->sweep->sensitivity)
    return true;
  WsPlace place = ws_grid_place(grid, index);
  g_auto(WsPoint) point = plain_point(grid, place);
  g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(WsGemmOption));
  /* A knob may switch the resource on or off. One that cannot be turned is the point's to report. */
  turn_knobs(grid, place, &point, options, NULL);
  return ws_resource_exists(place.resource, &point.gpu);
}

gboolean ws_grid_point(const WsGrid *grid, unsigned index, WsPoint *point, GError **error) {
  WsPlace place = ws_grid_place(grid, index);
  *point = plain_point(grid, place);
  if (grid->faults->pdata[place.workload])
    return ws_fail(error, WS_ERROR_INPUT, "%s", (const char *)grid->faults->pdata[place.workload]);
  g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(WsGemmOption));
  for (char **pair = point->workload->gemm; pair && *pair; pair += 2) {
    WsGemmOption option = {pair[0], pair[1]};
    g_array_append_val(options, option);
  }
  if (!turn_knobs(grid, place, point, options, error) ||
      !ws_resource_double(place.resource, &point->gpu, error) || !ws_gpu_check(&point->gpu, error) ||
      !ws_gemm_apply_options(&point->request, (void *)options->data, options->len, point->warnings, error))
    return FALSE;
  const WsGemmProblem *problem = &point->request.problem;
  if (!point->workload->trace && !(problem->m && problem->n && problem->k))
    return ws_fail(error, WS_ERROR_INPUT, "a GEMM needs m, n and k, each at least 1");
  name_point(point, grid->digests->pdata[place.workload], options);
  return TRUE;
}
