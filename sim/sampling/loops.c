#include "sim/sampling/loops.h"

#include "base/hash.h"
#include "traces/walk.h"

/* The first rounds always run, as they may differ from the rest. */
enum { SHORTEST_LOOP = 16, FIRST_CUT_ROUND = 2 };
/* Warps that synchronise may differ by the depth of a pipeline, and repeat within so many rounds. */
enum { LARGEST_LAG = 8, LONGEST_PERIOD = 32 };
/* A loop that has less of a warp's instructions is not its main loop. */
#define LEAST_LOOP_SHARE 0.3
/* The last rounds stand for those left out, unless their work differs by this factor. */
#define UNLIKE_ROUNDS 1.5

/* Follows a warp's stream. A round begins with each backward jump to the head, and a run of the loop ends
 * when the warp goes back further. */
typedef struct {
  uint32_t head, last; /* table indices: the loop's first, and the last one executed */
  uint32_t round;      /* within this run; 0 before the first jump back */
} LoopCursor;

static bool begins_round(LoopCursor *cursor, const WsRecord *record) {
  bool begins = record->index == cursor->head && cursor->last >= cursor->head && cursor->last != UINT32_MAX;
  cursor->round = record->index < cursor->head ? 0 : cursor->round + begins;
  cursor->last = record->index + record->count - 1;
  return begins;
}

/* A run of a loop. */
typedef struct {
  uint32_t rounds,
      period; /* of its synchronisation: 0 without any, and above LONGEST_PERIOD if that does not repeat */
  uint32_t cut;
} LoopRun;

typedef struct {
  uint32_t head;
  GArray *runs;          /* LoopRun; empty if the warp has no long loop */
  uint64_t instructions; /* within them */
  bool synchronises;     /* in a loop of any kind, many times */
  bool uneven;           /* the last rounds of some run are unlike the others */
} WarpLoop;

/* A target of backward jumps. */
typedef struct {
  uint32_t head, end, jumps;
  uint64_t first_seen, last_seen; /* the warp's instruction count */
} JumpTarget;

typedef struct {
  WarpLoop *loop;
  GArray *targets; /* JumpTarget */
  GArray *marks;   /* for each round of this run, a hash of its synchronisation */
  GArray *starts;  /* likewise, `work` at its start */
  LoopCursor cursor;
  uint64_t instructions, round_start, mark, synchronisations;
  uint64_t work; /* instructions, and the lanes of those that access memory */
} LoopSearch;

static bool synchronises(WsOp op) {
  return (op >= WS_OP_ASYNC_ARRIVE && op <= WS_OP_TMA_LOAD) || op == WS_OP_TC_COMMIT ||
         op == WS_OP_TMEM_ALLOC || op == WS_OP_SET_REGISTERS;
}

static void note_jump(const WsKernel *kernel G_GNUC_UNUSED, const WsRecord *record, LoopSearch *search) {
  uint32_t last = search->cursor.last;
  if (last != UINT32_MAX && record->index <= last) {
    JumpTarget *target = (JumpTarget *)(void *)search->targets->data, *end = target + search->targets->len;
    while (target < end && target->head != record->index)
      target++;
    if (target == end) {
      g_array_append_val(search->targets, ((JumpTarget){record->index, last, 0, search->instructions}));
      target = &g_array_index(search->targets, JumpTarget, search->targets->len - 1);
    }
    target->jumps++;
    target->end = MAX(target->end, last);
    target->last_seen = search->instructions;
  }
  search->cursor.last = record->index + record->count - 1;
  search->instructions += record->count;
}

/* The outermost of the loops that go round often: divergent paths and inner loops jump back to later places.
 */
static uint32_t choose_head(const LoopSearch *search) {
  uint32_t head = UINT32_MAX;
  for (guint i = 0; i < search->targets->len; i++) {
    const JumpTarget *target = &g_array_index(search->targets, JumpTarget, i);
    if (target->jumps >= SHORTEST_LOOP &&
        (double)(target->last_seen - target->first_seen) >= LEAST_LOOP_SHARE * (double)search->instructions)
      head = MIN(head, target->head);
  }
  return head;
}

