/* Fills in a sweep's rows: from the cache, and by simulating on this machine's cores. */
#pragma once

#include "sweep/measure.h"

/* Takes over `cells`, which may be NULL, and returns them in one block for g_free(). A sweep holds all its
 * rows, whose short cells would take three times the memory apart. */
char **ws_pack_row(GStrv cells);

typedef struct {
  const WsGrid *grid;
  char ***rows;    /* packed, by point; NULL while it is open, and where the grid has no point */
  GArray *open;    /* the numbers of the points that have no row yet */
  unsigned cached; /* rows that were in the cache at the start */
} WsSweepRun;

#define WS_SWEEP_TICK_MICROSECONDS 100000

/* Called at least that often, on the calling thread. Returning FALSE, with `error` set, stops the work. */
typedef struct {
  gboolean (*tick)(unsigned done, unsigned total, void *data, GError **error);
  void *data;
} WsSweepWatcher;

/* Covers `count` points from `first` on, and starts with what the cache has. */
WsSweepRun *ws_sweep_run_new(const WsGrid *grid, unsigned first, unsigned count);
void ws_sweep_run_free(WsSweepRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsSweepRun, ws_sweep_run_free)

/* Looks in the cache again for the open points. */
void ws_sweep_run_collect(WsSweepRun *run);
/* `jobs` is 0 for every core that the process may use. */
gboolean ws_sweep_run_simulate(WsSweepRun *run, unsigned jobs, WsSweepWatcher watcher, GError **error);
/* A sweep fails as a whole only if no point of it works. */
gboolean ws_sweep_run_check(const WsSweepRun *run, GError **error);
/* Closes the open points as errors. */
void ws_sweep_run_give_up(WsSweepRun *run, const char *reason);
