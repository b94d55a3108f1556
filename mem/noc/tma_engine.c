#include "mem/noc/tma_engine.h"

#include "mem/noc/links.h"
#include "mem/noc/merger.h"

/* Requests are made in batches of this many cycles, which spares an event for each. */
enum { BATCH_CYCLES = 16 };
/* The host fetches what the merger will need for the row so far ahead. */
enum { ROWS_AHEAD = 2 };

/* A store's are made further ahead, so that the news of its end, which no SM has to travel for, is on time.
 */
static uint64_t lookahead(const WsGpcPort *port, const WsTmaJob *job) {
  return job->transfer.kind == WS_TMA_LOAD ? MIN(BATCH_CYCLES, port->gpu->noc.latency)
                                           : port->gpu->noc.latency;
}

static WsTmaJob *job_at(WsGpcPort *port, uint32_t index) {
  return ws_pool_at(&port->tma_jobs, WsTmaJob, index);
}

static void tell_issuer(WsGpcPort *port, unsigned sm, const WsTmaJob *job, WsMessageKind kind,
                        uint64_t time) {
  WsEvent message = {.kind = kind, .node = sm, .owner = job->transfer.kernel, .token = job->transfer.token};
  ws_gpc_deliver(port, &message, time);
}

static void signal_receivers(WsGpcPort *port, WsTmaJob *job, uint64_t now) {
  const WsTmaTransfer *transfer = &job->transfer;
  /* What did not come from L2 (the fill of an out-of-bounds tile, a copy between SMs) takes the links too. */
  unsigned rest = (transfer->bytes - MIN(job->moved_bytes, transfer->bytes)) / WS_SECTOR_BYTES;
  for (unsigned i = 0; i < transfer->receiver_count; i++) {
    const WsTmaReceiver *receiver = &transfer->receivers[i];
    if (rest)
      job->arrival =
          ws_later(job->arrival, ws_gpc_enter_sm(port, receiver->sm, transfer->kernel, ws_ticks(now), rest));
    if (transfer->mbarrier == WS_NO_MBARRIER)
      continue;
    WsEvent update = {.kind = WS_MESSAGE_MBARRIER,
                      .node = receiver->mbarrier_sm,
                      .owner = transfer->kernel,
                      .token = receiver->mbarrier_cta,
                      .address = (uint64_t)-transfer->bytes << 32 | transfer->mbarrier};
    ws_gpc_deliver(port, &update, ws_cycle_of(job->arrival) + port->gpu->noc.latency);
  }
}

static void count_answer(WsGpcPort *port, unsigned sm, uint32_t index, uint64_t now, uint64_t tick) {
  WsTmaJob *job = job_at(port, index);
  job->arrival = ws_later(job->arrival, tick);
  if (--job->unanswered)
    return;
  if (job->transfer.kind == WS_TMA_LOAD)
    signal_receivers(port, job, now);
  tell_issuer(port, sm, job, WS_MESSAGE_TMA_DONE, ws_cycle_of(job->arrival) + port->gpu->noc.latency);
  ws_pool_give(&port->tma_jobs, WsTmaJob, index);
}

/* Moves on to a box that has rows left, if the job has one. */
static bool find_row(WsSmPort *sm_port, WsTmaJob *job) {
  WsTmaEngine *engine = &sm_port->tma;
  while (engine->row >= engine->box.rows || !engine->box.row_bytes) {
    if (!job->transfer.boxes)
      return false;
    job->transfer.boxes--;
    engine->box = *ws_queue_front(&sm_port->link->boxes, WsTransferBox);
    sm_port->link->boxes.head++;
    engine->row = engine->offset = 0;
  }
  return true;
}

static void request_line(WsGpcPort *port, unsigned sm, uint32_t index) {
  static const uint8_t kinds[] = {[WS_TMA_LOAD] = WS_MESSAGE_READ,
                                  [WS_TMA_STORE] = WS_MESSAGE_WRITE,
                                  [WS_TMA_REDUCE] = WS_MESSAGE_ATOMIC,
                                  [WS_TMA_PREFETCH] = WS_MESSAGE_READ};
  WsTmaEngine *engine = &ws_sm_port(port, sm)->tma;
  WsTmaJob *job = job_at(port, index);
  const WsTransferBox *box = &engine->box;
  uint64_t address = ws_address_get(box->base) + engine->row * ws_address_get(box->pitch) + engine->offset;
  unsigned offset = address % WS_LINE_BYTES;
  unsigned bytes = MIN(box->row_bytes - engine->offset, WS_LINE_BYTES - offset);
  bool unaligned = (address - engine->offset) % WS_SECTOR_BYTES;
  uint64_t ticks = G_UNLIKELY(unaligned)
                       ? ws_later(port->tma_line_ticks, ws_ticks_of(bytes / port->gpu->tma.unaligned_bytes))
                       : port->tma_line_ticks;
  engine->offset += bytes;
  if (engine->offset == box->row_bytes) {
    engine->offset = 0;
    engine->row++;
  }
  unsigned sectors = ws_sectors_of(offset, bytes);
  __builtin_prefetch(
      ws_merger_latest(&port->merger, address - offset + ROWS_AHEAD * ws_address_get(box->pitch), sectors));
  WsEvent request;
  ws_message_write(&request,
                   (WsEvent){.time = ws_cycle_of(engine->pace.free_tick),
                             .address = address - offset,
                             .token = index,
                             .value = ws_request_value(0, ws_sector_count(sectors)),
                             .node = sm,
                             .owner = job->transfer.kernel,
                             .kind = kinds[job->transfer.kind],
                             .mask = sectors,
                             .flags = WS_MESSAGE_FROM_TMA |
                                      (job->transfer.receiver_count > 1 ? WS_MESSAGE_MULTICAST : 0) |
                                      (job->transfer.kind == WS_TMA_PREFETCH ? WS_MESSAGE_PREFETCH : 0)});
  WsCounters *counters = ws_gpc_counters(port, request.owner);
  *(request.kind == WS_MESSAGE_READ ? &counters->tma_read_sectors : &counters->tma_write_sectors) +=
      ws_sector_count(sectors);
  counters->busy_ticks[WS_UNIT_tma] += ticks;
  job->unanswered++;
  job->moved_bytes += bytes;
  engine->credits--;
  uint64_t left = ws_gpc_request(port, &request);
  engine->pace.free_tick = ws_later(engine->pace.free_tick + ticks, left);
}

