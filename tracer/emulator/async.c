/* The queues of asynchronous work, and the groups that cp.async shares with TMA stores. */
#include "tracer/emulator/async.h"

#include "tracer/emulator/polling.h"

/* A TMA store reads shared memory at once, with no round trip to wait for. */
enum { LATENCY_ROUNDS = 4, STORE_ROUNDS = 1 };

void *ws_async_issue(WsEmuWarp *warp, WsEngine engine, WsLanding *land, size_t bytes) {
  WsEmuCluster *cluster = warp->cta->cluster;
  bool is_product = engine == WS_WARPGROUP_ENGINE;
  WsOp kind = warp->run->program->instructions[warp->next - 1].op;
  WsPending *pending = g_malloc(sizeof *pending + bytes);
  *pending = (WsPending){
      {pending},
      land,
      warp,
      warp->next,
      warp->mask,
      warp->copy_groups,
      cluster->round + (kind == WS_OP_TMA_STORE || kind == WS_OP_TMA_REDUCE ? STORE_ROUNDS : LATENCY_ROUNDS)};
  if (cluster->races)
    pending->acting = ws_races_issue(warp, engine);
  g_queue_push_tail_link(is_product                 ? &warp->products
                         : engine == WS_COPY_ENGINE ? &warp->copies
                                                    : &cluster->in_flight,
                         &pending->link);
  cluster->pending += !is_product;
  ws_note_progress(warp);
  return pending->data;
}

void ws_async_land(GQueue *queue) {
  WsPending *pending = g_queue_pop_head_link(queue)->data;
  WsEmuWarp *warp = pending->warp;
  WsEmuCluster *cluster = warp->cta->cluster;
  uint32_t next = warp->next, mask = warp->mask;
  warp->next = pending->next;
  warp->mask = pending->mask;
  cluster->pending -= queue != &warp->products;
  ws_races_act(cluster, &pending->acting);
  if (!warp->run->error)
    pending->land(warp, &warp->run->program->operations[pending->next - 1], pending);
  ws_races_act(cluster, NULL);
  warp->next = next;
  warp->mask = mask;
  warp->run->last_progress = warp->run->executed;
  g_free(pending->acting.clock);
  g_free(pending);
}

void ws_async_discard(GQueue *queue) {
  for (GList *link; (link = g_queue_pop_head_link(queue));) {
    WsPending *pending = link->data;
    g_free(pending->acting.clock);
    g_free(pending);
  }
}

static void land_due(GQueue *queue, uint64_t round) {
  while (queue->head && ws_async_first(queue)->due <= round)
    ws_async_land(queue);
}

bool ws_async_advance(WsEmuRun *run, WsEmuCluster *cluster, bool idle) {
  uint64_t before = cluster->pending;
  for (;; cluster->round++) {
    for (uint32_t i = 0; i < run->cluster_size * run->warps_per_cta; i++)
      land_due(&cluster->warps[i].copies, cluster->round);
    land_due(&cluster->in_flight, cluster->round);
    if (!idle || cluster->pending != before)
      return cluster->pending != before;
  }
}

static void run_commit(WsEmuWarp *warp, const WsEmuOp *op) {
  WsControl control = ws_instruction_of(warp, op)->control;
  warp->copy_counter = control.write_counter != WS_NO_COUNTER ? control.write_counter : control.read_counter;
  warp->copy_groups++;
}

/* The compiler waits for plain loads with DEPBAR too, on other scoreboards. */
static void run_wait(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsInstruction *instruction = ws_instruction_of(warp, op);
  if (instruction->wait_counter != warp->copy_counter)
    return;
  uint32_t ended = warp->copy_groups - MIN(warp->copy_groups, (uint32_t)instruction->immediate);
  while (warp->copies.head && ws_async_first(&warp->copies)->group < ended)
    ws_async_land(&warp->copies);
  ws_races_await(warp, WS_COPY_ENGINE, ended);
}

const WsOpcodeSemantics ws_copy_group_semantics[] = {
    {"LDGDEPBAR", run_commit},
    {"UTMACMDFLUSH", run_commit},
    {"DEPBAR", run_wait, WS_NO_RESULT, "LE"},
    {0},
};
