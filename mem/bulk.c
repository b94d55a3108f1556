/* The request side of each SM's TMA unit: it walks a transfer's boxes a line at a time, as far as its credits
 * allow, and tells the mbarriers when all data is in. It runs in the hub because its traffic never meets L1.
 */
#include "mem/hub_state.h"

/* Requests are made in batches of this many cycles, which spares an event for each. */
enum { BATCH_CYCLES = 16 };

/* A store's are made further ahead, so that the news of its end, which no SM has to travel for, is on time.
 */
static uint64_t lookahead(const WsHub *hub, const WsBulkJob *job) {
  return job->transfer.kind == WS_BULK_LOAD ? MIN(BATCH_CYCLES, hub->gpu->noc.latency)
                                            : hub->gpu->noc.latency;
}

static WsBulkJob *job_at(WsHub *hub, uint32_t index) {
  return ws_pool_at(&hub->bulk_jobs, WsBulkJob, index);
}

static void tell_issuer(WsHub *hub, unsigned sm, const WsBulkJob *job, WsMessageKind kind, uint64_t time) {
  WsEvent message = {.kind = kind, .node = sm, .owner = job->transfer.kernel, .token = job->transfer.token};
  ws_hub_deliver(hub, &message, time);
}

static void signal_receivers(WsHub *hub, WsBulkJob *job, uint64_t now) {
  const WsBulkTransfer *transfer = &job->transfer;
  /* What did not come from L2 (the fill of an out-of-bounds tile, a copy between SMs) takes the links too. */
  unsigned rest = (transfer->bytes - MIN(job->moved_bytes, transfer->bytes)) / WS_SECTOR_BYTES;
  for (unsigned i = 0; i < transfer->receiver_count; i++) {
    const WsBulkReceiver *receiver = &transfer->receivers[i];
    if (rest)
      job->arrival =
          ws_later(job->arrival, ws_hub_enter_sm(hub, receiver->sm, transfer->kernel, ws_ticks(now), rest));
    if (transfer->mbarrier == WS_NO_MBARRIER)
      continue;
    WsEvent update = {.kind = WS_MESSAGE_MBARRIER,
                      .node = receiver->mbarrier_sm,
                      .owner = transfer->kernel,
                      .token = receiver->mbarrier_cta,
                      .address = (uint64_t)-transfer->bytes << 32 | transfer->mbarrier};
    ws_hub_deliver(hub, &update, ws_cycle_of(job->arrival) + hub->gpu->noc.latency);
  }
}

static void count_answer(WsHub *hub, unsigned sm, uint32_t index, uint64_t now, uint64_t tick) {
  WsBulkJob *job = job_at(hub, index);
  job->arrival = ws_later(job->arrival, tick);
  if (--job->unanswered)
    return;
  if (job->transfer.kind == WS_BULK_LOAD)
    signal_receivers(hub, job, now);
  tell_issuer(hub, sm, job, WS_MESSAGE_BULK_DONE, ws_cycle_of(job->arrival) + hub->gpu->noc.latency);
  ws_pool_give(&hub->bulk_jobs, WsBulkJob, index);
}

/* Moves on to a box that has rows left, if the job has one. */
static bool find_row(WsHubPort *port, WsBulkJob *job) {
  WsBulkEngine *engine = &port->bulk;
  while (engine->row >= engine->box.rows || !engine->box.row_bytes) {
    if (!job->transfer.boxes)
      return false;
    job->transfer.boxes--;
    engine->box = *ws_queue_front(&port->link->boxes, WsTransferBox);
    port->link->boxes.head++;
    engine->row = engine->offset = 0;
  }
  return true;
}

static void request_line(WsHub *hub, unsigned sm, uint32_t index) {
  static const uint8_t kinds[] = {[WS_BULK_LOAD] = WS_MESSAGE_READ,
                                  [WS_BULK_STORE] = WS_MESSAGE_WRITE,
                                  [WS_BULK_REDUCE] = WS_MESSAGE_ATOMIC,
                                  [WS_BULK_PREFETCH] = WS_MESSAGE_READ};
  WsBulkEngine *engine = &ws_hub_port(hub, sm)->bulk;
  WsBulkJob *job = job_at(hub, index);
  const WsTransferBox *box = &engine->box;
  uint64_t address = ws_address_get(box->base) + engine->row * ws_address_get(box->pitch) + engine->offset;
  unsigned offset = address % WS_LINE_BYTES;
  unsigned bytes = MIN(box->row_bytes - engine->offset, WS_LINE_BYTES - offset);
  engine->offset += bytes;
  if (engine->offset == box->row_bytes) {
    engine->offset = 0;
    engine->row++;
  }
  unsigned sectors = ws_sectors_of(offset, bytes);
  WsEvent request = {.time = ws_cycle_of(engine->pace.free_tick),
                     .address = address - offset,
                     .token = index,
                     .value = ws_sector_count(sectors),
                     .node = sm,
                     .owner = job->transfer.kernel,
                     .kind = kinds[job->transfer.kind],
                     .mask = sectors,
                     .flags = WS_MESSAGE_FROM_BULK |
                              (job->transfer.receiver_count > 1 ? WS_MESSAGE_MULTICAST : 0) |
                              (job->transfer.kind == WS_BULK_PREFETCH ? WS_MESSAGE_PREFETCH : 0)};
  WsCounters *counters = ws_hub_counters(hub, request.owner);
  *(request.kind == WS_MESSAGE_READ ? &counters->tma_read_sectors : &counters->tma_write_sectors) +=
      request.value;
  counters->busy_ticks[WS_UNIT_tma] += hub->bulk_line_ticks;
  job->unanswered++;
  job->moved_bytes += bytes;
  engine->credits--;
  uint64_t left = ws_hub_request(hub, &request);
  engine->pace.free_tick = ws_later(engine->pace.free_tick + hub->bulk_line_ticks, left);
}

