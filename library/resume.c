#include "library/resume.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text_file.h"
#include "hardware/catalog.h"

#include <errno.h>
#include <glib/gstdio.h>

/* Still the running program after a rebuild has replaced its file. */
#define LINUX_SELF "/proc/self/exe"
#define RELEASED_VERSION "0.1.0"
#define RELEASED_CONFIGS "released-" RELEASED_VERSION ".tsv"
#define RELEASED_GPU_BYTES 3808

/* The columns of RELEASED_CONFIGS. */
enum { COLUMN_KEY, COLUMN_TYPE, COLUMN_OFFSET, COLUMN_DEFAULT };

char *ws_program_digest(GError **error) {
  g_autofree char *path = ws_shared_library_path();
  if (!path)
    path = g_file_test(LINUX_SELF, G_FILE_TEST_EXISTS) ? g_strdup(LINUX_SELF) : ws_executable_path();
  g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, FALSE, NULL) : NULL;
  g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
  if (bytes)
    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
  g_set_error(error, WS_ERROR, WS_ERROR_IO,
              "cannot read the program's own file, which tells versions of the model apart");
  return NULL;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
  return ws_hash_bytes(hash, text, text ? strlen(text) : 0);
}

static uint64_t hash_value(const WsConfigKey *key, const WsGpu *gpu) {
  g_autofree char *value = ws_config_get(key, gpu);
  return hash_text(hash_text(0, key->name), value);
}

/* Of the trace and the options, around the bytes that stand for the GPU. */
static uint64_t identify(const WsJob *job, const void *gpu, size_t bytes, const char *version) {
  g_autofree char *full_path = g_canonicalize_filename(job->trace, NULL);
  GStatBuf status;
  uint64_t size = g_stat(job->trace, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
  uint64_t hash = ws_hash_bytes(size << 3 | job->options.cache << 1 | job->options.sample, gpu, bytes);
  const char *texts[] = {version, full_path, job->selection.cubin, job->selection.name,
                         job->selection.numbers};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
    hash = hash_text(hash, texts[i]);
  return hash;
}

/* The names of the keys that the user's own files or flags set. */
static GHashTable *chosen_keys(const WsGpu *gpu, const WsGpuChoice *choice, const char *catalog,
                               GError **error) {
  WsGpu loaded;
  g_autoptr(GArray) origins = NULL;
  if (!ws_gpu_load_with(&loaded, gpu->registry, choice->name, &origins, error))
    return NULL;
  GHashTable *chosen = g_hash_table_new(g_str_hash, g_str_equal);
  g_autofree char *shipped = g_strconcat(catalog, G_DIR_SEPARATOR_S, NULL);
  for (guint i = 0; i < origins->len; i++) {
    const WsKeyOrigin *origin = &g_array_index(origins, WsKeyOrigin, i);
    if (origin->line && !g_str_has_prefix(origin->path, shipped))
      g_hash_table_add(chosen, (char *)ws_gpu_keys(gpu)->keys[i].name);
  }
  for (char *const *setting = choice->settings; setting && *setting; setting++) {
    g_autofree char *name = g_strstrip(g_strndup(*setting, strcspn(*setting, "=")));
    g_hash_table_add(chosen, (char *)ws_config_find(ws_gpu_keys(gpu), name, NULL)->name);
  }
  if (choice->clocked)
    g_hash_table_add(chosen, "sm.clock_mhz");
  return chosen;
}

/* Sums, so that the order of the keys does not matter. */
static WsJournalTitle title_of(const WsJob *job, GHashTable *chosen, const char *program) {
  const WsGpu *gpu = &job->gpu;
  uint64_t facts[] = {hash_text(0, gpu->name), gpu->gpu.arch, gpu->sm.count,
                      gpu->registry->digest ? hash_text(0, gpu->registry->digest) : 0},
           model = hash_text(0, program);
  WS_FOR_EACH_KEY(key, gpu) {
    facts[3] += g_hash_table_contains(chosen, key->name) ? hash_value(key, gpu) : 0;
    model += hash_value(key, gpu);
  }
  return (WsJournalTitle){WS_JOURNAL_VERSION, identify(job, facts, sizeof facts, NULL), model};
}

/* Sets a key's bytes as the released version would have, from the shipped config in `column`. */
static void set_released_key(void *bytes, char **cells, unsigned column, const WsGpu *gpu,
                             GHashTable *chosen) {
  static const char *const types[] = {
      [WS_CONFIG_COUNT] = "count", [WS_CONFIG_BYTES] = "bytes", [WS_CONFIG_REAL] = "real",
      [WS_CONFIG_FLAG] = "flag",   [WS_CONFIG_TEXT] = "text",   [WS_CONFIG_LIST] = "list"};
  unsigned count = g_strv_length(cells);
  if (count <= COLUMN_DEFAULT)
    return;
  WsConfigKey key = {cells[COLUMN_KEY], 0,
                     g_ascii_strtoull(cells[COLUMN_OFFSET], NULL, 10) % RELEASED_GPU_BYTES, -G_MAXDOUBLE,
                     G_MAXDOUBLE};
  while (key.type < WS_CONFIG_LIST && !g_str_equal(types[key.type], cells[COLUMN_TYPE]))
    key.type++;
  g_autofree char *own = g_hash_table_contains(chosen, key.name)
                             ? ws_config_get(ws_config_find(ws_gpu_keys(gpu), key.name, NULL), gpu)
                             : NULL;
  ws_config_set(&key, bytes, own ? own : cells[column < count && *cells[column] ? column : COLUMN_DEFAULT],
                NULL);
}

/* Version 1 hashed the config as it lay in memory. Any shipped config may be the one that it inherited from.
 */
static bool is_released_run(const WsJob *job, GHashTable *chosen, const char *catalog, uint64_t run) {
  g_autofree char *path = g_build_filename(catalog, RELEASED_CONFIGS, NULL),
                  *text = ws_read_text_file(path, NULL);
  const char *header = text ? strstr(text, "\nkey\t") : NULL;
  g_auto(GStrv) lines = g_strsplit(header ? header + 1 : "\n", "\n", -1);
  g_auto(GStrv) names = g_strsplit(lines[0], "\t", -1);
  for (unsigned column = COLUMN_DEFAULT; column < g_strv_length(names); column++) {
    g_autofree char *bytes = g_malloc0(RELEASED_GPU_BYTES + sizeof(WsConfigLIST));
    g_strlcpy(bytes, job->gpu.name, sizeof job->gpu.name);
    for (char **line = lines + 1; *line; line++) {
      g_auto(GStrv) cells = g_strsplit(*line, "\t", -1);
      set_released_key(bytes, cells, column, &job->gpu, chosen);
    }
    if (identify(job, bytes, RELEASED_GPU_BYTES, RELEASED_VERSION) == run)
      return true;
  }
  return false;
}

static WsJournal *start_afresh(const char *path, WsJournalTitle title, char **kept, GError **error) {
  g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)ws_kernel_result_free);
  WsJournalTitle old;
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !ws_journal_read(path, &old, rows, NULL) || !rows->len)
    return ws_journal_open(path, title, NULL, error);
  for (unsigned number = 1; !*kept || g_file_test(*kept, G_FILE_TEST_EXISTS); number++) {
    g_free(*kept);
    *kept = g_strdup_printf("%s.%u", path, number);
  }
  if (g_rename(path, *kept) != 0) {
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot keep the rows of %s as %s: %s", path, *kept,
                g_strerror(errno));
    return NULL;
  }
  WsJournal *journal = ws_journal_open(path, title, NULL, error);
  if (!journal)
    (void)g_rename(*kept, path);
  return journal;
}

