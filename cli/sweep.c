/* warpsim sweep: runs traces and GEMMs over GPUs and config values. */
#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "hardware/catalog.h"
#include "report/format.h"
#include "report/page.h"
#include "sweep/cache.h"
#include "sweep/flat.h"
#include "sweep/search.h"
#include "sweep/slurm.h"
#include "sweep/table.h"

#include <glib-unix.h>

#define MAX_JOBS 4096

static const char help[] =
    "VALUES are a list with ranges in it: 32MiB,64MiB  2:5  0:100:25  1MiB:64MiB:x2  0.5x,2x (of the GPU's "
    "own)\n"
    "A KEY is a config key, an option of `warpsim gemm` (m, type, tile, stages...), clock or power_mode.\n"
    "KEY+KEY=VALUES gives several keys the same value.\n\n"
    "  warpsim sweep --gpu h100,b200 --gemm '4096x4096x4096 type=bf16' --vary l2.size=32MiB,64MiB -o l2.csv\n"
    "  warpsim sweep --gpu h100 app.wst --sensitivity\n";

typedef struct {
  WsSweep *sweep;
  GPtrArray *additions; /* flags and their values in turns, as their order matters */
  char *cache_dir, *output, *format, *columns, *html;
  char **plugins;
  char *found; /* by a search */
  gboolean no_cache, slurm, collect, interrupted;
  int jobs, task, points_per_task;
  WsSlurmOptions cluster;
  WsProgressBar bar;
} SweepCommand;

static void command_clear(SweepCommand *command) {
  ws_progress_bar_clear(&command->bar);
  ws_sweep_free(command->sweep);
  g_ptr_array_unref(command->additions);
  g_free(command->cache_dir);
  g_free(command->output);
  g_free(command->format);
  g_free(command->columns);
  g_free(command->html);
  g_strfreev(command->plugins);
  g_free(command->found);
  g_strfreev(command->cluster.command);
  g_strfreev(command->cluster.sbatch_options);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SweepCommand, command_clear)

static gboolean note_flag(const char *flag, const char *value, void *command, GError **error G_GNUC_UNUSED) {
  g_ptr_array_add(((SweepCommand *)command)->additions, g_strdup(flag));
  g_ptr_array_add(((SweepCommand *)command)->additions, g_strdup(value));
  return TRUE;
}

