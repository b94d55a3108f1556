#include "sweep/slurm.h"

#include "base/error.h"
#include "base/output_file.h"
#include "sweep/cache.h"

#define DEFAULT_POINTS_PER_TASK 20
#define MAX_TASKS 1000 /* Slurm's default MaxArraySize is one more */
/* Questions to the controller get rarer as the job goes on. */
#define FIRST_POLL_TICKS 5
#define LAST_POLL_TICKS 150
/* A file server may show a task's last results a little after the task has ended. */
#define POLLS_AFTER_THE_END 2

static void append_quoted(GString *text, char *const *words) {
  for (; *words; words++) {
    g_autofree char *quoted = g_shell_quote(*words);
    g_string_append_printf(text, " %s", quoted);
  }
}

static char *make_script(const WsSweepRun *run, char **command, unsigned per_task) {
  g_autofree char *folder = g_get_current_dir(), *size = g_strdup_printf("%u", per_task);
  GString *script = g_string_new("#!/bin/sh\ncd");
  append_quoted(script, (char *[]){folder, NULL});
  g_string_append(script, " || exit 1\nexec");
  /* Ours go first: after a "--" they would not be flags, and each task would submit the sweep again. */
  append_quoted(script, (char *[]){command[0], command[1], "--cache-dir", (char *)run->grid->cache,
                                   "--points-per-task", size, NULL});
  g_string_append(script, " --jobs \"${SLURM_CPUS_PER_TASK:-1}\" --task \"$SLURM_ARRAY_TASK_ID\"");
  append_quoted(script, command + 2);
  g_string_append_c(script, '\n');
  return g_string_free(script, FALSE);
}

/* Only the tasks that have an open point: "--array=0-3,7". */
static char *array_option(const GArray *open, unsigned per_task) {
  GString *option = g_string_new("--array=");
  for (unsigned i = 0; i < open->len;) {
    unsigned first = g_array_index(open, unsigned, i) / per_task, last = first;
    g_string_append_printf(option, "%s%u", i ? "," : "", first);
    for (; i < open->len && g_array_index(open, unsigned, i) / per_task <= last + 1; i++)
      last = g_array_index(open, unsigned, i) / per_task;
    if (last > first)
      g_string_append_printf(option, "-%u", last);
  }
  return g_string_free(option, FALSE);
}

/* The user's options come after ours, and so override them. */
static GStrv sbatch_command(const WsSweepRun *run, char **extra, unsigned per_task, const char *logs,
                            const char *script, GError **error) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  /* In the name of a log, Slurm replaces what follows a percent sign. */
  g_autoptr(GString) folder = g_string_new(logs);
  g_string_replace(folder, "%", "%%", 0);
  g_autofree char *array = array_option(run->open, per_task),
                  *output = g_strconcat("--output=", folder->str, "/%A_%a.log", NULL);
  const char *ours[] = {"sbatch", "--parsable", "--job-name=warpsim-sweep", array, output};
  for (size_t i = 0; i < G_N_ELEMENTS(ours); i++)
    g_strv_builder_add(words, ours[i]);
  for (; extra && *extra; extra++) {
    g_auto(GStrv) split = NULL;
    if (!g_shell_parse_argv(*extra, NULL, &split, error))
      return NULL;
    for (char **word = split; *word; word++)
      g_strv_builder_add(words, *word);
  }
  g_strv_builder_add(words, script);
  return g_strv_builder_end(words);
}

/* Returns what the command printed. */
static char *ask(char **command, GError **error) {
  g_autofree char *output = NULL, *complaint = NULL;
  g_autoptr(GError) fault = NULL;
  int status = 0;
  if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, &complaint, &status,
                    &fault))
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot run %s (%s); --slurm needs Slurm's commands on PATH",
                command[0], fault->message);
  else if (status != 0)
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "%s failed: %s", command[0], g_strstrip(complaint));
  else
    return g_strdup(g_strstrip(output));
  return NULL;
}

