#include "report/journal.h"

#include "base/error.h"
#include "base/line_reader.h"
#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define TITLE "# warpsim results, version %u, run %016" PRIx64 ", model %016" PRIx64
#define TITLE_PATTERN \
  "^# warpsim results, version ([12]), run ([[:xdigit:]]{16})(?:, model ([[:xdigit:]]{16}))?$"
#define HEADER_START "name\toccupancy_limit\t"
#define ROW_END "."

struct WsJournal {
  char *path;
  int descriptor;
  off_t size;
};

typedef struct {
  const char *name;
  size_t offset, size; /* a size of 0 is for text */
} Column;

#define COLUMN(name, member) {name, offsetof(WsKernelResult, member), sizeof((WsKernelResult *)0)->member},
#define DIM3_COLUMNS(dim) \
  COLUMN(#dim "_x", launch.dim.x) COLUMN(#dim "_y", launch.dim.y) COLUMN(#dim "_z", launch.dim.z)
#define COUNTER_COLUMN(name, help) COLUMN(#name, counters.name)
#define UNIT_COLUMN(name, scope, help) COLUMN("busy_ticks_" #name, counters.busy_ticks[WS_UNIT_##name])
#define STALL_COLUMNS(name, help) \
  COLUMN("warp_cycles_" #name, counters.warp_stalls[WS_STALL_##name]) \
  COLUMN("issue_slots_" #name, counters.slot_stalls[WS_STALL_##name])

#define ITEM_COLUMN(array, i) COLUMN(#array "_" #i, counters.array[0##i])
#define EIGHT_COLUMNS(array, i) \
  ITEM_COLUMN(array, i##0) \
  ITEM_COLUMN(array, i##1) \
  ITEM_COLUMN(array, i##2) \
  ITEM_COLUMN(array, i##3) \
  ITEM_COLUMN(array, i##4) ITEM_COLUMN(array, i##5) ITEM_COLUMN(array, i##6) ITEM_COLUMN(array, i##7)
G_STATIC_ASSERT(WS_LATENCY_BINS == 48 && WS_MAX_MECHANISM_COUNTERS == 16);

// clang-format off
static const Column columns[] = {
  COLUMN("launch", launch.id) COLUMN("start_cycle", start_cycle) COLUMN("cycles", cycles)
  COLUMN("launch_cycles", launch_cycles) COLUMN("active_cycles", active_cycles) COLUMN("sampled", sampled)
  COLUMN("stream", launch.stream) COLUMN("arch", launch.arch)
  DIM3_COLUMNS(grid) DIM3_COLUMNS(block) DIM3_COLUMNS(cluster)
  COLUMN("registers", launch.registers) COLUMN("shared_bytes", launch.shared_bytes)
  COLUMN("ctas_per_sm", occupancy.ctas) COLUMN("cta_warps", occupancy.warps)
  COLUMN("cta_registers", occupancy.registers) COLUMN("cta_shared_bytes", occupancy.shared_bytes)
  COLUMN("carveout_bytes", occupancy.carveout_bytes)
  WS_COUNTERS(COUNTER_COLUMN) WS_UNITS(UNIT_COLUMN) WS_STALLS(STALL_COLUMNS)
  COLUMN("sampling_error_cycles", error_cycles)
  /* Their items are numbered in octal. */
  EIGHT_COLUMNS(load_latencies, 0) EIGHT_COLUMNS(load_latencies, 1) EIGHT_COLUMNS(load_latencies, 2)
  EIGHT_COLUMNS(load_latencies, 3) EIGHT_COLUMNS(load_latencies, 4) EIGHT_COLUMNS(load_latencies, 5)
  EIGHT_COLUMNS(mechanisms, 0) EIGHT_COLUMNS(mechanisms, 1)
  {"range", offsetof(WsKernelResult, launch.range)}, {"stands_for", offsetof(WsKernelResult, launch.stands_for)},
};
// clang-format on

/* The name and the occupancy limit come first, and a mark that shows the row to be whole comes last. */
enum { FIRST_NUMBER = 2, MAX_FIELDS = 4096 };

/* With its first character in octal if need be, no text is blank, a comment or a spreadsheet formula. */
static void append_text(GString *row, const char *text) {
  if (!g_ascii_isalnum(*text) && *text != '_')
    g_string_append_printf(row, "\\%03o", *text ? (unsigned char)*text++ : 0);
  g_autofree char *escaped = g_strescape(text, NULL);
  g_string_append(row, escaped);
}

static void append_row(GString *text, const WsKernelResult *kernel) {
  append_text(text, kernel->launch.name);
  g_string_append_printf(text, "\t%s", kernel->occupancy.limit ? kernel->occupancy.limit : "");
  for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
    const void *member = (const char *)kernel + columns[i].offset;
    uint64_t value = 0;
    memcpy(&value, member, columns[i].size);
    g_string_append_c(text, '\t');
    if (columns[i].size)
      g_string_append_printf(text, "%" PRIu64, value);
    else if (*(const char *const *)member)
      append_text(text, *(const char *const *)member);
  }
  g_string_append(text, "\t" ROW_END "\n");
}

/* Our Column for each of the file's numbers, or NULL for one that this version lacks. They go by name, so
 * that a file outlives the addition of a counter. */
static GPtrArray *match_columns(const char *header) {
  g_auto(GStrv) names = g_strsplit(header, "\t", MAX_FIELDS);
  GPtrArray *matched = g_ptr_array_new();
  for (char **name = names + FIRST_NUMBER; name[0] && name[1]; name++) {
    const Column *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
      found = g_str_equal(columns[i].name, *name) ? &columns[i] : found;
    g_ptr_array_add(matched, (void *)found);
  }
  return matched;
}

/* Text is left as it is in the file. */
static bool parse_cell(const char *text, const Column *column, WsKernelResult *kernel) {
  if (!column->size) {
    G_STRUCT_MEMBER(const char *, kernel, column->offset) = *text ? text : NULL;
    return true;
  }
  guint64 value = 0, most = column->size == sizeof(bool) ? 1 : G_MAXUINT64 >> (64 - 8 * column->size);
  if (!g_ascii_string_to_unsigned(text, 10, 0, most, &value, NULL))
    return false;
  memcpy((char *)kernel + column->offset, &value, column->size);
  return true;
}

/* NULL unless the row is whole. */
static WsKernelResult *parse_row(const char *text, const GPtrArray *matched) {
  g_auto(GStrv) fields = g_strsplit(text, "\t", MAX_FIELDS);
  unsigned last = FIRST_NUMBER + matched->len;
  if (g_strv_length(fields) != last + 1 || !g_str_equal(fields[last], ROW_END))
    return NULL;
  WsKernelResult kernel = {.occupancy.limit = *fields[1] ? g_intern_string(fields[1]) : NULL};
  for (unsigned i = 0; i < matched->len; i++)
    if (matched->pdata[i] && !parse_cell(fields[FIRST_NUMBER + i], matched->pdata[i], &kernel))
      return NULL;
  WsLaunch *launch = &kernel.launch;
  g_autofree char *call = launch->stands_for ? g_strcompress(launch->stands_for) : NULL;
  launch->name = g_strcompress(fields[0]);
  launch->range = launch->range ? g_strcompress(launch->range) : NULL;
  launch->stands_for = g_intern_string(call);
  return g_memdup2(&kernel, sizeof kernel);
}

/* Stops at the first row that is not whole; the run goes on from there. */
static gboolean read_rows(WsLineReader *reader, const char *header, GPtrArray *kernels, GError **error) {
  g_autoptr(GPtrArray) matched = match_columns(header);
  for (WsTextLine line; ws_line_reader_next(reader, &line, error);) {
    WsKernelResult *kernel = line.text ? parse_row(line.text, matched) : NULL;
    if (!kernel)
      return TRUE;
    g_ptr_array_add(kernels, kernel);
  }
  return FALSE;
}

static bool parse_title(const char *line, WsJournalTitle *title) {
  g_auto(GStrv) parts = g_regex_split_simple(TITLE_PATTERN, line, G_REGEX_RAW, 0);
  if (g_strv_length(parts) < 4)
    return false;
  *title = (WsJournalTitle){*parts[1] - '0', g_ascii_strtoull(parts[2], NULL, 16),
                            g_ascii_strtoull(parts[3], NULL, 16)};
  return true;
}

gboolean ws_journal_read(const char *path, WsJournalTitle *title, GPtrArray *kernels, GError **error) {
  g_autoptr(WsLineReader) reader = ws_line_reader_open(path, false, error);
  WsTextLine line;
  if (!reader || !ws_line_reader_next(reader, &line, error))
    return FALSE;
  if (line.text && !parse_title(line.text, title))
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:1: these are not results that this warpsim can read; "
                   "leave out --resume to start afresh",
                   path);
  if (line.text && !ws_line_reader_next(reader, &line, error))
    return FALSE;
  if (line.text && !g_str_has_prefix(line.text, HEADER_START))
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s:%" PRIu64 ": expected the names of the columns; leave out --resume to start afresh",
                   path, line.number);
  return !line.text || read_rows(reader, line.text, kernels, error);
}

WsJournal *ws_journal_open(const char *path, WsJournalTitle title, const GPtrArray *earlier, GError **error) {
  g_autoptr(GString) text = g_string_new(NULL);
  g_string_printf(text, TITLE, title.version, title.run, title.model);
  g_string_append(text, "\n" HEADER_START);
  for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
    g_string_append_printf(text, "%s\t", columns[i].name);
  g_string_append(text, "end\n");
  for (guint i = 0; earlier && i < earlier->len; i++)
    append_row(text, earlier->pdata[i]);
  if (!ws_write_file(path, text->str, text->len, error))
    return NULL;
  int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor < 0) {
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot write %s: %s", path, g_strerror(errno));
    return NULL;
  }
  WsJournal *journal = g_new(WsJournal, 1);
  *journal = (WsJournal){g_strdup(path), descriptor, (off_t)text->len};
  return journal;
}

void ws_journal_free(WsJournal *journal) {
  if (!journal)
    return;
  close(journal->descriptor);
  g_free(journal->path);
  g_free(journal);
}

gboolean ws_journal_add(WsJournal *journal, const WsKernelResult *kernel, GError **error) {
  g_autoptr(GString) row = g_string_new(NULL);
  append_row(row, kernel);
  ssize_t written = write(journal->descriptor, row->str, row->len);
  if (written == (ssize_t)row->len) {
    journal->size += written;
    return TRUE;
  }
  const char *cause = g_strerror(written < 0 ? errno : ENOSPC);
  bool whole = ftruncate(journal->descriptor, journal->size) == 0;
  return ws_fail(error, WS_ERROR_IO, "cannot write %s: %s%s", journal->path, cause,
                 whole ? "; make room, and go on with --resume" : "");
}