static gboolean parse(SweepCommand *command, int *argc, char ***argv, GError **error) {
  WsSweep *sweep = command->sweep;
#define ORDERED(name, text, value) \
  { name, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, note_flag, text, value }
#define SWITCH(name, field, text) \
  { name, 0, 0, G_OPTION_ARG_NONE, &(field), text, NULL }
  const GOptionEntry entries[] = {
      ORDERED("gpu", "Names or config files, with commas between them", "GPUS"),
      ORDERED("gemm", "A workload: the flags of `warpsim gemm`, or '512x512x64 type=s8'", "GEMM"),
      ORDERED("vary", "An axis of the grid", "KEY=VALUES"),
      ORDERED("with", "Values that move together with the last --vary", "KEY=VALUES"),
      ORDERED("set", "The same at every point", "KEY=VALUE"),
      ORDERED("cache", "keep, cold or warm, as for run and gemm", "MODE"),
      {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &command->plugins,
       "Load mechanisms from a shared object (repeatable)", "FILE"},
      {"search", 0, 0, G_OPTION_ARG_INT, &sweep->search,
       "Look for the fastest design, in at most N points of the grid", "N"},
      {"max-area", 0, 0, G_OPTION_ARG_DOUBLE, &sweep->max_area, "For --search: the most area_mm2", "MM2"},
      {"max-power", 0, 0, G_OPTION_ARG_DOUBLE, &sweep->max_power,
       "For --search: the most power_w on any workload", "W"},
      SWITCH("sustained", sweep->sustained, "Run traces at the clock that the power limit allows in a loop"),
      SWITCH("sensitivity", sweep->sensitivity, "Double each resource in turn, and rank them"),
      SWITCH("tune", sweep->tune, "Tune each GEMM again at each point"),
      SWITCH("thorough", sweep->thorough, "Sample GEMMs as `gemm` does, not as `gemm --quick`"),
      SWITCH("sample", sweep->sample, "Sample traces, as `run --sample`"),
      SWITCH("exact", sweep->exact, "Sample nothing"),
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &command->output, "Where the table goes", "FILE"},
      {"format", 0, 0, G_OPTION_ARG_FILENAME, &command->format,
       "csv, jsonl or text; by default, as FILE ends", "FORMAT"},
      {"columns", 0, 0, G_OPTION_ARG_FILENAME, &command->columns,
       "Only these, which may be any counters; as aligned text unless a file or format is named", "A,B"},
      {"html", 0, 0, G_OPTION_ARG_FILENAME, &command->html, "Also write a page of curves and heat maps",
       "FILE"},
      {"jobs", 'j', 0, G_OPTION_ARG_INT, &command->jobs, "Points at once; by default one for each core", "N"},
      {"cache-dir", 0, 0, G_OPTION_ARG_FILENAME, &command->cache_dir, "Where results are kept", "FOLDER"},
      SWITCH("no-cache", command->no_cache, "Neither read nor keep results"),
      SWITCH("dry-run", command->cluster.dry_run, "Count the points; with --slurm, also print the job"),
      SWITCH("slurm", command->slurm, "Run as a Slurm job array, and wait for it"),
      {"sbatch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &command->cluster.sbatch_options,
       "Options for sbatch, as in --sbatch='-p short -c 8'", "OPTIONS"},
      {"points-per-task", 0, 0, G_OPTION_ARG_INT, &command->points_per_task, "For --slurm", "N"},
      SWITCH("detach", command->cluster.detach, "With --slurm: submit, and do not wait"),
      SWITCH("collect", command->collect, "Write the table from the cache, and simulate nothing"),
      {"task", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &command->task},
      {NULL}};
  g_autoptr(GOptionContext) context = g_option_context_new("[SWEEP.cfg] [TRACE...] - explore a design space");
  g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, command, NULL));
  g_option_context_add_main_entries(context, entries, NULL);
  g_option_context_set_description(context, help);
  return ws_parse_flags(context, argc, argv, error);
}

static gboolean add_flag(WsSweep *sweep, const char *flag, const char *value, GError **error) {
  if (g_str_equal(flag, "--gemm"))
    return ws_sweep_add_gemm(sweep, value, error) != NULL;
  if (g_str_equal(flag, "--cache"))
    return ws_sweep_set_cache_mode(sweep, value, error);
  if (!g_str_equal(flag, "--gpu"))
    return ws_sweep_add_knobs(sweep,
                              g_str_equal(flag, "--set")    ? WS_SWEEP_SET
                              : g_str_equal(flag, "--vary") ? WS_SWEEP_VARY
                                                            : WS_SWEEP_WITH,
                              value, error);
  g_auto(GStrv) names = g_strsplit(value, ",", -1);
  for (char **name = names; *name; name++)
    g_ptr_array_add(sweep->gpus, g_strdup(g_strstrip(*name)));
  return TRUE;
}

static gboolean describe_sweep(SweepCommand *command, int argc, char **argv, GError **error) {
  for (char **path = command->plugins; path && *path; path++)
    if (!ws_sweep_add_plugin(command->sweep, *path, error))
      return FALSE;
  for (int i = 1; i < argc; i++) {
    if (g_str_equal(argv[i], "--"))
      continue;
    if (!g_regex_match_simple("\\.(cfg|conf|sweep)$", argv[i], G_REGEX_CASELESS | G_REGEX_RAW, 0))
      ws_sweep_add_trace(command->sweep, argv[i]);
    else if (!ws_sweep_read(command->sweep, argv[i], error))
      return FALSE;
  }
  for (unsigned i = 0; i < command->additions->len; i += 2)
    if (!add_flag(command->sweep, command->additions->pdata[i], command->additions->pdata[i + 1], error))
      return FALSE;
  /* A name that is no counter's is another column's, or is refused with the table. */
  g_auto(GStrv) columns = g_strsplit(command->columns ? command->columns : "", ",", -1);
  for (char **name = columns; *name; name++)
    ws_sweep_add_counter(command->sweep, g_strstrip(*name));
  return ws_sweep_finish(command->sweep, error);
}

