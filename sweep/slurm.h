/* Runs a sweep's open points as a Slurm job array. Each task runs the same command line on its share of the
 * points, and the results come back through the cache, which the nodes must share. */
#pragma once

#include "sweep/runner.h"

#include <stdio.h>

typedef struct {
  char **command;           /* the program, "sweep" and its arguments */
  char **sbatch_options;    /* each may hold several words; may be NULL */
  unsigned points_per_task; /* 0 to choose */
  gboolean dry_run;         /* only print what would be submitted */
  gboolean detach;          /* do not wait for the job */
} WsSlurmOptions;

/* Notes go to `log`, and the dry run to `out`. If the watcher stops the wait, the job is cancelled. */
gboolean ws_sweep_run_on_slurm(WsSweepRun *run, const WsSlurmOptions *options, WsSweepWatcher watcher,
                               FILE *out, FILE *log, GError **error);