static uint32_t period_of(const uint64_t *marks, uint32_t rounds) {
  bool any = false;
  for (uint32_t i = 0; i < rounds; i++)
    any |= marks[i] != 0;
  uint32_t period = 1, end = rounds - MIN(rounds, LARGEST_LAG);
  for (uint32_t i = FIRST_CUT_ROUND; any && period <= LONGEST_PERIOD && i + period < end;) {
    bool same = marks[i] == marks[i + period];
    i = same ? i + 1 : FIRST_CUT_ROUND;
    period += !same;
  }
  return !any ? 0 : FIRST_CUT_ROUND + 2 * period > end ? LONGEST_PERIOD + 1 : period;
}

static bool ends_as_it_runs(const uint64_t *starts, uint32_t rounds) {
  if (rounds <= 2 * SHORTEST_LOOP)
    return true;
  double all = (double)(starts[rounds - 1] - starts[0]) / (rounds - 1),
         last = (double)(starts[rounds - 1] - starts[rounds - 1 - SHORTEST_LOOP]) / SHORTEST_LOOP;
  return last < UNLIKE_ROUNDS * all && all < UNLIKE_ROUNDS * last;
}

static void end_run(LoopSearch *search) {
  uint32_t rounds = search->marks->len;
  if (rounds)
    g_array_append_val(search->loop->runs,
                       ((LoopRun){rounds, period_of((const uint64_t *)(void *)search->marks->data, rounds)}));
  search->loop->uneven |= !ends_as_it_runs((const uint64_t *)(void *)search->starts->data, rounds);
  g_array_set_size(search->marks, 0);
  g_array_set_size(search->starts, 0);
}

static void note_round(const WsKernel *kernel, const WsRecord *record, LoopSearch *search) {
  if (record->index < search->cursor.head)
    end_run(search);
  if (begins_round(&search->cursor, record)) {
    g_array_append_val(search->marks, search->mark);
    g_array_append_val(search->starts, search->work);
    search->loop->instructions += search->cursor.round > 1 ? search->instructions - search->round_start : 0;
    search->round_start = search->instructions;
    search->mark = 0;
  }
  search->instructions += record->count;
  search->work += record->count + (record->payload ? (unsigned)__builtin_popcount(record->mask) : 0);
  for (uint32_t i = 0; record->mask && i < record->count; i++) {
    WsOp op = kernel->instructions[record->index + i].op;
    if (!synchronises(op))
      continue;
    /* A transfer's boxes move on from round to round. */
    uint32_t words = i                      ? 0
                     : op == WS_OP_TMA_LOAD ? MIN(record->payload_words, sizeof(WsTransfer) / 4)
                                            : record->payload_words;
    search->mark = ws_hash_bytes(search->mark + op, record->payload, words * sizeof(uint32_t)) | 1;
    search->synchronisations++;
  }
}

typedef struct {
  LoopSearch *searches;
  void (*note)(const WsKernel *kernel, const WsRecord *record, LoopSearch *search);
} LoopPass;

static void visit_for_search(const WsKernel *kernel, uint32_t warp, const WsRecord *record, void *data) {
  const LoopPass *pass = data;
  pass->note(kernel, record, &pass->searches[warp]);
}

