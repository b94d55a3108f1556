/* Deals the blocks of a grouped trace to several parsers in turns, so that threads can share the work. Which
 * parser gets a block depends on the text alone, so the kernel is the same for any number of threads. */
#include "base/relay.h"
#include "base/sanitized_locks.h"
#include "traces/text/containers.h"
#include "traces/text/grouped.h"

/* So many keep up with the decompression of a file. */
#define PARSERS 4

/* A turn ends with the first block that takes it to this many lines. Fuzzers' inputs are short. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define TURN_LINES 8
#else
#define TURN_LINES 32768
#endif

#define MAX_QUEUED_BYTES (32U << 20)

/* Every parser has a table of its own, so a kernel whose first turn shows much code is left to one. */
#define MAX_CODE_TO_DEAL (WS_MAX_TEXT_INSTRUCTIONS / 32)
#define MAX_CODE_OF_FORK (WS_MAX_TEXT_INSTRUCTIONS / 4)

#define BLOCK_END "#END_TB"

typedef struct {
  WsGrouped grouped;
  WsTextParser fork; /* unused in the first hand, which has the kernel's own parser */
  GError *error;
  uint64_t error_line;
  char padding[64]; /* keeps threads out of each other's cache lines */
} Hand;

/* A copy of some lines, on its way to a worker and back. */
typedef struct {
  Hand *hand;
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
  Hand hands[PARSERS];
  Worker workers[PARSERS];
  unsigned threads, worker_count; /* with no workers, the dealer parses too */
  GAsyncQueue *done;
  size_t queued_bytes;
  uint64_t turn, turn_start;
  bool failed;
} Dealer;

static bool parse(Hand *hand, WsLines *lines) {
  if (!hand->error && !ws_grouped_read_lines(&hand->grouped, lines, &hand->error))
    hand->error_line = lines->number;
  return !hand->error;
}

static void *work(void *data) {
  Worker *worker = data;
  for (Batch *batch = NULL; (batch = g_async_queue_pop(worker->waiting)) != data;) {
    batch->sound = parse(batch->hand, &batch->lines);
    g_async_queue_push(worker->done, batch);
  }
  return NULL;
}

static void start_workers(Dealer *dealer) {
  dealer->done = g_async_queue_new();
  while (dealer->worker_count < MIN(dealer->threads, PARSERS)) {
    Worker *worker = &dealer->workers[dealer->worker_count];
    *worker = (Worker){.waiting = g_async_queue_new(), .done = dealer->done};
    worker->thread = ws_background_thread(work, worker);
    if (!worker->thread) {
      g_async_queue_unref(worker->waiting);
      return;
    }
    dealer->worker_count++;
  }
}

/* Takes back the batches that are done, waiting until at most `bytes` are left with the workers. */
static void collect(Dealer *dealer, size_t bytes) {
  while (dealer->queued_bytes) {
    g_autofree Batch *batch =
        dealer->queued_bytes > bytes ? g_async_queue_pop(dealer->done) : g_async_queue_try_pop(dealer->done);
    if (!batch)
      return;
    dealer->queued_bytes -= batch->bytes;
    dealer->failed |= !batch->sound;
  }
}

static void stop_workers(Dealer *dealer) {
  collect(dealer, 0);
  for (Worker *worker = dealer->workers; worker < dealer->workers + dealer->worker_count; worker++) {
    g_async_queue_push(worker->waiting, worker);
    g_thread_join(worker->thread);
    g_async_queue_unref(worker->waiting);
  }
  g_clear_pointer(&dealer->done, g_async_queue_unref);
}

static void hand_over(Dealer *dealer, WsLines lines) {
  unsigned seat = dealer->turn % PARSERS;
  if (!dealer->worker_count) {
    dealer->failed = !parse(&dealer->hands[seat], &lines);
    return;
  }
  collect(dealer, MAX_QUEUED_BYTES);
  size_t bytes = (size_t)(lines.end - lines.at);
  Batch *batch = g_malloc(sizeof *batch + bytes);
  *batch =
      (Batch){&dealer->hands[seat], {batch->text, batch->text + bytes, lines.number, lines.line_end}, bytes};
  memcpy(batch->text, lines.at, bytes);
  dealer->queued_bytes += bytes;
  g_async_queue_push(dealer->workers[seat % dealer->worker_count].waiting, batch);
}

