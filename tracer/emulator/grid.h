/* Shares a launch's clusters out to host threads, in batches of neighbours. The batches, and the recorder
 * that each writes to, do not depend on the number of threads, so neither does the trace. */
#pragma once

#include "tracer/emulator/machine.h"

/* Resident clusters that may wait for each other, or that race for work, advance together in one batch. */
static inline bool ws_runs_side_by_side(const WsEmuProgram *program) {
  return program->polls_global_memory || program->claims_work;
}

/* Runs the launch that `run` describes. It gets the totals, the warnings and any error. Returns how many CTAs
 * are in `run->recorder`: all or, with `sample`, some. */
uint64_t ws_grid_run(WsEmuRun *run, bool sample);

/* The batch's next cluster, or NULL. */
WsEmuCluster *ws_grid_start_cluster(WsEmuRun *run);
/* Cluster launch control: takes the next cluster that has not started, if there is one. */
bool ws_grid_claim(WsEmuRun *run, uint64_t *id);
/* Called now and then from a long batch. False if an earlier batch has failed. */
bool ws_grid_continues(WsEmuRun *run);
/* Returns when all earlier batches have ended. */
void ws_grid_wait(WsEmuRun *run);

/* Before anything whose effect depends on the order of CTAs. */
static inline void ws_keep_order(WsEmuRun *run) {
  if (!run->is_first)
    ws_grid_wait(run);
}