static gboolean check_flags(SweepCommand *command, GError **error) {
  if (command->jobs < 0 || command->jobs > MAX_JOBS)
    return ws_fail(error, WS_ERROR_USAGE, "--jobs takes 1 to %d", MAX_JOBS);
  if (command->points_per_task < 0 || command->points_per_task > WS_SWEEP_MAX_POINTS)
    return ws_fail(error, WS_ERROR_USAGE, "--points-per-task takes 1 to %d", WS_SWEEP_MAX_POINTS);
  if (command->format && !g_strv_contains((const char *[]){"csv", "jsonl", "text", NULL}, command->format))
    return ws_fail(error, WS_ERROR_USAGE, "--format takes csv, jsonl or text, not '%.40s'", command->format);
  if (command->no_cache && (command->slurm || command->collect))
    return ws_fail(error, WS_ERROR_USAGE,
                   "--slurm and --collect get their results from the cache; drop --no-cache");
  if (command->sweep->search && (command->slurm || command->collect || command->cluster.dry_run))
    return ws_fail(
        error, WS_ERROR_USAGE,
        "--search chooses its points as it goes, so it cannot be used with --slurm, --collect or --dry-run");
  if (!command->slurm &&
      (command->cluster.sbatch_options || command->cluster.detach || command->points_per_task))
    return ws_fail(error, WS_ERROR_USAGE, "--sbatch, --points-per-task and --detach go with --slurm");
  command->cluster.points_per_task = (unsigned)command->points_per_task;
  g_autofree char *folder = command->cache_dir ? command->cache_dir : ws_cache_default_folder();
  command->cache_dir = command->no_cache ? NULL : g_canonicalize_filename(folder, NULL);
  return TRUE;
}

static gboolean on_signal(void *command) {
  ((SweepCommand *)command)->interrupted = TRUE;
  return G_SOURCE_CONTINUE;
}

static gboolean on_tick(unsigned done, unsigned total, void *data, GError **error) {
  SweepCommand *command = data;
  ws_progress_bar_count(&command->bar, done, total);
  g_main_context_iteration(NULL, FALSE);
  if (command->interrupted)
    ws_progress_bar_clear(&command->bar);
  return !command->interrupted ||
         ws_fail(error, WS_ERROR_INTERRUPTED, "interrupted after %u of %u points%s", done, total,
                 command->cache_dir ? "; the same command goes on from there" : "");
}

static gboolean fill_rows(SweepCommand *command, WsSweepRun *run, GError **error) {
  WsSweepWatcher watcher = {on_tick, command};
  if (command->collect) {
    ws_sweep_run_give_up(run, "not simulated yet");
    return TRUE;
  }
  guint handler = g_unix_signal_add(SIGINT, on_signal, command);
  gboolean done = FALSE;
  if (command->sweep->search)
    done = (command->found = ws_sweep_search(run, (unsigned)command->jobs, watcher, error)) != NULL;
  else if (command->slurm && command->task < 0)
    done = ws_sweep_run_on_slurm(run, &command->cluster, watcher, stdout, stderr, error);
  else
    done = ws_sweep_run_simulate(run, (unsigned)command->jobs, watcher, error);
  g_source_remove(handler);
  ws_progress_bar_clear(&command->bar);
  return done;
}

static void write_table(const SweepCommand *command, FILE *out, const GPtrArray *table) {
  const char *kind = command->format ? command->format : command->output ? command->output : "";
  if (g_str_has_suffix(kind, "jsonl") || g_str_has_suffix(kind, "json"))
    ws_write_table_json_lines(out, table);
  else if (g_str_equal(kind, "text") || (!*kind && command->columns))
    ws_write_table_aligned(out, table);
  else if (!*kind && command->sweep->sensitivity)
    ws_write_table_ranking(out, table);
  else
    ws_write_table_csv(out, table);
}