static void finish_requests(WsHub *hub, unsigned sm, uint32_t index, uint64_t now) {
  WsBulkEngine *engine = &ws_hub_port(hub, sm)->bulk;
  WsBulkJob *job = job_at(hub, index);
  if (job->transfer.kind == WS_BULK_STORE || job->transfer.kind == WS_BULK_REDUCE) {
    tell_issuer(hub, sm, job, WS_MESSAGE_BULK_READ,
                ws_later(ws_cycle_of(engine->pace.free_tick) + hub->gpu->shared.latency,
                         now + hub->gpu->noc.latency));
    job->transfer.token = WS_NONE;
  }
  engine->jobs.head++;
  engine->begun = false;
  count_answer(hub, sm, index, now, engine->pace.free_tick);
}

static void advance(WsHub *hub, unsigned sm, uint64_t now) {
  WsHubPort *port = ws_hub_port(hub, sm);
  WsBulkEngine *engine = &port->bulk;
  engine->pace.free_tick = ws_later(engine->pace.free_tick, ws_ticks(now));
  while (ws_queue_length(&engine->jobs)) {
    uint32_t index = *ws_queue_front(&engine->jobs, uint32_t);
    if (!engine->begun) {
      engine->begun = true;
      engine->pace.free_tick =
          ws_port_reserve(&engine->starts, engine->pace.free_tick, ws_ticks(hub->gpu->tma.interval));
    }
    if (!find_row(port, job_at(hub, index))) {
      finish_requests(hub, sm, index, now);
    } else if (!engine->credits) {
      return;
    } else if (ws_cycle_of(engine->pace.free_tick) > now + lookahead(hub, job_at(hub, index))) {
      engine->step_due = true;
      WsEvent step = {.time = ws_cycle_of(engine->pace.free_tick) - lookahead(hub, job_at(hub, index)) +
                              MIN(BATCH_CYCLES, hub->gpu->noc.latency),
                      .kind = WS_MESSAGE_BULK_STEP,
                      .node = sm};
      ws_wheel_push(&hub->inbox, &step);
      return;
    } else {
      request_line(hub, sm, index);
    }
  }
}

void ws_bulk_accept(WsHub *hub, const WsEvent *announcement) {
  WsHubPort *port = ws_hub_port(hub, announcement->node);
  uint32_t index = ws_pool_take(&hub->bulk_jobs, WsBulkJob);
  *job_at(hub, index) =
      (WsBulkJob){.transfer = *ws_queue_front(&port->link->transfers, WsBulkTransfer), .unanswered = 1};
  port->link->transfers.head++;
  *ws_queue_push(&port->bulk.jobs, uint32_t) = index;
  if (!port->bulk.step_due)
    advance(hub, announcement->node, announcement->time);
}

void ws_bulk_step(WsHub *hub, unsigned sm, uint64_t time) {
  ws_hub_port(hub, sm)->bulk.step_due = false;
  advance(hub, sm, time);
}

void ws_bulk_answered(WsHub *hub, const WsEvent *request, uint64_t now, uint64_t tick) {
  const WsBulkTransfer *transfer = &job_at(hub, request->token)->transfer;
  uint64_t arrival = tick;
  if (transfer->kind == WS_BULK_LOAD) {
    unsigned sectors = ws_sector_count(request->mask);
    for (unsigned i = 0; i < transfer->receiver_count; i++)
      arrival =
          ws_later(arrival, ws_hub_enter_sm(hub, transfer->receivers[i].sm, request->owner, tick, sectors));
    ws_hub_counters(hub, request->owner)->multicast_sectors +=
        (uint64_t)sectors * (transfer->receiver_count - 1);
  }
  count_answer(hub, request->node, request->token, now, arrival);
  WsBulkEngine *engine = &ws_hub_port(hub, request->node)->bulk;
  if (engine->credits++ == 0 && !engine->step_due)
    advance(hub, request->node, ws_later(now, ws_cycle_of(arrival)));
}
