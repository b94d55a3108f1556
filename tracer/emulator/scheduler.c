/* Runs one thread's batch. The warps of a cluster take short turns, so they advance together. One cluster
 * runs to its end before the next starts, unless it may wait for another or race it for work: then as many
 * run side by side as the GPU holds. */
#include "base/mix.h"
#include "tracer/emulator/async.h"
#include "tracer/emulator/polling.h"

enum {
  WARP_TURN = 512, /* instructions */
  TURN_GROWTH = 4,
  CLUSTER_TURN = 1 << 16, /* instructions */
  STARVATION = 1 << 22,   /* instructions with no progress, after which other lanes get a turn */
  MAX_ROUND_TRIPS = 1024, /* of a warp; later ones take no round, which bounds their cost */
  MAX_TIMEOUTS = 1 << 14, /* in a row, with no progress between them */
};

/* Instructions with no store, arrival or exit, after which a kernel counts as stuck. */
#define MAX_IDLE (1ULL << 28)

/* Lanes that never wait must not starve the others of their warp. */
static void give_way(WsEmuWarp *warp) {
  WsSplit parked = *ws_park(warp, warp->active, warp->next, WS_READY, 0);
  memmove(warp->splits + 1, warp->splits, (warp->split_count - 1) * sizeof parked);
  warp->splits[0] = parked;
}

/* An operation that may fault, wait or have a payload. False if the turn ends with it. */
static inline bool run_operation(WsEmuRun *run, WsEmuWarp *warp, const WsEmuOp *op, uint32_t index) {
  warp->unrecorded = false;
  if (run->observes)
    ws_definedness_before(warp, op);
  if (warp->mask) {
    if (op->ordered)
      ws_keep_order(run);
    op->run(warp, op);
  }
  if (run->observes)
    ws_definedness_after(warp, op);
  warp->timed_out = false;
  if (!warp->unrecorded && !run->error)
    ws_emit_record(warp, index, warp->mask);
  run->payload_words = 0;
  return !run->error && !warp->cta->cluster->turn_is_over;
}

/* On a GPU, every other resident CTA gets about as far during one round trip to L2. So it is here, which
 * makes compare-and-swap loops contend, and look-back scans look back, as far as they would there. */
static bool is_on_round_trip(WsEmuRun *run, WsEmuWarp *warp) {
  if (run->running->len < 2 || warp->round_trips == MAX_ROUND_TRIPS)
    return false;
  if (warp->left_in_round && warp->left_in_round != run->round) {
    warp->left_in_round = 0;
    warp->round_trips++;
    return false;
  }
  warp->left_in_round = run->round;
  return run->round_awaited = true;
}

static void run_warp(WsEmuRun *run, WsEmuWarp *warp) {
  const WsEmuOp *operations = run->program->operations;
  WsWarpRecorder *recorder = warp->recorder;
  bool observes = run->observes;
  unsigned turn = warp->short_turn ? warp->short_turn : WARP_TURN;
  warp->short_turn = TURN_GROWTH * turn < WARP_TURN ? TURN_GROWTH * turn : 0;
  for (unsigned left = turn; left; left--) {
    if (!warp->active) {
      if (!ws_resume_lanes(warp))
        return;
      /* It may have been the last to reach a barrier. */
      left = warp->short_turn ? MIN(left, warp->short_turn) : left;
    }
    uint32_t index = warp->next;
    const WsEmuOp *op = &operations[index];
    if (G_UNLIKELY(op->takes_round) && is_on_round_trip(run, warp))
      return;
    /* The other warps get a turn between a load and its compare-and-swap, as they would on a GPU. */
    if (G_UNLIKELY(op->contends) && left < turn)
      return;
    warp->next++;
    uint32_t mask = warp->mask =
        warp->active & (warp->predicates[op->guard.number] ^ -(uint32_t)op->guard.invert);
    run->executed++;
    if (G_LIKELY((observes ? op->flow.simple : op->computes) && !warp->polling.first)) {
      if (observes)
        ws_definedness_pass_on(warp, op);
      if (mask)
        op->run(warp, op);
      if (recorder)
        ws_record(recorder, index, mask, NULL, 0);
    } else if (!run_operation(run, warp, op, index)) {
      return;
    }
  }
  if (warp->active && warp->split_count && run->executed - run->last_progress > STARVATION)
    give_way(warp);
}

/* Who wins a compare-and-swap is a matter of chance on a GPU. Always the first would be the worst case of a
 * loop that looks for a maximum. */
static uint32_t first_in_round(const WsEmuRun *run, uint32_t count) {
  return run->program->contends_in_global_memory ? ws_mix_below(run->round - 1, count) : 0;
}

static void run_cluster(WsEmuRun *run, WsEmuCluster *cluster) {
  uint32_t warps = run->cluster_size * run->warps_per_cta, first = first_in_round(run, warps);
  /* With the shortest turns, the cluster that claims next is the one that is first through its work. */
  uint64_t start = run->executed, before, turn = run->program->claims_work ? 1 : CLUSTER_TURN;
  cluster->has_polled = false;
  bool over = false, landed;
  do {
    before = run->executed;
    for (uint32_t i = 0; i < warps && !run->error; i++) {
      cluster->turn_is_over = false;
      WsEmuWarp *warp = &cluster->warps[first + i < warps ? first + i : first + i - warps];
      if (warp->live)
        run_warp(run, warp);
      over |= cluster->turn_is_over;
    }
    cluster->round++;
    landed =
        cluster->pending && ws_async_advance(run, cluster, run->executed == before || !cluster->live_warps);
  } while ((run->executed != before || landed) && (cluster->live_warps || cluster->pending) &&
           run->executed - start < turn && !over && !run->error);
}