static const WsLaunch *launch_at(const GPtrArray *kernels, guint index) {
  return &((const WsKernelResult *)kernels->pdata[index])->launch;
}

static bool continues_call(const GPtrArray *kernels, guint index) {
  return index > 0 && launch_at(kernels, index)->stands_for &&
         launch_at(kernels, index)->id == launch_at(kernels, index - 1)->id;
}

uint64_t ws_launches_done(const WsResult *earlier) {
  uint64_t launches = 0;
  for (guint i = 0; i < earlier->kernels->len; i++)
    launches += !continues_call(earlier->kernels, i);
  return launches;
}

WsJournal *ws_job_open_results(const WsJob *job, const WsGpuChoice *choice, const char *path,
                               WsResult *earlier, char **kept, GError **error) {
  g_autofree char *catalog = ws_catalog_folder(error), *program = catalog ? ws_program_digest(error) : NULL;
  g_autoptr(GHashTable) chosen = program ? chosen_keys(&job->gpu, choice, catalog, error) : NULL;
  if (!chosen)
    return NULL;
  WsJournalTitle title = title_of(job, chosen, program), old = title;
  if (!earlier)
    return start_afresh(path, title, kept, error);
  if (g_file_test(path, G_FILE_TEST_EXISTS) && !ws_journal_read(path, &old, earlier->kernels, error))
    return NULL;
  if (old.version == 1 ? !is_released_run(job, chosen, catalog, old.run) : old.run != title.run) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                "%s:1: these are not results of this trace with this GPU and these options; leave out "
                "--resume to start afresh",
                path);
    return NULL;
  }
  /* A library call may have had more kernels to come. */
  GPtrArray *rows = earlier->kernels;
  for (bool more = rows->len && launch_at(rows, rows->len - 1)->stands_for; more;) {
    more = continues_call(rows, rows->len - 1);
    g_ptr_array_remove_index(rows, rows->len - 1);
  }
  guint count = rows->len;
  for (guint i = 0; i < count; i++)
    ws_result_count_kernel(earlier, earlier->kernels->pdata[i]);
  if (count)
    ws_warn(earlier->warnings,
            "Resumed after %u kernels, whose warnings are not repeated; the next one started on an idle GPU "
            "with empty caches.",
            count);
  if (count && old.model != title.model) {
    ws_warn(earlier->warnings,
            "%s has rows from another build of warpsim, or from other shipped config values, so this result "
            "mixes two models; leave out --resume to simulate every kernel with this one.",
            path);
    title.model = WS_JOURNAL_MIXED;
  }
  return ws_journal_open(path, title, earlier->kernels, error);
}