/* A job, and the option that names its cluster, or NULL for the local one. */
typedef struct {
  char *number, *cluster;
} SlurmJob;

/* A controller that does not answer has not said that the job is over. */
static bool has_ended(SlurmJob job) {
  g_autoptr(GError) fault = NULL;
  g_autofree char *tasks =
      ask((char *[]){"squeue", "--noheader", "--format=%i", "--jobs", job.number, job.cluster, NULL}, &fault);
  /* With a cluster, a line that names it comes first. */
  return tasks ? !g_regex_match_simple("^\\s*\\d", tasks, G_REGEX_MULTILINE | G_REGEX_RAW, 0)
               : strstr(fault->message, "Invalid job id") || g_str_has_prefix(fault->message, "cannot run");
}

static gboolean await_job(WsSweepRun *run, SlurmJob job, WsSweepWatcher watcher, GError **error) {
  unsigned total = run->open->len, cached = run->cached, ended = 0;
  for (unsigned pause = FIRST_POLL_TICKS; run->open->len && ended < POLLS_AFTER_THE_END;
       pause = MIN(pause + 1, LAST_POLL_TICKS)) {
    for (unsigned tick = 0; tick < pause; tick++) {
      g_usleep(WS_SWEEP_TICK_MICROSECONDS);
      if (!watcher.tick(total - run->open->len, total, watcher.data, error)) {
        g_free(ask((char *[]){"scancel", job.number, job.cluster, NULL}, NULL));
        return FALSE;
      }
    }
    ended += has_ended(job);
    ws_sweep_run_collect(run);
  }
  run->cached = cached;
  return TRUE;
}

gboolean ws_sweep_run_on_slurm(WsSweepRun *run, const WsSlurmOptions *options, WsSweepWatcher watcher,
                               FILE *out, FILE *log, GError **error) {
  if (!run->open->len)
    return TRUE;
  unsigned per_task = options->points_per_task
                          ? options->points_per_task
                          : MAX(DEFAULT_POINTS_PER_TASK, (run->grid->count + MAX_TASKS - 1) / MAX_TASKS);
  g_autofree char *script = make_script(run, options->command, per_task);
  g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, script, -1);
  g_autofree char *logs = g_build_filename(run->grid->cache, "slurm", NULL),
                  *path = g_strdup_printf("%s/%.16s.sh", logs, name);
  g_auto(GStrv) sbatch = sbatch_command(run, options->sbatch_options, per_task, logs, path, error);
  if (!sbatch)
    return FALSE;
  if (options->dry_run) {
    g_autoptr(GString) line = g_string_new(NULL);
    append_quoted(line, sbatch);
    fprintf(out, "%s# This script would be submitted with:\n#%s\n", script,
            g_strdelimit(line->str, "\n", ' '));
    return TRUE;
  }
  if (!ws_cache_make_folder(logs, error))
    return FALSE;
  g_autofree char *job = ws_write_file(path, script, strlen(script), error) ? ask(sbatch, error) : NULL;
  if (!job)
    return FALSE;
  /* With -M, sbatch prints "JOB;CLUSTER". */
  const char *name_of_cluster = strchr(job, ';');
  g_autofree char *cluster = name_of_cluster ? g_strconcat("--clusters=", name_of_cluster + 1, NULL) : NULL;
  job[strspn(job, "0123456789")] = '\0';
  if (!*job)
    return ws_fail(error, WS_ERROR_IO, "sbatch gave no job number");
  fprintf(log, "Submitted %u points as Slurm job %s; its logs go to %s\n", run->open->len, job, logs);
  if (options->detach)
    return TRUE;
  if (!await_job(run, (SlurmJob){job, cluster}, watcher, error))
    return FALSE;
  g_autofree char *reason = g_strdup_printf(
      "Slurm job %s ended without this result; see %s/%s_*.log, and check that the nodes share that folder",
      job, logs, job);
  ws_sweep_run_give_up(run, reason);
  return TRUE;
}
