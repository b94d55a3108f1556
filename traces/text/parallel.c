/* Splits the blocks of a grouped trace among several parsers in turns, so that threads can share the work.
 * Which parser gets a block depends on the text alone, so the kernel is the same for any number of threads.
 */
#include "base/producer.h"
#include "base/sanitized_locks.h"
#include "traces/text/containers.h"
#include "traces/text/grouped.h"

/* This many parsers keep up with the decompression of a file. */
#define PARSERS 4

/* A turn ends with the first block that takes it to this many lines. Fuzzers' inputs are short. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define TURN_LINES 8
#else
#define TURN_LINES 32768
#endif

#define MAX_QUEUED_BYTES (32U << 20)

/* Every parser has a table of its own, so a kernel whose first turn shows much code is left to one. */
#define MAX_CODE_TO_SPLIT (WS_MAX_TEXT_INSTRUCTIONS / 32)
#define MAX_CODE_OF_FORK (WS_MAX_TEXT_INSTRUCTIONS / 4)

#define BLOCK_END "#END_TB"

typedef struct {
  WsGrouped grouped;
  WsTextParser fork; /* unused in the first parser, which has the kernel's own parser */
  GError *error;
  uint64_t error_line;
  char padding[64]; /* keeps threads out of each other's cache lines */
} Parser;

/* A copy of some lines, on its way to a worker and back. */
typedef struct {
  Parser *member;
  WsLines lines;
  size_t bytes;
  bool sound;
  char text[];
} Batch;

typedef struct {
  GThread *thread;
  GAsyncQueue *waiting, *done; /* Batch; the worker itself in `waiting` stops it */
} Worker;

typedef struct {
  Parser parsers[PARSERS];
  Worker workers[PARSERS];
  unsigned threads, worker_count; /* with no workers, the splitter parses too */
  GAsyncQueue *done;
  size_t queued_bytes;
  uint64_t turn, turn_start;
  bool failed;
} Splitter;

static bool parse(Parser *member, WsLines *lines) {
  if (!member->error && !ws_grouped_read_lines(&member->grouped, lines, &member->error))
    member->error_line = lines->number;
  return !member->error;
}

static void *work(void *data) {
  Worker *worker = data;
  for (Batch *batch = NULL; (batch = g_async_queue_pop(worker->waiting)) != data;) {
    batch->sound = parse(batch->member, &batch->lines);
    g_async_queue_push(worker->done, batch);
  }
  return NULL;
}

static void start_workers(Splitter *splitter) {
  splitter->done = g_async_queue_new();
  while (splitter->worker_count < MIN(splitter->threads, PARSERS)) {
    Worker *worker = &splitter->workers[splitter->worker_count];
    *worker = (Worker){.waiting = g_async_queue_new(), .done = splitter->done};
    worker->thread = ws_background_thread(work, worker);
    if (!worker->thread) {
      g_async_queue_unref(worker->waiting);
      return;
    }
    splitter->worker_count++;
  }
}

/* Takes back the batches that are done, waiting until at most `bytes` are left with the workers. */
static void collect(Splitter *splitter, size_t bytes) {
  while (splitter->queued_bytes) {
    g_autofree Batch *batch = splitter->queued_bytes > bytes ? g_async_queue_pop(splitter->done)
                                                             : g_async_queue_try_pop(splitter->done);
    if (!batch)
      return;
    splitter->queued_bytes -= batch->bytes;
    splitter->failed |= !batch->sound;
  }
}

static void stop_workers(Splitter *splitter) {
  collect(splitter, 0);
  for (Worker *worker = splitter->workers; worker < splitter->workers + splitter->worker_count; worker++) {
    g_async_queue_push(worker->waiting, worker);
    g_thread_join(worker->thread);
    g_async_queue_unref(worker->waiting);
  }
  g_clear_pointer(&splitter->done, g_async_queue_unref);
}

static void submit(Splitter *splitter, WsLines lines) {
  unsigned index = splitter->turn % PARSERS;
  if (!splitter->worker_count) {
    splitter->failed = !parse(&splitter->parsers[index], &lines);
    return;
  }
  collect(splitter, MAX_QUEUED_BYTES);
  size_t bytes = (size_t)(lines.end - lines.at);
  Batch *batch = g_malloc(sizeof *batch + bytes);
  *batch = (Batch){
      &splitter->parsers[index], {batch->text, batch->text + bytes, lines.number, lines.line_end}, bytes};
  memcpy(batch->text, lines.at, bytes);
  splitter->queued_bytes += bytes;
  g_async_queue_push(splitter->workers[index % splitter->worker_count].waiting, batch);
}