static bool admit(WsEmuRun *run) {
  WsEmuCluster *cluster = run->running->len < run->resident_clusters ? ws_grid_start_cluster(run) : NULL;
  if (cluster)
    g_ptr_array_add(run->running, cluster);
  return cluster != NULL;
}

static void run_round(WsEmuRun *run) {
  unsigned kept = 0;
  run->round = run->round % UINT32_MAX + 1;
  run->round_awaited = false;
  for (unsigned i = 0, count = run->running->len, first = first_in_round(run, count); i < count; i++)
    run_cluster(run, run->running->pdata[(first + i) % count]);
  for (unsigned i = 0; i < run->running->len; i++) {
    WsEmuCluster *cluster = run->running->pdata[i];
    if (cluster->live_warps || cluster->pending || run->error)
      run->running->pdata[kept++] = cluster;
    else
      ws_emu_cluster_end(run, cluster);
  }
  g_ptr_array_set_size(run->running, (int)kept);
}

static WsEmuWarp *running_warp(const WsEmuRun *run, uint64_t number) {
  uint32_t warps = run->cluster_size * run->warps_per_cta;
  const WsEmuCluster *cluster = run->running->pdata[number / warps % run->running->len];
  return &cluster->warps[number % warps];
}

static uint64_t running_warps(const WsEmuRun *run) {
  return (uint64_t)run->running->len * run->cluster_size * run->warps_per_cta;
}

static bool time_out_warp(WsEmuWarp *warp) {
  for (WsSplit *split = warp->splits; split < warp->splits + warp->split_count; split++) {
    if (split->wait == WS_AT_BSYNC) {
      warp->run->patience[split->next - 1] = 1;
      ws_abandon_convergence(warp, split);
      return true;
    }
  }
  for (WsSplit *split = warp->splits; split < warp->splits + warp->split_count; split++) {
    if (split->wait == WS_TRYING || split->wait == WS_POLLING) {
      split->wait = WS_READY;
      split->timed_out = true;
      return true;
    }
  }
  return false;
}

/* Ends one wait that can time out on a GPU, among the `count` warps from `first`. `cursor` goes round them.
 */
static bool time_out_among(WsEmuRun *run, uint64_t first, uint64_t count, uint64_t *cursor) {
  for (uint64_t left = count; left; left--)
    if (time_out_warp(running_warp(run, first + (*cursor)++ % count)))
      return true;
  return false;
}

/* When nothing can run. Clusters that claim tiles go on together, or the first would get them all. */
static bool time_out(WsEmuRun *run, uint64_t *cursor) {
  uint64_t count = run->program->claims_work ? run->cluster_size * run->warps_per_cta : running_warps(run);
  uint64_t start = *cursor;
  bool any = false;
  for (uint64_t first = 0; first < running_warps(run); first += count) {
    uint64_t own = start;
    if (time_out_among(run, first, count, &own) && !any) {
      *cursor = own;
      any = true;
    }
  }
  return any;
}

/* A warp to name in a message, with `next` just past the instruction to show: one that polls, if any does. */
static WsEmuWarp *blame(const WsEmuRun *run) {
  WsEmuWarp *chosen = running_warp(run, 0);
  int best = -1;
  for (uint64_t i = 0; i < running_warps(run); i++) {
    WsEmuWarp *warp = running_warp(run, i);
    warp->next = MAX(warp->next, 1);
    if (warp->active)
      return warp;
    for (const WsSplit *split = warp->splits; split < warp->splits + warp->split_count; split++) {
      if ((int)split->wait > best) {
        best = (int)split->wait;
        chosen = warp;
        warp->next = MAX(split->next + (split->wait >= WS_TRYING), 1);
      }
    }
  }
  return chosen;
}

void ws_emu_schedule(WsEmuRun *run) {
  uint64_t cursor = 0, timeouts = 0;
  while (!run->error && (run->running->len || admit(run))) {
    if (run->executed > run->budget) {
      ws_fault(blame(run), WS_ERROR_DEADLOCK,
               "the kernel is still running after %" G_GUINT64_FORMAT
               " warp instructions. If it does end, raise --max-instructions",
               run->device->options.max_instructions);
      return;
    }
    while (ws_runs_side_by_side(run->program) && admit(run))
      continue;
    uint64_t executed = run->executed, progress = run->last_progress;
    run_round(run);
    if (run->error || !run->running->len)
      continue;
    if (!ws_grid_continues(run))
      return;
    bool idle = run->executed == executed && run->last_progress == progress && !run->round_awaited;
    timeouts = run->last_progress == progress ? timeouts + idle : 0;
    if (run->executed - run->last_progress > MAX_IDLE || timeouts > MAX_TIMEOUTS ||
        (idle && !time_out(run, &cursor)))
      ws_fault(blame(run), WS_ERROR_DEADLOCK,
               "the kernel cannot make progress: its warps loop or wait for something that never happens. "
               "Check that all threads reach each barrier, and that no CTA waits for the host, for another "
               "kernel, or for a CTA beyond the %u that this GPU holds at once",
               run->resident_clusters * run->cluster_size);
  }
}