static void find_loops(const WsKernel *kernel, uint64_t cta, WarpLoop *loops) {
  uint32_t warps = ws_launch_warps(&kernel->launch);
  g_autofree LoopSearch *searches = g_new(LoopSearch, warps);
  for (uint32_t i = 0; i < warps; i++)
    searches[i] = (LoopSearch){&loops[i],
                               g_array_new(FALSE, FALSE, sizeof(JumpTarget)),
                               g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                               g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                               {.last = UINT32_MAX}};
  ws_walk_cta(kernel, cta, visit_for_search, &(LoopPass){searches, note_jump}, NULL);
  for (uint32_t i = 0; i < warps; i++) {
    loops[i] = (WarpLoop){choose_head(&searches[i]), g_array_new(FALSE, FALSE, sizeof(LoopRun))};
    searches[i].cursor = (LoopCursor){loops[i].head, UINT32_MAX};
  }
  ws_walk_cta(kernel, cta, visit_for_search, &(LoopPass){searches, note_round}, NULL);
  for (uint32_t i = 0; i < warps; i++) {
    end_run(&searches[i]);
    loops[i].synchronises = searches[i].synchronisations >= SHORTEST_LOOP;
    g_array_unref(searches[i].targets);
    g_array_unref(searches[i].marks);
    g_array_unref(searches[i].starts);
  }
}

static uint32_t common_multiple(uint32_t a, uint32_t b) {
  uint32_t multiple = a;
  while (multiple % b)
    multiple += a;
  return multiple;
}

static uint32_t rounds_to_cut(const WsLoopCut *cut, uint32_t rounds, uint32_t period) {
  uint32_t kept = MAX((uint32_t)(cut->kept_share * rounds), cut->fewest_rounds);
  return (rounds - MIN(kept, rounds)) / period * period;
}

/* Leaving out whole periods of every warp's synchronisation gives a kernel with a shorter loop, and one that
 * cannot deadlock. That takes warps that go round together. Returns whether these do. */
static bool cut_together(const WsLoopCut *cut, WarpLoop *loops, uint32_t count, guint run) {
  uint32_t period = 1, fewest = UINT32_MAX, most = 0;
  for (const WarpLoop *loop = loops; loop < loops + count; loop++) {
    const LoopRun *own = loop->synchronises ? &g_array_index(loop->runs, LoopRun, run) : NULL;
    if (!own)
      continue;
    period = own->period > LONGEST_PERIOD ? own->period : common_multiple(period, MAX(own->period, 1));
    if (period > LONGEST_PERIOD)
      return false;
    fewest = MIN(fewest, own->rounds);
    most = MAX(most, own->rounds);
  }
  if (most - fewest > LARGEST_LAG)
    return false;
  for (WarpLoop *loop = loops; loop < loops + count; loop++)
    if (loop->synchronises)
      g_array_index(loop->runs, LoopRun, run).cut =
          MIN(rounds_to_cut(cut, fewest, period),
              (fewest - MIN(fewest, FIRST_CUT_ROUND + LARGEST_LAG)) / period * period);
  return true;
}

typedef struct {
  WarpLoop *all, *own; /* the cluster's warps, and those of one CTA among them */
  uint32_t count;
} ClusterLoops;

static void clear_loops(ClusterLoops *cluster) {
  for (uint32_t i = 0; i < cluster->count; i++)
    g_array_unref(cluster->all[i].runs);
  g_free(cluster->all);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ClusterLoops, clear_loops)

static ClusterLoops plan_cuts(const WsKernel *kernel, const WsLoopCut *cut, uint64_t cta) {
  uint32_t warps = ws_launch_warps(&kernel->launch), size = (uint32_t)ws_dim3_volume(kernel->launch.cluster),
           count = warps * size;
  WarpLoop *loops = g_new0(WarpLoop, count);
  for (uint32_t rank = 0; rank < size; rank++)
    find_loops(kernel, cta - cta % size + rank, loops + (size_t)rank * warps);
  guint fewest_runs = G_MAXUINT, most_runs = 0;
  bool uneven = false;
  for (const WarpLoop *loop = loops; loop < loops + count; loop++) {
    uneven |= loop->uneven;
    fewest_runs = loop->synchronises ? MIN(fewest_runs, loop->runs->len) : fewest_runs;
    most_runs = loop->synchronises ? MAX(most_runs, loop->runs->len) : most_runs;
  }
  bool together = !uneven && fewest_runs >= most_runs && fewest_runs > 0;
  for (guint run = 0; together && run < most_runs; run++)
    together = cut_together(cut, loops, count, run);
  for (WarpLoop *loop = loops; loop < loops + count; loop++) {
    for (guint i = 0; i < loop->runs->len; i++) {
      LoopRun *run = &g_array_index(loop->runs, LoopRun, i);
      if (!together || !loop->synchronises)
        run->cut = together && !run->period ? rounds_to_cut(cut, run->rounds, 1) : 0;
    }
  }
  return (ClusterLoops){loops, loops + cta % size * warps, count};
}

