/* The queues of asynchronous work, and cp.async with the groups that it shares with TMA stores. */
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

typedef struct {
  uint32_t bytes;
  uint32_t offsets[WS_LANES]; /* in shared memory */
  uint32_t undefined;         /* lanes */
  uint8_t data[WS_LANES][16];
} LaneCopy;

static void land_copy(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED, const WsPending *pending) {
  const LaneCopy *copy = (const void *)pending->data;
  WS_EACH_BIT(lane, warp->mask) {
    if (copy->bytes == 16)
      memcpy(warp->cta->shared + copy->offsets[lane], copy->data[lane], 16);
    else
      memcpy(warp->cta->shared + copy->offsets[lane], copy->data[lane], copy->bytes);
    ws_observe_shared_write(warp, ws_in_rank(copy->offsets[lane], warp->cta->rank), copy->bytes,
                            ws_in(copy->undefined, lane));
  }
}

/* Lanes whose condition is false write zeros. With .ZFILL, an address's low bits count the bytes not to read.
 */
static void run_copy(WsEmuWarp *warp, const WsEmuOp *op) {
  unsigned bytes = ws_operation_bytes(op), skipped = WS_HAS(op, ZFILL) ? bytes - 1 : 0;
  WsEmuAccess to, from;
  if (!ws_emu_access(warp, &op->sources[0], WS_SPACE_SHARED, bytes, WS_WRITE, &to))
    return;
  from.lanes = ws_taking_part(warp, op);
  from.space = WS_SPACE_GLOBAL;
  ws_addresses(warp, &op->sources[1], WS_SPACE_GLOBAL, from.addresses);
  LaneCopy *copy = ws_async_issue(warp, WS_COPY_ENGINE, land_copy, sizeof *copy);
  copy->bytes = bytes;
  copy->undefined = 0;
  WS_EACH_BIT(lane, warp->mask) {
    unsigned length = ws_in(from.lanes, lane) ? bytes - (from.addresses[lane] & skipped) : 0;
    from.addresses[lane] &= ~(uint64_t)skipped;
    const uint8_t *source = length ? ws_global_range(warp, from.addresses[lane], length, WS_READ) : NULL;
    copy->offsets[lane] = (uint32_t)to.addresses[lane];
    if (source && length == 16) {
      memcpy(copy->data[lane], source, 16);
    } else {
      memset(copy->data[lane], 0, 16);
      if (source)
        memcpy(copy->data[lane], source, length);
    }
    if (source)
      copy->undefined |= (uint32_t)ws_observe_global_read(warp, from.addresses[lane], length) << lane;
  }
  if (from.lanes) {
    ws_add_access(warp, &from);
    ws_add_access(warp, &to);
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

const WsOpcodeSemantics ws_async_copy_semantics[] = {
    {"LDGSTS", run_copy, WS_STORES, WS_CACHE_HINTS "32 64 128 BYPASS ZFILL"},
    {"LDGDEPBAR", run_commit},
    {"UTMACMDFLUSH", run_commit},
    {"DEPBAR", run_wait, WS_NO_RESULT, "LE"},
    {0},
};