static void finish_requests(WsGpcPort *port, unsigned sm, uint32_t index, uint64_t now) {
  WsTmaEngine *engine = &ws_sm_port(port, sm)->tma;
  WsTmaJob *job = job_at(port, index);
  if (job->transfer.kind == WS_TMA_STORE || job->transfer.kind == WS_TMA_REDUCE) {
    tell_issuer(port, sm, job, WS_MESSAGE_TMA_READ,
                ws_later(ws_cycle_of(engine->pace.free_tick) + port->gpu->shared.latency,
                         now + port->gpu->noc.latency));
    job->transfer.token = WS_NONE;
  }
  engine->jobs.head++;
  engine->begun = false;
  count_answer(port, sm, index, now, engine->pace.free_tick);
}

static void advance(WsGpcPort *port, unsigned sm, uint64_t now) {
  WsSmPort *sm_port = ws_sm_port(port, sm);
  WsTmaEngine *engine = &sm_port->tma;
  engine->pace.free_tick = ws_later(engine->pace.free_tick, ws_ticks(now));
  while (ws_queue_length(&engine->jobs)) {
    uint32_t index = *ws_queue_front(&engine->jobs, uint32_t);
    if (!engine->begun) {
      engine->begun = true;
      ws_gpc_counters(port, job_at(port, index)->transfer.kernel)->busy_ticks[WS_UNIT_tma_start] +=
          ws_ticks(port->gpu->tma.interval);
      engine->pace.free_tick =
          ws_port_reserve(&engine->starts, engine->pace.free_tick, ws_ticks(port->gpu->tma.interval));
    }
    if (!find_row(sm_port, job_at(port, index))) {
      finish_requests(port, sm, index, now);
    } else if (!engine->credits) {
      engine->blocked_since =
          engine->blocked_since ? engine->blocked_since : ws_cycle_of(engine->pace.free_tick);
      return;
    } else if (ws_cycle_of(engine->pace.free_tick) > now + lookahead(port, job_at(port, index))) {
      engine->step_due = true;
      WsEvent step = {.time = ws_cycle_of(engine->pace.free_tick) - lookahead(port, job_at(port, index)) +
                              MIN(BATCH_CYCLES, port->gpu->noc.latency),
                      .kind = WS_MESSAGE_TMA_STEP,
                      .node = sm};
      ws_wheel_push(&port->inbox, &step);
      return;
    } else {
      request_line(port, sm, index);
    }
  }
}

void ws_tma_accept(WsGpcPort *port, const WsEvent *announcement) {
  WsSmPort *sm_port = ws_sm_port(port, announcement->node);
  uint32_t index = ws_pool_take(&port->tma_jobs, WsTmaJob);
  *job_at(port, index) =
      (WsTmaJob){.transfer = *ws_queue_front(&sm_port->link->transfers, WsTmaTransfer), .unanswered = 1};
  sm_port->link->transfers.head++;
  *ws_queue_push(&sm_port->tma.jobs, uint32_t) = index;
  if (!sm_port->tma.step_due)
    advance(port, announcement->node, announcement->time);
}

void ws_tma_step(WsGpcPort *port, unsigned sm, uint64_t time) {
  ws_sm_port(port, sm)->tma.step_due = false;
  advance(port, sm, time);
}

void ws_tma_answered(WsGpcPort *port, const WsEvent *answer, unsigned sm, uint32_t job, uint64_t tick) {
  uint64_t now = answer->time;
  const WsTmaTransfer *transfer = &job_at(port, job)->transfer;
  uint64_t arrival = tick;
  if (transfer->kind == WS_TMA_LOAD) {
    unsigned sectors = ws_sector_count(answer->mask);
    for (unsigned i = 0; i < transfer->receiver_count; i++)
      arrival =
          ws_later(arrival, ws_gpc_enter_sm(port, transfer->receivers[i].sm, answer->owner, tick, sectors));
    ws_gpc_counters(port, answer->owner)->multicast_sectors +=
        (uint64_t)sectors * (transfer->receiver_count - 1);
  }
  count_answer(port, sm, job, now, arrival);
  WsTmaEngine *engine = &ws_sm_port(port, sm)->tma;
  if (engine->blocked_since)
    ws_gpc_counters(port, answer->owner)->busy_ticks[WS_UNIT_tma_lines] +=
        ws_ticks(ws_later(now, engine->blocked_since) - engine->blocked_since);
  engine->blocked_since = 0;
  if (engine->credits++ == 0 && !engine->step_due)
    advance(port, sm, ws_later(now, ws_cycle_of(arrival)));
}
