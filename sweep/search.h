/* Looks for the best design of a grid in a few of its points. A design is a GPU with a value on each axis,
 * and the best has the least geometric mean of the workloads' times within the limits on area and power. */
#pragma once

#include "sweep/runner.h"

/* Fills in the rows of the points that it tries; `run` starts with none open. Which those are does not depend
 * on `jobs` or on the cache. Returns a sentence on the best design, which the caller frees. */
char *ws_sweep_search(WsSweepRun *run, unsigned jobs, WsSweepWatcher watcher, GError **error);
