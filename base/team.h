/* Threads that run many short rounds of independent tasks. A task tends to stay on one thread from round to
 * round, so its state stays in that core's cache; an idle thread takes over the tasks of a slow one. */
#pragma once

#include <stddef.h>

typedef struct WsTeam WsTeam;

typedef struct {
  /* `thread` is below the team's size; the caller of ws_team_run() is 0. */
  void (*run)(void *data, unsigned task, unsigned thread);
  void *data;
  unsigned tasks;
} WsJob;

/* `size` counts the calling thread. Copies `jobs`. */
WsTeam *ws_team_new(unsigned size, const WsJob *jobs, unsigned job_count);
void ws_team_free(WsTeam *team);
/* Runs every task of a job once and returns when all are done. */
void ws_team_run(WsTeam *team, unsigned job);