static WsCutCta rounds_of(const WarpLoop *loop) {
  WsCutCta sums = {0};
  for (guint i = 0; i < loop->runs->len; i++) {
    sums.rounds += g_array_index(loop->runs, LoopRun, i).rounds;
    sums.cut += g_array_index(loop->runs, LoopRun, i).cut;
  }
  return sums;
}

static uint32_t longest_warp(const WsKernel *kernel, const WarpLoop *loops) {
  uint32_t longest = 0;
  for (uint32_t warp = 1; warp < ws_launch_warps(&kernel->launch); warp++)
    longest = rounds_of(&loops[warp]).rounds > rounds_of(&loops[longest]).rounds ? warp : longest;
  return longest;
}

WsLoopSize ws_loop_size(const WsKernel *kernel, uint64_t cta) {
  g_auto(ClusterLoops) cluster = plan_cuts(kernel, &(WsLoopCut){.fewest_rounds = FIRST_CUT_ROUND}, cta);
  const WarpLoop *longest = &cluster.own[longest_warp(kernel, cluster.own)];
  if (!rounds_of(longest).cut)
    return (WsLoopSize){0};
  WsLoopSize size = {rounds_of(longest).rounds};
  for (uint32_t warp = 0; warp < ws_launch_warps(&kernel->launch); warp++)
    size.instructions += cluster.own[warp].instructions;
  return size;
}

/* A warp on its way through the cuts. */
typedef struct {
  const WarpLoop *loop;
  LoopCursor cursor;
  guint runs_begun;
  WsChunk rest; /* of the source's chunk */
} CutWarp;

/* Moves past the record, and returns whether it is left out. `begins` tells whether it starts a round. */
static bool is_cut(CutWarp *warp, const WsRecord *record, bool *begins) {
  *begins = begins_round(&warp->cursor, record);
  uint32_t round = warp->cursor.round;
  warp->runs_begun += *begins && round == 1;
  return round >= FIRST_CUT_ROUND &&
         round - FIRST_CUT_ROUND < g_array_index(warp->loop->runs, LoopRun, warp->runs_begun - 1).cut;
}

typedef struct {
  CutWarp *warps;
  WsRecordVisitor *visit;
  void *data;
} CutWalk;

static void visit_if_cut(const WsKernel *kernel, uint32_t warp, const WsRecord *record, void *data) {
  const CutWalk *walk = data;
  bool begins = false;
  if (is_cut(&walk->warps[warp], record, &begins))
    walk->visit(kernel, warp, record, walk->data);
}

static CutWarp *start_warps(const WsKernel *kernel, const WarpLoop *loops) {
  CutWarp *warps = g_new(CutWarp, ws_launch_warps(&kernel->launch));
  for (uint32_t i = 0; i < ws_launch_warps(&kernel->launch); i++)
    warps[i] = (CutWarp){&loops[i], {loops[i].head, UINT32_MAX}};
  return warps;
}

void ws_walk_cut_rounds(const WsKernel *kernel, const WsLoopCut *cut, uint64_t cta, WsRecordVisitor *visit,
                        void *data) {
  g_auto(ClusterLoops) cluster = plan_cuts(kernel, cut, cta);
  g_autofree CutWarp *warps = start_warps(kernel, cluster.own);
  ws_walk_cta(kernel, cta, visit_if_cut, &(CutWalk){warps, visit, data}, NULL);
}

