/* Whose turn it is. One cluster runs to its end before the next starts, unless it may wait for another: then
 * as many run side by side as the GPU would hold. */
#include "tracer/emulator/polling.h"

enum {
  WARP_TURN = 4096,       /* instructions */
  CLUSTER_TURN = 1 << 22, /* instructions */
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

static void run_warp(WsEmuRun *run, WsEmuWarp *warp) {
  const WsEmuOp *operations = run->program->operations;
  const WsEmuCluster *cluster = warp->cta->cluster;
  for (unsigned left = WARP_TURN; left && !run->error && !cluster->turn_is_over; left--) {
    if (!warp->active && !ws_resume_lanes(warp))
      return;
    uint32_t index = warp->next++;
    const WsEmuOp *op = &operations[index];
    warp->mask = warp->active & (warp->predicates[op->guard.number] ^ -(uint32_t)op->guard.invert);
    warp->unrecorded = false;
    run->executed++;
    if (warp->mask)
      op->run(warp, op);
    warp->timed_out = false;
    if (!warp->unrecorded && !run->error)
      ws_emit_record(warp, index, warp->mask);
    if (run->payload->len)
      g_array_set_size(run->payload, 0);
  }
  if (warp->active && warp->split_count && !run->error && run->executed - run->last_progress > CLUSTER_TURN)
    give_way(warp);
}

static void run_cluster(WsEmuRun *run, WsEmuCluster *cluster) {
  uint32_t warps = run->cluster_size * run->warps_per_cta;
  uint64_t start = run->executed, before;
  cluster->has_polled = false;
  bool over = false;
  do {
    before = run->executed;
    for (uint32_t i = 0; i < warps && !run->error; i++) {
      cluster->turn_is_over = false;
      if (cluster->warps[i].live)
        run_warp(run, &cluster->warps[i]);
      over |= cluster->turn_is_over;
    }
  } while (run->executed != before && run->executed - start < CLUSTER_TURN && !over && !run->error);
}

static bool admit(WsEmuRun *run) {
  while (g_hash_table_remove(run->claimed, &run->next_cluster))
    run->next_cluster++;
  if (run->next_cluster == run->cluster_count || run->running->len >= run->resident_clusters)
    return false;
  g_ptr_array_add(run->running, ws_emu_cluster_start(run, run->next_cluster++));
  return true;
}

static void run_round(WsEmuRun *run) {
  unsigned kept = 0;
  for (unsigned i = 0; i < run->running->len; i++) {
    WsEmuCluster *cluster = run->running->pdata[i];
    run_cluster(run, cluster);
    if (cluster->live_warps || run->error) {
      run->running->pdata[kept++] = cluster;
      continue;
    }
    for (uint32_t rank = 0; run->recorder && rank < run->cluster_size; rank++)
      ws_recorder_close_cta(run->recorder, cluster->ctas[rank].number);
    g_ptr_array_add(run->spare, cluster);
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

/* Nothing can run, so one wait that hardware would not keep up for ever ends; `cursor` gives each its turn.
 */
static bool time_out(WsEmuRun *run, uint64_t *cursor) {
  for (uint64_t left = running_warps(run); left; left--)
    if (time_out_warp(running_warp(run, (*cursor)++)))
      return true;
  return false;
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

static void run_all(WsEmuRun *run) {
  uint64_t cursor = 0, timeouts = 0, limit = run->device->options.max_instructions;
  while (!run->error && (run->running->len || admit(run))) {
    if (run->executed > limit) {
      ws_fault(blame(run), WS_ERROR_DEADLOCK,
               "the kernel is still running after %" G_GUINT64_FORMAT
               " warp instructions. If it does end, raise --max-instructions",
               limit);
      return;
    }
    while (run->program->polls_global_memory && admit(run))
      continue;
    uint64_t executed = run->executed, progress = run->last_progress;
    run_round(run);
    if (run->error || !run->running->len)
      continue;
    bool idle = run->executed == executed;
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

void ws_emu_schedule(WsEmuRun *run) {
  run->running = g_ptr_array_new();
  run->spare = g_ptr_array_new();
  run->payload = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  run->patience = g_new0(uint32_t, run->program->count);
  run->claimed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  if (run->program->polls_global_memory)
    run->releases = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  run_all(run);
  g_ptr_array_extend(run->spare, run->running, NULL, NULL);
  for (unsigned i = 0; i < run->spare->len; i++)
    ws_emu_cluster_free(run, run->spare->pdata[i]);
  g_ptr_array_unref(run->running);
  g_ptr_array_unref(run->spare);
  g_array_unref(run->payload);
  g_clear_pointer(&run->releases, g_hash_table_unref);
  g_free(run->patience);
  g_hash_table_unref(run->claimed);
}