/* The first hand rests until all others have had a turn, so it is safe to look at here. */
static void begin_turn(Dealer *dealer, uint64_t line) {
  const WsGrouped *first = &dealer->hands[0].grouped;
  dealer->turn_start = line;
  if (dealer->turn == 0 &&
      (first->parser->alone || ws_code_table_size(first->parser->code) > MAX_CODE_TO_DEAL))
    return;
  if (++dealer->turn >= PARSERS)
    return;
  Hand *hand = &dealer->hands[dealer->turn];
  hand->fork = ws_text_parser_fork(first->parser, MAX_CODE_OF_FORK);
  hand->grouped = (WsGrouped){&hand->fork, first->path};
  if (dealer->turn == 1 && dealer->threads > 1)
    start_workers(dealer);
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

/* Hands over all of `lines`, or as many as the present turn has room for. */
static void deal(Dealer *dealer, WsLines *lines) {
  WsLines share = *lines;
  bool turn_is_over = false;
  while (lines->at < lines->end && !turn_is_over) {
    char *next_block = after_block(lines);
    ws_lines_skip_to(lines, next_block ? next_block : lines->end);
    turn_is_over = next_block && lines->number - dealer->turn_start >= TURN_LINES;
  }
  share.end = lines->at;
  hand_over(dealer, share);
  if (turn_is_over && !dealer->failed)
    begin_turn(dealer, lines->number);
}

/* Of the hands' faults, the one that a single parser would have met. */
static GError *steal_first_error(Dealer *dealer) {
  Hand *first = dealer->hands;
  for (Hand *hand = dealer->hands; hand < dealer->hands + PARSERS; hand++)
    if (hand->error && (!first->error || hand->error_line < first->error_line))
      first = hand;
  if (first != dealer->hands && ws_code_table_size(first->fork.code) == MAX_CODE_OF_FORK)
    dealer->hands[0].grouped.parser->alone = true;
  return g_steal_pointer(&first->error);
}

static gboolean deal_all(Dealer *dealer, WsLineReader *reader, WsLine *last, GError **error) {
  g_autoptr(GError) unreadable = NULL;
  WsLines *lines = NULL;
  while (!dealer->failed && (lines = ws_line_reader_peek(reader, &unreadable)) && lines->at < lines->end)
    deal(dealer, lines);
  stop_workers(dealer);
  if (dealer->failed || !lines) {
    g_propagate_error(error, dealer->failed ? steal_first_error(dealer) : g_steal_pointer(&unreadable));
    return FALSE;
  }
  *last = (WsLine){NULL, 0, lines->number};
  return ws_grouped_end(&dealer->hands[dealer->turn % PARSERS].grouped, last->number, error);
}

gboolean ws_read_grouped(WsTextParser *parser, WsLineReader *reader, const char *path, unsigned threads,
                         WsLine *line, uint64_t *blocks, GError **error) {
  Dealer dealer = {.hands[0].grouped = {parser, path}, .threads = threads, .turn_start = line->number};
  gboolean done = (!line->text || ws_grouped_read_line(&dealer.hands[0].grouped, line, error)) &&
                  deal_all(&dealer, reader, line, error);
  *blocks = 0;
  for (Hand *hand = dealer.hands; hand < dealer.hands + PARSERS; hand++) {
    *blocks += hand->grouped.blocks;
    if (done && hand->fork.recorder)
      done = ws_text_parser_join(parser, &hand->fork, error) || ws_fail_at(path, line->number, error);
    ws_text_parser_clear(&hand->fork);
    g_clear_error(&hand->error);
  }
  return done;
}
