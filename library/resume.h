/* The results file of a job, and whether the rows that it has are that job's. */
#pragma once

#include "library/job.h"
#include "report/journal.h"

/* A GPU as the user named it. The job's own is what this version makes of that. */
typedef struct {
  const char *name;
  char *const *settings; /* KEY=VALUE; may be NULL */
  bool clocked;          /* --clock was given */
} WsGpuChoice;

/* With `earlier`, the file's rows go into its `kernels` and totals, and what the user should know of them
 * into its warnings. Without, a file that has rows is first moved aside, and `kept` gets its new name. */
WsJournal *ws_job_open_results(const WsJob *job, const WsGpuChoice *choice, const char *path,
                               WsResult *earlier, char **kept, GError **error);

/* A digest of the running program's own file. The caller frees it. */
char *ws_program_digest(GError **error);
/* How many of the workload's launches to skip. A library call is one, however many kernels it became. */
uint64_t ws_launches_done(const WsResult *earlier);
