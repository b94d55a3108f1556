#include "sweep/point.h"

#include "base/error.h"
#include "library/resume.h"
#include "sim/explain/resources.h"
#include "sweep/cache.h"
#include "sweep/values.h"
#include "traces/written/open.h"

static WsJob job_of(const WsSweepWorkload *workload) {
  WsJob job = ws_job_new(workload->trace);
  job.selection =
      (WsOpenOptions){.cubin = workload->cubin, .name = workload->kernel, .numbers = workload->launches};
  return job;
}

/* Each file is stamped before it is read, so that any later change shows. */
static gboolean add_trace(WsGrid *grid, const WsSweepWorkload *workload, GChecksum *digest, GError **error) {
  WsJob job = job_of(workload);
  gboolean read = ws_job_list_files(&job, grid->files, error);
  while (grid->stamps->len < grid->files->len) {
    const char *path = grid->files->pdata[grid->stamps->len];
    g_ptr_array_add(grid->stamps, ws_file_stamp(path));
    read = read && (!grid->cache || ws_digest_file(digest, grid->cache, path, error));
  }
  g_autofree char *written = ws_written_file(workload->trace);
  ws_digest_text(digest, workload->kernel);
  ws_digest_text(digest, workload->launches);
  ws_digest_text(digest, written ? workload->trace + strlen(written) : NULL); /* its parameters */
  return read;
}

gboolean ws_grid_check_files(const WsGrid *grid, unsigned index, GError **error) {
  unsigned workload = ws_grid_place(grid, index).workload;
  for (unsigned i = grid->first_file[workload]; i < grid->first_file[workload + 1]; i++) {
    g_autofree char *stamp = ws_file_stamp(grid->files->pdata[i]);
    if (g_strcmp0(stamp, grid->stamps->pdata[i]) != 0)
      return ws_fail(error, WS_ERROR_INPUT, "%s changed while the sweep ran; run the sweep again",
                     (const char *)grid->files->pdata[i]);
  }
  return TRUE;
}

WsGrid *ws_grid_new(const WsSweep *sweep, const char *cache, GError **error) {
  g_autoptr(WsGrid) grid = g_new(WsGrid, 1);
  *grid = (WsGrid){sweep,
                   cache,
                   (unsigned)ws_sweep_size(sweep),
                   g_new0(WsGpu, sweep->gpus->len),
                   g_ptr_array_new_with_free_func(g_free),
                   g_ptr_array_new_with_free_func(g_free),
                   g_ptr_array_new_with_free_func(g_free),
                   g_ptr_array_new_with_free_func(g_free),
                   g_new0(unsigned, sweep->workloads->len + 1)};
  for (unsigned i = 0; i < sweep->gpus->len; i++)
    if (!ws_gpu_load_with(&grid->gpus[i], ws_sweep_registry(sweep), sweep->gpus->pdata[i], NULL, error))
      return NULL;
  g_autofree char *program = cache ? ws_program_digest(error) : NULL;
  if (cache && !program)
    return NULL;
  for (unsigned i = 0; i < sweep->workloads->len; i++) {
    const WsSweepWorkload *workload = &g_array_index(sweep->workloads, WsSweepWorkload, i);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    ws_digest_text(digest, program);
    ws_digest_text(digest, ws_sweep_registry(sweep)->digest);
    g_autoptr(GError) fault = NULL;
    if (workload->trace)
      add_trace(grid, workload, digest, &fault);
    grid->first_file[i + 1] = grid->files->len;
    g_ptr_array_add(grid->digests, g_strdup(g_checksum_get_string(digest)));
    g_ptr_array_add(grid->faults, fault ? g_strdup(fault->message) : NULL);
  }
  return g_steal_pointer(&grid);
}

void ws_grid_free(WsGrid *grid) {
  g_free(grid->gpus);
  g_ptr_array_unref(grid->digests);
  g_ptr_array_unref(grid->faults);
  g_ptr_array_unref(grid->files);
  g_ptr_array_unref(grid->stamps);
  g_free(grid->first_file);
  g_free(grid);
}

WsGridPlace ws_grid_place(const WsGrid *grid, unsigned index) {
  const WsSweep *sweep = grid->sweep;
  unsigned resources = sweep->sensitivity ? ws_resource_count : 1;
  unsigned per_workload = grid->count / sweep->workloads->len, per_gpu = per_workload / sweep->gpus->len;
  return (WsGridPlace){.workload = index / per_workload,
                       .gpu = index % per_workload / per_gpu,
                       .combination = index % per_gpu / resources,
                       .resource = index % resources};
}