static gboolean summarise(const WsSweepRun *run, GError **error) {
  unsigned points = 0, failed = 0;
  const char *fault = NULL;
  for (unsigned i = 0; i < run->grid->count; i++) {
    points += run->rows[i] != NULL;
    if (run->rows[i] && *run->rows[i][WS_CELL_error] && !failed++)
      fault = run->rows[i][WS_CELL_error];
  }
  if (!ws_sweep_run_check(run, error))
    return FALSE;
  (void)fflush(stdout);
  fprintf(stderr, "%u points: %u from the cache, %u failed%s%s\n", points, run->cached, failed,
          fault ? "; the first: " : "", fault ? fault : "");
  return TRUE;
}

static gboolean run_and_write(SweepCommand *command, WsSweepRun *run, GError **error) {
  g_autoptr(GPtrArray) head = ws_sweep_table_head(run);
  if (command->columns && !ws_table_select(head, command->columns, error))
    return FALSE;
  /* Opened first, so that a path that cannot be written costs no time. */
  g_autoptr(WsOutputFile) file = ws_output_file_new(command->output ? command->output : "-", error);
  g_autoptr(WsOutputFile) page = file && command->html ? ws_output_file_new(command->html, error) : NULL;
  if (!file || (command->html && !page) || !fill_rows(command, run, error))
    return FALSE;
  g_autoptr(WsWarnings) flat = ws_warnings_new();
  ws_note_flat_axes(run, flat);
  g_autoptr(GPtrArray) table = ws_sweep_table(run);
  if (page)
    ws_page_of_table(ws_output_file_stream(page), table);
  if (command->columns && !ws_table_select(table, command->columns, error))
    return FALSE;
  write_table(command, ws_output_file_stream(file), table);
  if (!ws_output_file_commit(file, error) || (page && !ws_output_file_commit(page, error)) ||
      !summarise(run, error))
    return FALSE;
  ws_print_warnings(stderr, flat);
  if (command->found)
    ws_print_line(stderr, command->found);
  return TRUE;
}

static gboolean protect_inputs(const SweepCommand *command, const WsGrid *grid, int argc, char **argv,
                               GError **error) {
  g_autoptr(GPtrArray) inputs = g_ptr_array_new();
  g_ptr_array_extend(inputs, grid->files, NULL, NULL);
  g_ptr_array_extend(inputs, command->sweep->gpus, NULL, NULL);
  g_ptr_array_extend(inputs, command->sweep->plugins, NULL, NULL);
  for (int i = 1; i < argc; i++)
    g_ptr_array_add(inputs, argv[i]);
  return ws_check_outputs((const char *[]){command->output, command->html}, 2, inputs, error);
}

/* What a Slurm task runs: this very program, with these arguments. */
static GStrv own_command(int argc, char **argv) {
  GStrv words = g_new0(char *, (gsize)argc + 2);
  char *program = ws_executable_path();
  words[0] = program ? program : g_strdup("warpsim");
  for (int i = 0; i < argc; i++)
    words[i + 1] = g_strdup(argv[i]);
  return words;
}

gboolean ws_sweep_main(int argc, char **argv, GError **error) {
  g_auto(SweepCommand) command = {.sweep = ws_sweep_new(),
                                  .additions = g_ptr_array_new_with_free_func(g_free),
                                  .task = -1,
                                  .cluster.command = own_command(argc, argv)};
  if (!parse(&command, &argc, &argv, error) || !check_flags(&command, error) ||
      !describe_sweep(&command, argc, argv, error))
    return FALSE;
  g_autoptr(WsGrid) grid = ws_grid_new(command.sweep, command.cache_dir, error);
  if (!grid)
    return FALSE;
  if (!protect_inputs(&command, grid, argc, argv, error))
    return FALSE;
  bool is_task = command.task >= 0;
  unsigned share = is_task ? command.cluster.points_per_task : grid->count;
  g_autoptr(WsSweepRun) run =
      ws_sweep_run_new(grid, is_task ? (unsigned)command.task * share : 0, command.sweep->search ? 0 : share);
  if (command.cluster.dry_run || (command.cluster.detach && !is_task))
    fprintf(stderr, "%u points to simulate, %u in the cache\n", run->open->len, run->cached);
  if (command.cluster.dry_run && !command.slurm)
    return TRUE;
  if (is_task || command.cluster.dry_run || command.cluster.detach)
    return fill_rows(&command, run, error);
  return run_and_write(&command, run, error);
}