typedef struct {
  WsKernel kernel;
  WsKernel *source;
  const WsLoopCut *cut;
} ShortKernel;

typedef struct {
  void *source;
  uint64_t number;
  ClusterLoops cluster;
  CutWarp *warps;
  uint32_t counting_warp;
} ShortCta;

static void *open_cta(const WsKernel *kernel, uint64_t number, GError **error) {
  const ShortKernel *shortened = (const ShortKernel *)kernel;
  const WsKernel *source = shortened->source;
  ShortCta cta = {source->ops->open_cta(source, number, error), number};
  if (!cta.source)
    return NULL;
  cta.cluster = plan_cuts(source, shortened->cut, number);
  cta.warps = start_warps(source, cta.cluster.own);
  cta.counting_warp = longest_warp(source, cta.cluster.own);
  shortened->cut->ctas[number] = rounds_of(&cta.cluster.own[cta.counting_warp]);
  shortened->cut->ctas[number].opened = *shortened->cut->clock;
  return g_memdup2(&cta, sizeof cta);
}

static void count_round(const WsLoopCut *cut, const CutWarp *warp) {
  const LoopRun *run = &g_array_index(warp->loop->runs, LoopRun, warp->runs_begun - 1);
  uint32_t round = warp->cursor.round;
  ws_loop_progress_add(cut->progress, round - 1 - (round >= FIRST_CUT_ROUND ? run->cut : 0),
                       run->rounds - run->cut);
}

/* Hands on parts of the source's chunks. A part ends before a cut, and for the warp that counts before each
 * round, which is then counted when the warp gets to it. */
static gboolean next_chunk(const WsKernel *kernel, void *state, uint32_t number, WsChunk *chunk,
                           GError **error) {
  const ShortKernel *shortened = (const ShortKernel *)kernel;
  ShortCta *cta = state;
  CutWarp *warp = &cta->warps[number];
  for (*chunk = (WsChunk){0}; warp->rest.count || !chunk->count;) {
    if (!warp->rest.count &&
        !shortened->source->ops->next_chunk(shortened->source, cta->source, number, &warp->rest, error))
      return FALSE;
    if (!warp->rest.count)
      break;
    WsRecord record;
    size_t words = (size_t)(ws_record_read(warp->rest.words, &record) - warp->rest.words);
    CutWarp after = *warp;
    bool begins = false, left_out = is_cut(&after, &record, &begins),
         counted = begins && number == cta->counting_warp;
    if (chunk->count && (left_out || counted))
      break;
    if (!left_out)
      *chunk = (WsChunk){chunk->count ? chunk->words : warp->rest.words, chunk->count + words};
    shortened->cut->ctas[cta->number].cut_instructions += left_out ? record.count : 0;
    if (!left_out && counted)
      count_round(shortened->cut, &after);
    after.rest = (WsChunk){warp->rest.words + words, warp->rest.count - words};
    *warp = after;
  }
  return TRUE;
}

static void close_cta(const WsKernel *kernel, void *state) {
  const ShortKernel *shortened = (const ShortKernel *)kernel;
  ShortCta *cta = state;
  shortened->cut->ctas[cta->number].closed = *shortened->cut->clock;
  shortened->source->ops->close_cta(shortened->source, cta->source);
  clear_loops(&cta->cluster);
  g_free(cta->warps);
  g_free(cta);
}

static void free_kernel(WsKernel *kernel) {
  ws_kernel_unref(((ShortKernel *)kernel)->source);
  g_free(kernel);
}

WsKernel *ws_shorten_loops(WsKernel *kernel, const WsLoopCut *cut) {
  static const WsKernelOps ops = {open_cta, next_chunk, close_cta, free_kernel};
  ShortKernel *shortened = g_new(ShortKernel, 1);
  *shortened = (ShortKernel){*kernel, ws_kernel_ref(kernel), cut};
  shortened->kernel.ops = &ops;
  g_atomic_ref_count_init(&shortened->kernel.references);
  return &shortened->kernel;
}
