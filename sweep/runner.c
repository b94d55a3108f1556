#define _GNU_SOURCE
#include "sweep/runner.h"

#include "base/error.h"
#include "sweep/cache.h"

#include <sched.h>
#include <sys/resource.h>

/* Of address space: what one simulation of a large GPU takes, with room to spare. */
#define JOB_BYTES (256U << 20)

typedef struct {
  WsSweepRun *run;
  GAsyncQueue *finished; /* of Outcome */
  int stopping;
} Pool;

typedef struct {
  GError *error; /* that ends the sweep */
} Outcome;

char **ws_pack_row(GStrv cells) {
  if (!cells)
    return NULL;
  size_t count = g_strv_length(cells), bytes = (count + 1) * sizeof(char *);
  for (size_t i = 0; i < count; i++)
    bytes += strlen(cells[i]) + 1;
  char **row = g_malloc0(bytes), *text = (char *)(row + count + 1);
  for (size_t i = 0; i < count; i++) {
    row[i] = text;
    text = g_stpcpy(text, cells[i]) + 1;
  }
  g_strfreev(cells);
  return row;
}

static char **row_of(const WsGrid *grid, GStrv cells) {
  return cells ? ws_pack_row(ws_choose_counters(grid->sweep, cells)) : NULL;
}

WsSweepRun *ws_sweep_run_new(const WsGrid *grid, unsigned first, unsigned count) {
  WsSweepRun *run = g_new(WsSweepRun, 1);
  *run = (WsSweepRun){grid, g_new0(char **, grid->count), g_array_new(FALSE, FALSE, sizeof(unsigned))};
  for (unsigned index = first; index < grid->count && index - first < count; index++)
    if (ws_grid_has_point(grid, index))
      g_array_append_val(run->open, index);
  ws_sweep_run_collect(run);
  return run;
}

void ws_sweep_run_free(WsSweepRun *run) {
  for (unsigned i = 0; i < run->grid->count; i++)
    g_free((void *)run->rows[i]);
  g_free((void *)run->rows);
  g_array_unref(run->open);
  g_free(run);
}

static char **load(const WsGrid *grid, const WsPoint *point) {
  return grid->cache ? row_of(grid, ws_cache_load(grid->cache, point->key, WS_CELL_COUNT + 1)) : NULL;
}

void ws_sweep_run_collect(WsSweepRun *run) {
  unsigned kept = 0;
  for (unsigned i = 0; i < run->open->len; i++) {
    unsigned index = g_array_index(run->open, unsigned, i);
    g_autoptr(GError) fault = NULL;
    g_auto(WsPoint) point = {0};
    run->rows[index] = ws_grid_point(run->grid, index, &point, &fault)
                           ? load(run->grid, &point)
                           : row_of(run->grid, ws_error_cells(fault->message));
    run->cached += run->rows[index] && !fault;
    if (!run->rows[index])
      g_array_index(run->open, unsigned, kept++) = index;
  }
  g_array_set_size(run->open, kept);
}

void ws_sweep_run_give_up(WsSweepRun *run, const char *reason) {
  for (unsigned i = 0; i < run->open->len; i++)
    run->rows[g_array_index(run->open, unsigned, i)] = row_of(run->grid, ws_error_cells(reason));
  g_array_set_size(run->open, 0);
}

static gboolean keep_going(const WsProgress *progress G_GNUC_UNUSED, void *pool, GError **error) {
  return !g_atomic_int_get(&((Pool *)pool)->stopping) || ws_fail(error, WS_ERROR_INTERRUPTED, "interrupted");
}

/* Whether the same point would fail the same way again. With --cubin, a missing tool may be the cause. */
static bool is_lasting(const WsPoint *point, const GError *fault) {
  return fault->domain == WS_ERROR && fault->code != WS_ERROR_IO && fault->code != WS_ERROR_INTERRUPTED &&
         !point->workload->cubin;
}

static gboolean settle_point(Pool *pool, unsigned index, GError **error) {
  const WsGrid *grid = pool->run->grid;
  char ***row = &pool->run->rows[index];
  g_auto(WsPoint) point = {0};
  if (!keep_going(NULL, pool, error) || !ws_grid_point(grid, index, &point, error))
    return FALSE;
  /* An equal point, or another process, may have got there since the start. */
  if ((*row = load(grid, &point)))
    return TRUE;
  point.job.options.on_progress = keep_going;
  point.job.options.data = pool;
  g_autoptr(GError) fault = NULL;
  g_auto(GStrv) cells = ws_measure_point(&point, &fault);
  cells = cells ? cells : ws_error_cells(fault->message);
  *row = row_of(grid, g_strdupv(cells));
  if (!ws_grid_check_files(grid, index, error))
    return FALSE;
  return !grid->cache || (fault && (!is_lasting(&point, fault) || g_atomic_int_get(&pool->stopping))) ||
         ws_cache_store(grid->cache, point.key, cells, error);
}

static void work(void *index, void *data) {
  Pool *pool = data;
  Outcome *outcome = g_new0(Outcome, 1);
  settle_point(pool, *(unsigned *)index, &outcome->error);
  g_async_queue_push(pool->finished, outcome);
}

static void free_outcome(void *outcome) {
  g_clear_error(&((Outcome *)outcome)->error);
  g_free(outcome);
}

static unsigned usable_cores(void) {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return (unsigned)CPU_COUNT(&allowed);
#endif
  return g_get_num_processors();
}

/* An allocation that fails ends the process, so under `ulimit -v` fewer jobs run at once. */
static unsigned jobs_that_fit(unsigned jobs) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur / JOB_BYTES > jobs)
    return jobs;
  return (unsigned)MAX(limit.rlim_cur / JOB_BYTES, 2) - 1;
}

gboolean ws_sweep_run_simulate(WsSweepRun *run, unsigned jobs, WsSweepWatcher watcher, GError **error) {
  g_autoptr(GAsyncQueue) finished = g_async_queue_new_full(free_outcome);
  Pool pool = {run, finished};
  unsigned total = run->open->len;
  unsigned most = jobs_that_fit(jobs ? jobs : usable_cores());
  GThreadPool *threads = g_thread_pool_new(work, &pool, (int)CLAMP(total, 1, most), TRUE, error);
  if (!threads)
    return FALSE;
  for (unsigned i = 0; i < total; i++)
    g_thread_pool_push(threads, &g_array_index(run->open, unsigned, i), NULL);
  gboolean going = TRUE;
  for (unsigned done = 0; going && done < total;) {
    g_autofree Outcome *outcome = g_async_queue_timeout_pop(finished, WS_SWEEP_TICK_MICROSECONDS);
    done += outcome != NULL;
    if (outcome && outcome->error) {
      g_propagate_error(error, outcome->error);
      going = FALSE;
    }
    going = going && watcher.tick(done, total, watcher.data, error);
  }
  g_atomic_int_set(&pool.stopping, TRUE);
  g_thread_pool_free(threads, TRUE, TRUE);
  if (going)
    g_array_set_size(run->open, 0);
  return going;
}

gboolean ws_sweep_run_check(const WsSweepRun *run, GError **error) {
  const char *fault = NULL;
  for (unsigned i = 0; i < run->grid->count; i++) {
    if (run->rows[i] && !*run->rows[i][WS_CELL_error])
      return TRUE;
    fault = fault || !run->rows[i] ? fault : run->rows[i][WS_CELL_error];
  }
  return ws_fail(error, WS_ERROR_INPUT, "every point failed; the first: %s", fault);
}
