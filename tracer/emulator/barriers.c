/* CTA and cluster barriers, and the fences and waits that have nothing to wait for here. */
#include "tracer/emulator/polling.h"

static void open_if_complete(WsEmuCta *cta, WsEmuBarrier *barrier) {
  if (!barrier->arrived ||
      barrier->arrived < (barrier->expected ? barrier->expected : cta->live_warps * WS_LANES))
    return;
  ws_races_publish(cta->cluster, barrier);
  WS_EACH_BIT(number, barrier->warps) {
    if (barrier->voters)
      cta->warps[number].barrier_result = barrier->votes | (uint32_t)(barrier->votes == barrier->voters)
                                                               << 31;
    ws_races_acquire(&cta->warps[number], barrier);
    cta->warps[number].short_turn = WS_TURN_AFTER_BARRIER;
  }
  *barrier = (WsEmuBarrier){.generation = barrier->generation + 1};
}

/* One register may hold both the barrier's number and, above it, the thread count. */
static WsBarrier read_barrier(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t id = ws_read_scalar(warp, &op->sources[0]), threads = ws_read_scalar(warp, &op->sources[1]);
  if (op->sources[0].kind == WS_OPERAND_REGISTER && op->sources[1].kind == WS_OPERAND_REGISTER &&
      op->sources[0].number == op->sources[1].number)
    threads >>= 16;
  return (WsBarrier){id % WS_BARRIER_SLOTS, MIN(threads & 0xfff, WS_CUDA_MAX_THREADS)};
}

/* A warp arrives once, when the last of its lanes does. */
void ws_emu_barrier_arrive(WsEmuWarp *warp) {
  uint32_t index = warp->splits[0].next - 1;
  const WsEmuOp *op = &warp->run->program->operations[index];
  warp->mask = warp->splits[0].lanes;
  WsBarrier named = read_barrier(warp, op);
  ws_add_payload(warp, &named, sizeof named);
  ws_emit_record(warp, index, warp->live);
  warp->run->payload_words = 0;

  WsEmuBarrier *barrier = &warp->cta->barriers[named.id];
  for (uint32_t i = 0; i < warp->split_count && !WS_HAS(op, ARV); i++) {
    warp->splits[i].wait = WS_BLOCKED;
    warp->splits[i].watch = (WsWatch){&barrier->generation, UINT32_MAX, barrier->generation};
  }
  barrier->arrived += WS_LANES;
  barrier->expected = named.threads;
  barrier->voters += warp->barrier_voters;
  barrier->votes += warp->barrier_votes;
  barrier->warps |= (uint32_t)!WS_HAS(op, ARV) << warp->number;
  ws_races_release(warp, barrier);
  warp->barrier_voters = warp->barrier_votes = 0;
  open_if_complete(warp->cta, barrier);
}

static void run_barrier(WsEmuWarp *warp, const WsEmuOp *op) {
  if (WS_HAS(op, RED)) {
    warp->barrier_voters += (uint32_t)__builtin_popcount(warp->mask);
    warp->barrier_votes += (uint32_t)__builtin_popcount(ws_taking_part(warp, op));
    warp->barrier_needs_all = WS_HAS(op, AND);
  }
  /* The record with the payload is made when the warp arrives; each further group of lanes adds an empty one.
   */
  warp->unrecorded = true;
  for (uint32_t i = 0; i < warp->split_count; i++)
    warp->unrecorded &= warp->splits[i].wait != WS_AT_BAR;
  ws_park(warp, warp->mask, warp->next, WS_AT_BAR, 0);
  warp->mask = 0;
}

static void run_barrier_result(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t votes = warp->barrier_result & INT32_MAX;
  ws_write_scalar(warp, op, votes);
  ws_set_result(warp, op, 0,
                (warp->barrier_needs_all ? warp->barrier_result >> 31 : votes) ? WS_ALL_LANES : 0);
}

static void open_cluster_if_complete(WsEmuCluster *cluster) {
  if (cluster->arrived_warps && cluster->arrived_warps >= cluster->live_warps) {
    cluster->arrived_warps = 0;
    cluster->generation++;
    ws_races_publish(cluster, &cluster->generation);
  }
}

static void run_cluster_arrive(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED) {
  WsEmuCluster *cluster = warp->cta->cluster;
  warp->cluster_arrived |= warp->mask;
  warp->cluster_generation = cluster->generation + 1;
  if (warp->live & ~warp->cluster_arrived) {
    warp->mask = 0;
    return;
  }
  ws_note_progress(warp);
  warp->cluster_arrived = 0;
  cluster->arrived_warps++;
  ws_races_release(warp, &cluster->generation);
  open_cluster_if_complete(cluster);
}

static void run_cluster_wait(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED) {
  const WsEmuCluster *cluster = warp->cta->cluster;
  ws_polling_end(warp);
  if (cluster->generation < warp->cluster_generation)
    ws_retry_later(warp, WS_BLOCKED, (WsWatch){&cluster->generation, UINT32_MAX, cluster->generation});
  else
    ws_races_acquire(warp, &cluster->generation);
}

void ws_emu_warp_exited(WsEmuWarp *warp) {
  WsEmuCluster *cluster = warp->cta->cluster;
  /* A warp that has exited counts as having arrived at every barrier. */
  for (unsigned id = 0; cluster->races && id < WS_BARRIER_SLOTS; id++)
    ws_races_release(warp, &warp->cta->barriers[id]);
  ws_races_release(warp, &cluster->generation);
  warp->cta->live_warps--;
  for (unsigned id = 0; id < WS_BARRIER_SLOTS; id++)
    open_if_complete(warp->cta, &warp->cta->barriers[id]);
  cluster->live_warps--;
  cluster->arrived_warps -= cluster->generation < warp->cluster_generation && !warp->cluster_arrived;
  open_cluster_if_complete(cluster);
}

static void run_succeed(WsEmuWarp *warp, const WsEmuOp *op) {
  ws_set_result(warp, op, 0, WS_ALL_LANES);
}

static void run_prefetch(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED) {
  ws_approximate(warp->run, WS_PREFETCHED);
}

static bool prepare_cache_control(WsEmuOp *op, const WsSassLine *line) {
  if (ws_sass_has(line->modifiers, "PF1") || ws_sass_has(line->modifiers, "PF2"))
    op->run = run_prefetch;
  return true;
}

const WsOpcodeSemantics ws_barrier_semantics[] = {
    {"BAR", run_barrier, WS_NO_RESULT | WS_STORES, "SYNC ARV RED POPC AND OR DEFER_BLOCKING"},
    {"B2R.RESULT", run_barrier_result, WS_WRITES},
    {"UCGABAR_ARV", run_cluster_arrive},
    {"UCGABAR_WAIT", run_cluster_wait},
    {"USETMAXREG", run_succeed, 0, "DEALLOC TRY_ALLOC CTAPOOL"},
    {"MEMBAR", ws_run_nothing, WS_ANY_MODIFIER},
    {"FENCE", ws_run_nothing, WS_ANY_MODIFIER},
    {"ERRBAR", ws_run_nothing},
    {"CGAERRBAR", ws_run_nothing},
    {"CCTL", ws_run_nothing, WS_ANY_MODIFIER, NULL, 0, prepare_cache_control},
    {"CCTLL", ws_run_nothing, WS_ANY_MODIFIER},
    {"UCCTL", ws_run_nothing, WS_ANY_MODIFIER},
    {"ACQBULK", ws_run_nothing},
    {"ACQSHMINIT", ws_run_nothing},
    {"PREEXIT", ws_run_nothing},
    {"PMTRIG", ws_run_nothing},
    {0},
};