/* The first parser rests until all others have had a turn, so it is safe to look at here. */
static void begin_turn(Splitter *splitter, uint64_t line) {
  const WsGrouped *first = &splitter->parsers[0].grouped;
  splitter->turn_start = line;
  if (splitter->turn == 0 &&
      (first->parser->alone || ws_code_table_size(first->parser->code) > MAX_CODE_TO_SPLIT))
    return;
  if (++splitter->turn >= PARSERS)
    return;
  Parser *member = &splitter->parsers[splitter->turn];
  member->fork = ws_text_parser_fork(first->parser, MAX_CODE_OF_FORK);
  member->grouped = (WsGrouped){&member->fork, first->path};
  if (splitter->turn == 1 && splitter->threads > 1)
    start_workers(splitter);
}

/* What follows the next line that ends a block, or NULL. One that this misses only makes a turn longer. */
static char *after_block(const WsLines *lines) {
  for (char *at = lines->at; (at = memchr(at, '#', (size_t)(lines->end - at))); at++) {
    if ((at > lines->at && at[-1] != lines->line_end) || strncmp(at, BLOCK_END, strlen(BLOCK_END)) != 0)
      continue;
    char *rest = at + strlen(BLOCK_END);
    while (*rest != lines->line_end && ws_is_blank(*rest))
      rest++;
    if (*rest == lines->line_end)
      return rest + 1;
  }
  return NULL;
}

/* Submits all of `lines`, or as many as the present turn has room for. */
static void split(Splitter *splitter, WsLines *lines) {
  WsLines share = *lines;
  bool turn_is_over = false;
  while (lines->at < lines->end && !turn_is_over) {
    char *next_block = after_block(lines);
    ws_lines_skip_to(lines, next_block ? next_block : lines->end);
    turn_is_over = next_block && lines->number - splitter->turn_start >= TURN_LINES;
  }
  share.end = lines->at;
  submit(splitter, share);
  if (turn_is_over && !splitter->failed)
    begin_turn(splitter, lines->number);
}

/* Of the parsers' faults, the one that a single parser would have met. */
static GError *steal_first_error(Splitter *splitter, const WsLines *read) {
  Parser *first = splitter->parsers;
  for (Parser *member = splitter->parsers; member < splitter->parsers + PARSERS; member++)
    if (member->error && (!first->error || member->error_line < first->error_line))
      first = member;
  if (first != splitter->parsers && ws_code_table_size(first->fork.code) == MAX_CODE_OF_FORK)
    splitter->parsers[0].grouped.parser->alone = true;
  splitter->parsers[0].grouped.parser->read_past_fault = read && first->error_line < read->number;
  return g_steal_pointer(&first->error);
}

static gboolean split_all(Splitter *splitter, WsLineReader *reader, WsTextLine *last, GError **error) {
  g_autoptr(GError) unreadable = NULL;
  WsLines *lines = NULL;
  while (!splitter->failed && (lines = ws_line_reader_peek(reader, &unreadable)) && lines->at < lines->end)
    split(splitter, lines);
  stop_workers(splitter);
  if (splitter->failed || !lines) {
    g_propagate_error(error,
                      splitter->failed ? steal_first_error(splitter, lines) : g_steal_pointer(&unreadable));
    return FALSE;
  }
  *last = (WsTextLine){NULL, 0, lines->number};
  return ws_grouped_end(&splitter->parsers[splitter->turn % PARSERS].grouped, last->number, error);
}

gboolean ws_read_grouped(WsTextParser *parser, WsLineReader *reader, const char *path, unsigned threads,
                         WsTextLine *line, uint64_t *blocks, GError **error) {
  Splitter splitter = {.parsers[0].grouped = {parser, path}, .threads = threads, .turn_start = line->number};
  gboolean done = (!line->text || ws_grouped_read_line(&splitter.parsers[0].grouped, line, error)) &&
                  split_all(&splitter, reader, line, error);
  *blocks = 0;
  for (Parser *member = splitter.parsers; member < splitter.parsers + PARSERS; member++) {
    *blocks += member->grouped.blocks;
    if (done && member->fork.recorder)
      done = ws_text_parser_join(parser, &member->fork, error) || ws_fail_at(path, line->number, error);
    ws_text_parser_clear(&member->fork);
    g_clear_error(&member->error);
  }
  return done;
}