const char *ws_grid_value(const WsGrid *grid, WsGridPlace place, const WsKnob *knob) {
  unsigned rest = place.combination;
  for (unsigned axis = grid->sweep->axes; knob->axis && axis > knob->axis; axis--)
    rest /= ws_sweep_axis_length(grid->sweep, axis);
  return knob->values[rest % knob->count];
}

static gboolean turn_knob(WsPoint *point, const WsKnob *knob, const char *value, GArray *options,
                          GError **error) {
  if (knob->kind == WS_KNOB_POWER_MODE)
    return ws_gpu_set_power_mode(&point->job.gpu, value, error);
  point->job.gpu.clock_pinned |= knob->kind == WS_KNOB_CLOCK;
  if (knob->kind != WS_KNOB_GEMM)
    return ws_config_set_or_scale(knob->key, &point->job.gpu, value, error);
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

static gboolean turn_knobs(const WsGrid *grid, WsGridPlace place, WsPoint *point, GArray *options,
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
  WS_FOR_EACH_KEY(key, gpu) {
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
  g_autofree char *manner = g_strdup_printf(
      "%s %d %d %d %d %d %g", workload_digest, point->job.sustained, point->job.options.cache,
      point->job.options.sample, point->job.tune, point->job.gpu.clock_pinned, point->job.gemm.effort);
  ws_digest_text(digest, manner);
  digest_config(digest, &point->job.gpu);
  for (unsigned i = 0; i < options->len; i++) {
    ws_digest_text(digest, g_array_index(options, WsGemmOption, i).name);
    ws_digest_text(digest, g_array_index(options, WsGemmOption, i).value);
  }
  g_strlcpy(point->key, g_checksum_get_string(digest), sizeof point->key);
}

/* Before any knob is turned. */
static WsPoint plain_point(const WsGrid *grid, WsGridPlace place) {
  const WsSweep *sweep = grid->sweep;
  const WsSweepWorkload *workload = &g_array_index(sweep->workloads, WsSweepWorkload, place.workload);
  WsPoint point = {workload, job_of(workload), ws_warnings_new()};
  WsJob *job = &point.job;
  job->gpu = grid->gpus[place.gpu];
  job->warnings = point.warnings;
  job->tune = !job->trace && sweep->tune;
  job->sustained = sweep->sustained;
  job->gemm.effort = sweep->thorough ? WS_GEMM_DEFAULT_EFFORT : WS_GEMM_QUICK_EFFORT;
  job->gpu.clock_pinned = sweep->sensitivity;
  job->options.cache = sweep->has_cache_mode ? sweep->cache_mode : job->options.cache;
  job->options.sample = !sweep->exact && (job->options.sample || sweep->sample);
  job->options.discard_kernels = true;
  return point;
}

void ws_point_clear(WsPoint *point) {
  ws_warnings_free(point->warnings);
}

bool ws_grid_has_point(const WsGrid *grid, unsigned index) {
  if (!grid->sweep->sensitivity)
    return true;
  WsGridPlace place = ws_grid_place(grid, index);
  g_auto(WsPoint) point = plain_point(grid, place);
  g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(WsGemmOption));
  /* A knob may switch the resource on or off. One that cannot be turned is the point's to report. */
  turn_knobs(grid, place, &point, options, NULL);
  return ws_resource_exists(place.resource, &point.job.gpu);
}

gboolean ws_grid_point(const WsGrid *grid, unsigned index, WsPoint *point, GError **error) {
  WsGridPlace place = ws_grid_place(grid, index);
  *point = plain_point(grid, place);
  if (grid->faults->pdata[place.workload])
    return ws_fail(error, WS_ERROR_INPUT, "%s", (const char *)grid->faults->pdata[place.workload]);
  g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(WsGemmOption));
  for (char **pair = point->workload->gemm; pair && *pair; pair += 2) {
    WsGemmOption option = {pair[0], pair[1]};
    g_array_append_val(options, option);
  }
  if (!turn_knobs(grid, place, point, options, error) ||
      !ws_resource_double(place.resource, &point->job.gpu, error) || !ws_gpu_check(&point->job.gpu, error) ||
      !ws_gemm_apply_options(&point->job.gemm, (void *)options->data, options->len, point->warnings, error))
    return FALSE;
  const WsGemmProblem *problem = &point->job.gemm.problem;
  if (!point->workload->trace && !(problem->m && problem->n && problem->k))
    return ws_fail(error, WS_ERROR_INPUT, "a GEMM needs m, n and k, each at least 1");
  name_point(point, grid->digests->pdata[place.workload], options);
  return TRUE;
}
